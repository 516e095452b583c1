"""The IR builders that are open. Built-ins add to the innermost, whether script or host code calls them."""

from collections.abc import Iterator
from contextlib import contextmanager


class BuilderStack:
    """A script function opens a builder for its body. Host code opens one with a `with` statement.

    A builder that host code opens is a mutable value, and must record its mutations on the heap.
    """

    def __init__(self) -> None:
        self._builders: list[object] = []

    def get_current[Builder](self, kind: type[Builder]) -> Builder | None:
        """Return the innermost builder if it is an instance of `kind`. It hides the builders around it."""
        builder = self._builders[-1] if self._builders else None
        return builder if isinstance(builder, kind) else None

    def push_builder(self, builder: object) -> None:
        self._builders.append(builder)

    def pop_builder(self) -> None:
        self._builders.pop()

    @contextmanager
    def enter_builder(self, builder: object) -> Iterator[None]:
        self.push_builder(builder)
        try:
            yield
        finally:
            self.pop_builder()
