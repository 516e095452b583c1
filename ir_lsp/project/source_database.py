"""The source database: the one owner of each file's identity, current text and parser."""

from collections.abc import Callable

from ir_lsp.source.file import File
from ir_lsp.source.source_text import SourceText
from ir_lsp.syntax.parser import Parser, Tree


class SourceDatabase:
    """Parsing a changed text moves the file's lines, so no analysis that has read the file may be running then."""

    def __init__(self) -> None:
        self._files: dict[str, File] = {}
        self._parsers: dict[File, Parser] = {}

    def intern_file(self, name: str) -> File:
        """Return the one `File` with this `name`, a path or a URI. The file need not exist."""
        if name not in self._files:
            self._files[name] = File(name)
        return self._files[name]

    def update_file(self, name: str, source: SourceText) -> File:
        """Make `source` the current text of the file `name`. Its spans are stale until the next `parse_file`."""
        file = self.intern_file(name)
        file.set_source(source)
        return file

    def parse_file(self, file: File, checkpoint: Callable[[], None] = lambda: None) -> Tree:
        """Return the tree of the current text of `file`, reparsing only the lines that changed since the last call."""
        text = file.source.text
        if file not in self._parsers:
            self._parsers[file] = Parser(file)
        return self._parsers[file].parse_text(text, checkpoint)

    def discard_parser(self, file: File) -> None:
        """Make the next `parse_file` start from an empty state."""
        self._parsers.pop(file, None)

    def close_file(self, file: File) -> None:
        """Release the text and the tree of `file`. It keeps its identity."""
        self.discard_parser(file)
        file.set_source(None)
