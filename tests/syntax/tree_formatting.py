"""Compact representations of a syntax tree, for assertions."""

from dataclasses import fields

from ir_lsp.source.span import LogicalLine
from ir_lsp.syntax import tree
from ir_lsp.syntax.walk import get_children, walk_nodes


def format_node(node):
    """Format `node` and its descendants: `Call(f, [Missing()], [])`."""
    if isinstance(node, list | tuple):
        return f"[{', '.join(map(format_node, node))}]"
    if not isinstance(node, tree.Node):
        return repr(node)
    if isinstance(node, tree.Name):
        return node.id or "<no name>"
    values = (getattr(node, field.name) for field in fields(node)[2:])
    arguments = ", ".join(format_node(value) for value in values if not isinstance(value, LogicalLine))
    return f"{type(node).__name__}({arguments})"


def iter_statement_depths(statements, depth=0):
    """Yield the nesting depth and the line text of each statement, in document order."""
    for statement in statements:
        yield depth, statement.line.text
        yield from iter_statement_depths(
            [child for child in get_children(statement) if isinstance(child, tree.Stmt)], depth + 1
        )


def make_snapshot(parsed):
    """Return the structure, offsets and diagnostics of the tree `parsed`, as a value that ignores object identity."""
    nodes = [node for statement in parsed.body for node in walk_nodes(statement)]
    return (
        format_node(parsed.body),
        [(node.start, node.end, node.line.offset if isinstance(node, tree.Stmt) else None) for node in nodes],
        [(line.offset, line.text, line.has_syntax_error) for line in parsed.lines],
        [(diagnostic.code, diagnostic.span.range[1:], diagnostic.summary) for diagnostic in parsed.diagnostics],
    )


def assert_spans_in_bounds(parsed, text):
    """Assert that each line's offset matches `text`, and that each span lies within its line."""
    for line in parsed.lines:
        assert line.offset >= 0 and text.startswith(line.text, line.offset)
    for diagnostic in parsed.diagnostics:
        assert diagnostic.code.startswith("syntax-")
        assert diagnostic.span.line in parsed.lines
        assert 0 <= diagnostic.span.start <= diagnostic.span.end <= len(diagnostic.span.line.text)
    pending = [(statement, statement.line) for statement in parsed.body]
    while pending:
        node, line = pending.pop()
        line = node.line if isinstance(node, tree.Stmt) else line
        assert line.offset >= 0 and 0 <= node.start <= node.end <= len(line.text)
        pending += [(child, line) for child in get_children(node)]
