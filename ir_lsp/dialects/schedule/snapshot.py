"""The editor data of one step. The semantic index holds a `Snapshot` at the span of each `sch.<primitive>`."""

from collections.abc import Sequence
from typing import NamedTuple

from ir_lsp.dialects.schedule.error_rendering import get_printer_config, print_loop_nests
from ir_lsp.dialects.schedule.state import ChangeKind, Node, ScheduleState, collect_nodes
from ir_lsp.evaluate.protocols import AbstractValue
from ir_lsp.ir.printer import print_function
from ir_lsp.ir.tir import Block
from ir_lsp.libraries.release import VersionRange
from ir_lsp.passes.string_literals import find_string_literal
from ir_lsp.source.span import Span


class BlockName(NamedTuple):
    name: str
    span: Span | None  # the contents of the literal, or else the block or the step that named it
    is_literal: bool  # `span` is the contents of a string literal


class Snapshot(AbstractValue):
    def __init__(self, release: VersionRange, before: ScheduleState, is_query: bool) -> None:
        self._release, self.before, self.is_query = release, before, is_query
        self.after: ScheduleState | None = None  # None if the step failed, or any part of the function is unknown
        self._affected_nodes: Sequence[Node] = ()

    def record_result(self, after: ScheduleState, affected_nodes: Sequence[Node]) -> None:
        self.after, self._affected_nodes = after, affected_nodes

    def list_block_names(self, after: bool = False) -> list[BlockName]:
        """Return the names of the blocks before the step or, with `after`, after it if that state is known."""
        state = self.after if after and self.after else self.before
        return [
            locate_block_name(state, node) for node in collect_nodes(state.function.body) if isinstance(node, Block)
        ]

    def describe_for_hover(self) -> str | None:
        """Return the loop nests that the step modified, after it, as TVMScript without access regions."""
        if self.after is None or self.is_query:
            return None
        return print_loop_nests(self.after, self._affected_nodes, self._release).text or self.format_function()

    def format_function(self) -> str | None:
        """Return the whole function after the step, or None if it is unknown."""
        return print_function(self.after.function, get_printer_config(self._release)) if self.after else None


def locate_block_name(state: ScheduleState, block: Block) -> BlockName:
    history = state.get_history(block)
    if step_origin := history.get(ChangeKind.NAME) or history.get(ChangeKind.CREATED):
        return BlockName(block.name, step_origin.span, is_literal=False)
    origin = block.origin
    literal = origin and find_string_literal(origin, block.name)
    if literal is None:
        return BlockName(block.name, origin, is_literal=False)
    return BlockName(block.name, Span(literal.line, literal.start + 1, literal.end - 1), is_literal=True)
