"""Primitives that divide a loop: `split` into nested loops, and `loop_partition` into sibling loops."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import accumulate, pairwise

from ir_lsp.arith.analyzer import Analyzer, simplify_expr
from ir_lsp.arith.counterexample import can_be_false
from ir_lsp.arith.expr import Expr, Range, Var
from ir_lsp.arith.ops import (
    add,
    ceildiv,
    get_const_int,
    make_binary_op,
    make_conjunction,
    make_product,
    mul,
    split_conjunction,
    sub,
)
from ir_lsp.arith.printer import format_expr
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.dialects.schedule.analysis.bindings import simplify_bindings
from ir_lsp.dialects.schedule.analysis.loops import (
    build_loop_nest,
    cast_index,
    require_unannotated_loop,
    require_zero_start,
)
from ir_lsp.dialects.schedule.analysis.scopes import require_scope
from ir_lsp.dialects.schedule.error import LocationOfInterest, ScheduleError, require_known
from ir_lsp.dialects.schedule.rewriting.node_builders import copy_loop_var
from ir_lsp.dialects.schedule.step import Step
from ir_lsp.ir.rewrite import rewrite_child_blocks, rewrite_statements, substitute_body
from ir_lsp.ir.tir import Block, Buffer, For, Region, Stmt
from ir_lsp.ir.walk import collect_blocks, collect_loads, collect_stores, get_read_regions, get_write_regions


def split(
    step: Step,
    loop: For,
    factors: list[Expr | None],
    preserve_unit_iters: bool = True,
    disable_predication: bool = False,
) -> list[For]:
    extents = _compute_split_extents(loop, factors)
    require_unannotated_loop(step.state, loop, "split")
    require_zero_start(loop, "split")
    dtype = loop.var.dtype
    parts = {
        Var(f"{loop.var.name}_{n}", dtype, step.span): cast_index(dtype, extent) for n, extent in enumerate(extents)
    }
    index = reduce(lambda outer, var: add(mul(outer, parts[var]), var), parts, cast_index(dtype, 0))
    body = substitute_body(loop.body, {loop.var: index})
    in_range = make_binary_op("<", index, loop.domain.extent)
    if not disable_predication and not _can_prove_over_extents(in_range, parts):
        body = rewrite_child_blocks(
            body,
            lambda block: replace(block, predicate=make_conjunction([*split_conjunction(block.predicate), in_range])),
        )
    nest = simplify_bindings(
        build_loop_nest(parts, body, step.span), step.state.get_loops_above(loop), preserve_unit_iters
    )
    step.replace(loop, *nest)
    return [step.state.get_loop(var) for var in parts]


def _can_prove_over_extents(condition: Expr, extents: dict[Var, Expr]) -> bool:
    return Analyzer({var: Range(cast_index(var.dtype, 0), extent) for var, extent in extents.items()}).can_prove(
        condition
    )


def _require_explicit_factors(factors: Sequence[Expr | None]) -> list[Expr]:
    explicit = [simplify_expr(factor) for factor in factors if factor is not None]
    if len(factors) - len(explicit) > 1:
        raise ScheduleError(
            rules.SCHEDULE_FACTOR_INFERRED,
            f"{len(factors) - len(explicit)} factors are None, and only one can be inferred",
            help="give a number for all but one",
            argument="factors",
        )
    for factor in explicit:
        if (value := get_const_int(factor)) is not None and value <= 0:
            inferable = value == -1 and len(explicit) == len(factors)
            inferred = ", ".join("None" if term is factor else format_expr(term) for term in explicit)
            raise ScheduleError(
                rules.SCHEDULE_FACTOR_POSITIVE,
                f"factors must be positive, but one is {value}",
                help=f"write None for the factor to infer: [{inferred}]" if inferable else "",
                argument="factors",
            )
    return explicit


def _compute_split_extents(loop: For, factors: Sequence[Expr | None]) -> list[Expr]:
    explicit, extent = _require_explicit_factors(factors), loop.domain.extent
    covered = make_product(explicit)
    if len(explicit) < len(factors):
        inferred = simplify_expr(ceildiv(extent, covered))
        return [inferred if factor is None else simplify_expr(factor) for factor in factors]
    if can_be_false(make_binary_op(">=", covered, extent)):
        qualifier = ", which may be more" * (get_const_int(extent) is None)
        calculation = (
            f"{' * '.join(map(format_expr, explicit))} = {format_expr(covered)}"
            if len(explicit) > 1
            else format_expr(covered)
        )
        suggestion = ", ".join(["None", *map(format_expr, explicit[1:] or explicit)])
        raise ScheduleError(
            rules.SCHEDULE_FACTOR_PRODUCT,
            t"the factors cover {calculation} iterations, but {loop} has {format_expr(extent)}{qualifier}",
            LocationOfInterest(loop, f"has {format_expr(extent)} iterations"),
            help=f"let TVM infer the outermost factor: [{suggestion}]",
            argument="factors",
        )
    if not explicit:
        raise UnknownResultError
    return explicit


def loop_partition(step: Step, loop: For, factors: list[Expr | None], preserve_unit_iters: bool = True) -> list[For]:
    ends = _compute_partition_ends(loop, factors)
    require_unannotated_loop(step.state, loop, "partition")
    scope = require_scope(step.state, loop)
    prefix = f"{_get_leaf_block(loop).name}_{loop.var.name}"
    parts = [
        _make_partition_loop(step, loop, f"{loop.var.name}{n}", Range(start, simplify_expr(sub(end, start))))
        for n, (start, end) in enumerate(pairwise([loop.domain.min, *ends]))
    ]
    partition_blocks = tuple(
        Block(step.span, f"{prefix}{n}_partition", (), (part,), (), ()) for n, part in enumerate(parts)
    )
    step.replace(loop, Block(step.span, f"{prefix}_common", (), partition_blocks, (), ()))
    step.recompute_scope_flags(scope)
    return parts


def _compute_partition_ends(loop: For, factors: Sequence[Expr | None]) -> list[Expr]:
    extent = loop.domain.extent
    require_known(*loop.domain)
    if None in map(get_const_int, loop.domain):
        raise ScheduleError(
            rules.SCHEDULE_PARTITION_SYMBOLIC,
            t"cannot partition {loop}: it runs {format_expr(extent)} times from {format_expr(loop.domain.min)}, "
            t"and both must be constants",
            LocationOfInterest(loop, "has a symbolic range"),
        )
    explicit = _require_explicit_factors(factors)
    total = reduce(add, explicit, cast_index(extent.dtype, 0))
    if get_const_int(make_binary_op(">=", total, extent)):
        raise ScheduleError(
            rules.SCHEDULE_FACTOR_SUM,
            t"the factors add up to {format_expr(total)}, which leaves none of the {format_expr(extent)} iterations "
            t"of {loop} for the last part",
            LocationOfInterest(loop, f"has {format_expr(extent)} iterations"),
            help="leave the last factor out, or write None for it: it takes what remains",
            argument="factors",
        )
    sizes = [sub(extent, total) if factor is None else simplify_expr(factor) for factor in factors]
    return [*accumulate(sizes, add), *([extent] if len(explicit) == len(factors) else [])]


def _get_leaf_block(loop: For) -> Block:
    """Return the leaf block of the perfect nest `loop`. On any other nest, TVM crashes or assigns a wrong range."""
    stmt: Stmt = loop
    while isinstance(stmt, For) and len(stmt.body) == 1:
        stmt = stmt.body[0]
    if not isinstance(stmt, Block) or collect_blocks(stmt.body):
        raise UnknownResultError
    return stmt


def _make_partition_loop(step: Step, loop: For, name: str, domain: Range) -> For:
    var = Var(name, loop.var.dtype, step.span)

    def copy_stmt(stmt: Stmt) -> Stmt:
        if isinstance(stmt, For):
            return replace(copy_loop_var(step, stmt), origin=step.span)
        if isinstance(stmt, Block):
            block = replace(stmt, origin=step.span, name=f"{stmt.name}_{name}", identity=object())
            return _narrow_block_domain(block, var, domain)
        return stmt

    return For(step.span, var, domain, rewrite_statements(substitute_body(loop.body, {loop.var: var}), copy_stmt))


def _narrow_block_domain(block: Block, var: Var, domain: Range) -> Block:
    """Set the domain of the axis bound to `var`, and widen each region indexed only by axes to their domains."""
    bound_axis = next((axis for axis in block.axes if axis.binding is var), None)
    if bound_axis is None:
        return block
    axes = tuple(axis._replace(domain=domain) if axis is bound_axis else axis for axis in block.axes)
    domains: dict[Expr, Range] = {axis.var: axis.domain for axis in axes}
    widened: dict[Buffer, tuple[Range, ...]] = {}
    accesses = [(store.buffer, store.indices) for store in collect_stores(block.body)]
    for buffer, indices in accesses + [(load.buffer, load.operands) for load in collect_loads(block.body)]:
        if buffer not in widened and all(isinstance(index, Var) for index in indices):
            if not all(index in domains for index in indices):
                raise UnknownResultError
            widened[buffer] = tuple(domains[index] for index in indices)

    def widen_regions(regions: tuple[Region, ...]) -> tuple[Region, ...]:
        return tuple(region._replace(ranges=widened.get(region.buffer, region.ranges)) for region in regions)

    return replace(
        block, axes=axes, reads=widen_regions(get_read_regions(block)), writes=widen_regions(get_write_regions(block))
    )
