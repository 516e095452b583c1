"""Computes the iterations of a block that access a required region of a buffer."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.expr import Expr, Var
from ir_lsp.arith.int_set import EMPTY, IntSet, convert_range_to_set, intersect_sets, union_sets
from ir_lsp.arith.iter_map.detect import detect_iter_map
from ir_lsp.arith.iter_map.expr import IterMapLevel
from ir_lsp.arith.iter_map.inverse import invert_iter_map
from ir_lsp.arith.polynomial import ZERO, NonlinearAtom, Polynomial
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.dialects.schedule.error import LocationOfInterest, ScheduleError
from ir_lsp.ir.printer import format_region
from ir_lsp.ir.tir import Axis, Block, Region

type Box = Sequence[IntSet]


class BlockVarDomainInfo(NamedTuple):
    """The constraints on one axis. An empty set means that it is unconstrained."""

    domain: IntSet = EMPTY  # the values that one iteration of the target loop requires
    bound: IntSet = EMPTY  # the values for which the access is in bounds


def compute_block_var_domains(
    block: Block, requirements: Sequence[tuple[Sequence[Region], Box]], analyzer: Analyzer
) -> list[BlockVarDomainInfo]:
    """Return the constraints on each axis of `block`. Each `bound` is empty unless its `domain` may exceed it.

    `requirements` pairs the regions of a buffer that `block` accesses with the required box of that buffer.
    """
    domain_infos = {axis.var: BlockVarDomainInfo() for axis in block.axes}
    for regions, relaxed in requirements:
        columns = zip(*(region.ranges for region in regions), strict=True)
        required_box = [
            IntSet(*(end and analyzer.to_polynomial(end.to_expr("int64")) for end in interval)) for interval in relaxed
        ]
        provided_box = [
            union_sets([convert_range_to_set(interval, analyzer) for interval in column], analyzer)
            for column in columns
        ]
        max_indices = [
            analyzer.compute_extremum("max", analyzer.to_polynomial(size) - 1, ZERO)
            for size in regions[0].buffer.shape or ()
        ]
        solutions = _solve_by_inverse_map(block, provided_box, required_box, max_indices, analyzer)
        if solutions is None:
            solutions = list(_solve_by_dimension(block, regions[0], provided_box, required_box, max_indices, analyzer))
        for var, domain_info in solutions:
            domain_infos[var] = BlockVarDomainInfo(
                *(union_sets(pair, analyzer) for pair in zip(domain_infos[var], domain_info, strict=True))
            )
    return [_clamp_to_axis_domain(axis, domain_infos[axis.var], analyzer) for axis in block.axes]


def _solve_by_inverse_map(
    block: Block, provided_box: Box, required_box: Box, max_indices: Sequence[Polynomial], analyzer: Analyzer
) -> list[tuple[Var, BlockVarDomainInfo]] | None:
    """Solve for the axes if `block` accesses a distinct single element in each iteration. Otherwise return None."""
    points = [point for interval in provided_box if (point := interval.point) is not None]
    if not provided_box or len(points) < len(provided_box):
        return None
    dtype = block.axes[0].var.dtype if block.axes else "int64"
    indices = [analyzer.to_expr(point, dtype) for point in points]
    domains = block.get_domains()
    iter_map = detect_iter_map(indices, domains, None, IterMapLevel.BIJECTIVE, simplify_trivial=False)
    if iter_map is None:
        return None

    def compute_preimage(corner: Sequence[Polynomial | None]) -> Mapping[Var, Expr]:
        ends = [analyzer.to_expr(end, dtype) for end in corner if end is not None]
        inverse = invert_iter_map(iter_map, ends) if len(ends) == len(corner) else None
        if inverse is None:
            raise UnknownResultError
        return inverse

    def make_interval(one: Expr, other: Expr) -> IntSet:
        a, b = analyzer.to_polynomial(one), analyzer.to_polynomial(other)
        return IntSet(analyzer.compute_extremum("min", a, b), analyzer.compute_extremum("max", a, b))

    lows, highs = (
        compute_preimage([interval.low for interval in required_box]),
        compute_preimage([interval.high for interval in required_box]),
    )
    lower_bounds, upper_bounds = compute_preimage([ZERO] * len(provided_box)), compute_preimage(max_indices)
    return [
        (
            var,
            BlockVarDomainInfo(
                make_interval(lows[var], highs[var]), make_interval(lower_bounds[var], upper_bounds[var])
            ),
        )
        for var in lows
    ]


def _solve_by_dimension(
    block: Block,
    region: Region,
    provided_box: Box,
    required_box: Box,
    max_indices: Sequence[Polynomial],
    analyzer: Analyzer,
) -> Iterator[tuple[Var, BlockVarDomainInfo]]:
    axes = {axis.var for axis in block.axes}
    for dimension, (provided, required, max_index) in enumerate(
        zip(provided_box, required_box, max_indices, strict=True)
    ):
        if provided.point is not None and provided.point.value is not None:
            solution = None
            if _can_prove_equal(required, provided, analyzer):
                continue
        else:
            solution = _solve_index(provided, required, max_index, analyzer)
        if solution is None:
            raise ScheduleError(
                rules.SCHEDULE_REGION_PATTERN,
                t"TVM cannot work out which iterations of {block} to run "
                t"from index {dimension} of {format_region(region)}",
                LocationOfInterest(block, f"accesses {format_region(region)}"),
                detail="Unless the indices are one to one, each must be one axis: alone, multiplied or divided.",
                help="move the block on the other side of this buffer instead",
            )
        if solution[0] in axes:
            yield solution
        elif not _can_prove_equal(required, provided, analyzer):
            raise UnknownResultError


def _solve_index(
    provided: IntSet, required: IntSet, max_index: Polynomial, analyzer: Analyzer
) -> tuple[Var, BlockVarDomainInfo] | None:
    """Solve an index `v * c`, `v`, `v

    c` or `v % c` for the values of `v` that access `required`.
    """
    index = provided.low
    if index is None or index.constant or len(index.terms) != 1:
        return None
    ((monomial, factor),) = index.terms.items()
    if len(monomial) > 1:
        raise UnknownResultError
    atom, step = monomial[0], analyzer.to_polynomial(factor)
    if isinstance(atom, Var) and (factor != 1 or provided.point is not None):
        domain = IntSet(*(end and analyzer.floordiv(end, step) for end in required))
        return atom, BlockVarDomainInfo(domain, IntSet(ZERO, analyzer.floordiv(max_index, step)))
    if not isinstance(atom, NonlinearAtom) or factor != 1 or provided.point is None:
        return None
    inner = atom.a.atom
    if atom.op == "%":
        if isinstance(inner, Var):
            return inner, BlockVarDomainInfo()
        raise UnknownResultError
    if atom.op != "//" or not analyzer.can_prove_nonnegative(atom.b - 1):
        return None
    domain = IntSet(required.low and required.low * atom.b, required.high and (required.high + 1) * atom.b - 1)
    if isinstance(inner, Var):
        return inner, BlockVarDomainInfo(domain, IntSet(ZERO, (max_index + 1) * atom.b - 1))
    return _solve_index(IntSet(atom.a, atom.a), domain, max_index, analyzer)


def _clamp_to_axis_domain(axis: Axis, domain_info: BlockVarDomainInfo, analyzer: Analyzer) -> BlockVarDomainInfo:
    axis_domain = convert_range_to_set(axis.domain, analyzer)
    bound = axis_domain if domain_info.bound.is_empty else intersect_sets(domain_info.bound, axis_domain, analyzer)
    if domain_info.domain.is_empty:
        return BlockVarDomainInfo(bound)
    domain = domain_info.domain
    intersection = intersect_sets(domain, bound, analyzer)
    for candidate in (domain, bound):
        if _can_prove_equal(candidate, intersection, analyzer):
            return BlockVarDomainInfo(candidate)
    return (
        BlockVarDomainInfo(intersection)
        if all(end and end.value is not None for end in intersection)
        else BlockVarDomainInfo(domain, bound)
    )


def _can_prove_equal(one: IntSet, other: IntSet, analyzer: Analyzer) -> bool:
    return all(a and b and analyzer.can_prove_polynomials_equal(a, b) for a, b in zip(one, other, strict=True))
