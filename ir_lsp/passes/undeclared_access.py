"""Checks for accesses that a block's `T.reads` or `T.writes` does not declare."""

import re
from collections.abc import Iterator, Sequence

from ir_lsp.arith.expr import collect_variables
from ir_lsp.arith.fourier_motzkin import Disjunction
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, Edit, Fix, RelatedLocation
from ir_lsp.ir.tir import AxisKind, Block, Buffer, Region
from ir_lsp.passes.access_collector import Access, AccessSummary, BlockSite
from ir_lsp.passes.context import PassContext
from ir_lsp.passes.formatting import format_access, format_element, format_iteration, make_block_location
from ir_lsp.passes.iteration_query import IterationQuery, find_iteration
from ir_lsp.passes.path_condition import is_analyzable
from ir_lsp.passes.range_check import get_boundary_lanes
from ir_lsp.source.span import Span


def check_declared_regions(context: PassContext) -> Iterator[Diagnostic]:
    """Check each access against its enclosing blocks, up to the block that allocates or matches its buffer."""
    summary = context.summary
    reported: set[tuple[BlockSite, Buffer, bool]] = set()
    for access in summary.accesses:
        site, is_read = access.site, access.value is None
        while site and not _is_buffer_local(site, access.buffer, summary):
            regions = site.block.reads if is_read else site.block.writes
            is_new = regions is not None and not _is_declared_verbatim(access, regions)
            if is_new and (site, access.buffer, is_read) not in reported and not _is_exempt(access, site, summary):
                diagnostic = _check_access(
                    access, site, [region for region in regions or () if region.buffer is access.buffer]
                )
                if diagnostic:
                    reported.add((site, access.buffer, is_read))
                    yield diagnostic
                    break
            site = site.parent


def _is_exempt(access: Access, site: BlockSite, summary: AccessSummary) -> bool:
    """Return True if both region lists are empty (an opt-out idiom), or for an accumulator read, which TVM omits."""
    if site.block.reads == () and site.block.writes == ():
        return True
    access_site = access.site
    if (
        access.value is not None
        or access_site is None
        or not (_is_reduction_block(access_site.block) or _is_reduction_block(site.block))
    ):
        return False
    return any(store.site is access_site and store.value is not None for store in summary.get_accesses(access.buffer))


def _is_buffer_local(site: BlockSite, buffer: Buffer, summary: AccessSummary) -> bool:
    """Return True if `site` need not declare `buffer`: it is local to the block, or a `Declare` that TVM ignores."""
    if buffer in summary.allocations:
        return summary.allocations[buffer].site in (site, None)
    if buffer not in summary.views:
        return False
    outer = site.parent
    while outer and not any(match.buffer is buffer for match in outer.block.matches):
        outer = outer.parent
    return outer is None


def _is_reduction_block(block: Block) -> bool:
    return block.init is not None or any(axis.kind is AxisKind.REDUCE for axis in block.axes)


def _is_declared_verbatim(access: Access, regions: Sequence[Region]) -> bool:
    """Fast path: return True if one of `regions` starts at the indices of `access`."""
    for buffer, ranges, _ in regions:
        if buffer is access.buffer and tuple([bounds.min for bounds in ranges]) == access.indices:
            return True
    return False


def _check_access(access: Access, site: BlockSite, regions: list[Region]) -> Diagnostic | None:
    path, buffer = access.path, access.buffer
    if access.origin is None or not access.is_analyzable:
        return None
    indices = [get_boundary_lanes(index, path)[0] for index in access.indices]
    goal = []
    for region in regions:
        if len(region.ranges) != len(indices):
            return None
        offsets = [index - path.to_polynomial(bounds.min) for index, bounds in zip(indices, region.ranges, strict=True)]
        distances = [-offset - 1 for offset in offsets]
        distances += [
            offset - path.to_polynomial(bounds.extent) for offset, bounds in zip(offsets, region.ranges, strict=True)
        ]
        goal.append(
            Disjunction(tuple((distance,) for distance in distances if not path.analyzer.can_refute((distance,))))
        )
        if not goal[-1].cases:
            return None
    in_bounds = path.make_in_bounds_constraints(buffer, indices) if goal else []
    point = find_iteration(IterationQuery((*goal, *in_bounds), path.get_constraints(), path.get_loop_variables()))
    if point is None:
        return None
    verb, call = ("reads", "T.reads") if access.value is None else ("writes", "T.writes")
    text = format_access(access)
    block = make_block_location(site.block, f"has its own {call}")
    message = t"{block} {verb} {text}, but its {call} does not list {buffer.display_name}"
    if regions:
        has_values = all(is_analyzable(index) and point.keys() >= set(index.get_variables()) for index in indices)
        message = t"{block} {verb} {text}, which its {call} leaves out"
        if has_values and any(index.terms for index in indices):
            message += t" when that is {format_element(buffer, indices, point)}{format_iteration(indices, path, point)}"
    declared = (site.block.reads if access.value is None else site.block.writes) or ()
    return Diagnostic(
        rules.TIR_UNDECLARED_ACCESS,
        access.origin,
        message,
        f"TVM relies on {call} when it allocates and compacts buffers and orders blocks.",
        [
            block,
            *(
                RelatedLocation(region.origin, "Region", region.buffer.display_name, "is listed")
                for region in (regions or declared)[:3]
            ),
        ],
        f"add it to {call}, or remove {call} so that TVM infers it",
        _make_fix(access, access.origin, site.block, declared, call),
    )


def _make_fix(access: Access, origin: Span, block: Block, declared: Sequence[Region], call: str) -> Fix | None:
    """Return a fix that appends the access to `declared`, if its source text uses only the axes of `block`."""
    last = declared[-1].origin if declared else None
    axes = {axis.var for axis in block.axes}
    identifiers = re.findall(r"\w+", origin.text)
    uses_axes = all(var in axes and var.name in identifiers for var in collect_variables(*access.indices))
    is_literal = origin.text.startswith(f"{access.buffer.name}[") and origin.text.endswith("]")
    if last is None or not (uses_axes and is_literal and last.text.startswith(f"{declared[-1].buffer.name}[")):
        return None
    return Fix(f"Add {origin.text} to {call}", [Edit(Span(last.line, last.end, last.end), f", {origin.text}")])
