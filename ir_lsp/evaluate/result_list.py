"""The list that a built-in returns."""

from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.source.span import Span


class ResultList(list[object]):
    """A list returned by a built-in, which can explain an unpacking error."""

    def make_unpack_diagnostic(self, count: int, span: Span) -> Diagnostic | None:
        return None
