"""Divides bindings into the components of the outer loops and of the inner loops."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.expr import Expr, Range, Var
from ir_lsp.arith.iter_map.detect import IterMap, detect_iter_map
from ir_lsp.arith.iter_map.expr import (
    IterMapLevel,
    IterMark,
    IterSplitExpr,
    IterSumExpr,
    NoIterMapError,
    convert_sum_to_expr,
    group_splits_by_mark,
)
from ir_lsp.arith.ops import make_binary_op, make_conjunction
from ir_lsp.arith.polynomial import ONE, ZERO, Polynomial

_OUTER, _INNER = 0, 1


class DividedBinding(NamedTuple):
    """The binding is `outer * inner_extent + inner`."""

    outer: Expr
    outer_extent: Expr
    inner: Expr
    inner_extent: Expr


class Division(NamedTuple):
    bindings: list[DividedBinding]
    outer_predicate: Expr
    inner_predicate: Expr


class _OuterInnerMarks(NamedTuple):
    marks: tuple[IterMark, IterMark]  # outer and inner
    side: int | None  # `_OUTER` or `_INNER` if the value depends on only that side


def divide_subspace(
    bindings: Sequence[Expr],
    iterators: Mapping[Var, Range],
    inner: Collection[Var],
    predicate: Expr | None = None,
    level: IterMapLevel = IterMapLevel.SURJECTIVE,
    analyzer: Analyzer | None = None,
    simplify_trivial: bool = True,
) -> Division | None:
    """TVM's `SubspaceDivide`. If an input contains an `Opaque` value, None does not imply that TVM fails."""
    iter_map = detect_iter_map(bindings, iterators, predicate, level, analyzer, simplify_trivial)
    if iter_map is None or not bindings:
        return None
    divider = _Divider(iter_map, inner, bindings[0].dtype)
    divided = []
    for binding, index in zip(bindings, iter_map.indices, strict=True):
        try:
            marks = divider.divide_sum(index, ZERO).marks
        except NoIterMapError:
            return None
        outer, inner_value = (
            convert_sum_to_expr(IterSumExpr((mark.to_split(),)), binding.dtype, iter_map.analyzer) for mark in marks
        )
        outer_extent, inner_extent = (mark.extent.to_expr(binding.dtype) for mark in marks)
        divided.append(DividedBinding(outer, outer_extent, inner_value, inner_extent))
    return Division(divided, make_conjunction(divider.guards[_OUTER]), make_conjunction(divider.guards[_INNER]))


class _Divider:
    def __init__(self, iter_map: IterMap, inner: Collection[Var], dtype: str | None) -> None:
        self._analyzer, self._inner, self._dtype = iter_map.analyzer, inner, dtype
        self._uses = group_splits_by_mark(iter_map.indices)
        self._divided: dict[IterSplitExpr, _OuterInnerMarks] = {}
        self.guards: tuple[list[Expr], list[Expr]] = [], []

    def divide_sum(self, iter_sum: IterSumExpr, extent: Polynomial) -> _OuterInnerMarks:
        if iter_sum.splits and all(split.scale != 1 for split in iter_sum.splits):
            raise NoIterMapError
        if len(iter_sum.splits) == 1:
            (outer, inner), side = self._divide_split(iter_sum.splits[0])
            return _OuterInnerMarks(
                (outer, IterMark(IterSumExpr((inner.to_split(),), iter_sum.base), inner.extent)), side
            )
        sides: tuple[list[IterMark], list[IterMark]] = [], []
        for split in reversed(iter_sum.splits):
            marks, side = self._divide_split(split)
            if side is None or (side == _INNER and sides[_OUTER]):
                raise NoIterMapError
            sides[side].append(marks[side])
        marks = _fuse_marks(sides[_OUTER], ZERO), _fuse_marks(sides[_INNER], iter_sum.base)
        if not iter_sum.splits or self._analyzer.can_prove_polynomials_equal(
            marks[_OUTER].extent * marks[_INNER].extent, extent
        ):
            return _OuterInnerMarks(marks, None)
        if all(sides):
            raise NoIterMapError
        side = _INNER if sides[_INNER] else _OUTER
        value = convert_sum_to_expr(IterSumExpr((marks[side].to_split(),)), self._dtype, self._analyzer)
        self.guards[side].append(make_binary_op("<", value, extent.to_expr(self._dtype)))
        return _make_one_sided_marks(IterMark(marks[side].source, extent).to_split(), side)

    def _divide_split(self, split: IterSplitExpr) -> _OuterInnerMarks:
        mark = split.mark
        if isinstance(mark.source, Var):
            return _make_one_sided_marks(split, _INNER if mark.source in self._inner else _OUTER)
        if split not in self._divided:
            divided_marks = self.divide_sum(mark.source, mark.extent)
            if len(self._uses[mark]) == 1:
                return divided_marks
            self._partition_splits(self._uses[mark], divided_marks)
        return self._divided[split]

    def _partition_splits(self, splits: list[IterSplitExpr], divided_marks: _OuterInnerMarks) -> None:
        """Assign each of `splits` to a side. Raise `NoIterMapError` if one crosses the boundary of `divided_marks`."""
        equal = self._analyzer.can_prove_polynomials_equal
        remaining, expected_lower, boundary = list(splits), ONE, ONE
        side = _OUTER if divided_marks.side == _OUTER else _INNER
        while remaining:
            split = next((split for split in remaining if equal(split.lower, expected_lower)), None)
            if split is None:
                raise NoIterMapError
            remaining.remove(split)
            lower = self._analyzer.floordiv(split.lower, boundary)
            self._divided[split] = _make_one_sided_marks(
                IterSplitExpr(divided_marks.marks[side], lower, split.extent, ONE), side
            )
            expected_lower *= split.extent
            if side == _INNER and equal(expected_lower, divided_marks.marks[_INNER].extent):
                side, boundary = _OUTER, expected_lower
        if side == _INNER:
            raise NoIterMapError


def _make_one_sided_marks(split: IterSplitExpr, side: int) -> _OuterInnerMarks:
    mark, unit_mark = IterMark(IterSumExpr((split.with_scale(ONE),)), split.extent), IterMark(IterSumExpr(()), ONE)
    return _OuterInnerMarks((mark, unit_mark) if side == _OUTER else (unit_mark, mark), side)


def _fuse_marks(innermost_first: list[IterMark], base: Polynomial) -> IterMark:
    splits, extent = [], ONE
    for mark in innermost_first:
        splits.append(mark.to_split(extent))
        extent *= mark.extent
    return IterMark(IterSumExpr(tuple(reversed(splits)), base), extent)
