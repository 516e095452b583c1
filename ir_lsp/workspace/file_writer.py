"""Applies edits to the bytes of a script or a notebook, keeping every byte that no edit touches."""

import codecs
import json
import re
from collections.abc import Sequence

from ir_lsp.diagnostics.diagnostic import Edit
from ir_lsp.diagnostics.edits import Replacement, replace_ranges, sort_replacements
from ir_lsp.source.file import File
from ir_lsp.source.source_text import SourceSegment
from ir_lsp.workspace.file_reader import FileAccessError, detect_script_encoding

_JSON_STRING = re.compile(r'("(?:[^"\\]|\\.)*")(\s*:)?')


def apply_edits_to_bytes(data: bytes, file: File, edits: Sequence[Edit]) -> bytes:
    """Return `data` after `edits`. `file.source` must have been decoded from `data`.

    Raises `FileAccessError` if the result cannot be encoded, and `FileMismatchError` if an edit is in another file.
    """
    program = file.source
    edits_by_cell: dict[int | None, list[Replacement]] = {}
    for edit in edits:
        start, end = edit.span.get_offsets(file)
        segment = program.find_segment(start)
        if not can_apply_edit(edit):
            raise FileAccessError(
                f"cell {segment.cell} needs a multi-line edit; remove its prompts or common indentation"
            )
        edits_by_cell.setdefault(segment.cell, []).append(
            Replacement(start - segment.start, end - segment.start, edit.text)
        )
    texts = {
        segment.cell: replace_ranges(segment.lines.text, edits_by_cell[segment.cell], segment.lines.line_ending)
        for segment in program.segments
        if segment.cell in edits_by_cell
    }
    if not texts:
        return data
    try:
        return (
            _edit_script(data, program.segments[0], edits_by_cell[None], texts[None])
            if None in texts
            else _replace_cell_sources(data, texts)
        )
    except UnicodeError as error:
        raise FileAccessError(f"the edited text cannot be encoded: {error}") from None


def can_apply_edit(edit: Edit) -> bool:
    """False if `edit` adds a line to a cell with prompts or a common indentation, which the new line would lack."""
    file, start, _ = edit.span.range
    segment = file.source.find_segment(start)
    if "\n" not in edit.text or segment.cell is None:
        return True
    text = segment.lines.text  # `workspace.notebook` masks each such prefix with a form feed
    return file.source.text.count("\f", segment.start, segment.start + len(text)) <= text.count("\f")


def _edit_script(data: bytes, segment: SourceSegment, replacements: Sequence[Replacement], edited_text: str) -> bytes:
    encoding = detect_script_encoding(data)
    if segment.lines.text.encode(encoding, "replace") == data:
        return edited_text.encode(encoding)
    # The encoding has several byte sequences for one character, as cp932 has, so only the edits are encoded.
    decoder = codecs.getincrementaldecoder(encoding)()
    byte_offsets = [0]
    for end in range(1, len(data) + 1):
        byte_offsets += [end] * len(decoder.decode(data[end - 1 : end], final=end == len(data)))
    pieces: list[bytes] = []
    position = 0
    for start, end, text in sort_replacements(replacements):
        start, end = byte_offsets[start], byte_offsets[end]
        pieces += (data[position:start], text.replace("\n", segment.lines.line_ending).encode(encoding))
        position = end
    result = b"".join(pieces) + data[position:]
    if result.decode(encoding) != edited_text:
        raise UnicodeError(f"an edit would change the shift state of {encoding}")
    return result


def _replace_cell_sources(data: bytes, texts: dict[int | None, str]) -> bytes:
    """Replace the source of each cell in `texts`, by cell number, preserving all other bytes of `data`.

    The sources are located by parsing the JSON with each string value replaced by its offset range.
    """
    encoding = json.detect_encoding(data)
    raw = data.decode(encoding)
    is_ascii = raw.isascii()
    skeleton = json.loads(
        _JSON_STRING.sub(lambda match: match[0] if match[2] else f'"{match.start()}:{match.end()}"', raw)
    )
    for number, cell in reversed(list(enumerate(skeleton["cells"], 1))):
        if number not in texts:
            continue
        is_list = isinstance(cell["source"], list)
        spans = [
            tuple(map(int, offset_range.split(":")))
            for offset_range in (cell["source"] if is_list else [cell["source"]])
        ]
        original_literals = {json.loads(raw[start:end]): raw[start:end] for start, end in spans}
        lines = re.findall(r"[^\n]*\n|[^\n]+", texts[number]) if is_list else [texts[number]]
        before = raw[: spans[0][0]]
        separator = "," + before[len(before.rstrip()) :]
        literals = separator.join(
            original_literals.get(line) or json.dumps(line, ensure_ascii=is_ascii) for line in lines
        )
        raw = before + literals + raw[spans[-1][1] :]
    return raw.encode(encoding)
