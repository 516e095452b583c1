"""Operators that create a tensor from a shape, a range or the type of another tensor."""

import math

from ir_lsp.arith.dtypes import parse_dtype
from ir_lsp.arith.expr import Binary, Call, Expr, FloatImm, IntImm, is_known
from ir_lsp.arith.ops import cast, ceildiv, sub
from ir_lsp.dialects.relax.operators.call import OperatorCall, TypeRule
from ir_lsp.dialects.relax.operators.checks import get_integer_dtypes, require_rank, require_shape
from ir_lsp.dialects.relax.operators.operands import Tensor
from ir_lsp.ir.relax_dimensions import ZERO, can_prove, make_dimension, make_unknown_dimension, simplify_dimension
from ir_lsp.ir.relax_printer import format_dimension
from ir_lsp.ir.relax_types import TensorType, Type, make_tensor_type


def _read_fill_value(call: OperatorCall) -> Tensor:
    value = call.read_tensor("fill_value")
    require_rank(call, value, 0, "a scalar", require_explicit=True)
    return value


def infer_full_type(call: OperatorCall) -> Type:
    shape, value = call.read_shape("shape"), _read_fill_value(call)
    return shape.make_tensor_type(call.attributes.read_optional_dtype("dtype", value.dtype), value.vdevice)


def infer_full_like_type(call: OperatorCall) -> Type:
    result = infer_ones_zeros_like_type(call)
    _read_fill_value(call)
    return result


def infer_ones_zeros_type(call: OperatorCall) -> Type:
    shape = call.read_shape("shape")
    if call.attributes.is_dtype_omitted("dtype") and call.release.is_exact:
        call.attributes.raise_argument_error("dtype", 'a dtype such as "float32"')
    return shape.make_tensor_type(call.attributes.read_dtype("dtype"))


def infer_ones_zeros_like_type(call: OperatorCall) -> TensorType:
    data = call.read_tensor("x")
    return data.with_dtype(call.attributes.read_optional_dtype("dtype", data.dtype))


def infer_eye_type(call: OperatorCall) -> Type:
    rows = call.read_dimension("n")
    columns = call.read_dimension("n" if call.attributes.is_omitted("m") else "m")
    call.read_scalar("k")
    return make_tensor_type((rows, columns), call.attributes.read_dtype("dtype"))


def infer_eye_like_type(call: OperatorCall) -> Type:
    data = call.read_tensor("x")
    call.read_scalar("k")
    require_rank(call, data, 2)
    if data.type.shape_variable is None:
        require_shape(call, data)
    return data.with_dtype(call.attributes.read_optional_dtype("dtype", data.dtype))


def infer_arange_type(call: OperatorCall) -> Type:
    if call.attributes.is_omitted("end"):
        start, end = call.add_constant_operand(ZERO), call.read_scalar("start")
    else:
        start, end = call.read_scalar("start"), call.read_scalar("end")
    step = call.read_scalar("step")
    bounds = (start, end, step)
    are_integers = all((parsed := parse_dtype(bound.dtype)) and parsed.kind == "int" for bound in bounds)
    are_bounds_known = (
        call.arguments.is_known("start") and call.arguments.is_known("end") and call.arguments.is_known("step")
    )
    default = ("int64" if are_integers else "float32") if are_bounds_known else None
    dtype = default if call.attributes.is_omitted("dtype") else call.attributes.read_dtype("dtype")
    if isinstance(step, IntImm | FloatImm) and step.value == 0:
        call.attributes.raise_argument_error("step", "a number other than 0")
    if not is_known(*bounds):
        return make_tensor_type((make_unknown_dimension(),), dtype)
    count = (
        simplify_dimension(ceildiv(sub(end, start), step))
        if are_integers
        else _compute_float_range_length(start, end, step)
    )
    return make_tensor_type((cast("int64", count),), dtype)


def _compute_float_range_length(start: Expr, end: Expr, step: Expr) -> Expr:
    length = sub(end, start)
    if not isinstance(length, IntImm | FloatImm) or not isinstance(step, IntImm | FloatImm):
        return Call("ceil", (Binary("/", length, step, "float32"),), "float32")
    quotient = length.value / step.value
    # TVM rounds to float32, which can change the ceiling of a quotient that is close to an integer.
    is_safe = math.isfinite(quotient) and (
        quotient.is_integer() or not math.isclose(quotient, round(quotient), rel_tol=1e-6)
    )
    return make_dimension(math.ceil(quotient)) if is_safe else make_unknown_dimension()


def infer_hamming_window_type(call: OperatorCall) -> Type:
    length = call.read_dimension("window_size")
    for parameter in ("periodic", "alpha", "beta"):
        call.read_scalar(parameter)
    dtype = call.attributes.read_dtype("dtype")
    if dtype and get_integer_dtypes(call).accepts_dtype(dtype):
        call.attributes.raise_argument_error("dtype", "a floating-point dtype")
    if can_prove(length, "<", 1):
        call.attributes.raise_argument_error("window_size", "at least 1", format_dimension(length))
    return make_tensor_type((simplify_dimension(length),), dtype)


def infer_tril_triu_type(call: OperatorCall) -> Type:
    matrix = call.read_tensor("x")
    call.read_scalar("k")
    require_rank(call, matrix, 2, allow_more=True)
    return matrix.type


TYPE_RULES: dict[str, TypeRule] = {
    "arange": infer_arange_type,
    "eye": infer_eye_type,
    "eye_like": infer_eye_like_type,
    "full": infer_full_type,
    "full_like": infer_full_like_type,
    "hamming_window": infer_hamming_window_type,
    "ones": infer_ones_zeros_type,
    "ones_like": infer_ones_zeros_like_type,
    "tril": infer_tril_triu_type,
    "triu": infer_tril_triu_type,
    "zeros": infer_ones_zeros_type,
    "zeros_like": infer_ones_zeros_like_type,
}
