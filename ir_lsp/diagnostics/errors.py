"""The two exceptions that end a check early."""

from ir_lsp.diagnostics.diagnostic import Diagnostic


class DiagnosticError(Exception):
    """Raises a `Diagnostic`: the compiler rejects the code.

    The evaluator reports `diagnostic` at the innermost expression or statement, whose result becomes unknown.
    """

    def __init__(self, diagnostic: Diagnostic) -> None:
        self.diagnostic = diagnostic


class UnknownResultError(Exception):
    """The result depends on an unknown value. The innermost expression is unknown, and nothing is reported."""
