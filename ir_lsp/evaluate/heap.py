"""Tracks mutable values: when each was created, whether a mutation of it is certain, and which have escaped."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


class Heap:
    """Orders mutable values by creation time: a counter that advances whenever one is created.

    A mutation is a *strong update* if the value was created inside the current unknown branch: it then happens exactly
    once for that value. Any other mutation may or may not happen, so the caller must make the value unknown.
    """

    def __init__(self, escape_value: Callable[[Any], None], invalidated_item: object) -> None:
        """`escape_value` handles a value that is no Python data. `invalidated_item` fills a container that escaped."""
        self._escape_value, self._invalidated_item = escape_value, invalidated_item
        self._time = 0
        self._query_start_time = 0
        self._branch_entry_time = 0
        self._container_times: dict[int, tuple[int, object]] = {}  # by id; the reference keeps the id unique
        self.is_conditional = False  # under host control flow that is unknown
        self._has_side_effects = False  # the current query modified something that outlives it
        self.escaping_functions: set[object] = set()  # those that the current `escape_values` has visited

    def create_timestamp(self) -> int:
        """Return the creation time for a new mutable value."""
        self._time += 1
        return self._time

    def is_created_in_branch(self, created_at: int) -> bool:
        """Whether the current code is certain to run once the value of `created_at` exists."""
        return created_at > self._branch_entry_time

    @property
    def is_certain(self) -> bool:
        """Whether the current code runs whenever the current query's function or statement does."""
        return self._branch_entry_time <= self._query_start_time

    @property
    def is_unconditional(self) -> bool:
        """Whether the current code runs whenever the module does."""
        return self._branch_entry_time == 0

    # Mutation

    def record_mutation(self, created_at: int) -> bool:
        """Record a mutation of the value created at `created_at`. Return True if it is a strong update."""
        if created_at <= self._query_start_time:
            self._has_side_effects = True
        return created_at > self._branch_entry_time

    def record_side_effect(self) -> None:
        """Prevent reuse of the current query, which modifies or reads state that the query cache does not track."""
        self._has_side_effects = True

    def track_container[Container](self, container: Container) -> Container:
        """Register a new list or dictionary, so that it can have strong updates."""
        self._container_times[id(container)] = (self.create_timestamp(), container)
        return container

    def record_container_mutation(self, container: object) -> bool:
        return self.record_mutation(self._container_times.get(id(container), (0,))[0])

    def escape_values(self, *values: object, invalidate_containers: bool = True) -> None:
        """Mark `values` as escaped to unanalyzed code. With `invalidate_containers`, lists and dicts become unknown."""
        pending, visited = list(values), set()
        while pending:
            value = pending.pop()
            if value is None or isinstance(value, int | str | float) or id(value) in visited:
                continue
            visited.add(id(value))
            if isinstance(value, tuple | list | dict):
                pending += value.values() if isinstance(value, dict) else value
                if invalidate_containers and not isinstance(value, tuple):
                    self._invalidate_container(value)
            else:
                self._escape_value(value)

    def _invalidate_container(self, container: list[object] | dict[object, object]) -> None:
        item = self._invalidated_item
        if next(iter(container), None) is item:
            return
        self.record_container_mutation(container)
        container.clear()
        if isinstance(container, list):
            container.append(item)
        else:
            container[item] = item

    # Control flow

    @contextmanager
    def enter_unknown_branch(self, is_conditional: bool = True) -> Iterator[None]:
        """Evaluate code that may run any number of times, or not at all.

        `is_conditional` is False for a function that is checked on its own: no condition guards it.
        """
        with self.preserve_branch():
            self._branch_entry_time, self.is_conditional = self._time, is_conditional
            yield

    @contextmanager
    def preserve_branch(self) -> Iterator[None]:
        """Evaluate a function or a loop. An early exit inside it does not affect the code after it."""
        outer = self._branch_entry_time, self.is_conditional
        try:
            yield
        finally:
            self._branch_entry_time, self.is_conditional = outer

    def record_possible_exit(self, observed_before: int) -> None:
        """Record that the rest of a function or loop may not run, for values created up to `observed_before`."""
        self._branch_entry_time = max(self._branch_entry_time, observed_before)

    def begin_query(self) -> tuple[int, bool]:
        """Start a nested query. Return the state to pass to `end_query`."""
        outer = self._query_start_time, self._has_side_effects
        self._query_start_time, self._has_side_effects = self._time, False
        return outer

    def end_query(self, outer: tuple[int, bool]) -> bool:
        """Return whether the nested query had side effects, which are those of the enclosing query too."""
        has_side_effects = self._has_side_effects
        self._query_start_time, self._has_side_effects = outer[0], outer[1] or has_side_effects
        return has_side_effects
