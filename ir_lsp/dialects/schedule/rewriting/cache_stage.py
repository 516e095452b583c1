"""Insertion of a cache stage, and redirection of buffer accesses to its cache buffer."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ir_lsp.arith.expr import Expr, Range, Var, rewrite_expr
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import quote_string
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.diagnostics.formatting import format_count, format_list
from ir_lsp.dialects.schedule.analysis.accesses import Direction, get_regions
from ir_lsp.dialects.schedule.analysis.order import find_position, sort_nodes
from ir_lsp.dialects.schedule.analysis.scopes import find_later_users, find_writers
from ir_lsp.dialects.schedule.buffer_index import Usage
from ir_lsp.dialects.schedule.error import LocationOfInterest, ScheduleError, get_step_locations
from ir_lsp.dialects.schedule.rewriting.node_builders import wrap_in_serial_loops
from ir_lsp.dialects.schedule.rewriting.ranges import Indices, Ranges
from ir_lsp.dialects.schedule.state import BlockInfoFlag, ChangeKind, Node, ScheduleState
from ir_lsp.dialects.schedule.step import Step
from ir_lsp.ir.printer import format_region
from ir_lsp.ir.regions import make_point_region
from ir_lsp.ir.rewrite import map_expressions, map_regions, rewrite_statements
from ir_lsp.ir.tir import Block, Body, Buffer, For, Load, Region, Stmt, Store
from ir_lsp.ir.walk import collect_child_blocks


class InsertionPoint(NamedTuple):
    """A position in the body of a loop or block."""

    parent: Node
    position: int


class BufferReplacement(NamedTuple):
    """Redirects the accesses of `old` to `new`, with indices and ranges converted by the two functions."""

    old: Buffer
    new: Buffer
    map_indices: Callable[[Indices], Indices]
    map_ranges: Callable[[Ranges], Ranges]

    def apply_to_statement(self, stmt: Stmt) -> Stmt:
        """Redirect the accesses in `stmt` itself, excluding its child statements."""
        if isinstance(stmt, Block):
            stmt = map_regions(stmt, self._replace_in_region)
        stmt = map_expressions(stmt, lambda expr: rewrite_expr(expr, self._replace_in_expr))
        if isinstance(stmt, Store) and stmt.buffer is self.old:
            return replace(stmt, buffer=self.new, indices=self.map_indices(stmt.indices))
        return stmt

    def apply_to_body(self, body: Body) -> Body:
        return rewrite_statements(body, self.apply_to_statement)

    def _replace_in_region(self, region: Region) -> Region:
        return Region(self.new, self.map_ranges(region.ranges), region.origin) if region.buffer is self.old else region

    def _replace_in_expr(self, expr: Expr) -> Expr:
        if isinstance(expr, Load) and expr.buffer is self.old:
            return Load(self.new, self.map_indices(expr.operands), expr.dtype, expr.origin)
        return self.new.data if expr is self.old.data else expr


def make_element_replacement(old: Buffer, new: Buffer, indices: Sequence[Expr]) -> BufferReplacement:
    """Return the replacement that redirects every access of `old` to `new[indices]`."""
    return BufferReplacement(old, new, lambda _: tuple(indices), lambda _: make_point_region(new, indices).ranges)


def require_single_child_block(state: ScheduleState, loop: For, verb: str) -> Block:
    blocks = collect_child_blocks(loop.body)
    if len(blocks) == 1:
        return blocks[0]
    histories = [state.get_history(block) for block in blocks]
    origins = [
        history[change]
        for change in (ChangeKind.MOVED, ChangeKind.CREATED)
        for history in histories
        if change in history
    ]
    names = format_list(quote_string(block.name) for block in blocks)
    raise ScheduleError(
        rules.SCHEDULE_LOOP_BLOCKS,
        t"cannot {verb} at {loop}: it must hold one block, but holds {names or 'none'}",
        LocationOfInterest(loop, f"holds {format_count(len(blocks), 'block')}"),
        *(LocationOfInterest(origin, "put a block under it") for origin in origins[:1]),
        *(LocationOfInterest(block, "is under it") for block in blocks),
        help=f"{verb} before the {origins[0].primitive}, or further in" if origins else "",
    )


def get_insertion_point_before(state: ScheduleState, node: Node) -> InsertionPoint:
    parent, node = state.get_parent(node), state.get_current(node)
    if parent is None or (position := state.find_index(parent.body, node)) is None:
        raise UnknownResultError
    return InsertionPoint(parent, position)


def insert_statement(step: Step, point: InsertionPoint, stmt: Stmt) -> None:
    step.state = step.state.insert_statements(point.parent, point.position, (stmt,), step.origin)


def allocate_buffers(step: Step, scope: Block, *buffers: Buffer) -> None:
    step.state = step.state.set_allocations(scope, step.state.get_current(scope).allocations + buffers)


def insert_stage(step: Step, point: InsertionPoint, domains: Mapping[Var, Range], stage: Block) -> Block:
    insert_statement(step, point, wrap_in_serial_loops(step, domains, stage))
    step.recompute_flags(stage, BlockInfoFlag.AFFINE)
    return stage


def find_unique_writer(state: ScheduleState, scope: Block, buffer: Buffer) -> Block | None:
    """Return the block in `scope` that writes `buffer`, or None. Raise `ScheduleError` if there are several."""
    writers = list(dict.fromkeys(find_writers(state, scope, buffer)))
    if len(writers) < 2:
        return writers[0] if writers and find_unique_region(writers[0], "write", buffer) else None
    origin = next(filter(None, (state.get_history(writer).get(ChangeKind.INIT) for writer in writers)), None)

    raise ScheduleError(
        rules.SCHEDULE_CACHE_WRITERS,
        t"cannot cache {buffer.name}: {writers} {'both' if len(writers) == 2 else 'all'} write it",
        *(LocationOfInterest(writer, f"writes {buffer.name}") for writer in writers),
        *get_step_locations(origin, "made two writers of one"),
        detail="The copy is made next to the one block that writes the buffer.",
        help=f"take this step before the {origin.primitive}" if origin else "give each block a buffer of its own",
    )


def find_unique_region(block: Block, direction: Direction, buffer: Buffer) -> Region | None:
    """Return the region of `buffer` that `block` declares, or None. Raise `ScheduleError` if there are several."""
    regions = [region for region in get_regions(block, direction) if region.buffer is buffer]
    if len(regions) > 1:
        raise ScheduleError(
            rules.SCHEDULE_CACHE_REGIONS,
            t"cannot cache {buffer.name}: {block} declares that it {direction}s {len(regions)} regions of it",
            LocationOfInterest(block, f"{direction}s {format_list(map(format_region, regions))}"),
            help=f"list one region that holds them all in T.{direction}s",
        )
    return regions[0] if regions else None


def find_later_readers(state: ScheduleState, writer: Block) -> list[Block]:
    """Return the later blocks in the scope of `writer` that read one of its output buffers."""
    return find_later_users(state, writer, Usage.READ)


def find_cache_insertion_point(
    state: ScheduleState, scope: Block, writer: Block, readers: Collection[Block]
) -> InsertionPoint:
    """Return the position before the first of `readers`, in the innermost loop that it shares with `writer`.

    If `readers` is empty, return the end of `scope`.
    """
    if not readers:
        return InsertionPoint(scope, len(scope.body))
    order = sort_nodes(state, {writer, *(reader for reader in readers if state.get_scope(reader) is scope)})
    if len(order) == 1:
        raise UnknownResultError
    if order[0] is not writer:
        return InsertionPoint(scope, 0)
    parent = state.find_common_ancestor(order[:2]) or scope
    position = find_position(state, parent, order[1])
    stmt = parent.body[position]
    if not isinstance(stmt, For | Block) and writer in collect_child_blocks((stmt,)):
        raise UnknownResultError
    return InsertionPoint(parent, position)
