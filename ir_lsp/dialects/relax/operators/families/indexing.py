"""Operators that read a tensor at indices, or in slices."""

from ir_lsp.arith.expr import Expr, IntImm, is_known
from ir_lsp.arith.ops import add, ceildiv, get_const_int, maximum, minimum, sub
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.diagnostics.formatting import format_count
from ir_lsp.diagnostics.limit_notices import notify_limit
from ir_lsp.dialects.relax.operators import feature_gates
from ir_lsp.dialects.relax.operators.broadcasting import broadcast_operands
from ir_lsp.dialects.relax.operators.call import OperatorCall, TypeRule
from ir_lsp.dialects.relax.operators.checks import (
    SIGNED,
    check_axis,
    describe_rank,
    get_integer_dtypes,
    make_dtype_set,
    normalize_axes,
    normalize_axis,
    raise_extent_error,
    require_dtype,
    require_rank,
    require_same_rank,
    require_shape,
    warn_if_negative,
)
from ir_lsp.dialects.relax.operators.operands import Tensor
from ir_lsp.ir import relax
from ir_lsp.ir.relax_dimensions import ONE, can_prove, make_unknown_dimension, replace_axis, simplify_dimension
from ir_lsp.ir.relax_printer import format_dimension
from ir_lsp.ir.relax_types import ANY_RANK, UNKNOWN_TYPE, ObjectType, PrimType, TensorType, TupleType, Type

_INT64 = make_dtype_set("int64")
_MAX_CLAMPED_NODES = 20  # nested slices produce nested min and max, which are slow to simplify


def infer_take_type(call: OperatorCall) -> Type:
    data, indices = call.read_tensor("x"), call.read_tensor_or_scalar("indices", ())
    require_dtype(call, indices, get_integer_dtypes(call))
    if call.attributes.is_omitted("axis"):
        require_rank(call, data, 1, "as no axis is given", require_explicit=True)
    raw_axis = 0 if call.attributes.is_omitted("axis") else call.attributes.read_integer("axis")
    if not data.has_rank or not indices.has_rank:
        return data.with_rank(ANY_RANK)
    axis = normalize_axis(call, "axis", raw_axis, data)
    if data.shape is None or indices.shape is None:
        return data.with_rank(data.ndim + indices.ndim - 1)
    return data.with_shape(replace_axis(data.shape, axis, *indices.shape))


def infer_gather_elements_type(call: OperatorCall) -> Type:
    data, indices = call.read_tensor("data"), call.read_tensor("indices")
    require_dtype(call, indices, SIGNED)
    if not data.has_rank or not indices.has_rank:
        return data.with_rank(ANY_RANK)
    check_axis(call, "axis", data)
    require_same_rank(call, data, indices)
    return TensorType(indices.shape, indices.ndim, data.dtype, data.vdevice, indices.type.shape_variable)


def infer_gather_nd_type(call: OperatorCall) -> Type:
    data, indices, batch = (
        call.read_tensor("data"),
        call.read_tensor("indices"),
        call.attributes.read_integer("batch_dims", minimum=0),
    )
    require_dtype(call, indices, _INT64)
    if not data.has_rank or not indices.has_rank:
        return data.with_rank(ANY_RANK)
    require_rank(call, data, batch, "one for each of batch_dims", allow_more=True)
    require_rank(call, indices, batch + 1, "one more than batch_dims", allow_more=True)
    depth = None if indices.shape is None else get_static_size(indices.shape[-1])
    if depth is None or indices.shape is None:
        return data.with_rank(ANY_RANK)
    if data.shape is None:
        ndim = indices.ndim + data.ndim - depth - 1 - batch
        if ndim < 0:
            raise UnknownResultError
        return data.with_rank(ndim)
    require_index_depth(call, data, indices, depth, batch)
    return data.with_shape(indices.shape[:-1] + data.shape[batch + depth :])


def get_static_size(dimension: Expr) -> int | None:
    """Return the value of `dimension`, or None if it is symbolic. Raise `UnknownResultError` if it is unknown."""
    if not is_known(dimension):
        raise UnknownResultError
    return get_const_int(dimension)


def require_index_depth(call: OperatorCall, data: Tensor, indices: Tensor, depth: int, batch: int = 0) -> None:
    if depth > data.ndim - batch:
        suffix = f", {batch} of them for the batch" if batch else ""
        extent = indices.get_extent(-1)
        summary = f"{call.name} indexes {depth} axes, as {extent.description}, but {describe_rank(data)}{suffix}"
        call.reporter.raise_error(rules.RELAX_RANK, summary, data, extent.related)


def infer_index_tensor_type(call: OperatorCall) -> Type:
    data, indices = call.read_tensor("data"), call.read_tensors("indices")
    for index in indices:
        require_dtype(call, index, SIGNED)
    require_rank(call, data, len(indices), "one for each index", allow_more=True)
    shape = broadcast_operands(call, *indices, tvm_checks=all(index.shape is not None for index in indices))
    if shape is None or not data.has_rank:
        return data.with_rank(ANY_RANK)
    if data.shape is None:
        return data.with_rank(len(shape) + data.ndim - len(indices))
    return data.with_shape(shape + data.shape[len(indices) :])


def infer_one_hot_type(call: OperatorCall) -> Type:
    indices = call.read_tensor("indices")
    allow_python_value = call.release.may_support(feature_gates.PRIM_EXPRS_ARE_OPERANDS)
    on, off = (
        call.read_scalar("on_value", allow_python_value=allow_python_value),
        call.read_scalar("off_value", allow_python_value=allow_python_value),
    )
    if on.dtype and off.dtype and on.dtype != off.dtype and is_known(on, off):
        call.attributes.raise_argument_error("off_value", f"of the dtype of on_value, {on.dtype}", off.dtype)
    depth, raw_axis = call.attributes.read_size("depth", minimum=1), call.attributes.read_integer("axis")
    require_dtype(call, indices, get_integer_dtypes(call))
    dtype = on.dtype if is_known(on) else None
    if indices.shape is None:
        return TensorType(None, indices.ndim + 1 if indices.has_rank else ANY_RANK, dtype, indices.vdevice)
    axis = normalize_axis(call, "axis", raw_axis, indices, 1)
    return TensorType((*indices.shape[:axis], depth, *indices.shape[axis:]), indices.ndim + 1, dtype, indices.vdevice)


def _read_int64_tuple(call: OperatorCall, parameter: str) -> list[Expr | None] | None:
    """Read a tuple of int64 values. None represents a tuple or an item that TVM knows only at run time."""
    node = call.read_converted_operand(parameter).node
    if node.type is UNKNOWN_TYPE:
        raise UnknownResultError
    if isinstance(node.type, ObjectType):
        return None
    if not isinstance(node.type, TupleType):
        call.attributes.raise_argument_error(parameter, "a list of int64 values")
    positions: list[Expr | None] = []
    for index, field in enumerate(node.type.fields):
        if field is not UNKNOWN_TYPE and not (isinstance(field, PrimType) and field.dtype in ("int64", None)):
            call.attributes.raise_argument_error(parameter, "a list of int64 values", item=index)
        item = node.fields[index] if isinstance(node, relax.Tuple) else None
        type_value = field.value if isinstance(field, PrimType) else None
        value = item.value if isinstance(item, relax.PrimValue) else type_value
        is_dynamic = field is not UNKNOWN_TYPE and (
            item is None or call.release.cannot_support(feature_gates.PRIM_EXPRS_ARE_OPERANDS)
        )
        positions.append(value or (None if is_dynamic else make_unknown_dimension()))
    return positions


def infer_strided_slice_type(call: OperatorCall) -> Type:
    data = call.read_tensor("x")
    parameters = (
        ("axes", "begin", "end") if call.attributes.is_omitted("strides") else ("axes", "begin", "end", "strides")
    )
    lists = {parameter: _read_int64_tuple(call, parameter) for parameter in parameters}
    lengths = {parameter: len(items) for parameter, items in lists.items() if items is not None}
    known = [[item for item in items if item is not None] for items in lists.values() if items is not None]
    is_static = len(known) == len(lists) and list(map(len, known)) == list(lengths.values())
    for parameter, length in lengths.items():
        if is_static and length != lengths["axes"]:
            call.attributes.raise_argument_error(
                parameter, f"{format_count(lengths['axes'], 'value')}, one for each of axes", str(length)
            )
    raw_axes = [get_static_size(axis) for axis in known[0]] if is_static else []
    if None in raw_axes and data.shape is not None and call.release.supports(feature_gates.PRIM_EXPRS_ARE_OPERANDS):
        call.attributes.raise_argument_error("axes", "a list of numbers", item=raw_axes.index(None))
    if is_static and not raw_axes and data.values is None:
        return data.type
    if data.values is None or not is_static or None in raw_axes:
        return data.with_rank(data.ndim)
    axes = normalize_axes(call, "axes", [axis for axis in raw_axes if axis is not None], data)
    strides = known[3] if len(known) > 3 else [ONE] * len(axes)
    shape, assume_inbound = list(data.values), call.attributes.read_bool("assume_inbound")
    for index, (axis, begin, end, stride) in enumerate(zip(axes, known[1], known[2], strides, strict=True)):
        if get_const_int(stride) == 0:
            call.attributes.raise_argument_error("strides", "numbers other than 0", item=index)
        shape[axis] = _compute_slice_length(call, data, axis, (begin, end, stride), assume_inbound)
    return data.with_shape(tuple(shape))


def _compute_slice_length(
    call: OperatorCall, data: Tensor, axis: int, bounds: tuple[Expr, Expr, Expr], assume_inbound: bool
) -> Expr:
    extent = data.get_extent(axis)
    begin, end, stride = bounds
    if not assume_inbound:
        if not is_known(extent.size):
            return make_unknown_dimension()
        if extent.size.size > _MAX_CLAMPED_NODES:
            notify_limit(f"a sliced dimension has more than {_MAX_CLAMPED_NODES} operands and operators")
            return make_unknown_dimension()
        is_backward = can_prove(stride, "<", 0)
        if not is_backward and not can_prove(stride, ">=", 0):
            return make_unknown_dimension()
        begin, end = _clamp_index(begin, extent.size, is_backward), _clamp_index(end, extent.size, is_backward)
        if is_backward:
            begin, end, stride = end, begin, sub(0, stride)
    length = simplify_dimension(ceildiv(sub(end, begin), stride))
    warn_if_negative(
        call, length, extent, lambda: f"the slice {':'.join(map(format_dimension, bounds))} ends before it begins"
    )
    return length


def _clamp_index(position: Expr, extent: Expr, is_backward: bool) -> Expr:
    if position is extent and type(extent) is not IntImm:
        return position
    if can_prove(position, "<", 0):
        position = add(position, extent)
    elif not can_prove(position, ">=", 0):
        return make_unknown_dimension()
    return minimum(maximum(position, -1 if is_backward else 0), sub(extent, 1) if is_backward else extent)


def infer_dynamic_strided_slice_type(call: OperatorCall) -> Type:
    data = call.read_tensor("x")
    for parameter in ("begin", "end", "strides"):
        if not data.has_rank:
            call.read_operand(parameter)
            continue
        bound = call.read_tensor(parameter)
        require_rank(call, bound, 1, require_explicit=True)
        require_dtype(call, bound, _INT64)
        if bound.is_known and get_static_size(require_shape(call, bound)[0]) != data.ndim:
            raise_extent_error(
                call, bound.get_extent(0), f"{data.ndim} values in its {parameter}, one for each axis of {data.name}"
            )
    return data.with_rank(data.ndim)


TYPE_RULES: dict[str, TypeRule] = {
    "dynamic_strided_slice": infer_dynamic_strided_slice_type,
    "gather_elements": infer_gather_elements_type,
    "gather_nd": infer_gather_nd_type,
    "index_tensor": infer_index_tensor_type,
    "one_hot": infer_one_hot_type,
    "strided_slice": infer_strided_slice_type,
    "take": infer_take_type,
}
