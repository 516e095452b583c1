"""Lexical scopes."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from ir_lsp.source.span import Span

type Entry = tuple[Any, Span | None]  # a value, and where the name was bound to it

_MAX_SUGGESTABLE_NAMES = 100  # from each end of one scope


class OutOfScopeBinding(NamedTuple):
    """A binding in a script block that has ended."""

    definition: Span | None
    block: Span


class Scope:
    __slots__ = (
        "entries",
        "is_class",
        "is_module_class",
        "is_open",
        "out_of_scope",
        "parent",
        "rebound",
        "undo_log",
        "volatile",
    )

    def __init__(self, parent: Scope | None = None, entries: dict[str, Entry] | None = None) -> None:
        self.parent = parent
        self.entries: dict[str, Entry] = {} if entries is None else entries
        self.out_of_scope: dict[str, OutOfScopeBinding] = {} if parent is None else parent.out_of_scope
        self.is_class = False
        self.is_module_class = False  # the body of an `I.ir_module`
        self.is_open = False  # a star import may have bound any name
        self.rebound: set[str] = set()
        self.volatile: set[str] = set()  # names that an inner function may rebind at any time
        self.undo_log: dict[str, Entry | None] | None = None  # inside a host branch: the entries that it replaced

    def assign_entry(self, name: str, entry: Entry) -> None:
        if self.undo_log is not None:
            self.undo_log.setdefault(name, self.entries.get(name))
        self.entries[name] = entry

    def restore_entries(self, undo_log: dict[str, Entry | None]) -> dict[str, Entry]:
        """Restore the entries in `undo_log`, and return those that had replaced them."""
        assigned = {name: self.entries[name] for name in undo_log}
        for name, entry in undo_log.items():
            if entry is None:
                del self.entries[name]
            else:
                self.entries[name] = entry
        return assigned

    def find_entry(self, name: str) -> Entry | None:
        scope: Scope | None = self
        while scope is not None:
            entry = scope.entries.get(name)
            if entry is not None:
                return entry
            scope = scope.parent
        return None

    def iterate_chain(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope is not None:
            yield scope
            scope = scope.parent

    def may_hold_any_name(self) -> bool:
        return any(scope.is_open for scope in self.iterate_chain())

    def collect_suggestable_names(self) -> frozenset[str]:
        """Return the first and the latest names of each enclosing scope, so that the cost has a constant bound."""
        return frozenset(
            name
            for scope in self.iterate_chain()
            for names in (scope.entries, reversed(scope.entries))
            for name in islice(names, _MAX_SUGGESTABLE_NAMES)
        )

    def get_closure_scope(self) -> Scope:
        """Return the scope that a function defined here closes over. Python skips class bodies."""
        return next(scope for scope in self.iterate_chain() if not scope.is_class)

    def replace_value(self, name: str, value: object) -> None:
        """Bind `name` to `value` in this scope, and keep the span of its definition."""
        self.assign_entry(name, (value, self.entries.get(name, (None, None))[1]))
