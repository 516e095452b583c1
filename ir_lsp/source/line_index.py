"""Converts between offsets and line and column positions, in each of LSP's position encodings."""

import re
from bisect import bisect_left, bisect_right
from functools import cached_property

# Python and LSP agree on these three; `str.splitlines` also splits at form feed and U+2028.
LINE_BREAK = re.compile(r"\r\n?|\n")

# For each LSP position encoding: the codec, and the size of one code unit in bytes.
_POSITION_ENCODINGS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class LineIndex:
    """An immutable text and the start offsets of its lines. Lines and columns are 0-based."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in LINE_BREAK.finditer(self.text))]

    @property
    def line_ending(self) -> str:
        first = LINE_BREAK.search(self.text)
        return first[0] if first else "\n"

    def get_line_text(self, line: int) -> str:
        """Return the text of `line` without its line ending."""
        end = self._line_starts[line + 1] if line + 1 < len(self._line_starts) else len(self.text)
        return self.text[self._line_starts[line] : end].rstrip("\r\n")

    def get_position(self, offset: int, encoding: str = "utf-32") -> tuple[int, int]:
        """Return the line and column of `offset`, which is first clamped to the text."""
        offset = max(0, min(offset, len(self.text)))
        line = bisect_right(self._line_starts, offset) - 1
        before = self.text[self._line_starts[line] : offset].rstrip("\r")
        codec, unit_size = _POSITION_ENCODINGS[encoding]
        return line, len(before) if before.isascii() else len(before.encode(codec, "surrogatepass")) // unit_size

    def get_offset(self, line: int, column: int, encoding: str = "utf-32") -> int:
        """Return the offset of a position. As in LSP, it is clamped to the end of its line or of the text."""
        if line >= len(self._line_starts):
            return len(self.text)
        text = self.get_line_text(line)
        if not text.isascii():
            codec, unit_size = _POSITION_ENCODINGS[encoding]
            column = len(text.encode(codec, "replace")[: column * unit_size].decode(codec, "ignore"))
        return self._line_starts[line] + min(column, len(text))

    def replace_range(self, start: int, end: int, inserted: str) -> LineIndex:
        """Return the index of the text with `inserted` in place of `start` to `end`. Only the edit is rescanned."""
        edited = LineIndex("".join((self.text[:start], inserted, self.text[end:])))
        length_delta = len(inserted) - (end - start)
        # An edit can join or split a CRLF at either end, so the scan includes one more character on each side.
        breaks = LINE_BREAK.finditer(edited.text, max(start - 1, 0), end + length_delta + 1)
        edited._line_starts = [
            *self._line_starts[: max(bisect_left(self._line_starts, start), 1)],
            *(match.end() for match in breaks if start <= match.end() <= end + length_delta),
            *[line_start + length_delta for line_start in self._line_starts[bisect_right(self._line_starts, end) :]],
        ]
        return edited
