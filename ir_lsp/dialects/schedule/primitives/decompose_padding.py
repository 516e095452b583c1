"""`decompose_padding`: split a padding block into a constant fill and a block that computes the in-bound region."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.expr import Call, Expr, FloatImm, IntImm, Range, Var, substitute_variables, walk_expr
from ir_lsp.arith.iter_map.detect import detect_iter_map
from ir_lsp.arith.ops import add, make_conjunction, make_range_from_extent, split_conjunction, sub
from ir_lsp.arith.printer import format_expr
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.dialects.schedule.analysis.blocks import require_complete
from ir_lsp.dialects.schedule.analysis.loops import get_loop_domains
from ir_lsp.dialects.schedule.analysis.scopes import find_consumers, require_scope
from ir_lsp.dialects.schedule.error import LocationOfInterest, ScheduleError, require_known
from ir_lsp.dialects.schedule.primitives.decompose_reduction import require_enclosing_loop
from ir_lsp.dialects.schedule.rewriting.node_builders import (
    copy_axis_vars,
    copy_var,
    normalize_predicate,
    wrap_in_loop_copies,
)
from ir_lsp.dialects.schedule.rewriting.ranges import collect_divisions
from ir_lsp.dialects.schedule.state import BlockInfoFlag
from ir_lsp.dialects.schedule.step import Step
from ir_lsp.ir.rewrite import map_region
from ir_lsp.ir.tir import AxisKind, Block, For, LoopKind, Stmt, Store
from ir_lsp.ir.walk import flatten_ranges, get_read_regions, get_write_regions

_SIDE_EFFECT_OPS = ("call_extern", "call_packed", "tvm_call_packed", "call_llvm_intrin")


class _PaddingPattern(NamedTuple):
    store: Store
    in_bound_predicate: Expr  # in terms of the loop variables
    in_bound_value: Expr
    pad_value: Expr
    in_bound_ranges: Sequence[Range]  # for each axis, the values that satisfy the predicate


def decompose_padding(step: Step, block: Block, loop: For) -> Block:
    state = step.state
    scope, loops = require_scope(state, block), state.get_loops_above(block)
    require_complete(state, block, scope)
    require_enclosing_loop(state, loop, block)
    padding, pad_loops = _match_padding_pattern(block, loops), loops[loops.index(loop) :]
    branching = [depth for depth, pad_loop in enumerate(pad_loops) if depth and len(pad_loop.body) > 1]
    exclusive_loops = pad_loops[branching[-1] + 1 :] if branching else pad_loops
    if not exclusive_loops or len(get_write_regions(block)) != 1:
        raise UnknownResultError
    store = replace(padding.store, value=padding.pad_value)
    name = f"{block.name}_pad_const"
    pad_block = copy_axis_vars(
        step, Block(step.span, name, block.axes, (store,), (), block.writes, predicate=block.predicate)
    )
    serial_copies = [replace(pad_loop, kind=LoopKind.SERIAL, thread=None, annotations={}) for pad_loop in pad_loops]
    step.replace(exclusive_loops[0], _build_in_bound_nest(step, block, padding, loops, exclusive_loops))
    step.replace(
        loop,
        wrap_in_loop_copies(step, serial_copies, pad_block),
        step.state.get_current(loop),
    )
    for consumer in find_consumers(state, block):
        shared = state.find_common_ancestor((consumer, block))
        if shared is not None and not step.state.is_ancestor(shared, pad_block):
            step.recompute_flags(consumer, BlockInfoFlag.REGION_COVER)
            step.recompute_flags(scope, BlockInfoFlag.STAGE_PIPELINE)
    return pad_block


def _match_padding_pattern(block: Block, loops: Sequence[For]) -> _PaddingPattern:
    def make_error(reason: str, help: str = "") -> ScheduleError:
        location = LocationOfInterest(block, "must store T.if_then_else(inside, value, constant)")
        return ScheduleError(
            rules.SCHEDULE_NOT_PADDING, t"{block} does not pad a buffer: {reason}", location, help=help
        )

    if len(block.body) != 1 or not isinstance(store := block.body[0], Store):
        raise make_error("its body is not a single store")
    require_known(store.value, *flatten_ranges(loop.domain for loop in loops), *(axis.binding for axis in block.axes))
    if not isinstance(store.value, Call) or store.value.op != "if_then_else":
        is_select = isinstance(store.value, Call) and store.value.op == "Select"
        raise make_error(
            "what it stores is not a T.if_then_else", "use T.if_then_else in place of T.Select" * is_select
        )
    condition, value, constant = store.value.operands
    if not _is_constant(constant):
        raise make_error(
            f"the value outside, {format_expr(constant)}, is not a constant", "swap the branches" * _is_constant(value)
        )
    if call := next(
        (node for node in walk_expr(value) if isinstance(node, Call) and node.op in _SIDE_EFFECT_OPS), None
    ):
        raise make_error(f"the value inside calls T.{call.op}, which may have side effects")
    domains, bindings = get_loop_domains(loops), [axis.binding for axis in block.axes]
    bound = substitute_variables(condition, block.get_bindings())
    parts = [_strip_likely(part) for predicate in (bound, block.predicate) for part in split_conjunction(predicate)]
    analyzer = Analyzer(domains)
    inside = make_conjunction(analyzer.simplify_expr(part) for part in parts)
    if not split_conjunction(inside):
        raise make_error(f"its condition {format_expr(condition)} always holds")
    iter_map = detect_iter_map(bindings, domains, inside)
    if iter_map is None:
        if collect_divisions(*bindings):
            raise UnknownResultError  # the outcome depends on how TVM's simplifier rewrites the condition
        raise make_error(
            f"its condition {format_expr(condition)} does not bound each axis separately, by <, <=, > or >="
        )
    box = []
    for axis, (splits, base) in zip(block.axes, iter_map.indices, strict=True):
        if splits and splits[0].scale != 1:
            raise make_error(f"{axis.var.name} = {format_expr(axis.binding)} moves in steps of {splits[0].scale!r}")
        extent = splits[0].extent.to_expr(axis.var.dtype) if splits else IntImm(1, axis.var.dtype)
        box.append(Range(base.to_expr(axis.var.dtype), extent))
    return _PaddingPattern(store, inside, value, constant, box)


def _is_constant(expr: Expr) -> bool:
    return isinstance(expr.operands[0] if expr.label == "Broadcast" else expr, IntImm | FloatImm)


def _strip_likely(condition: Expr) -> Expr:
    return condition.operands[0] if condition.label == "likely" else condition


def _build_in_bound_nest(
    step: Step, block: Block, padding: _PaddingPattern, loops: Sequence[For], exclusive_loops: Sequence[For]
) -> Stmt:
    """Return `block` restricted to the in-bound region, wrapped in `exclusive_loops`.

    An exclusive loop that is bound directly to an axis shrinks. Any other bound remains in the predicate.
    """
    domains, shrinkable = get_loop_domains(loops), {loop.var for loop in exclusive_loops}
    axes = []
    values: dict[Var, Expr] = {}
    for axis, (start, extent) in zip(block.axes, padding.in_bound_ranges, strict=True):
        var, binding = copy_var(step, axis.var), axis.binding
        values[axis.var] = add(var, start)
        if isinstance(binding, Var) and binding in shrinkable:
            domains[binding], values[binding] = make_range_from_extent(extent), add(binding, start)
        else:
            binding = Analyzer(domains).simplify_expr(sub(binding, start))
        axes.append(
            axis._replace(var=var, kind=AxisKind.SPATIAL, domain=make_range_from_extent(extent), binding=binding)
        )
    analyzer = Analyzer(domains)

    def shift_expr(expr: Expr) -> Expr:
        return analyzer.simplify_expr(substitute_variables(expr, values))

    store = replace(
        padding.store, indices=tuple(map(shift_expr, padding.store.indices)), value=shift_expr(padding.in_bound_value)
    )
    reads, writes = (
        tuple(map_region(region, shift_expr) for region in side)
        for side in (get_read_regions(block), get_write_regions(block))
    )
    predicate = normalize_predicate(make_conjunction(map(shift_expr, split_conjunction(padding.in_bound_predicate))))
    nest: Stmt = Block(
        block.origin, block.name, tuple(axes), (store,), reads, writes, None, predicate, identity=block.identity
    )
    for loop in reversed(exclusive_loops):
        nest = replace(loop, domain=domains[loop.var], body=(nest,))
    return nest
