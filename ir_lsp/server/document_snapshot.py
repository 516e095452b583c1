"""The input of a request handler: a finished analysis, and conversions between its offsets and LSP positions."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from lsprotocol import types

from ir_lsp.analysis.file_analyzer import Analysis
from ir_lsp.diagnostics.diagnostic import Diagnostic, Edit
from ir_lsp.diagnostics.message import escape_control_characters
from ir_lsp.ide.cursor import Cursor
from ir_lsp.server.capabilities import Capabilities
from ir_lsp.source.source_text import LineColumnRange, SourceSegment, SourceText
from ir_lsp.source.span import Span
from ir_lsp.workspace.settings import Settings


class DocumentSnapshot(NamedTuple):
    """Offsets index `analysis.text`, which for a notebook contains all code cells."""

    analysis: Analysis
    diagnostics: Sequence[Diagnostic]  # after rule selection and ignore comments
    settings: Settings
    program: SourceText
    segment: SourceSegment  # the file or cell of the request
    encoding: str
    capabilities: Capabilities

    def get_offset(self, position: types.Position) -> int:
        return convert_position_to_offset(self.segment, position, self.encoding)

    def create_cursor(self, position: types.Position) -> Cursor:
        return Cursor(self.analysis, self.get_offset(position))

    def contains_offset(self, offset: int) -> bool:
        """Whether `offset` is in the file or cell of the request."""
        return self.program.find_segment(offset) is self.segment

    def get_position(self, offset: int) -> types.Position:
        segment = self.program.find_segment(offset)
        return types.Position(*segment.lines.get_position(offset - segment.start, self.encoding))

    def get_range(self, start: int, end: int) -> types.Range:
        return convert_range_to_location(self.program.locate_range(start, end, self.encoding)).range

    def get_span_range(self, span: Span) -> types.Range:
        """Return the range of `span`, which must be in the analyzed file."""
        return self.get_range(*span.get_offsets(self.analysis.file))

    def get_location(self, span: Span) -> types.Location:
        """Return the location of `span`, which may be in any file."""
        return convert_range_to_location(span.locate_range(self.encoding))

    def create_workspace_edit(self, edits: Iterable[Edit]) -> types.WorkspaceEdit:
        changes: dict[str, list[types.TextEdit]] = {}
        for span, text in edits:
            segment = span.locate_range().segment
            edit = types.TextEdit(self.get_location(span).range, text.replace("\n", segment.lines.line_ending))
            changes.setdefault(segment.name, []).append(edit)
        return types.WorkspaceEdit(changes=changes)


def get_file_name(uri: str) -> str:
    """The last path segment of `uri`, without the fragment that identifies a notebook cell."""
    return escape_control_characters(unquote(uri.partition("#")[0].rpartition("/")[2].removeprefix("untitled:")))


def convert_position_to_offset(segment: SourceSegment, position: types.Position, encoding: str) -> int:
    return segment.start + segment.lines.get_offset(position.line, position.character, encoding)


def convert_range_to_location(line_range: LineColumnRange) -> types.Location:
    segment, line, column, end_line, end_column = line_range
    return types.Location(segment.name, types.Range(types.Position(line, column), types.Position(end_line, end_column)))
