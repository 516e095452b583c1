"""Primitives that combine loops: `fuse` for nested loops, and `merge` for sibling loops."""

from collections.abc import Sequence
from itertools import pairwise

from ir_lsp.arith.analyzer import simplify_expr
from ir_lsp.arith.counterexample import can_be_false
from ir_lsp.arith.expr import Expr, Var, collect_variables
from ir_lsp.arith.ops import floordiv, floormod, make_binary_op, make_product, mul
from ir_lsp.arith.printer import format_expr
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.diagnostics.formatting import format_count
from ir_lsp.diagnostics.text import Text
from ir_lsp.dialects.schedule.analysis.bindings import simplify_bindings
from ir_lsp.dialects.schedule.analysis.loops import (
    build_loop_nest,
    cast_index,
    get_loops_between,
    has_extent_one,
    make_imperfect_nest_error,
    require_unannotated_loop,
    require_zero_start,
)
from ir_lsp.dialects.schedule.analysis.scopes import require_scope
from ir_lsp.dialects.schedule.error import LocationOfInterest, ScheduleError, describe_node, get_step_locations
from ir_lsp.dialects.schedule.limits import MAX_NAME_LENGTH, SizeLimitError
from ir_lsp.dialects.schedule.state import ChangeKind, Node, ScheduleState
from ir_lsp.dialects.schedule.step import Step
from ir_lsp.ir.rewrite import substitute_body
from ir_lsp.ir.tir import Body, For


def fuse(step: Step, *loops: For, preserve_unit_iters: bool = True) -> For:
    _require_loop_count(loops, 1, "fuse")
    for depth, loop in enumerate(loops):
        require_unannotated_loop(step.state, loop, "fuse")
        if depth:
            _require_adjacent(step.state, loops[depth - 1], loop)
        require_zero_start(loop, "fuse")
        _require_independent(loop, loops[:depth])
    dtype = "int64" if any(loop.var.dtype == "int64" for loop in loops) else loops[0].var.dtype
    fused = Var("_".join([*(loop.var.name for loop in loops), "fused"]), dtype, step.span)
    if len(fused.name) > MAX_NAME_LENGTH:
        raise SizeLimitError("the loop's name", MAX_NAME_LENGTH, "characters")
    body = substitute_body(loops[-1].body, _decompose_fused_var(fused, loops))
    extent = cast_index(dtype, simplify_expr(make_product(loop.domain.extent for loop in loops)))
    nest = build_loop_nest({fused: extent}, body, step.span)
    step.replace(loops[0], *simplify_bindings(nest, step.state.get_loops_above(loops[0]), preserve_unit_iters))
    return step.state.get_loop(fused)


def _decompose_fused_var(fused: Var, loops: Sequence[For]) -> dict[Var, Expr]:
    """Return the variable of each of `loops` as an expression of `fused`."""
    values: dict[Var, Expr] = {}
    inner_extent = cast_index(fused.dtype, 1)
    for loop in reversed(loops):
        total_extent = simplify_expr(mul(loop.domain.extent, inner_extent))
        digit = floordiv(fused if loop is loops[0] else floormod(fused, total_extent), inner_extent)
        values[loop.var] = cast_index(loop.var.dtype, 0 if has_extent_one(loop) else digit)
        inner_extent = total_extent
    return values


def _require_loop_count(loops: Sequence[For], min_count: int, verb: str) -> None:
    if len(loops) < min_count:
        raise ScheduleError(
            rules.SCHEDULE_LOOP_COUNT,
            f"{verb} takes at least {format_count(min_count, 'loop')}, but is given {len(loops)}",
        )


def _require_adjacent(state: ScheduleState, outer: For, inner: For) -> None:
    if state.get_parent(inner) is outer:
        if outer.body != (inner,):
            raise make_imperfect_nest_error(state, outer, inner, "fuse")
        return
    reason: Text
    causes, help = [], ""
    if outer is inner:
        reason, help = "they are the same loop", "name each loop once"
    elif state.is_ancestor(inner, outer):
        reason, help = t"{outer} is inside {inner}", "list the loops outermost first, or reorder them first"
        causes = get_step_locations(state.get_history(outer).get(ChangeKind.MOVED), "put them in this order")
    elif state.is_ancestor(outer, inner):
        path = list(state.iter_ancestors(inner))
        between = path[: path.index(outer)][::-1]

        reason = t"{between} {'lies' if len(between) == 1 else 'lie'} between them"
        causes = [LocationOfInterest(node, "lies between them") for node in between]
        help = "reorder the loops so that these two are adjacent" * all(isinstance(node, For) for node in between)
    else:
        reason, help = "neither is inside the other", "merge joins loops that follow each other"
    raise ScheduleError(
        rules.SCHEDULE_FUSE_ORDER,
        t"cannot fuse {outer} with {inner}: {reason}",
        LocationOfInterest(outer, "must be directly around the next loop"),
        LocationOfInterest(inner, "must be directly inside the previous loop"),
        *causes,
        help=help,
    )


def _require_independent(loop: For, outers: Sequence[For]) -> None:
    used = collect_variables(loop.domain.extent)
    if outer := next((outer for outer in outers if outer.var in used), None):
        raise ScheduleError(
            rules.SCHEDULE_LOOP_DEPENDENT,
            t"cannot fuse {loop} with {outer}: its extent, {format_expr(loop.domain.extent)}, depends on that loop",
            LocationOfInterest(loop, f"has {format_expr(loop.domain.extent)} iterations"),
            LocationOfInterest(outer, "sets that extent"),
            help="loop over the largest extent, and skip the rest with T.where",
        )


def merge(step: Step, *loops: For) -> For:
    _require_loop_count(loops, 2, "merge")
    if len(set(loops)) < len(loops):
        raise UnknownResultError
    ancestor = step.state.find_common_ancestor(loops)
    nests: list[list[For]] = []
    for loop in loops:
        nests.append(_require_perfect_nest(step.state, loop, ancestor))
        _require_matching_nests(step.state, loops[0], nests[0], loop, nests[-1])
    if len({nest[0] for nest in nests}) < len(nests):
        raise UnknownResultError
    merged = {Var(f"{loop.var.name}_m", loop.var.dtype, step.span): loop.domain.extent for loop in nests[0]}
    body: Body = ()
    for nest in nests:
        body += substitute_body(nest[-1].body, {loop.var: var for loop, var in zip(nest, merged, strict=True)})
    for nest in nests[:-1]:
        step.replace(nest[0])
    step.replace(nests[-1][0], *build_loop_nest(merged, body, step.span))
    return step.state.get_loop(list(merged)[-1])


def _require_perfect_nest(state: ScheduleState, loop: For, ancestor: Node | None) -> list[For]:
    """Return the loops below `ancestor` down to `loop`. They must be perfectly nested, unannotated and zero-based."""
    nest = [] if loop is ancestor else [*get_loops_between(state, loop, ancestor), loop]
    for nested_loop in reversed(nest):
        require_unannotated_loop(state, nested_loop, "merge")
        require_zero_start(nested_loop, "merge")
    for outer, inner in pairwise(nest):
        if outer.body != (inner,):
            raise make_imperfect_nest_error(state, outer, inner, "merge")
    return nest


def _require_matching_nests(
    state: ScheduleState, first: For, first_nest: Sequence[For], loop: For, nest: Sequence[For]
) -> None:
    scopes = require_scope(state, first), require_scope(state, loop)
    pair = first, loop
    if scopes[0] is not scopes[1]:
        labels = [f"is inside {describe_node(scope)}" for scope in scopes]
    elif len(first_nest) != len(nest):
        labels = [f"is {format_count(len(loops), 'loop')} deep" for loops in (first_nest, nest)]
    else:
        pairs = zip(first_nest, nest, strict=True)
        unequal = [(a, b) for a, b in pairs if can_be_false(make_binary_op("==", a.domain.extent, b.domain.extent))]
        if not unequal:
            return
        pair = unequal[-1]
        labels = [f"has {format_expr(member.domain.extent)} iterations" for member in pair]
    raise ScheduleError(
        rules.SCHEDULE_MERGE_MISMATCH,
        t"cannot merge the loops: {pair[0]} {labels[0]} but {pair[1]} {labels[1]}",
        *map(LocationOfInterest, pair, labels, strict=False),
        detail="Merged loops are in one block, equally deep below what they share, with equal extents all the way.",
    )
