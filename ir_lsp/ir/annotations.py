"""The attributes of a function, a block or a loop, with the source span of each key."""

from collections.abc import Mapping

from ir_lsp.source.span import Span


class AnnotationDict[T](dict[str, T]):
    __slots__ = ("origins",)

    def __init__(self) -> None:
        super().__init__()
        self.origins: dict[str, Span] = {}

    def add_entry(self, key: str, value: T, origin: Span) -> None:
        self[key], self.origins[key] = value, origin


def get_key_origin(annotations: Mapping[str, object], key: str) -> Span | None:
    """Return the span of `key` in the source, or None if a schedule primitive set or copied it."""
    return annotations.origins.get(key) if isinstance(annotations, AnnotationDict) else None
