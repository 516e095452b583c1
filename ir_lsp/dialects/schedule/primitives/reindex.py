"""`reindex`, `reindex_cache_read` and `reindex_cache_write`: copy a buffer to one that a block's axes index."""

from collections.abc import Sequence
from itertools import pairwise

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.expr import Expr, Var, collect_variables, is_known, substitute_variables
from ir_lsp.arith.ops import add, get_const_int
from ir_lsp.arith.printer import format_expr
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.diagnostics.text import Text
from ir_lsp.dialects.schedule.analysis.accesses import Direction, resolve_access
from ir_lsp.dialects.schedule.analysis.loops import get_loops_between
from ir_lsp.dialects.schedule.analysis.pipeline import require_pipeline
from ir_lsp.dialects.schedule.analysis.storage import require_storage_scope
from ir_lsp.dialects.schedule.error import (
    LocationOfInterest,
    ScheduleError,
    format_access,
    get_step_locations,
    require_known,
)
from ir_lsp.dialects.schedule.index_map import IndexMap
from ir_lsp.dialects.schedule.primitives.layout_arguments import (
    BufferSelector,
    convert_to_axis_map,
    resolve_buffer_selector,
)
from ir_lsp.dialects.schedule.rewriting.cache_stage import (
    InsertionPoint,
    allocate_buffers,
    find_cache_insertion_point,
    find_later_readers,
    find_unique_region,
    find_unique_writer,
    get_insertion_point_before,
    insert_stage,
    make_element_replacement,
)
from ir_lsp.dialects.schedule.rewriting.node_builders import (
    copy_var,
    derive_buffer,
    make_copy_block,
    make_load,
    make_numbered_vars,
    make_spatial_axes,
)
from ir_lsp.dialects.schedule.rewriting.ranges import get_extents, get_starts
from ir_lsp.dialects.schedule.state import ChangeKind, ScheduleState
from ir_lsp.dialects.schedule.step import Step
from ir_lsp.evaluate.functions import Function
from ir_lsp.ir.printer import format_region
from ir_lsp.ir.tir import Block, Buffer, For, Load, Region
from ir_lsp.ir.walk import collect_blocks, collect_child_blocks, collect_loads, collect_stores, walk_expressions


def reindex(step: Step, block: Block, buffer: BufferSelector) -> Block:
    state = step.state
    access = resolve_buffer_selector(state, block, buffer)
    scope, old = require_pipeline(step, block), access.buffer
    indices = _require_unique_indices(block, old)
    require_known(*indices)
    analyzer = Analyzer(block.get_domains())
    indices = [
        index if get_const_int(simplified := analyzer.simplify_expr(index)) is not None else simplified
        for index in indices
    ]
    parent, position = get_insertion_point_before(state, _require_perfect_nest(state, block))
    kept = [axis for axis in block.axes if axis.var in collect_variables(*indices)]
    kept_vars, domains = [axis.var for axis in kept], [axis.domain for axis in kept]
    new = derive_buffer(step, old, "_reindex", (add(*domain) for domain in domains), old.scope)
    new.strides = ()
    step.replace(block, *make_element_replacement(old, new, kept_vars).apply_to_body((block,)))
    allocate_buffers(step, scope, new)
    loop_vars, axis_vars = make_numbered_vars(step, "ax", kept_vars), make_numbered_vars(step, "v", kept_vars)
    var_map = dict(zip(kept_vars, axis_vars, strict=True))
    original = make_load(old, (substitute_variables(index, var_map) for index in indices))
    copy = make_load(new, axis_vars)
    source, target = (original, copy) if access.direction == "read" else (copy, original)
    stage = make_copy_block(
        step, f"{target.buffer.name}_reindex", make_spatial_axes(step, axis_vars, domains, loop_vars), source, target
    )
    point = InsertionPoint(parent, position + (access.direction == "write"))
    return insert_stage(step, point, dict(zip(loop_vars, domains, strict=True)), stage)


def _require_unique_indices(block: Block, buffer: Buffer) -> Sequence[Expr]:
    def make_error(reason: Text, *causes: LocationOfInterest, help: Text = "") -> ScheduleError:
        location = LocationOfInterest(block, f"must access one element of {buffer.name}")
        summary = t"cannot reindex {buffer.name}: {block} {reason}"
        return ScheduleError(rules.SCHEDULE_REINDEX_ACCESS, summary, location, *causes, help=help)

    if inner := collect_blocks(block.body):
        raise make_error(
            t"holds another block, {inner[0]}",
            LocationOfInterest(inner[0], "is inside it"),
            help=t"reindex {inner[0]} instead",
        )
    if buffer.data in walk_expressions(block.body):
        raise make_error("uses its data pointer")
    accesses = [load.operands for load in collect_loads(block.body) if load.buffer is buffer]
    accesses = list(
        dict.fromkeys(accesses + [store.indices for store in collect_stores(block.body) if store.buffer is buffer])
    )
    if not accesses:
        raise make_error("declares a region of it, but neither loads nor stores it")
    if len(accesses) > 1 and is_known(*accesses[0], *accesses[1]):
        first, second = (format_access(buffer, indices) for indices in accesses[:2])
        raise make_error(f"accesses both {first} and {second}", help="cache_read and cache_write allow any indices")
    return accesses[0]


def _require_perfect_nest(state: ScheduleState, block: Block) -> For:
    """Return the outermost loop of `block`. Only its innermost loop may contain other statements."""
    loops = state.get_loops_above(block)
    if not loops:
        raise UnknownResultError
    for outer, inner in pairwise(loops):
        if outer.body != (inner,):
            others = [child for child in collect_child_blocks(outer.body) if not state.is_ancestor(inner, child)]
            histories = [state.get_history(node) for node in (block, *others)]
            origin = next(filter(None, (history.get(ChangeKind.MOVED) for history in histories)), None)
            raise ScheduleError(
                rules.SCHEDULE_REINDEX_NEST,
                t"cannot reindex {block}: its loops must be perfectly nested, but {outer} holds more than {inner}",
                LocationOfInterest(block, "must have its loops to itself"),
                LocationOfInterest(outer, "has several statements"),
                LocationOfInterest(inner, "is only one of them"),
                *get_step_locations(origin, "put them together"),
                help=f"reindex before the {origin.primitive}" if origin else "",
            )
    return loops[0]


def reindex_cache_read(
    step: Step, block: Block, read_buffer_index: int, storage_scope: str, index_map: Function | IndexMap
) -> Block:
    return _reindex_cache(step, block, "read", read_buffer_index, storage_scope, index_map)


def reindex_cache_write(
    step: Step, block: Block, write_buffer_index: int, storage_scope: str, index_map: Function | IndexMap
) -> Block:
    return _reindex_cache(step, block, "write", write_buffer_index, storage_scope, index_map)


def _reindex_cache(
    step: Step, block: Block, direction: Direction, position: int, storage_scope: str, mapping: Function | IndexMap
) -> Block:
    state = step.state
    require_storage_scope(storage_scope, step.release)
    region = resolve_access(state, block, direction, position, f"{direction}_buffer_index").region
    scope, old = require_pipeline(step, block), region.buffer
    find_unique_region(block, direction, old)
    writer = find_unique_writer(state, scope, old)
    _require_point_region(block, direction, region)
    index_map = convert_to_axis_map(step, block, mapping)
    indices = index_map.map_indices([axis.var for axis in block.axes])
    shape = index_map.map_shape([axis.domain.extent for axis in block.axes])
    original = make_load(old, get_starts(region.ranges))
    _require_same_axes(block, original, indices)
    readers = [block] if direction == "read" else find_later_readers(state, block)
    point = find_cache_insertion_point(state, scope, writer, readers) if writer else InsertionPoint(scope, 0)
    new = derive_buffer(step, old, f"_{storage_scope}", shape, storage_scope)
    if direction == "read" and collect_blocks(block.body):
        raise UnknownResultError  # TVM does not redirect the reads of nested blocks
    step.replace(block, *make_element_replacement(old, new, indices).apply_to_body((block,)))
    allocate_buffers(step, scope, new)

    kept = [axis for axis in block.axes if axis.var in collect_variables(*indices)]
    bound_vars = collect_variables(*(axis.binding for axis in kept))
    loops = [loop for loop in get_loops_between(state, block, point.parent) if loop.var in bound_vars]
    var_map: dict[Var, Var] = {axis.var: copy_var(step, axis.var) for axis in kept}
    var_map |= {loop.var: copy_var(step, loop.var) for loop in loops}
    bindings = [substitute_variables(axis.binding, var_map) for axis in kept]
    axes = make_spatial_axes(step, (var_map[axis.var] for axis in kept), (axis.domain for axis in kept), bindings)
    original = make_load(old, (substitute_variables(index, var_map) for index in original.operands))
    copy = make_load(new, (substitute_variables(index, var_map) for index in indices))
    source, target = (original, copy) if direction == "read" else (copy, original)
    domains = {var_map[loop.var]: loop.domain for loop in loops}
    return insert_stage(step, point, domains, make_copy_block(step, new.name, axes, source, target))


def _require_point_region(block: Block, direction: Direction, region: Region) -> None:
    extents = [extent for extent in get_extents(region.ranges) if get_const_int(extent) != 1]
    require_known(*extents)
    if extents:
        raise ScheduleError(
            rules.SCHEDULE_REINDEX_ACCESS,
            t"cannot reindex {region.buffer.name}: {block} {direction}s {format_region(region)}, not a single element",
            LocationOfInterest(block, f"{direction}s {format_region(region)}"),
            help=f"cache_{direction} allows any region",
        )


def _require_same_axes(block: Block, original: Load, indices: Sequence[Expr]) -> None:
    before, after = collect_variables(*original.operands), collect_variables(*indices)
    require_known(*before)
    for axis in block.axes:
        if (axis.var in before) != (axis.var in after):
            sides = [format_expr(original), f"the new indices ({', '.join(map(format_expr, indices))})"]
            present_in, absent_from = sides if axis.var in before else sides[::-1]
            raise ScheduleError(
                rules.SCHEDULE_REINDEX_AXES,
                t"the axis {axis.var.name} of {block} appears in {present_in} but not in {absent_from}",
                LocationOfInterest(block, f"accesses {format_expr(original)}"),
                help="the map takes every axis of the block, and must use just those that index the buffer",
                argument="index_map",
            )
