"""Inlay hints."""

from typing import NamedTuple

from ir_lsp.analysis.file_analyzer import Analysis
from ir_lsp.evaluate.semantic_index import EntryKind


class InlayHint(NamedTuple):
    offset: int
    label: str


def compute_inlay_hints(analysis: Analysis, start: int, end: int) -> list[InlayHint]:
    """Return the hints between the offsets `start` and `end`.

    Code that is evaluated several times has a hint only if all evaluations produce the same label.
    """
    labels: dict[int, set[str]] = {}
    for entry in analysis.get_entries_between(start, end):
        offset = entry.span.get_offsets(analysis.file)[1]
        if entry.kind is EntryKind.HINT and callable(entry.value) and start <= offset <= end:
            labels.setdefault(offset, set()).add(entry.value())
    return [
        InlayHint(offset, candidates.pop())
        for offset, candidates in sorted(labels.items())
        if len(candidates) == 1 and "" not in candidates
    ]
