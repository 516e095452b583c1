"""`tensorize`: replace a tile with the implementation of the intrinsic whose description it matches."""

from collections.abc import Iterator
from dataclasses import replace

from ir_lsp.arith.expr import IntImm, Range
from ir_lsp.arith.ops import cast, get_const_int
from ir_lsp.arith.printer import format_expr
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import quote_string
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.diagnostics.text import Text
from ir_lsp.dialects.schedule.analysis.scopes import require_scope
from ir_lsp.dialects.schedule.error import LocationOfInterest, ScheduleError
from ir_lsp.dialects.schedule.intrinsics import lookup_intrinsic
from ir_lsp.dialects.schedule.primitives.blockize import make_outer_block
from ir_lsp.dialects.schedule.primitives.intrinsic_match import IntrinsicMatcher, MismatchError
from ir_lsp.dialects.schedule.rewriting.node_builders import copy_loop_var
from ir_lsp.dialects.schedule.rewriting.ranges import get_extents
from ir_lsp.dialects.schedule.state import Node
from ir_lsp.dialects.schedule.step import Step
from ir_lsp.ir.regions import collect_buffers, infer_access_regions
from ir_lsp.ir.rewrite import rewrite_statements
from ir_lsp.ir.tir import Block, Buffer, For, MatchBuffer, PrimFunc, Region, Stmt
from ir_lsp.ir.walk import get_accessed_regions


def tensorize(step: Step, block_or_loop: Block | For, tensor_intrin: str, preserve_unit_iters: bool = True) -> None:
    intrinsic = lookup_intrinsic(step.get_call_context().ev, tensor_intrin)
    if intrinsic is None or intrinsic.description is None:
        raise UnknownResultError
    description, scope = _get_root_block(intrinsic.description), require_scope(step.state, block_or_loop)
    tile = block_or_loop
    if isinstance(tile, For):
        tile = make_outer_block(step, tile, preserve_unit_iters, "tensorize")
    matcher = IntrinsicMatcher()
    try:
        matcher.match_statements(tile, description, is_outermost=True)
    except MismatchError as mismatch:
        raise _make_mismatch_error(mismatch, block_or_loop, tile, tensor_intrin) from None
    if intrinsic.implementation is None:
        raise UnknownResultError
    root = _get_root_block(intrinsic.implementation)
    matches = tuple(_iter_match_buffers(intrinsic.description, intrinsic.implementation, root, matcher))
    body = rewrite_statements(root.body, lambda stmt: _copy_with_new_identity(step, stmt))
    step.replace(
        block_or_loop, replace(tile, body=body, matches=matches, annotations={**root.annotations, **tile.annotations})
    )
    step.recompute_body_flags(scope)


def _get_root_block(function: PrimFunc) -> Block:
    if function.is_complete and all(buffer.shape is not None for buffer in collect_buffers(function)):
        match infer_access_regions(function).body:
            case (Block() as root,):
                return root
    raise UnknownResultError


def _make_mismatch_error(mismatch: MismatchError, target: Node, tile: Block, name: str) -> ScheduleError:
    assert mismatch.statements is not None
    actual, expected = mismatch.statements
    node = target if actual is tile else actual
    subject = t"the tile at {node}" if actual is tile and isinstance(target, For) else t"{node}"
    return ScheduleError(
        rules.SCHEDULE_TENSORIZE,
        t"{quote_string(name)} does not fit: {subject} {mismatch.actual}, "
        t"but the description's {expected} {mismatch.expected}",
        LocationOfInterest(node, mismatch.actual),
        LocationOfInterest(expected, mismatch.expected),
        *([] if actual is tile else [LocationOfInterest(target, "is to be tensorized")]),
        detail="This is the first place where the two differ. They must have the same loops, axes and expressions.",
        help=mismatch.help,
    )


def _iter_match_buffers(
    description: PrimFunc, implementation: PrimFunc, root: Block, matcher: IntrinsicMatcher
) -> Iterator[MatchBuffer]:
    """Yield a `MatchBuffer` that binds each parameter of `implementation` to its region of the tile."""
    regions = {region.buffer: region for region in reversed(get_accessed_regions(root))}
    for described, view in zip(description.parameters, implementation.parameters, strict=True):
        if not isinstance(described, Buffer) or not isinstance(view, Buffer):
            raise UnknownResultError
        if described not in matcher.buffers:
            raise _make_intrinsic_error(
                described, t"the description takes {described}, but neither reads nor writes it"
            )
        if view not in regions:
            raise _make_intrinsic_error(
                view, t"the implementation takes {view}, but does not list it in T.reads or T.writes"
            )
        source, extents = matcher.buffers[described], get_extents(regions[view].ranges)
        offsets = matcher.tile_offsets[source]
        _require_compatible_view(view, source, regions[view], len(offsets))
        sizes = (IntImm(1),) * (len(offsets) - len(extents)) + extents
        ranges = tuple(Range(start, cast(start.dtype, size)) for start, size in zip(offsets, sizes, strict=True))
        yield MatchBuffer(view, Region(source, ranges))


def _require_compatible_view(view: Buffer, source: Buffer, region: Region, rank: int) -> None:
    for attribute, view_value, source_value in (
        ("scope", view.scope, source.scope),
        ("type", view.dtype, source.dtype),
    ):
        if view_value and source_value and view_value != source_value:
            raise _make_intrinsic_error(
                view,
                t"the implementation's {view} has the {attribute} {view_value}, but {source.name} has {source_value}",
            )
    if len(region.ranges) > rank:
        raise _make_intrinsic_error(
            view, t"the implementation's {view} has {len(region.ranges)} axes, but {source.name} has {rank}"
        )
    for size, (_, extent) in zip(view.shape or (), region.ranges, strict=True):
        if len({get_const_int(size), get_const_int(extent)} - {None}) == 2:
            listed, declared = format_expr(extent), format_expr(size)
            reason = t"the implementation lists {listed} elements of an axis of {view} that has {declared}"
            raise _make_intrinsic_error(view, reason)


def _make_intrinsic_error(buffer: Buffer, reason: Text) -> ScheduleError:
    summary = t"this intrinsic cannot be used here: {reason}"
    return ScheduleError(
        rules.SCHEDULE_INTRINSIC, summary, LocationOfInterest(buffer, "does not fit"), argument="tensor_intrin"
    )


def _copy_with_new_identity(step: Step, stmt: Stmt) -> Stmt:
    """Return `stmt` as a distinct loop or block, so that two uses of an intrinsic share no node."""
    if isinstance(stmt, For):
        return copy_loop_var(step, stmt)
    return replace(stmt, identity=object()) if isinstance(stmt, Block) else stmt
