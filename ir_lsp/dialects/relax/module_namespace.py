"""The value of a module's class name inside its own functions."""

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, RelatedLocation, add_suggestion
from ir_lsp.diagnostics.errors import DiagnosticError
from ir_lsp.diagnostics.formatting import find_closest_name, format_list
from ir_lsp.evaluate.api import get_name_span
from ir_lsp.evaluate.protocols import UNKNOWN, AbstractValue, Evaluator, Value
from ir_lsp.evaluate.semantic_index import EntryKind
from ir_lsp.ir import relax
from ir_lsp.source.span import Span

OPTION = "namespace"  # a script option: the `ModuleNamespace` of the enclosing module


class ModuleNamespace(AbstractValue):
    """It is interned across analyses, so a function depends only on the `members` that it reads."""

    noun = "a module"

    def __init__(self, name: str, origin: Span) -> None:
        self.name, self.origin = name, origin
        self.members: dict[str, Value] = {}
        self.is_exact = True

    def get_attribute(self, ev: Evaluator, name: str, span: Span) -> Value:
        member, span = ev.cache.read_tracked(self.members, name), get_name_span(span, name)
        if isinstance(member, relax.GlobalVariable):
            ev.sink.record_entry(span, EntryKind.USE, member, member.origin)
        if member is not None:
            return member
        ev.heap.record_side_effect()  # the message depends on all members
        if not self.is_exact or name.startswith("__"):
            return UNKNOWN
        diagnostic = Diagnostic(
            rules.NAME_UNKNOWN_FUNCTION,
            span,
            f"module {self.name} has no function {name}",
            locations=[RelatedLocation(self.origin, "Module", self.name, "defined here")],
            help=f"its functions are {format_list(self.members)}" if len(self.members) <= 8 else "",
        )
        raise DiagnosticError(add_suggestion(diagnostic, find_closest_name(name, self.members), span))
