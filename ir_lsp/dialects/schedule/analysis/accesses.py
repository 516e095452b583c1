"""Resolves a buffer index or a buffer name to one of the regions that a block reads or writes."""

from typing import Literal, NamedTuple

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import quote_string
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.diagnostics.formatting import find_closest_name, format_count, format_list
from ir_lsp.dialects.schedule.error import LocationOfInterest, ScheduleError, get_step_locations
from ir_lsp.dialects.schedule.state import ChangeKind, ScheduleState
from ir_lsp.ir.tir import Block, Buffer, Region
from ir_lsp.ir.walk import get_read_regions, get_write_regions

type Direction = Literal["read", "write"]


class Access(NamedTuple):
    direction: Direction
    position: int
    region: Region

    @property
    def buffer(self) -> Buffer:
        return self.region.buffer


def get_regions(block: Block, direction: Direction) -> tuple[Region, ...]:
    return get_read_regions(block) if direction == "read" else get_write_regions(block)


def resolve_access(
    state: ScheduleState, block: Block, direction: Direction, selector: int | str, argument: str
) -> Access:
    """Return the access that the index or buffer name `selector` selects. Errors refer to the parameter `argument`."""
    if isinstance(selector, int):
        return _resolve_access_by_index(state, block, direction, selector, argument)
    access = resolve_access_by_name(state, block, selector, argument)
    if access.direction != direction:
        is_read_and_written = any(region.buffer is access.buffer for region in get_regions(block, direction))
        raise ScheduleError(
            rules.SCHEDULE_BUFFER_NAME,
            t"{quote_string(selector)} names a buffer that {block} {access.direction}s, not one that it {direction}s",
            LocationOfInterest(block, _describe_accessed_buffers(block, direction)),
            help="a name stands for the write where there are both: give the position" if is_read_and_written else "",
            argument=argument,
        )
    return access


def resolve_access_by_name(state: ScheduleState, block: Block, name: str, argument: str) -> Access:
    """Return the last access of `block` to the buffer `name`, with writes ordered after reads."""
    directions: tuple[Direction, ...] = ("read", "write")
    accesses = [
        Access(direction, *indexed_region)
        for direction in directions
        for indexed_region in enumerate(get_regions(block, direction))
    ]
    matches = {access.buffer: access for access in accesses if access.buffer.name == name}
    if len(matches) == 1:
        return matches.popitem()[1]
    names = list(dict.fromkeys(access.buffer.name for access in accesses))
    suggestion = None if matches else find_closest_name(name, names)
    raise ScheduleError(
        rules.SCHEDULE_BUFFER_NAME,
        t"{block} uses {format_count(len(matches), 'buffer') if matches else 'no buffer'} named {quote_string(name)}",
        LocationOfInterest(block, f"uses {format_list(names) or 'no buffer'}"),
        *_get_access_change_locations(state, block),
        help=f"did you mean {quote_string(suggestion)}?" if suggestion else f"it uses {format_list(names) or 'none'}",
        argument=argument,
    )


def _resolve_access_by_index(
    state: ScheduleState, block: Block, direction: Direction, position: int, argument: str
) -> Access:
    regions = get_regions(block, direction)
    if 0 <= position < len(regions):
        creating_step = state.get_history(block).get(ChangeKind.CREATED)
        if (
            len(regions) > 1
            and creating_step
            and creating_step.primitive == "blockize"
            and block.name.startswith("outer_")
        ):
            raise UnknownResultError  # TVM orders the regions of a group of blocks by their addresses
        return Access(direction, position, regions[position])
    options = format_list((f"{index} for {region.buffer.name}" for index, region in enumerate(regions)), "or")
    accumulates = direction == "read" and block.init is not None
    raise ScheduleError(
        rules.SCHEDULE_BUFFER_INDEX,
        t"there is no {direction} buffer {position}: {block} {_describe_accessed_buffers(block, direction)}",
        LocationOfInterest(block, f"{direction}s {format_count(len(regions), 'region')}"),
        detail="Buffers are counted from 0." + " What a reduction accumulates into is no read of it." * accumulates,
        help=options and f"use {options}",
        argument=argument,
        replacement="0" if len(regions) == 1 else "",
    )


def _describe_accessed_buffers(block: Block, direction: Direction) -> str:
    names = [region.buffer.name for region in get_regions(block, direction)]
    return f"{direction}s only {format_list(names)}" if names else f"{direction}s nothing"


def _get_access_change_locations(state: ScheduleState, block: Block) -> list[LocationOfInterest]:
    step_origin = state.get_history(block).get(ChangeKind.ACCESSES)
    return get_step_locations(step_origin, "changed the buffers that it uses")
