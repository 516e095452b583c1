"""Traversals of the syntax tree. They are iterative, so a deep tree cannot overflow the stack."""

import re
from collections.abc import Iterator, Sequence

from ir_lsp.source.span import LogicalLine, Span
from ir_lsp.syntax import tree
from ir_lsp.syntax.lexer import NAME, normalize_name, tokenize
from ir_lsp.syntax.tree import Node, Stmt

_WORD = re.compile(NAME)
_FIELDS = {
    kind: [name for name in kind.__match_args__ if name not in ("start", "end", "line")]
    for kind in vars(tree).values()
    if isinstance(kind, type) and issubclass(kind, Node)
}
_SUITES = {
    kind: [name for name in ("body", "cases", "handlers", "orelse", "finalbody") if name in names]
    for kind, names in _FIELDS.items()
}


def get_children(node: Node) -> list[Node]:
    """Return the direct children of `node`, nested statements included, in field order."""
    children: list[Node] = []
    for name in _FIELDS[type(node)]:
        value = getattr(node, name)
        if isinstance(value, Node):
            children.append(value)
        elif isinstance(value, list | tuple):
            children += [item for item in value if isinstance(item, Node)]
    return children


def walk_nodes(node: Node) -> Iterator[Node]:
    """Yield `node` and its descendants in preorder."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(get_children(node))


def get_substatements(statement: Stmt) -> Sequence[Stmt]:
    """Return the statements directly nested in `statement`, in document order, without decorators."""
    statements: Sequence[Stmt] = ()
    for name in _SUITES[type(statement)]:
        if suite := getattr(statement, name):
            statements = [*statements, *suite] if statements else suite
    return statements


def collect_lines(statement: Stmt) -> list[LogicalLine]:
    """Return the distinct lines of `statement`, its decorators and all nested statements, in document order.

    A bare `else:` or `finally:` belongs to no node, and is omitted.
    """
    lines: list[LogicalLine] = []
    pending = [statement]
    while pending:
        statement = pending.pop()
        if isinstance(statement, tree.FunctionDef | tree.ClassDef):
            lines += [decorator.line for decorator in statement.decorators]
        if not lines or lines[-1] is not statement.line:
            lines.append(statement.line)
        pending += reversed(get_substatements(statement))
    return lines


def find_identifiers(line: LogicalLine) -> frozenset[str]:
    """Return every word of `line` that could be a name, including those in strings, but not those in comments."""
    text = " ".join(token[1] for token in tokenize(line.text)) if "#" in line.text else line.text
    words = _WORD.findall(text)
    return frozenset(words if text.isascii() else map(normalize_name, words))


def find_name_spans(span: Span) -> list[Span]:
    """Return the span of each identifier in `span`, or `[span]` if none. Normalized names may differ in length."""
    words = _WORD.finditer(span.line.text, span.start, span.end)
    return [Span(span.line, *word.span()) for word in words] or [span]


def get_last_name(node: tree.Expr) -> str:
    """Return `c` for `a.b.c` or `c`, and an empty string for any other expression."""
    return node.name if isinstance(node, tree.Attribute) else node.id if isinstance(node, tree.Name) else ""


def get_decorators(statement: Stmt) -> Sequence[tree.Decorator]:
    return statement.decorators if isinstance(statement, tree.FunctionDef | tree.ClassDef) else ()


def get_start_offset(statement: Stmt) -> int:
    """Return the offset of the first line of `statement`, which is that of its first decorator if it has one."""
    decorators = get_decorators(statement)
    return (decorators[0] if decorators else statement).line.offset
