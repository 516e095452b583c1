"""Closed integer intervals. A bound is an int, or an infinite float if the interval is unbounded."""

from math import inf
from typing import NamedTuple


class Interval(NamedTuple):
    low: float
    high: float

    def intersect_with(self, other: Interval) -> Interval:
        return Interval(max(self.low, other.low), min(self.high, other.high))

    def union_with(self, other: Interval) -> Interval:
        return Interval(min(self.low, other.low), max(self.high, other.high))

    def multiply_by(self, other: Interval) -> Interval:
        corners = [a * b if a and b else 0 for a in self for b in other]
        return Interval(min(corners), max(corners))


UNBOUNDED_INTERVAL = Interval(-inf, inf)


def apply_interval_op(op: str, a: Interval, b: Interval) -> Interval:
    """Return the bounds of `a op b`, where `op` is `//`, `%`, `min` or `max`. Assume a nonzero divisor."""
    if op == "min":
        return Interval(min(a.low, b.low), min(a.high, b.high))
    if op == "max":
        return Interval(max(a.low, b.low), max(a.high, b.high))
    if b.low < 0 or b.high < 1:
        return UNBOUNDED_INTERVAL if op == "//" else Interval(min(b.low + 1, 0), max(b.high - 1, 0))
    if op == "%" and b.low == b.high and -inf < a.low <= a.high < inf and a.low // b.low == a.high // b.low:
        return Interval(a.low % b.low, a.high % b.low)
    if op == "%":
        return Interval(0, min(b.high - 1, a.high if a.low >= 0 else inf))
    corners = [_divide_bound(dividend, divisor) for dividend in a for divisor in (max(b.low, 1), b.high)]
    return Interval(min(corners), max(corners))


def _divide_bound(a: float, b: float) -> float:
    if a in (inf, -inf):
        return a
    return -int(a < 0) if b == inf else a // b
