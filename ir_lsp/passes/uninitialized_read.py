"""Checks for reads of uninitialized elements of the buffers that a function allocates."""

from collections.abc import Iterator

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.expr import Expr, Range
from ir_lsp.arith.fourier_motzkin import Constraint, Disjunction, make_comparison
from ir_lsp.arith.int_set import evaluate_set
from ir_lsp.arith.polynomial import Polynomial, make_atom_polynomial
from ir_lsp.arith.solver import Point
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, RelatedLocation
from ir_lsp.ir.tir import AxisKind, LoopKind
from ir_lsp.passes.access_collector import Access, AccessSummary
from ir_lsp.passes.context import PassContext
from ir_lsp.passes.formatting import format_element, format_iteration, make_buffer_location
from ir_lsp.passes.iteration_query import IterationQuery, find_iteration
from ir_lsp.passes.path_condition import PathCondition, is_analyzable
from ir_lsp.passes.range_check import get_boundary_lanes

_MAX_STORES, _MAX_ACCESSES = 32, 96


def check_uninitialized_reads(context: PassContext) -> Iterator[Diagnostic]:
    """Report the first uninitialized read of each buffer."""
    summary = context.summary
    if not summary.is_complete:
        return
    for buffer in summary.allocations:
        shape, accesses = buffer.shape, [] if buffer.data in summary.escaped else summary.get_accesses(buffer)
        if shape is not None and all(len(access.indices) == len(shape) for access in accesses):
            yield from _check_buffer(summary, shape, accesses)


def _check_buffer(summary: AccessSummary, shape: tuple[Expr, ...], accesses: list[Access]) -> Iterator[Diagnostic]:
    stores = [access for access in accesses if access.value is not None]
    if len(stores) > _MAX_STORES:
        return
    store_count = 0  # the number of stores before this access
    for read in accesses[:_MAX_ACCESSES]:
        store_count += read.value is not None
        earlier, later = stores[:store_count], stores[store_count:]
        if read.value is not None or read.origin is None or any(store.indices == read.indices for store in earlier):
            continue
        read_ancestors = set(read.path.iter_ancestors())
        covering_stores = (
            store for store in earlier if all(map(summary.covers_extent, store.indices, shape, strict=False))
        )
        if any(
            not any(path.loop for path in _find_common_ancestors([store], read_ancestors)) for store in covering_stores
        ):
            continue
        indices = [get_boundary_lanes(index, read.path)[0] for index in read.indices]
        # In the first iteration of the loops that a store shares with the read, a later store has not run, and an
        # earlier store has run only for that iteration.
        attempts = dict.fromkeys(
            (_find_common_ancestors(later, read_ancestors), _find_common_ancestors(stores, read_ancestors))
        )
        point = next(
            (
                point
                for first_iteration_paths in attempts
                if (point := _find_uninitialized_element(read, indices, earlier, first_iteration_paths)) is not None
            ),
            None,
        )
        if point is not None:
            yield _make_diagnostic(read, indices, point, earlier, later)
            return


def _find_common_ancestors(stores: list[Access], read_ancestors: set[PathCondition]) -> frozenset[PathCondition]:
    return frozenset(path for store in stores for path in store.path.iter_ancestors() if path in read_ancestors)


def _find_uninitialized_element(
    read: Access, indices: list[Polynomial], earlier: list[Access], first_iteration_paths: frozenset[PathCondition]
) -> Point | None:
    """Find a read element that no `earlier` store writes, in the first iteration of `first_iteration_paths`."""
    path = read.path
    goal: list[Constraint] = []
    for store in earlier:
        distances = _compute_outside_distances(store, indices, first_iteration_paths, path.analyzer)
        if not distances or not all(map(is_analyzable, indices)):
            return None
        goal.append(Disjunction(tuple((distance,) for distance in distances)))
    goal += path.make_in_bounds_constraints(read.buffer, indices) if earlier else ()
    for outer in path.iter_ancestors():
        if outer in first_iteration_paths and outer.loop:
            goal += make_comparison(
                "==", make_atom_polynomial(outer.loop.var), path.to_polynomial(outer.loop.domain.min)
            )
    # A `while` loop has no loop variable, so no constraint can select its first iteration.
    if any(outer.may_be_skipped for outer in first_iteration_paths) and any(
        outer.condition and outer not in first_iteration_paths for outer in path.iter_ancestors()
    ):
        return None
    return find_iteration(IterationQuery(tuple(goal), path.get_constraints(), path.get_loop_variables()), path.analyzer)


def _compute_outside_distances(
    store: Access, indices: list[Polynomial], first_iteration_paths: frozenset[PathCondition], analyzer: Analyzer
) -> list[Polynomial]:
    """Return polynomials, each of which is nonnegative only if `indices` is outside the bounding box of `store`.

    The guards of `store` are ignored: kernels commonly compute on the uninitialized edge of a tile and discard the
    result.
    """
    resolve = store.path.definitions.resolve_expr
    loop_domains = {
        path.loop.var: Range(*map(resolve, path.loop.domain))
        for path in store.path.iter_ancestors()
        if path.loop
        and (path not in first_iteration_paths or path.loop.kind not in (LoopKind.SERIAL, LoopKind.UNROLLED))
    }
    distances = []
    for store_index, index in zip(store.indices, indices, strict=True):
        low, high = evaluate_set(resolve(store_index), loop_domains, Analyzer())
        distances += [low and low - index - 1, high and index - high - 1]
    return [
        distance
        for distance in distances
        if distance and is_analyzable(distance) and analyzer.compute_interval(distance).high >= 0
    ]


def _make_diagnostic(
    read: Access, indices: list[Polynomial], point: Point, earlier: list[Access], later: list[Access]
) -> Diagnostic:
    assert read.origin is not None
    buffer = read.buffer
    message = f"{buffer.display_name} is read before anything is written to it"
    if earlier:
        element_text = format_element(buffer, indices, point)
        message = f"{element_text} is read{format_iteration(indices, read.path, point)}, but nothing has written it"
    axes = read.site.block.axes if read.site and not read.site.block.init else ()
    is_reduction = later and later[0].site is read.site and any(axis.kind is AxisKind.REDUCE for axis in axes)
    buffer_location = make_buffer_location(buffer, "allocated here, with no initial value")
    return Diagnostic(
        rules.TIR_UNWRITTEN_READ,
        read.origin,
        message,
        t"TVM does not initialize {buffer_location}, so its contents are undefined.",
        [
            buffer_location,
            *(
                RelatedLocation(store.origin, "Store", buffer.display_name, "has not reached this element")
                for store in earlier[:3]
            ),
        ],
        "initialize the reduction under `with T.init():`" if is_reduction else "write it first",
    )
