"""Syntax nodes with their line and their parent."""

from collections.abc import Iterator
from typing import NamedTuple, override

from ir_lsp.source.span import LogicalLine, Span
from ir_lsp.syntax import tree
from ir_lsp.syntax.walk import get_children


class Site(NamedTuple):
    node: tree.Node
    line: LogicalLine
    parent: Site | None

    @property
    def span(self) -> Span:
        return self.get_span(self.node)

    def get_span(self, node: tree.Node) -> Span:
        return Span(self.line, node.start, node.end)

    def make_child(self, node: tree.Node) -> Site:
        return Site(node, getattr(node, "line", self.line), self)

    def iter_ancestors(self) -> Iterator[Site]:
        site = self.parent
        while site is not None:
            yield site
            site = site.parent

    @override
    def __hash__(self) -> int:
        """Exclude `parent`, which would make hashing linear in the depth of the node."""
        return hash((self.node, self.line))


def walk_sites(suite: tree.Suite) -> Iterator[Site]:
    """Yield the nodes of `suite` in preorder."""
    pending = [Site(statement, statement.line, None) for statement in reversed(suite)]
    while pending:
        site = pending.pop()
        yield site
        pending += map(site.make_child, reversed(get_children(site.node)))
