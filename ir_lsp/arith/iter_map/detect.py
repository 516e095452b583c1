"""Detects the iterator map of a list of indices, and checks that the indices are independent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.conditions import is_integer
from ir_lsp.arith.expr import Binary, Expr, Range, Var, is_known, walk_expr
from ir_lsp.arith.iter_map.expr import (
    IterMapLevel,
    IterMark,
    IterSplitExpr,
    IterSumExpr,
    NoIterMapError,
    convert_sum_to_expr,
    group_splits_by_mark,
)
from ir_lsp.arith.iter_map.padding import Padding
from ir_lsp.arith.iter_map.rewriter import IterMapRewriter
from ir_lsp.arith.ops import FALSE, make_binary_op, split_conjunction
from ir_lsp.arith.polynomial import ONE, Polynomial


@dataclass(frozen=True, slots=True)
class IterMap:
    indices: tuple[IterSumExpr, ...]  # each has at most one split
    paddings: Mapping[IterMark, Padding]
    analyzer: Analyzer

    def make_padding_predicate(self, dtype: str | None) -> Expr:
        """Return the condition that is true for the iterator values that padding added."""
        predicate: Expr = FALSE
        for padded, padding in self.paddings.items():
            value = convert_sum_to_expr(IterSumExpr((padding.original.to_split(),)), dtype, self.analyzer)
            if padding.left != 0:
                predicate = make_binary_op("or", predicate, make_binary_op("<", value, 0))
            if padded.extent != padding.left + padding.original.extent:
                predicate = make_binary_op(
                    "or", predicate, make_binary_op(">=", value, padding.original.extent.to_expr(dtype))
                )
        return predicate


class _Bound(NamedTuple):
    value: Expr
    low: Polynomial | None
    end: Polynomial | None


def detect_iter_map(
    indices: Sequence[Expr],
    iterators: Mapping[Var, Range],
    predicate: Expr | None = None,
    level: IterMapLevel = IterMapLevel.SURJECTIVE,
    analyzer: Analyzer | None = None,
    simplify_trivial: bool = True,
) -> IterMap | None:
    """TVM's `DetectIterMap`. If an input contains an `Opaque` value, None does not imply that TVM fails."""
    analyzer = analyzer or _make_extent_analyzer(iterators)
    try:
        domains, bounds = _compute_domains(iterators, predicate, analyzer)
        rewriter = IterMapRewriter(domains, level, analyzer, simplify_trivial)
        for bound in sorted(bounds, key=lambda bound: bound.value.size):
            rewriter.fuser.add_bound(rewriter.rewrite_index(bound.value), bound.low, bound.end)
        rewriter.fuser.check_bounds()
        rewriter.padder.is_measuring = level is not IterMapLevel.BIJECTIVE
        sums = tuple([rewriter.fuser.fuse_sum(rewriter.rewrite_index(index)) for index in indices])
        rewriter.padder.is_measuring = False
        if rewriter.padder.is_needed:
            sums = tuple([rewriter.fuser.fuse_sum(rewriter.rewrite_index(index)) for index in indices])
    except NoIterMapError:
        return None
    uses = group_splits_by_mark(sums)
    iter_map = IterMap(sums, rewriter.padder.applied, analyzer)
    if level is IterMapLevel.BIJECTIVE and any(mark not in uses and mark.extent != 1 for mark in rewriter.inputs):
        return None
    return iter_map if all(_are_independent(splits, level, iter_map) for splits in uses.values()) else None


def is_affine_binding(bindings: Sequence[Expr], loops: Mapping[Var, Range], predicate: Expr | None) -> bool | None:
    """Return whether TVM considers a block's `bindings` affine, or None if that depends on an `Opaque` value."""
    if not loops:
        return True
    iter_map = detect_iter_map(bindings, loops, predicate, simplify_trivial=False)
    if iter_map and bindings and all(split.scale == 1 for index in iter_map.indices for split in index.splits):
        return True
    ends = [end for domain in loops.values() for end in domain]
    return False if is_known(*bindings, *ends, *split_conjunction(predicate)) else None


def simplify_iter_map(
    indices: Sequence[Expr],
    iterators: Mapping[Var, Range],
    predicate: Expr | None = None,
    level: IterMapLevel = IterMapLevel.SURJECTIVE,
    analyzer: Analyzer | None = None,
    simplify_trivial: bool = True,
) -> list[Expr]:
    """TVM's `IterMapSimplify`: return `indices` rebuilt from their iterator map, or unchanged if they have none."""
    iter_map = detect_iter_map(indices, iterators, predicate, level, analyzer, simplify_trivial)
    if iter_map is None and split_conjunction(predicate) and level is not IterMapLevel.BIJECTIVE:
        iter_map = detect_iter_map(indices, iterators, None, level, analyzer, simplify_trivial)
    if iter_map is None:
        return list(indices)
    return [
        convert_sum_to_expr(new, old.dtype, iter_map.analyzer)
        for new, old in zip(iter_map.indices, indices, strict=True)
    ]


def _make_extent_analyzer(iterators: Mapping[Var, Range]) -> Analyzer:
    """Return an analyzer that binds only the iterators with symbolic extents, to assume that those are positive."""
    return Analyzer({var: domain for var, domain in iterators.items() if _is_symbolic(domain.extent)})


def _is_symbolic(expr: Expr) -> bool:
    return bool(expr.operands) or isinstance(expr, Var)


def _uses_iterators(expr: Expr, iterators: Mapping[Var, Range]) -> bool:
    return _is_symbolic(expr) and any(isinstance(node, Var) and node in iterators for node in walk_expr(expr))


def _compute_domains(
    iterators: Mapping[Var, Range], predicate: Expr | None, analyzer: Analyzer
) -> tuple[dict[Var, tuple[Polynomial, Polynomial]], list[_Bound]]:
    """Return the start and extent of each iterator under `predicate`, and its bounds on compound expressions."""
    domains = {}
    for var, (start, extent) in iterators.items():
        if _uses_iterators(start, iterators) or _uses_iterators(extent, iterators):
            raise NoIterMapError
        domains[var] = analyzer.to_polynomial(start), analyzer.to_polynomial(extent)
    bounds = []
    for condition in reversed(split_conjunction(predicate)):
        bound = _extract_bound(condition, iterators, analyzer)
        if bound and isinstance(bound.value, Var) and bound.value in domains:
            low, size = domains[bound.value]
            end = low + size if bound.end is None else analyzer.compute_extremum("min", low + size, bound.end)
            low = low if bound.low is None else analyzer.compute_extremum("max", low, bound.low)
            domains[bound.value] = low, end - low
        elif bound:
            bounds.append(bound)
    return domains, bounds


def _extract_bound(condition: Expr, iterators: Mapping[Var, Range], analyzer: Analyzer) -> _Bound | None:
    """Return the bound that the comparison `condition` imposes, or None if it uses no iterator."""
    if not isinstance(condition, Binary) or condition.op not in ("<", "<=", ">", ">=") or not is_integer(condition.a):
        raise NoIterMapError
    small, large = condition.operands if "<" in condition.op else condition.operands[::-1]
    inclusive_offset = len(condition.op) - 1
    in_small, in_large = _uses_iterators(small, iterators), _uses_iterators(large, iterators)
    if not in_small:
        return _Bound(large, analyzer.to_polynomial(small) + 1 - inclusive_offset, None) if in_large else None
    if not in_large:
        return _Bound(small, None, analyzer.to_polynomial(large) + inclusive_offset)
    empty_analyzer = Analyzer()
    difference = empty_analyzer.to_polynomial(condition.a) - empty_analyzer.to_polynomial(condition.b)
    varying = Polynomial(
        {
            term: factor
            for term, factor in difference.terms.items()
            if iterators.keys() & Polynomial({term: factor}).get_variables()
        }
    )
    sides = varying.to_expr(small.dtype), (varying - difference).to_expr(small.dtype)
    return _extract_bound(condition.with_operands(sides), iterators, analyzer)


def _are_independent(splits: list[IterSplitExpr], level: IterMapLevel, iter_map: IterMap) -> bool:
    """Return True if the `splits` of one mark do not overlap and, for a bijective `level`, cover the mark."""
    mark, analyzer = splits[0].mark, iter_map.analyzer
    is_divisible, remaining, expected_lower = analyzer.can_prove_divisible, list(splits), ONE
    while remaining:
        lowest = next(
            (split for split in remaining if analyzer.can_prove_polynomials_equal(split.lower, expected_lower)), None
        )
        if lowest is None:
            if level is IterMapLevel.BIJECTIVE or not all(
                is_divisible(split.lower, expected_lower) for split in remaining
            ):
                return False
            lowest = remaining[0]
            for split in remaining:
                lowest = split if is_divisible(lowest.lower, split.lower) else lowest
        remaining.remove(lowest)
        expected_lower = lowest.lower * lowest.extent
    is_full = analyzer.can_prove_polynomials_equal(expected_lower, mark.extent)
    padding = iter_map.paddings.get(mark)
    if padding is None:
        return is_full or (level is not IterMapLevel.BIJECTIVE and is_divisible(mark.extent, expected_lower))
    if level is not IterMapLevel.SURJECTIVE:
        return level is IterMapLevel.NO_CHECK
    avoids_padding = analyzer.can_prove_nonnegative(padding.original.extent - expected_lower)
    if is_full:
        return len(splits) == 1 and (
            avoids_padding or not analyzer.can_prove_polynomials_equal(splits[0].extent, expected_lower)
        )
    return avoids_padding and is_divisible(mark.extent, expected_lower)
