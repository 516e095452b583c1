"""Masks most of a large file, so that a request need not wait for the file's first analysis."""

from ir_lsp.ide.function_masking import mask_functions
from ir_lsp.source.source_text import SourceText

_MAX_UNMASKED_LENGTH = 40_000  # characters; analyzing more would cause a noticeable delay


def mask_functions_outside(program: SourceText, start: int, end: int) -> SourceText | None:
    """Mask the script functions outside the offsets `start` to `end`. Return None if too much code remains."""
    text, unmasked_length = mask_functions(
        program.text, lambda function: end < function.start() or function.end() < start
    )
    return program._replace(text=text) if unmasked_length <= _MAX_UNMASKED_LENGTH else None
