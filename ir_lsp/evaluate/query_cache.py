"""Reuses results between two analyses of one file.

A *query* is a piece of evaluation, such as a function body or one statement of it. Its result and output are reused if
its key is equal, every outer value that it read has an equal fingerprint, and it had no side effect.
"""

from collections.abc import Callable, Hashable, Mapping
from operator import itemgetter
from typing import Any

from ir_lsp.evaluate.budget import Budget
from ir_lsp.evaluate.fingerprint import compute_fingerprint
from ir_lsp.evaluate.heap import Heap
from ir_lsp.evaluate.memo import MemoEntry, MemoTable
from ir_lsp.evaluate.scope import Entry, Scope
from ir_lsp.evaluate.sink import DiagnosticSink, QueryOutput
from ir_lsp.source.span import Span

type _TableRead = tuple[Callable[[str], object], str]  # a table's `get`, and the key


class Dependencies:
    """What a query read from outside."""

    __slots__ = ("names", "table_reads", "undefined_names")

    def __init__(self) -> None:
        self.names: set[str] = set()
        self.undefined_names: set[str] = set()  # the diagnostic for one depends on all names in scope
        self.table_reads: set[_TableRead] = set()

    def add_all(self, other: Dependencies) -> None:
        self.names |= other.names
        self.undefined_names |= other.undefined_names
        self.table_reads |= other.table_reads


class _Execution:
    __slots__ = ("output", "result", "step_count")

    def __init__(self, result: Any, output: QueryOutput, step_count: int) -> None:
        self.result, self.output, self.step_count = result, output, step_count


class _CachedQuery:
    """`inputs` is what `read_inputs` returned after `execution`. Slots are faster to read than tuple fields."""

    __slots__ = ("context", "execution", "inputs", "read_inputs")

    def __init__(
        self, context: object, read_inputs: Callable[[QueryBatch], object], inputs: object, execution: _Execution
    ) -> None:
        self.context, self.read_inputs, self.inputs, self.execution = context, read_inputs, inputs, execution


class QueryCache:
    def __init__(
        self,
        memo_table: MemoTable | None,
        sink: DiagnosticSink,
        heap: Heap,
        budget: Budget,
        get_scope: Callable[[], Scope],
    ) -> None:
        """`memo_table` holds the results of the previous analysis. With None, nothing is stored."""
        self._memo_table = memo_table
        self._sink, self._heap, self._budget, self._get_scope = sink, heap, budget, get_scope
        self.dependencies = Dependencies()  # of the current query

    @property
    def is_enabled(self) -> bool:
        return self._memo_table is not None

    def intern_value[T](self, span: Span, key: object, factory: Callable[[], T]) -> T:
        """Return the object cached at `span` if `key` is unchanged; otherwise cache and return `factory()`.

        This is a query without dependencies: `factory` must not evaluate code. It preserves the identity of a
        variable, so that the queries that read the variable stay valid.
        """
        if self._memo_table is None:
            return factory()
        entry = self._memo_table.get_entry(span)
        if entry.key != key:
            entry.value, entry.key = factory(), key
        value: T = entry.value
        return value

    def run_query[T](self, query_id: Hashable, key: object, compute: Callable[[], T]) -> T:
        """Return `compute()`, or its previous result. It has a budget and an error count of its own.

        `query_id` locates the entry. `key` holds the syntax and every input that is not read through a scope or
        `read_tracked`. `compute` must not modify the current scope, and its result must be immutable.
        """
        if self._memo_table is not None:
            return self.begin_batch(None).run_query((query_id,), key, compute)
        execution, dependencies, _ = self._execute_query(None, compute, ())
        self.dependencies.add_all(dependencies)
        self._sink.replay_output(execution.output)
        self._budget.step_count += execution.step_count
        result: T = execution.result
        return result

    def begin_batch(self, shared_key: object) -> QueryBatch:
        """Start a sequence of queries in the current scope, which all depend on `shared_key`."""
        return QueryBatch(self, (shared_key, self._sink.caught_errors, self._heap.is_conditional, self._budget.depth))

    def read_tracked[T](self, table: Mapping[str, T], name: str) -> T | None:
        """Return `table.get(name)`, on which the current query then depends. `table` must be interned."""
        self.dependencies.table_reads.add((table.get, name))
        return table.get(name)

    def _execute_query(
        self, memo_table: MemoTable | None, compute: Callable[..., object], args: tuple[object, ...]
    ) -> tuple[_Execution, Dependencies, bool]:
        """Run `compute(*args)` in isolation. The last item of the result says whether it had side effects."""
        outer = self._memo_table, self.dependencies
        self._memo_table, self.dependencies = memo_table, Dependencies()
        if memo_table is not None:
            memo_table.begin_run()
        # Context managers would double the cost of a query on one statement.
        sink, heap, budget = self._sink, self._heap, self._budget
        sink_state, heap_state, budget_state = sink.begin_query(), heap.begin_query(), budget.begin_query()
        try:
            result, dependencies = compute(*args), self.dependencies
        finally:
            self._memo_table, self.dependencies = outer
            output, step_count = sink.end_query(sink_state), budget.end_query(budget_state)
            has_side_effects = heap.end_query(heap_state)
        if memo_table is not None:
            memo_table.finish_run()
        return _Execution(result, output, step_count), dependencies, has_side_effects


class QueryBatch(dict[Hashable, object]):
    """Queries that share the fingerprints of their inputs, so that validating one takes a few dictionary reads.

    The items are those fingerprints, by name or table read. The caller must remove or replace an item whenever the
    scope or the table changes between two queries.
    """

    __slots__ = ("_cache", "_context", "_dependencies", "_scope", "is_volatile")

    def __init__(self, cache: QueryCache, context: object) -> None:
        self._cache, self._context = cache, context
        self._dependencies, self._scope = cache.dependencies, cache._get_scope()
        self.is_volatile = False  # `compute` sets it to prevent reuse of its result

    def run_query[T](self, query_id: Hashable, key: object, compute: Callable[..., T], *args: object) -> T:
        """Return `compute(*args)`, or its previous result. Unlike `QueryCache.run_query`, it may not be isolated."""
        cache = self._cache
        if cache._memo_table is None:
            return compute(*args)
        entry = cache._memo_table.get_entry(query_id)
        cached: _CachedQuery = entry.value
        if entry.key == key and cached.context == self._context and cached.read_inputs(self) == cached.inputs:
            execution = cached.execution
        else:
            execution = self._recompute_entry(entry, key, compute, args)
        cache._sink.replay_output(execution.output)
        cache._budget.step_count += execution.step_count
        result: T = execution.result
        return result

    def invalidate_table_read(self, table: Mapping[str, object], name: str) -> None:
        self.pop((table.get, name), None)

    def _recompute_entry(
        self, entry: MemoEntry, key: object, compute: Callable[..., object], args: tuple[object, ...]
    ) -> _Execution:
        entry.key, entry.nested_table, self.is_volatile = entry, entry.nested_table or MemoTable(), False
        execution, dependencies, has_side_effects = self._cache._execute_query(entry.nested_table, compute, args)
        if has_side_effects:
            self.clear()
        if has_side_effects or self.is_volatile:
            self._dependencies.add_all(dependencies)
            return execution
        input_keys: list[Hashable] = [*dependencies.names, *dependencies.table_reads]
        if dependencies.undefined_names:
            input_keys.append(frozenset(dependencies.undefined_names))
        read_inputs = itemgetter(*input_keys) if input_keys else _read_no_inputs
        entry.key, entry.value = key, _CachedQuery(self._context, read_inputs, read_inputs(self), execution)
        return execution

    def __missing__(self, input_key: str | _TableRead | frozenset[str]) -> object:
        """Fingerprint an input, and make the enclosing query depend on it."""
        dependencies, scope = self._dependencies, self._scope
        if isinstance(input_key, str):
            dependencies.names.add(input_key)
            value = compute_entry_fingerprint(scope.find_entry(input_key))
        elif isinstance(input_key, tuple):
            dependencies.table_reads.add(input_key)
            value = input_key[0](input_key[1])
        else:  # undefined names; not stored, as any binding may change the result
            dependencies.undefined_names |= input_key
            out_of_scope = {name: scope.out_of_scope.get(name) for name in input_key}
            return out_of_scope, scope.collect_suggestable_names(), scope.may_hold_any_name()
        self[input_key] = value
        return value


def compute_entry_fingerprint(binding: Entry | None) -> object:
    return binding and (compute_fingerprint(binding[0]), binding[1])


def _read_no_inputs(batch: QueryBatch) -> None:
    pass
