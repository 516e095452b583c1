"""`compute_inline`: replace the loads of a buffer with the expression that a block stores in it."""

from collections.abc import Callable
from dataclasses import replace

from ir_lsp.arith.analyzer import can_prove_equal
from ir_lsp.arith.expr import Expr, Var, collect_variables, is_known, rewrite_expr, substitute_variables
from ir_lsp.arith.iter_map.detect import detect_iter_map
from ir_lsp.arith.iter_map.expr import IterMapLevel
from ir_lsp.arith.iter_map.inverse import invert_iter_map
from ir_lsp.arith.ops import get_const_int
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.diagnostics.formatting import format_list
from ir_lsp.diagnostics.text import Text
from ir_lsp.dialects.schedule.analysis.blocks import require_complete, require_not_output
from ir_lsp.dialects.schedule.analysis.pipeline import require_pipeline
from ir_lsp.dialects.schedule.analysis.scopes import remove_block
from ir_lsp.dialects.schedule.buffer_index import Usage
from ir_lsp.dialects.schedule.error import LocationOfInterest, ScheduleError, format_access
from ir_lsp.dialects.schedule.limits import MAX_INLINED_NODES, require_size_within
from ir_lsp.dialects.schedule.rewriting.users import rewrite_users
from ir_lsp.dialects.schedule.step import Step
from ir_lsp.ir.regions import infer_block_regions
from ir_lsp.ir.rewrite import map_expressions, rewrite_statements
from ir_lsp.ir.tir import Block, Buffer, Load, Stmt, Store
from ir_lsp.ir.walk import (
    flatten_ranges,
    get_accessed_regions,
    get_direct_expressions,
    get_write_regions,
    walk_statements,
)


def compute_inline(step: Step, block: Block) -> None:
    require_no_init(block, "compute_at")
    output_buffers = [region.buffer for region in get_write_regions(block)]
    if len(output_buffers) != 1 and step.state.get_parent(block) is not None:
        names = format_list(buffer.name for buffer in output_buffers) or "nothing"
        raise ScheduleError(
            rules.SCHEDULE_INLINE_BUFFERS,
            t"cannot inline {block}: it writes {names}, and must write exactly one region",
            LocationOfInterest(block, f"writes {names}"),
            help="give each output a block of its own" * bool(output_buffers),
        )
    scope = require_pipeline(step, block)
    require_not_output(step.state, block, scope, "reverse_compute_inline folds a block into its producer")
    require_complete(step.state, block, scope)
    coordinates, element = _invert_store(block, require_single_store(block))
    remove_block(step, block)

    def inline_load(expr: Expr) -> Expr:
        if isinstance(expr, Load) and expr.buffer is output_buffers[0]:
            return substitute_variables(element, dict(zip(coordinates, expr.operands, strict=True)))
        return expr

    eliminate_buffer(
        step, scope, output_buffers[0], lambda stmt: map_expressions(stmt, lambda expr: rewrite_expr(expr, inline_load))
    )


def require_no_init(block: Block, alternative: str) -> None:
    if block.init is not None:
        raise ScheduleError(
            rules.SCHEDULE_INLINE_REDUCTION,
            t"cannot inline {block}: it is a reduction, with a T.init()",
            LocationOfInterest(block, "accumulates over a loop"),
            detail="Inlining substitutes one expression for each element, and an accumulation is not one.",
            help=f"{alternative} brings it next to the other block without inlining it",
        )


def make_inline_body_error(block: Block, reason: Text, *causes: LocationOfInterest, help: str = "") -> ScheduleError:
    location = LocationOfInterest(block, "must be one store, with indices that can be inverted")
    return ScheduleError(rules.SCHEDULE_INLINE_BODY, t"cannot inline {block}: {reason}", location, *causes, help=help)


def require_single_store(block: Block) -> Store:
    match block.body:
        case (Store() as store,):
            return store
    raise make_inline_body_error(
        block, "its body is not a single store", help="T.if_then_else can stand for an if statement"
    )


def get_unit_axis_values(block: Block) -> dict[Var, Expr]:
    """Return the constant value of each axis of `block` whose extent is 1."""
    ranges = block.get_domains()
    return {
        var: low for var, (low, extent) in ranges.items() if get_const_int(extent) == 1 and not collect_variables(low)
    }


def _invert_store(block: Block, store: Store) -> tuple[list[Var], Expr]:
    """Return variables for the indices of `store`, and the stored value as an expression of them."""
    units = get_unit_axis_values(block)
    if len(store.indices) == len(block.axes) and all(
        index is axis.var or (axis.var in units and can_prove_equal(units[axis.var], 0) and can_prove_equal(index, 0))
        for index, axis in zip(store.indices, block.axes, strict=True)
    ):
        return [axis.var for axis in block.axes], store.value
    domains = block.get_domains()
    iter_map = detect_iter_map(store.indices, domains, None, IterMapLevel.BIJECTIVE, simplify_trivial=False)
    if iter_map is None and is_known(*store.indices, *flatten_ranges(domains.values())):
        access = format_access(store.buffer, store.indices)
        raise make_inline_body_error(block, f"the indices of {access} are not a one-to-one affine map of its axes")
    coordinates = [Var("coordinate", index.dtype) for index in store.indices]
    inverse = invert_iter_map(iter_map, coordinates) if iter_map else None
    if inverse is None:
        raise UnknownResultError
    return coordinates, substitute_variables(store.value, inverse | units)


def eliminate_buffer(step: Step, scope: Block, buffer: Buffer, rewrite_stmt: Callable[[Stmt], Stmt]) -> None:
    """Remove the accesses of `buffer` from `scope` with `rewrite_stmt`, and then remove its allocation."""
    scope = step.state.get_current(scope)
    if step.state.find_users(buffer, Usage.OPAQUE):
        _require_no_opaque_use(scope, buffer)

    def update_stmt(stmt: Stmt) -> Stmt:
        old, stmt = stmt, rewrite_stmt(stmt)
        if stmt is not old:
            require_size_within(MAX_INLINED_NODES, f"a statement without {buffer.name}", *get_direct_expressions(stmt))
        if isinstance(stmt, Block) and buffer in (used := [region.buffer for region in get_accessed_regions(stmt)]):
            reads, writes = infer_block_regions(stmt, used, include_allocations=True)
            return replace(stmt, reads=reads, writes=writes)
        return stmt

    rewrite_users(step, scope, buffer, lambda body: rewrite_statements(body, update_stmt))
    index = scope.allocations.index(buffer)
    step.state = step.state.set_allocations(scope, scope.allocations[:index] + scope.allocations[index + 1 :])


def _require_no_opaque_use(scope: Block, buffer: Buffer) -> None:
    for stmt in walk_statements((scope,)):
        if isinstance(stmt, Block) and any(match.source.buffer is buffer for match in stmt.matches):
            use = "T.match_buffer"
        elif buffer.data in collect_variables(*get_direct_expressions(stmt)):
            use = "its data pointer"
        else:
            continue
        raise ScheduleError(
            rules.SCHEDULE_INLINE_OPAQUE,
            f"cannot inline {buffer.name}: it is also used through {use}, which needs it in memory",
            LocationOfInterest(scope, f"allocates {buffer.name}"),
            LocationOfInterest(stmt, f"uses {use}"),
            help="compute_at keeps the buffer, and computes only the part that is needed",
        )
