"""`rolling_buffer`: shrink a buffer whose tiles overlap to a sliding window."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ir_lsp.arith.analyzer import Analyzer, simplify_expr
from ir_lsp.arith.expr import Binary, Expr, IntImm, Var, substitute_variables
from ir_lsp.arith.int_set import evaluate_set
from ir_lsp.arith.ops import floormod, get_const_int, make_binary_op, make_conjunction, split_conjunction
from ir_lsp.arith.printer import format_expr
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.dialects.schedule.analysis.accesses import resolve_access
from ir_lsp.dialects.schedule.analysis.blocks import require_not_output
from ir_lsp.dialects.schedule.analysis.loops import get_loop_domains, get_loops_between
from ir_lsp.dialects.schedule.analysis.scopes import DependencyKind, find_consumers, get_block_scope, require_scope
from ir_lsp.dialects.schedule.error import LocationOfInterest, ScheduleError, require_known
from ir_lsp.dialects.schedule.rewriting.ranges import Indices
from ir_lsp.dialects.schedule.rewriting.relayout import AccessContext, rewrite_accesses, update_buffer_declarations
from ir_lsp.dialects.schedule.state import ScheduleState
from ir_lsp.dialects.schedule.step import Step
from ir_lsp.ir.printer import format_region
from ir_lsp.ir.regions import bind_regions, make_full_region
from ir_lsp.ir.tir import AxisKind, Block, Buffer, For, Region
from ir_lsp.ir.walk import collect_child_blocks, collect_stores, flatten_ranges


class _RollingAxis(NamedTuple):
    """A buffer dimension along which consecutive tiles overlap."""

    dimension: int
    loop: Var
    overlap: int  # the number of elements shared with the previous tile


def rolling_buffer(step: Step, block: Block, write_buffer_index: int) -> None:
    state = step.state
    region = resolve_access(state, block, "write", write_buffer_index, "write_buffer_index").region
    scope, old = require_scope(state, block), region.buffer
    require_not_output(state, block, scope, "only an intermediate buffer can roll")
    _require_only_raw_dependencies(state, block, scope)
    tile = _compute_tile_region(state, block, region)
    rolling_axes = _find_rolling_axes(block, tile)
    rolling = next(
        (axis for loop in state.get_loops_above(block) for axis in rolling_axes if axis.loop is loop.var), None
    )
    if rolling is None:
        raise _make_tile_error(block, tile, "no tile overlaps the one before it")
    if int64_var := next((axis.loop for axis in rolling_axes if axis.loop.dtype == "int64"), None):
        raise _make_tile_error(block, tile, f"{int64_var.name} is int64, but TVM can roll only along int32 loops")
    dimension, window = rolling.dimension, tile.ranges[rolling.dimension].extent
    new = replace(old, shape=tuple(window if n == dimension else size for n, size in enumerate(old.shape or ())))

    def rewrite_access(buffer: Buffer, indices: Indices, _: AccessContext) -> tuple[Buffer, Indices]:
        if buffer is not old:
            return buffer, indices
        return new, tuple(floormod(index, window) if n == dimension else index for n, index in enumerate(indices))

    def finalize_block(node: Block) -> Block:
        node = update_buffer_declarations(node, old, new)
        if node.identity is scope.identity:
            return node
        axes = (axis._replace(kind=AxisKind.OPAQUE) if n == dimension else axis for n, axis in enumerate(node.axes))
        is_writer = not collect_child_blocks(node.body) and any(
            store.buffer is new for store in collect_stores((node,))
        )
        return replace(
            node,
            axes=tuple(axes),
            predicate=_make_recompute_predicate(node, rolling_axes) if is_writer else node.predicate,
        )

    step.replace(scope, rewrite_accesses(scope, rewrite_access, finalize_block))
    step.recompute_scope_flags(scope)


def _require_only_raw_dependencies(state: ScheduleState, block: Block, scope: Block) -> None:
    for earlier, later, hazard, buffer in get_block_scope(state, scope).dependencies:
        if hazard is not DependencyKind.READ_AFTER_WRITE and block in (earlier, later):
            other = later if block is earlier else earlier
            conflict = "both write" if hazard is DependencyKind.WRITE_AFTER_WRITE else "read and then overwrite"
            raise ScheduleError(
                rules.SCHEDULE_ROLLING_DEPENDENCY,
                t"cannot roll the output of {block}: it and {other} {conflict} {buffer.name}",
                LocationOfInterest(block, "may only feed later blocks, and be fed by earlier ones"),
                LocationOfInterest(other, f"also uses {buffer.name}"),
            )


def _compute_tile_region(state: ScheduleState, block: Block, region: Region) -> Region:
    """Return the region that `block` writes per iteration of the innermost loop shared with its consumers."""
    readers = find_consumers(state, block)
    shared = state.find_common_ancestor((block, *readers))
    if not isinstance(shared, For):
        raise ScheduleError(
            rules.SCHEDULE_ROLLING_TILE,
            t"cannot roll {region.buffer.name}: "
            + (
                t"{block} shares no loop with the blocks that read it"
                if readers
                else t"no block reads it after {block}"
            ),
            LocationOfInterest(block, f"writes {region.buffer.name}"),
            *(LocationOfInterest(reader, "reads it") for reader in readers),
            help=t"tile the consumer, and move {block} under a tile loop with compute_at" if readers else "",
        )
    domains, analyzer = get_loop_domains(get_loops_between(state, block, shared)), Analyzer()
    ranges = bind_regions(block, (region,))[0].ranges
    require_known(*flatten_ranges([*ranges, *domains.values()]))
    pairs = zip(ranges, make_full_region(region.buffer).ranges, strict=True)
    relaxed = (
        evaluate_set(index_range, domains, analyzer).to_range(index_range.min.dtype, analyzer) or whole
        for index_range, whole in pairs
    )
    return Region(region.buffer, tuple(relaxed))


def _find_rolling_axes(block: Block, tile: Region) -> list[_RollingAxis]:
    rolling_axes = []
    for dimension, (start, extent) in enumerate(tile.ranges):
        if isinstance(start, IntImm):
            continue
        var_and_stride, size = _match_stride(start), get_const_int(extent)
        if var_and_stride is None:
            raise _make_tile_error(block, tile, f"its start {format_expr(start)} is not one loop times a constant")
        if size is None:
            raise _make_tile_error(block, tile, f"its extent {format_expr(extent)} is not a constant")
        if size > var_and_stride[1]:
            rolling_axes.append(_RollingAxis(dimension, var_and_stride[0], size - var_and_stride[1]))
    return rolling_axes


def _match_stride(start: Expr) -> tuple[Var, int] | None:
    """Return the variable and the stride of `start` if it has the form `v`, `v * c` or `v * c // d`."""
    match start:
        case Var():
            return start, 1
        case Binary(op="*", a=Var() as var, b=IntImm(value=stride)):
            return var, stride
        case Binary(op="//", a=Binary(op="*", a=Var() as var, b=IntImm(value=stride)), b=IntImm(value=divisor)):
            return var, -(-stride // divisor)
    return None


def _make_tile_error(block: Block, tile: Region, reason: str) -> ScheduleError:
    return ScheduleError(
        rules.SCHEDULE_ROLLING_TILE,
        t"cannot roll {tile.buffer.name}: {block} writes the tile {format_region(tile)}, and {reason}",
        LocationOfInterest(block, f"writes {format_region(tile)}"),
        detail="A buffer rolls where each tile starts a constant stride after the last, and is longer than that.",
    )


def _make_recompute_predicate(block: Block, rolling_axes: Sequence[_RollingAxis]) -> Expr:
    """Return the predicate of `block`, extended to skip the elements that the previous tile computed."""
    parts = split_conjunction(block.predicate)
    for dimension, loop, overlap in rolling_axes:
        if dimension >= len(block.axes):
            raise UnknownResultError
        offset = simplify_expr(substitute_variables(block.axes[dimension].binding, {loop: IntImm(0, loop.dtype)}))
        parts.append(make_binary_op("or", make_binary_op("<", loop, 1), make_binary_op("<=", overlap, offset)))
    return make_conjunction(parts)
