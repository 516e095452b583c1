"""The definitions, uses and values that evaluation records for the editor features."""

from collections.abc import Iterator
from enum import Enum
from itertools import chain
from typing import Any, NamedTuple

from ir_lsp.source.span import LogicalLine, Span


class EntryKind(Enum):
    DEFINITION = "definition"  # a name is bound to the value
    USE = "use"  # a name is read, also inside a string or after `cls.`
    RESULT = "result"  # an attribute, a subscript or a call returned the value
    SCOPE = "scope"  # the statement opens a scope; the value is its names with their entries
    SCRIPT = "script"  # the function's body is script, and the value is the class that builds it
    HINT = "hint"  # the value is a function that returns the label of an inlay hint, shown after the span


class SemanticEntry(NamedTuple):
    span: Span
    kind: EntryKind
    value: Any
    definition: Span | None = None  # for a use, where the name was bound


class SemanticIndex:
    """A tree of indexes, so that a cached query contributes its entries in constant time.

    Code that is evaluated several times has one entry for each evaluation.
    """

    __slots__ = ("_merged_entries", "by_line", "nested_indexes")

    def __init__(self) -> None:
        self.by_line: dict[LogicalLine, list[SemanticEntry]] = {}
        self.nested_indexes: list[SemanticIndex] = []
        self._merged_entries: dict[LogicalLine, list[SemanticEntry]] | None = None

    def add_entry(self, entry: SemanticEntry) -> None:
        self.by_line.setdefault(entry.span.line, []).append(entry)

    def get_entries(self, *lines: LogicalLine) -> list[SemanticEntry]:
        """Return the entries on `lines`. Evaluation must have finished."""
        index = self._get_merged_entries()
        return [entry for line in lines for entry in index.get(line, ())]

    def __iter__(self) -> Iterator[SemanticEntry]:
        return chain.from_iterable(self._get_merged_entries().values())

    def _get_merged_entries(self) -> dict[LogicalLine, list[SemanticEntry]]:
        """Return the entries by line, including those of nested indexes. The result is cached."""
        if not self.nested_indexes:
            return self.by_line
        if self._merged_entries is None:
            index = self._merged_entries = dict(self.by_line)
            for nested_index in self.nested_indexes:
                added = nested_index._get_merged_entries()
                shared = [(line, index[line] + added[line]) for line in added.keys() & index.keys()]
                index.update(added)
                index.update(shared)
        return self._merged_entries
