"""Finds the range of a text that an edit changed, and the lines that can be reused."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ir_lsp.syntax.line_entry import LineEntry

_CHUNK_SIZE = 1 << 14


class TextChange(NamedTuple):
    start: int
    end: int  # in the new text
    length_delta: int


def _find_common_length(limit: int, is_equal: Callable[[int, int], bool]) -> int:
    """Return the greatest length up to `limit` for which `is_equal` holds, halving the stride at each mismatch."""
    length, stride = 0, _CHUNK_SIZE
    while stride:
        if length + stride <= limit and is_equal(length, length + stride):
            length += stride
        else:
            stride //= 2
    return length


def find_change(old: str, new: str) -> TextChange:
    """Return the range between the common prefix and the common suffix of `old` and `new`."""
    old_size, new_size = len(old), len(new)
    shorter = min(old_size, new_size)
    prefix = _find_common_length(shorter, lambda low, high: new.startswith(old[low:high], low))
    suffix = _find_common_length(
        shorter - prefix, lambda low, high: new.startswith(old[old_size - high : old_size - low], new_size - high)
    )
    return TextChange(prefix, new_size - suffix, new_size - old_size)


def find_entry_index(entries: Sequence[LineEntry], offset: int) -> int:
    """Return the index of the first entry that ends at or after `offset`."""
    return bisect_left(entries, offset, key=lambda entry: entry.line.offset + len(entry.line.text))


class ReusableLines:
    """Matches rescanned lines, in order, to the old entries from `first` on.

    Two distant edits, as from a rename, produce one wide change in which most lines are unchanged.
    """

    def __init__(self, entries: Sequence[LineEntry], first: int, change: TextChange) -> None:
        self._entries = entries
        self._change = change
        self._next = first
        self._stop = find_entry_index(entries, change.end - change.length_delta + 1)
        self._unique: dict[str, int] = {}  # the entry index of each text, or -1 if the text recurs
        for index in range(first, self._stop):
            text = entries[index].line.text
            self._unique[text] = -1 if text in self._unique else index

    def find_shifted_index(self, offset: int, indent: str) -> int | None:
        """Return the index of the unmatched entry that the change's `length_delta` moves to `offset`, or None."""
        offset -= self._change.length_delta
        index = find_entry_index(self._entries, offset + 1)
        if not self._next <= index < len(self._entries):
            return None
        entry = self._entries[index]
        return index if entry.line.offset == offset and entry.indent == indent else None

    def take_entry(self, offset: int, indent: str, text: str) -> LineEntry | None:
        """Return the old entry that matches the rescanned line, or None. Each entry is returned at most once."""
        if self._next == len(self._entries):
            return None
        next_index = self._next if self._next < self._stop else -1
        index = next(
            (
                candidate
                for candidate in (next_index, self._unique.get(text, -1))
                if self._matches_entry(candidate, indent, text)
            ),
            None,
        )
        if index is None:
            # The change may start inside the old line: `x = 2` typed above `x = 3`.
            index = self.find_shifted_index(offset, indent)
            if index is None or not self._matches_entry(index, indent, text):
                return None
        self._next = index + 1
        return self._entries[index]

    def _matches_entry(self, index: int, indent: str, text: str) -> bool:
        return index >= self._next and self._entries[index].line.text == text and self._entries[index].indent == indent
