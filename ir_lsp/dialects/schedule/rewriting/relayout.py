"""Rewriting of buffer accesses and declarations after a change of shape or indices."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

from ir_lsp.arith.expr import Call, Expr, IntImm, Range, Var, are_identical
from ir_lsp.arith.iter_map.detect import simplify_iter_map
from ir_lsp.arith.ops import make_conjunction
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.dialects.schedule.error import LocationOfInterest, ScheduleError
from ir_lsp.dialects.schedule.rewriting.ranges import Indices
from ir_lsp.ir.regions import infer_block_regions
from ir_lsp.ir.rewrite import map_bodies, map_expressions, map_items, replace_fields
from ir_lsp.ir.tir import Block, Body, Buffer, For, If, Load, Region, Stmt, Store
from ir_lsp.ir.walk import get_accessed_regions, get_read_regions, get_write_regions


class AccessContext(NamedTuple):
    """The variable domains and the branch conditions that hold at an access."""

    domains: Mapping[Var, Range]
    guards: tuple[Expr, ...] = ()

    def simplify_indices(self, indices: Indices) -> Indices:
        """Rebuild `indices` from their iterator map. A variable of extent 1 is not folded to a constant."""
        if not any(index.operands for index in indices):
            return indices
        pairs = zip(indices, simplify_iter_map(indices, self.domains, make_conjunction(self.guards)), strict=True)
        return tuple(old if isinstance(old, Var) and isinstance(new, IntImm) else new for old, new in pairs)

    def with_guard(self, condition: Expr) -> AccessContext:
        return AccessContext(self.domains, (*self.guards, condition))


type AccessRewriter = Callable[[Buffer, Indices, AccessContext], tuple[Buffer, Indices]]


def rewrite_accesses(block: Block, rewrite_access: AccessRewriter, finalize_block: Callable[[Block], Block]) -> Block:
    """Apply `rewrite_access` to each load and store in `block`, and `finalize_block` to each block, in post-order."""

    def visit_expr(expr: Expr, context: AccessContext) -> Expr:
        if isinstance(expr, Call) and expr.op == "if_then_else":
            contexts = context, context.with_guard(expr.operands[0]), context
            operands = tuple(map(visit_expr, expr.operands, contexts, strict=False))
        else:
            operands = map_items(expr.operands, lambda operand: visit_expr(operand, context))
        expr = expr if are_identical(operands, expr.operands) else expr.with_operands(operands)
        if not isinstance(expr, Load):
            return expr
        buffer, indices = rewrite_access(expr.buffer, expr.operands, context)
        is_same = buffer is expr.buffer and indices is expr.operands
        return expr if is_same else Load(buffer, indices, expr.dtype, expr.origin)

    def visit_body(body: Body, context: AccessContext) -> Body:
        return map_items(body, lambda stmt: visit_stmt(stmt, context))

    def visit_stmt(stmt: Stmt, context: AccessContext) -> Stmt:
        if isinstance(stmt, Block | For):
            bound = {binder.var: binder.domain for binder in (stmt.axes if isinstance(stmt, Block) else (stmt,))}
            context = AccessContext({**context.domains, **bound}, context.guards)
        if isinstance(stmt, If):
            guarded = context.with_guard(stmt.condition)
            stmt = replace_fields(stmt, body=visit_body(stmt.body, guarded), orelse=visit_body(stmt.orelse, context))
        else:
            stmt = map_bodies(stmt, lambda body: visit_body(body, context))
        stmt = map_expressions(stmt, lambda expr: visit_expr(expr, context))
        if isinstance(stmt, Store):
            buffer, indices = rewrite_access(stmt.buffer, stmt.indices, context)
            return replace_fields(stmt, buffer=buffer, indices=indices)
        return finalize_block(stmt) if isinstance(stmt, Block) else stmt

    result = visit_stmt(block, AccessContext({}))
    assert isinstance(result, Block)
    return result


def update_buffer_declarations(block: Block, old: Buffer, new: Buffer) -> Block:
    """Replace `old` with `new` in the allocations and regions of `block`, whose body must already use `new`."""
    if any(match.source.buffer is old for match in block.matches):
        raise UnknownResultError
    block = replace_fields(
        block, allocations=map_items(block.allocations, lambda buffer: new if buffer is old else buffer)
    )
    if not any(region.buffer is old for region in get_accessed_regions(block)):
        return block

    def update_regions(declared: tuple[Region, ...], inferred: tuple[Region, ...], verb: str) -> tuple[Region, ...]:
        new_region = next((region for region in inferred if region.buffer is new), None)
        if new_region is None and any(region.buffer is old for region in declared):
            is_accumulator = verb == "read" and block.init is not None
            raise ScheduleError(
                rules.SCHEDULE_LAYOUT_REGION,
                t"cannot reshape {old.name}: {block} lists it in T.{verb}s, but TVM finds no such {verb} in its body",
                LocationOfInterest(block, f"declares that it {verb}s {old.name}"),
                detail="What a reduction accumulates into is no read of it." * is_accumulator,
                help=f"take {old.name} out of T.{verb}s",
            )
        return tuple(new_region if new_region and region.buffer is old else region for region in declared)

    reads, writes = infer_block_regions(block, (new,))
    return replace(
        block,
        reads=update_regions(get_read_regions(block), reads, "read"),
        writes=update_regions(get_write_regions(block), writes, "write"),
    )
