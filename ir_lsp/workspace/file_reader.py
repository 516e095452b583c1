"""Reads scripts and notebooks from bytes."""

import json
import tokenize
from pathlib import Path
from typing import BinaryIO

from ir_lsp.source.line_index import LineIndex
from ir_lsp.source.source_text import SourceText, make_script_source
lazy from ir_lsp.workspace.notebook import Cell, join_notebook_cells

MAX_FILE_SIZE = 32_000_000  # bytes on disk, characters in an editor
TOO_LARGE_MESSAGE = f"it is larger than the limit of {MAX_FILE_SIZE // 1_000_000} MB"
NOTEBOOK_SUFFIX = ".ipynb"


class FileAccessError(Exception):
    """A file cannot be read, decoded, edited or written. The message states the reason."""


def read_file_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            return read_stream_bytes(stream)
    except OSError as error:
        raise FileAccessError(error.strerror) from None


def read_stream_bytes(stream: BinaryIO) -> bytes:
    data = stream.read(MAX_FILE_SIZE + 1)
    if len(data) > MAX_FILE_SIZE:
        raise FileAccessError(TOO_LARGE_MESSAGE)
    return data


def decode_source(data: bytes, name: str) -> SourceText:
    if name.lower().endswith(NOTEBOOK_SUFFIX):
        return _decode_notebook(data, name)
    try:
        return make_script_source(name, LineIndex(data.decode(detect_script_encoding(data))))
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise FileAccessError(f"Python could not decode it: {error}") from None


def detect_script_encoding(data: bytes) -> str:
    """Return the codec with which Python decodes the script `data`. It is `utf-8-sig` if `data` has a BOM."""
    return tokenize.detect_encoding(iter(data.splitlines(keepends=True)).__next__)[0]


def _decode_notebook(data: bytes, name: str) -> SourceText:
    try:
        cells = [
            Cell(name, number, LineIndex("".join(cell["source"])))
            for number, cell in enumerate(json.loads(data)["cells"], 1)
            if cell["cell_type"] == "code"
        ]
    except (ValueError, RecursionError) as error:
        raise FileAccessError(f"it is not valid JSON: {error}") from None
    except KeyError, TypeError:
        raise FileAccessError("it is not a Jupyter notebook of format 4") from None
    return join_notebook_cells(cells)
