"""Checks region cover and stage pipelines: the blocks of a scope must write every element that later blocks read."""

from collections.abc import Mapping, Sequence

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.counterexample import can_be_false
from ir_lsp.arith.expr import Expr, Range, Var, is_known
from ir_lsp.arith.int_set import EMPTY, IntSet, intersect_sets, union_lower_bound
from ir_lsp.arith.ops import make_binary_op, make_conjunction, split_conjunction
from ir_lsp.arith.polynomial import ZERO
from ir_lsp.arith.regions import can_prove_region_cover, estimate_region_strict_bound, estimate_region_upper_bound
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.dialects.schedule.analysis.loops import get_enclosing_loops, get_loop_domains, get_loops_between
from ir_lsp.dialects.schedule.analysis.scopes import DependencyKind, get_block_scope, require_scope
from ir_lsp.dialects.schedule.analysis.storage import is_shared_between
from ir_lsp.dialects.schedule.error import LocationOfInterest, Violation, describe_node, make_schedule_error
from ir_lsp.dialects.schedule.state import BlockInfoFlag, Node, ScheduleState
from ir_lsp.dialects.schedule.step import Step
from ir_lsp.ir.printer import format_region
from ir_lsp.ir.regions import bind_regions, compute_cover_range, make_full_region
from ir_lsp.ir.tir import Block, Buffer, Region
from ir_lsp.ir.walk import flatten_ranges, get_read_regions, get_write_regions


def require_pipeline(step: Step, node: Node) -> Block:
    """Return the scope block of `node`. Raise if it is not a stage pipeline, unless checks are disabled."""
    scope = require_scope(step.state, node)
    if step.enable_check and (violation := find_pipeline_violation(step.state, scope)):
        raise make_schedule_error(
            violation,
            rules.SCHEDULE_NOT_PIPELINE,
            t"the blocks in {scope} are not a pipeline of producers and consumers",
            LocationOfInterest(scope, "is the scope of the step"),
            detail=t"TVM moves computation within {scope} only if each block there "
            t"reads what earlier ones wrote in full.",
        )
    return scope


def find_pipeline_violation(state: ScheduleState, scope: Block) -> Violation | None:
    """Return the reason why TVM's `stage_pipeline` flag of `scope` is false, or None."""
    flag_state = state.get_flag_state(scope, BlockInfoFlag.STAGE_PIPELINE)
    return flag_state.compute_cached(_compute_pipeline_violation, scope) if flag_state else None


def is_verified_pipeline(state: ScheduleState, scope: Block) -> bool:
    """Return whether TVM computed, not assumed, that `scope` is a pipeline. Then all its blocks have region cover."""
    return (
        state.get_flag_state(scope, BlockInfoFlag.STAGE_PIPELINE) is not None
        and find_pipeline_violation(state, scope) is None
    )


def find_cover_violation(state: ScheduleState, block: Block) -> Violation | None:
    """Return the reason why TVM's `region_cover` flag of `block` is false: it may read what no producer writes."""
    flag_state = state.get_flag_state(block, BlockInfoFlag.REGION_COVER)
    return (
        flag_state.compute_cached(_compute_cover_violation, block)
        if flag_state and flag_state.get_parent(block)
        else None
    )


def get_relaxed_domains(
    state: ScheduleState, node: Node, outer: Node | None, storage_scope: str | None
) -> dict[Var, Range]:
    """Return the domains of the loops between `node` and `outer`, and of outer threads that share `storage_scope`."""
    if storage_scope is None:
        raise UnknownResultError
    between = get_loops_between(state, node, outer)
    return get_loop_domains(
        loop
        for loop in get_enclosing_loops(state, node)
        if loop in between or (loop.thread and is_shared_between(storage_scope, loop.thread))
    )


def _compute_pipeline_violation(state: ScheduleState, scope: Block) -> Violation | None:
    contents = get_block_scope(state, scope)
    for earlier, later, kind, buffer in contents.dependencies:
        if kind is DependencyKind.WRITE_AFTER_READ:
            return Violation(
                f"{describe_node(later)} overwrites {buffer.name}, which {describe_node(earlier)} reads before it",
                [
                    LocationOfInterest(later, f"writes {buffer.name}"),
                    LocationOfInterest(earlier, f"reads {buffer.name}"),
                ],
                "write the new values to a buffer of their own",
            )
    return next(
        filter(None, (state.compute_cached(_compute_cover_violation, block) for block in contents.blocks)), None
    )


def _compute_cover_violation(state: ScheduleState, consumer: Block) -> Violation | None:
    by_ancestor: dict[Node | None, list[Block]] = {}
    block_scope = get_block_scope(state, require_scope(state, consumer))
    for earlier, _, kind, _ in block_scope.by_destination.get(consumer, ()):
        if kind is DependencyKind.READ_AFTER_WRITE:
            by_ancestor.setdefault(state.find_common_ancestor((consumer, earlier)), []).append(earlier)
    violations = (
        _find_uncovered_read(state, consumer, read, producers, ancestor)
        for ancestor, producers in by_ancestor.items()
        for read in bind_regions(consumer, get_read_regions(consumer))
    )
    return next(filter(None, violations), None)


def _find_uncovered_read(
    state: ScheduleState, consumer: Block, read: Region, producers: Sequence[Block], ancestor: Node | None
) -> Violation | None:
    """Return a violation if `producers` do not write all of `read` within one iteration of `ancestor`."""
    buffer = read.buffer
    writes = [(b, w) for b in producers for w in bind_regions(b, get_write_regions(b)) if w.buffer is buffer]
    if not writes or not read.ranges or buffer.scope is None:
        return None
    loops = get_loop_domains(loop for block in (consumer, *producers) for loop in get_enclosing_loops(state, block))
    predicates = [part for block in (consumer, *producers) for part in split_conjunction(block.predicate)]
    ranges = [*loops.values(), *read.ranges, *(range_ for _, write in writes for range_ in write.ranges)]
    if not is_known(*flatten_ranges(ranges), *predicates, *buffer.shape or ()):
        return None
    analyzer = Analyzer(loops)
    boxes = [
        estimate_region_strict_bound(
            write.ranges, get_relaxed_domains(state, block, ancestor, buffer.scope), block.predicate, analyzer
        )
        or [EMPTY] * len(read.ranges)
        for block, write in writes
    ]
    produced_box = [union_lower_bound(sets, analyzer) for sets in zip(*boxes, strict=True)]
    domains = get_relaxed_domains(state, consumer, ancestor, buffer.scope)
    consumed_box = estimate_region_upper_bound(read.ranges, domains, consumer.predicate, analyzer)
    if can_prove_region_cover(buffer.shape or (), produced_box, consumed_box, analyzer):
        return None
    producer, write = writes[0]
    if any(interval.is_empty for interval in produced_box):
        description = f"TVM cannot tell what box {describe_node(producer)} fills by writing {format_region(write)}"
    elif _has_uncovered_element(buffer, produced_box, consumed_box, loops, analyzer):
        description = f"only {_format_box(buffer, produced_box, analyzer)} is written before it"
    else:
        return None
    return Violation(
        f"{describe_node(consumer)} reads {_format_box(buffer, consumed_box, analyzer)}, but {description}",
        [LocationOfInterest(consumer, f"reads {buffer.name}"), LocationOfInterest(producer, f"writes {buffer.name}")],
    )


def _has_uncovered_element(
    buffer: Buffer,
    produced_box: Sequence[IntSet],
    consumed_box: Sequence[IntSet],
    loops: Mapping[Var, Range],
    analyzer: Analyzer,
) -> bool:
    """Return whether a counterexample shows an element of `buffer` in `consumed_box` but not in `produced_box`."""
    gaps: list[Expr] = []
    for size, produced, consumed in zip(buffer.shape or (), produced_box, consumed_box, strict=True):
        low, high = intersect_sets(consumed, IntSet(ZERO, analyzer.to_polynomial(size) - 1), analyzer)
        if low and high and produced.low and produced.high:
            gaps += [(low - produced.low).to_expr(size.dtype), (produced.high - high).to_expr(size.dtype)]
    return can_be_false(make_conjunction(make_binary_op(">=", gap, 0) for gap in gaps), loops)


def _format_box(buffer: Buffer, box: Sequence[IntSet], analyzer: Analyzer) -> str:
    full_ranges = make_full_region(buffer).ranges
    return format_region(
        Region(buffer, tuple(compute_cover_range(*pair, analyzer) for pair in zip(box, full_ranges, strict=True)))
    )
