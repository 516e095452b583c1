"""Primitives that query blocks and loops."""

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import quote_string
from ir_lsp.diagnostics.formatting import find_closest_name, format_list
from ir_lsp.dialects.schedule.analysis.scopes import find_consumers, find_producers, get_output_buffers, require_scope
from ir_lsp.dialects.schedule.error import LocationOfInterest, ScheduleError
from ir_lsp.dialects.schedule.state import ChangeKind, ScheduleState, collect_nodes
from ir_lsp.dialects.schedule.step import Step
from ir_lsp.evaluate.protocols import UNKNOWN, AbstractValue, Evaluator, Value
from ir_lsp.ir.tir import Block, For
from ir_lsp.ir.walk import collect_child_blocks
from ir_lsp.source.span import Span

_MAX_LISTED_NAMES = 8


def get_block(step: Step, name: str, func_name: str | None = None) -> Block:
    """`func_name` is unused: `step.state` already belongs to that function."""
    return require_block_by_name(step.state, name, "name")


def require_block_by_name(state: ScheduleState, name: str, argument: str) -> Block:
    candidates = state.find_blocks_ever_named(name)
    matches = [block for block in candidates if block in state and block.name == name]
    if len(matches) == 1:
        return matches[0]
    if not matches:
        raise _make_missing_block_error(state, name, candidates, argument)
    raise ScheduleError(
        rules.SCHEDULE_BLOCK_AMBIGUOUS,
        f"{len(matches)} blocks are named {quote_string(name)}",
        *(LocationOfInterest(block, "has that name") for block in matches),
        help="give each its own name, or reach one through get_producers, get_consumers or get_child_blocks",
        argument=argument,
    )


def _make_missing_block_error(
    state: ScheduleState, name: str, former_blocks: list[Block], argument: str
) -> ScheduleError:
    summary = f"there is no block named {quote_string(name)}"
    for block in reversed(former_blocks):
        history = state.get_history(block)
        if origin := history.get(ChangeKind.REMOVED):
            change, help = "removed it", f"move this step before the {origin.primitive}"
        else:
            origin, change, help = (
                history[ChangeKind.NAME],
                f"renamed it {quote_string(block.name)}",
                f"use {quote_string(block.name)}",
            )
        summary += f" any more: {origin.primitive} {change}"
        return ScheduleError(
            rules.SCHEDULE_BLOCK_MISSING, summary, LocationOfInterest(origin, change), help=help, argument=argument
        )
    names = list(dict.fromkeys(node.name for node in collect_nodes(state.function.body) if isinstance(node, Block)))
    suggestion = find_closest_name(name, names)
    listed_names = [
        *map(quote_string, names[:_MAX_LISTED_NAMES]),
        *[f"{len(names) - _MAX_LISTED_NAMES} more"] * (len(names) > _MAX_LISTED_NAMES),
    ]
    return ScheduleError(
        rules.SCHEDULE_BLOCK_MISSING,
        f"{summary} in {state.function.name}",
        help=f"did you mean {quote_string(suggestion)}?"
        if suggestion
        else f"it has {format_list(listed_names) or 'no blocks'}",
        argument=argument,
        replacement=quote_string(suggestion) if suggestion else "",
    )


class _StmtView(AbstractValue):
    """The result of `get` for a loop or block, with the fields from which schedules compute their factors."""

    def __init__(self, node: Block | For) -> None:
        self._fields = node.domain._asdict() if isinstance(node, For) else {"name_hint": node.name}

    def get_attribute(self, ev: Evaluator, name: str, span: Span) -> Value:
        return self._fields.get(name, UNKNOWN)


def get(step: Step, rand_var_or_sref: Block | For | int) -> int | AbstractValue:
    return rand_var_or_sref if isinstance(rand_var_or_sref, int) else _StmtView(rand_var_or_sref)


def get_loops(step: Step, block: Block) -> list[For]:
    return step.state.get_loops_above(block)


def get_child_blocks(step: Step, block_or_loop: Block | For) -> list[Block]:
    return collect_child_blocks(block_or_loop.body)


def get_producers(step: Step, block: Block) -> list[Block]:
    return find_producers(step.state, block)


def get_consumers(step: Step, block: Block) -> list[Block]:
    return find_consumers(step.state, block)


def get_output_blocks(step: Step, scope_block: Block) -> list[Block]:
    blocks = [node for node in collect_nodes(scope_block.body) if isinstance(node, Block)]
    return [block for block in blocks if get_output_buffers(block, require_scope(step.state, block))]
