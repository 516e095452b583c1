"""Ranges of source text that remain valid when other lines of their file are edited."""

from typing import NamedTuple

from ir_lsp.source.file import File, FileMismatchError, FileRange
from ir_lsp.source.source_text import LineColumnRange

REMOVED = -1


class LogicalLine:
    """One logical line of a file.

    The parser reuses the object across every edit that leaves its text unchanged, and updates only `offset`. Spans are
    relative to it, so a cached result needs no relocation. The offset of a line that an edit replaced is `REMOVED`.
    """

    __slots__ = ("file", "has_syntax_error", "offset", "text")

    def __init__(self, file: File, text: str, offset: int, has_syntax_error: bool = False) -> None:
        self.file = file
        self.text = text  # starts at the first token, and includes continuation lines
        self.offset = offset  # of the first token in the file, in code points
        self.has_syntax_error = has_syntax_error  # its statements then come from error recovery

    @property
    def span(self) -> Span:
        return Span(self, 0, len(self.text))

    @property
    def header(self) -> Span:
        """The span of the first physical line, without trailing whitespace."""
        return Span(self, 0, len(self.text.partition("\n")[0].partition("\r")[0].rstrip()))

    def __repr__(self) -> str:
        return f"LogicalLine({self.file!r}, {self.text!r}, {self.offset})"


class Span(NamedTuple):
    """A half-open range of code points, relative to the start of a logical line."""

    line: LogicalLine
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.line.text[self.start : self.end]

    @property
    def range(self) -> FileRange:
        """The range in the last parsed text of the span's own file. It is also the sort key of spans."""
        line = self.line
        return FileRange(line.file, line.offset + self.start, line.offset + self.end)

    def get_offsets(self, file: File) -> tuple[int, int]:
        """Return the start and end offsets in `file`. Raises `FileMismatchError` if the span is in another file."""
        line = self.line
        if line.file is not file:
            raise FileMismatchError(f"expected a span in {file.name}, found one in {line.file.name}")
        return line.offset + self.start, line.offset + self.end

    def locate_range(self, encoding: str = "utf-32") -> LineColumnRange:
        """Return the lines and columns of the span in its own file. `encoding` is the unit of the columns."""
        file, start, end = self.range
        return file.source.locate_range(start, end, encoding)
