"""Primitives that set annotations, and the alignment or storage scope of a block's output buffer."""

from dataclasses import replace

from ir_lsp.arith.expr import Var
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import quote_string
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.diagnostics.formatting import format_count, format_list
from ir_lsp.dialects.schedule.analysis.accesses import resolve_access
from ir_lsp.dialects.schedule.analysis.scopes import find_allocating_block
from ir_lsp.dialects.schedule.analysis.storage import require_storage_scope
from ir_lsp.dialects.schedule.error import LocationOfInterest, ScheduleError, get_step_locations
from ir_lsp.dialects.schedule.state import ChangeKind, ScheduleState
from ir_lsp.dialects.schedule.step import Step
from ir_lsp.ir.rewrite import replace_buffers
from ir_lsp.ir.tir import Block, Buffer, For
from ir_lsp.ir.walk import collect_blocks

_ALIGNMENT_KEY = "buffer_dim_align"


def annotate(step: Step, block_or_loop: Block | For, ann_key: str, ann_val: object) -> None:
    annotations = block_or_loop.annotations
    if ann_key not in annotations:
        step.replace(block_or_loop, replace(block_or_loop, annotations={**annotations, ann_key: ann_val}))


def unannotate(step: Step, block_or_loop: Block | For, ann_key: str) -> None:
    annotations = block_or_loop.annotations
    if ann_key not in annotations:
        description = f"has {format_list(map(quote_string, annotations))}" if annotations else "has no annotations"
        origin = step.state.get_history(block_or_loop).get(ChangeKind.ANNOTATIONS)
        raise ScheduleError(
            rules.SCHEDULE_ANNOTATION_MISSING,
            t"there is no annotation {quote_string(ann_key)} to remove: {block_or_loop} {description}",
            LocationOfInterest(block_or_loop, description),
            *get_step_locations(origin, "last changed them"),
            argument="ann_key",
        )
    remaining = {key: value for key, value in annotations.items() if key != ann_key}
    step.replace(block_or_loop, replace(block_or_loop, annotations=remaining))


def storage_align(step: Step, block: Block, buffer_index: int, axis: int, factor: int, offset: int) -> None:
    buffer = resolve_access(step.state, block, "write", buffer_index, "buffer_index").buffer
    if factor <= 0:
        raise ScheduleError(
            rules.SCHEDULE_FACTOR_POSITIVE, f"the factor must be positive, but is {factor}", argument="factor"
        )
    rank = len(buffer.shape or ())
    if not -rank <= axis < rank:
        raise ScheduleError(
            rules.SCHEDULE_BUFFER_AXIS,
            t"there is no axis {axis} to align: {buffer} has {format_count(rank, 'axis', 'axes')}",
            LocationOfInterest(buffer, f"has {format_count(rank, 'axis', 'axes')}"),
            help=f"use an axis from {-rank} to {rank - 1}" if rank else "",
            argument="axis",
        )
    _require_allocated(step.state, block, buffer, "align")
    alignment = (buffer_index, axis % rank, factor, offset)
    existing = _get_alignments(block)
    alignments = [alignment if tuple(entry[:2]) == alignment[:2] else entry for entry in existing]
    alignments += [alignment] * (alignment not in alignments)
    step.replace(block, replace(block, annotations={**block.annotations, _ALIGNMENT_KEY: alignments}))


def _get_alignments(block: Block) -> list[tuple[object, ...]]:
    value = block.annotations.get(_ALIGNMENT_KEY, ())
    rows = value if isinstance(value, list | tuple) else [value]
    valid = [tuple(row) for row in rows if isinstance(row, list | tuple) and len(row) == 4]
    if len(valid) == len(rows):
        return valid
    if not all(isinstance(row, list | tuple | int | str) for row in rows):
        raise UnknownResultError
    raise ScheduleError(
        rules.SCHEDULE_ANNOTATION_INVALID,
        t"the annotation {quote_string(_ALIGNMENT_KEY)} of {block} "
        t"is not a list of [buffer_index, axis, factor, offset]",
        LocationOfInterest(block, "has the annotation that this step extends"),
    )


def set_scope(step: Step, block: Block, buffer_index: int | str, storage_scope: str) -> None:
    buffer = resolve_access(step.state, block, "write", buffer_index, "buffer_index").buffer
    if buffer.scope is None:
        raise UnknownResultError
    if buffer.scope == storage_scope:
        return
    require_storage_scope(storage_scope, step.release)
    owner = _require_allocated(step.state, block, buffer, "change the scope of")
    buffer_map = {buffer: _copy_buffer_to_scope(buffer, storage_scope)}
    for inner in collect_blocks((owner,)):
        buffer_map |= {
            view: _copy_buffer_to_scope(view, storage_scope)
            for view, source in inner.matches
            if source.buffer in buffer_map
        }
    step.replace(owner, *replace_buffers((owner,), buffer_map))


def _copy_buffer_to_scope(buffer: Buffer, scope: str) -> Buffer:
    name = f"{buffer.name}_{scope}"
    return replace(buffer, name=name, scope=scope, data=Var(name, buffer.data.dtype, buffer.data.origin))


def _require_allocated(state: ScheduleState, block: Block, buffer: Buffer, verb: str) -> Block:
    """Return the block that allocates `buffer`. Raise `ScheduleError` if there is none."""
    owner = find_allocating_block(state, block, buffer)
    if owner is None:
        is_parameter = buffer in state.function.parameters
        reason = "it is a parameter, whose storage the caller chooses" if is_parameter else "no block allocates it"
        raise ScheduleError(
            rules.SCHEDULE_BUFFER_NOT_ALLOCATED,
            t"cannot {verb} {buffer}: {reason}",
            LocationOfInterest(buffer, "is not an intermediate buffer"),
            LocationOfInterest(block, f"writes {buffer.name}"),
            help="use cache_write to compute into an intermediate buffer first",
        )
    return owner
