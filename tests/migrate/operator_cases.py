"""One call of each TensorIR intrinsic and Relax operator that TVM 0.19 and 0.27 both compile for a CPU."""


def format_calls(template, names):
    return [template.format(name) for name in names.split()]


# `x` and `y` are float32, `d` is float64, `h` is float16, and `i` and `j` are int32.
TIR_EXPRESSIONS = [
    *format_calls(
        "T.{}(x)",
        """abs acos acosh asin asinh atan atanh ceil cos cosh erf exp exp10 exp2 fabs floor isfinite isinf isnan log
        log10 log1p log2 nearbyint round rsqrt sigmoid sin sinh sqrt tan tanh trunc""",
    ),
    *format_calls("T.{}(d)", "acos asin exp round sigmoid tanh"),
    *format_calls("T.{}(h)", "exp round sigmoid tanh"),
    *format_calls("T.{}(x, y)", "atan2 copysign hypot max min nextafter pow truncmod"),
    *format_calls("T.{}(i)", "abs bitwise_not clz popcount round floor"),
    *format_calls(
        "T.{}(i, j)", "bitwise_and bitwise_or bitwise_xor ceildiv floordiv floormod truncdiv truncmod Div Mod"
    ),
    *format_calls("i {} j", "// % * - <"),
    *format_calls("x {} y", "/ == !="),
    *format_calls('T.Cast("{}", x)', "int32 int8 bool float16"),
    *format_calls('T.Cast("{}", i)', "uint8 bool"),
    *format_calls("T.{}(i, 2)", "shift_left shift_right"),
    *format_calls("T.{}(T.float32(2.5))", "round nearbyint floor ceil trunc"),
    *format_calls('T.{}("float32")', "min_value max_value infinity"),
    *format_calls('T.{}("float16")', "min_value max_value"),
    "T.ldexp(x, 2)",
    "T.pow(x, T.float32(2))",
    "T.q_multiply_shift(i, 1395864371, 31, 1)",
    "T.q_multiply_shift(i, 1073741824, 31, -1)",
    'T.reinterpret("int32", x)',
    "T.if_then_else(i < j, x, y)",
    "T.Select(i < j, x, y)",
    "T.bitwise_not(i < j)",
    "i + x",
]

# `x` and `y` are float32 (4, 6), `i` and `j` are int32 (4, 6), and `k` holds 4 indices below 4.
# `a`, `b` and `c` are float32 (1, 2, 6), (1, 2, 6, 6) and (1, 2, 4, 4, 4); `s` is float32 (2,).
RELAX_EXPRESSIONS = [
    *format_calls(
        "R.{}(x)",
        """abs acos acosh argmax argmin argsort asin asinh atan atanh ceil cos cosh cumprod cumsum erf exp eye_like
        flatten floor log max mean min negative ones_like permute_dims prod round rsqrt sigmoid
        sign sin sinh sort sqrt square squeeze std sum tan tanh tril triu unique variance zeros_like
        nn.gelu nn.gelu_tanh nn.leakyrelu nn.log_softmax nn.relu nn.silu nn.softmax""",
    ),
    *format_calls("R.{}(i)", "abs bitwise_not cumsum mean round sign sum argmax argsort"),
    *format_calls(
        "R.{}(x, y)",
        """add divide equal floor_divide floor_mod greater greater_equal less less_equal maximum minimum mod multiply
        not_equal power subtract linear nn.cross_entropy_with_logits""",
    ),
    *format_calls("R.{}(i, j)", "bitwise_and bitwise_or bitwise_xor divide floor_divide floor_mod mod"),
    *format_calls("R.{}(x > y, i > j)", "logical_and logical_or logical_xor"),
    *format_calls("R.{}(i, R.const(2))", "left_shift right_shift"),
    *format_calls("R.{}(x, axis=1)", "argmax argmin cumprod cumsum flip mean std variance expand_dims"),
    *format_calls("R.{}(x, axis=1, exclusive=True)", "cumsum cumprod"),
    *format_calls("R.{}(i, descending=True)", "sort argsort"),
    *format_calls("R.{}(x, 1)", "tril triu"),
    *format_calls('R.astype(x, "{}")', "int32 bool float16"),
    *(
        f"R.nn.{kind}_pool{rank}d({operand}{options})"
        for kind in ("avg", "max")
        for rank, operand in enumerate("abc", 1)
        for options in ("", ", pool_size=3, strides=2, padding=1", ", pool_size=3, strides=2, ceil_mode=True")
        if rank > 1 or "ceil_mode" not in options
    ),
    *(
        f"R.nn.avg_pool{rank}d({operand}, pool_size=3, strides=2, padding=1, {options})"
        for rank, operand in enumerate("abc", 1)
        for options in ("count_include_pad=False", "count_include_pad=True", "count_include_pad=True, ceil_mode=True")
        if rank > 1 or "ceil_mode" not in options
    ),
    *(f"R.nn.adaptive_avg_pool{rank}d({operand}, 3)" for rank, operand in enumerate("abc", 1)),
    # No conv1d, conv2d or conv3d: the oracle's 0.27 raises a TypeError when it legalizes their padding.
    "R.nn.conv1d_transpose(a, R.reshape(a, (2, 2, 3)), strides=2)",
    "R.nn.conv2d_transpose(b, R.reshape(b, (2, 4, 3, 3)), strides=2)",
    *(
        f'R.image.resize2d(b, (9, 4), method="{method}", coordinate_transformation_mode="{mode}")'
        for method in ("nearest_neighbor", "linear", "cubic")
        for mode in ("half_pixel", "align_corners", "asymmetric", "pytorch_half_pixel")
    ),
    "R.image.resize2d(b, (9, 4))",
    'R.image.resize2d(b, (9, 4), method="cubic", cubic_alpha=-0.5, cubic_exclude=1)',
    *format_calls('R.image.resize2d(b, (12, 12), method="{}")', "nearest_neighbor linear"),
    'R.image.resize2d(b, (9, 4), method="cubic", cubic_alpha=-0.5)',
    *format_calls(
        'R.image.resize2d(b, (9, 4), method="nearest_neighbor", rounding_method="{}")',
        "round floor ceil round_prefer_floor round_prefer_ceil",
    ),
    "R.nn.batch_norm(b, s, s, s, R.abs(s), axis=1)",
    "R.nn.group_norm(b, s, s, num_groups=2, channel_axis=1, axes=[2, 3])",
    "R.nn.layer_norm(R.reshape(x, (12, 2)), s, s, axes=[1])",
    "R.nn.rms_norm(R.reshape(x, (12, 2)), s)",
    "R.nn.attention(b, b, b)",
    'R.nn.attention(b, b, b, causal_mask="TopLeft")',
    "R.nn.nll_loss(x, k)",
    "R.nn.pad(x, [1, 1, 2, 0])",
    "R.nn.pad(x, [1, 1, 2, 0], pad_value=1.5)",
    *format_calls('R.nn.pad(x, [1, 1, 2, 0], pad_mode="{}")', "constant reflect edge replicate circular"),
    'R.quantize(x, R.const(1.0), R.const(0, "int8"))',
    'R.dequantize(R.astype(i, "int8"), R.const(0.5), R.const(1, "int8"))',
    "R.take(x, k, axis=1)",
    "R.take(x, R.subtract(k, R.const(2, 'int64')), axis=1)",
    "R.gather_elements(x, R.reshape(k, (4, 1)), axis=1)",
    "R.gather_nd(x, R.reshape(k, (2, 2)))",
    "R.scatter_elements(x, R.reshape(k, (4, 1)), R.ones((4, 1), 'float32'), axis=1)",
    "R.scatter_nd(x, R.reshape(k, (2, 2)), s)",
    "R.one_hot(k, R.prim_value(1.0), R.prim_value(0.0), 4)",
    "R.topk(x, k=2)",
    "R.topk(i, k=3, largest=False)",
    "R.split(x, [1, 4], axis=1)",
    "R.split(x, 3, axis=1)",
    "R.strided_slice(x, [1], [-1], [0], [-2])",
    "R.strided_slice(x, [1], [1], [100])",
    "R.repeat(x, 2)",
    "R.tile(x, 2)",
    "R.concat([x, y])",
    "R.reshape(x, (0, -1, 2))",
    "R.broadcast_to(s, (3, 2))",
    "R.collapse_sum_to(x, (1, 6))",
    "R.clip(x, -1, 1)",
    "R.where(x > y, x, y)",
    "R.matmul(x, R.permute_dims(y))",
    'R.einsum([x, y], "ij,kj->ik")',
    "R.arange(1, 8, 3)",
    "R.arange(0.5, 3.0, 0.75)",
    "R.eye(3, 4, 1)",
    "R.full((2,), R.const(1.5))",
    "R.full_like(i, R.const(1.5))",
    "R.layout_transform(x, lambda p, q: (q, p))",
    "x / y",
    "i // j",
]

RUNNER = """
import numpy, tvm

def get_input(shape, dtype, seed):
    ties = numpy.resize([2.5, 0.5, -0.5, -2.5, 1.5, 0.25, -0.75, 3.0, 0.9, -7.25, 1.0, 12.5, 0.55], numpy.prod(shape))
    values = numpy.roll(ties, seed) * (1 if "float" in dtype else 4)
    return to_tensor(values.reshape(shape).astype(dtype))

def to_tensor(array):
    return tvm.nd.array(array)

def to_numbers(value):
    if hasattr(value, "numpy"):
        return [*value.shape, *value.numpy().astype("float64").ravel().tolist()]
    return [number for item in value for number in to_numbers(item)]
"""
TIR_INPUTS = {"x": "float32", "y": "float32", "d": "float64", "h": "float16", "i": "int32", "j": "int32"}
RELAX_INPUTS = {
    **dict.fromkeys("xy", ((4, 6), "float32")),
    **dict.fromkeys("ij", ((4, 6), "int32")),
    "a": ((1, 2, 6), "float32"),
    "b": ((1, 2, 6, 6), "float32"),
    "c": ((1, 2, 4, 4, 4), "float32"),
    "s": ((2,), "float32"),
}


def make_tir_program(expression):
    """Return a program for TVM 0.19 that assigns the values of the TensorIR `expression` to `result`."""
    parameters = "".join(f'{name.upper()}: T.Buffer((13,), "{dtype}"), ' for name, dtype in TIR_INPUTS.items())
    bindings = "".join(f"        {name} = T.meta_var({name.upper()}[index])\n" for name in TIR_INPUTS)
    return f"""{RUNNER}
from tvm.script import tir as T

@T.prim_func
def main({parameters}Out: T.Buffer((13,), "float64")):
    for index in range(13):
{bindings}        Out[index] = T.Cast("float64", {expression})

output = to_tensor(numpy.zeros(13))
inputs = [get_input((13,), dtype, seed) for seed, dtype in enumerate({list(TIR_INPUTS.values())})]
tvm.build(main, target="llvm")(*inputs, output)
result = to_numbers(output)
"""


def make_relax_program(expression):
    """Return a program for TVM 0.19 that assigns the values of the Relax `expression` to `result`."""
    parameters = "".join(f'{name}: R.Tensor({shape}, "{dtype}"), ' for name, (shape, dtype) in RELAX_INPUTS.items())
    return f"""{RUNNER}
from tvm import relax
from tvm.script import ir as I, relax as R

@I.ir_module
class Module:
    @R.function
    def main({parameters}k: R.Tensor((4,), "int64")):
        out = {expression}
        return out

inputs = [get_input(*spec, seed) for seed, spec in enumerate({list(RELAX_INPUTS.values())})]
try:
    executable = relax.build(Module, target="llvm")
except Exception:  # the build of 0.19 emits invalid debug information for a bound float
    library = __file__ + ".so"
    relax.build(Module, target="c").export_library(library)
    executable = tvm.runtime.load_module(library)
machine = relax.VirtualMachine(executable, tvm.cpu())
result = to_numbers(machine["main"](*inputs, to_tensor(numpy.array([3, 0, 2, 1]))))
"""
