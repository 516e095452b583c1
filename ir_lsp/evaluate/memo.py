"""The storage of the query cache, which persists from one analysis of a file to the next."""

from collections.abc import Hashable
from typing import Any


class MemoEntry:
    """A cached value, the key that it was computed from, and the table of the queries nested in it."""

    __slots__ = ("key", "nested_table", "value")

    def __init__(self) -> None:
        self.key: object = self  # equal to no real key
        self.value: Any = None
        self.nested_table: MemoTable | None = None


class MemoTable:
    """The entries of one query. An entry that a run does not access is dropped when the run finishes."""

    __slots__ = ("_current", "_previous", "_visit_counts")

    def __init__(self) -> None:
        self._current: dict[Hashable, MemoEntry] = {}
        self._previous: dict[Hashable, MemoEntry] = {}
        self._visit_counts: dict[Hashable, int] = {}

    def begin_run(self) -> None:
        self._previous.update(self._current)  # not empty only if the last evaluation was cancelled
        self._current, self._visit_counts = {}, {}

    def finish_run(self) -> None:
        self._previous, self._visit_counts = {}, {}

    def get_entry(self, entry_id: Hashable) -> MemoEntry:
        """Return the entry for `entry_id`. Each repeated access in one run, as in a loop, gets a separate entry."""
        if entry_id in self._current:
            visit_count = self._visit_counts[entry_id] = self._visit_counts.get(entry_id, 0) + 1
            entry_id = (visit_count, entry_id)
        entry = self._current[entry_id] = self._previous.get(entry_id) or MemoEntry()
        return entry
