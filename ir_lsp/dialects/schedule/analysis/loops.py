"""Queries on loops, and the preconditions of loop primitives."""

from collections.abc import Iterable, Mapping

from ir_lsp.arith.analyzer import simplify_expr
from ir_lsp.arith.counterexample import can_be_false
from ir_lsp.arith.expr import Expr, IntImm, Range, Var, collect_variables
from ir_lsp.arith.ops import cast, get_const_int, make_binary_op, to_expr
from ir_lsp.arith.printer import format_expr
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import quote_string
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.diagnostics.formatting import format_list
from ir_lsp.dialects.schedule.error import LocationOfInterest, ScheduleError, describe_node, get_step_locations
from ir_lsp.dialects.schedule.state import ChangeKind, Node, ScheduleState, get_key
from ir_lsp.ir.tir import Axis, AxisKind, Block, Body, For, If
from ir_lsp.ir.walk import collect_child_blocks
from ir_lsp.source.span import Span


def get_loop_domains(loops: Iterable[For]) -> dict[Var, Range]:
    return {loop.var: loop.domain for loop in loops}


def get_enclosing_loops(state: ScheduleState, node: Node) -> list[For]:
    """Return all loops that enclose `node`, including those of outer scopes, outermost first."""
    return [ancestor for ancestor in state.iter_ancestors(node) if isinstance(ancestor, For)][::-1]


def get_loops_between(state: ScheduleState, node: Node, outer: Node | None) -> list[For]:
    """Return the loops in the scope of `node` that enclose it and are inside `outer`, outermost first."""
    loops = state.get_loops_above(node)
    outer_key = outer and get_key(outer)
    return next((loops[depth + 1 :] for depth, loop in enumerate(loops) if loop.var is outer_key), loops)


def find_dependent_axes(loop: For, block: Block) -> list[Axis]:
    return [axis for axis in block.axes if loop.var in collect_variables(axis.binding)]


def get_loop_iter_type(loop: For) -> AxisKind:
    """Return the kind of the axes that depend on `loop`: spatial if there are none, and opaque if they are mixed."""
    kinds = {axis.kind for block in collect_child_blocks(loop.body) for axis in find_dependent_axes(loop, block)}
    if kinds <= {AxisKind.SPATIAL}:
        return AxisKind.SPATIAL
    return AxisKind.REDUCE if kinds == {AxisKind.REDUCE} else AxisKind.OPAQUE


def cast_index(dtype: str | None, value: Expr | int) -> Expr:
    """Cast `value` to `dtype`. If `dtype` is unknown, insert no cast, so that a constant remains a constant."""
    return cast(dtype, value) if dtype else to_expr(value)


def has_extent_one(loop: For) -> bool:
    return get_const_int(loop.domain.extent) == 1


def build_loop_nest(extents: Mapping[Var, Expr], body: Body, origin: Span | None) -> Body:
    """Wrap `body` in serial loops that start at 0. `extents` is ordered outermost first."""
    for var, extent in reversed(list(extents.items())):
        body = (For(origin, var, Range(IntImm(0, var.dtype), extent), body),)
    return body


def require_unannotated_loop(state: ScheduleState, loop: For, verb: str) -> None:
    """Raise if `loop` is bound to a thread or has annotations. `verb` names the step in the message."""
    if loop.step is not None:
        raise UnknownResultError
    if loop.thread is not None:
        description, change, action = f"is bound to {quote_string(loop.thread)}", ChangeKind.KIND, "bind"
    elif loop.annotations:
        description, change, action = (
            f"is annotated with {format_list(map(quote_string, loop.annotations))}",
            ChangeKind.ANNOTATIONS,
            "annotate",
        )
    else:
        return
    step_origin = state.get_history(loop).get(change)
    raise ScheduleError(
        rules.SCHEDULE_LOOP_ANNOTATED,
        t"cannot {verb} {loop}: it {description}",
        LocationOfInterest(loop, description),
        *get_step_locations(step_origin, "did that to it"),
        detail=t"The step replaces {loop}, and TVM would not know which new loop should take that over.",
        help=f"{verb} it first, then {action} the result",
    )


def require_zero_start(loop: For, verb: str) -> None:
    start = loop.domain.min
    if get_const_int(start) != 0 and can_be_false(make_binary_op("==", start, 0)):
        extent = simplify_expr(loop.domain.extent)
        raise ScheduleError(
            rules.SCHEDULE_LOOP_START,
            t"cannot {verb} {loop}: it starts at {format_expr(simplify_expr(start))}, not at 0",
            LocationOfInterest(loop, f"starts at {format_expr(start)}"),
            help=f"loop over range({format_expr(extent)}) and add {format_expr(start)} where it is used",
        )


def make_imperfect_nest_error(state: ScheduleState, outer: For, inner: For, verb: str) -> ScheduleError:
    """Return the error for a loop `outer` whose body contains another statement besides `inner`."""
    other = next((stmt for stmt in outer.body if stmt is not inner), outer.body[0])
    blocks = collect_child_blocks((other,))
    if isinstance(other, If):
        description = "an if statement"
    elif blocks:
        description = describe_node(blocks[0])
    else:
        description = describe_node(other) if isinstance(other, For) else "another statement"
    history = state.get_history(blocks[0]) if blocks else {}
    step_origin = history.get(ChangeKind.MOVED) or history.get(ChangeKind.CREATED)
    return ScheduleError(
        rules.SCHEDULE_LOOP_BRANCHES,
        t"cannot {verb} {outer} and {inner}: besides {inner}, the body of {outer} holds {description}",
        LocationOfInterest(outer, "must hold nothing but the inner loop"),
        LocationOfInterest(inner, "is not alone in it"),
        LocationOfInterest(step_origin, f"put {description} there")
        if step_origin
        else LocationOfInterest(blocks[0] if blocks else other, "is there too"),
        help=f"{verb} before calling {step_origin.primitive}" if step_origin else "",
    )
