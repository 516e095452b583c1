"""Checks for out-of-bounds buffer accesses."""

from collections.abc import Hashable, Iterator

from ir_lsp.arith.dtypes import parse_dtype
from ir_lsp.arith.expr import Expr, IntImm, Range, collect_variables
from ir_lsp.arith.ops import get_const_int
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.diagnostics.formatting import format_count
from ir_lsp.diagnostics.limit_notices import notify_limit
from ir_lsp.passes.access_collector import Access, AccessSummary
from ir_lsp.passes.context import PassContext
from ir_lsp.passes.formatting import (
    format_range_violation,
    format_source_expr,
    make_buffer_location,
    make_loop_locations,
)
from ir_lsp.passes.range_check import RangeViolation, find_range_violation

_ZERO = IntImm(0)
_MAX_WARNINGS = 100


def check_bounds(context: PassContext) -> Iterator[Diagnostic]:
    """Report one diagnostic per undersized buffer, and one per line on which an index exceeds several buffers."""
    summary = context.summary
    diagnostics: list[Diagnostic] = []
    by_cause: dict[Hashable, int] = {}
    for access in summary.accesses:
        if len(diagnostics) >= _MAX_WARNINGS:
            notify_limit(f"the bounds check stops after {_MAX_WARNINGS} warnings in one function")
            break
        shape = access.buffer.shape
        if shape is None or len(shape) != len(access.indices):
            continue
        for dimension, index in enumerate(access.indices):
            if (
                summary.is_trivially_in_bounds(index, shape[dimension])
                or access.origin is None
                or not access.is_analyzable
            ):
                continue
            violation = find_range_violation(index, Range(_ZERO, shape[dimension]), access.path)
            if (
                violation is None
                or _is_intentional_overflow(access, dimension, summary)
                or not context.out_of_range_axes.isdisjoint(collect_variables(index))
            ):
                continue
            same_buffer = access.buffer, dimension, violation.value
            same_index = access.origin.line, violation.polynomial, shape[dimension]
            if same_buffer not in by_cause and same_index in by_cause:
                first = diagnostics[by_cause[same_index]]
                locations = [*first.locations, make_buffer_location(access.buffer)]
                diagnostics[by_cause[same_index]] = first._replace(locations=locations[:7])
            elif same_buffer not in by_cause:
                by_cause[same_index] = len(diagnostics)
                diagnostics.append(_make_diagnostic(access, dimension, shape[dimension], violation))
            by_cause.setdefault(same_buffer, len(diagnostics))
    yield from diagnostics


def _is_intentional_overflow(access: Access, dimension: int, summary: AccessSummary) -> bool:
    """Return True for a raw pointer declared with a placeholder shape, or a vector access that spans several rows."""
    size = get_const_int((access.buffer.shape or ())[dimension])
    if size is None:
        return False
    if dimension == 0:
        return size <= 1 and access.site is None and access.buffer in summary.views
    lanes = parse_dtype(access.indices[dimension].dtype)
    return lanes is not None and lanes.is_vector and lanes.lanes > size


def _make_diagnostic(access: Access, dimension: int, size: Expr, violation: RangeViolation) -> Diagnostic:
    assert access.origin is not None
    name, index, rank = access.buffer.display_name, access.indices[dimension], len(access.indices)
    noun = ("row", "column")[dimension] if rank == 2 else "element"
    size_text = format_count(size.value, noun) if isinstance(size, IntImm) else f"{format_source_expr(size)} {noun}s"
    axis_text = f" along axis {dimension}" if rank > 2 else ""
    violation_text = f"the index is {violation.value}"
    if not isinstance(index, IntImm):
        violation_text = format_range_violation(index, size, violation, access.path)
    verb = "reads" if access.value is None else "overwrites"
    guard = (
        f"{format_source_expr(index)} >= 0"
        if violation.is_below
        else f"{format_source_expr(index)} < {format_source_expr(size)}"
    )
    buffer_location = make_buffer_location(access.buffer)
    return Diagnostic(
        rules.TIR_OUT_OF_BOUNDS,
        access.origin,
        f"{name} has {size_text}{axis_text}, but {violation_text}",
        t"TVM does not check indices: this {verb} memory outside {buffer_location}, or another of its elements.",
        [buffer_location, *make_loop_locations(access.path, [violation.polynomial])],
        f"correct the index, the loop or the shape, or guard the access with {guard}"
        if violation.polynomial.terms
        else "",
    )
