"""The lists that primitives return. They explain an unexpected length when they are unpacked or indexed."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, quote_string
from ir_lsp.diagnostics.errors import DiagnosticError
from ir_lsp.diagnostics.formatting import format_count, format_list
from ir_lsp.dialects.schedule.error import LocationOfInterest, ScheduleError
from ir_lsp.dialects.schedule.handles import Handle
from ir_lsp.dialects.schedule.state import ChangeKind, Node, ScheduleState
from ir_lsp.evaluate.protocols import Evaluator, Value
from ir_lsp.evaluate.python_values import PythonValue
from ir_lsp.evaluate.result_list import ResultList
from ir_lsp.ir.tir import Block, For
from ir_lsp.source.span import Span


class ResultOrigin(NamedTuple):
    """The step that returned a list."""

    name: str
    item_kind: str  # "loop", "block" or "value"
    state: ScheduleState
    argument_nodes: Sequence[Node]
    render_error: Callable[[ScheduleError, Span], Diagnostic]
    is_certain: Callable[[], bool]  # whether the current code always runs after that step


class HandleList(ResultList):
    def __init__(self, items: Sequence[Value], source: ResultOrigin) -> None:
        super().__init__(items)
        self._original_items, self.source = list(items), source

    def make_unpack_diagnostic(self, count: int, span: Span) -> Diagnostic | None:
        help = "use one name for each, or collect the rest with a star" * (len(self) > count)
        return self.make_length_diagnostic(
            f"{format_count(count, 'name')} {'is' if count == 1 else 'are'} assigned", span, help
        )

    def make_length_diagnostic(self, expectation: str, span: Span, help: str = "") -> Diagnostic | None:
        """Return the error for an unexpected length, or None if the list was mutated or this code may not run."""
        name, item_kind, state, argument_nodes, render_error, is_certain = self.source
        if self != self._original_items or not is_certain():
            return None
        nodes = [item.node for item in self if isinstance(item, Handle)]
        names = [node.var.name if isinstance(node, For) else quote_string(node.name) for node in nodes]
        actual = format_count(len(self), item_kind) + f" ({format_list(names)})" * bool(names)
        blocks = [node for node in argument_nodes if isinstance(node, Block) and node in state]
        moves = filter(None, (state.get_history(block).get(ChangeKind.MOVED) for block in blocks))
        error = ScheduleError(
            rules.SCHEDULE_UNPACK,
            f"{name} gives {actual}, but {expectation}",
            *(LocationOfInterest(block, "is what the step asks about") for block in blocks),
            *(LocationOfInterest(step_origin, "gave it new loops") for step_origin in moves if item_kind == "loop"),
            *(LocationOfInterest(node, f"is item {position}") for position, node in enumerate(nodes)),
            help=help,
        )
        return render_error(error, span)


class HandleListView(PythonValue):
    __slots__ = ()

    def get_item(self, ev: Evaluator, index: Value, span: Span) -> Value:
        items: HandleList = self.value
        if (
            isinstance(index, int)
            and not -len(items) <= index < len(items)
            and (diagnostic := items.make_length_diagnostic(f"item {index} is taken", span))
        ):
            raise DiagnosticError(diagnostic)
        result = super().get_item(ev, index, span)
        if not isinstance(index, slice) or not isinstance(result, list):
            return result
        return ev.heap.track_container(
            HandleList(result, items.source._replace(name=f"this slice of {items.source.name}"))
        )
