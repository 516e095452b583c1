"""Checks for complete blocks, reduction blocks and output blocks.

Each `find_*` function returns the first condition that is proven false, or None.
"""

from collections.abc import Mapping, Sequence

from ir_lsp.arith.expr import collect_variables
from ir_lsp.diagnostics import rules
from ir_lsp.dialects.schedule.analysis.bindings import find_affine_violation
from ir_lsp.dialects.schedule.analysis.scopes import find_writers, get_block_scope, get_output_buffers
from ir_lsp.dialects.schedule.error import (
    LocationOfInterest,
    ScheduleError,
    Violation,
    describe_node,
    make_schedule_error,
)
from ir_lsp.dialects.schedule.state import ChangeKind, Node, ScheduleState
from ir_lsp.ir.tir import Axis, AxisKind, Block, Buffer, Declare, For
from ir_lsp.ir.walk import collect_child_blocks, collect_stores, get_read_regions, get_write_regions, walk_statements

AXIS_KINDS = {
    AxisKind.SPATIAL: "a spatial axis",
    AxisKind.REDUCE: "a reduction axis",
    AxisKind.SCAN: "a scan axis",
    AxisKind.OPAQUE: "an opaque axis",
}


def make_axis_location(axis: Axis) -> LocationOfInterest:
    return LocationOfInterest(axis, f"is declared {AXIS_KINDS[axis.kind]}")


def find_complete_block_violation(state: ScheduleState, block: Block, subtree_root: Node) -> Violation | None:
    """A complete block has only spatial axes, is the only writer of its outputs, and does not read them."""
    return (
        find_axis_kind_violation(block, AxisKind.SPATIAL)
        or _find_second_writer(state, block, subtree_root)
        or _find_output_read(block)
    )


def find_reduction_block_violation(state: ScheduleState, block: Block, subtree_root: Node) -> Violation | None:
    """A reduction block has an init and affine bindings, and is the only writer of its spatially indexed outputs."""
    return (
        _find_missing_init(state, block)
        or find_affine_violation(state, block)
        or find_axis_kind_violation(block, AxisKind.SPATIAL, AxisKind.REDUCE)
        or _find_second_writer(state, block, subtree_root)
        or _find_reduction_axis_in_output(block)
    )


def find_complete_or_reduction_violation(state: ScheduleState, block: Block, subtree_root: Node) -> Violation | None:
    """If `block` is neither, return the reduction violation if it has an init or a reduction axis, else the other."""
    complete_violation = find_complete_block_violation(state, block, subtree_root)
    reduction_violation = complete_violation and find_reduction_block_violation(state, block, subtree_root)
    if reduction_violation is None:
        return None
    is_reduction_like = block.init is not None or any(axis.kind is AxisKind.REDUCE for axis in block.axes)
    return reduction_violation if is_reduction_like else complete_violation


def require_complete(state: ScheduleState, block: Block, scope: Block) -> None:
    if violation := find_complete_block_violation(state, block, scope):
        raise make_schedule_error(
            violation,
            rules.SCHEDULE_INCOMPLETE_BLOCK,
            t"{block} is not a complete block",
            LocationOfInterest(block, "must compute each element of its output once"),
            detail=t"The step needs {block} to define each element of its output by itself, in one iteration.",
        )


def require_reduction(state: ScheduleState, block: Block, scope: Block) -> None:
    if violation := find_reduction_block_violation(state, block, scope):
        raise make_schedule_error(
            violation,
            rules.SCHEDULE_NOT_REDUCTION,
            t"{block} is not a reduction block",
            LocationOfInterest(block, "must reduce"),
        )


def require_complete_or_reduction(state: ScheduleState, block: Block, scope: Block) -> None:
    if violation := find_complete_or_reduction_violation(state, block, scope):
        raise make_schedule_error(
            violation,
            rules.SCHEDULE_INCOMPLETE_BLOCK,
            t"{block} is neither a complete block nor a reduction",
            LocationOfInterest(block, "must define its output by itself"),
            detail=t"Moving {block} recomputes parts of its output, "
            t"which is safe only if it defines that output by itself.",
        )


def require_compact_dataflow(state: ScheduleState, loop: For) -> None:
    """Raise unless each block under `loop` is a complete block or a reduction block within that loop."""
    for block in collect_child_blocks(loop.body):
        if violation := find_complete_or_reduction_violation(state, block, loop):
            raise make_schedule_error(
                violation,
                rules.SCHEDULE_DATAFLOW,
                t"the iterations of {loop} cannot run together, "
                t"since {block} is neither a complete block nor a reduction",
                LocationOfInterest(loop, "would run its iterations in any order"),
                LocationOfInterest(block, "may depend on their order"),
            )


def require_not_output(state: ScheduleState, block: Block, scope: Block, help: str = "") -> None:
    outputs = get_output_buffers(block, scope)
    if not outputs:
        return
    buffer = outputs[0]
    if buffer in state.function.parameters:
        reason = "a parameter of the function"
    elif any(isinstance(stmt, Declare) and stmt.buffer is buffer for stmt in walk_statements(scope.body)):
        reason = "which a statement declares and no block allocates"
        help = f"allocate {buffer.name} for the block, with T.sblock_alloc_buffer (T.alloc_buffer before TVM 0.24)"
    else:
        reason = f"which {describe_node(scope)} around it does not allocate"
    raise ScheduleError(
        rules.SCHEDULE_OUTPUT_BLOCK,
        t"{block} is an output block: it writes {buffer.name}, {reason}",
        LocationOfInterest(block, f"writes {buffer.name}"),
        LocationOfInterest(buffer, "must be written in full"),
        detail=f"After this step, only the elements of {buffer.name} that other blocks read would be computed, if any.",
        help=help,
    )


def find_axis_kind_violation(block: Block, *allowed: AxisKind) -> Violation | None:
    axis = next((axis for axis in block.axes if axis.kind not in allowed), None)
    return axis and Violation(f"{axis.var.name} is {AXIS_KINDS[axis.kind]}", [make_axis_location(axis)])


def _collect_inner_writers(state: ScheduleState, loop: For) -> Mapping[Buffer, Sequence[Block]]:
    """Under a loop, TVM counts the writers inside each block, not the blocks themselves."""
    inner = [get_block_scope(state, block).writers for block in reversed(collect_child_blocks(loop.body))]
    return {buffer: blocks for writers in inner for buffer, blocks in writers.items()}


def _find_writers_within(state: ScheduleState, subtree_root: Node, buffer: Buffer) -> Sequence[Block]:
    if isinstance(subtree_root, Block):
        return find_writers(state, subtree_root, buffer)
    return state.compute_cached(_collect_inner_writers, subtree_root).get(buffer, ())


def _find_second_writer(state: ScheduleState, block: Block, subtree_root: Node) -> Violation | None:
    for region in get_write_regions(block):
        writers, name = _find_writers_within(state, subtree_root, region.buffer), region.buffer.name
        if len(writers) > 1:
            other = next((writer for writer in writers if writer.identity is not block.identity), None)
            if other is None:
                return Violation(f"it declares {len(writers)} write regions of {name}")
            return Violation(
                f"{describe_node(other)} writes {name} too", [LocationOfInterest(other, f"also writes {name}")]
            )
    return None


def _find_output_read(block: Block) -> Violation | None:
    write_buffers = {region.buffer for region in get_write_regions(block)}
    buffer = next((region.buffer for region in get_read_regions(block) if region.buffer in write_buffers), None)
    return Violation(f"it both reads and writes {buffer.name}") if buffer else None


def _find_missing_init(state: ScheduleState, block: Block) -> Violation | None:
    if block.init is not None:
        return None
    if step_origin := state.get_history(block).get(ChangeKind.INIT):
        return Violation(
            f"{step_origin.primitive} has taken its T.init() away",
            [LocationOfInterest(step_origin, "moved the init into a block of its own")],
            f"call {step_origin.primitive} after this step, or only once",
        )
    axis = next((axis for axis in block.axes if axis.kind is AxisKind.REDUCE), None)
    if axis is None:
        return Violation("it has no reduction axis and no T.init()")
    name = axis.var.name
    return Violation(
        f"{name} is a reduction axis, but it has no T.init()",
        [make_axis_location(axis)],
        f"set the first value under `with T.init():`, or declare {name} spatial if nothing accumulates over it",
    )


def _find_reduction_axis_in_output(block: Block) -> Violation | None:
    reduction_axes = {axis.var: axis for axis in block.axes if axis.kind is AxisKind.REDUCE}
    for store in collect_stores(block.body):
        for var in collect_variables(*store.indices):
            if var in reduction_axes:
                return Violation(
                    f"its reduction axis {var.name} indexes its output {store.buffer.name}",
                    [make_axis_location(reduction_axes[var]), LocationOfInterest(store, f"is indexed by {var.name}")],
                    f"declare {var.name} spatial",
                )
    return None
