"""Operators that rearrange one tensor."""

from ir_lsp.arith.dtypes import parse_dtype
from ir_lsp.arith.expr import Binary, Expr, IntImm, Var, is_known
from ir_lsp.arith.ops import add, floordiv, get_const_int, mul
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.diagnostics.formatting import format_count
from ir_lsp.dialects.relax.convert import convert_to_scalar, convert_to_shape
from ir_lsp.dialects.relax.operators import feature_gates
from ir_lsp.dialects.relax.operators.call import OperatorCall, TypeRule
from ir_lsp.dialects.relax.operators.checks import (
    check_axis,
    describe_rank,
    make_dtype_set,
    normalize_axes,
    normalize_axis,
    raise_extent_error,
    raise_open_type_error,
    require_dtype,
    require_equal,
    require_provably_equal,
    require_rank,
    require_shape,
)
from ir_lsp.dialects.relax.operators.operands import Extent, ShapeOperand, Tensor
from ir_lsp.ir import relax
from ir_lsp.ir.relax_dimensions import (
    ONE,
    are_equal,
    can_prove,
    compute_element_count,
    is_one,
    make_dimension,
    make_unknown_dimension,
    replace_axis,
    simplify_dimension,
    tvm_can_prove_unequal,
)
from ir_lsp.ir.relax_printer import format_dimension, format_shape
from ir_lsp.ir.relax_types import ANY_DTYPE, ANY_RANK, Shape, TensorType, Type


def infer_reshape_type(call: OperatorCall) -> Type | relax.Node:
    data, target = call.read_tensor("x"), call.read_shape("shape")
    if target.values is None:
        return target.make_tensor_type(data.dtype, data.vdevice)
    shape = target.values if target.literal is None else _resolve_target_shape(call, data, target.literal)
    if data.values is not None:
        _check_element_count(call, data, target, compute_element_count(data.values), shape)
    if shape is target.values:
        return data.with_shape(shape)
    resolved = convert_to_shape(shape, call.origin.get_argument_span("shape"))
    return call.make_call("reshape", data.with_shape(shape), (data.node, resolved))


def _resolve_target_shape(call: OperatorCall, data: Tensor, target_shape: Shape) -> Shape:
    """Replace each 0 in `target_shape` with that axis of `data`, and infer a -1 from the element count."""
    placeholders = {
        axis: size.value for axis, size in enumerate(target_shape) if type(size) is IntImm and size.value <= 0
    }
    if not placeholders:
        return target_shape
    inferred_axes = [axis for axis, placeholder in placeholders.items() if placeholder]
    if len(inferred_axes) > 1 or min(placeholders.values()) < -1:
        call.attributes.raise_argument_error(
            "shape", "made of positive sizes, 0s and at most one -1", format_shape(target_shape)
        )
    if not data.is_known:
        return tuple(
            make_unknown_dimension() if axis in placeholders else size for axis, size in enumerate(target_shape)
        )
    old = require_shape(call, data, through_variable=True)
    if invalid_axes := [axis for axis, placeholder in placeholders.items() if placeholder == 0 and axis >= len(old)]:
        summary = (
            f"the 0 in {format_shape(target_shape)} keeps the size of axis {invalid_axes[0]}, but {describe_rank(data)}"
        )
        call.reporter.raise_error(
            rules.RELAX_RESHAPE, summary, data, at=call.origin.get_argument_span("shape", invalid_axes[0])
        )
    shape = tuple(old[axis] if placeholders.get(axis) == 0 else size for axis, size in enumerate(target_shape))
    if not inferred_axes:
        return shape
    others = compute_element_count(size for size in shape if type(size) is not IntImm or size.value > 0)
    return replace_axis(shape, inferred_axes[0], simplify_dimension(floordiv(compute_element_count(old), others)))


def _check_element_count(call: OperatorCall, data: Tensor, target: ShapeOperand, old: Expr, shape: Shape) -> None:
    new = compute_element_count(shape)
    if are_equal(old, new):
        return
    is_rejected = tvm_can_prove_unequal(old, new)
    if not is_rejected and not can_prove(old, "!=", new):
        return
    target_shape = target.values or ()
    count_text = format_dimension(simplify_dimension(old))
    if any(get_const_int(size) == -1 for size in target_shape):
        others = compute_element_count(
            size for size, placeholder in zip(shape, target_shape, strict=True) if get_const_int(placeholder) != -1
        )
        reason = f"its {count_text} elements are no multiple of {format_dimension(simplify_dimension(others))}"
    else:
        reason = f"it has {count_text} elements, but the new shape holds {format_dimension(simplify_dimension(new))}"
    summary = f"cannot reshape {data.description} to {format_shape(target_shape)}: {reason}"
    call.reporter.report_shape_mismatch(
        is_rejected, rules.RELAX_RESHAPE, summary, (data, f"with {count_text} elements"), target
    )


def infer_flatten_type(call: OperatorCall) -> Type:
    data = call.read_tensor("x")
    if data.ndim == 1:
        return data.type
    return (
        data.with_rank(1)
        if data.shape is None and data.ndim
        else data.with_shape((compute_element_count(data.shape or ()),))
    )


def infer_batch_flatten_type(call: OperatorCall) -> Type:
    data = call.read_tensor("data")
    require_rank(call, data, 2, allow_more=True)
    if data.ndim == 2:
        return data.type
    return (
        data.with_rank(2)
        if data.shape is None
        else data.with_shape((data.shape[0], compute_element_count(data.shape[1:])))
    )


def infer_permute_dims_type(call: OperatorCall) -> Type:
    data = call.read_tensor("x")
    if call.attributes.is_omitted("axes"):
        axes = list(reversed(range(data.ndim)))
    else:
        raw_axes = call.attributes.read_integers("axes")
        if not data.has_rank:
            raise_open_type_error(call, data, "the rank")
        if len(raw_axes) != data.ndim:
            summary = f"{call.name} is given {format_count(len(raw_axes), 'axis', 'axes')}, but {describe_rank(data)}"
            call.reporter.raise_error(
                rules.RELAX_AXIS,
                summary,
                data,
                at=call.origin.get_argument_span("axes"),
                help="list every axis exactly once",
            )
        axes = normalize_axes(call, "axes", raw_axes, data)
    if axes == sorted(axes):
        return data.type
    return data.with_rank(data.ndim) if data.shape is None else data.with_shape(tuple(data.shape[i] for i in axes))


def infer_expand_dims_type(call: OperatorCall) -> Type:
    data, raw_axes = call.read_tensor("x"), call.attributes.read_integers("axis", allow_single=True)
    if not raw_axes or not data.has_rank:
        return data.with_rank(ANY_RANK) if raw_axes else data.type
    axes = normalize_axes(call, "axis", raw_axes, data, len(raw_axes))
    ndim = data.ndim + len(axes)
    if data.shape is None:
        return data.with_rank(ndim)
    old = iter(data.shape)
    return data.with_shape(tuple(ONE if axis in axes else next(old) for axis in range(ndim)))


def infer_squeeze_type(call: OperatorCall) -> Type:
    data = call.read_tensor("x")
    raw_axes = None if call.attributes.is_omitted("axis") else call.attributes.read_integers("axis", allow_single=True)
    if raw_axes == ():
        return data.type
    values = data.values
    if not data.has_rank or (raw_axes is None and values is None):
        return data.with_rank(ANY_RANK)
    axes = None if raw_axes is None else normalize_axes(call, "axis", raw_axes, data)
    if values is None:
        return data.with_rank(data.ndim - len(axes or ()))
    if not is_known(*(values if axes is None else [values[axis] for axis in axes])):
        raise UnknownResultError
    if axes is None and any(type(size) is not IntImm for size in values):
        return data.with_rank(ANY_RANK)
    dropped = [axis for axis in axes or range(data.ndim) if _is_squeezed(call, data.get_extent(axis), axes is not None)]
    if data.shape is not None:
        return data.with_shape(tuple(size for axis, size in enumerate(values) if axis not in dropped))
    return data.with_rank(ANY_RANK if axes is None else data.ndim - len(dropped)) if dropped else data.type


def _is_squeezed(call: OperatorCall, extent: Extent, is_explicit: bool) -> bool:
    if get_const_int(extent.size) in (1, None):
        return True
    if is_explicit and not call.resolve_feature(feature_gates.SQUEEZE_SKIPS_NON_UNIT_AXES):
        raise_extent_error(call, extent, "a size of 1 along each axis that it removes")
    return False


def infer_broadcast_to_type(call: OperatorCall) -> Type:
    data, target = call.read_tensor("x"), call.read_shape("shape")
    if target.ndim != ANY_RANK and target.ndim < data.ndim:
        summary = (
            f"{call.name} cannot remove axes, but {describe_rank(data)} and {target.description} has {target.ndim}"
        )
        call.reporter.raise_error(rules.RELAX_RANK, summary, data, target)
    if data.values is not None and target.values is not None:
        for axis in range(-data.ndim, 0):
            extent = data.get_extent(axis)
            # An unknown size may be 1.
            if not is_one(extent.size) and is_known(extent.size):
                require_equal(call, "each size to be 1 or that of the target", extent, target.get_extent(axis))
    return target.make_tensor_type(data.dtype, data.vdevice)


def _check_collapse(call: OperatorCall, data: Tensor, target: Tensor | ShapeOperand) -> None:
    if data.values is None or target.values is None:
        return
    for axis in range(-min(data.ndim, target.ndim), 0):
        extent = target.get_extent(axis)
        if not is_one(extent.size) and is_known(extent.size):
            require_provably_equal(
                call, "each size of the target to be 1 or that of the data", data.get_extent(axis), extent
            )


def infer_collapse_sum_like_type(call: OperatorCall) -> Type:
    data, target = call.read_tensor("data"), call.read_tensor("collapse_target")
    _check_collapse(call, data, target)
    return target.with_dtype(data.dtype)


def infer_collapse_sum_to_type(call: OperatorCall) -> Type:
    data, target = call.read_tensor("data"), call.read_shape("shape")
    _check_collapse(call, data, target)
    return target.make_tensor_type(data.dtype, data.vdevice)


def infer_repeat_type(call: OperatorCall) -> Type:
    data, repeats = call.read_tensor("data"), call.attributes.read_size("repeats")
    if call.attributes.is_omitted("axis"):
        count = None if data.shape is None else simplify_dimension(mul(compute_element_count(data.shape), repeats))
        return data.with_rank(1) if count is None else data.with_shape((count,))
    raw_axis = call.attributes.read_integer("axis")
    axis = normalize_axis(call, "axis", raw_axis, data) if data.has_rank else raw_axis
    if data.shape is None:
        return data.type if is_one(repeats) else data.with_rank(data.ndim)
    return data.with_shape(replace_axis(data.shape, axis, simplify_dimension(mul(data.shape[axis], repeats))))


def infer_tile_type(call: OperatorCall) -> Type:
    data, repeats = call.read_tensor("data"), call.attributes.read_sizes("repeats", allow_single=True)
    ndim = max(data.ndim, len(repeats))
    if not data.has_rank:
        return data.with_rank(ANY_RANK)
    if data.shape is None:
        return data.type if ndim == data.ndim and all(map(is_one, repeats)) else data.with_rank(ndim)
    padded = [(ONE,) * (ndim - len(sizes)) + sizes for sizes in (data.shape, repeats)]
    return data.with_shape(tuple(simplify_dimension(mul(*pair)) for pair in zip(*padded, strict=True)))


def infer_flip_type(call: OperatorCall) -> Type:
    data = call.read_tensor("data")
    check_axis(call, "axis", data)
    return data.type


def infer_reverse_sequence_type(call: OperatorCall) -> Type:
    data, lengths = call.read_tensor("data"), call.read_tensor("seq_lengths")
    require_rank(call, lengths, 1)
    require_dtype(call, lengths, make_dtype_set("int32", "int64"))
    check_axis(call, "seq_axis", data)
    batch = check_axis(call, "batch_axis", data)
    if batch is not None and data.values is not None and lengths.values is not None:
        require_equal(call, "one length for each entry of the batch", data.get_extent(batch), lengths.get_extent(0))
    return data.type


def infer_layout_transform_type(call: OperatorCall) -> Type:
    data = call.read_tensor("x")
    _check_pad_value(call, data)
    inputs, outputs = call.attributes.read_index_map("index_map")
    if data.has_rank and len(inputs) != data.ndim:
        index_count = format_count(len(inputs), "index", "indices")
        summary = f"the index map of {call.name} takes {index_count}, but {describe_rank(data)}"
        call.reporter.raise_error(rules.RELAX_RANK, summary, data, at=call.origin.get_argument_span("index_map"))
    if data.values is None:
        return data.with_rank(len(outputs))
    max_indices = {index: add(extent, -1) for index, extent in zip(inputs, data.values, strict=True)}
    return data.with_shape(
        tuple(simplify_dimension(add(_compute_max_index(output, max_indices), 1)) for output in outputs)
    )


def _compute_max_index(index: Expr, max_indices: dict[Var, Expr]) -> Expr:
    """Return the maximum of `index`, which splits and fuses the keys of `max_indices`. Each split is padded."""
    match index:
        case Var() if index in max_indices:
            return max_indices[index]
        case Binary(op="+"):
            return add(_compute_max_index(index.a, max_indices), _compute_max_index(index.b, max_indices))
        case Binary(op="*", b=IntImm(value=factor), a=other) | Binary(op="*", a=IntImm(value=factor), b=other) if (
            factor > 0
        ):
            return mul(_compute_max_index(other, max_indices), factor)
        case Binary(op="//", b=IntImm(value=divisor)) if divisor > 0:
            return floordiv(_compute_max_index(index.a, max_indices), divisor)
        case Binary(op="%", b=IntImm(value=divisor)) if divisor > 0:
            return make_dimension(divisor - 1)
        case IntImm(value=0):
            return make_dimension(0)
    return make_unknown_dimension()


def _check_pad_value(call: OperatorCall, data: Tensor) -> None:
    value, dtype = call.attributes.read_value("pad_value"), parse_dtype(data.dtype or None)
    if data.dtype == ANY_DTYPE and value is not None and call.arguments.is_known("pad_value"):
        raise_open_type_error(call, data, "the dtype")
    if dtype is None:
        return
    scalar = convert_to_scalar(value) if isinstance(value, Expr | relax.Node) else None
    if scalar is not None and scalar.dtype not in (None, data.dtype):
        call.attributes.raise_argument_error(
            "pad_value", f"of the dtype of {data.name}, {data.dtype}", scalar.dtype or "", about=data
        )
    if isinstance(value, float) and dtype.is_integer:
        call.attributes.raise_argument_error("pad_value", f"an integer, as {data.name} is {data.dtype}")


def infer_pad_type(call: OperatorCall) -> Type:
    data, widths = call.read_tensor("data"), call.attributes.read_sizes("pad_width")
    if not data.has_rank:
        raise_open_type_error(call, data, "the rank")
    if len(widths) != 2 * data.ndim:
        requirement = f"two numbers for each axis, {2 * data.ndim} in all"
        summary = f"{call.name} needs {requirement}: {describe_rank(data)}, but pad_width has {len(widths)}"
        call.reporter.raise_error(rules.RELAX_RANK, summary, data, at=call.origin.get_argument_span("pad_width"))
    if call.release.may_support(feature_gates.PAD_VALUE_IS_OPERAND) and isinstance(
        call.attributes.read_value("pad_value"), relax.Node
    ):
        call.read_tensor("pad_value")
    if data.shape is None:
        return TensorType(None, data.ndim, data.dtype)
    shape = tuple(add(old, add(*widths[2 * axis : 2 * axis + 2])) for axis, old in enumerate(data.shape))
    return TensorType(shape, data.ndim, data.dtype)


TYPE_RULES: dict[str, TypeRule] = {
    "broadcast_to": infer_broadcast_to_type,
    "collapse_sum_like": infer_collapse_sum_like_type,
    "collapse_sum_to": infer_collapse_sum_to_type,
    "expand_dims": infer_expand_dims_type,
    "flatten": infer_flatten_type,
    "flip": infer_flip_type,
    "layout_transform": infer_layout_transform_type,
    "nn.batch_flatten": infer_batch_flatten_type,
    "nn.pad": infer_pad_type,
    "permute_dims": infer_permute_dims_type,
    "repeat": infer_repeat_type,
    "reshape": infer_reshape_type,
    "reverse_sequence": infer_reverse_sequence_type,
    "squeeze": infer_squeeze_type,
    "tile": infer_tile_type,
}
