"""The exception with which a schedule primitive rejects its arguments.

A primitive raises `ScheduleError` only for a precondition that is proven false. A precondition that is neither proven
nor disproven is assumed, since no later step runs unless TVM accepts this one. If the *result* cannot be computed, the
primitive raises `UnknownResultError`, and every node that the step may modify is tainted.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ir_lsp.arith.expr import Expr, is_known
from ir_lsp.diagnostics.diagnostic import quote_string
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.diagnostics.rule import Rule
from ir_lsp.diagnostics.text import Text
from ir_lsp.dialects.schedule.state import StepOrigin
from ir_lsp.ir.printer import format_region
from ir_lsp.ir.regions import make_point_region
from ir_lsp.ir.tir import Axis, Block, Buffer, For, Stmt


class LocationOfInterest(NamedTuple):
    """An IR node or an earlier step that an error refers to. Rendering resolves it to a `RelatedLocation`."""

    subject: Stmt | Axis | Buffer | StepOrigin
    label: str  # a predicate that follows the subject's name: `reduces over vk`


def get_step_locations(origin: StepOrigin | None, label: str) -> list[LocationOfInterest]:
    """Return the location of the earlier step `origin`, or an empty list if `origin` is None."""
    return [LocationOfInterest(origin, label)] if origin else []


class Violation(NamedTuple):
    """The proof that a loop or block lacks a property."""

    reason: Text  # a clause whose subject is "it": `it has the reduction axis vk`
    causes: Sequence[LocationOfInterest] = ()
    help: Text = ""


class ScheduleError(Exception):
    """TVM rejects the step. The fields are those of a `Diagnostic`, with IR nodes in place of source spans.

    `summary`, `detail` and `help` may interpolate the subjects of `locations` (and no other node), singly or as a list:

        ScheduleError(rule, t"cannot inline {block}: it is a reduction", LocationOfInterest(block, "has an init"))

    The order of `locations` determines the indices of the labels (`Block#0`). The name and the span of a node depend on
    the schedule's history and handles, so `make_step_diagnostic` resolves them.

    `argument` names the parameter whose argument is invalid; if it is empty, the diagnostic covers the whole call.
    `replacement` is the source text of the quick fix for that argument, if exactly one value is valid.
    """

    def __init__(
        self,
        rule: Rule,
        summary: Text,
        *locations: LocationOfInterest,
        detail: Text = "",
        help: Text = "",
        argument: str = "",
        replacement: str = "",
    ) -> None:
        self.rule, self.summary, self.locations, self.detail, self.help = rule, summary, locations, detail, help
        self.argument, self.replacement = argument, replacement
        self.argument_path: tuple[int, ...] = ()  # the indices of the invalid element, if the argument is a sequence


def make_schedule_error(
    violation: Violation, rule: Rule, summary: Text, *locations: LocationOfInterest, detail: Text = "", help: Text = ""
) -> ScheduleError:
    """Return an error with the reason of `violation` appended to `summary`, and its causes to `locations`."""
    return ScheduleError(
        rule,
        t"{summary}: {violation.reason}",
        *locations,
        *violation.causes,
        detail=detail,
        help=violation.help or help,
    )


def describe_node(node: For | Block) -> str:
    """Return `loop i` or `block "C"`: the name of `node` in the IR, regardless of the handles that refer to it."""
    return f"loop {node.var.name}" if isinstance(node, For) else f"block {quote_string(node.name)}"


def describe_loop_kind(loop: For) -> str:
    """Return `is parallel` or `is bound to "threadIdx.x"`."""
    return f"is bound to {quote_string(loop.thread)}" if loop.thread else f"is {loop.kind.name.lower()}"


def format_access(buffer: Buffer, indices: Sequence[Expr]) -> str:
    return format_region(make_point_region(buffer, indices))


def require_known(*exprs: Expr) -> None:
    """Raise `UnknownResultError` if one of `exprs` contains an unknown value."""
    if not is_known(*exprs):
        raise UnknownResultError
