"""The handles of loops and blocks that primitives return to the user's code."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from ir_lsp.arith.printer import format_expr
from ir_lsp.diagnostics.diagnostic import quote_string
from ir_lsp.diagnostics.formatting import format_list
from ir_lsp.dialects.schedule.analysis.loops import find_dependent_axes
from ir_lsp.dialects.schedule.error import describe_node
from ir_lsp.dialects.schedule.error_rendering import HandleBinding
from ir_lsp.dialects.schedule.state import ChangeKind, Key, Node, ScheduleState, get_key
from ir_lsp.evaluate.protocols import AbstractValue, Evaluator, Value
from ir_lsp.ir.tir import Block, For, LoopKind
from ir_lsp.ir.walk import collect_child_blocks, get_read_regions, get_write_regions
from ir_lsp.source.span import Span

_CHANGE_DESCRIPTIONS = {ChangeKind.NAME: "renamed", ChangeKind.KIND: "given its kind", ChangeKind.REMOVED: "consumed"}


class ComputeLocation(Enum):
    """The results of `sample_compute_location` other than a loop."""

    INLINE = "inline"
    ROOT = "root"


@dataclass(eq=False)
class HandleTable:
    """The owner of handles. `Schedule.copy` starts a new table in both schedules, which keep the earlier ones."""

    names: dict[Key, HandleBinding]
    latest_states: dict[str, ScheduleState]  # by function name, after the last step


class Handle(AbstractValue):
    """A reference to a loop or block, valid across later steps. `node` is its version in `state`, at creation."""

    __slots__ = ("function", "node", "state", "table")

    def __init__(self, table: HandleTable, function: str, state: ScheduleState, node: Node) -> None:
        self.table, self.function, self.state, self.node = table, function, state, state.get_current(node)

    @property
    def noun(self) -> str:  # type: ignore[override]
        return "a loop" if isinstance(self.node, For) else "a block"

    @property
    def origin(self) -> Span | None:
        """The definition of the node in the source, or the step that created it."""
        if creating_step := self.state.get_history(self.node).get(ChangeKind.CREATED):
            return creating_step.span
        return self.node.var.origin if isinstance(self.node, For) else self.node.origin

    def get_truthiness(self) -> bool:
        return True

    def bind_to_name(self, ev: Evaluator, name: str, span: Span) -> Value:
        if name not in ("_", "loop"):
            self.table.names.setdefault(get_key(self.node), HandleBinding(name, span))
        return self

    def describe_for_hover(self) -> str:
        creating_step = self.state.get_history(self.node).get(ChangeKind.CREATED)
        origin = (
            f"made by {creating_step.span.text}"
            if creating_step and creating_step.span
            else f"from {self.state.function.name}"
        )
        details = _describe_loop(self.node) if isinstance(self.node, For) else _describe_block(self.node)
        return "\n".join([f"{describe_node(self.node)}, {origin}", *details, *self._describe_later_changes()])

    def _describe_later_changes(self) -> list[str]:
        """Return one line for each change that a step made to the node after the handle was created."""
        initial_history, latest_history = (
            self.state.get_history(self.node),
            self.table.latest_states.get(self.function, self.state).get_history(self.node),
        )
        changes = [
            (description, latest_history[change])
            for change, description in _CHANGE_DESCRIPTIONS.items()
            if latest_history.get(change, initial_history.get(change)) != initial_history.get(change)
        ]
        return [
            f"later {description} by {step_origin.span.text}"
            for description, step_origin in changes
            if step_origin.span
        ]


def _describe_loop(loop: For) -> list[str]:
    kind = f"bound to {quote_string(loop.thread)}" if loop.thread else loop.kind.name.lower()
    if loop.kind is LoopKind.THREAD_BINDING and not loop.thread:
        kind = "bound to a thread"
    dependent_axes = [
        f"{axis.var.name} ({axis.kind.value}) of {describe_node(block)}"
        for block in collect_child_blocks(loop.body)
        for axis in find_dependent_axes(loop, block)
    ]
    return [f"extent {format_expr(loop.domain.extent)}, {kind}", f"feeds {format_list(dependent_axes) or 'no axis'}"]


def _describe_block(block: Block) -> list[str]:
    axes = format_list(f"{axis.var.name} ({axis.kind.value}, {format_expr(axis.domain.extent)})" for axis in block.axes)
    reads, writes = (
        ", ".join(f"{position}: {region.buffer.name}" for position, region in enumerate(regions)) or "nothing"
        for regions in (get_read_regions(block), get_write_regions(block))
    )
    return [f"axes {axes}" if axes else "no axes", f"reads {reads}", f"writes {writes}"]


class UnknownHandle(AbstractValue):
    """A handle, or a list of handles, from a step with an unknown result. It refers to some of `candidates`."""

    __slots__ = ("candidates", "function")

    def __init__(self, function: str, candidates: Sequence[Node]) -> None:
        self.function, self.candidates = function, candidates

    def get_item(self, ev: Evaluator, index: Value, span: Span) -> Value:
        return self

    def get_any_element(self, ev: Evaluator) -> Value:
        return self
