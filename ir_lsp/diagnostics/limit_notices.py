"""Lets code that has no diagnostic sink, such as the solver, report that a limit ended a check."""

from collections.abc import Callable
from contextvars import ContextVar

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.source.span import Span

# Receives the description of each limit that is reached. The running analysis sets it.
LIMIT_LISTENER: ContextVar[Callable[[str], None] | None] = ContextVar("limit_listener", default=None)


def notify_limit(description: str) -> None:
    """Pass `description`, such as "a shape has more than 60 operations", to the running analysis."""
    if listener := LIMIT_LISTENER.get():
        listener(description)


def make_limit_notice(span: Span, description: str) -> Diagnostic:
    return Diagnostic(rules.ANALYSIS_LIMIT, span, f"this is not fully checked: {description}")
