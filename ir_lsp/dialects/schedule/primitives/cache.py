"""`cache_read`, `cache_write` and `cache_inplace`: access a buffer through a copy in another storage scope."""

from collections.abc import Collection, Sequence
from functools import reduce

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.expr import Expr, Opaque, Range, is_known, substitute_variables, walk_expr
from ir_lsp.arith.ops import TRUE, add, make_binary_op, make_conjunction, make_range_from_extent, split_conjunction, sub
from ir_lsp.arith.regions import estimate_region_strict_bound, estimate_region_upper_bound
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.dialects.schedule.analysis.accesses import Direction, get_regions, resolve_access
from ir_lsp.dialects.schedule.analysis.order import sort_nodes
from ir_lsp.dialects.schedule.analysis.pipeline import find_cover_violation, get_relaxed_domains, is_verified_pipeline
from ir_lsp.dialects.schedule.analysis.scopes import find_blocks, require_scope
from ir_lsp.dialects.schedule.analysis.storage import require_storage_scope
from ir_lsp.dialects.schedule.buffer_index import Usage
from ir_lsp.dialects.schedule.error import LocationOfInterest, ScheduleError, make_schedule_error
from ir_lsp.dialects.schedule.feature_gates import CACHES_UNDER_NESTED_PREDICATES
from ir_lsp.dialects.schedule.rewriting.cache_stage import (
    BufferReplacement,
    InsertionPoint,
    allocate_buffers,
    find_cache_insertion_point,
    find_later_readers,
    find_unique_region,
    find_unique_writer,
    get_insertion_point_before,
    insert_stage,
)
from ir_lsp.dialects.schedule.rewriting.node_builders import (
    derive_buffer,
    make_copy_block,
    make_load,
    make_numbered_vars,
    make_spatial_axes,
)
from ir_lsp.dialects.schedule.rewriting.ranges import (
    Indices,
    Ranges,
    collect_divisions,
    get_extents,
    get_starts,
    make_cover_region,
    replace_starts,
)
from ir_lsp.dialects.schedule.rewriting.users import rewrite_nodes, rewrite_users
from ir_lsp.dialects.schedule.state import Node, ScheduleState
from ir_lsp.dialects.schedule.step import Step
from ir_lsp.ir.regions import bind_regions, make_full_region
from ir_lsp.ir.rewrite import map_bodies, map_items, replace_fields
from ir_lsp.ir.tir import Block, Body, Buffer, For, Region, Stmt
from ir_lsp.ir.walk import collect_blocks, collect_child_blocks, flatten_ranges, get_read_regions, get_write_regions

_MAX_READER_CHECKS = 8  # with more readers, one memoized check of the scope is faster than checking each reader


def cache_read(
    step: Step,
    block: Block,
    read_buffer_index: int | str,
    storage_scope: str,
    consumer_blocks: list[Block] | None = None,
) -> Block:
    state = step.state
    buffer, scope = _require_readable_buffer(step, block, read_buffer_index, storage_scope)
    consumers = _include_child_blocks(consumer_blocks or ())
    if writer := find_unique_writer(state, scope, buffer):
        point = find_cache_insertion_point(state, scope, writer, consumers or find_later_readers(state, writer))
        region = _relax_accessed_region(state, writer, "write", buffer, point.parent, TRUE)
    else:
        point, guard = InsertionPoint(scope, 0), _get_nested_predicate(step, block, "read", buffer)
        if split_conjunction(guard):
            region = _relax_accessed_region(state, block, "read", buffer, scope, guard)
        else:
            region = find_unique_region(scope, "read", buffer) or make_full_region(buffer)
    replacement = _make_cache_replacement(step, region, point, storage_scope)

    def visit_stmt(stmt: Stmt, is_consumer: bool) -> Stmt:
        if isinstance(stmt, Block):
            if any(write.buffer is buffer for write in get_write_regions(stmt)):
                return stmt
            is_consumer = not consumers or stmt in consumers
        inner = map_bodies(stmt, lambda body: map_items(body, lambda child: visit_stmt(child, is_consumer)))
        return replacement.apply_to_statement(inner) if is_consumer else inner

    def rewrite_body(body: Body) -> Body:
        return map_items(body, lambda stmt: visit_stmt(stmt, False))

    if consumers:
        rewrite_nodes(step, scope, consumers, rewrite_body)
    else:
        rewrite_users(step, scope, buffer, rewrite_body)
    allocate_buffers(step, scope, replacement.new)
    return _insert_copy_stage(step, point, region, replacement.new, "read", is_compact=isinstance(point.parent, Block))


def cache_write(
    step: Step,
    block: Block,
    write_buffer_index: int | str,
    storage_scope: str,
    consumer_blocks: list[Block] | None = None,
) -> Block:
    state = step.state
    require_storage_scope(storage_scope, step.release)
    buffer = resolve_access(state, block, "write", write_buffer_index, "write_buffer_index").buffer
    scope = require_scope(state, block)
    find_unique_writer(state, scope, buffer)
    consumers = _include_child_blocks(consumer_blocks or ())
    point = find_cache_insertion_point(
        state, scope, block, [reader for reader in find_later_readers(state, block) if reader not in consumers]
    )
    region = _relax_accessed_region(
        state, block, "write", buffer, point.parent, _get_nested_predicate(step, block, "write", buffer)
    )
    replacement = _make_cache_replacement(step, region, point, storage_scope)

    def visit_stmt(stmt: Stmt) -> Stmt:
        if not isinstance(stmt, Block):
            return replacement.apply_to_statement(map_bodies(stmt, lambda body: map_items(body, visit_stmt)))
        if stmt in consumers:
            return replacement.apply_to_statement(replace_fields(stmt, body=map_items(stmt.body, visit_stmt)))
        return replacement.apply_to_body((stmt,))[0] if stmt is block else stmt

    rewrite_users(step, scope, buffer, lambda body: map_items(body, visit_stmt))
    allocate_buffers(step, scope, replacement.new)
    return _insert_copy_stage(step, point, region, replacement.new, "write", is_compact=isinstance(point.parent, Block))


def cache_inplace(step: Step, block: Block, read_buffer_index: int | str, storage_scope: str) -> list[Block]:
    buffer, scope = _require_readable_buffer(step, block, read_buffer_index, storage_scope)
    read_region, write_region = find_unique_region(block, "read", buffer), find_unique_region(block, "write", buffer)
    if read_region is None or write_region is None:
        outputs = {region.buffer for region in get_write_regions(block)}
        inplace_index = next((n for n, region in enumerate(get_read_regions(block)) if region.buffer in outputs), None)
        raise ScheduleError(
            rules.SCHEDULE_CACHE_INPLACE,
            t"cannot cache {buffer} in place: {block} reads it but does not write it",
            LocationOfInterest(block, f"only reads {buffer.name}"),
            LocationOfInterest(buffer, "must be both read and written"),
            help="use cache_read"
            if inplace_index is None
            else f"use cache_read, or give index {inplace_index}, which it also writes",
            argument="read_buffer_index",
        )
    before = get_insertion_point_before(step.state, block)
    cache = derive_buffer(step, buffer, f"_{storage_scope}", buffer.shape or (), storage_scope)
    step.replace(block, *BufferReplacement(buffer, cache, tuple, tuple).apply_to_body((block,)))
    allocate_buffers(step, scope, cache)
    return [
        _insert_copy_stage(step, before, read_region, cache, "read", is_compact=False),
        _insert_copy_stage(
            step, InsertionPoint(before.parent, before.position + 2), write_region, cache, "write", is_compact=False
        ),
    ]


def _require_readable_buffer(
    step: Step, block: Block, buffer_index: int | str, storage_scope: str
) -> tuple[Buffer, Block]:
    """Return the selected read buffer and the scope of `block`. Every reader in that scope must have region cover."""
    require_storage_scope(storage_scope, step.release)
    buffer = resolve_access(step.state, block, "read", buffer_index, "read_buffer_index").buffer
    scope = require_scope(step.state, block)
    if step.state.count_users(buffer, Usage.READ) > _MAX_READER_CHECKS and is_verified_pipeline(step.state, scope):
        return buffer, scope
    for reader in _find_readers(step.state, scope, buffer, Usage.READ):
        if violation := find_cover_violation(step.state, reader):
            raise make_schedule_error(
                violation,
                rules.SCHEDULE_CACHE_COVER,
                t"cannot cache {buffer.name} in {scope}",
                LocationOfInterest(scope, "is the scope of the step"),
                detail=t"Every block in {scope} that reads {buffer.name} must read only what earlier ones wrote.",
            )
    return buffer, scope


def _find_readers(state: ScheduleState, scope: Block, buffer: Buffer, usage: Usage) -> list[Block]:
    return sort_nodes(state, find_blocks(state, scope, (buffer,), usage))


def _include_child_blocks(blocks: Sequence[Block]) -> Collection[Block]:
    return {node for block in blocks for node in (block, *collect_child_blocks(block.body))}


def _get_nested_predicate(step: Step, block: Block, direction: Direction, buffer: Buffer) -> Expr:
    """Return the condition under which a block nested in `block` accesses `buffer`."""
    users = [
        user
        for user in collect_blocks(block.body)
        if any(region.buffer is buffer for region in get_regions(user, direction))
    ]
    guards = [user.predicate for user in users if user.predicate and split_conjunction(user.predicate)]
    if not users or len(guards) < len(users) or step.release.cannot_support(CACHES_UNDER_NESTED_PREDICATES):
        return TRUE
    if not step.release.supports(CACHES_UNDER_NESTED_PREDICATES):
        raise UnknownResultError
    return substitute_variables(reduce(lambda a, b: make_binary_op("or", a, b), guards), block.get_bindings())


def _relax_accessed_region(
    state: ScheduleState, block: Block, direction: Direction, buffer: Buffer, outer: Node, guard: Expr
) -> Region:
    """Return the region of `buffer` that `block` accesses in one iteration of `outer`, where `guard` holds."""
    region = find_unique_region(block, direction, buffer)
    assert region is not None
    ranges, loops = bind_regions(block, (region,))[0].ranges, get_relaxed_domains(state, block, outer, buffer.scope)
    predicate = make_conjunction([*split_conjunction(block.predicate), *split_conjunction(guard)])
    is_trivial = not split_conjunction(predicate) and not any(index_range.min.operands for index_range in ranges)
    if not is_trivial and not is_known(predicate, *flatten_ranges([*ranges, *loops.values()])):
        unknown = [Range(Opaque("?", size.dtype), Opaque("?", size.dtype)) for size in buffer.shape or ()]
        return Region(buffer, tuple(unknown))
    analyzer = Analyzer()
    relaxed = make_cover_region(buffer, estimate_region_upper_bound(ranges, loops, predicate, analyzer), analyzer)
    if split_conjunction(predicate) and collect_divisions(*flatten_ranges(ranges)):
        is_clipped = any(node.label in ("min", "max") for node in walk_expr(*flatten_ranges(relaxed.ranges)))
        if is_clipped or estimate_region_strict_bound(ranges, loops, predicate, analyzer) is None:
            raise UnknownResultError  # TVM's estimate may be looser than this one
    return relaxed


def _make_cache_replacement(step: Step, region: Region, point: InsertionPoint, storage_scope: str) -> BufferReplacement:
    """Create the cache buffer: with the original shape if `point` is in a loop, otherwise with that of `region`."""
    buffer, suffix = region.buffer, f"_{storage_scope}"
    if isinstance(point.parent, For):
        return BufferReplacement(
            buffer, derive_buffer(step, buffer, suffix, buffer.shape or (), storage_scope), tuple, tuple
        )
    for reader in _find_readers(step.state, point.parent, buffer, Usage.REPEATED_READ):
        find_unique_region(reader, "read", buffer)
    analyzer = Analyzer()

    def shift_indices(old: Indices) -> Indices:
        return tuple(
            analyzer.simplify_expr(sub(index, start)) for index, (start, _) in zip(old, region.ranges, strict=True)
        )

    def shift_ranges(old: Ranges) -> Ranges:
        return replace_starts(old, shift_indices(get_starts(old)))

    cache = derive_buffer(step, buffer, suffix, get_extents(region.ranges), storage_scope)
    return BufferReplacement(buffer, cache, shift_indices, shift_ranges)


def _insert_copy_stage(
    step: Step, point: InsertionPoint, region: Region, cache: Buffer, direction: Direction, is_compact: bool
) -> Block:
    starts, extents = get_starts(region.ranges), get_extents(region.ranges)
    loop_vars, axis_vars = make_numbered_vars(step, "ax", extents), make_numbered_vars(step, "v", extents)
    bindings = loop_vars if is_compact else list(map(add, starts, loop_vars, strict=False))
    axes = make_spatial_axes(step, axis_vars, map(make_range_from_extent, cache.shape or ()), bindings)
    original = make_load(region.buffer, map(add, starts, axis_vars, strict=False) if is_compact else axis_vars)
    copy = make_load(cache, axis_vars)
    source, target = (original, copy) if direction == "read" else (copy, original)
    domains = dict(zip(loop_vars, map(make_range_from_extent, extents), strict=True))
    return insert_stage(step, point, domains, make_copy_block(step, cache.name, axes, source, target))
