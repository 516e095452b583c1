"""Builds the diagnostics of operator calls, with the operands as related locations."""

from collections.abc import Sequence
from typing import NoReturn

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, Fix
from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.diagnostics.rule import Rule
from ir_lsp.dialects.relax.operators.diagnostic_details import DETAILS, UNCHECKED_DETAIL
from ir_lsp.dialects.relax.operators.operands import Operand, RelatedOperand
from ir_lsp.dialects.relax.operators.origin import CallOrigin
from ir_lsp.evaluate.protocols import Evaluator
from ir_lsp.ir.relax_printer import format_type
from ir_lsp.source.span import Span

_MAX_RELATED_LOCATIONS = 4


def make_operand_diagnostic(
    rule: Rule, span: Span, summary: str, related: Sequence[RelatedOperand], help: str = "", fix: Fix | None = None
) -> Diagnostic:
    """Return a diagnostic with the locations of `related`. Raise `UnknownResultError` if one has an unknown type."""
    roles = [entry if isinstance(entry, tuple) else (entry, "") for entry in related[:_MAX_RELATED_LOCATIONS]]
    if not all(operand.is_known for operand, _ in roles):
        raise UnknownResultError
    locations = [operand.get_location(role) for operand, role in roles]
    detail = DETAILS[rule](*locations) if rule in DETAILS else ""
    return Diagnostic(rule, span, summary, detail, locations, help, fix)


class Reporter:
    """Reports the errors and warnings of one call of `operator`. Without `at`, their span is that of the call."""

    __slots__ = ("ev", "operator", "origin")

    def __init__(self, ev: Evaluator, operator: str, origin: CallOrigin) -> None:
        self.ev, self.operator, self.origin = ev, operator, origin

    def raise_error(
        self,
        rule: Rule,
        summary: str,
        *related: RelatedOperand,
        at: Span | None = None,
        help: str = "",
        fix: Fix | None = None,
    ) -> NoReturn:
        raise DiagnosticError(make_operand_diagnostic(rule, at or self.origin.span, summary, related, help, fix))

    def report_warning(
        self,
        rule: Rule,
        summary: str,
        *related: RelatedOperand,
        at: Span | None = None,
        help: str = "",
        fix: Fix | None = None,
    ) -> None:
        diagnostic = make_operand_diagnostic(rule, at or self.origin.span, summary, related, help, fix)
        self.ev.sink.report_diagnostic(diagnostic._replace(rule=rule.to_warning(), detail=UNCHECKED_DETAIL))

    def report_shape_mismatch(
        self,
        is_rejected: bool,
        rule: Rule,
        summary: str,
        *related: RelatedOperand,
        help: str = "",
        fix: Fix | None = None,
    ) -> None:
        """Report incompatible sizes: as an error of `rule` if `is_rejected`, and otherwise as a warning."""
        if is_rejected:
            self.raise_error(rule, summary, *related, help=help, fix=fix)
        self.report_warning(rules.RELAX_UNCHECKED_SHAPE, summary, *related, help=help, fix=fix)

    def raise_kind_error(self, operand: Operand, expected: str, help: str = "") -> NoReturn:
        actual = f"{operand.name} is {format_type(operand.node.type)}"
        summary = f"{self.operator} needs {expected} as its {operand.parameter}, but {actual}"
        self.raise_error(rules.RELAX_OPERAND_KIND, summary, operand, at=operand.span, help=help)
