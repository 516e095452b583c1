"""Checks and simplifies the bindings of a block's axes to its enclosing loops."""

from collections.abc import Mapping, Sequence

from ir_lsp.arith.expr import Range, Var, are_identical
from ir_lsp.arith.iter_map.detect import is_affine_binding, simplify_iter_map
from ir_lsp.arith.ops import split_conjunction
from ir_lsp.arith.printer import format_expr
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.formatting import format_list
from ir_lsp.dialects.schedule.analysis.loops import get_loop_domains, get_loops_between
from ir_lsp.dialects.schedule.error import LocationOfInterest, Violation, describe_node, make_schedule_error
from ir_lsp.dialects.schedule.limits import MAX_BINDING_NODES, require_size_within
from ir_lsp.dialects.schedule.state import BlockInfoFlag, ChangeKind, Node, ScheduleState
from ir_lsp.ir.rewrite import map_bodies, map_items, replace_fields
from ir_lsp.ir.tir import Axis, Block, Body, For, Stmt


def find_affine_violation(state: ScheduleState, block: Block) -> Violation | None:
    """Return the reason why TVM's `affine_binding` flag of `block` is false, or None."""
    flag_state = state.get_flag_state(block, BlockInfoFlag.AFFINE)
    return flag_state.compute_cached(_compute_affine_violation, block) if flag_state else None


def require_affine(state: ScheduleState, block: Block, below: Node | None = None) -> None:
    """Raise unless the bindings of `block` are affine. With `below`, only the loops inside that node count."""
    violation = find_affine_violation(state, block)
    if violation and below is not None:
        violation = _find_affine_violation_under(state, block, get_loops_between(state, block, below))
    if violation:
        raise make_schedule_error(
            violation,
            rules.SCHEDULE_NOT_AFFINE,
            t"the bindings of {block} are not affine",
            LocationOfInterest(block, "must have affine bindings"),
            detail="Each axis must be a split or a fusion of loops, and no part of a loop may feed two axes.",
        )


def _compute_affine_violation(state: ScheduleState, block: Block) -> Violation | None:
    return _find_affine_violation_under(state, block, state.get_loops_above(block))


def _find_affine_violation_under(state: ScheduleState, block: Block, loops: Sequence[For]) -> Violation | None:
    domains = get_loop_domains(loops)

    def is_nonaffine(axes: Sequence[Axis]) -> bool:
        return is_affine_binding([axis.binding for axis in axes], domains, block.predicate) is False

    if not is_nonaffine(block.axes):
        return None
    if not block.axes:
        return Violation("it has no axes to bind to the loops around it")
    nonaffine_axes = next(([axis] for axis in block.axes if is_nonaffine([axis])), block.axes)
    bindings = format_list(f"{axis.var.name} = {format_expr(axis.binding)}" for axis in nonaffine_axes)
    if len(nonaffine_axes) > 1:
        reason = f"the bindings {bindings} do not vary independently"
    else:
        condition = "" if block.predicate is None else f", where {format_expr(block.predicate)},"
        reason = f"the binding {bindings}{condition} is no split or fusion of its loops"
    if step_origin := state.get_history(block).get(ChangeKind.MOVED):
        return Violation(
            reason,
            [LocationOfInterest(step_origin, "gave it these bindings")],
            f"take this step before the {step_origin.primitive}",
        )
    return Violation(
        reason, [LocationOfInterest(axis, f"is bound to {format_expr(axis.binding)}") for axis in nonaffine_axes]
    )


def simplify_bindings(body: Body, outer_loops: Sequence[For], preserve_unit_iters: bool) -> Body:
    """Rebuild the bindings of the blocks in `body` from their iterator maps, as TVM does once loops have changed."""

    def simplify_statement(stmt: Stmt, domains: Mapping[Var, Range]) -> Stmt:
        if isinstance(stmt, Block) and stmt.axes:
            old_bindings = [axis.binding for axis in stmt.axes]
            require_size_within(
                MAX_BINDING_NODES,
                f"the bindings of {describe_node(stmt)}",
                *old_bindings,
                *split_conjunction(stmt.predicate),
            )
            new_bindings = simplify_iter_map(
                old_bindings, domains, stmt.predicate, simplify_trivial=not preserve_unit_iters
            )
            axes = tuple(axis._replace(binding=binding) for axis, binding in zip(stmt.axes, new_bindings, strict=True))
            return stmt if are_identical(old_bindings, new_bindings) else replace_fields(stmt, axes=axes)
        inner_domains = {**domains, stmt.var: stmt.domain} if isinstance(stmt, For) else domains
        return map_bodies(stmt, lambda body: map_items(body, lambda child: simplify_statement(child, inner_domains)))

    return map_items(body, lambda stmt: simplify_statement(stmt, get_loop_domains(outer_loops)))
