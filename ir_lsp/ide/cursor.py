"""An offset in an analyzed document, with its enclosing statements and its semantic index entries."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property

from ir_lsp.analysis.file_analyzer import Analysis
from ir_lsp.evaluate.api import ApiValue, get_api_value
from ir_lsp.evaluate.protocols import UNKNOWN, Value
from ir_lsp.evaluate.scope import Entry
from ir_lsp.evaluate.semantic_index import EntryKind, SemanticEntry
from ir_lsp.source.span import LogicalLine, Span
from ir_lsp.syntax import tree
from ir_lsp.syntax.walk import get_start_offset, get_substatements

_REVERSED_DOTTED_NAME = re.compile(r"[\w.]+")


class Cursor:
    def __init__(self, analysis: Analysis, offset: int) -> None:
        self.analysis, self.offset = analysis, offset
        lines = analysis.tree.lines
        index = bisect_right(lines, offset, key=lambda line: line.offset)
        self._previous_line = lines[index - 1] if index else None
        is_inside_line = self._previous_line is not None and offset <= self._previous_line.offset + len(
            self._previous_line.text
        )
        self.line: LogicalLine | None = self._previous_line if is_inside_line else None  # None between lines

    @cached_property
    def entries(self) -> list[SemanticEntry]:
        """The semantic index entries of the cursor's line."""
        return [] if self.line is None else self.analysis.semantic_index.get_entries(self.line)

    def is_within(self, span: Span) -> bool:
        """Return whether the cursor is in `span` or at one of its ends."""
        file, start, end = span.range
        return file is self.analysis.file and start <= self.offset <= end

    def find_entries(self, *kinds: EntryKind) -> list[SemanticEntry]:
        """Return the entries of one of `kinds` whose span contains the cursor, narrowest first."""
        candidates = (entry for entry in self.entries if entry.kind in kinds and self.is_within(entry.span))
        return sorted(candidates, key=lambda entry: entry.span.end - entry.span.start)

    def get_values_ending_at(self, end: int) -> list[Value]:
        """Return the known values of the expressions that end at column `end` of the cursor's line."""
        values = [f.value for f in self.entries if f.span.end == end and f.kind in (EntryKind.USE, EntryKind.RESULT)]
        return [value for value in values if value is not UNKNOWN] or self._resolve_dotted_name(end)

    @cached_property
    def scopes(self) -> list[dict[str, Entry]]:
        """The bindings of the recorded scopes that enclose the cursor, the innermost first."""
        entries = self.analysis.semantic_index.get_entries(*(statement.line for statement in reversed(self.statements)))
        return [entry.value for entry in entries if entry.kind is EntryKind.SCOPE and isinstance(entry.value, dict)]

    def _resolve_dotted_name(self, end: int) -> list[Value]:
        """Resolve the dotted name that ends at column `end` to an API value, in a list of at most one.

        This covers incomplete headers, most of which are not evaluated.
        """
        match = _REVERSED_DOTTED_NAME.match(self.line.text[:end][::-1]) if self.line else None
        if match is None:
            return []
        first_name, *member_names = match[0][::-1].split(".")
        bindings = (scope[first_name] for scope in (*self.scopes, self.analysis.globals) if first_name in scope)
        value, _ = next(bindings, (None, None))
        symbol = value.symbol if isinstance(value, ApiValue) else None
        for name in member_names:
            symbol = symbol and symbol.get_member(name)
        return [get_api_value(symbol)] if symbol else []

    @cached_property
    def statements(self) -> Sequence[tree.Stmt]:
        """The enclosing statements, outermost first. On a blank line, they are determined by the cursor's column."""
        if self._previous_line is None:
            return ()
        path = list(_iter_enclosing_statements(self.analysis.tree.body, self._previous_line.offset))
        if self.line is not None:
            return path
        column = self._get_column(self.offset)
        return [s for s in path if hasattr(s, "body") and self._get_column(s.line.offset) < column]

    @cached_property
    def script(self) -> tree.FunctionDef | None:
        """The outermost script function or macro around the cursor."""
        definitions = (statement for statement in self.statements if isinstance(statement, tree.FunctionDef))
        return next((definition for definition in definitions if get_script_class(self.analysis, definition)), None)

    def _get_column(self, offset: int) -> int:
        text = self.analysis.text
        return offset - max(text.rfind("\n", 0, offset), text.rfind("\r", max(offset - 200, 0), offset)) - 1


def create_cursor(analysis: Analysis, span: Span) -> Cursor:
    """Return a cursor at the start of `span`, which must be in the analyzed file."""
    return Cursor(analysis, span.get_offsets(analysis.file)[0])


def get_script_class(analysis: Analysis, definition: tree.FunctionDef) -> type | None:
    """Return the interpreter class of `definition`, or None if its body is not TVMScript."""
    values = (
        entry.value for entry in analysis.semantic_index.get_entries(definition.line) if entry.kind is EntryKind.SCRIPT
    )
    return next((value for value in values if isinstance(value, type)), None)


def get_end_offset(statement: tree.Stmt) -> int:
    while nested := get_substatements(statement):
        statement = nested[-1]
    return statement.span.range.end


def _iter_enclosing_statements(suite: Sequence[tree.Stmt], offset: int) -> Iterator[tree.Stmt]:
    while index := bisect_right(suite, offset, key=get_start_offset):
        yield suite[index - 1]
        suite = get_substatements(suite[index - 1])
