"""Locates the uses of a variable in the source. The IR has no span for them: a `Var` records only its definition."""

import re

from ir_lsp.arith.expr import Expr, Var
from ir_lsp.source.span import Span

# Group 1 is a string or a comment, which is skipped. Group 2 is a name, except an attribute or a keyword.
TOKEN = r"""("[^"\n]*"|'[^'\n]*'|#.*)|(?<![\w.])(\w+)(?!\w|=[^=])"""


def find_name_uses(name: str, root: Expr | None, statement: Span | None) -> list[Span]:
    """Return the spans of `name` in `root`, or else in `statement` or its line.

    If the source refers to the variable by another name, return the span of `statement`.
    """
    expression_span = None if root is None or isinstance(root, Var) else root.origin
    line_span = statement and statement.line.span
    for span in filter(None, (expression_span, statement, line_span)):
        matches = re.finditer(TOKEN, span.text)
        uses = [
            Span(span.line, span.start + match.start(), span.start + match.end())
            for match in matches
            if match[2] == name
        ]
        if uses:
            return uses
    return [span for span in (statement or expression_span,) if span]
