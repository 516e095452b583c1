"""Finds the syntax nodes that use an identifier near the two ends of a file, at a cost independent of its length."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from ir_lsp.source.span import LogicalLine
from ir_lsp.syntax import tree
from ir_lsp.syntax.parser import Tree
from ir_lsp.syntax.walk import (
    get_children,
    get_decorators,
    get_last_name,
    get_start_offset,
    get_substatements,
    walk_nodes,
)

SAMPLE_LENGTH = 16_000  # characters at each end of a file


class NodeSearch:
    """A text search selects the lines that contain an identifier; every result comes from the syntax tree."""

    def __init__(self, text: str, syntax_tree: Tree) -> None:
        """`syntax_tree` must be the current tree of `text`."""
        self._text, self._tree = text, syntax_tree
        length = len(text)
        is_long = length > 2 * SAMPLE_LENGTH
        self._ranges = [(0, SAMPLE_LENGTH), (length - SAMPLE_LENGTH, length)] if is_long else [(0, length)]

    def iter_statements(self, word: str, substring: str = "") -> Iterator[tree.Stmt]:
        """Yield the statements and decorators whose line contains `word` and `substring`, if only in a string."""
        for line in self._iter_lines(word):
            if substring in line.text:
                yield from _iter_line_statements(self._tree.body, line)

    def iter_nodes[NodeType: tree.Node](self, kind: type[NodeType], name: str) -> Iterator[NodeType]:
        """Yield the nodes of `kind` for `name`: `x.name`, `name=x`, or a call or subscript of `name` or `x.name`."""
        for statement in self.iter_statements(name):
            for child in get_children(statement):
                if not isinstance(child, tree.Stmt):
                    yield from (node for node in _index_nodes(child).get(name, ()) if isinstance(node, kind))

    def _iter_lines(self, word: str) -> Iterator[LogicalLine]:
        text, lines = self._text, self._tree.lines
        for start, end in self._ranges:
            while (offset := text.find(word, start, end)) >= 0:
                start = offset + len(word)
                if text[offset - 1 : offset].isidentifier() or text[start : start + 1].isidentifier():
                    continue  # part of a longer identifier
                index = bisect_right(lines, offset, key=lambda line: line.offset)
                if index and offset < (line_end := lines[index - 1].offset + len(lines[index - 1].text)):
                    yield lines[index - 1]
                    start = line_end


def _iter_line_statements(body: tree.Suite, line: LogicalLine) -> Iterator[tree.Stmt]:
    """Yield the statements and decorators of `body`, at any depth, that are on `line`."""
    suites = [body]
    while suites:
        suite = suites.pop()
        end = bisect_right(suite, line.offset, key=get_start_offset)
        # If no statement starts on `line`, the preceding statement contains it.
        start = bisect_left(suite, line.offset, hi=max(end - 1, 0), key=get_start_offset)
        for statement in suite[start:end]:
            yield from (part for part in (*get_decorators(statement), statement) if part.line is line)
            if substatements := get_substatements(statement):
                suites.append(substatements)


@lru_cache(maxsize=4096)
def _index_nodes(root: tree.Node) -> Mapping[str, Sequence[tree.Node]]:
    """Group the nodes under `root` by the name that they use. The nodes of a line survive edits to other lines."""
    index: dict[str, list[tree.Node]] = {}
    for node in walk_nodes(root):
        match node:
            case tree.Attribute(name=name) | tree.Keyword(name=str(name)):
                index.setdefault(name, []).append(node)
            case tree.Call(function=operand) | tree.Subscript(value=operand):
                index.setdefault(get_last_name(operand), []).append(node)
    return index
