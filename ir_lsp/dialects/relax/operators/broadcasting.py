"""The subset of NumPy's broadcasting that TVM implements."""

from typing import NamedTuple

from ir_lsp.arith.expr import IntImm
from ir_lsp.diagnostics import rules
from ir_lsp.dialects.relax.operators.call import OperatorCall
from ir_lsp.dialects.relax.operators.operands import Tensor
from ir_lsp.ir.relax_dimensions import are_equal, can_differ, can_prove, is_one, make_unknown_dimension
from ir_lsp.ir.relax_types import Shape


class BroadcastResult(NamedTuple):
    shape: Shape | None  # None if TVM infers no shape
    mismatch_axis: int | None = None  # the axis, counted from the end, along which the two cannot be broadcast
    is_rejected: bool = False  # TVM detects the mismatch


def broadcast_shapes(a: Shape, b: Shape) -> BroadcastResult:
    """Broadcast `a` and `b`. TVM checks from the last axis up to the first pair that is neither equal nor constant."""
    if a == b:
        return BroadcastResult(a)
    result = list(a if len(a) > len(b) else b)
    is_checked_by_tvm, is_unknown = True, False
    for axis in range(-1, -min(len(a), len(b)) - 1, -1):
        left, right = a[axis], b[axis]
        if is_one(left):
            result[axis] = right
        elif is_one(right) or are_equal(left, right):
            result[axis] = left
        elif type(left) is IntImm and type(right) is IntImm:
            return BroadcastResult(None, axis, is_checked_by_tvm)
        elif can_prove(left, "!=", right) and can_prove(left, "!=", 1) and can_prove(right, "!=", 1):
            return BroadcastResult(None, axis)
        else:
            is_checked_by_tvm, is_unknown = False, is_unknown or can_differ(left, right)
            result[axis] = (
                left if type(left) is IntImm else right if type(right) is IntImm else make_unknown_dimension()
            )
    return BroadcastResult(None if is_unknown else tuple(result))


def broadcast_operands(call: OperatorCall, *tensors: Tensor, tvm_checks: bool = True) -> Shape | None:
    """Broadcast the shapes of `tensors` in order, and report a mismatch. Return None if TVM infers no shape."""
    shape = tensors[0].values
    for index, tensor in enumerate(tensors[1:], 1):
        values = tensor.values
        if shape is None or values is None:
            return None
        merged, axis, is_rejected = broadcast_shapes(shape, values)
        if axis is not None:
            preceding_extents = [other.get_extent(axis) for other in tensors[:index] if other.ndim >= -axis]
            a, b = (
                next((extent for extent in preceding_extents if extent.size == shape[axis]), preceding_extents[0]),
                tensor.get_extent(axis),
            )
            summary = f"{call.name} cannot broadcast its operands: {a.description} but {b.description}"
            help_ = "counted from the last axis, two sizes must be equal or one of them 1"
            call.reporter.report_shape_mismatch(
                is_rejected and tvm_checks, rules.RELAX_BROADCAST, summary, a.related, b.related, help=help_
            )
        shape = merged
    return shape if tvm_checks else None


def get_common_shape_variable(first: Tensor, *others: Tensor) -> object:
    variable = first.type.shape_variable
    return variable if all(other.type.shape_variable is variable for other in others) else None
