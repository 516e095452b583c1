"""Rewrites TensorIR statements. Unchanged nodes are shared with the input."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from ir_lsp.arith.expr import Expr, Range, Var, are_identical, rewrite_expr, substitute_variables
from ir_lsp.ir.tir import (
    Assert,
    Attr,
    Axis,
    Bind,
    Block,
    Body,
    Buffer,
    Declare,
    Evaluate,
    For,
    If,
    Jump,
    Load,
    MatchBuffer,
    Region,
    Stmt,
    Store,
    UnknownStmt,
    While,
)


def replace_fields[Statement: Stmt](stmt: Statement, **fields: Any) -> Statement:
    """Return a copy of `stmt` with `fields` replaced, or `stmt` itself if they are all identical."""
    unchanged = all(getattr(stmt, name) is value for name, value in fields.items())
    return stmt if unchanged else replace(stmt, **fields)


def map_items[Item](items: tuple[Item, ...], transform: Callable[[Item], Item]) -> tuple[Item, ...]:
    rewritten = tuple([transform(item) for item in items])
    return items if are_identical(rewritten, items) else rewritten


def map_bodies[Statement: Stmt](stmt: Statement, transform: Callable[[Body], Body]) -> Statement:
    """Apply `transform` to each body directly inside `stmt`."""
    node: Stmt = stmt
    if isinstance(node, Block):
        return replace_fields(stmt, init=node.init and transform(node.init), body=transform(node.body))
    if isinstance(node, For | While | Attr | UnknownStmt):
        return replace_fields(stmt, body=transform(node.body))
    if isinstance(node, If):
        return replace_fields(stmt, body=transform(node.body), orelse=transform(node.orelse))
    return stmt


def rewrite_statements(
    body: Body, transform: Callable[[Stmt], Stmt | Body], should_enter: Callable[[Stmt], bool] | None = None
) -> Body:
    """Apply `transform` to every statement in post-order. It returns one statement or a tuple of any length.

    A statement for which `should_enter` is false is transformed, but its children are not.
    """

    def visit_body(body: Body) -> Body:
        result: list[Stmt] = []
        for stmt in body:
            rewritten = transform(map_bodies(stmt, visit_body) if should_enter is None or should_enter(stmt) else stmt)
            result += rewritten if isinstance(rewritten, tuple) else (rewritten,)
        return body if are_identical(result, body) else tuple(result)

    return visit_body(body)


def rewrite_child_blocks(body: Body, transform: Callable[[Block], Stmt | Body]) -> Body:
    """Apply `transform` to the outermost blocks in `body`."""
    return rewrite_statements(
        body,
        lambda stmt: transform(stmt) if isinstance(stmt, Block) else stmt,
        lambda stmt: not isinstance(stmt, Block),
    )


def map_range(bounds: Range, transform: Callable[[Expr], Expr]) -> Range:
    start, extent = transform(bounds.min), transform(bounds.extent)
    return bounds if start is bounds.min and extent is bounds.extent else Range(start, extent)


def map_region(region: Region, transform: Callable[[Expr], Expr]) -> Region:
    ranges = map_items(region.ranges, lambda bounds: map_range(bounds, transform))
    return region if ranges is region.ranges else region._replace(ranges=ranges)


def map_regions(block: Block, transform: Callable[[Region], Region]) -> Block:
    """Apply `transform` to the regions that `block` reads, writes and matches."""

    def map_match(match: MatchBuffer) -> MatchBuffer:
        source = transform(match.source)
        return match if source is match.source else MatchBuffer(match.buffer, source)

    return replace_fields(
        block,
        reads=block.reads and map_items(block.reads, transform),
        writes=block.writes and map_items(block.writes, transform),
        matches=map_items(block.matches, map_match),
    )


def map_expressions(stmt: Stmt, transform: Callable[[Expr], Expr]) -> Stmt:
    """Apply `transform` to each root expression of `stmt`, excluding nested statements."""

    def map_axis(axis: Axis) -> Axis:
        domain, binding = map_range(axis.domain, transform), transform(axis.binding)
        is_unchanged = domain is axis.domain and binding is axis.binding
        return axis if is_unchanged else axis._replace(domain=domain, binding=binding)

    match stmt:
        case Store():
            return replace_fields(stmt, indices=map_items(stmt.indices, transform), value=transform(stmt.value))
        case For():
            return replace_fields(
                stmt, domain=map_range(stmt.domain, transform), step=stmt.step and transform(stmt.step)
            )
        case Block():
            block = map_regions(stmt, lambda region: map_region(region, transform))
            predicate = block.predicate and transform(block.predicate)
            return replace_fields(block, axes=map_items(block.axes, map_axis), predicate=predicate)
        case If() | While() | Assert():
            return replace_fields(stmt, condition=transform(stmt.condition))
        case Bind() | Attr() | Evaluate() | Jump():
            return replace_fields(stmt, value=stmt.value and transform(stmt.value))
    return stmt


def substitute_body(body: Body, values: Mapping[Var, Expr]) -> Body:
    return rewrite_statements(body, lambda stmt: map_expressions(stmt, lambda expr: substitute_variables(expr, values)))


def replace_buffers(body: Body, buffers: Mapping[Buffer, Buffer]) -> Body:
    """Replace each key of `buffers` with its value in accesses, regions, allocations, matches and data pointers."""
    pointers = {old.data: replace_buffer.data for old, replace_buffer in buffers.items()}

    def replace_buffer(buffer: Buffer) -> Buffer:
        return buffers.get(buffer, buffer)

    def replace_in_expr(expr: Expr) -> Expr:
        if isinstance(expr, Load) and expr.buffer in buffers:
            return Load(buffers[expr.buffer], expr.operands, expr.dtype, expr.origin)
        return pointers.get(expr, expr) if isinstance(expr, Var) else expr

    def replace_in_region(region: Region) -> Region:
        return region._replace(buffer=buffers[region.buffer]) if region.buffer in buffers else region

    def replace_in_match(match: MatchBuffer) -> MatchBuffer:
        return MatchBuffer(buffers[match.buffer], match.source) if match.buffer in buffers else match

    def replace_in_statement(stmt: Stmt) -> Stmt:
        stmt = map_expressions(stmt, lambda expr: rewrite_expr(expr, replace_in_expr))
        if isinstance(stmt, Block):
            block = map_regions(stmt, replace_in_region)
            matches = map_items(block.matches, replace_in_match)
            return replace_fields(block, allocations=map_items(block.allocations, replace_buffer), matches=matches)
        return replace_fields(stmt, buffer=replace_buffer(stmt.buffer)) if isinstance(stmt, Store | Declare) else stmt

    return rewrite_statements(body, replace_in_statement)
