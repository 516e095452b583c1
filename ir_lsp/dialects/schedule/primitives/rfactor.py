"""`rfactor`: split a reduction into a block that computes partial results, and a block that combines them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ir_lsp.arith.expr import Expr, IntImm, Range, Var, collect_variables, is_known, substitute_variables
from ir_lsp.arith.printer import format_expr
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.diagnostics.formatting import format_count, format_list
from ir_lsp.diagnostics.text import Text
from ir_lsp.dialects.schedule.analysis.blocks import require_reduction
from ir_lsp.dialects.schedule.analysis.loops import find_dependent_axes, has_extent_one
from ir_lsp.dialects.schedule.analysis.pipeline import require_pipeline
from ir_lsp.dialects.schedule.error import (
    LocationOfInterest,
    ScheduleError,
    describe_loop_kind,
    describe_node,
    get_step_locations,
)
from ir_lsp.dialects.schedule.primitives.reducers import Reduction, match_reduction
from ir_lsp.dialects.schedule.rewriting.cache_stage import allocate_buffers, require_single_child_block
from ir_lsp.dialects.schedule.rewriting.node_builders import (
    copy_var,
    derive_buffer,
    make_load,
    substitute_block,
    wrap_in_loop_copies,
)
from ir_lsp.dialects.schedule.state import BlockInfoFlag, ChangeKind, ScheduleState, iter_child_nodes
from ir_lsp.dialects.schedule.step import Step
from ir_lsp.ir.regions import make_point_region
from ir_lsp.ir.rewrite import rewrite_statements
from ir_lsp.ir.tir import Axis, AxisKind, Bind, Block, Body, Buffer, For, Load, LoopKind, Region, Stmt, Store
from ir_lsp.ir.walk import collect_child_blocks, get_write_regions


def rfactor(step: Step, loop: For, factor_axis: int) -> Block:
    state = step.state
    block = require_single_child_block(state, loop, "rfactor")
    scope, loops = require_pipeline(step, block), state.get_loops_above(block)
    if step.enable_check:
        require_reduction(state, block, scope)
    _require_serial(state, loop)
    if step.enable_check:
        _require_separate_loops(state, block, loop, loops)
    reduction = match_reduction(block)
    position = _normalize_factor_axis(reduction.updates[0].buffer, factor_axis)
    _require_no_loopless_sibling(block, [scope, *loops])
    rfactor_buffers = {
        old: derive_buffer(step, old, ".rf", _insert_item(old.shape or (), position, loop.domain.extent), old.scope)
        for old in (store.buffer for store in reduction.updates)
    }
    rfactor_block = _make_rfactor_block(step, block, loop, loops, reduction, rfactor_buffers, position)
    write_back_block = _make_write_back_block(step, block, loop, reduction, rfactor_buffers.values(), position)
    dropped = [outer.var for outer in loops if outer is not loop and _get_bound_axes(outer, block, AxisKind.REDUCE)]

    def rewrite_stmt(stmt: Stmt) -> Stmt | Body:
        if isinstance(stmt, For) and stmt.var in dropped:
            return stmt.body
        return write_back_block if stmt is block else stmt

    rest = rewrite_statements((loops[0],), rewrite_stmt, lambda stmt: not isinstance(stmt, Block))
    step.replace(loops[0], wrap_in_loop_copies(step, loops, rfactor_block), *rest)
    allocate_buffers(step, scope, *rfactor_buffers.values())
    step.assume_flags(write_back_block, *BlockInfoFlag)
    return rfactor_block


def _get_bound_axes(loop: For, block: Block, kind: AxisKind) -> list[Axis]:
    return [axis for axis in find_dependent_axes(loop, block) if axis.kind is kind]


def _require_serial(state: ScheduleState, loop: For) -> None:
    if loop.kind is LoopKind.SERIAL:
        return
    description = describe_loop_kind(loop)
    origin = state.get_history(loop).get(ChangeKind.KIND)
    raise ScheduleError(
        rules.SCHEDULE_RFACTOR_LOOP,
        t"cannot rfactor {loop}: it {description}, and must be serial",
        LocationOfInterest(loop, description),
        *get_step_locations(origin, "made it so"),
        help=f"rfactor first, then {origin.primitive} the loops of the two blocks" if origin else "",
        argument="loop",
    )


def _require_separate_loops(state: ScheduleState, block: Block, factored: For, loops: Sequence[For]) -> None:
    def make_error(loop: For, reason: Text, *causes: LocationOfInterest, help: str) -> ScheduleError:
        locations = LocationOfInterest(loop, "does not fit"), LocationOfInterest(block, "is the reduction"), *causes
        return ScheduleError(rules.SCHEDULE_RFACTOR_LOOP, t"cannot rfactor {block}: {reason}", *locations, help=help)

    first_block = collect_child_blocks(loops[0].body)[0]
    if first_block is not block:
        history = state.get_history(first_block)
        origin = history.get(ChangeKind.MOVED) or history.get(ChangeKind.CREATED)
        causes = [LocationOfInterest(first_block, "comes first"), *get_step_locations(origin, "put it there")]
        help = (
            f"rfactor before the {origin.primitive}"
            if origin
            else f"give {describe_node(first_block)} loops of its own"
        )
        raise make_error(
            loops[0], t"{first_block} comes before it in its outermost loop, {loops[0]}", *causes, help=help
        )
    reduction_loops = [loop for loop in loops if _get_bound_axes(loop, block, AxisKind.REDUCE)]
    for depth, loop in enumerate(loops):
        spatial = format_list(axis.var.name for axis in _get_bound_axes(loop, block, AxisKind.SPATIAL))
        if spatial and loop in reduction_loops:
            reduction_var = _get_bound_axes(loop, block, AxisKind.REDUCE)[0].var
            both = f"the spatial axis {spatial} and the reduction axis {reduction_var.name}"
            raise make_error(
                loop, t"{loop} feeds both {both}", help="fuse spatial loops and reduction loops separately"
            )
        if spatial and loop is factored:
            help = (
                f"use a reduction loop: {format_list((candidate.var.name for candidate in reduction_loops), 'or')}"
                * bool(reduction_loops)
            )
            raise make_error(loop, t"{loop} feeds its spatial axis {spatial}, and is no reduction loop", help=help)
        if reduction_loops and loop is reduction_loops[0]:
            require_single_child_block(state, loop, "rfactor")
        is_unbound = (
            not spatial and loop not in reduction_loops and not has_extent_one(loop) and is_known(loop.domain.extent)
        )
        if is_unbound and reduction_loops and reduction_loops[0] in loops[:depth]:
            reason = (
                t"{loop} repeats it {format_expr(loop.domain.extent)} times inside a reduction loop, and feeds no axis"
            )
            raise make_error(loop, reason, help="bind a reduction axis to that loop")


def _normalize_factor_axis(buffer: Buffer, factor_axis: int) -> int:
    rank = len(buffer.shape or ())
    if not -rank - 1 <= factor_axis <= rank:
        raise ScheduleError(
            rules.SCHEDULE_BUFFER_AXIS,
            t"the new axis cannot go at {factor_axis}: {buffer} has {format_count(rank, 'axis', 'axes')}",
            LocationOfInterest(buffer, f"has {format_count(rank, 'axis', 'axes')}"),
            help=f"use a position from {-rank - 1} to {rank}",
            argument="factor_axis",
        )
    return factor_axis % (rank + 1)


def _require_no_loopless_sibling(block: Block, parents: Sequence[For | Block]) -> None:
    """Require that no block but `block` is directly in the body of one of `parents`, as TVM asserts."""
    for parent in parents:
        for other in iter_child_nodes(parent.body):
            if isinstance(other, Block) and other is not block:
                raise ScheduleError(
                    rules.SCHEDULE_RFACTOR_LOOP,
                    t"cannot rfactor {block}: {other} lies directly in {parent}, with no loop of its own",
                    LocationOfInterest(block, "is the reduction"),
                    LocationOfInterest(other, "has no loop of its own"),
                    LocationOfInterest(parent, "holds both"),
                    help=t"call add_unit_loop on {other} first",
                )


def _insert_item[Item](items: Sequence[Item], position: int, item: Item) -> tuple[Item, ...]:
    return (*items[:position], item, *items[position:])


def _make_loop_axis(step: Step, loop: For, kind: AxisKind) -> Axis:
    return Axis(Var(f"v{loop.var.name}", loop.var.dtype, step.span), kind, loop.domain, loop.var, step.span)


def _make_rfactor_block(
    step: Step,
    block: Block,
    loop: For,
    loops: Sequence[For],
    reduction: Reduction,
    rfactor_buffers: dict[Buffer, Buffer],
    position: int,
) -> Block:
    """Return the block that computes one partial result for each iteration of `loop`.

    Each reduction axis whose binding uses `loop` is replaced with one axis for each loop in that binding.
    """
    axes, loop_by_var = [_make_loop_axis(step, loop, AxisKind.SPATIAL)], {outer.var: outer for outer in loops}
    factor_var = axes[0].var
    axis_by_loop_var: dict[Var, Expr] = {loop.var: factor_var}
    values: dict[Var, Expr] = {}
    for axis in block.axes:
        used = collect_variables(axis.binding)
        if axis.kind is AxisKind.SPATIAL or loop.var not in used:
            axes.append(axis._replace(var=copy_var(step, axis.var)))
            values[axis.var] = axes[-1].var
            continue
        for var in used:
            if var in loop_by_var and var not in axis_by_loop_var:
                axes.append(_make_loop_axis(step, loop_by_var[var], AxisKind.REDUCE))
                axis_by_loop_var[var] = axes[-1].var
        values[axis.var] = substitute_variables(axis.binding, axis_by_loop_var)
    if any(region.buffer not in rfactor_buffers for region in get_write_regions(block)):
        raise UnknownResultError
    writes = tuple(
        Region(
            rfactor_buffers[region.buffer],
            _insert_item(region.ranges, position, Range(factor_var, IntImm(1, factor_var.dtype))),
        )
        for region in get_write_regions(block)
    )
    targets = [
        make_load(buffer, _insert_item(reduction.updates[0].indices, position, factor_var))
        for buffer in rfactor_buffers.values()
    ]
    if any(axis.kind is AxisKind.REDUCE for axis in axes):
        init = _make_stores(step, targets, reduction.init_values)
        body = _make_updates(step, reduction, targets, reduction.operands)
    else:
        init, body = None, _make_stores(step, targets, reduction.operands)
    name, annotations = f"{block.name}_rf", block.annotations
    rfactor_block = Block(
        step.span, name, tuple(axes), body, block.reads, writes, init, block.predicate, annotations=annotations
    )
    return substitute_block(rfactor_block, values)


def _make_write_back_block(
    step: Step, block: Block, loop: For, reduction: Reduction, rfactor_buffers: Iterable[Buffer], position: int
) -> Block:
    factor_axis = _make_loop_axis(step, loop, AxisKind.REDUCE)
    targets = [make_load(store.buffer, store.indices) for store in reduction.updates]
    sources = [
        make_load(buffer, _insert_item(targets[0].operands, position, factor_axis.var)) for buffer in rfactor_buffers
    ]
    reads, writes = (
        tuple(make_point_region(load.buffer, load.operands) for load in side) for side in (sources, targets)
    )
    return replace(
        block,
        axes=(factor_axis, *(axis for axis in block.axes if axis.kind is AxisKind.SPATIAL)),
        init=_make_stores(step, targets, reduction.init_values),
        body=_make_updates(step, reduction, targets, sources),
        reads=reads,
        writes=writes,
        predicate=None,
        allocations=(),
        matches=(),
    )


def _make_stores(step: Step, targets: Sequence[Load], values: Sequence[Expr]) -> Body:
    return tuple(
        Store(step.span, target.buffer, target.operands, value) for target, value in zip(targets, values, strict=True)
    )


def _make_updates(step: Step, reduction: Reduction, targets: Sequence[Load], operands: Sequence[Expr]) -> Body:
    values = reduction.reducer.combine_operands(targets, operands)
    if len(values) == 1:
        return _make_stores(step, targets, values)
    temporaries = [Var(f"v_{target.buffer.name}", target.dtype, step.span) for target in targets]
    return (
        *(Bind(step.span, *pair) for pair in zip(temporaries, values, strict=True)),
        *_make_stores(step, targets, temporaries),
    )
