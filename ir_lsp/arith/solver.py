"""Solves integer constraints by interval propagation and branching, and falls back to z3."""

from math import inf

from ir_lsp.arith import interval as intervals
from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.expr import Var
from ir_lsp.arith.fourier_motzkin import Constraints, Disjunction, iter_polynomials, map_polynomials
from ir_lsp.arith.interval import UNBOUNDED_INTERVAL, Interval
from ir_lsp.arith.polynomial import Atom, Monomial, NonlinearAtom, Polynomial
lazy from ir_lsp.arith import smt  # importing z3 takes longer than checking a whole model

type Point = dict[Var, int]
type _Box = dict[Atom, Interval]

_MAX_BOXES = 400
_MAX_ROUNDS = 6
_NONNEGATIVE = Interval(0, inf)


def find_point(constraints: Constraints) -> Point | None:
    """Return a solution, preferring low values, or None if there is none or a search limit is reached.

    The leaves of `constraints` must be variables.
    """
    variables = list(
        dict.fromkeys(var for polynomial in iter_polynomials(constraints) for var in polynomial.get_variables())
    )
    pending: list[_Box] = [dict.fromkeys(variables, UNBOUNDED_INTERVAL)]
    for count in range(_MAX_BOXES):
        box = pending.pop()
        if _propagate_constraints(constraints, box):
            if count == 0 and _is_refuted(constraints, box):
                return None
            var = next((var for var in variables if box[var].low < box[var].high), None)
            if var is not None:
                pending += [{**box, var: part} for part in reversed(_split_interval(box[var]))]
            elif _are_satisfied(constraints, box):
                return {var: int(box[var].low) for var in variables}
        if not pending:
            return None
    return smt.solve_constraints(constraints, variables)


def evaluate_polynomial(polynomial: Polynomial, point: Point) -> int:
    """Return the value of `polynomial` at `point`, at which every divisor must be positive."""
    return int(_compute_interval(polynomial, {var: Interval(value, value) for var, value in point.items()}).low)


def _is_refuted(constraints: Constraints, box: _Box) -> bool:
    analyzer = Analyzer()
    for var, values in box.items():
        analyzer.narrow_bounds(var, values)
    simplified = map_polynomials(constraints, lambda polynomial: analyzer.substitute_variables(polynomial, {}))
    inequalities = tuple(constraint for constraint in simplified if isinstance(constraint, Polynomial))
    return analyzer.can_refute(inequalities) or (
        len(inequalities) < len(simplified) and analyzer.can_refute(simplified)
    )


def _split_interval(values: Interval) -> list[Interval]:
    """Partition `values` in search order. The endpoints come first, since most violations occur there."""
    low, high = values
    first = low if low > -inf else min(0, high)
    last = high if high < inf else abs(first) * 2 + 8
    middle = (first + last) // 2
    ends = (first, first), (max(last, first + 1), last), (first + 1, middle), (middle + 1, last - 1)
    return [Interval(a, b) for a, b in (*ends, (last + 1, high), (low, first - 1)) if a <= b and a < inf and b > -inf]


def _are_satisfied(constraints: Constraints, box: _Box) -> bool:
    return all(
        any(_are_satisfied(case, box) for case in constraint.cases)
        if isinstance(constraint, Disjunction)
        else _compute_interval(constraint, box).low >= 0
        for constraint in constraints
    )


def _compute_interval(polynomial: Polynomial, box: _Box) -> Interval:
    terms = [_compute_term_interval(monomial, factor, box) for monomial, factor in polynomial.terms.items()]
    return Interval(
        polynomial.constant + sum(term.low for term in terms), polynomial.constant + sum(term.high for term in terms)
    )


def _compute_term_interval(monomial: Monomial, factor: int, box: _Box) -> Interval:
    result = None
    for atom in monomial:
        if isinstance(atom, NonlinearAtom):
            values = intervals.apply_interval_op(
                atom.op, _compute_interval(atom.a, box), _compute_interval(atom.b, box)
            )
        else:
            values = box[atom]
        result = values if result is None else result.multiply_by(values)
    assert result is not None
    low, high = result
    return Interval(low * factor, high * factor) if factor > 0 else Interval(high * factor, low * factor)


def _propagate_constraints(constraints: Constraints, box: _Box) -> bool:
    """Narrow `box` in place to a fixed point, for at most `_MAX_ROUNDS`. Return False if it becomes empty."""
    for _ in range(_MAX_ROUNDS):
        before = dict(box)
        if not _narrow_all(constraints, box):
            return False
        if box == before:
            break
    return True


def _narrow_all(constraints: Constraints, box: _Box) -> bool:
    for constraint in constraints:
        if isinstance(constraint, Polynomial):
            if not _narrow_polynomial(constraint, _NONNEGATIVE, box):
                return False
            continue
        feasible_boxes = [inner for case in constraint.cases if _narrow_all(case, inner := dict(box))]
        if not feasible_boxes:
            return False
        for var in box:
            box[var] = Interval(
                min(inner[var].low for inner in feasible_boxes), max(inner[var].high for inner in feasible_boxes)
            )
    return True


def _narrow_polynomial(polynomial: Polynomial, allowed: Interval, box: _Box) -> bool:
    terms = [_compute_term_interval(monomial, factor, box) for monomial, factor in polynomial.terms.items()]
    lows, highs = [term.low for term in terms], [term.high for term in terms]
    floor, ceiling = allowed.low - polynomial.constant, allowed.high - polynomial.constant
    if sum(highs) < floor or sum(lows) > ceiling:
        return False
    if sum(lows) >= floor and sum(highs) <= ceiling:
        return True
    for index, (monomial, factor) in enumerate(polynomial.terms.items()):
        minimum = floor - sum(highs[:index] + highs[index + 1 :])
        maximum = ceiling - sum(lows[:index] + lows[index + 1 :])
        if len(monomial) == 1 and (minimum > lows[index] or maximum < highs[index]):
            minimum, maximum = (minimum, maximum) if factor > 0 else (-maximum, -minimum)
            values = Interval(-_divide_bound(-minimum, abs(factor)), _divide_bound(maximum, abs(factor)))
            if values.low > values.high or not _narrow_atom(monomial[0], values, box):
                return False
    return True


def _divide_bound(value: float, divisor: int) -> float:
    return value if value in (inf, -inf) else value // divisor


def _narrow_atom(atom: Atom, allowed: Interval, box: _Box) -> bool:
    if not isinstance(atom, NonlinearAtom):
        low, high = box[atom] = box[atom].intersect_with(allowed)
        return low <= high
    if atom.op in ("min", "max"):
        operand_bounds = Interval(allowed.low, inf) if atom.op == "min" else Interval(-inf, allowed.high)
        return _narrow_polynomial(atom.a, operand_bounds, box) and _narrow_polynomial(atom.b, operand_bounds, box)
    divisor = atom.b.value
    if divisor is None or divisor < 1:
        return True
    if atom.op == "//":
        return _narrow_polynomial(atom.a, Interval(allowed.low * divisor, allowed.high * divisor + divisor - 1), box)
    low, high = _compute_interval(atom.a, box)
    minimum, maximum = allowed.intersect_with(Interval(0, divisor - 1))
    if low > -inf:
        low = max(low, (low - maximum + divisor - 1) // divisor * divisor + minimum)
    if high < inf:
        high = min(high, (high - minimum) // divisor * divisor + maximum)
    return low <= high and _narrow_polynomial(atom.a, Interval(low, high), box)
