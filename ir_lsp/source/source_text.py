"""The analyzed text of a file, and its mapping to the script or notebook cells that the user sees."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from ir_lsp.source.line_index import LineIndex


class SourceSegment(NamedTuple):
    """A whole script, or one code cell of a notebook."""

    name: str  # a path or a URI
    lines: LineIndex  # the text as the user sees it
    start: int = 0  # the offset in `SourceText.text`
    cell: int | None = None  # 1-based, among all cells of the notebook


class LineColumnRange(NamedTuple):
    """A range within one segment. Lines and columns are 0-based."""

    segment: SourceSegment
    line: int
    column: int
    end_line: int
    end_column: int


class SourceText(NamedTuple):
    """One version of a file. For a notebook, `text` joins the code cells, with IPython's syntax masked."""

    text: str
    segments: Sequence[SourceSegment]

    def find_segment(self, offset: int) -> SourceSegment:
        return self.segments[max(bisect_right(self.segments, offset, key=lambda segment: segment.start) - 1, 0)]

    def locate_range(self, start: int, end: int, encoding: str = "utf-32") -> LineColumnRange:
        """Return the lines and columns of the offsets `start` to `end`, clamped to the segment of `start`."""
        segment = self.find_segment(start)
        first, last = (segment.lines.get_position(offset - segment.start, encoding) for offset in (start, end))
        return LineColumnRange(segment, *first, *last)


def make_script_source(name: str, lines: LineIndex) -> SourceText:
    return SourceText(lines.text, [SourceSegment(name, lines)])
