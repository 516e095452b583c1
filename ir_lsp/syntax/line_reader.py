"""Reads the logical line at an offset, and caches the parse result of each line text."""

from collections.abc import Iterable
from typing import NamedTuple

from ir_lsp.syntax.actions.statements import ParsedLine
from ir_lsp.syntax.line_parser import parse_line
lazy from ir_lsp.syntax.error_recovery import repair_line
lazy from ir_lsp.syntax.line_recovery import find_line_end, strip_stray_continuation  # unused for printed TVMScript

# The number of characters by which the cache may exceed twice the size of the file.
_CACHE_SIZE_MARGIN = 50_000


class ScannedLine(NamedTuple):
    text: str
    parsed: ParsedLine
    is_provisional: bool  # an edit on a later line may change where this line ends


class LineReader:
    def __init__(self) -> None:
        self._parsed: dict[str, ParsedLine | None] = {}  # None if the grammar rejects the line
        self._repaired: dict[str, ParsedLine] = {}
        self._cache_size = 0

    def read_line(self, text: str, start: int, indent: str, physical_line: str) -> ScannedLine:
        """Read the logical line at `start`, which begins with `physical_line`. Earlier text has no effect."""
        if physical_line[-1] not in ",([{\\" and (parsed := self._parse_cached(physical_line)):
            return ScannedLine(physical_line, parsed, False)
        end, is_ambiguous = find_line_end(text, start, indent)
        line = text[start:end]
        if (parsed := self._parse_cached(line)) and not parsed.error:
            return ScannedLine(line, parsed, is_ambiguous)
        line = strip_stray_continuation(line, indent)
        return ScannedLine(line, self._parse_cached(line) or self._repair_cached(line), True)

    def trim_cache(self, document_size: int, current_lines: Iterable[tuple[str, ParsedLine]]) -> None:
        """Evict all entries except `current_lines`, if the cache has exceeded its size limit."""
        if self._cache_size > 2 * document_size + _CACHE_SIZE_MARGIN:
            self._parsed = {text: parsed for text, parsed in current_lines if not parsed.error}
            self._repaired = {}
            self._cache_size = sum(map(len, self._parsed))

    def _parse_cached(self, line: str) -> ParsedLine | None:
        if line not in self._parsed:
            self._parsed[line] = parse_line(line)
            self._cache_size += len(line)
        return self._parsed[line]

    def _repair_cached(self, line: str) -> ParsedLine:
        if line not in self._repaired:
            self._repaired[line] = repair_line(line)
        return self._repaired[line]
