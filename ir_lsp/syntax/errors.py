"""Syntax errors with line-relative offsets, which all lines with the same text share."""

from typing import NamedTuple

from ir_lsp.diagnostics.diagnostic import Diagnostic, Edit, Fix
from ir_lsp.diagnostics.rule import Rule
from ir_lsp.source.span import LogicalLine, Span
from ir_lsp.syntax.tree import Node

# CPython's limits.
MAX_BRACKETS = 200
MAX_INDENTS = 100
MAX_PENDING = 6000  # the depth of the parser stack: operands and operators that are not yet reduced


class ParseError(NamedTuple):
    rule: Rule
    start: int
    end: int
    summary: str
    insertion: tuple[int, str] | None = None  # the offset and text of the fix, if there is only one possible fix

    def to_diagnostic(self, line: LogicalLine) -> Diagnostic:
        fix = None
        if self.insertion:
            position, text = self.insertion
            fix = Fix(f"Insert `{text}`", [Edit(Span(line, position, position), text)])
        return Diagnostic(self.rule, Span(line, self.start, self.end), self.summary, fix=fix)


class SemanticActionError(Exception):
    """A semantic action found an error that the grammar accepts. Parsing continues with `recovery_value`."""

    def __init__(self, rule: Rule, node: Node, summary: str, recovery_value: object) -> None:
        self.error = ParseError(rule, node.start, node.end, summary)
        self.recovery_value = recovery_value
