"""Refutes integer constraints by Fourier-Motzkin elimination, with each monomial as an unknown."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from math import gcd
from typing import NamedTuple

from ir_lsp.arith.expr import Var
from ir_lsp.arith.polynomial import Monomial, Polynomial


class Disjunction(NamedTuple):
    """Satisfied if all constraints of at least one case are satisfied."""

    cases: tuple[Constraints, ...]


type Constraint = Polynomial | Disjunction  # a polynomial `p` represents `p >= 0`
type Constraints = tuple[Constraint, ...]

_MAX_CASES = 48
_MAX_ROWS = 160

type _Terms = tuple[tuple[int, int], ...]  # (unknown, coefficient), sorted
type _Rows = dict[_Terms, int]  # each entry represents `terms + constant >= 0`


def make_comparison(op: str, a: Polynomial, b: Polynomial) -> Constraints:
    if op in (">", ">="):
        a, b = b, a
    difference = b - a
    if op == "==":
        return difference, -difference
    if op == "!=":
        return (Disjunction(((difference - 1,), (-difference - 1,))),)
    return (difference - 1 if op in ("<", ">") else difference,)


def iter_polynomials(constraints: Iterable[Constraint]) -> Iterator[Polynomial]:
    for constraint in constraints:
        if isinstance(constraint, Polynomial):
            yield constraint
        else:
            for case in constraint.cases:
                yield from iter_polynomials(case)


def collect_constraint_variables(constraints: Constraints) -> frozenset[Var]:
    return frozenset(var for polynomial in iter_polynomials(constraints) for var in polynomial.get_variables())


def map_polynomials(constraints: Iterable[Constraint], transform: Callable[[Polynomial], Polynomial]) -> Constraints:
    return tuple(
        transform(constraint)
        if isinstance(constraint, Polynomial)
        else Disjunction(tuple(map_polynomials(case, transform) for case in constraint.cases))
        for constraint in constraints
    )


def is_contradictory(constraints: Sequence[Constraint]) -> bool:
    """Return True only if `constraints` have no integer solution. False proves nothing."""
    unknowns: dict[Monomial, int] = {}
    pending: list[tuple[_Rows, Sequence[Constraint]]] = [({}, constraints)]
    for _ in range(_MAX_CASES):
        rows, added = pending.pop()
        rows = dict(rows)
        disjunctions = [constraint for constraint in added if isinstance(constraint, Disjunction)]
        polynomials = (constraint for constraint in added if isinstance(constraint, Polynomial))
        if all(
            _add_row(rows, _index_terms(polynomial, unknowns), polynomial.constant) for polynomial in polynomials
        ) and not _derive_contradiction(rows):
            if not disjunctions:
                return False
            pending += [(rows, (*case, *disjunctions[1:])) for case in disjunctions[0].cases]
        if not pending:
            return True
    return False


def _index_terms(polynomial: Polynomial, unknowns: dict[Monomial, int]) -> Iterable[tuple[int, int]]:
    return [(unknowns.setdefault(monomial, len(unknowns)), factor) for monomial, factor in polynomial.terms.items()]


def _add_row(rows: _Rows, terms: Iterable[tuple[int, int]], constant: int) -> bool:
    """Add `terms + constant >= 0` to `rows`, divided by the GCD of its coefficients. Return False if unsatisfiable."""
    key = tuple(sorted([term for term in terms if term[1]]))
    if not key:
        return constant >= 0
    common = gcd(*[factor for _, factor in key])
    if common > 1:
        key, constant = tuple([(unknown, factor // common) for unknown, factor in key]), constant // common
    rows[key] = min(constant, rows.get(key, constant))
    return True


def _derive_contradiction(rows: _Rows) -> bool:
    """Return True if eliminating the unknowns of `rows`, the cheapest first, derives a contradiction."""
    while rows and len(rows) <= _MAX_ROWS:
        equation = _find_equality(rows)
        if equation:
            solved = _eliminate_equality(rows, equation)
            if solved is None:
                return True
            rows = solved
            continue
        chosen = _select_unknown(rows)
        lower, upper, kept = [], [], {}
        for key, constant in rows.items():
            terms = dict(key)
            if chosen not in terms:
                kept[key] = constant
            elif terms[chosen] > 0:
                lower.append((terms, constant))
            else:
                upper.append((terms, constant))
        for low, low_constant in lower:
            for high, high_constant in upper:
                up, down = low[chosen], -high[chosen]
                terms = {unknown: factor * down for unknown, factor in low.items()}
                for unknown, factor in high.items():
                    terms[unknown] = terms.get(unknown, 0) + factor * up
                if not _add_row(kept, terms.items(), low_constant * down + high_constant * up):
                    return True
        rows = kept
    return False


def _find_equality(rows: _Rows) -> _Terms | None:
    """Return a row whose negation is also in `rows`, preferring small coefficients, or None."""
    equations = [
        key
        for key, constant in rows.items()
        if key[0][1] > 0 and rows.get(tuple([(unknown, -factor) for unknown, factor in key])) == -constant
    ]
    return min(equations, key=lambda key: (min(abs(factor) for _, factor in key), len(key)), default=None)


def _eliminate_equality(rows: _Rows, equation: _Terms) -> _Rows | None:
    """Use `equation` to eliminate an unknown with coefficient 1 or -1. Return None on a contradiction.

    If there is no such unknown, reduce the coefficients by one step of the Euclidean algorithm.
    """
    chosen, pivot = min(equation, key=lambda term: abs(term[1]))
    shift = {unknown: factor // pivot for unknown, factor in equation if unknown != chosen}
    offset = 0
    if abs(pivot) == 1:
        shift[chosen], offset = 1, rows[equation] // pivot
    result: _Rows = {}
    for key, constant in rows.items():
        terms = dict(key)
        multiplier = terms.get(chosen, 0)
        if not multiplier:
            result[key] = min(constant, result.get(key, constant))
            continue
        for unknown, factor in shift.items():
            terms[unknown] = terms.get(unknown, 0) - multiplier * factor
        if not _add_row(result, terms.items(), constant - multiplier * offset):
            return None
    return result


def _select_unknown(rows: _Rows) -> int:
    """Return the next unknown to eliminate. Unit coefficients come first: their elimination is exact over integers."""
    uses: dict[int, list[int]] = {}  # the counts of lower and upper bounds, then the largest coefficient of each
    for key in rows:
        for unknown, factor in key:
            use = uses.get(unknown) or uses.setdefault(unknown, [0, 0, 0, 0])
            side = factor < 0
            use[side] += 1
            use[2 + side] = max(use[2 + side], abs(factor))
    return min(uses, key=lambda unknown: (min(uses[unknown][2:]), uses[unknown][0] * uses[unknown][1]))
