"""`pad_einsum`: round the extents of a block's axes up to multiples, using padded copies of its buffers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ir_lsp.arith.analyzer import can_prove_equal, simplify_expr
from ir_lsp.arith.expr import Call, Expr, IntImm, Range, Var, is_known
from ir_lsp.arith.ops import (
    cast,
    ceildiv,
    get_const_int,
    make_binary_op,
    make_conjunction,
    make_const,
    make_range_from_extent,
    mul,
)
from ir_lsp.arith.printer import format_expr
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.diagnostics.formatting import format_count, format_list
from ir_lsp.dialects.schedule.analysis.pipeline import require_pipeline
from ir_lsp.dialects.schedule.error import LocationOfInterest, ScheduleError, require_known
from ir_lsp.dialects.schedule.rewriting.cache_stage import BufferReplacement
from ir_lsp.dialects.schedule.rewriting.node_builders import (
    derive_buffer,
    make_copy_block,
    make_load,
    make_numbered_vars,
    make_spatial_axes,
    wrap_in_serial_loops,
)
from ir_lsp.dialects.schedule.rewriting.ranges import get_starts
from ir_lsp.dialects.schedule.step import Step
from ir_lsp.ir.printer import format_region
from ir_lsp.ir.rewrite import rewrite_statements
from ir_lsp.ir.tir import Block, Buffer, For, Region, Stmt, Store
from ir_lsp.ir.walk import (
    collect_child_blocks,
    flatten_ranges,
    get_accessed_regions,
    get_read_regions,
    get_write_regions,
)


def pad_einsum(step: Step, block: Block, padding: list[Expr]) -> None:
    scope = require_pipeline(step, block)
    _require_valid_padding(block, padding)
    _require_einsum(block)
    extents = _compute_padded_extents(block, padding)
    inputs, outputs = (
        {
            region.buffer: _make_padded_buffer(step, region, extents)
            for region in regions
            if any(start in extents for start in get_starts(region.ranges))
        }
        for regions in (get_read_regions(block), get_write_regions(block))
    )
    replacements = [BufferReplacement(old, new, tuple, tuple) for old, new in (inputs | outputs).items()]

    def pad_domain(var: Var, domain: Range) -> Range:
        return Range(domain.min, extents.get(var, domain.extent))

    def rewrite_stmt(stmt: Stmt) -> Stmt:
        for replacement in replacements:
            stmt = replacement.apply_to_statement(stmt)
        if isinstance(stmt, Block):
            axes = tuple(axis._replace(domain=pad_domain(axis.var, axis.domain)) for axis in stmt.axes)
            return replace(stmt, axes=axes, allocations=(), matches=())
        return replace(stmt, domain=pad_domain(stmt.var, stmt.domain)) if isinstance(stmt, For) else stmt

    position = next(n for n, stmt in enumerate(scope.body) if block in collect_child_blocks((stmt,)))
    body = (
        *scope.body[:position],
        *(_make_copy_nest(step, old, new, new.name) for old, new in inputs.items()),
        *rewrite_statements(scope.body[position : position + 1], rewrite_stmt),
        *(_make_copy_nest(step, new, old, new.name) for old, new in outputs.items()),
        *scope.body[position + 1 :],
    )
    step.replace(scope, replace(scope, body=body, allocations=(*scope.allocations, *(inputs | outputs).values())))


def _require_valid_padding(block: Block, padding: Sequence[Expr]) -> None:
    if len(padding) != len(block.axes):
        axis_count = format_count(len(block.axes), "axis", "axes")
        summary = t"padding has {format_count(len(padding), 'number')}, but {block} has {axis_count}"
    elif invalid := next(
        (multiple for multiple in padding if isinstance(multiple, IntImm) and multiple.value < 1), None
    ):
        summary = t"each axis of {block} is padded to a multiple of its number, which cannot be {format_expr(invalid)}"
    else:
        return
    names = format_list(axis.var.name for axis in block.axes) or "none"
    help = f"give a positive number for each of {names}; 1 leaves an axis as it is" * bool(block.axes)
    location = LocationOfInterest(block, f"has the axes {names}")
    raise ScheduleError(rules.SCHEDULE_EINSUM_PADDING, summary, location, help=help, argument="padding")


def _require_einsum(block: Block) -> None:
    seen: set[Buffer] = set()
    for region in get_accessed_regions(block):
        require_known(*flatten_ranges(region.ranges))
        help = ""
        if region.buffer in seen:
            reason = f"it lists {region.buffer.name} twice among its reads and writes"
            help = "call pad_einsum before decompose_reduction" * block.name.endswith("_update")
        elif any(get_const_int(extent) != 1 or start.operands for start, extent in region.ranges):
            reason = f"each index must be one axis or a constant, but it accesses {format_region(region)}"
            help = "reindex that buffer first"
        else:
            seen.add(region.buffer)
            continue
        location = LocationOfInterest(block, "must access one plainly indexed element of each buffer")
        raise ScheduleError(rules.SCHEDULE_NOT_EINSUM, t"{block} is not an einsum: {reason}", location, help=help)


def _compute_padded_extents(block: Block, padding: Sequence[Expr]) -> dict[Expr, Expr]:
    """Return the padded extent of each axis variable that grows, and of the loop variable that is bound to it."""
    extents: dict[Expr, Expr] = {}
    for axis, multiple in zip(block.axes, padding, strict=True):
        extent = axis.domain.extent
        if get_const_int(multiple) != 1 and not is_known(extent, multiple):
            raise UnknownResultError
        padded = simplify_expr(mul(ceildiv(extent, cast(extent.dtype, multiple)), cast(extent.dtype, multiple)))
        if not can_prove_equal(padded, extent):
            extents |= {var: padded for var in (axis.var, axis.binding) if isinstance(var, Var)}
    return extents


def _make_padded_buffer(step: Step, region: Region, extents: Mapping[Expr, Expr]) -> Buffer:
    shape = [
        IntImm(1, start.dtype) if isinstance(start, IntImm) else extents.get(start, size)
        for (start, _), size in zip(region.ranges, region.buffer.shape or (), strict=True)
    ]
    return derive_buffer(step, region.buffer, "_pad", shape, region.buffer.scope)


def _make_copy_nest(step: Step, source: Buffer, target: Buffer, name: str) -> Stmt:
    """Return a nest that copies `source` to all of `target`. `name` is that of the padded buffer and of the block.

    If `target` is the padded buffer, its elements outside `source` are set to zero.
    """
    shape = target.shape or ()
    loop_vars, axis_vars = make_numbered_vars(step, "i", shape), make_numbered_vars(step, "v", shape)
    domains = list(map(make_range_from_extent, shape))
    value = make_load(source, axis_vars)
    block = make_copy_block(
        step, name, make_spatial_axes(step, axis_vars, domains, loop_vars), value, make_load(target, axis_vars)
    )
    rows = zip(axis_vars, source.shape or (), shape, strict=True)
    inside = [make_binary_op("<", var, size) for var, size, padded in rows if not can_prove_equal(size, padded)]
    if target.name == name and inside:
        filled = Call("if_then_else", (make_conjunction(inside), value, make_const(0, source.dtype)), source.dtype)
        block = replace(block, body=(Store(step.span, target, tuple(axis_vars), filled),))
    return wrap_in_serial_loops(step, dict(zip(loop_vars, domains, strict=True)), block)
