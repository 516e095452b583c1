"""Applies edits to the text that they were computed for, and to no other."""

from collections.abc import Iterable
from typing import NamedTuple

from ir_lsp.diagnostics.diagnostic import Edit
from ir_lsp.source.file import File, FileMismatchError
from ir_lsp.source.span import LogicalLine


class Replacement(NamedTuple):
    """An edit whose span has been resolved to offsets."""

    start: int
    end: int
    text: str


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """Return `text` after `edits`, which must not overlap.

    Raises `FileMismatchError` unless all the edits are in one file, and `text` is the current text of that file.
    """
    edits = list(edits)
    if not edits:
        return text
    file = _get_edited_file(edits[0], text)
    return replace_ranges(text, [Replacement(*span.get_offsets(file), new_text) for span, new_text in edits])


def sort_replacements(replacements: Iterable[Replacement]) -> list[Replacement]:
    """Return `replacements` in document order. Insertions at the same offset keep their order."""
    return sorted(replacements, key=lambda replacement: (replacement.start, replacement.end))


def replace_ranges(text: str, replacements: Iterable[Replacement], line_ending: str = "\n") -> str:
    """Return `text` after `replacements`, which must not overlap. Each inserted newline becomes `line_ending`."""
    pieces: list[str] = []
    position = 0
    for start, end, new_text in sort_replacements(replacements):
        pieces += (text[position:start], new_text.replace("\n", line_ending))
        position = end
    return "".join(pieces) + text[position:]


def transfer_edits(edits: Iterable[Edit], file: File) -> list[Edit]:
    """Return `edits`, which were computed on a copy of the text of `file`, as edits of `file`.

    Raises `FileMismatchError` if the two texts differ.
    """
    transferred = []
    for edit in edits:
        _get_edited_file(edit, file.source.text)
        line = edit.span.line
        transferred.append(Edit(edit.span._replace(line=LogicalLine(file, line.text, line.offset)), edit.text))
    return transferred


def _get_edited_file(edit: Edit, expected_text: str) -> File:
    file = edit.span.line.file
    if file.source.text != expected_text:
        raise FileMismatchError(f"an edit of {file.name} was applied to a text other than that file's current text")
    return file
