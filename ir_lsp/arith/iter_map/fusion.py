"""Fuses a sum of splits into one iterator, subject to the bounds that a predicate imposes on partial sums."""

from collections import Counter
from itertools import combinations

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.iter_map.expr import IterMapLevel, IterMark, IterSplitExpr, IterSumExpr, NoIterMapError
from ir_lsp.arith.polynomial import ZERO, Polynomial

type _FlattenedSum = tuple[IterSplitExpr, ...]  # a fusion with its bounded groups expanded, innermost first


class Fuser:
    def __init__(self, analyzer: Analyzer, level: IterMapLevel) -> None:
        self._analyzer, self._level = analyzer, level
        self._fused: dict[_FlattenedSum, tuple[IterMark, Polynomial]] = {}  # the mark and the sum's minimum
        self._bounded: list[_FlattenedSum] = []

    def fuse_sum(self, iter_sum: IterSumExpr) -> IterSumExpr:
        """Return a sum with at most one split that is equivalent to `iter_sum`."""
        splits = self.merge_adjacent_splits(iter_sum.splits)
        if len(splits) == 1 < len(iter_sum.splits) or not splits:
            return IterSumExpr(splits, iter_sum.base)
        flat, scale, min_value = self._fuse_splits(splits)
        return IterSumExpr((self._fused[flat][0].to_split(scale),), iter_sum.base + min_value)

    def add_bound(self, iter_sum: IterSumExpr, low: Polynomial | None, end: Polynomial | None) -> None:
        """Record the constraint `low <= iter_sum < end`. A bound of None is absent."""
        if not iter_sum.splits:
            raise NoIterMapError
        flat, scale, _ = self._fuse_splits(self.merge_adjacent_splits(iter_sum.splits))
        mark, old_low = self._fused[flat]
        if scale != 1 or not isinstance(mark.source, IterSumExpr):
            raise NoIterMapError
        new_low, new_end = old_low, old_low + mark.extent
        if low is not None:
            new_low = self._analyzer.compute_extremum("max", low - iter_sum.base, new_low)
        if end is not None:
            new_end = self._analyzer.compute_extremum("min", end - iter_sum.base, new_end)
        source = IterSumExpr(mark.source.splits, mark.source.base - (new_low - old_low))
        self._fused[flat] = IterMark(source, new_end - new_low), new_low
        self._bounded.append(flat)

    def check_bounds(self) -> None:
        """Raise `NoIterMapError` unless each bounded group is a subset of, or disjoint from, each later one."""
        for inner, outer in combinations(self._bounded, 2):
            if len({split in outer for split in inner}) > 1:
                raise NoIterMapError

    def merge_adjacent_splits(self, splits: tuple[IterSplitExpr, ...]) -> tuple[IterSplitExpr, ...]:
        """Merge adjacent splits of the same mark: `x // 4 * 4 + x % 4` becomes one split of `x`."""
        if len(splits) < 2 or max(Counter(split.mark for split in splits).values()) == 1:
            return splits
        remaining, merged = list(reversed(splits)), []
        while remaining:
            siblings = [split for split in remaining if split.mark is remaining[0].mark]
            low = min(siblings, key=_get_scale_sort_key)
            remaining.remove(low)
            siblings.remove(low)
            while high := self._find_split_with_scale(siblings, low.extent * low.scale):
                if not self._analyzer.can_prove_polynomials_equal(high.lower, low.lower * low.extent):
                    break
                remaining.remove(high)
                siblings.remove(high)
                low = low._replace(extent=low.extent * high.extent)
            merged.append(low)
        return tuple(reversed(merged))

    def _fuse_splits(self, splits: tuple[IterSplitExpr, ...]) -> tuple[_FlattenedSum, Polynomial, Polynomial]:
        """Fuse `splits`, innermost first. Return the key in `_fused`, the base scale and the minimum of the sum."""
        remaining = list(reversed(splits))
        split = min(remaining, key=_get_scale_sort_key)
        base_scale = expected_scale = split.scale
        if base_scale == 0:
            raise NoIterMapError
        flat: list[IterSplitExpr] = []
        grouped: list[IterSplitExpr] = []
        min_value = overlap = ZERO
        while remaining:
            split = self._select_next_split(remaining, expected_scale, base_scale) if flat else split
            scale = self._analyzer.floordiv(split.scale, base_scale)
            overlap += expected_scale - split.scale
            group = max(
                (group for group in self._bounded if group[0].unscaled_key == split.unscaled_key), key=len, default=None
            )
            if group is None:
                remaining.remove(split)
                flat.append(split.with_scale(scale))
                grouped.append(flat[-1])
            else:
                flat += [self._pop_matching_split(remaining, member, split.scale) for member in group]
                mark, offset = self._fused[group]
                grouped.append(mark.to_split(scale))
                min_value += offset * split.scale
            expected_scale = grouped[-1].extent * split.scale
        key = tuple(flat)
        if key not in self._fused:
            extent = self._analyzer.floordiv(expected_scale, base_scale) + overlap
            self._fused[key] = IterMark(IterSumExpr(tuple(reversed(grouped))), extent), min_value
        elif not self._analyzer.can_prove_polynomials_equal(min_value, self._fused[key][1] * base_scale):
            raise NoIterMapError
        return key, base_scale, min_value

    def _select_next_split(
        self, remaining: list[IterSplitExpr], expected_scale: Polynomial, base_scale: Polynomial
    ) -> IterSplitExpr:
        """Return the split with `expected_scale` or, if overlap is allowed, the one with the largest scale below it."""
        best = self._find_split_with_scale(remaining, expected_scale)
        if best is None and self._level is not IterMapLevel.BIJECTIVE and base_scale == 1:
            is_nonnegative = self._analyzer.can_prove_nonnegative
            for split in remaining:
                fits = is_nonnegative(expected_scale - split.scale) and is_nonnegative(split.scale)
                if fits and (best is None or is_nonnegative(split.scale - best.scale - 1)):
                    best = split
        if best is None:
            raise NoIterMapError
        return best

    def _find_split_with_scale(self, splits: list[IterSplitExpr], scale: Polynomial) -> IterSplitExpr | None:
        matches = [split for split in splits if self._analyzer.can_prove_polynomials_equal(split.scale, scale)]
        return min(matches, key=lambda split: split.extent != 1, default=None)

    def _pop_matching_split(
        self, remaining: list[IterSplitExpr], member: IterSplitExpr, scale: Polynomial
    ) -> IterSplitExpr:
        for split in remaining:
            if split.unscaled_key == member.unscaled_key and self._analyzer.can_prove_polynomials_equal(
                split.scale, member.scale * scale
            ):
                remaining.remove(split)
                return split
        raise NoIterMapError


def _get_scale_sort_key(split: IterSplitExpr) -> tuple[int, int, bool]:
    """Order splits by ascending scale. Among equal scales, a split of extent 1 comes first."""
    scale = split.scale
    if not scale.terms:
        return 0, scale.constant, split.extent != 1
    return max(map(len, scale.terms)), max(map(abs, scale.terms.values())), split.extent != 1
