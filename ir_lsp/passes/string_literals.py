"""Locates the literal of an evaluated string, whose value carries no span."""

from ir_lsp.source.span import Span
from ir_lsp.syntax.lexer import tokenize


def find_string_literal(span: Span, value: str) -> Span | None:
    """Return the first literal in `span` that is exactly `value` in quotes. Comments and longer strings never match."""
    if value not in span.text:
        return None
    for _, text, _, end in tokenize(span.text):
        if text.lstrip("rRuU") in (f'"{value}"', f"'{value}'"):
            return Span(span.line, span.start + end - len(value) - 2, span.start + end)
    return None
