"""`transform_block_layout`: apply an index map to the axes of a block, and regenerate its loops."""

from collections.abc import Sequence
from dataclasses import replace

from ir_lsp.arith.expr import Expr, collect_variables
from ir_lsp.arith.iter_map.expr import IterMapLevel
from ir_lsp.arith.ops import get_const_int, make_range_from_extent
from ir_lsp.arith.printer import format_expr
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.diagnostics.formatting import format_count, format_list
from ir_lsp.dialects.schedule.analysis.blocks import make_axis_location
from ir_lsp.dialects.schedule.analysis.loops import build_loop_nest, require_zero_start
from ir_lsp.dialects.schedule.error import LocationOfInterest, ScheduleError, get_step_locations, require_known
from ir_lsp.dialects.schedule.index_map import IndexMap
from ir_lsp.dialects.schedule.primitives.layout_arguments import convert_to_axis_map
from ir_lsp.dialects.schedule.rewriting.cache_stage import require_single_child_block
from ir_lsp.dialects.schedule.rewriting.node_builders import make_numbered_vars, substitute_block
from ir_lsp.dialects.schedule.rewriting.ranges import get_starts, replace_starts
from ir_lsp.dialects.schedule.rewriting.relayout import AccessContext, rewrite_accesses
from ir_lsp.dialects.schedule.state import ChangeKind, ScheduleState
from ir_lsp.dialects.schedule.step import Step
from ir_lsp.evaluate.functions import Function
from ir_lsp.ir.rewrite import map_regions
from ir_lsp.ir.tir import Axis, AxisKind, Block, For, Region


def transform_block_layout(step: Step, block: Block, index_map: Function | IndexMap) -> None:
    state, loops = step.state, step.state.get_loops_above(block)
    for loop in loops:
        require_zero_start(loop, "rearrange")
    if loops:
        require_single_child_block(state, loops[0], "rearrange")
    _require_trivial_bindings(state, block, loops)
    forward = convert_to_axis_map(step, block, index_map)
    if not loops or any(get_const_int(axis.domain.min) != 0 for axis in block.axes):
        raise UnknownResultError
    old, extents = [axis.var for axis in block.axes], [axis.domain.extent for axis in block.axes]
    values, shape = forward.map_indices(old), forward.map_shape(extents)
    kinds = [_infer_axis_kind(block, value, size) for value, size in zip(values, shape, strict=True)]
    inverse = forward.compute_inverse(extents, IterMapLevel.BIJECTIVE, step.span).map
    axis_vars, new_loops = make_numbered_vars(step, "v", values), make_numbered_vars(step, "ax", values)
    axes = tuple(
        Axis(*row, step.span)
        for row in zip(axis_vars, kinds, map(make_range_from_extent, shape), new_loops, strict=True)
    )
    transformed = replace(
        substitute_block(block, dict(zip(old, inverse.map_indices(axis_vars), strict=True))), axes=axes
    )

    transformed = rewrite_accesses(
        transformed, lambda buffer, indices, context: (buffer, context.simplify_indices(indices)), _simplify_regions
    )
    step.replace(loops[0], *build_loop_nest(dict(zip(new_loops, shape, strict=True)), (transformed,), step.span))
    step.record_change(ChangeKind.MOVED, block)


def _simplify_regions(block: Block) -> Block:
    context = AccessContext(block.get_domains())

    def simplify_region(region: Region) -> Region:
        starts = context.simplify_indices(get_starts(region.ranges))
        return region._replace(ranges=replace_starts(region.ranges, starts))

    return map_regions(block, simplify_region)


def _require_trivial_bindings(state: ScheduleState, block: Block, loops: Sequence[For]) -> None:
    if [axis.binding for axis in block.axes] == [loop.var for loop in loops]:
        return
    require_known(*(axis.binding for axis in block.axes))
    if len(loops) == len(block.axes):
        axis, loop = next(pair for pair in zip(block.axes, loops, strict=True) if pair[0].binding is not pair[1].var)
        reason = f"{axis.var.name} is bound to {format_expr(axis.binding)}, not to {loop.var.name}"
    else:
        reason = f"it has {format_count(len(block.axes), 'axis', 'axes')} and {format_count(len(loops), 'loop')}"
    origin = next(filter(None, (state.get_history(loop).get(ChangeKind.CREATED) for loop in loops)), None)
    raise ScheduleError(
        rules.SCHEDULE_LAYOUT_BINDINGS,
        t"the axes of {block} must be bound to its loops one to one and in order, but {reason}",
        LocationOfInterest(block, "must have one plain loop for each axis"),
        *get_step_locations(origin, "changed its loops"),
        help=f"take this step before the {origin.primitive}" if origin else "reorder the loops to match the axes first",
    )


def _infer_axis_kind(block: Block, value: Expr, extent: Expr) -> AxisKind:
    if get_const_int(extent) == 1:
        return AxisKind.SPATIAL
    sources = [axis for axis in block.axes if axis.var in collect_variables(value)]
    kinds = {axis.kind for axis in sources}
    if len(kinds) == 1 and AxisKind.OPAQUE not in kinds:
        return kinds.pop()
    require_known(extent)
    parts = format_list(f"{axis.var.name} ({axis.kind.value})" for axis in sources) or "no axis"
    raise ScheduleError(
        rules.SCHEDULE_LAYOUT_KINDS,
        t"the new axis {format_expr(value)} of {block} would be neither spatial nor a reduction: it is made of {parts}",
        LocationOfInterest(block, "would get that axis"),
        *map(make_axis_location, sources),
        help="combine only axes of one kind",
        argument="index_map",
    )
