"""`compute_at` and `reverse_compute_at`: move a block under a loop of its consumers or of its producers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from math import gcd

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.expr import Expr, IntImm, Range, Var, collect_variables
from ir_lsp.arith.int_set import evaluate_set, union_sets
from ir_lsp.arith.ops import add, get_const_int, make_binary_op, make_conjunction
from ir_lsp.arith.polynomial import NonlinearAtom, Polynomial, make_constant
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.diagnostics.formatting import format_list
from ir_lsp.diagnostics.text import Text
from ir_lsp.dialects.schedule.analysis.blocks import require_complete_or_reduction, require_not_output
from ir_lsp.dialects.schedule.analysis.loops import build_loop_nest, get_loop_domains
from ir_lsp.dialects.schedule.analysis.order import find_position
from ir_lsp.dialects.schedule.analysis.pipeline import get_relaxed_domains, require_pipeline
from ir_lsp.dialects.schedule.analysis.required_region import BlockVarDomainInfo, Box, compute_block_var_domains
from ir_lsp.dialects.schedule.analysis.scopes import find_consumers, find_producers, remove_block
from ir_lsp.dialects.schedule.error import (
    LocationOfInterest,
    ScheduleError,
    describe_node,
    get_step_locations,
    require_known,
)
from ir_lsp.dialects.schedule.handles import ComputeLocation
from ir_lsp.dialects.schedule.rewriting.ranges import collect_divisions
from ir_lsp.dialects.schedule.state import BlockInfoFlag, ChangeKind, ScheduleState
from ir_lsp.dialects.schedule.step import Step
from ir_lsp.ir.regions import bind_regions, compute_cover_range
from ir_lsp.ir.tir import Block, Body, Buffer, For, Region
from ir_lsp.ir.walk import flatten_ranges, get_read_regions, get_write_regions
lazy from ir_lsp.dialects.schedule.primitives.inline import compute_inline
lazy from ir_lsp.dialects.schedule.primitives.reverse_inline import reverse_compute_inline

_LATEST, _EARLIEST = -1, -2  # the values of `index` that select the last and the first valid position


def compute_at(
    step: Step, block: Block, loop: For | ComputeLocation, preserve_unit_loops: bool = False, index: int = _LATEST
) -> None:
    if isinstance(loop, For):
        _move_block(step, block, loop, preserve_unit_loops, index, is_producer=True)
    elif loop is ComputeLocation.INLINE:
        compute_inline(step, block)


def reverse_compute_at(
    step: Step, block: Block, loop: For | ComputeLocation, preserve_unit_loops: bool = False, index: int = _LATEST
) -> None:
    if isinstance(loop, For):
        _move_block(step, block, loop, preserve_unit_loops, index, is_producer=False)
    elif loop is ComputeLocation.INLINE:
        reverse_compute_inline(step, block)


def _move_block(step: Step, block: Block, loop: For, preserve_unit_loops: bool, index: int, is_producer: bool) -> None:
    state = step.state
    scope = require_pipeline(step, block)
    require_complete_or_reduction(state, block, scope)
    _require_valid_target_loop(state, block, loop, scope)
    if is_producer:
        require_not_output(state, block, scope, "reverse_compute_at moves a block under a loop of its producers")
    remove_block(step, block)
    before, after = find_producers(state, block), find_consumers(state, block)
    dependents = after if is_producer else before
    _require_dependents_under_loop(state, block, loop, dependents, is_producer)
    position = _select_position(block, loop, _get_valid_positions(state, loop, before, after), index)

    domains = get_loop_domains([*state.get_loops_above(loop), loop])
    analyzer = Analyzer(domains, nonnegative=_collect_symbolic_sizes(state.function.parameters))
    # An unknown extent may be 1 or smaller than a tile, which would change the generated loops.
    require_known(*flatten_ranges([*domains.values(), *(axis.domain for axis in block.axes)]))
    axis_domains = compute_block_var_domains(
        block, _collect_required_regions(state, block, loop, dependents, is_producer), analyzer
    )
    nest = _build_loop_nest(step, block, axis_domains, preserve_unit_loops, analyzer)
    step.state = step.state.insert_statements(loop, position, nest, step.origin)
    step.record_change(ChangeKind.MOVED, block)
    step.recompute_flags(block, BlockInfoFlag.AFFINE)


@lru_cache(maxsize=1)
def _collect_symbolic_sizes(parameters: tuple[Buffer | Var, ...]) -> tuple[Var, ...]:
    sizes = (size for parameter in parameters if isinstance(parameter, Buffer) for size in parameter.shape or ())
    return tuple(dict.fromkeys(size for size in sizes if isinstance(size, Var)))


def _require_rectangular(loops: Sequence[For]) -> None:
    """Raise `UnknownResultError` if a range in `loops` divides an outer loop variable; TVM's bound is then looser."""
    domains = get_loop_domains(loops)
    quotients = collect_divisions(*flatten_ranges(domains.values()))
    if not domains.keys().isdisjoint(collect_variables(*quotients)):
        raise UnknownResultError


def _require_valid_target_loop(state: ScheduleState, block: Block, loop: For, scope: Block) -> None:
    loop_scope, causes = state.get_scope(loop), []
    reason: Text
    if loop_scope is not scope:
        reason = (
            f"the block is inside {describe_node(scope)} but the loop is inside {describe_node(loop_scope or loop)}"
        )
        labels = f"is inside {describe_node(scope)}", "is in another scope"
    elif state.is_ancestor(loop, block):
        reason, labels = t"it is already inside {loop}", ("is already there", "is around it")
        causes = get_step_locations(state.get_history(block).get(ChangeKind.MOVED), "moved it there")
    else:
        return
    raise ScheduleError(
        rules.SCHEDULE_PLACEMENT,
        t"cannot move {block} to {loop}: {reason}",
        *map(LocationOfInterest, (block, loop), labels, strict=False),
        *causes,
        help="choose a loop of one of its consumers for compute_at, or of its producers for reverse_compute_at",
    )


def _get_valid_positions(state: ScheduleState, loop: For, before: Sequence[Block], after: Sequence[Block]) -> range:
    """Return the positions in the body of `loop` that follow the blocks `before` and precede the blocks `after`."""
    last = max(
        (find_position(state, loop, producer) for producer in before if state.is_ancestor(loop, producer)), default=-1
    )
    positions = (find_position(state, loop, consumer) for consumer in after if state.is_ancestor(loop, consumer))
    first = min(positions, default=len(loop.body))
    return range(last + 1, first + 1)


def _select_position(block: Block, loop: For, valid_positions: range, index: int) -> int:
    position = {_LATEST: valid_positions[-1], _EARLIEST: valid_positions[0]}.get(index, index)
    if position not in valid_positions:
        raise ScheduleError(
            rules.SCHEDULE_INSERTION,
            t"index {index} in the body of {loop} is not between the producers and the consumers of {block}",
            LocationOfInterest(block, "must run after its producers and before its consumers"),
            LocationOfInterest(loop, "would take it"),
            help=f"use {format_list(map(str, valid_positions), 'or')}; -1 is the last such place and -2 the first",
            argument="index",
        )
    return position


def _require_dependents_under_loop(
    state: ScheduleState, block: Block, loop: For, dependents: Sequence[Block], is_producer: bool
) -> None:
    outside = [dependent for dependent in dependents if not state.is_ancestor(loop, dependent)]
    if not outside:
        return
    noun = "consumer" if is_producer else "producer"
    inside = [dependent for dependent in dependents if dependent not in outside]

    subject = t"{noun} {outside} is" if len(outside) == 1 else t"{noun}s {outside} are"
    raise ScheduleError(
        rules.SCHEDULE_DEPENDENCY,
        t"cannot move {block} to {loop}: its {subject} not under that loop",
        LocationOfInterest(block, "would run a part at a time"),
        LocationOfInterest(loop, f"must be around every {noun}"),
        *(LocationOfInterest(dependent, f"is a {noun} outside the loop") for dependent in outside),
        *(LocationOfInterest(dependent, f"is a {noun} inside the loop") for dependent in inside),
        help=f"move every {noun} under the loop first" if inside else f"choose a loop of {describe_node(outside[0])}",
    )


def _collect_required_regions(
    state: ScheduleState, block: Block, loop: For, dependents: Sequence[Block], is_producer: bool
) -> list[tuple[Sequence[Region], Box]]:
    """For each buffer, return the regions of `block` and the box that `dependents` access per `loop` iteration."""
    get_block_regions, get_dependent_regions = (
        (get_write_regions, get_read_regions) if is_producer else (get_read_regions, get_write_regions)
    )
    analyzer = Analyzer()  # TVM relaxes without the domains of the outer loops
    boxes: dict[Buffer, list[Box]] = {region.buffer: [] for region in get_block_regions(block)}
    for dependent in dependents:
        _require_rectangular(state.get_loops_above(dependent))
        for region in bind_regions(
            dependent, (access for access in get_dependent_regions(dependent) if access.buffer in boxes)
        ):
            domains = get_relaxed_domains(state, dependent, loop, region.buffer.scope if is_producer else "global")
            require_known(*flatten_ranges([*region.ranges, *domains.values()]), *region.buffer.shape or ())
            boxes[region.buffer].append([evaluate_set(index_range, domains, analyzer) for index_range in region.ranges])
    require_known(*flatten_ranges(index_range for region in get_block_regions(block) for index_range in region.ranges))
    return [
        (
            [region for region in get_block_regions(block) if region.buffer is buffer],
            [union_sets(column, analyzer) for column in zip(*accessed_boxes, strict=True)],
        )
        for buffer, accessed_boxes in boxes.items()
        if accessed_boxes
    ]


def _build_loop_nest(
    step: Step, block: Block, axis_domains: Sequence[BlockVarDomainInfo], preserve_unit_loops: bool, analyzer: Analyzer
) -> Body:
    """Wrap `block` in new loops over `axis_domains`, with a predicate for the bounds that are not proven."""
    extents: dict[Var, Expr] = {}
    axes, guards = [], []
    for axis, (values, limit) in zip(block.axes, axis_domains, strict=True):
        dtype = axis.var.dtype
        binding, extent = compute_cover_range(values, axis.domain, analyzer)
        if preserve_unit_loops or get_const_int(extent) != 1:
            var = Var(f"ax{len(extents)}", dtype, step.span)
            extents[var], binding = analyzer.simplify_expr(extent), add(binding, var)
            analyzer.bind_range(var, Range(IntImm(0, dtype), extent))
        axes.append(axis._replace(binding=binding))
        if limit.low and not limit.is_empty:
            guards.append(make_binary_op("<=", limit.low.to_expr(dtype), binding))
        if limit.high and not limit.is_empty:
            guards.append(_make_upper_bound_predicate(binding, limit.high + 1, analyzer))
    needed = [analyzer.simplify_expr(guard) for guard in guards if not analyzer.can_prove(guard)]
    moved = replace(block, axes=tuple(axes), predicate=make_conjunction(needed) if needed else None)
    return build_loop_nest(extents, (moved,), step.span)


def _make_upper_bound_predicate(value: Expr, end: Polynomial, analyzer: Analyzer) -> Expr:
    """Return `value < end` in TVM's simplified form, without the terms that cannot affect the comparison.

    The form determines whether the block's bindings are affine.
    """
    excess = analyzer.to_polynomial(value) - end
    strides = [factor for factor in excess.terms.values() if abs(factor) > 1]
    unit = gcd(excess.constant, *strides)
    if strides and unit > 1:
        tiles, rest = excess.divide_terms(make_constant(unit))
        if analyzer.can_prove_nonnegative(rest) and analyzer.can_prove_nonnegative(-rest + unit - 1):
            left, end = tiles - tiles.constant, make_constant(-tiles.constant)
            if isinstance(atom := left.atom, NonlinearAtom) and atom.op == "//" and (atom.b.value or 0) > 0:
                left, end = atom.a, end * atom.b
            value = left.to_expr(value.dtype)
    return make_binary_op("<", value, end.to_expr(value.dtype))
