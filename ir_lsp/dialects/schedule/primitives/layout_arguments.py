"""Conversion of the arguments that select a buffer of a block or specify an index map."""

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import quote_string
from ir_lsp.diagnostics.formatting import format_count, format_list
from ir_lsp.dialects.schedule.analysis.accesses import Access, resolve_access, resolve_access_by_name
from ir_lsp.dialects.schedule.error import LocationOfInterest, ScheduleError
from ir_lsp.dialects.schedule.index_map import IndexMap, trace_index_map
from ir_lsp.dialects.schedule.state import ScheduleState
from ir_lsp.dialects.schedule.step import Step
from ir_lsp.evaluate.functions import Function
from ir_lsp.ir.tir import Block
from ir_lsp.ir.walk import get_accessed_regions

BufferSelector = tuple[str, int] | str  # not a `type` statement, since `Arguments` inspects the union at run time


def resolve_buffer_selector(state: ScheduleState, block: Block, selector: BufferSelector) -> Access:
    if isinstance(selector, str):
        return resolve_access_by_name(state, block, selector, "buffer")
    direction, position = selector
    try:
        if direction not in ("read", "write"):
            summary = f'a buffer is picked by "read" or "write" and a position, not by {quote_string(direction)}'
            raise ScheduleError(rules.SCHEDULE_BUFFER_NAME, summary, argument="buffer")
        return resolve_access(state, block, "read" if direction == "read" else "write", position, "buffer")
    except ScheduleError as error:
        error.argument_path = (int(direction in ("read", "write")),)
        raise


def convert_to_index_map(
    step: Step, block: Block, mapping: Function | IndexMap, rank: int | None, argument: str
) -> IndexMap:
    """Return `mapping` as an `IndexMap`. A function's parameters get the dtype of the indices of `block`."""
    if isinstance(mapping, IndexMap):
        return mapping
    starts = (index_range.min for region in get_accessed_regions(block) for index_range in region.ranges)
    first = block.axes[0].var if block.axes else next(starts, None)
    return trace_index_map(step.get_call_context(), mapping, rank, first.dtype if first else "int64", argument)


def convert_to_axis_map(step: Step, block: Block, mapping: Function | IndexMap) -> IndexMap:
    """Return `mapping` as an `IndexMap`, and require one input for each axis of `block`."""
    index_map = convert_to_index_map(step, block, mapping, None, "index_map")
    if len(index_map.inputs) != len(block.axes):
        axes = format_count(len(block.axes), "axis", "axes")
        raise ScheduleError(
            rules.SCHEDULE_MAP_ARITY,
            t"the map takes {format_count(len(index_map.inputs), 'index', 'indices')}, but {block} has {axes}",
            LocationOfInterest(block, f"has {axes}"),
            help=f"give it one parameter for each of {format_list(axis.var.name for axis in block.axes)}"
            * bool(block.axes),
            argument="index_map",
        )
    return index_map
