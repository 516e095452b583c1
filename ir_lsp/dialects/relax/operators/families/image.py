"""Operators that resample images."""

from functools import partial

from ir_lsp.arith.expr import FloatImm, IntImm
from ir_lsp.arith.ops import floordiv, mul
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.formatting import format_list
from ir_lsp.dialects.relax.operators import feature_gates
from ir_lsp.dialects.relax.operators.call import OperatorCall, TypeRule
from ir_lsp.dialects.relax.operators.checks import (
    raise_extent_error,
    raise_open_type_error,
    require_divisible,
    require_literal,
    require_rank,
    require_shape,
)
from ir_lsp.dialects.relax.operators.families.indexing import get_static_size
from ir_lsp.dialects.relax.operators.layouts import SPATIAL_AXES, read_layout
from ir_lsp.dialects.relax.operators.operands import ShapeOperand
from ir_lsp.evaluate.descriptions import is_known_argument
from ir_lsp.ir.relax_dimensions import make_dimension
from ir_lsp.ir.relax_types import ANY_RANK, TensorType, Type


def _require_sizes(call: OperatorCall, target: ShapeOperand, *counts: int) -> None:
    if target.ndim == ANY_RANK:
        raise_open_type_error(call, target, "the length")
    if target.ndim not in counts:
        summary = f"{call.name} needs a size of {format_list(map(str, counts), 'or')} numbers, but it has {target.ndim}"
        call.reporter.raise_error(rules.RELAX_RANK, summary, target, at=target.span)


def _check_roi(call: OperatorCall) -> None:
    region = call.attributes.read_value("roi")
    if not isinstance(region, tuple | list):
        if call.arguments.is_known("roi") and not isinstance(region, float | None):
            call.attributes.raise_argument_error("roi", "a float or a list of numbers")
        return
    for index, bound in enumerate(region):
        if not isinstance(bound, int | float | str | IntImm | FloatImm) and is_known_argument(bound):
            call.attributes.raise_argument_error("roi", "made of constant numbers", item=index)


def infer_resize_type(rank: int, call: OperatorCall) -> Type:
    data, target = call.read_tensor("data"), call.read_shape("size", repeat_count=rank)
    _check_roi(call)
    if target.is_known:
        _require_sizes(call, target, rank)
    layout = read_layout(call, "layout", "NC" + SPATIAL_AXES[rank])
    dtype, sizes = call.attributes.read_optional_dtype("out_dtype", data.dtype), layout.get_axis_sizes(call, data)
    if sizes is None or target.literal is None:
        return TensorType(None, len(layout.axes), dtype, data.vdevice)
    shape = layout.make_shape(sizes | dict(zip(SPATIAL_AXES[rank], target.literal, strict=True)))
    return TensorType(shape, len(shape), dtype, data.vdevice)


def infer_grid_sample_type(call: OperatorCall) -> Type:
    data, grid = call.read_tensor("data"), call.read_tensor("grid")
    spatial = SPATIAL_AXES[
        3
        if call.attributes.read_string("layout") == "NCDHW" and call.release.may_support(feature_gates.GRIDS_MAY_BE_3D)
        else 2
    ]
    layout = read_layout(call, "layout", "NC" + spatial)
    sizes = layout.get_axis_sizes(call, data)
    if sizes is None or grid.shape is None:
        return data.with_rank(len(layout.axes))
    first = 2 if call.resolve_feature(feature_gates.GRID_HAS_COORDINATES_FIRST) else 1
    require_rank(call, grid, first + len(spatial), allow_more=True)
    return data.with_shape(layout.make_shape(sizes | dict(zip(spatial, grid.shape[first:], strict=False))))


def infer_affine_grid_type(call: OperatorCall) -> Type:
    matrices = call.read_tensor("data")
    target = call.read_shape("size", repeat_count=0 if call.arguments.is_sequence("size") else 2)
    _require_sizes(call, target, *((2,) if call.release.cannot_support(feature_gates.GRIDS_MAY_BE_3D) else (2, 3)))
    rank = target.ndim
    require_rank(call, matrices, 3)
    if matrices.shape is None:
        return matrices.with_rank(rank + 2)
    for axis in (1, 2):
        require_literal(call, matrices.get_extent(axis), f"matrices of {rank} by {rank + 1}", (rank + axis - 1).__eq__)
    if target.literal is None:
        return matrices.with_rank(rank + 2)
    return matrices.with_shape((matrices.shape[0], make_dimension(rank), *target.literal))


def infer_pixel_shuffle_type(call: OperatorCall) -> Type:
    data, factor = call.read_tensor("data"), call.attributes.read_size("upscale_factor", minimum=1)
    require_rank(call, data, 3, allow_more=True, require_explicit=True)
    if data.shape is None and data.type.shape_variable is None:
        return TensorType(None, data.ndim, data.dtype)
    *batch, channels, height, width = require_shape(call, data)
    if get_static_size(channels) is None:
        raise_extent_error(call, data.get_extent(-3), "a number of channels that is not symbolic")
    block = mul(factor, factor)
    require_divisible(call, data.get_extent(-3), block, "pixels of a block")
    return TensorType(
        (*batch, floordiv(channels, block), mul(height, factor), mul(width, factor)), data.ndim, data.dtype
    )


TYPE_RULES: dict[str, TypeRule] = {
    "image.affine_grid": infer_affine_grid_type,
    "image.grid_sample": infer_grid_sample_type,
    "image.resize2d": partial(infer_resize_type, 2),
    "image.resize3d": partial(infer_resize_type, 3),
    "nn.pixel_shuffle": infer_pixel_shuffle_type,
}
