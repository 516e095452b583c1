"""The checks that many operators share. Each accepts a dtype, rank or size that is unknown to the analysis."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, NoReturn

from ir_lsp.arith.dtypes import parse_dtype
from ir_lsp.arith.expr import Expr, IntImm
from ir_lsp.arith.ops import floormod
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.formatting import format_count, format_list
from ir_lsp.dialects.relax.operators import feature_gates
from ir_lsp.dialects.relax.operators.call import OperatorCall
from ir_lsp.dialects.relax.operators.fixes import CONSTANT_HELP, make_constant_fix
from ir_lsp.dialects.relax.operators.operands import Extent, Operand, Tensor
from ir_lsp.ir import relax
from ir_lsp.ir.relax_dimensions import ZERO, are_equal, can_differ, can_prove, tvm_can_prove_unequal
from ir_lsp.ir.relax_printer import UNKNOWN, format_dimension, format_type
from ir_lsp.ir.relax_types import ANY_DTYPE, Shape
from ir_lsp.libraries.tvm.feature_gates import BOOL_IS_UNSIGNED

MATCH_CAST_HELP = "state the missing part of the type with R.match_cast"


class DTypeSet(NamedTuple):
    description: str
    members: frozenset[str]  # kinds, such as `float`, and complete dtype names

    def accepts_dtype(self, dtype: str | None) -> bool:
        parsed = parse_dtype(dtype) if dtype else None
        return parsed is None or parsed.kind in self.members or parsed.name in self.members


def make_dtype_set(*dtypes: str) -> DTypeSet:
    return DTypeSet(f"dtype {format_list(dtypes, 'or')}", frozenset(dtypes))


IEEE_FLOATS = DTypeSet("dtype float16, float32 or float64", frozenset({"float"}))
SIGNED = DTypeSet("a signed integer dtype", frozenset({"int"}))
BOOL = DTypeSet("dtype bool", frozenset({"bool", "uint1"}))
_FLOATS = DTypeSet("a floating-point dtype of 16 bits or more", frozenset({"float", "bfloat"}))
_INTEGERS = DTypeSet("an integer dtype", frozenset({"int", "uint"}))
_INTEGERS_AND_BOOL = _INTEGERS._replace(members=_INTEGERS.members | {"bool"})


def get_float_dtypes(call: OperatorCall) -> DTypeSet:
    return IEEE_FLOATS if call.release.cannot_support(feature_gates.BFLOAT_IS_FLOAT) else _FLOATS


def get_integer_dtypes(call: OperatorCall) -> DTypeSet:
    return _INTEGERS if call.release.cannot_support(BOOL_IS_UNSIGNED) else _INTEGERS_AND_BOOL


def require_dtype(call: OperatorCall, tensor: Tensor, dtypes: DTypeSet, *, require_explicit: bool = False) -> None:
    """Require a dtype in `dtypes`. With `require_explicit`, releases before 0.26 also reject a tensor with no dtype."""
    if require_explicit and call.release.cannot_support(feature_gates.OPEN_DTYPE_IS_ACCEPTED):
        require_explicit_dtype(call, tensor)
    if not dtypes.accepts_dtype(tensor.dtype):
        summary = f"{call.name} needs {dtypes.description} for its {tensor.parameter}, but {_describe_dtype(tensor)}"
        call.reporter.raise_error(
            rules.RELAX_DTYPE, summary, tensor, at=tensor.span, help=f"convert {tensor.name} with R.astype"
        )


def require_explicit_dtype(call: OperatorCall, *tensors: Tensor) -> None:
    for tensor in tensors:
        if tensor.dtype == ANY_DTYPE:
            raise_open_type_error(call, tensor, "the dtype")


def require_same_dtype(call: OperatorCall, a: Tensor, b: Tensor, *, strict: bool = False) -> None:
    """Require equal dtypes. With `strict`, also reject a pair of which only one tensor has a dtype."""
    if a.dtype == b.dtype or a.dtype is None or b.dtype is None or not (strict or (a.dtype and b.dtype)):
        return
    summary = f"{call.name} needs operands of one dtype, but {_describe_dtype(a)} and {_describe_dtype(b)}"
    for number, other in ((b, a), (a, b)):
        if isinstance(number.node, relax.PrimValue):
            fix = make_constant_fix(call.ev, number.span, other.dtype)
            call.reporter.raise_error(rules.RELAX_DTYPE_MISMATCH, summary, a, b, help=CONSTANT_HELP, fix=fix)
    help_ = f'convert one of them, as in R.astype({b.name}, "{a.dtype}")' if a.dtype else MATCH_CAST_HELP
    call.reporter.raise_error(rules.RELAX_DTYPE_MISMATCH, summary, a, b, help=help_)


def infer_binary_dtype(call: OperatorCall, a: Tensor, b: Tensor) -> str | None:
    """Return the result dtype of a binary arithmetic operator on `a` and `b`, and reject a mismatch."""
    if a.dtype == b.dtype:
        return a.dtype
    if "bool" not in (a.dtype, b.dtype) or call.release.cannot_support(feature_gates.BOOL_ALLOWS_MIXED_DTYPES):
        require_same_dtype(call, a, b)
    if ANY_DTYPE in (a.dtype, b.dtype):
        return ANY_DTYPE
    return None if b.dtype is None else a.dtype


def infer_common_dtype(call: OperatorCall, tensors: Sequence[Tensor]) -> str | None:
    """Return the dtype of `tensors`, and reject a mismatch. The result is `ANY_DTYPE` if any tensor has no dtype."""
    typed_tensors = [tensor for tensor in tensors if tensor.dtype]
    for tensor in typed_tensors[1:]:
        require_same_dtype(call, typed_tensors[0], tensor)
    dtypes = {tensor.dtype for tensor in tensors}
    return ANY_DTYPE if ANY_DTYPE in dtypes else None if None in dtypes else tensors[0].dtype


def _describe_dtype(tensor: Tensor) -> str:
    return f"{tensor.name} is {tensor.dtype}" if tensor.dtype else f"{tensor.name} has no dtype"


def infer_binary_device(call: OperatorCall, a: Tensor, b: Tensor) -> str | None:
    """Return the virtual device of `a` or `b`, and reject two different devices."""
    if a.vdevice is None or b.vdevice is None:
        return a.vdevice or b.vdevice
    if a.vdevice != b.vdevice and UNKNOWN not in (a.vdevice, b.vdevice):
        devices = f"{a.name} is on {a.vdevice} and {b.name} is on {b.vdevice}"
        summary = f"{call.name} needs operands on one device, but {devices}"
        call.reporter.raise_error(
            rules.RELAX_DEVICE_MISMATCH, summary, a, b, help=f'use R.to_vdevice({b.name}, "{a.vdevice}")'
        )
    return a.vdevice


def infer_common_device(*tensors: Tensor) -> str | None:
    """Return the virtual device of the `tensors` that have one, or None if their devices differ."""
    devices = {tensor.vdevice for tensor in tensors if tensor.vdevice}
    return devices.pop() if len(devices) == 1 else None


def raise_open_type_error(call: OperatorCall, operand: Operand, part: str) -> NoReturn:
    summary = (
        f"{call.name} needs to know {part} of {operand.name}, but its type is only {format_type(operand.node.type)}"
    )
    call.reporter.raise_error(rules.RELAX_OPEN_TYPE, summary, operand, at=operand.span, help=MATCH_CAST_HELP)


def require_shape(call: OperatorCall, tensor: Tensor, *, through_variable: bool = False) -> Shape:
    shape = tensor.values if through_variable else tensor.shape
    if shape is None:
        raise_open_type_error(call, tensor, "the dimensions")
    return shape


def describe_rank(tensor: Tensor) -> str:
    return f"{tensor.description} has {format_count(tensor.ndim, 'axis', 'axes')}"


def require_rank(
    call: OperatorCall,
    tensor: Tensor,
    ndim: int,
    reason: str = "",
    *,
    allow_more: bool = False,
    require_explicit: bool = False,
) -> None:
    """Require `ndim` axes, or more with `allow_more`. With `require_explicit`, also reject an open rank."""
    if not tensor.has_rank:
        if require_explicit and tensor.is_known:
            raise_open_type_error(call, tensor, "the rank")
    elif tensor.ndim < ndim if allow_more else tensor.ndim != ndim:
        requirement = (
            f"{'at least ' if allow_more else ''}{format_count(ndim, 'axis', 'axes')} in its {tensor.parameter}"
        )
        summary = f"{call.name} needs {requirement}{reason and ', ' + reason}, but {describe_rank(tensor)}"
        call.reporter.raise_error(rules.RELAX_RANK, summary, tensor, at=tensor.span)


def require_same_rank(call: OperatorCall, *tensors: Tensor) -> None:
    ranked = [tensor for tensor in tensors if tensor.has_rank]
    for tensor in ranked[1:]:
        if tensor.ndim != ranked[0].ndim:
            summary = (
                f"{call.name} needs operands of one rank, but {describe_rank(ranked[0])} and {describe_rank(tensor)}"
            )
            call.reporter.raise_error(rules.RELAX_RANK, summary, ranked[0], tensor)


def normalize_axes(
    call: OperatorCall, parameter: str, axes: Sequence[int], tensor: Tensor, added_axis_count: int = 0
) -> list[int]:
    """Return `axes` as distinct non-negative axes of `tensor`, whose known rank grows by `added_axis_count`."""
    ndim = tensor.ndim + added_axis_count
    result: list[int] = []
    for index, axis in enumerate(axes):
        if not -ndim <= axis < ndim:
            summary = _describe_invalid_axis(call, axis, tensor, added_axis_count)
        elif axis % ndim in result:
            summary = (
                f"{call.name} is given axis {axis % ndim} twice in {parameter}={list(axes)} for {tensor.description}"
            )
        else:
            result.append(axis % ndim)
            continue
        call.reporter.raise_error(rules.RELAX_AXIS, summary, tensor, at=call.origin.get_argument_span(parameter, index))
    return result


def normalize_axis(call: OperatorCall, parameter: str, axis: int, tensor: Tensor, added_axis_count: int = 0) -> int:
    return normalize_axes(call, parameter, (axis,), tensor, added_axis_count)[0]


def check_axis(call: OperatorCall, parameter: str, tensor: Tensor, *, tvm_checks: bool = True) -> int | None:
    """Validate an axis on which the result type does not depend. Return it normalized, or None if it is unknown."""
    if not call.arguments.is_known(parameter):
        return None
    axis = call.attributes.read_integer(parameter)
    if not tensor.has_rank:
        return None
    if tvm_checks or -tensor.ndim <= axis < tensor.ndim:
        return normalize_axis(call, parameter, axis, tensor)
    if tensor.ndim:
        call.reporter.report_warning(
            rules.RELAX_UNCHECKED_AXIS,
            _describe_invalid_axis(call, axis, tensor, 0),
            tensor,
            at=call.origin.get_argument_span(parameter),
        )
    return None


def _describe_invalid_axis(call: OperatorCall, axis: int, tensor: Tensor, added_axis_count: int) -> str:
    ndim = tensor.ndim + added_axis_count
    actual = describe_rank(tensor) + (f" and the result {ndim}" if added_axis_count else "")
    valid = f", so the axis must be from {-ndim} to {ndim - 1}" if ndim > 0 else ""
    return f"{call.name} is given axis {axis}, but {actual}{valid}"


def require_equal(call: OperatorCall, requirement: str, a: Extent, b: Extent, *, tvm_checks: bool = True) -> bool:
    """Report `a` and `b` if they provably differ. Return False if TVM may fail to prove them equal."""
    if are_equal(a.size, b.size):
        return True
    is_rejected = tvm_checks and tvm_can_prove_unequal(a.size, b.size)
    if is_rejected or can_prove(a.size, "!=", b.size):
        summary = f"{call.name} needs {requirement}, but {a.description} and {b.description}"
        call.reporter.report_shape_mismatch(is_rejected, rules.RELAX_SHAPE_MISMATCH, summary, a.related, b.related)
    return not can_differ(a.size, b.size)


def require_provably_equal(call: OperatorCall, requirement: str, a: Extent, b: Extent) -> None:
    """Reject `a` and `b` unless TVM may be able to prove them equal."""
    if not are_equal(a.size, b.size) and can_differ(a.size, b.size):
        summary = f"{call.name} needs {requirement}, but {a.description} and {b.description}"
        help_ = "" if can_prove(a.size, "!=", b.size) else "if they are always equal, say so with R.match_cast"
        call.reporter.raise_error(rules.RELAX_SHAPE_MISMATCH, summary, a.related, b.related, help=help_)


def require_same_shape(call: OperatorCall, a: Tensor, b: Tensor, *, except_axis: int | None = None) -> bool:
    """Apply `require_equal` to each axis but `except_axis`. `a` and `b` must have known shapes of equal rank."""
    requirement = "operands of one shape" if except_axis is None else f"equal sizes along every axis but {except_axis}"
    results = [
        require_equal(call, requirement, a.get_extent(axis), b.get_extent(axis))
        for axis in range(a.ndim)
        if axis != except_axis
    ]
    return all(results)


def require_literal(call: OperatorCall, extent: Extent, requirement: str, predicate: Callable[[int], bool]) -> None:
    """Reject `extent` if it is a constant for which `predicate` is false. A symbolic size is not checked."""
    if type(extent.size) is IntImm and not predicate(extent.size.value):
        raise_extent_error(call, extent, requirement)


def raise_extent_error(call: OperatorCall, extent: Extent, requirement: str) -> NoReturn:
    summary = f"{call.name} needs {requirement}, but {extent.description}"
    call.reporter.raise_error(rules.RELAX_SHAPE_MISMATCH, summary, extent.related, at=extent.owner.span)


def require_divisible(
    call: OperatorCall, extent: Extent, divisor: Expr, parts: str, *, tvm_checks: bool = True
) -> None:
    remainder = floormod(extent.size, divisor)
    is_rejected = tvm_checks and tvm_can_prove_unequal(remainder, ZERO)
    if is_rejected or can_prove(remainder, "!=", 0):
        summary = f"{call.name} cannot divide evenly among {format_dimension(divisor)} {parts}: {extent.description}"
        call.reporter.report_shape_mismatch(is_rejected, rules.RELAX_NOT_DIVISIBLE, summary, extent.related)


def warn_if_negative(call: OperatorCall, result: Expr, source: Extent, cause: Callable[[], str]) -> None:
    if type(result) is IntImm and result.value < 0:
        summary = f"{call.name} gives a size of {result.value}: {source.description}, and {cause()}"
        call.reporter.report_warning(rules.RELAX_NEGATIVE_SIZE, summary, source.related)
