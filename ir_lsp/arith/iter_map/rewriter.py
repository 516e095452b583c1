"""Rewrites an index, without simplifying it first, as a sum of splits."""

from collections.abc import Mapping

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.expr import Binary, Expr, Var, walk_expr
from ir_lsp.arith.iter_map.expr import IterMapLevel, IterMark, IterSplitExpr, IterSumExpr, NoIterMapError
from ir_lsp.arith.iter_map.fusion import Fuser
from ir_lsp.arith.iter_map.padding import Padder
from ir_lsp.arith.ops import INDEX_TYPES
from ir_lsp.arith.polynomial import ONE, ZERO, Polynomial


class IterMapRewriter:
    def __init__(
        self,
        domains: Mapping[Var, tuple[Polynomial, Polynomial]],
        level: IterMapLevel,
        analyzer: Analyzer,
        simplify_trivial: bool,
    ) -> None:
        """`domains` maps each iterator to its start and extent."""
        self._analyzer = analyzer
        self.fuser, self.padder = Fuser(analyzer, level), Padder(analyzer)
        self.inputs: list[IterMark] = []
        self._values: dict[Expr, IterSumExpr] = {}
        for var, (start, extent) in domains.items():
            if simplify_trivial and extent == 1:
                self._values[var] = IterSumExpr((), start)
            else:
                self.inputs.append(IterMark(var, extent, start))
                self._values[var] = IterSumExpr((self.inputs[-1].to_split(),), start)

    def rewrite_index(self, expr: Expr) -> IterSumExpr:
        return self._rewrite_expr(expr) or IterSumExpr((), self._analyzer.to_polynomial(expr))

    def _rewrite_expr(self, expr: Expr) -> IterSumExpr | None:
        """Return `expr` as a sum of splits, or None if it uses no iterator."""
        if not expr.operands:
            return self._values.get(expr) if isinstance(expr, Var) else None
        if not isinstance(expr, Binary) or expr.op not in ("+", "-", "*", "//", "%") or expr.dtype not in INDEX_TYPES:
            if any(isinstance(node, Var) and node in self._values for node in walk_expr(expr)):
                raise NoIterMapError
            return None
        a, b = self._rewrite_expr(expr.a), self._rewrite_expr(expr.b)
        to_polynomial = self._analyzer.to_polynomial
        if expr.op in ("+", "-") and (a or b):
            a, b = a or IterSumExpr((), to_polynomial(expr.a)), b or IterSumExpr((), to_polynomial(expr.b))
            return _add_sums(a, b if expr.op == "+" else _multiply_sum(b, -ONE))
        if b is not None:
            if a is not None or expr.op != "*":
                raise NoIterMapError
            return _multiply_sum(b, to_polynomial(expr.a))
        if a is None:
            return None
        if expr.op == "*":
            return _multiply_sum(a, to_polynomial(expr.b))
        if not a.splits:
            return None
        dividend = a if len(a.splits) == 1 else self.fuser.fuse_sum(a)
        return (self._rewrite_floordiv if expr.op == "//" else self._rewrite_floormod)(dividend, to_polynomial(expr.b))

    def _rewrite_floordiv(self, dividend: IterSumExpr, divisor: Polynomial) -> IterSumExpr:
        analyzer = self._analyzer
        if self._is_multiple(dividend, divisor):
            (split,), base = dividend
            return IterSumExpr(
                (split.with_scale(analyzer.floordiv(split.scale, divisor)),), analyzer.floordiv(base, divisor)
            )
        split, base, divisor = self._remove_scale(dividend, divisor)
        split, left_padding = self.padder.pad_dividend(split, base, divisor)
        mark, lower, extent, _ = split
        is_whole = lower == 1 and analyzer.can_prove_polynomials_equal(extent, mark.extent)
        if not is_whole and not analyzer.can_prove_divisible(extent, divisor):
            mark, lower = IterMark(IterSumExpr((split,)), extent), ONE
        quotient_extent = analyzer.ceildiv(extent, divisor)
        return IterSumExpr(
            (IterSplitExpr(mark, lower * divisor, quotient_extent, ONE),),
            analyzer.floordiv(base - left_padding, divisor),
        )

    def _rewrite_floormod(self, dividend: IterSumExpr, divisor: Polynomial) -> IterSumExpr | None:
        if self._is_multiple(dividend, divisor):
            return IterSumExpr((), ZERO)
        split, base, divisor = self._remove_scale(dividend, divisor)
        padding = self.padder.applied.get(split.mark)
        size = padding.left + padding.original.extent if padding else split.mark.extent
        excess = (split.lower * split.extent - size).value
        if (excess is None or excess < 0) and not self._analyzer.can_prove_divisible(split.extent, divisor):
            return None  # `x % 6 % 4` is not a split of `x`, and TVM treats it as a constant
        split, _ = self.padder.pad_dividend(split, base, divisor)
        return IterSumExpr((IterSplitExpr(split.mark, split.lower, divisor, dividend.splits[0].scale),))

    def _is_multiple(self, dividend: IterSumExpr, divisor: Polynomial) -> bool:
        return all(
            self._analyzer.can_prove_divisible(part, divisor) for part in (dividend.splits[0].scale, dividend.base)
        )

    def _remove_scale(self, dividend: IterSumExpr, divisor: Polynomial) -> tuple[IterSplitExpr, Polynomial, Polynomial]:
        """Return the split and base of `dividend`, and `divisor`, each divided by the scale of the split."""
        (split,), base = dividend
        if divisor == 0 or not all(self._analyzer.can_prove_divisible(part, split.scale) for part in (divisor, base)):
            raise NoIterMapError
        if split.scale == 1:
            return split, base, divisor
        quotient = self._analyzer.floordiv
        return split.with_scale(ONE), quotient(base, split.scale), quotient(divisor, split.scale)


def _add_sums(a: IterSumExpr, b: IterSumExpr) -> IterSumExpr:
    splits = list(a.splits)
    for new in b.splits:
        for index, old in enumerate(splits):
            if old.mark is new.mark and old.unscaled_key == new.unscaled_key:
                splits[index] = old.with_scale(old.scale + new.scale)
                break
        else:
            splits.append(new)
    return IterSumExpr(tuple(splits), a.base + b.base)


def _multiply_sum(iter_sum: IterSumExpr, factor: Polynomial) -> IterSumExpr:
    return IterSumExpr(
        tuple([split.with_scale(split.scale * factor) for split in iter_sum.splits]), iter_sum.base * factor
    )
