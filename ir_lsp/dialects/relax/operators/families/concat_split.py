"""Operators that concatenate or split tensors."""

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise

from ir_lsp.arith.ops import add, ceildiv, maximum, minimum, mul, sub
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.diagnostics.limit_notices import notify_limit
from ir_lsp.dialects.relax.operators import feature_gates
from ir_lsp.dialects.relax.operators.call import OperatorCall, TypeRule
from ir_lsp.dialects.relax.operators.checks import (
    infer_common_device,
    infer_common_dtype,
    normalize_axis,
    raise_open_type_error,
    require_rank,
    require_same_rank,
    require_same_shape,
    warn_if_negative,
)
from ir_lsp.dialects.relax.operators.operands import Tensor
from ir_lsp.ir.relax_dimensions import ZERO, make_dimension, replace_axis, simplify_dimension
from ir_lsp.ir.relax_types import ANY_DTYPE, ANY_RANK, Shape, TensorType, TupleType, Type

_MAX_SECTIONS = 10_000


def _get_matching_shapes(
    call: OperatorCall, tensors: Sequence[Tensor], except_axis: int | None = None
) -> list[Shape] | None:
    """Return the shapes of `tensors` if TVM proves them equal on every axis but `except_axis`, else None."""
    sized = [tensor for tensor in tensors if tensor.values is not None]
    results = [require_same_shape(call, sized[0], other, except_axis=except_axis) for other in sized[1:]]
    shapes = [tensor.shape for tensor in tensors if tensor.shape is not None]
    return shapes if all(results) and len(shapes) == len(tensors) else None


def infer_concat_type(call: OperatorCall) -> Type:
    tensors = call.read_tensors("tensors")
    dtype, vdevice = infer_common_dtype(call, tensors), infer_common_device(*tensors)
    require_same_rank(call, *tensors)
    ranked = max(tensors, key=lambda tensor: tensor.ndim)
    if call.attributes.is_omitted("axis"):
        require_rank(call, ranked, 1, "as axis is None")
        axis, ndim = 0, 1
    else:
        axis, ndim = call.attributes.read_integer("axis"), ranked.ndim
        axis = normalize_axis(call, "axis", axis, ranked) if ranked.has_rank else axis
    if len(tensors) == 1:
        return ranked.type
    shapes = _get_matching_shapes(call, tensors, axis)
    if shapes is None:
        return TensorType(None, ndim, dtype, vdevice)
    lengths = [shape[axis] for shape in shapes]
    total = mul(lengths[0], len(lengths)) if len(set(lengths)) == 1 else reduce(add, lengths)
    return TensorType(replace_axis(shapes[0], axis, total), ndim, dtype, vdevice)


def infer_stack_type(call: OperatorCall) -> Type:
    tensors = call.read_tensors("tensors")
    dtype, first = infer_common_dtype(call, tensors), tensors[0]
    require_same_rank(call, *tensors)
    if not first.has_rank:
        if call.attributes.is_omitted("axis") and not any(tensor.has_rank for tensor in tensors):
            raise UnknownResultError  # TVM infers a scalar type
        raise_open_type_error(call, first, "the rank")
    axis = (
        0
        if call.attributes.is_omitted("axis")
        else normalize_axis(call, "axis", call.attributes.read_integer("axis"), first, 1)
    )
    shapes = _get_matching_shapes(call, tensors) if len(tensors) > 1 or first.values is None else [first.values]
    shape = None if shapes is None else (*shapes[0][:axis], make_dimension(len(tensors)), *shapes[0][axis:])
    return TensorType(shape, first.ndim + 1, dtype, infer_common_device(*tensors))


def infer_meshgrid_type(call: OperatorCall) -> Type:
    tensors = call.read_tensors("tensors")
    for tensor in tensors:
        require_rank(call, tensor, 1, require_explicit=True)
    typed_tensors = [tensor for tensor in tensors if tensor.dtype != ANY_DTYPE]
    dtype = infer_common_dtype(call, typed_tensors or tensors)
    lengths = tuple(tensor.shape[0] for tensor in typed_tensors if tensor.shape is not None)
    grid = TensorType(
        lengths if len(lengths) == len(tensors) else None, len(tensors), dtype, infer_common_device(*typed_tensors)
    )
    return TupleType((grid,) * len(tensors))


def infer_split_type(call: OperatorCall) -> Type:
    data, parameter = call.read_tensor("x"), "indices_or_sections"
    indices = (
        call.attributes.read_integers(parameter, allow_int_imm=True) if call.arguments.is_sequence(parameter) else None
    )
    count = (
        call.attributes.read_integer(parameter, minimum=1, allow_int_imm=True) if indices is None else len(indices) + 1
    )
    raw_axis = call.attributes.read_integer("axis")
    axis = normalize_axis(call, "axis", raw_axis, data) if data.has_rank else ANY_RANK
    if count == 1:
        return TupleType((data.type,)) if call.resolve_feature(feature_gates.SPLIT_ALWAYS_RETURNS_TUPLE) else data.type
    if count > _MAX_SECTIONS:
        notify_limit(f"the result has more than {_MAX_SECTIONS:,} sections")
        raise UnknownResultError
    if data.shape is None:
        return TupleType((data.with_rank(data.ndim),) * count)
    extent = data.shape[axis]
    if indices is None:
        section_length = simplify_dimension(ceildiv(extent, count))
        lengths = [*[section_length] * (count - 1), simplify_dimension(sub(extent, mul(section_length, count - 1)))]
        warn_if_negative(call, lengths[-1], data.get_extent(axis), lambda: f"that is too few for {count} sections")
    else:
        boundaries = [ZERO, *(minimum(make_dimension(max(index, 0)), extent) for index in indices), extent]
        lengths = [simplify_dimension(maximum(sub(right, left), 0)) for left, right in pairwise(boundaries)]
    return TupleType(tuple(data.with_shape(replace_axis(data.shape, axis, length)) for length in lengths))


TYPE_RULES: dict[str, TypeRule] = {
    "concat": infer_concat_type,
    "meshgrid": infer_meshgrid_type,
    "split": infer_split_type,
    "stack": infer_stack_type,
}
