"""The parser's state for each logical line of a file."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.source.file import File
from ir_lsp.source.span import REMOVED, LogicalLine
from ir_lsp.syntax import tree
from ir_lsp.syntax.line_reader import ScannedLine
from ir_lsp.syntax.physical_lines import get_indent_width
from ir_lsp.syntax.tree import Stmt

_NODES: dict[str, Callable[..., Stmt]] = {
    "@": tree.Decorator,
    "case": tree.Case,
    "class": tree.ClassDef,
    "def": tree.FunctionDef,
    "elif": tree.If,
    "except": tree.Handler,
    "for": tree.For,
    "if": tree.If,
    "match": tree.Match,
    "try": tree.Try,
    "while": tree.While,
    "with": tree.With,
}
# The prefixes of the keywords that start a header: such a line may be a header that is being typed.
_HEADER_PREFIXES = frozenset(
    word[:size] for word in (*_NODES, "async", "else", "finally") for size in range(1, len(word) + 1)
)


class CachedStatement(NamedTuple):
    """The last result of building the statement that starts at a line."""

    statements: Sequence[Stmt]
    line_count: int  # logical lines, nested statements included
    diagnostics: Sequence[Diagnostic]
    context: tuple[int, bool]  # the nesting depth, and whether it is directly in a `match`


class LineEntry:
    """A logical line of a file, and the nodes that were built from it."""

    __slots__ = (
        "cached_statement",
        "indent",
        "indent_width",
        "is_provisional",
        "is_simple",
        "keyword",
        "line",
        "node",
        "parsed",
        "simple_statements",
    )

    def __init__(self, file: File, scanned: ScannedLine, indent: str) -> None:
        text, parsed, self.is_provisional = scanned
        header, statement_specs, error = self.parsed = parsed
        line = self.line = LogicalLine(file, text, REMOVED, error is not None)
        self.indent = indent
        self.indent_width = get_indent_width(indent)
        self.keyword = header.keyword if header else ""
        self.simple_statements = [
            node_class(start, end, line, *fields) for node_class, start, end, fields in statement_specs
        ]
        self.is_simple = not (header or error or text.rstrip() in _HEADER_PREFIXES)
        self.cached_statement: CachedStatement | None = None
        self.node: Stmt | None = None  # the last compound statement or clause built with this header

    @property
    def is_incomplete(self) -> bool:
        """Whether the line may be a partly typed header. Errors that such a header would cause are suppressed."""
        return self.line.has_syntax_error or not (self.is_simple or self.keyword)

    @property
    def starts_with_closer(self) -> bool:
        """Whether the line starts with a closing bracket, and so ends a statement that lacks the opening one."""
        return self.line.text[0] in ")]}"

    def make_node(self, node_class: Callable[..., Stmt], start: int, end: int, **fields: object) -> Stmt:
        """Return a `node_class` node with `fields`. The previous node is reused if its class and fields are equal."""
        node = self.node
        if (
            node is None
            or type(node) is not node_class
            or any(getattr(node, key) != value for key, value in fields.items())
        ):
            node = self.node = node_class(start, end, self.line, **fields)
        return node

    def make_compound(self, node_class: Callable[..., Stmt] | None = None, /, **suites: object) -> Stmt:
        header = self.parsed.header
        assert header
        return self.make_node(node_class or _NODES[header.keyword], header.start, header.end, **header.fields, **suites)

    def make_invalid(self, body: Sequence[Stmt]) -> Stmt:
        return self.make_node(tree.Invalid, 0, len(self.line.text), body=body)
