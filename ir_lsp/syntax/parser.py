"""Parses a file incrementally: after an edit, only the changed lines are parsed again."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.source.file import File
from ir_lsp.source.span import REMOVED, LogicalLine
from ir_lsp.syntax.lalr_parser import get_lalr_parser
from ir_lsp.syntax.lexer import tokenize
from ir_lsp.syntax.line_entry import LineEntry
from ir_lsp.syntax.line_parser import find_overnested_token
from ir_lsp.syntax.line_reader import LineReader
from ir_lsp.syntax.physical_lines import match_next_line
from ir_lsp.syntax.suite_builder import SuiteBuilder
from ir_lsp.syntax.text_diff import ReusableLines, TextChange, find_change, find_entry_index
from ir_lsp.syntax.tree import Expr, Suite

_LINES_PER_CHECKPOINT = 200


class Tree(NamedTuple):
    body: Suite
    lines: Sequence[LogicalLine]  # in document order
    diagnostics: Sequence[Diagnostic]


class _Splice(NamedTuple):
    """The entries that replace the old entries `[first:last]`, and their offsets."""

    first: int
    last: int
    entries: list[LineEntry]
    offsets: list[int]


class Parser:
    """The incremental parser of one file.

    An unchanged line keeps its `LogicalLine`, and a statement whose lines are all unchanged keeps its identity.
    """

    def __init__(self, file: File) -> None:
        self._file = file
        self._reader = LineReader()
        self._text = ""
        self._tree = Tree([], [], [])
        self._entries: list[LineEntry] = []
        self._provisional: list[LineEntry] = []  # in document order

    def parse_text(self, text: str, checkpoint: Callable[[], None] = lambda: None) -> Tree:
        """Return the tree of `text`. `checkpoint` is called periodically; if it raises, the last tree stays valid."""
        if text == self._text:
            return self._tree
        change = find_change(self._text, text)
        splice = self._scan_changed_lines(text, change, self._find_first_affected(text, change, checkpoint), checkpoint)
        lines = self._apply_splice(splice, change.length_delta)
        builder = SuiteBuilder(self._entries, splice.first)
        self._text, self._tree = text, Tree(builder.build_module(), lines, builder.diagnostics)
        self._reader.trim_cache(len(text), ((entry.line.text, entry.parsed) for entry in self._entries))
        return self._tree

    def _find_first_affected(self, text: str, change: TextChange, checkpoint: Callable[[], None]) -> int:
        for count, entry in enumerate(self._provisional, 1):
            line = entry.line
            if line.offset + len(line.text) >= change.start:
                break
            if count % _LINES_PER_CHECKPOINT == 0:
                checkpoint()
            physical_line = match_next_line(text, line.offset)[2]
            if self._reader.read_line(text, line.offset, entry.indent, physical_line).text != line.text:
                return find_entry_index(self._entries, line.offset)
        return find_entry_index(self._entries, change.start)

    def _scan_changed_lines(self, text: str, change: TextChange, first: int, checkpoint: Callable[[], None]) -> _Splice:
        """Scan from the old line `first` until the lines match the previous parse again. No line is modified."""
        position = int(text.startswith("\ufeff"))
        if first:
            previous = self._tree.lines[first - 1]
            position = previous.offset + len(previous.text)
        entries: list[LineEntry] = []
        offsets: list[int] = []
        reusable_lines = ReusableLines(self._entries, first, change)
        while (physical_line := match_next_line(text, position))[2]:
            if len(entries) % _LINES_PER_CHECKPOINT == 0:
                checkpoint()
            start, indent = physical_line.start(2), physical_line[1]
            if start >= change.end and (last := reusable_lines.find_shifted_index(start, indent)) is not None:
                return _Splice(first, last, entries, offsets)
            scanned = self._reader.read_line(text, start, indent, physical_line[2])
            entries.append(
                reusable_lines.take_entry(start, indent, scanned.text) or LineEntry(self._file, scanned, indent)
            )
            offsets.append(start)
            position = start + len(scanned.text)
        return _Splice(first, len(self._entries), entries, offsets)

    def _apply_splice(self, splice: _Splice, length_delta: int) -> list[LogicalLine]:
        first, last, entries, offsets = splice
        lines = list(self._tree.lines)
        for line in lines[first:last]:
            line.offset = REMOVED
        provisional = [entry for entry in self._provisional if entry.line.offset != REMOVED]
        if length_delta:
            for line in lines[last:]:
                line.offset += length_delta
        for entry, offset in zip(entries, offsets, strict=True):
            entry.line.offset, entry.cached_statement = offset, None
        provisional += [entry for entry in entries if entry.is_provisional]
        self._provisional = sorted(provisional, key=lambda entry: entry.line.offset)
        self._entries[first:last] = entries
        lines[first:last] = [entry.line for entry in entries]
        return lines


@lru_cache(maxsize=4096)
def parse_expression(text: str) -> Expr | None:
    """Parse all of `text` as an expression, such as the dimension `"n + 1"`, or return None. Offsets index `text`."""
    tokens = tokenize(text)
    if find_overnested_token(tokens):
        return None
    value, error = get_lalr_parser().parse_tokens("lone_expression", tokens)
    expression: Expr | None = value
    return None if error else expression
