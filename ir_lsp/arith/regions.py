"""Estimates the region that an access covers over the ranges of its loops, as TVM does."""

from collections.abc import Mapping, Sequence

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.expr import Expr, IntImm, Range, Var
from ir_lsp.arith.int_set import EMPTY, IntSet, can_prove_subset, evaluate_set, intersect_sets
from ir_lsp.arith.iter_map.detect import detect_iter_map
from ir_lsp.arith.iter_map.expr import IterSumExpr
from ir_lsp.arith.polynomial import ZERO, Polynomial


def estimate_region_strict_bound(
    region: Sequence[Range], loops: Mapping[Var, Range], predicate: Expr | None, analyzer: Analyzer
) -> list[IntSet] | None:
    """TVM's `EstimateRegionStrictBound` and `EstimateRegionLowerBound`: return the exact accessed region, or None."""
    if not region or not all(isinstance(bounds.extent, IntImm) for bounds in region):
        return None
    return _evaluate_affine_region(region, loops, predicate, analyzer)


def estimate_region_upper_bound(
    region: Sequence[Range], loops: Mapping[Var, Range], predicate: Expr | None, analyzer: Analyzer
) -> list[IntSet]:
    """TVM's `EstimateRegionUpperBound`: return a region that contains every accessed element."""
    return estimate_region_strict_bound(region, loops, predicate, analyzer) or [
        (_evaluate_affine_region([bounds], loops, predicate, analyzer) or [evaluate_set(bounds, loops, analyzer)])[0]
        for bounds in region
    ]


def can_prove_region_cover(
    shape: Sequence[Expr], produced: Sequence[IntSet], consumed: Sequence[IntSet], analyzer: Analyzer
) -> bool:
    """Return True if `produced` provably contains the part of `consumed` that is within `shape`."""
    for size, produced_set, consumed_set in zip(shape, produced, consumed, strict=True):
        if produced_set.is_empty:
            return False
        if not can_prove_subset(consumed_set, produced_set, analyzer):
            clipped = intersect_sets(consumed_set, IntSet(ZERO, analyzer.to_polynomial(size) - 1), analyzer)
            if not can_prove_subset(clipped, produced_set, analyzer):
                return False
    return True


def _evaluate_affine_region(
    region: Sequence[Range], loops: Mapping[Var, Range], predicate: Expr | None, analyzer: Analyzer
) -> list[IntSet] | None:
    iter_map = detect_iter_map([bounds.min for bounds in region], loops, predicate, analyzer=analyzer)
    if iter_map is None:
        return None
    box = []
    for start, bounds in zip(iter_map.indices, region, strict=True):
        values = _evaluate_iter_sum(start, analyzer.to_polynomial(bounds.extent), analyzer)
        if values is None:
            return None
        box.append(values)
    return box


def _evaluate_iter_sum(start: IterSumExpr, width: Polynomial, analyzer: Analyzer) -> IntSet | None:
    """Return the union of the ranges of extent `width` at `start`, or None if the stride may exceed `width`."""
    low, high = start.base, start.base + width - 1
    if width == 0 or any(split.extent == 0 for split in start.splits):
        return EMPTY
    if not start.splits:
        return IntSet(low, high)
    _, _, extent, scale = start.splits[0]
    if not analyzer.can_prove_nonnegative(width - scale):
        return None
    max_offset = (extent - 1) * scale
    return (
        IntSet(low + max_offset, high) if analyzer.can_prove_nonnegative(-scale - 1) else IntSet(low, high + max_offset)
    )
