"""Quantization and dequantization."""

from functools import partial

from ir_lsp.arith.expr import is_known
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.dialects.relax.operators import feature_gates
from ir_lsp.dialects.relax.operators.call import OperatorCall, TypeRule
from ir_lsp.dialects.relax.operators.checks import (
    DTypeSet,
    make_dtype_set,
    normalize_axis,
    raise_extent_error,
    raise_open_type_error,
    require_dtype,
    require_explicit_dtype,
    require_provably_equal,
    require_shape,
)
from ir_lsp.dialects.relax.operators.operands import Tensor
from ir_lsp.ir.relax_dimensions import is_one
from ir_lsp.ir.relax_types import ANY_DTYPE, Type

_NARROW_INTEGERS = ("int8", "uint8", "int16", "uint16")
_FLOAT8 = ("float8_e4m3fn", "float8_e5m2")
_CLASSIC_FLOAT8 = frozenset({"e4m3_float8", "e5m2_float8"})
_REAL = make_dtype_set("float16", "float32")
_ZERO_POINTS = make_dtype_set(*_NARROW_INTEGERS, "int32", "uint32", "float16")
_CLASSIC_ZERO_POINTS = make_dtype_set("int8", "float16")


def _make_quantized_dtypes(*extra_dtypes: str) -> DTypeSet:
    dtypes = make_dtype_set(*_NARROW_INTEGERS, *extra_dtypes, *_FLOAT8)
    return dtypes._replace(members=dtypes.members | _CLASSIC_FLOAT8)


def infer_quantize_type(input_dtypes: DTypeSet, output_dtypes: DTypeSet, call: OperatorCall) -> Type:
    tensors = data, scale, zero_point = (
        call.read_tensor("data"),
        call.read_tensor("scale"),
        call.read_tensor("zero_point"),
    )
    dtype = call.attributes.read_dtype("out_dtype")
    if not output_dtypes.accepts_dtype(dtype):
        call.attributes.raise_argument_error("out_dtype", output_dtypes.description.removeprefix("dtype "))
    if call.release.may_support(feature_gates.OPEN_DTYPE_IS_ACCEPTED) and any(
        tensor.dtype == ANY_DTYPE for tensor in tensors
    ):
        return data.with_dtype(ANY_DTYPE)
    require_explicit_dtype(call, *tensors)
    is_lenient = call.release.may_support(feature_gates.QUANTIZE_IS_LENIENT)
    require_dtype(call, data, input_dtypes)
    require_dtype(call, scale, _REAL)
    require_dtype(call, zero_point, _ZERO_POINTS if is_lenient else _CLASSIC_ZERO_POINTS)
    if not data.has_rank:
        raise_open_type_error(call, data, "the rank")
    is_scalar = data.ndim == 0 and call.release.may_support(feature_gates.QUANTIZE_TAKES_SCALARS)
    axis = None if is_scalar else normalize_axis(call, "axis", call.attributes.read_integer("axis"), data)
    for parameter in (scale, zero_point):
        _check_parameter(call, data, axis, parameter, is_lenient)
    return data.with_dtype(dtype)


def _check_parameter(call: OperatorCall, data: Tensor, axis: int | None, parameter: Tensor, is_lenient: bool) -> None:
    """Require `parameter`, a scale or a zero point, to have one value, or one for each index of `data` along `axis`."""
    shape = parameter.shape
    if not parameter.is_known or shape == ():
        return
    if shape is not None and (not is_known(*shape) or (is_lenient and all(map(is_one, shape)))):
        return
    if not require_shape(call, parameter, through_variable=True):
        raise UnknownResultError
    if axis is None:
        raise_extent_error(call, parameter.get_extent(0), f"a single {parameter.parameter} for the scalar {data.name}")
    require_shape(call, data, through_variable=True)
    requirement = f"a single {parameter.parameter} or one for each index along axis {axis}"
    require_provably_equal(call, requirement, data.get_extent(axis), parameter.get_extent(0))


TYPE_RULES: dict[str, TypeRule] = {
    "dequantize": partial(infer_quantize_type, _make_quantized_dtypes("int32", "float16", "float32"), _REAL),
    "quantize": partial(infer_quantize_type, _REAL, _make_quantized_dtypes()),
}
