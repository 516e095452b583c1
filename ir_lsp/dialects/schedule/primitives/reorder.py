"""Primitives that reorder loops or a block's axes, and `add_unit_loop`."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from ir_lsp.arith.expr import IntImm, Var, collect_variables
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.formatting import format_count, format_list
from ir_lsp.diagnostics.text import Text
from ir_lsp.dialects.schedule.analysis.bindings import require_affine
from ir_lsp.dialects.schedule.analysis.blocks import find_axis_kind_violation
from ir_lsp.dialects.schedule.analysis.loops import build_loop_nest, make_imperfect_nest_error
from ir_lsp.dialects.schedule.analysis.scopes import require_scope
from ir_lsp.dialects.schedule.error import LocationOfInterest, ScheduleError, describe_node, make_schedule_error
from ir_lsp.dialects.schedule.state import ChangeKind, ScheduleState
from ir_lsp.dialects.schedule.step import Step
from ir_lsp.ir.printer import format_range
from ir_lsp.ir.tir import AxisKind, Block, Body, For
from ir_lsp.ir.walk import collect_child_blocks


def reorder(step: Step, *ordered_loops: For) -> None:
    if len(ordered_loops) < 2:
        return
    chain = _require_loop_chain(step.state, ordered_loops)
    for block in collect_child_blocks(chain[-1].body):
        _require_reorderable(step.state, block, chain[0])
    remaining = iter(ordered_loops)
    order = [next(remaining) if loop in ordered_loops else loop for loop in chain]
    body: Body = chain[-1].body
    for depth in reversed(range(len(order))):
        _require_independent_bounds(order[depth], order[depth + 1 :])
        body = (replace(order[depth], body=body),)
    step.replace(chain[0], *body)
    step.record_change(ChangeKind.MOVED, *(new for new, old in zip(order, chain, strict=True) if new is not old))


def _require_loop_chain(state: ScheduleState, loops: Sequence[For]) -> list[For]:
    """Return the nest from the outermost of `loops` to the innermost, which must be a perfect nest."""
    if repeated := next((loop for position, loop in enumerate(loops) if loop in loops[:position]), None):
        raise ScheduleError(
            rules.SCHEDULE_REORDER_REPEAT,
            t"{repeated} is given {loops.count(repeated)} times, and can take only one place",
            LocationOfInterest(repeated, "is repeated"),
            help="name each loop once",
        )
    path = max(([*state.get_loops_above(loop), loop] for loop in loops), key=len)
    if unnested := next((loop for loop in loops if loop not in path), None):
        raise _make_unnested_error(state, path[-1], unnested)
    chain = path[min(map(path.index, loops)) :]
    for outer, inner in reversed(list(pairwise(chain))):
        if outer.body != (inner,):
            raise make_imperfect_nest_error(state, outer, inner, "reorder")
    return chain


def _make_unnested_error(state: ScheduleState, first: For, second: For) -> ScheduleError:
    scopes = require_scope(state, first), require_scope(state, second)
    ancestor = state.find_common_ancestor((first, second))
    causes = []
    reason: Text
    if scopes[0] is not scopes[1]:
        reason = f"one is inside {describe_node(scopes[0])} and the other inside {describe_node(scopes[1])}"
    elif isinstance(ancestor, For):
        reason = t"they are in different branches of {ancestor}"
        causes = [LocationOfInterest(ancestor, "holds both, one after the other")]
    else:
        reason = "they are in separate loop nests"
    return ScheduleError(
        rules.SCHEDULE_REORDER_CHAIN,
        t"cannot reorder {first} and {second}: {reason}",
        LocationOfInterest(first, "is not nested with the other"),
        LocationOfInterest(second, "is not nested with the other"),
        *causes,
        help="reorder only loops that get_loops gives for one block",
    )


def _require_reorderable(state: ScheduleState, block: Block, top: For) -> None:
    if violation := find_axis_kind_violation(block, AxisKind.SPATIAL, AxisKind.REDUCE):
        raise make_schedule_error(
            violation,
            rules.SCHEDULE_AXIS_KIND,
            t"the loops around {block} must keep their order",
            LocationOfInterest(block, "may depend on the order of its iterations"),
            help="loops can be reordered only around spatial and reduction axes",
        )
    if block.axes:
        require_affine(state, block, below=state.get_parent(top))


def _require_independent_bounds(loop: For, inners: Sequence[For]) -> None:
    used = collect_variables(*loop.domain)
    if inner := next((inner for inner in inners if inner.var in used), None):
        raise ScheduleError(
            rules.SCHEDULE_LOOP_DEPENDENT,
            t"cannot move {loop} outside {inner}: its range, {format_range(loop.domain)}, depends on that loop",
            LocationOfInterest(loop, f"runs over {format_range(loop.domain)}"),
            LocationOfInterest(inner, "must stay outside it"),
        )


def reorder_block_iter_var(step: Step, block: Block, new_order: list[int]) -> None:
    positions = list(range(len(block.axes)))
    if sorted(new_order) != positions:
        names = format_list(axis.var.name for axis in block.axes)
        raise ScheduleError(
            rules.SCHEDULE_AXIS_ORDER,
            t"{new_order} is not an order of the {format_count(len(positions), 'axis', 'axes')} of {block}",
            LocationOfInterest(block, f"has the axes {names}" if names else "has no axes"),
            help=f"give each of {positions} once",
            argument="new_order",
        )
    require_scope(step.state, block)
    step.replace(block, replace(block, axes=tuple(block.axes[position] for position in new_order)))


def add_unit_loop(step: Step, block_or_loop: Block | For) -> For:
    if isinstance(block_or_loop, Block):
        require_scope(step.state, block_or_loop)
    var = Var("u", "int32", step.span)
    step.replace(block_or_loop, *build_loop_nest({var: IntImm(1)}, (block_or_loop,), step.span))
    return step.state.get_loop(var)
