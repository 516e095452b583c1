"""Intervals with symbolic bounds, and the evaluation of an index over the domains of its variables."""

from collections.abc import Iterable, Mapping
from functools import reduce
from typing import NamedTuple

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.conditions import CONDITIONALS
from ir_lsp.arith.expr import Call, Expr, Range, Var, collect_variables
from ir_lsp.arith.polynomial import ONE, ZERO, Atom, NonlinearAtom, Polynomial, make_atom_polynomial, make_constant


class IntSet(NamedTuple):
    """A closed interval. A bound of None is infinite."""

    low: Polynomial | None
    high: Polynomial | None

    @property
    def is_empty(self) -> bool:
        return self.low is not None and self.high is not None and ((self.high - self.low).value or 0) < 0

    @property
    def point(self) -> Polynomial | None:
        return self.low if self.low == self.high else None

    def to_range(self, dtype: str | None, analyzer: Analyzer) -> Range | None:
        if self.low is None or self.high is None:
            return None
        return Range(analyzer.to_expr(self.low, dtype), analyzer.to_expr(self.high - self.low + 1, dtype))


EMPTY = IntSet(ONE, ZERO)
UNBOUNDED = IntSet(None, None)
type Domains = Mapping[Var, Range | IntSet]


def convert_range_to_set(domain: Range, analyzer: Analyzer) -> IntSet:
    low = analyzer.to_polynomial(domain.min)
    return IntSet(low, low + analyzer.to_polynomial(domain.extent) - 1)


def union_sets(sets: Iterable[IntSet], analyzer: Analyzer) -> IntSet:
    """Return the smallest interval that contains all `sets`."""

    def join_pair(a: IntSet, b: IntSet) -> IntSet:
        low = a.low and b.low and analyzer.compute_extremum("min", a.low, b.low)
        return IntSet(low, a.high and b.high and analyzer.compute_extremum("max", a.high, b.high))

    nonempty = [int_set for int_set in sets if not int_set.is_empty]
    return reduce(join_pair, nonempty) if nonempty else EMPTY


def union_lower_bound(sets: Iterable[IntSet], analyzer: Analyzer) -> IntSet:
    """Return a subset of the union: the first set, extended by each later set that is provably contiguous with it."""
    result = EMPTY
    for int_set in sets:
        is_contiguous = _is_contiguous(result.high, int_set.low, analyzer) and _is_contiguous(
            int_set.high, result.low, analyzer
        )
        if result.is_empty or is_contiguous:
            result = union_sets((result, int_set), analyzer)
    return result


def _is_contiguous(high: Polynomial | None, low: Polynomial | None, analyzer: Analyzer) -> bool:
    return high is None or low is None or analyzer.can_prove_nonnegative(high + 1 - low)


def intersect_sets(a: IntSet, b: IntSet, analyzer: Analyzer) -> IntSet:
    low = analyzer.compute_extremum("max", a.low, b.low) if a.low and b.low else a.low or b.low
    high = analyzer.compute_extremum("min", a.high, b.high) if a.high and b.high else a.high or b.high
    return EMPTY if low and high and analyzer.can_prove_nonnegative(low - high - 1) else IntSet(low, high)


def can_prove_subset(inner: IntSet, outer: IntSet, analyzer: Analyzer) -> bool:
    if inner.is_empty:
        return True
    is_nonnegative = analyzer.can_prove_nonnegative
    is_bounded_below = outer.low is None or (inner.low is not None and is_nonnegative(inner.low - outer.low))
    return is_bounded_below and (
        outer.high is None or (inner.high is not None and is_nonnegative(outer.high - inner.high))
    )


def evaluate_set(value: Expr | Range | IntSet, domains: Domains, analyzer: Analyzer) -> IntSet:
    """TVM's `EvalSet`: return a superset of the values of `value`, in all vector lanes, over `domains`."""
    if isinstance(value, Expr):
        return _IntSetEvaluator(domains, analyzer).evaluate_polynomial(analyzer.to_polynomial(value))
    return _IntSetEvaluator(domains, analyzer).evaluate_domain(value)


class _IntSetEvaluator:
    def __init__(self, domains: Domains, analyzer: Analyzer) -> None:
        self._domains, self._analyzer = domains, analyzer
        self._active_variables: set[Var] = set()  # guards against a domain that refers to its own variable

    def evaluate_domain(self, values: Range | IntSet) -> IntSet:
        low, high = values = convert_range_to_set(values, self._analyzer) if isinstance(values, Range) else values
        if values.is_empty:
            return EMPTY
        if low is not None and high is not None and low.terms == high.terms:
            minimum, maximum = self.evaluate_polynomial(low)
            return IntSet(minimum, maximum and maximum + (high.constant - low.constant))
        return IntSet(low and self.evaluate_polynomial(low).low, high and self.evaluate_polynomial(high).high)

    def evaluate_polynomial(self, polynomial: Polynomial) -> IntSet:
        if not polynomial.terms:
            return IntSet(polynomial, polynomial)
        low: Polynomial | None = make_constant(polynomial.constant)
        high = low
        for monomial, factor in polynomial.terms.items():
            term = IntSet(make_constant(factor), make_constant(factor))
            for atom in monomial:
                term = self._multiply_sets(term, self._evaluate_atom(atom))
            if term.is_empty:
                return EMPTY
            low, high = low and term.low and low + term.low, high and term.high and high + term.high
        return IntSet(low, high)

    def _multiply_sets(self, a: IntSet, b: IntSet) -> IntSet:
        if a.is_empty or b.is_empty:
            return EMPTY
        factor, (low, high) = (a.point, b) if a.point else (b.point, a)
        if factor is None:
            return UNBOUNDED
        if low != high and not self._analyzer.can_prove_nonnegative(factor):
            if not self._analyzer.can_prove_nonnegative(-factor):
                return UNBOUNDED
            low, high = high, low
        return IntSet(low and low * factor, high and high * factor)

    def _evaluate_atom(self, atom: Atom) -> IntSet:
        if isinstance(atom, NonlinearAtom):
            return self._evaluate_nonlinear_atom(atom)
        if isinstance(atom, Var) and atom in self._domains and atom not in self._active_variables:
            self._active_variables.add(atom)
            values = self.evaluate_domain(self._domains[atom])
            self._active_variables.remove(atom)
            return values
        to_polynomial = self._analyzer.to_polynomial
        if isinstance(atom, Call) and atom.op in ("Ramp", "Broadcast"):
            base = to_polynomial(atom.operands[0])
            last = (
                base + to_polynomial(atom.operands[1]) * (to_polynomial(atom.operands[2]) - 1)
                if atom.op == "Ramp"
                else base
            )
            return union_sets((self.evaluate_polynomial(base), self.evaluate_polynomial(last)), self._analyzer)
        if isinstance(atom, Var) or self._domains.keys().isdisjoint(collect_variables(atom)):
            return IntSet(make_atom_polynomial(atom), make_atom_polynomial(atom))
        if isinstance(atom, Call) and atom.op in CONDITIONALS:
            return union_sets(
                (self.evaluate_polynomial(to_polynomial(branch)) for branch in atom.operands[1:]), self._analyzer
            )
        return UNBOUNDED

    def _evaluate_nonlinear_atom(self, atom: NonlinearAtom) -> IntSet:
        analyzer, a, b = self._analyzer, self.evaluate_polynomial(atom.a), self.evaluate_polynomial(atom.b)
        if a.point == atom.a and b.point == atom.b:
            return IntSet(make_atom_polynomial(atom), make_atom_polynomial(atom))
        if atom.op in ("min", "max"):
            low, high = (x and y and analyzer.compute_extremum(atom.op, x, y) for x, y in zip(a, b, strict=True))
            if atom.op == "min":
                return IntSet(low, high or a.high or b.high)
            return IntSet(low or a.low or b.low, high)
        divisor = b.point
        if divisor is None or divisor == 0 or not analyzer.can_prove_nonnegative(divisor):
            return UNBOUNDED
        first, last = (end and analyzer.floordiv(end, divisor) for end in a)
        if atom.op == "//":
            return IntSet(first, last)
        if a.low and a.high and first and last and analyzer.can_prove_polynomials_equal(first, last):
            minimum = analyzer.floormod(a.low, divisor)
            return IntSet(minimum, minimum + a.high - a.low)
        return IntSet(ZERO, divisor - 1)
