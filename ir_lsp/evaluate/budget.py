"""Bounds the work of following calls and loops, and lets the caller cancel an analysis."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import Context

from ir_lsp.evaluate import limits

type Checkpoint = Callable[[int], None]  # receives the offset reached, and may raise a BaseException to cancel

_STEPS_PER_CHECKPOINT = 16


class Budget:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        self._step_limit = limits.MAX_STEPS
        self.step_count = 0  # statements and iterations of the current query
        self.depth = 0  # of the calls and loops that are being followed

    def count_step(self, offset: int) -> None:
        self.step_count += 1
        if self.step_count % _STEPS_PER_CHECKPOINT == 1:
            Context().run(self._checkpoint, offset)  # it may analyze another file, which has its own limit listener

    @property
    def is_exhausted(self) -> bool:
        return self.depth > 0 and (self.step_count > self._step_limit or self.depth > limits.MAX_CALL_DEPTH)

    @contextmanager
    def enter_call(self) -> Iterator[None]:
        """Follow a call or a loop. The outermost one gets a new budget."""
        if self.depth == 0:
            self._step_limit = self.step_count + limits.MAX_STEPS
        self.depth += 1
        try:
            yield
        finally:
            self.depth -= 1

    def begin_query(self) -> tuple[int, int]:
        """Give a nested query its own budget, so that its result is cacheable. Return the state for `end_query`."""
        outer = self.step_count, self._step_limit
        self.step_count, self._step_limit = 0, limits.MAX_STEPS
        return outer

    def end_query(self, outer: tuple[int, int]) -> int:
        """Return the step count of the nested query."""
        step_count = self.step_count
        self.step_count, self._step_limit = outer
        return step_count
