"""Applies the client's changes to scripts and cells. pygls is not used, as it splits lines at form feed and U+2028."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lsprotocol import types

from ir_lsp.source.line_index import LineIndex


class TextDocument(NamedTuple):
    """A script or a cell."""

    uri: str
    version: int
    lines: LineIndex
    is_python: bool = True

    def apply_changes(
        self, version: int, changes: Iterable[types.TextDocumentContentChangeEvent], encoding: str
    ) -> TextDocument:
        lines = self.lines
        for change in changes:
            if isinstance(change, types.TextDocumentContentChangePartial):
                positions = (change.range.start, change.range.end)
                start, end = sorted(
                    lines.get_offset(position.line, position.character, encoding) for position in positions
                )
                lines = lines.replace_range(start, end, change.text)
            else:
                lines = LineIndex(change.text)
        return TextDocument(self.uri, version, lines, self.is_python)


def create_text_document(item: types.TextDocumentItem) -> TextDocument:
    return TextDocument(item.uri, item.version, LineIndex(item.text), item.language_id == "python")


def create_cell_documents(
    cells: Iterable[types.NotebookCell], items: Iterable[types.TextDocumentItem]
) -> list[TextDocument]:
    return _order_cells(cells, map(create_text_document, items))


def apply_cell_changes(
    cells: Sequence[TextDocument], change: types.NotebookDocumentCellChanges, encoding: str
) -> list[TextDocument]:
    texts = list(cells)
    if change.structure:
        splice = change.structure.array
        known = [
            *cells,
            *map(create_text_document, change.structure.did_open or ()),
        ]  # a cell that moves is not opened again
        texts[splice.start : splice.start + splice.delete_count] = _order_cells(splice.cells or (), known)
    for content in change.text_content or ():
        uri, version = content.document.uri, content.document.version
        texts = [text.apply_changes(version, content.changes, encoding) if text.uri == uri else text for text in texts]
    return texts


def _order_cells(cells: Iterable[types.NotebookCell], texts: Iterable[TextDocument]) -> list[TextDocument]:
    by_uri = {text.uri: text for text in texts}
    return [
        by_uri.get(cell.document) or TextDocument(cell.document, 0, LineIndex(""), is_python=False) for cell in cells
    ]
