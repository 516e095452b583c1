"""Traverses TensorIR statements."""

from collections.abc import Callable, Iterable, Iterator

from ir_lsp.arith.expr import Expr, Range, walk_expr
from ir_lsp.ir.tir import (
    PRAGMA_PREFIX,
    Assert,
    Attr,
    Bind,
    Block,
    Body,
    Evaluate,
    For,
    If,
    Jump,
    Load,
    Region,
    Stmt,
    Store,
    UnknownStmt,
    While,
)


def get_children(stmt: Stmt) -> Body:
    """Return the statements directly inside `stmt`, in source order."""
    if isinstance(stmt, Block):
        return stmt.init + stmt.body if stmt.init else stmt.body
    if isinstance(stmt, For | While | Attr | UnknownStmt):
        return stmt.body
    return stmt.body + stmt.orelse if isinstance(stmt, If) else ()


def walk_statements(body: Body, should_enter: Callable[[Stmt], bool] | None = None) -> Iterator[Stmt]:
    """Yield every statement in pre-order. Skip the children of a statement for which `should_enter` is false."""
    pending = list(reversed(body))
    while pending:
        stmt = pending.pop()
        yield stmt
        if should_enter is None or should_enter(stmt):
            pending.extend(get_children(stmt)[::-1])


def collect_pragma_keys(body: Body) -> frozenset[str]:
    """Return the attribute and annotation keys in `body` that start with `PRAGMA_PREFIX`."""
    keys: set[str] = set()
    for stmt in walk_statements(body):
        if isinstance(stmt, For | Block):
            keys.update(stmt.annotations)
        elif isinstance(stmt, Attr):
            keys.add(stmt.key)
    return frozenset(key for key in keys if key.startswith(PRAGMA_PREFIX))


def collect_blocks(body: Body) -> list[Block]:
    return [stmt for stmt in walk_statements(body) if isinstance(stmt, Block)]


def collect_child_blocks(body: Body) -> list[Block]:
    """Return the outermost blocks in `body`."""
    return [stmt for stmt in walk_statements(body, lambda stmt: not isinstance(stmt, Block)) if isinstance(stmt, Block)]


def get_read_regions(block: Block) -> tuple[Region, ...]:
    return block.reads or ()


def get_write_regions(block: Block) -> tuple[Region, ...]:
    return block.writes or ()


def get_accessed_regions(block: Block) -> tuple[Region, ...]:
    return get_read_regions(block) + get_write_regions(block)


def flatten_ranges(ranges: Iterable[Range]) -> list[Expr]:
    return [bound for bounds in ranges for bound in bounds]


def get_direct_expressions(stmt: Stmt) -> list[Expr]:
    """Return the root expressions of `stmt`, excluding nested statements."""
    match stmt:
        case Store():
            return [stmt.value, *stmt.indices]
        case For():
            return [*stmt.domain, stmt.step] if stmt.step else [*stmt.domain]
        case Block():
            regions = (*get_read_regions(stmt), *get_write_regions(stmt), *(match.source for match in stmt.matches))
            return [
                *(axis.binding for axis in stmt.axes),
                *([stmt.predicate] if stmt.predicate else []),
                *flatten_ranges(axis.domain for axis in stmt.axes),
                *flatten_ranges(bounds for region in regions for bounds in region.ranges),
            ]
        case If() | While() | Assert():
            return [stmt.condition]
        case Bind() | Attr() | Evaluate() | Jump():
            return [stmt.value] if stmt.value else []
    return []


def walk_expressions(body: Body) -> Iterator[Expr]:
    """Yield every node of every expression in `body`, including nested statements."""
    for stmt in walk_statements(body):
        yield from walk_expr(*get_direct_expressions(stmt))


def collect_loads(body: Body) -> list[Load]:
    return [expr for expr in walk_expressions(body) if isinstance(expr, Load)]


def collect_stores(body: Body) -> list[Store]:
    return [stmt for stmt in walk_statements(body) if isinstance(stmt, Store)]


def contains_load(expr: Expr) -> bool:
    return any(isinstance(node, Load) for node in walk_expr(expr))
