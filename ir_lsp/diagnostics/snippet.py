"""Lays out lines of source or IR with labeled underlines, for the terminal and the hover."""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from ir_lsp.diagnostics.message import RenderedDiagnostic, RenderedExcerpt, escape_control_characters
from ir_lsp.source.line_index import LineIndex
from ir_lsp.source.source_text import LineColumnRange, SourceSegment, SourceText

MAX_LINE_WIDTH = 140  # printed modules have lines of thousands of characters
_CONTEXT_WIDTH = 40  # columns kept before the first underline of a truncated line
_WHITESPACE_TRANSLATION = str.maketrans({"\t": "    ", "\f": "", "\ufeff": ""})


class SnippetLine(NamedTuple):
    kind: Literal["heading", "code", "primary", "related"]
    text: str
    number: str = ""


class _Underline(NamedTuple):
    line: int
    start: int
    end: int
    kind: Literal["primary", "related"]
    label: str


def format_location(line_range: LineColumnRange) -> str:
    """Return `path:line:column`, or `path:cell N:line:column` in a notebook. The numbers are 1-based."""
    path, cell = escape_control_characters(line_range.segment.name), line_range.segment.cell
    if path.lstrip().startswith("::"):  # a CI runner would parse the line as a workflow command
        path = "./" + path
    return f"{path}{'' if cell is None else f':cell {cell}'}:{line_range.line + 1}:{line_range.column + 1}"


def build_source_snippet(message: RenderedDiagnostic) -> list[SnippetLine]:
    """Return the source lines of the primary span and of the related spans, each taken from its own file.

    The lines of another notebook cell or of another file follow under a heading.
    """
    primary_range = message.span.locate_range()
    underlines_by_segment = {primary_range.segment: [_make_underline(primary_range, "primary", "")]}
    headings: dict[SourceSegment, str] = {}
    for span, label in message.related:
        if span is not None:
            line_range = span.locate_range()
            underlines_by_segment.setdefault(line_range.segment, []).append(
                _make_underline(line_range, "related", label)
            )
            is_same_file = span.line.file is message.span.line.file
            heading = f"cell {line_range.segment.cell}" if is_same_file else format_location(line_range)
            headings.setdefault(line_range.segment, heading)
    snippet = []
    for segment, underlines in underlines_by_segment.items():
        if segment is not primary_range.segment:
            snippet.append(SnippetLine("heading", headings[segment]))
        for line, line_underlines in groupby(sorted(underlines), key=lambda underline: underline.line):
            snippet += _iter_snippet_lines(segment.lines.get_line_text(line), list(line_underlines), str(line + 1))
    return snippet


def build_excerpt_snippet(excerpt: RenderedExcerpt) -> list[SnippetLine]:
    lines = LineIndex(excerpt.text.rstrip("\r\n"))
    source = SourceText(lines.text, [SourceSegment("", lines)])
    underlines = sorted(
        _make_underline(source.locate_range(underline.start, underline.end), "primary", underline.label)
        for underline in excerpt.labels
    )
    last_line, _ = lines.get_position(len(lines.text))
    return [
        snippet_line
        for line in range(last_line + 1)
        for snippet_line in _iter_snippet_lines(
            lines.get_line_text(line), [underline for underline in underlines if underline.line == line]
        )
    ]


def _make_underline(line_range: LineColumnRange, kind: Literal["primary", "related"], label: str) -> _Underline:
    """Return the underline of the first line of `line_range`."""
    is_single_line = line_range.line == line_range.end_line
    end = (
        line_range.end_column
        if is_single_line
        else len(line_range.segment.lines.get_line_text(line_range.line).rstrip())
    )
    return _Underline(line_range.line, line_range.column, end, kind, label)


def _iter_snippet_lines(text: str, underlines: Sequence[_Underline], number: str = "") -> Iterator[SnippetLine]:
    """Yield `text` and its `underlines`. A line longer than `MAX_LINE_WIDTH` is split into windows around them."""
    fits = len(text) <= MAX_LINE_WIDTH
    first = 0 if fits or not underlines else max(underlines[0].start - _CONTEXT_WIDTH, 0)
    last = first + MAX_LINE_WIDTH
    visible = [underline for underline in underlines if fits or underline.start < last - _CONTEXT_WIDTH]
    prefix = "..." if first else ""
    yield SnippetLine("code", prefix + _escape_code(text[first:last]) + ("..." if last < len(text) else ""), number)
    for underline in _merge_underlines(visible):
        indent = _get_display_width(prefix + _escape_code(text[first : underline.start]))
        length = max(_get_display_width(_escape_code(text[underline.start : min(underline.end, last)])), 1)
        marker = "^" if underline.kind == "primary" else "-"
        yield SnippetLine(underline.kind, f"{' ' * indent}{marker * length} {underline.label}".rstrip())
    if len(visible) < len(underlines):
        yield from _iter_snippet_lines(text, underlines[len(visible) :], number)


def _merge_underlines(underlines: Sequence[_Underline]) -> list[_Underline]:
    """Merge an unlabeled underline with the next one if they cover the same columns."""
    merged: list[_Underline] = []
    for underline in underlines:
        if merged and not merged[-1].label and (merged[-1].start, merged[-1].end) == (underline.start, underline.end):
            merged[-1] = merged[-1]._replace(label=underline.label)
        else:
            merged.append(underline)
    return merged


def _escape_code(text: str) -> str:
    return escape_control_characters(text.translate(_WHITESPACE_TRANSLATION))


def _get_display_width(text: str) -> int:
    """Return the width of `text` in terminal cells."""
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)
