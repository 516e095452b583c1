"""Reuses the results of the unchanged statements of a script function."""

from collections.abc import Callable, Hashable
from typing import Protocol

from ir_lsp.evaluate.functions import Function
from ir_lsp.evaluate.protocols import Evaluator
from ir_lsp.evaluate.query_cache import QueryBatch, compute_entry_fingerprint
from ir_lsp.evaluate.scope import Entry, Scope
from ir_lsp.syntax import tree

type ExecuteStatement = Callable[[tree.Stmt], object]

_CACHEABLE_STATEMENTS = frozenset({tree.Assign, tree.AnnAssign, tree.ExprStmt, tree.Return})
_VOLATILE_TYPES = (list, dict, tuple, Function)  # may be mutated later, or may reference the scope of this run


class ReplayableBuilder[State, Item](Protocol):
    """A builder that a simple statement modifies only by replacing the immutable `state` and appending to `items`."""

    state: State
    items: list[Item]


class StatementCache[State, Item]:
    """Runs each simple statement as a query, and replays its effects on the scope and on `builder`."""

    def __init__(self, ev: Evaluator, builder: ReplayableBuilder[State, Item], shared_key: object) -> None:
        """`shared_key` holds every input of a statement other than the scope and `builder.state`."""
        self._ev, self._builder, self._shared_key = ev, builder, shared_key
        self._is_recording = False

    def run_suite(self, suite: tree.Suite, execute: ExecuteStatement) -> None:
        """Apply the effects of `suite`. `execute` is called for each statement that has no valid cache entry."""
        ev, builder = self._ev, self._builder
        if not ev.cache.is_enabled or self._is_recording:
            for statement in suite:
                execute(statement)
            return
        batch, record, entries = ev.cache.begin_batch(self._shared_key), self._record_statement, ev.scope.entries
        for statement in suite:
            if type(statement) in _CACHEABLE_STATEMENTS:
                builder.state, bound, fingerprints, items = batch.run_query(
                    statement, builder.state, record, statement, execute, batch
                )
                entries.update(bound)
                batch.update(fingerprints)
                builder.items += items
            else:
                execute(statement)
                batch.clear()

    def _record_statement(
        self, statement: tree.Stmt, execute: ExecuteStatement, batch: QueryBatch
    ) -> tuple[State, dict[str, Entry], dict[Hashable, object], list[Item]]:
        """Execute `statement`, and return its effects instead of applying them to the scope and `builder.items`."""
        ev, builder = self._ev, self._builder
        scope, outer_items = Scope(ev.scope), builder.items
        builder.items = items = outer_items[:0]
        self._is_recording = True
        try:
            with ev.enter_scope(scope):
                execute(statement)
        finally:
            builder.items, self._is_recording = outer_items, False
        # The diagnostic for an undefined name depends on the state of the interpreter, which is in no cache key.
        batch.is_volatile = bool(ev.cache.dependencies.undefined_names) or any(
            isinstance(value, _VOLATILE_TYPES) for value, _ in scope.entries.values()
        )
        fingerprints: dict[Hashable, object] = {
            name: compute_entry_fingerprint(entry) for name, entry in scope.entries.items()
        }
        return builder.state, scope.entries, fingerprints, items
