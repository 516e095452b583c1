"""Operators that write updates into a copy of a tensor."""

from ir_lsp.arith.ops import ceildiv, sub
from ir_lsp.dialects.relax.operators.call import OperatorCall, TypeRule
from ir_lsp.dialects.relax.operators.checks import (
    check_axis,
    get_integer_dtypes,
    normalize_axis,
    raise_extent_error,
    require_dtype,
    require_equal,
    require_explicit_dtype,
    require_provably_equal,
    require_rank,
    require_same_dtype,
    require_same_rank,
    require_same_shape,
)
from ir_lsp.dialects.relax.operators.families.indexing import get_static_size, require_index_depth
from ir_lsp.dialects.relax.operators.operands import Extent, Tensor
from ir_lsp.ir.relax_dimensions import can_prove, simplify_dimension
from ir_lsp.ir.relax_printer import format_dimension
from ir_lsp.ir.relax_types import ANY_RANK, TensorType, Type


def _copy_type(data: Tensor) -> TensorType:
    return TensorType(data.shape, data.ndim, data.dtype, data.vdevice)


def infer_scatter_elements_type(call: OperatorCall) -> Type:
    data, indices, updates = call.read_tensor("data"), call.read_tensor("indices"), call.read_tensor("updates")
    if not data.has_rank:
        return _copy_type(data)
    if indices.has_rank and updates.has_rank:
        require_same_rank(call, data, indices, updates)
    require_same_dtype(call, data, updates)
    require_dtype(call, indices, get_integer_dtypes(call))
    if indices.shape is not None and updates.shape is not None:
        require_same_shape(call, indices, updates)
    check_axis(call, "axis", data, tvm_checks=False)
    return _copy_type(data)


def infer_scatter_nd_type(call: OperatorCall) -> Type:
    data, indices, updates = call.read_tensor("data"), call.read_tensor("indices"), call.read_tensor("updates")
    require_explicit_dtype(call, data, updates)
    require_same_dtype(call, data, updates)
    require_dtype(call, indices, get_integer_dtypes(call))
    if data.shape is None or indices.shape is None or updates.shape is None:
        return _copy_type(data)
    require_rank(call, indices, 1, allow_more=True)
    depth = get_static_size(indices.shape[-1])
    if depth is None:
        raise_extent_error(call, indices.get_extent(-1), "a number as the last size of its indices")
    require_index_depth(call, data, indices, depth)
    expected = [*map(indices.get_extent, range(indices.ndim - 1)), *map(data.get_extent, range(depth, data.ndim))]
    require_rank(
        call, updates, len(expected), "the leading axes of the indices followed by the unindexed axes of the data"
    )
    for axis, extent in enumerate(expected):
        require_provably_equal(call, "updates with the shape of the indexed slices", extent, updates.get_extent(axis))
    return _copy_type(data)


def infer_index_put_type(call: OperatorCall) -> Type:
    data, indices, values = (
        call.read_tensor("data"),
        call.read_tensors("indices", allow_single=True),
        call.read_tensor("values"),
    )
    if not data.has_rank:
        return _copy_type(data)
    for index in indices:
        require_rank(call, index, 1, allow_more=True)
        require_dtype(call, index, get_integer_dtypes(call))
    require_rank(call, data, len(indices), "one for each index")
    require_same_dtype(call, data, values)
    return _copy_type(data)


def infer_slice_scatter_type(call: OperatorCall) -> Type:
    data, source = call.read_tensor("input_tensor"), call.read_tensor("src")
    start, end, step = bounds = call.read_scalar("start"), call.read_scalar("end"), call.read_scalar("step")
    if not data.has_rank:
        return data.with_rank(ANY_RANK)
    axis = normalize_axis(call, "axis", call.attributes.read_integer("axis"), data)
    require_same_rank(call, data, source)
    require_same_dtype(call, data, source)
    for parameter, bound in zip(("start", "end", "step"), bounds, strict=True):
        if not get_integer_dtypes(call).accepts_dtype(bound.dtype):
            call.attributes.raise_argument_error(parameter, "an integer")
    if can_prove(step, "<", 1):
        call.attributes.raise_argument_error("step", "at least 1")
    if can_prove(end, "<", start):
        call.attributes.raise_argument_error("end", f"no less than start, {format_dimension(start)}")
    if data.shape is not None and source.shape is not None:
        require_same_shape(call, data, source, except_axis=axis)
        selected = Extent(data, simplify_dimension(ceildiv(sub(end, start), step)), f"selected along axis {axis}")
        require_equal(call, "a source as long as the slice", selected, source.get_extent(axis))
    return data.type


TYPE_RULES: dict[str, TypeRule] = {
    "index_put": infer_index_put_type,
    "scatter_elements": infer_scatter_elements_type,
    "scatter_nd": infer_scatter_nd_type,
    "slice_scatter": infer_slice_scatter_type,
}
