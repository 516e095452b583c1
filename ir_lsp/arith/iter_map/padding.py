"""Pads an iterator's extent to a multiple of its divisors. One pass measures the padding, and a second applies it."""

from dataclasses import dataclass
from math import gcd, lcm

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.iter_map.expr import IterMark, IterSplitExpr, IterSumExpr, NoIterMapError
from ir_lsp.arith.polynomial import ONE, ZERO, Polynomial, make_constant


@dataclass(slots=True)
class Padding:
    original: IterMark
    multiple: Polynomial = ONE
    left: Polynomial = ZERO
    padded: IterMark | None = None


class Padder:
    def __init__(self, analyzer: Analyzer) -> None:
        self._analyzer = analyzer
        self._paddings: dict[object, Padding] = {}
        self.is_measuring = False
        self.is_needed = False
        self.applied: dict[IterMark, Padding] = {}  # keyed by the padded mark

    def pad_dividend(
        self, split: IterSplitExpr, base: Polynomial, divisor: Polynomial
    ) -> tuple[IterSplitExpr, Polynomial]:
        """Return the padded split to divide instead of `split + base`, and the left padding taken from `base`."""
        left = self._analyzer.floormod(base, divisor)
        key = split.mark.source, split.mark.extent
        if self.is_measuring:
            return self._measure_padding(
                self._paddings.setdefault(key, Padding(split.mark)), split, left, divisor
            ), left
        padding = self._paddings.get(key)
        is_divisible = self._analyzer.can_prove_divisible
        if padding is None or (padding.left == 0 and is_divisible(split.mark.extent, padding.multiple)):
            return split, left
        if not is_divisible(padding.multiple, split.lower) or not is_divisible(padding.multiple, divisor):
            raise NoIterMapError
        if padding.padded is None:
            if not is_divisible(padding.left, split.lower):
                raise NoIterMapError
            left = self._analyzer.floordiv(padding.left, split.lower)
            extent = self._align_up(split.mark.extent + padding.left, padding.multiple)
            padding.padded = IterMark(IterSumExpr((split.mark.to_split(),), padding.left), extent)
            self.applied[padding.padded] = padding
        return split._replace(
            mark=padding.padded, extent=self._analyzer.floordiv(padding.padded.extent, split.lower)
        ), left

    def _measure_padding(
        self, padding: Padding, split: IterSplitExpr, left: Polynomial, divisor: Polynomial
    ) -> IterSplitExpr:
        padding.multiple = self._compute_common_multiple(padding.multiple, divisor * split.lower)
        if left == 0 and self._analyzer.can_prove_divisible(split.extent, divisor):
            return split
        self.is_needed = True
        padding.left = self._analyzer.compute_extremum("max", padding.left, left * split.lower)
        return split._replace(extent=self._align_up(left + split.extent, divisor))

    def _align_up(self, size: Polynomial, multiple: Polynomial) -> Polynomial:
        return self._analyzer.ceildiv(size, multiple) * multiple

    def _compute_common_multiple(self, a: Polynomial, b: Polynomial) -> Polynomial:
        if a == 0 or b == 0:
            raise NoIterMapError
        factors = [gcd(polynomial.constant, *polynomial.terms.values()) for polynomial in (a, b)]
        a, b = a.divide_terms(make_constant(factors[0]))[0], b.divide_terms(make_constant(factors[1]))[0]
        is_divisible = self._analyzer.can_prove_divisible
        return (a if is_divisible(a, b) else b if is_divisible(b, a) else a * b) * lcm(*factors)
