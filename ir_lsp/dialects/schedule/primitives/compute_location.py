"""`sample_compute_location`: select one of the locations at which a block can be computed."""

from collections.abc import Iterator
from dataclasses import replace

from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.dialects.schedule.analysis.loops import get_loop_iter_type, has_extent_one
from ir_lsp.dialects.schedule.analysis.scopes import find_consumers
from ir_lsp.dialects.schedule.error import ScheduleError
from ir_lsp.dialects.schedule.handles import ComputeLocation
from ir_lsp.dialects.schedule.primitives.compute_at import compute_at
from ir_lsp.dialects.schedule.state import ScheduleState
from ir_lsp.dialects.schedule.step import Step
from ir_lsp.ir.tir import AxisKind, Block, For


def sample_compute_location(step: Step, block: Block, decision: int | None = None) -> For | ComputeLocation:
    """Return the last candidate whose number is at most `decision` and at which `compute_at` succeeds."""
    candidates = [(-2, ComputeLocation.INLINE), (-1, ComputeLocation.ROOT), *_iter_candidate_loops(step.state, block)]
    if decision is None:
        raise UnknownResultError
    for number, location in reversed(candidates):
        if number <= decision and _can_compute_at(step, block, location):
            return location
    return ComputeLocation.ROOT


def _can_compute_at(step: Step, block: Block, location: For | ComputeLocation) -> bool:
    try:
        compute_at(replace(step), block, location, preserve_unit_loops=True)
    except ScheduleError:
        return False
    return True


def _iter_candidate_loops(state: ScheduleState, block: Block) -> Iterator[tuple[int, For | ComputeLocation]]:
    """Yield the depth and loop of each non-unit loop around all consumers of `block`, outermost first.

    Stop at the first spatial loop after a non-spatial one, or after the last spatial loop.
    """
    readers = find_consumers(state, block)
    if not readers:
        return
    loops = [
        loop for loop in state.get_loops_above(readers[0]) if all(state.is_ancestor(loop, reader) for reader in readers)
    ]
    spatial = [get_loop_iter_type(loop) is AxisKind.SPATIAL for loop in loops]
    has_seen_reduction = False
    for depth, loop in enumerate(loops):
        if has_extent_one(loop):
            continue
        if has_seen_reduction if spatial[depth] else not any(spatial[depth:]):
            return
        has_seen_reduction |= not spatial[depth]
        yield depth, loop
