"""A reference function for each built-in pattern, derived only from the name of the pattern."""

from ir_lsp.passes.codegen.backends import BACKENDS, get_builtin_patterns
from tests.patterns.support import IMPORTS

NAMES = [name for backend in BACKENDS for name in get_builtin_patterns(backend)]
PARAMETERS = {
    **dict.fromkeys(("x", "w", "y"), '(8, 8), "float32"'),
    **dict.fromkeys(("b", "g"), '(8,), "float32"'),
    **dict.fromkeys(("q", "k", "v", "mask"), '(8, 8, 8, 8), "float32"'),
    **dict.fromkeys(("sa", "sb"), '(1,), "float32"'),
    **dict.fromkeys(("sq", "sk", "mq", "mk"), '(1,), "int32"'),
    "kernel": '(8, 8, 1, 1), "float32"',
    "qkv": '(8, 8, 192), "float32"',
    "sbn": '(8, 8, 8, 24), "float32"',
}
HEADER = f"""{IMPORTS}
@I.ir_module
class Module:
    @T.prim_func
    def decode(a: T.Buffer((8, 8), "float32"), s: T.Buffer((8,), "float32"), out: T.Buffer((8, 8), "float32")):
        T.evaluate(0)
"""
DECODED = 'R.call_tir(Module.decode, (w, g), R.Tensor((8, 8), "float32"))'


def _format_stacked_attention(qkv_parts, bias=""):
    return f"R.nn.attention({', '.join(f'R.reshape({qkv_part}, (8, 8, 8, 8))' for qkv_part in qkv_parts)}{bias})"


_SPLIT = [f"parts[{index}]" for index in range(3)]
_SLICED = [f"R.strided_slice(qkv, [2], [{64 * index}], [{64 * index + 64}])" for index in range(3)]
_PERMUTED = ", ".join(f"R.permute_dims(heads[{index}], [1, 0, 2, 3])" for index in range(3))
_SPECIAL_RESULTS = {
    "attention": ["R.nn.attention(q, k, v)"],
    "attention_bias": ["R.nn.attention(q, k, v, mask)"],
    "attention_var_len": ["R.nn.attention_var_len(q, k, v, sq, sk, mq, mk)"],
    "attention.BS3NH": [_format_stacked_attention(_SPLIT)],
    "attention.SBN3H": [f"R.permute_dims(R.nn.attention({_PERMUTED}), [1, 0, 2, 3])"],
    "stacked_attention": [
        _format_stacked_attention(qkv_parts, bias) for qkv_parts in (_SPLIT, _SLICED) for bias in ("", ", mask")
    ],
    "layer_norm": ["R.nn.layer_norm(x, g, b, axes=[1])"],
    "rms_norm": [DECODED],
    "matmul_transposed_multiply": ['R.astype(R.matmul(x, R.permute_dims(w)) * (sa * sb), "float16")'],
    "matmul_transposed_dequantize": [
        'R.dequantize(R.matmul(x, R.permute_dims(w), "int32"), R.const(2.0, "float32"), R.const(0, "int8"))'
    ],
}


def _build_result_expressions(name):
    suffix = name.partition(".")[2]
    if suffix in _SPECIAL_RESULTS:
        return _SPECIAL_RESULTS[suffix]
    weight = DECODED if "decode" in name else "R.permute_dims(w)" if "transposed" in name else "w"
    value = "R.nn.conv2d(q, kernel)" if "conv2d" in name else f"R.matmul(x, {weight})"
    steps = {"cast": 'R.astype({}, "float32")', "bias": "R.add({}, b)", "add": "R.add(y, {})"}
    steps |= {"multiply": "R.multiply({}, y)", **{word: f"R.nn.{word}({{}})" for word in ("relu", "gelu", "silu")}}
    for word in suffix.split("_"):
        value = steps.get(word, "{}").format(value)
    return [value]


def build_module():
    """Return the source of a module, and the composite name of each of its functions."""
    cases = [(name, result) for name in NAMES for result in _build_result_expressions(name)]
    signature = ", ".join(f"{name}: R.Tensor({type_})" for name, type_ in PARAMETERS.items())
    functions = [
        f"""
    @R.function
    def f{number}({signature}):
        R.func_attr({{"Composite": "{name}"}})
        parts = R.split(qkv, 3, axis=2)
        heads = R.split(sbn, 3, axis=3)
        return {result}
"""
        for number, (name, result) in enumerate(cases)
    ]
    return HEADER + "".join(functions), {f"f{number}": name for number, (name, _) in enumerate(cases)}
