"""Primitives that set the kind of a loop: `parallel`, `vectorize`, `bind` and `unroll`."""

from dataclasses import replace

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import quote_string
from ir_lsp.diagnostics.text import Text
from ir_lsp.dialects.schedule.analysis.blocks import AXIS_KINDS, make_axis_location, require_compact_dataflow
from ir_lsp.dialects.schedule.analysis.loops import find_dependent_axes
from ir_lsp.dialects.schedule.analysis.storage import require_thread_axis
from ir_lsp.dialects.schedule.error import LocationOfInterest, ScheduleError
from ir_lsp.dialects.schedule.step import Step
from ir_lsp.ir.tir import Axis, AxisKind, Block, For, LoopKind
from ir_lsp.ir.walk import collect_blocks


def parallel(step: Step, loop: For) -> None:
    _parallelize_loop(step, loop, LoopKind.PARALLEL, None, t"run {loop} in parallel")


def vectorize(step: Step, loop: For) -> None:
    _parallelize_loop(step, loop, LoopKind.VECTORIZED, None, t"vectorize {loop}")


def bind(step: Step, loop: For, thread_axis: str) -> None:
    _parallelize_loop(step, loop, LoopKind.THREAD_BINDING, thread_axis, t"bind {loop} to {quote_string(thread_axis)}")


def unroll(step: Step, loop: For) -> None:
    step.replace(loop, replace(loop, kind=LoopKind.UNROLLED, thread=None))


def _parallelize_loop(step: Step, loop: For, kind: LoopKind, thread: str | None, action: Text) -> None:
    if step.enable_check:
        require_compact_dataflow(step.state, loop)
    if thread is not None:
        require_thread_axis(thread, step.release)
    may_reduce = thread is not None and thread.startswith("threadIdx.")
    for block in collect_blocks(loop.body):
        for axis in find_dependent_axes(loop, block):
            if not (axis.kind is AxisKind.SPATIAL or (may_reduce and axis.kind is AxisKind.REDUCE)):
                raise _make_axis_kind_error(loop, block, axis, action)
    step.replace(loop, replace(loop, kind=kind, thread=thread))


def _make_axis_kind_error(loop: For, block: Block, axis: Axis, action: Text) -> ScheduleError:
    name, is_reduction = axis.var.name, axis.kind is AxisKind.REDUCE
    return ScheduleError(
        rules.SCHEDULE_AXIS_KIND,
        t"cannot {action}: it feeds {name}, {AXIS_KINDS[axis.kind]} of {block}",
        LocationOfInterest(block, f"reduces over {name}" if is_reduction else f"depends on the order of {name}"),
        LocationOfInterest(loop, f"feeds {name}"),
        make_axis_location(axis),
        detail=t"Iterations of {loop} would update the same elements at the same time." if is_reduction else "",
        help='choose a loop that feeds only spatial axes; a reduction needs rfactor, or a "threadIdx" axis'
        if is_reduction
        else "choose a loop that feeds only spatial axes",
    )
