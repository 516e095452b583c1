"""The entry point of the copy pass."""

from collections.abc import Iterator, Sequence

from ir_lsp.arith.expr import Expr, collect_variables
from ir_lsp.arith.ops import OperandError
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.diagnostics.formatting import format_list
from ir_lsp.diagnostics.limit_notices import LIMIT_LISTENER, make_limit_notice
from ir_lsp.ir.formatting import format_expr_short
from ir_lsp.ir.tir import Load, PrimFunc, Store
from ir_lsp.passes.copy.clip_bounds import Bound, detect_clip_bounds
from ir_lsp.passes.copy.linear_access import detect_strided_access
from ir_lsp.passes.copy.loop_nest import LoopNest
from ir_lsp.passes.copy.pipeline import Pipeline
from ir_lsp.passes.copy.region import find_copy_regions
from ir_lsp.passes.copy.stored_value import get_use_span, match_copy_source
from ir_lsp.passes.copy.transfer import Transfer
from ir_lsp.passes.file_pass import HoverEntry, PassOutput


def check_copy_regions(function: PrimFunc, pipeline: Pipeline) -> Iterator[PassOutput]:
    """Yield, for each copy region of `function`, its first error, its warnings, or the transfer that it describes."""
    for region in find_copy_regions(function, pipeline):
        outputs: list[PassOutput] = []
        reached_limits: list[str] = []
        try:
            with LIMIT_LISTENER.set(reached_limits.append):
                outputs += _check_region(LoopNest(region, pipeline))
        except DiagnosticError as error:
            outputs.append(error.diagnostic)
        except UnknownResultError, OperandError:  # the latter for a non-integer index
            pass
        yield from (make_limit_notice(region.span.line.header, description) for description in reached_limits)
        yield from outputs


def _check_region(nest: LoopNest) -> Iterator[PassOutput]:
    """Check the conditions in TVM's order. Raise `DiagnosticError` for the first one that fails."""
    store, pipeline = nest.find_store(), nest.pipeline
    load, condition, padding = match_copy_source(nest, store)
    is_flat = len(store.indices) == len(load.operands) == 1
    is_flattened = (
        pipeline.flattens or pipeline.simplifies or not is_flat or (nest.is_lowered and not pipeline.is_explicit)
    )
    destination = detect_strided_access(
        nest, Load(store.buffer, store.indices, store.value.dtype, store.origin), is_flattened
    )
    source = detect_strided_access(nest, load, is_flattened)
    bounds = () if condition is None else _check_padding_bounds(nest, store, condition)
    warnings = list(_check_loop_variable_escapes(nest, store, padding))
    yield from warnings
    if source and destination and bounds is not None and not warnings and not any(loop.step for loop in nest.loops):
        transfer = Transfer(nest.loops, source, destination, bounds, padding and nest.substitute_axes(padding))
        yield HoverEntry(nest.region.span, transfer)


def _check_padding_bounds(nest: LoopNest, store: Store, condition: Expr) -> Sequence[Bound] | None:
    bounds, violation, conjunct = detect_clip_bounds(nest.substitute_axes(condition), nest.variables)
    if conjunct is None or (nest.pipeline.simplifies and nest.may_fold_condition(conjunct)):
        return bounds
    summary = f"the padding condition must bound a box, but {format_expr_short(conjunct)} {violation}"
    help_ = "use a conjunction such as 1 <= i and j < n, in which each comparison bounds one loop variable"
    raise nest.region.make_error(rules.COPY_PADDING_NOT_A_BOX, get_use_span(conjunct, store), summary, help_)


def _check_loop_variable_escapes(nest: LoopNest, store: Store, padding: Expr | None) -> Iterator[Diagnostic]:
    """Warn about an extent or a `padding` that uses a loop variable: TVM removes the loops, and keeps the use."""

    def format_loop_variables(expr: Expr) -> str:
        return format_list(var.name for var in collect_variables(nest.substitute_axes(expr)) if var in nest.variables)

    for loop in nest.loops:
        if variable_names := format_loop_variables(loop.domain.extent):
            extent = format_expr_short(loop.domain.extent)
            summary = f"a copy has one shape, but the extent of {loop.var.name}, {extent}, depends on {variable_names}"
            yield nest.region.make_warning(
                rules.COPY_SHAPE_VARIES, loop.origin, summary, f"move the pragma inside the loop over {variable_names}"
            )
    if padding is not None and (variable_names := format_loop_variables(padding)):
        summary = f"a copy pads with one value, but {format_expr_short(padding)} depends on {variable_names}"
        help_ = "pad with a constant, or with a value from outside the region"
        yield nest.region.make_warning(rules.COPY_PADDING_VARIES, get_use_span(padding, store), summary, help_)
