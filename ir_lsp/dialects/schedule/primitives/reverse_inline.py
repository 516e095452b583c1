"""`reverse_compute_inline`: inline a block into the producer of its input."""

from dataclasses import replace

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.expr import Expr, Var, is_known, rewrite_expr, substitute_variables, walk_expr
from ir_lsp.arith.int_set import convert_range_to_set, evaluate_set
from ir_lsp.arith.iter_map.detect import detect_iter_map
from ir_lsp.arith.iter_map.expr import IterMapLevel
from ir_lsp.arith.iter_map.inverse import invert_iter_map
from ir_lsp.arith.ops import add, make_binary_op, make_conjunction, split_conjunction
from ir_lsp.arith.printer import format_expr
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.diagnostics.formatting import format_list
from ir_lsp.dialects.schedule.analysis.blocks import find_complete_block_violation, require_complete, require_not_output
from ir_lsp.dialects.schedule.analysis.order import sort_nodes
from ir_lsp.dialects.schedule.analysis.pipeline import require_pipeline
from ir_lsp.dialects.schedule.analysis.scopes import find_writers, remove_block
from ir_lsp.dialects.schedule.buffer_index import Usage
from ir_lsp.dialects.schedule.error import (
    LocationOfInterest,
    ScheduleError,
    describe_node,
    format_access,
    make_schedule_error,
    require_known,
)
from ir_lsp.dialects.schedule.primitives.inline import (
    eliminate_buffer,
    get_unit_axis_values,
    make_inline_body_error,
    require_no_init,
    require_single_store,
)
from ir_lsp.dialects.schedule.state import BlockInfoFlag, ScheduleState
from ir_lsp.dialects.schedule.step import Step
from ir_lsp.ir.printer import format_range
from ir_lsp.ir.regions import compute_cover_range
from ir_lsp.ir.tir import Block, Buffer, If, Load, Stmt, Store
from ir_lsp.ir.walk import flatten_ranges, get_read_regions


def reverse_compute_inline(step: Step, block: Block) -> None:
    state = step.state
    require_no_init(block, "reverse_compute_at")
    scope = require_pipeline(step, block)
    buffer = _require_single_input(state, block, scope)
    require_complete(state, block, scope)
    producer = _require_single_producer(state, block, buffer, scope)
    require_not_output(state, producer, scope, "reverse_compute_at keeps the buffer")
    _require_no_predicate(block)
    store = require_single_store(block)
    load = _require_single_load(block, store, buffer)
    producer_store = _require_producer_store(block, producer)
    axes = _solve_consumer_axes(block, load, producer, producer_store)
    remove_block(step, block)

    def inline_expr(expr: Expr) -> Expr:
        if isinstance(expr, Load) and expr.buffer is buffer:
            return producer_store.value
        return axes.get(expr, expr) if isinstance(expr, Var) else expr

    indices = tuple(rewrite_expr(index, inline_expr) for index in store.indices)
    folded = replace(store, indices=indices, value=rewrite_expr(store.value, inline_expr))

    def rewrite_stmt(stmt: Stmt) -> Stmt:
        if isinstance(stmt, Block) and stmt.identity is producer.identity:
            return _add_consumer_predicate(stmt, block, axes)
        return folded if stmt is producer_store else stmt

    eliminate_buffer(step, scope, buffer, rewrite_stmt)
    step.recompute_flags(producer, BlockInfoFlag.AFFINE)


def _require_single_input(state: ScheduleState, block: Block, scope: Block) -> Buffer:
    writers = {region.buffer: find_writers(state, scope, region.buffer) for region in get_read_regions(block)}
    inputs = [buffer for buffer in writers if writers[buffer]]
    if len(inputs) == 1:
        return inputs[0]
    names = format_list(buffer.name for buffer in inputs)
    description = f"{names}, all computed in its scope" if inputs else "no buffer that its scope computes"
    raise ScheduleError(
        rules.SCHEDULE_INLINE_BUFFERS,
        t"cannot fold {block} into a producer: it reads {description}, and must read exactly one",
        LocationOfInterest(block, f"reads {names or 'only inputs'}"),
        *(LocationOfInterest(writers[buffer][0], f"writes {buffer.name}") for buffer in inputs),
        help="inline all its producers but one first" if inputs else "compute_inline folds a block into its consumers",
    )


def _find_innermost_writers(state: ScheduleState, scope: Block, buffer: Buffer) -> list[Block]:
    users = state.find_users(buffer, Usage.WRITE)
    writers = {user for user in users if isinstance(user, Block) and state.is_ancestor(scope, user)}
    return sort_nodes(state, writers.difference(*map(state.iter_ancestors, writers)))


def _require_single_producer(state: ScheduleState, block: Block, buffer: Buffer, scope: Block) -> Block:
    writers = _find_innermost_writers(state, scope, buffer)
    for writer in writers:
        if violation := find_complete_block_violation(state, writer, scope):
            raise make_schedule_error(
                violation,
                rules.SCHEDULE_INLINE_PRODUCER,
                t"cannot fold {block} into {writer}, which is not a complete block",
                LocationOfInterest(writer, f"must store each element of {buffer.name} once"),
                LocationOfInterest(block, f"reads {buffer.name}"),
                help="reverse_compute_at runs it on each finished tile of its producer",
            )
    if len(writers) > 1:
        raise ScheduleError(
            rules.SCHEDULE_INLINE_PRODUCER,
            t"cannot fold {block} into one producer: {format_list(map(describe_node, writers))} write {buffer.name}",
            LocationOfInterest(block, f"reads {buffer.name}"),
            *(LocationOfInterest(writer, f"writes {buffer.name}") for writer in writers),
        )
    return writers[0]


def _require_no_predicate(block: Block) -> None:
    if not (parts := split_conjunction(block.predicate)):
        return
    require_known(*parts)
    reason = f"it runs only where {format_expr(make_conjunction(parts))}"
    raise make_inline_body_error(
        block, reason, help="inline it before a split that does not divide its loop, or a move"
    )


def _require_single_load(block: Block, store: Store, buffer: Buffer) -> Load:
    nodes = walk_expr(*store.indices, store.value)
    loads = list(dict.fromkeys(node for node in nodes if isinstance(node, Load) and node.buffer is buffer))
    if len(loads) == 1:
        return loads[0]
    require_known(*loads)
    accesses = format_list(format_access(buffer, load.operands) for load in loads[:2])
    reason = f"it reads both {accesses}, and must read one element" if loads else f"it never loads from {buffer.name}"
    raise make_inline_body_error(block, reason, help="compute_inline on its producer has no such limit")


def _require_producer_store(block: Block, producer: Block) -> Store:
    if "auto_copy" in producer.annotations:
        raise UnknownResultError
    match producer.body:
        case (Store() as store,) | (If(body=(Store() as store,), orelse=()),):
            return store
    raise make_inline_body_error(
        block, t"its producer {producer} is not a single store", LocationOfInterest(producer, "must be one store")
    )


def _solve_consumer_axes(block: Block, load: Load, producer: Block, producer_store: Store) -> dict[Var, Expr]:
    """Return each axis of the consumer `block` as an expression of the axes of `producer`."""
    domains, access = block.get_domains(), format_access(load.buffer, load.operands)
    producer_domains = producer.get_domains()
    is_exact = is_known(load, *producer_store.indices, *flatten_ranges([*domains.values(), *producer_domains.values()]))
    iter_map = detect_iter_map(load.operands, domains, None, IterMapLevel.NO_CHECK, simplify_trivial=False)
    if is_exact and not (iter_map and iter_map.indices):
        raise make_inline_body_error(block, f"the indices of {access} are not an affine map of its axes")
    inverse = invert_iter_map(iter_map, producer_store.indices) if iter_map else None
    if inverse is None:
        raise UnknownResultError
    axes, analyzer = get_unit_axis_values(block) | inverse, Analyzer()
    for var, domain in domains.items():
        if var not in axes and not is_exact:
            raise UnknownResultError
        if var not in axes:
            raise make_inline_body_error(
                block, f"{access} does not depend on {var.name}, so its producer has no such axis"
            )
        provided, required = evaluate_set(axes[var], producer_domains, analyzer), convert_range_to_set(domain, analyzer)
        gaps = [a and b and a - b - 1 for a, b in ((provided.low, required.low), (required.high, provided.high))]
        if any(gap and analyzer.can_prove_nonnegative(gap) for gap in gaps):
            limits = format_range(domain), format_range(compute_cover_range(provided, domain, analyzer))
            reason = t"{var.name} runs over {limits[0]}, but its producer {producer} reaches only {limits[1]}"
            raise make_inline_body_error(block, reason, LocationOfInterest(producer, "has too few iterations"))
    return axes


def _add_consumer_predicate(producer: Block, consumer: Block, axes: dict[Var, Expr]) -> Block:
    """Return `producer` with a predicate that excludes the iterations outside the domain of `consumer`."""
    analyzer = Analyzer(producer.get_domains())
    bounds = [
        bound
        for var, _, (start, extent), _, _ in consumer.axes
        for bound in (make_binary_op("<=", start, axes[var]), make_binary_op("<", axes[var], add(start, extent)))
        if not analyzer.can_prove(bound)
    ]
    if not bounds:
        return producer
    condition, body = analyzer.simplify_expr(make_conjunction(bounds)), producer.body
    if body and isinstance(body[0], If) and analyzer.simplify_expr(body[0].condition) != condition:
        condition, body = make_conjunction([condition, body[0].condition]), body[0].body
    predicate = substitute_variables(condition, producer.get_bindings())
    return replace(producer, predicate=analyzer.simplify_expr(predicate), body=body)
