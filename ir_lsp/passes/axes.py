"""Checks that block axes are consistent with their declared range and kind."""

from collections import defaultdict
from collections.abc import Iterator

from ir_lsp.arith.expr import Binary, Expr, Var, collect_variables, is_known, walk_expr
from ir_lsp.arith.ops import get_const_int
from ir_lsp.arith.printer import format_expr
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, RelatedLocation
from ir_lsp.ir.tir import Axis, AxisKind, Load
from ir_lsp.passes.access_collector import Access, AccessSummary, BlockSite
from ir_lsp.passes.context import PassContext
from ir_lsp.passes.formatting import format_access, format_range_violation, make_block_location, make_loop_locations
from ir_lsp.passes.range_check import find_range_violation
from ir_lsp.source.span import Span


def check_axis_ranges(context: PassContext) -> Iterator[Diagnostic]:
    summary = context.summary
    for site in summary.sites:
        for axis in site.block.axes:
            start, extent = axis.domain
            if get_const_int(start) == 0 and summary.is_trivially_in_bounds(axis.binding, extent):
                continue
            span = axis.origin or axis.var.origin
            violation = span and site.is_analyzable and find_range_violation(axis.binding, axis.domain, site.path)
            if not span or not violation:
                continue
            declared = f"extent {format_expr(extent)}" + (
                f" from {format_expr(start)}" if get_const_int(start) != 0 else ""
            )
            violation_text = format_range_violation(axis.binding, extent, violation, site.path)
            block = make_block_location(site.block, "declares the axis")
            diagnostic = Diagnostic(
                rules.TIR_AXIS_OUT_OF_RANGE,
                span,
                f"axis {axis.var.display_name} has {declared}, but its binding {violation_text}",
                t"TVM relies on the extent when it sizes buffers, removes guards and moves {block}.",
                [block, *make_loop_locations(site.path, [violation.polynomial])],
                "correct the extent or the binding, or exclude those iterations with T.where",
            )
            context.out_of_range_axes.add(axis.var)
            yield diagnostic


def check_axis_kinds(context: PassContext) -> Iterator[Diagnostic]:
    """Report a spatial axis that does not index the stored element, or a reduce axis that does."""
    summary = context.summary
    race_spans = [diagnostic.span for diagnostic in context.diagnostics if diagnostic.rule is rules.TIR_RACE]
    outputs: dict[BlockSite, list[Access]] = defaultdict(list)
    for access in summary.accesses:
        if access.value is not None and access.site and not access.in_init:
            allocation = summary.allocations.get(access.buffer)
            if allocation is None or (allocation.site not in (None, access.site)):
                outputs[access.site].append(access)
    skipped = {site.parent for site in summary.sites} | {site for site in outputs if site.block.matches}
    for site, stores in outputs.items():
        for axis in site.block.axes:
            is_direct_index = all(axis.var in store.indices for store in stores)
            if (is_direct_index and axis.kind is AxisKind.SPATIAL) or site in skipped or not site.is_analyzable:
                continue
            span = axis.var.origin or axis.origin
            is_new = not any(store.origin in race_spans for store in stores)
            diagnostic = _check_axis_kind(axis, span, site, stores, summary) if span and is_new else None
            if diagnostic:
                yield diagnostic
                break


def _check_axis_kind(
    axis: Axis, span: Span, site: BlockSite, stores: list[Access], summary: AccessSummary
) -> Diagnostic | None:
    resolve = site.path.definitions.resolve_expr
    binding_variables = set(collect_variables(resolve(axis.var)))
    indices = [[resolve(index) for index in store.indices] for store in stores]
    uses_binding = [not binding_variables.isdisjoint(collect_variables(*element)) for element in indices]
    if (
        get_const_int(axis.domain.extent) in (0, 1)
        or not binding_variables
        or not all(is_known(*element) for element in indices)
    ):
        return None
    name, store = axis.var.display_name, stores[0]
    target = format_access(store)
    block = make_block_location(site.block, "declares the axis")
    if axis.kind is AxisKind.REDUCE and all(axis.var in collect_variables(*write.indices) for write in stores):
        message = f"{name} is declared a reduce axis, but it selects the element written, {target}"
        detail = t"T.init runs only at the first value of {name}, and schedules will transform {block} incorrectly."
        expected_kind = 'spatial ("S")'
    elif (
        axis.kind is AxisKind.SPATIAL
        and not any(uses_binding)
        and all(_is_overwritten_by_axis(write, axis.var, binding_variables) for write in stores)
    ):
        if _is_staging_store(store, binding_variables, summary):
            return None
        message = f"{name} is declared a spatial axis, but every value of it writes the same element, {target}"
        detail = t"T.init runs again for each {name}, and schedules may run those iterations of {block} in parallel."
        expected_kind = 'reduce ("R")'
    else:
        return None
    locations = [block, RelatedLocation(store.origin, "Store", target, "")]
    help_text = f"declare {name} {expected_kind}, or correct the index"
    return Diagnostic(rules.TIR_AXIS_KIND, span, message, detail, locations, help_text)


def _is_staging_store(store: Access, binding_variables: set[Var], summary: AccessSummary) -> bool:
    """Return True if code outside the block may use the element before the axis's next iteration overwrites it."""
    loop = next(
        (path for path in store.path.iter_ancestors() if path.loop and path.loop.var in binding_variables), None
    )
    others = (use for use in summary.get_accesses(store.buffer) if use.site is not store.site)
    return (
        loop is None or store.buffer.data in summary.escaped or any(loop in use.path.iter_ancestors() for use in others)
    )


def _is_overwritten_by_axis(store: Access, axis: Var, binding_variables: set[Var]) -> bool:
    """Return True if `store` changes the element at each value of `axis`, with no guard that selects one value."""
    assert store.site is not None and store.value is not None
    for path in store.path.iter_ancestors():
        if path.condition and not binding_variables.isdisjoint(
            collect_variables(path.definitions.resolve_expr(path.condition))
        ):
            is_bound = isinstance(path.condition, Binary) and path.condition.op == "<"  # a split's predicate
            if not is_bound or path is not store.site.path:
                return False
    return axis in collect_variables(store.value) or _is_target_loaded(store, store.value)


def _is_target_loaded(store: Access, value: Expr) -> bool:
    return any(
        isinstance(node, Load) and node.buffer is store.buffer and node.operands == store.indices
        for node in walk_expr(value)
    )
