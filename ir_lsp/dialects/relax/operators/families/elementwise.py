"""Elementwise operators."""

from ir_lsp.dialects.relax.convert import make_prim_value
from ir_lsp.dialects.relax.operators.broadcasting import broadcast_operands, get_common_shape_variable
from ir_lsp.dialects.relax.operators.call import OperatorCall, TypeRule
from ir_lsp.dialects.relax.operators.checks import (
    BOOL,
    get_float_dtypes,
    infer_binary_device,
    infer_binary_dtype,
    infer_common_device,
    infer_common_dtype,
    require_dtype,
    require_provably_equal,
    require_same_rank,
)
from ir_lsp.dialects.relax.operators.operands import Tensor
from ir_lsp.ir import relax
from ir_lsp.ir.relax_dimensions import ONE, make_dimension
from ir_lsp.ir.relax_types import ANY_RANK, PrimType, TensorType, Type

_UNARY_OPERATORS = "abs bitwise_not ceil floor logical_not negative round sign square trunc builtin.stop_lift_params"
_FLOAT_OPERATORS = "acos acosh asin asinh atan atanh cos cosh erf exp log rsqrt sigmoid sin sinh sqrt tan tanh"
_ACTIVATIONS = "nn.gelu nn.gelu_tanh nn.leakyrelu nn.selu nn.silu nn.softplus"
_PREDICATES = "isfinite isinf isnan"
_ARITHMETIC = """
    add atan2 bitwise_and bitwise_or bitwise_xor divide floor_divide floor_mod left_shift log_add_exp logical_and
    logical_or logical_xor maximum minimum mod multiply power right_shift subtract
"""
_COMPARISONS = "equal greater greater_equal less less_equal not_equal"


def make_unary_rule(parameter: str, *, float_only: bool = False) -> TypeRule:
    def infer_unary_type(call: OperatorCall) -> Type:
        tensor = call.read_tensor(parameter)
        if float_only:
            require_dtype(call, tensor, get_float_dtypes(call))
        return tensor.type

    return infer_unary_type


def infer_predicate_type(call: OperatorCall) -> Type:
    return call.read_tensor("x").with_dtype("bool")


def _make_cast_rule(parameter: str) -> TypeRule:
    return lambda call: call.read_tensor(parameter).with_dtype(call.attributes.read_dtype("dtype"))


def infer_clip_type(call: OperatorCall) -> Type:
    operand = call.read_operand("x")
    call.read_scalar("min")
    call.read_scalar("max")
    return operand.node.type


def infer_relu6_type(call: OperatorCall) -> relax.Node:
    node = call.read_operand("data").node
    bounds = (make_prim_value(make_dimension(bound), call.origin.span) for bound in (0, 6))
    return call.make_call("clip", node.type, (node, *bounds))


def _make_binary_rule(*, is_comparison: bool) -> TypeRule:
    # TVM broadcasts a primitive value as a tensor of shape (1,).
    return lambda call: infer_broadcast_type(
        call,
        call.read_tensor_or_scalar("x1", (ONE,)),
        call.read_tensor_or_scalar("x2", (ONE,)),
        is_comparison=is_comparison,
    )


def infer_broadcast_type(call: OperatorCall, a: Tensor, b: Tensor, *, is_comparison: bool = False) -> Type:
    if a.type is b.type and not is_comparison:
        return a.type
    dtype = "bool" if is_comparison else infer_binary_dtype(call, a, b)
    if isinstance(a.node.type, PrimType) and isinstance(b.node.type, PrimType):
        return PrimType(dtype)
    vdevice = infer_binary_device(call, a, b)
    shape = broadcast_operands(call, a, b)
    return TensorType(
        shape, _get_max_rank(a, b), dtype, vdevice, get_common_shape_variable(a, b) if shape is None else None
    )


def _get_max_rank(*tensors: Tensor) -> int:
    ranks = [tensor.ndim for tensor in tensors]
    return ANY_RANK if ANY_RANK in ranks else max(ranks)


def infer_where_type(call: OperatorCall) -> Type:
    condition, a, b = call.read_tensor("condition"), call.read_tensor("x1"), call.read_tensor("x2")
    require_dtype(call, condition, BOOL, require_explicit=True)
    dtype = infer_binary_dtype(call, a, b)
    tensors = (a, b, condition)
    shape = broadcast_operands(call, *tensors, tvm_checks=all(tensor.shape is not None for tensor in tensors))
    return TensorType(
        shape, _get_max_rank(*tensors), dtype, infer_common_device(*tensors), get_common_shape_variable(*tensors)
    )


def infer_ewise_fma_type(call: OperatorCall) -> Type:
    tensors = first, *others = call.read_tensor("x1"), call.read_tensor("x2"), call.read_tensor("x3")
    require_same_rank(call, *tensors)
    # TVM compares no dtypes if any operand has none.
    have_dtypes = all(tensor.dtype for tensor in tensors)
    dtype = infer_common_dtype(call, [tensor for tensor in tensors if have_dtypes or not tensor.dtype])
    vdevice = infer_common_device(*tensors)
    if any(tensor.shape is None for tensor in tensors):
        ndim = max(tensor.ndim for tensor in tensors)
        return TensorType(None, ndim, dtype, vdevice, get_common_shape_variable(*tensors))
    for other in others:
        for axis in range(first.ndim):
            require_provably_equal(call, "operands of one shape", first.get_extent(axis), other.get_extent(axis))
    return TensorType(first.shape, first.ndim, dtype, vdevice)


TYPE_RULES: dict[str, TypeRule] = {
    **dict.fromkeys(_UNARY_OPERATORS.split(), make_unary_rule("x")),
    **dict.fromkeys(_FLOAT_OPERATORS.split(), make_unary_rule("x", float_only=True)),
    **dict.fromkeys(_ACTIVATIONS.split(), make_unary_rule("data", float_only=True)),
    **dict.fromkeys(_PREDICATES.split(), infer_predicate_type),
    **dict.fromkeys(_ARITHMETIC.split(), _make_binary_rule(is_comparison=False)),
    **dict.fromkeys(_COMPARISONS.split(), _make_binary_rule(is_comparison=True)),
    "astype": _make_cast_rule("x"),
    "clip": infer_clip_type,
    "ewise_fma": infer_ewise_fma_type,
    "nn.relu": make_unary_rule("data"),
    "nn.relu6": infer_relu6_type,
    "where": infer_where_type,
    "wrap_param": _make_cast_rule("data"),
}
