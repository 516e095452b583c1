"""The expression types of an iterator map."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.expr import Expr, IntImm, Var
from ir_lsp.arith.ops import cast, make_binary_op
from ir_lsp.arith.polynomial import ONE, ZERO, Polynomial


class IterMapLevel(Enum):
    BIJECTIVE = "bijective"
    SURJECTIVE = "surjective"  # the indices are independent, but may omit iterators or splits
    NO_CHECK = "no check"  # like SURJECTIVE, and any padding is allowed


class NoIterMapError(Exception):
    """TVM's iterator map detection fails on the indices."""


@dataclass(slots=True, eq=False)
class IterMark:
    """An iterator over `range(extent)`: a loop variable minus `start`, or a fusion of splits of other marks."""

    source: Var | IterSumExpr
    extent: Polynomial
    start: Polynomial = ZERO

    def to_split(self, scale: Polynomial = ONE) -> IterSplitExpr:
        return IterSplitExpr(self, ONE, self.extent, scale)


class IterSplitExpr(NamedTuple):
    """`mark // lower % extent * scale`"""

    mark: IterMark
    lower: Polynomial
    extent: Polynomial
    scale: Polynomial

    @property
    def unscaled_key(self) -> tuple[IterMark, Polynomial, Polynomial]:
        return self[:3]

    def with_scale(self, scale: Polynomial) -> IterSplitExpr:
        return IterSplitExpr(self.mark, self.lower, self.extent, scale)


class IterSumExpr(NamedTuple):
    """`sum(splits) + base`. After fusion, `splits` are ordered outermost first."""

    splits: tuple[IterSplitExpr, ...]
    base: Polynomial = ZERO


def group_splits_by_mark(sums: Iterable[IterSumExpr]) -> dict[IterMark, list[IterSplitExpr]]:
    """Return all splits of each mark in `sums`. A fused mark is ordered after the marks in its source."""
    uses: dict[IterMark, list[IterSplitExpr]] = {}

    def visit_sum(iter_sum: IterSumExpr) -> None:
        for split in iter_sum.splits:
            if split.mark not in uses and isinstance(split.mark.source, IterSumExpr):
                visit_sum(split.mark.source)
            uses.setdefault(split.mark, []).append(split)

    for iter_sum in sums:
        visit_sum(iter_sum)
    return uses


def convert_sum_to_expr(iter_sum: IterSumExpr, dtype: str | None, analyzer: Analyzer) -> Expr:
    """Return an expression with the same iterator map as `iter_sum`. A canonical form would lose that structure."""
    result: Expr | None = None
    for split in iter_sum.splits:
        term = _convert_split_to_expr(split, dtype, analyzer)
        result = term if result is None else make_binary_op("+", result, term)
    if result is None:
        return iter_sum.base.to_expr(dtype)
    return result if iter_sum.base == 0 else make_binary_op("+", result, iter_sum.base.to_expr(dtype))


def _convert_split_to_expr(split: IterSplitExpr, dtype: str | None, analyzer: Analyzer) -> Expr:
    mark, lower, extent, scale = split
    if isinstance(mark.source, IterSumExpr):
        value = convert_sum_to_expr(mark.source, dtype, analyzer)
    else:
        value = cast(dtype, mark.source) if dtype and mark.source.dtype else mark.source
        value = value if mark.start == 0 else make_binary_op("-", value, mark.start.to_expr(dtype))
    if not analyzer.can_prove_polynomials_equal(lower * extent, mark.extent):
        value = make_binary_op("%", value, (lower * extent).to_expr(dtype))
    elif extent == 1 and mark.extent != 1:
        return IntImm(0, dtype)
    value = value if lower == 1 else make_binary_op("//", value, lower.to_expr(dtype))
    return value if scale == 1 else make_binary_op("*", value, scale.to_expr(dtype))
