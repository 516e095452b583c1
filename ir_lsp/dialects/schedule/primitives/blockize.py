"""`blockize`: wrap a loop, or several sibling blocks, in a new block."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ir_lsp.arith.analyzer import Analyzer, can_prove_equal
from ir_lsp.arith.expr import Expr, IntImm, Var, collect_variables
from ir_lsp.arith.int_set import convert_range_to_set, evaluate_set, union_sets
from ir_lsp.arith.iter_map.subspace import DividedBinding, Division, divide_subspace
from ir_lsp.arith.ops import TRUE, add, get_const_int, make_range_from_extent, mul
from ir_lsp.arith.printer import format_expr
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.diagnostics.formatting import format_count, format_list
from ir_lsp.diagnostics.text import Text
from ir_lsp.dialects.schedule.analysis.loops import get_loop_domains, get_loops_between
from ir_lsp.dialects.schedule.analysis.scopes import require_scope
from ir_lsp.dialects.schedule.error import LocationOfInterest, ScheduleError, require_known
from ir_lsp.dialects.schedule.rewriting.cache_stage import require_single_child_block
from ir_lsp.dialects.schedule.rewriting.node_builders import (
    copy_axis_vars,
    copy_var,
    normalize_predicate,
    substitute_block,
    wrap_in_loop_copies,
)
from ir_lsp.dialects.schedule.rewriting.ranges import make_cover_region
from ir_lsp.dialects.schedule.rewriting.relayout import rewrite_accesses
from ir_lsp.dialects.schedule.state import ScheduleState
from ir_lsp.dialects.schedule.step import Step
from ir_lsp.ir.rewrite import map_region, map_regions
from ir_lsp.ir.tir import Axis, AxisKind, Block, Body, Buffer, For, Region, Stmt
from ir_lsp.ir.walk import collect_child_blocks, flatten_ranges, get_read_regions, get_write_regions, walk_expressions


class _Tile(NamedTuple):
    """A block whose axes have been divided into outer and inner ones."""

    outer_axes: tuple[Axis, ...]
    outer_predicate: Expr | None
    inner: Block  # includes the init
    reads: tuple[Region, ...]  # relaxed over the inner axes
    writes: tuple[Region, ...]

    @property
    def has_outer_reduction(self) -> bool:
        return self.inner.init is not None and any(axis.kind is AxisKind.REDUCE for axis in self.outer_axes)


def blockize(step: Step, target: For | list[Block], preserve_unit_iters: bool = True) -> Block:
    if isinstance(target, For):
        outer = make_outer_block(step, target, preserve_unit_iters, "blockize")
        step.replace(target, outer)
    else:
        outer = _blockize_siblings(step, target, preserve_unit_iters)
    step.recompute_scope_flags(require_scope(step.state, outer))
    return outer


def make_outer_block(step: Step, loop: For, preserve_unit_iters: bool, verb: str) -> Block:
    """Return the block that replaces `loop` and contains it. `verb` names the primitive in errors."""
    block = require_single_child_block(step.state, loop, verb)
    loops = [loop, *get_loops_between(step.state, block, loop)]
    tile = _make_tile(step, block, _divide_bindings(step.state, block, loops, preserve_unit_iters), preserve_unit_iters)
    inner = replace(tile.inner, init=None)
    if tile.has_outer_reduction:
        inner = replace(inner, reads=(*get_write_regions(inner), *get_read_regions(inner)))
    init = None if tile.inner.init is None else (_make_init_nest(step, tile.inner, loops),)
    body, name = _wrap_in_loops(loops, inner), f"{block.name}_o"
    return Block(step.span, name, tile.outer_axes, body, tile.reads, tile.writes, init, tile.outer_predicate)


def _wrap_in_loops(loops: Sequence[For], inner: Stmt) -> Body:
    for loop in reversed(loops):
        inner = replace(loop, body=(inner,))
    return (inner,)


def _divide_bindings(state: ScheduleState, block: Block, inner: Sequence[For], preserve_unit_iters: bool) -> Division:
    """Divide each binding of `block` into a part over the `inner` loops and a part over the other loops."""
    domains, bindings = get_loop_domains(state.get_loops_above(block)), [axis.binding for axis in block.axes]
    require_known(*bindings, *flatten_ranges(domains.values()), block.predicate or TRUE)
    inner_vars = {loop.var for loop in inner}
    division = divide_subspace(bindings, domains, inner_vars, block.predicate, simplify_trivial=not preserve_unit_iters)
    if division:
        return division
    is_inner_by_binding = [
        {var in inner_vars for var in collect_variables(binding) if var in domains} for binding in bindings
    ]
    mixed = [axis for axis, is_inner in zip(block.axes, is_inner_by_binding, strict=True) if len(is_inner) == 2]
    if mixed or normalize_predicate(block.predicate):
        raise _make_division_error(state, block, inner, mixed)
    rows = []
    for axis, is_inner in zip(block.axes, is_inner_by_binding, strict=True):
        whole, unit = (axis.binding, axis.domain.extent), (IntImm(0, axis.var.dtype), IntImm(1, axis.var.dtype))
        rows.append(DividedBinding(*(whole if False in is_inner else unit), *(whole if True in is_inner else unit)))
    return Division(rows, TRUE, TRUE)


def _make_division_error(
    state: ScheduleState, block: Block, inner: Sequence[For], mixed: Sequence[Axis]
) -> ScheduleError:
    domains, inner_vars = get_loop_domains(state.get_loops_above(block)), {loop.var for loop in inner}
    indivisible_axis = next((axis for axis in mixed if not divide_subspace([axis.binding], domains, inner_vars)), None)
    help: Text
    if indivisible_axis is None and block.predicate is not None:
        reason = f"its predicate {format_expr(block.predicate)} does not hold for whole tiles"
        help = "split by factors that divide the extent, or call pad_einsum first"
    elif indivisible_axis is None:
        bindings = format_list(f"{axis.var.name} = {format_expr(axis.binding)}" for axis in block.axes)
        reason, help = f"its bindings {bindings} do not vary independently", ""
    else:
        binding = f"{indivisible_axis.var.name} = {format_expr(indivisible_axis.binding)}"
        reason = f"{binding} is not an outer part times a tile plus an inner part"
        help = t"the loops from {inner[0]} inward must be the least significant parts of each axis"
    return ScheduleError(
        rules.SCHEDULE_BLOCKIZE_BINDINGS,
        t"cannot divide {block} into tiles at {inner[0]}: {reason}",
        LocationOfInterest(block, "must have bindings that separate there"),
        LocationOfInterest(inner[0], "would be the tile's outermost loop"),
        help=help,
    )


def _make_tile(
    step: Step,
    block: Block,
    division: Division,
    preserve_unit_iters: bool,
    shared_axes: Sequence[Axis] = (),
) -> _Tile:
    outer_axes, inner_axes = list(shared_axes), []
    values: dict[Var, Expr] = {}
    for position, (axis, parts) in enumerate(zip(block.axes, division.bindings, strict=True)):
        if not shared_axes:
            outer_axes.append(_make_divided_axis(step, axis, "_o", parts.outer, parts.outer_extent))
        outer, is_whole = outer_axes[position].var, get_const_int(parts.outer_extent) == 1
        if get_const_int(parts.inner_extent) == 1:
            values[axis.var] = IntImm(0, outer.dtype) if is_whole and not preserve_unit_iters else outer
            continue
        inner_axes.append(_make_divided_axis(step, axis, "_i", parts.inner, parts.inner_extent))
        values[axis.var] = inner_axes[-1].var if is_whole else add(mul(outer, parts.inner_extent), inner_axes[-1].var)
    domains = {axis.var: axis.domain for axis in inner_axes}
    inner = _simplify_indices(substitute_block(block, values), Analyzer(domains))
    inner = replace(inner, axes=tuple(inner_axes), predicate=normalize_predicate(division.inner_predicate))
    analyzer = Analyzer()

    def relax_region(region: Region) -> Region:
        box = (evaluate_set(index_range, domains, analyzer) for index_range in region.ranges)
        return make_cover_region(region.buffer, box, analyzer)

    reads, writes = (
        tuple(map(relax_region, regions)) for regions in (get_read_regions(inner), get_write_regions(inner))
    )
    return _Tile(tuple(outer_axes), normalize_predicate(division.outer_predicate), inner, reads, writes)


def _make_divided_axis(step: Step, axis: Axis, suffix: str, binding: Expr, extent: Expr) -> Axis:
    return Axis(copy_var(step, axis.var, suffix), axis.kind, make_range_from_extent(extent), binding, step.span)


def _simplify_indices(block: Block, analyzer: Analyzer) -> Block:
    """Simplify only the indices in `block`, since the operand order of values affects intrinsic matching."""
    return rewrite_accesses(
        block,
        lambda buffer, indices, _: (buffer, tuple(map(analyzer.simplify_expr, indices))),
        lambda inner: map_regions(inner, lambda region: map_region(region, analyzer.simplify_expr)),
    )


def _make_init_nest(step: Step, inner: Block, loops: Sequence[For]) -> Stmt:
    body = inner.init or ()
    used = {expr for expr in walk_expressions(body) if isinstance(expr, Var)}
    axes = [axis for axis in inner.axes if axis.kind is AxisKind.SPATIAL and axis.var in used]

    bound_vars = collect_variables(*(axis.binding for axis in axes))

    block = Block(step.span, f"{inner.name}_init", tuple(axes), body, (), inner.writes, predicate=inner.predicate)
    return wrap_in_loop_copies(
        step, (loop for loop in loops if loop.var in bound_vars), copy_axis_vars(step, block, "_init")
    )


def _blockize_siblings(step: Step, blocks: Sequence[Block], preserve_unit_iters: bool) -> Block:
    state = step.state
    parent = state.find_common_ancestor(blocks) if blocks else None
    if parent is None:
        raise UnknownResultError
    if parent in blocks:
        reason = t"{parent} is the only one" if len(set(blocks)) == 1 else t"{parent} holds the others"
        help = "to wrap one block, give its outermost loop" * (len(set(blocks)) == 1)
        raise _make_group_error(
            t"they must be neighbours, but {reason}", LocationOfInterest(parent, "has no neighbour there"), help=help
        )
    positions = {
        block: n for n, stmt in enumerate(parent.body) for block in collect_child_blocks((stmt,)) if block in blocks
    }
    chains = [get_loops_between(state, block, parent) for block in blocks]
    if len(set(positions.values())) < len(blocks) or (isinstance(parent, For) and not all(chains)):
        raise UnknownResultError  # TVM duplicates a loop
    tiles: list[_Tile] = []
    for block, loops in zip(blocks, chains, strict=True):
        division = _divide_bindings(state, block, loops, preserve_unit_iters)
        shared = tiles[0].outer_axes if tiles else ()
        _require_same_outer_bindings(blocks[0], block, division, shared)
        tiles.append(_make_tile(step, block, division, preserve_unit_iters, shared))
        if tiles[-1].has_outer_reduction:
            reason = t"{block} is a reduction with a T.init(), which the new block cannot take over"
            raise _make_group_error(
                reason, LocationOfInterest(block, "has an init"), help="call decompose_reduction on it first"
            )
    start, end = min(positions.values()), max(positions.values()) + 1
    if end - start > len(blocks):
        between = next(parent.body[n] for n in range(start, end) if n not in positions.values())
        unlisted = next(iter(collect_child_blocks((between,))), between)
        raise _make_group_error(
            t"{unlisted} lies between them",
            LocationOfInterest(unlisted, "is not in the list"),
            help="add it to the list",
        )
    axes, name = tiles[-1].outer_axes, f"outer_{'_'.join(block.name for block in blocks)}_"
    outer_vars: Mapping[Var, Expr] = {axis.binding: axis.var for axis in axes if isinstance(axis.binding, Var)}
    body: list[Stmt] = []
    for loops, tile in zip(chains, tiles, strict=True):
        if any(var in outer_vars for var in collect_variables(*flatten_ranges(loop.domain for loop in loops))):
            raise UnknownResultError
        body += _wrap_in_loops(loops, replace(tile.inner, init=None))
    reads = _union_regions([region for tile in tiles for region in tile.reads])
    writes = _union_regions([region for tile in tiles for region in tile.writes])
    outer = Block(step.span, name, axes, tuple(body), reads, writes, predicate=tiles[-1].outer_predicate)
    step.replace(parent, replace(parent, body=(*parent.body[:start], outer, *parent.body[end:])))
    return outer


def _make_group_error(reason: Text, *locations: LocationOfInterest, help: str = "") -> ScheduleError:
    summary = t"cannot put these blocks in one: {reason}"
    return ScheduleError(rules.SCHEDULE_BLOCKIZE_GROUP, summary, *locations, help=help, argument="target")


def _require_same_outer_bindings(first: Block, block: Block, division: Division, axes: Sequence[Axis]) -> None:
    """Require that the outer bindings of `block` equal `axes` by position. `axes` are those derived from `first`."""
    if not axes:
        return
    locations = (
        LocationOfInterest(block, "must fit those axes"),
        LocationOfInterest(first, "gives the new block its axes"),
    )
    if len(block.axes) > len(axes):
        reason = (
            t"{block} has {format_count(len(block.axes), 'axis', 'axes')}, but {first}, the first, has only {len(axes)}"
        )
        raise _make_group_error(reason, *locations)
    for block_axis, parts, axis in zip(block.axes, division.bindings, axes, strict=False):
        if not can_prove_equal(parts.outer, axis.binding) or not can_prove_equal(
            parts.outer_extent, axis.domain.extent
        ):
            actual = f"{format_expr(parts.outer)} (of {format_expr(parts.outer_extent)})"
            expected = f"{format_expr(axis.binding)} (of {format_expr(axis.domain.extent)})"
            raise _make_group_error(
                t"the outer part of {block_axis.var.name} in {block} is {actual}, but in {first} {expected}", *locations
            )


def _union_regions(regions: Sequence[Region]) -> tuple[Region, ...]:
    """Return one covering region for each buffer. TVM's order is that of a hash table, and is not reproduced."""
    analyzer = Analyzer()
    by_buffer: dict[Buffer, list[Region]] = {}
    for region in regions:
        by_buffer.setdefault(region.buffer, []).append(region)
    unions = []
    for buffer, parts in by_buffer.items():
        columns = zip(*(part.ranges for part in parts), strict=True)
        box = [
            union_sets([convert_range_to_set(index_range, analyzer) for index_range in column], analyzer)
            for column in columns
        ]
        unions.append(make_cover_region(buffer, box, analyzer))
    return tuple(unions)
