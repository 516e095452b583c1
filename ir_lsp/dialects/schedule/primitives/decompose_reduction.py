"""`decompose_reduction`: move the init of a reduction into a separate block."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from ir_lsp.arith.expr import Expr, Var, collect_variables, is_known
from ir_lsp.arith.ops import make_conjunction, split_conjunction
from ir_lsp.arith.printer import format_expr
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.diagnostics.formatting import format_list
from ir_lsp.dialects.schedule.analysis.blocks import require_reduction
from ir_lsp.dialects.schedule.analysis.loops import find_dependent_axes
from ir_lsp.dialects.schedule.analysis.scopes import require_scope
from ir_lsp.dialects.schedule.error import LocationOfInterest, ScheduleError, describe_node, get_step_locations
from ir_lsp.dialects.schedule.feature_gates import DECOMPOSES_ANY_PREDICATE, INIT_LOOPS_KEEP_ANNOTATIONS
from ir_lsp.dialects.schedule.rewriting.node_builders import (
    copy_axis_vars,
    normalize_predicate,
    wrap_in_loop_copies,
)
from ir_lsp.dialects.schedule.state import ChangeKind, ScheduleState
from ir_lsp.dialects.schedule.step import Step
from ir_lsp.ir.tir import AxisKind, Block, For
from ir_lsp.ir.walk import get_read_regions, get_write_regions


def decompose_reduction(step: Step, block: Block, loop: For) -> Block:
    state = step.state
    scope, loops = require_scope(state, block), state.get_loops_above(block)
    if step.enable_check:
        require_enclosing_loop(state, loop, block)
        require_reduction(state, block, scope)
        _require_above_reduction(block, loop, loops[: loops.index(loop)])
    if block.init is None or loop not in loops:
        raise UnknownResultError
    spatial = [axis for axis in block.axes if axis.kind is AxisKind.SPATIAL]
    spatial_loop_vars, inner = collect_variables(*(axis.binding for axis in spatial)), loops[loops.index(loop) :]
    predicate = _drop_predicate_terms(
        step, block, [inner_loop.var for inner_loop in inner if inner_loop.var not in spatial_loop_vars]
    )
    init_loops = [inner_loop for inner_loop in inner if inner_loop.var in spatial_loop_vars]
    if not step.release.supports(INIT_LOOPS_KEEP_ANNOTATIONS):
        init_loops = [replace(init_loop, annotations={}) for init_loop in init_loops]
    name, axes = f"{block.name}_init", tuple(spatial)
    init = Block(
        step.span, name, axes, block.init, (), block.writes, predicate=predicate, annotations=block.annotations
    )
    init = copy_axis_vars(step, init)
    read_buffers = {region.buffer for region in get_read_regions(block)}
    reads = (
        *(region for region in get_write_regions(block) if region.buffer not in read_buffers),
        *get_read_regions(block),
    )
    step.replace(block, replace(block, name=f"{block.name}_update", init=None, reads=reads))
    step.replace(
        loop,
        wrap_in_loop_copies(step, init_loops, init, "_init"),
        step.state.get_current(loop),
    )
    step.recompute_body_flags(scope)
    return init


def require_enclosing_loop(state: ScheduleState, loop: For, block: Block) -> None:
    loops = state.get_loops_above(block)
    if loop in loops:
        return
    is_outside = state.is_ancestor(loop, block)
    reason = f"is outside {describe_node(require_scope(state, block))}, which holds" if is_outside else "is not around"
    origin = state.get_history(block).get(ChangeKind.MOVED)
    raise ScheduleError(
        rules.SCHEDULE_DECOMPOSE_LOOP,
        t"cannot decompose at {loop}: it {reason} {block}",
        LocationOfInterest(loop, "is not one of the block's loops"),
        LocationOfInterest(block, "is to be decomposed"),
        *get_step_locations(origin, "gave the block other loops"),
        help=f"use one of its own loops: {format_list((candidate.var.name for candidate in loops), 'or')}"
        * bool(loops),
        argument="loop",
    )


def _require_above_reduction(block: Block, loop: For, outer: Sequence[For]) -> None:
    for outer_loop in outer:
        for axis in find_dependent_axes(outer_loop, block):
            if axis.kind is AxisKind.REDUCE:
                raise ScheduleError(
                    rules.SCHEDULE_DECOMPOSE_HEIGHT,
                    t"cannot put the init of {block} before {loop}: it would run again in each iteration "
                    t"of {outer_loop}, which reduces over {axis.var.name}",
                    LocationOfInterest(loop, "is inside a reduction loop"),
                    LocationOfInterest(block, f"reduces over {axis.var.name}"),
                    LocationOfInterest(outer_loop, f"feeds {axis.var.name}"),
                    detail=t"The init would wipe out what earlier iterations of {outer_loop} had accumulated.",
                    help=t"decompose at {outer_loop} or at a loop outside it",
                    argument="loop",
                )


def _drop_predicate_terms(step: Step, block: Block, dropped: Collection[Var]) -> Expr | None:
    """Return the predicate of `block` without the conjuncts that use a variable in `dropped`."""
    parts = split_conjunction(block.predicate)
    other = next((part for part in parts if part.label != "<"), None)
    if other is not None and not is_known(other):
        raise UnknownResultError
    if other is not None and step.release.cannot_support(DECOMPOSES_ANY_PREDICATE):
        raise ScheduleError(
            rules.SCHEDULE_DECOMPOSE_PREDICATE,
            t"cannot decompose {block}: its predicate has {format_expr(other)}, "
            t"and before 0.27 TVM handles only `<` there",
            LocationOfInterest(block, f"runs where {format_expr(other)}"),
            help="write the predicate as comparisons with `<`, joined by `and`",
        )
    return normalize_predicate(
        make_conjunction(part for part in parts if not any(var in dropped for var in collect_variables(part)))
    )
