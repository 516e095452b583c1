"""The identity of a file, and ranges that are qualified by it."""

from typing import NamedTuple

from ir_lsp.source.source_text import SourceText


class File:
    """A script or a notebook. It compares by identity, and sorts by `name`.

    `SourceDatabase` interns one for each name and sets its text. The identity outlives every edit, and exists even if
    the file does not.
    """

    __slots__ = ("_source", "name")

    def __init__(self, name: str, source: SourceText | None = None) -> None:
        self.name = name  # a path or a URI
        self._source = source

    @property
    def source(self) -> SourceText:
        """The current text. Raises `LookupError` if the file is missing or closed."""
        if self._source is None:
            raise LookupError(f"{self.name} is missing or closed")
        return self._source

    def set_source(self, source: SourceText | None) -> None:
        self._source = source

    def __lt__(self, other: File) -> bool:
        return self.name < other.name

    def __repr__(self) -> str:
        return f"File({self.name!r})"


class FileRange(NamedTuple):
    """A half-open range of code points in `file.source.text`. Ranges sort by file, then in document order."""

    file: File
    start: int
    end: int


class FileMismatchError(ValueError):
    """A span was used with a file or a text that it does not belong to."""
