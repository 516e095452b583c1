"""Simplifies, bounds and proves integer expressions, given variable ranges and assumptions.

The analyzer assumes that integers do not overflow, that no divisor is zero, and that an expression of unknown dtype is
an integer. A `can_prove` or `can_refute` result of False means only that no proof was found.
"""

from collections.abc import Iterable, Iterator, Mapping
from math import inf

from ir_lsp.arith import interval as intervals
from ir_lsp.arith.conditions import CONDITIONALS, NEGATED_OPS, flatten_logical_chain, is_condition, is_integer
from ir_lsp.arith.division import divide_with_remainder, merge_div_mod_terms
from ir_lsp.arith.expr import LOGICAL, Binary, Call, Expr, IntImm, Range, Var, are_identical
from ir_lsp.arith.fourier_motzkin import (
    Constraint,
    Constraints,
    Disjunction,
    is_contradictory,
    iter_polynomials,
    make_comparison,
)
from ir_lsp.arith.interval import UNBOUNDED_INTERVAL, Interval
from ir_lsp.arith.ops import FALSE, INDEX_TYPES, TRUE, OperandError, cast, get_const_int, logical_not, make_binary_op
from ir_lsp.arith.polynomial import (
    ZERO,
    Atom,
    Monomial,
    NonlinearAtom,
    Polynomial,
    make_atom_polynomial,
    make_constant,
    make_linear_combination,
)

_MAX_UNKNOWNS = 60


class Analyzer:
    def __init__(self, ranges: Mapping[Var, Range] | None = None, nonnegative: Iterable[Var] = ()) -> None:
        """`ranges` must be ordered outermost first. The variables in `nonnegative` are assumed to be at least 0."""
        self._symbolic_bounds: dict[Atom, tuple[Polynomial, Polynomial]] = {}  # inclusive minimum and maximum
        self._const_bounds: dict[Atom, Interval] = dict.fromkeys(nonnegative, Interval(0, inf))
        self._assumptions: Constraints = ()
        self._polynomial_cache: dict[int, tuple[Expr, Polynomial]] = {}  # keyed by id: hashing a long sum recurses
        self._interval_cache: dict[Atom, Interval] = {}
        self._is_proving = False  # nested queries use only intervals, which guarantees termination
        for var, domain in (ranges or {}).items():
            self.bind_range(var, domain)

    def bind_range(self, var: Var, domain: Range) -> None:
        """Assume that `var` is in `domain`, and therefore that `domain` is not empty."""
        low, extent = self.to_polynomial(domain.min), self.to_polynomial(domain.extent)
        if not extent.terms and extent.constant < 1:
            return
        if len(extent.terms) == 1 and not extent.constant and min(extent.terms.values()) > 0:
            for size in next(iter(extent.terms)):
                if isinstance(size, Var) and size not in self._symbolic_bounds:
                    self.narrow_bounds(size, Interval(1, inf))
        high = low + extent - 1
        self._symbolic_bounds[var] = low, high
        self._const_bounds[var] = Interval(self.compute_interval(low).low, self.compute_interval(high).high)
        self._polynomial_cache, self._interval_cache = {}, {}

    def copy(self) -> Analyzer:
        other = Analyzer()
        other._symbolic_bounds, other._const_bounds, other._assumptions = (
            dict(self._symbolic_bounds),
            dict(self._const_bounds),
            self._assumptions,
        )
        return other

    def with_assumption(self, condition: Expr, holds: bool = True) -> Analyzer:
        """Return a copy that assumes that `condition` evaluates to `holds`."""
        other = self.copy()
        for constraint in self.to_constraints(condition, holds):
            other._assumptions += (constraint,)
            if isinstance(constraint, Polynomial) and len(constraint.terms) == 1:
                ((monomial, factor),) = constraint.terms.items()
                end = constraint.constant // abs(factor)
                if len(monomial) == 1:
                    other.narrow_bounds(monomial[0], Interval(-end, inf) if factor > 0 else Interval(-inf, end))
        return other

    def narrow_bounds(self, atom: Atom, limit: Interval) -> None:
        self._const_bounds[atom] = self._const_bounds.get(atom, UNBOUNDED_INTERVAL).intersect_with(limit)
        self._interval_cache = {}

    # Expressions

    def simplify_expr(self, expr: Expr) -> Expr:
        """Return an equivalent expression of the same dtype. A variable with one possible value is replaced by it."""
        if not expr.operands and expr not in self._symbolic_bounds:
            return expr
        if is_condition(expr):
            return self._simplify_condition(expr)
        if expr.dtype in ("int32", "int64") or (expr.dtype is None and isinstance(expr, Binary | Var)):
            return self.to_expr(self.to_polynomial(expr), expr.dtype)
        return self._simplify_operands(expr)

    def compute_bounds(self, expr: Expr) -> Interval:
        return self.compute_interval(self.to_polynomial(expr))

    def can_prove(self, condition: Expr) -> bool:
        return self.can_refute(self.to_constraints(condition, holds=False))

    def evaluate_condition(self, condition: Expr) -> bool | None:
        """Return True if `condition` is proved, False if it is refuted, and otherwise None."""
        if self.can_prove(condition):
            return True
        return False if self.can_refute(self.to_constraints(condition)) else None

    def can_prove_equal(self, a: Expr | int, b: Expr | int) -> bool:
        return a is b or self.can_prove_polynomials_equal(self.to_polynomial(a), self.to_polynomial(b))

    def _simplify_operands(self, expr: Expr) -> Expr:
        if isinstance(expr, Call) and expr.op in CONDITIONALS:
            truth_value = self.evaluate_condition(expr.operands[0])
            if truth_value is not None:
                return self.simplify_expr(expr.operands[1 if truth_value else 2])
        operands = tuple([self.simplify_expr(operand) for operand in expr.operands])
        try:
            if isinstance(expr, Binary):
                return make_binary_op(expr.op, operands[0], operands[1], expr.origin)
            if isinstance(expr, Call) and expr.op == "Cast":
                return cast(expr.dtype, operands[0], expr.origin)
        except OperandError:
            return expr
        return expr if are_identical(operands, expr.operands) else expr.with_operands(operands)

    def _simplify_condition(self, condition: Expr) -> Expr:
        truth_value = self.evaluate_condition(condition)
        if truth_value is not None:
            return TRUE if truth_value else FALSE
        if isinstance(condition, Binary):
            return self._simplify_operands(condition)
        return logical_not(self.simplify_expr(condition.operands[0]), condition.origin)

    # Polynomials

    def to_polynomial(self, expr: Expr | int) -> Polynomial:
        if isinstance(expr, int):
            return make_constant(expr)
        if type(expr) is IntImm:
            return Polynomial({}, expr.value)
        cached = self._polynomial_cache.get(id(expr))
        if cached is None:
            cached = self._polynomial_cache[id(expr)] = expr, self._convert_expr(expr)
        return cached[1]

    def to_expr(self, polynomial: Polynomial, dtype: str | None) -> Expr:
        expr = polynomial.to_expr(dtype)
        if expr.operands:
            self._polynomial_cache[id(expr)] = expr, polynomial
        return expr

    def _convert_expr(self, expr: Expr) -> Polynomial:
        if not expr.operands:
            bounds = self._symbolic_bounds.get(expr)
            return bounds[0] if bounds and bounds[0] == bounds[1] else make_atom_polynomial(expr)
        polynomial = None
        if expr.dtype in INDEX_TYPES and not is_condition(expr):
            if isinstance(expr, Binary):
                polynomial = self._convert_binary(expr)
            elif isinstance(expr, Call):
                polynomial = self._convert_call(expr)
        return polynomial or make_atom_polynomial(self._simplify_operands(expr))

    def _convert_binary(self, expr: Binary) -> Polynomial | None:
        if expr.op in ("+", "-"):
            parts, rest = [], expr.a
            parts.append((self.to_polynomial(expr.b), 1 if expr.op == "+" else -1))
            while isinstance(rest, Binary) and rest.op in ("+", "-"):
                parts.append((self.to_polynomial(rest.b), 1 if rest.op == "+" else -1))
                rest = rest.a
            return merge_div_mod_terms(make_linear_combination([(self.to_polynomial(rest), 1), *reversed(parts)]), self)
        a, b = self.to_polynomial(expr.a), self.to_polynomial(expr.b)
        if expr.op == "*":
            return a * b if _is_expandable(a) and _is_expandable(b) else make_atom_polynomial(expr)
        if expr.op in ("min", "max"):
            return self.compute_extremum(expr.op, a, b)
        rounds_down = expr.op in ("//", "%") or (
            expr.dtype and min(self.compute_interval(a).low, self.compute_interval(b).low) >= 0
        )
        if b == 0 or not rounds_down:
            return make_atom_polynomial(expr)
        return divide_with_remainder(a, b, self)[expr.op in ("%", "truncmod")]

    def _convert_call(self, call: Call) -> Polynomial | None:
        if call.op == "Cast":
            return self.to_polynomial(call.operands[0]) if call.dtype and is_integer(call.operands[0]) else None
        if call.op in CONDITIONALS:
            truth_value = self.evaluate_condition(call.operands[0])
            return None if truth_value is None else self.to_polynomial(call.operands[1 if truth_value else 2])
        amount = get_const_int(call.operands[-1])
        if len(call.operands) != 2 or amount is None or amount < 0:
            return None
        if call.op == "shift_left" and amount < 64:
            return self.to_polynomial(call.operands[0]) * (1 << amount)
        if call.op == "shift_right" and amount < 64:
            return self.floordiv(self.to_polynomial(call.operands[0]), make_constant(1 << amount))
        if call.op == "bitwise_and" and amount & (amount + 1) == 0:
            return self.floormod(self.to_polynomial(call.operands[0]), make_constant(amount + 1))
        return None

    def floordiv(self, a: Polynomial, b: Polynomial) -> Polynomial:
        return divide_with_remainder(a, b, self)[0]

    def ceildiv(self, a: Polynomial, b: Polynomial) -> Polynomial:
        """Return `a / b` rounded up. `b` must be positive."""
        quotient, remainder = divide_with_remainder(a, b, self)
        return quotient if remainder == 0 else self.floordiv(a + b - 1, b)

    def floormod(self, a: Polynomial, b: Polynomial) -> Polynomial:
        return divide_with_remainder(a, b, self)[1]

    def substitute_variables(self, polynomial: Polynomial, values: Mapping[Var, Polynomial]) -> Polynomial:
        """Substitute `values` and simplify. Variables inside loads and calls are not substituted."""
        parts = []
        for monomial, factor in polynomial.iter_terms():
            term = make_constant(1)
            for atom in monomial:
                term *= self._substitute_atom(atom, values)
            parts.append((term, factor))
        return make_linear_combination(parts)

    def _substitute_atom(self, atom: Atom, values: Mapping[Var, Polynomial]) -> Polynomial:
        if not isinstance(atom, NonlinearAtom):
            return values[atom] if isinstance(atom, Var) and atom in values else make_atom_polynomial(atom)
        a, b = self.substitute_variables(atom.a, values), self.substitute_variables(atom.b, values)
        if atom.op in ("min", "max") and not a.terms and not b.terms:
            return self.compute_extremum(atom.op, a, b)
        if atom.op in ("min", "max"):
            return make_atom_polynomial(NonlinearAtom(atom.op, a, b))
        return divide_with_remainder(a, b, self)[atom.op == "%"]

    def compute_extremum(self, op: str, a: Polynomial, b: Polynomial) -> Polynomial:
        """Return `min(a, b)` or `max(a, b)`, as `op` selects."""
        if self.can_prove_nonnegative(b - a):
            return a if op == "min" else b
        if self.can_prove_nonnegative(a - b):
            return b if op == "min" else a
        return make_atom_polynomial(NonlinearAtom(op, b, a) if not a.terms else NonlinearAtom(op, a, b))

    def compute_interval(self, polynomial: Polynomial) -> Interval:
        low: float = polynomial.constant
        high = low
        for monomial, factor in polynomial.terms.items():
            minimum, maximum = self._compute_monomial_interval(monomial)
            low += factor * (minimum if factor > 0 else maximum)
            high += factor * (maximum if factor > 0 else minimum)
        for constraint in self._assumptions:
            if isinstance(constraint, Polynomial) and constraint.terms.keys() == polynomial.terms.keys():
                if constraint.terms == polynomial.terms:
                    low = max(low, polynomial.constant - constraint.constant)
                elif not (total := constraint + polynomial).terms:
                    high = min(high, total.constant)
        return Interval(low, high)

    def _compute_monomial_interval(self, monomial: Monomial) -> Interval:
        result = None
        for atom in monomial:
            cached = self._interval_cache.get(atom)
            if cached is None:
                cached = self._interval_cache[atom] = self._compute_atom_interval(atom)
            result = cached if result is None else result.multiply_by(cached)
        assert result is not None
        return result

    def _compute_atom_interval(self, atom: Atom) -> Interval:
        limit = self._const_bounds.get(atom, UNBOUNDED_INTERVAL)
        if isinstance(atom, NonlinearAtom):
            return limit.intersect_with(
                intervals.apply_interval_op(atom.op, self.compute_interval(atom.a), self.compute_interval(atom.b))
            )
        if isinstance(atom, Call) and atom.op in CONDITIONALS:
            return limit.intersect_with(
                self.compute_bounds(atom.operands[1]).union_with(self.compute_bounds(atom.operands[2]))
            )
        if atom.dtype == "bool":
            return limit.intersect_with(Interval(0, 1))
        return limit.intersect_with(Interval(0, inf)) if (atom.dtype or "").startswith("uint") else limit

    # Proofs

    def can_prove_nonnegative(self, polynomial: Polynomial) -> bool:
        return polynomial.constant >= 0 if not polynomial.terms else self.can_refute((-polynomial - 1,))

    def can_prove_polynomials_equal(self, a: Polynomial, b: Polynomial) -> bool:
        if a.terms == b.terms:
            return a.constant == b.constant
        difference = a - b
        if not self._assumptions and all(isinstance(atom, Var) for monomial in difference.terms for atom in monomial):
            return self.compute_interval(difference) == (0, 0)
        return self.can_prove_nonnegative(difference) and self.can_prove_nonnegative(-difference)

    def can_prove_divisible(self, a: Polynomial, b: Polynomial) -> bool:
        if not b.terms and (not a.terms or not b.constant):
            return b.constant != 0 and a.constant % b.constant == 0
        return self.floormod(a, b) == 0 or self.can_prove_polynomials_equal(a, b)

    def to_constraints(self, condition: Expr, holds: bool = True) -> Constraints:
        """Return constraints equivalent to `condition == holds`."""
        if isinstance(condition, Call) and condition.op in ("Not", "likely"):
            return self.to_constraints(condition.operands[0], holds == (condition.op == "likely"))
        if isinstance(condition, Binary) and condition.op in NEGATED_OPS:
            op = condition.op if holds else NEGATED_OPS[condition.op]
            if op in LOGICAL:
                parts = tuple(self.to_constraints(part, holds) for part in flatten_logical_chain(condition))
                return (
                    (Disjunction(parts),) if op == "or" else tuple(constraint for part in parts for constraint in part)
                )
            if is_integer(condition.a) and is_integer(condition.b):
                return make_comparison(op, self.to_polynomial(condition.a), self.to_polynomial(condition.b))
        condition_value = make_atom_polynomial(condition) if is_condition(condition) else self.to_polynomial(condition)
        return make_comparison("!=" if holds else "==", condition_value, ZERO)

    def can_refute(self, constraints: Constraints) -> bool:
        """Return True if the conjunction of `constraints` is proved unsatisfiable."""
        if len(constraints) == 1 and isinstance(constraints[0], Disjunction):
            return all(map(self.can_refute, constraints[0].cases))
        unresolved = []
        for constraint in constraints:
            low, high = self.compute_interval(constraint) if isinstance(constraint, Polynomial) else UNBOUNDED_INTERVAL
            if high < 0:
                return True
            if low < 0:
                unresolved.append(constraint)
        if not unresolved or self._is_proving or (len(unresolved) == 1 and self._has_exact_interval(unresolved[0])):
            return False
        self._is_proving = True
        try:
            return is_contradictory(self._add_definitions([*unresolved, *self._assumptions]))
        finally:
            self._is_proving = False

    def _has_exact_interval(self, constraint: Constraint) -> bool:
        if self._assumptions or not isinstance(constraint, Polynomial):
            return False
        for monomial in constraint.terms:
            low, high = self._symbolic_bounds.get(monomial[0], (ZERO, ZERO))
            if len(monomial) > 1 or not isinstance(monomial[0], Var) or low.terms or high.terms:
                return False
        return True

    def _add_definitions(self, constraints: list[Constraint]) -> list[Constraint]:
        """Extend `constraints` in place with the bounds and definitions of their monomials, transitively."""
        seen: set[Monomial] = set()
        for constraint in constraints:
            for monomial in (
                monomial for polynomial in iter_polynomials((constraint,)) for monomial in polynomial.terms
            ):
                if monomial not in seen and len(seen) < _MAX_UNKNOWNS:
                    seen.add(monomial)
                    constraints += self._iter_monomial_constraints(monomial)
        return constraints

    def _iter_monomial_constraints(self, monomial: Monomial) -> Iterator[Constraint]:
        low, high = self._compute_monomial_interval(monomial)
        if low > -inf:
            yield Polynomial({monomial: 1}, -int(low))
        if high < inf:
            yield Polynomial({monomial: -1}, int(high))
        if len(monomial) == 1:
            yield from self._iter_atom_constraints(monomial[0])
            return
        for index, atom in enumerate(monomial):
            rest = monomial[:index] + monomial[index + 1 :]
            if self._compute_monomial_interval(rest).low >= 0:
                minimum = self._compute_monomial_interval((atom,)).low
                constraints = [
                    *self._iter_atom_constraints(atom),
                    *([make_atom_polynomial(atom) - int(minimum)] if minimum > -inf else []),
                ]
                yield from (
                    constraint.multiply_by_monomial(rest)
                    for constraint in constraints
                    if isinstance(constraint, Polynomial) and _get_degree(constraint) == 1
                )

    def _iter_atom_constraints(self, atom: Atom) -> Iterator[Constraint]:
        value = make_atom_polynomial(atom)
        if atom in self._symbolic_bounds:
            low, high = self._symbolic_bounds[atom]
            yield from (difference for difference, end in ((value - low, low), (high - value, high)) if end.terms)
        if not isinstance(atom, NonlinearAtom):
            return
        op, a, b = atom
        if op in ("min", "max"):
            differences = [(end - value) * (1 if op == "min" else -1) for end in (a, b)]
            yield from differences
            yield Disjunction(tuple((-difference,) for difference in differences))
        elif self.compute_interval(b).low < 0:
            return
        elif op == "%":
            yield from make_comparison("==", value, a - b * self.floordiv(a, b))
            yield b - value - 1
        else:
            yield from (a - b * value, b * value + b - 1 - a)
            dividend_bounds = self._symbolic_bounds.get(a.atom) if b.terms and a.atom is not None else None
            if dividend_bounds:
                yield self.floordiv(dividend_bounds[1], b) - value


def _is_expandable(polynomial: Polynomial) -> bool:
    """Return True if `polynomial` is within the size limits for expanding a product."""
    if not polynomial.terms:
        return True
    return (
        len(polynomial.terms) <= 32
        and _get_degree(polynomial) <= 8
        and all(abs(factor) < 1 << 128 for _, factor in polynomial.iter_terms())
    )


def _get_degree(polynomial: Polynomial) -> int:
    return max(map(len, polynomial.terms), default=0)


def simplify_expr(expr: Expr) -> Expr:
    return Analyzer().simplify_expr(expr) if expr.operands else expr


def can_prove_equal(a: Expr | int, b: Expr | int) -> bool:
    if type(a) is IntImm and type(b) is IntImm:
        return a.value == b.value
    return a is b or Analyzer().can_prove_equal(a, b)
