"""The counterexample search.

A sound prover cannot prove a condition that has a counterexample, so finding one predicts that TVM's proof fails.

Variables are *iterators*, which have a range, or *sizes*, which do not. `find_counterexample` assigns trial values to
the sizes, and a `Goal` finds the iterators. The caller chooses both.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import islice, product
from typing import NamedTuple, Protocol

from ir_lsp.arith.analyzer import Analyzer, simplify_expr
from ir_lsp.arith.expr import Expr, IntImm, Range, Var, collect_variables, is_known, substitute_variables
from ir_lsp.arith.fourier_motzkin import Constraints, collect_constraint_variables, map_polynomials
from ir_lsp.arith.ops import TRUE, OperandError, get_const_int
from ir_lsp.arith.polynomial import Polynomial, make_constant
from ir_lsp.diagnostics.limit_notices import LIMIT_LISTENER
lazy from ir_lsp.arith.solver import Point, evaluate_polynomial, find_point

_MAX_CORNERS = 64


class SizeTrial(NamedTuple):
    """Trial values in arithmetic progression: the size at `index` is `first + step * index`."""

    first: int
    step: int = 0

    def assign_values(self, sizes: Iterable[Var]) -> Point:
        return {size: self.first + self.step * index for index, size in enumerate(sizes)}


_DEFAULT_TRIALS = (SizeTrial(1_000_003), SizeTrial(1 << 20), SizeTrial(3))  # a prime, a power of two, a small value


class Goal(Protocol):
    def solve_iterators(self, sizes: Point, /) -> Point | None:
        """Return `sizes` extended with iterator values that satisfy the goal, or None if none are found."""


def find_counterexample(goal: Goal, trials: Iterable[Point]) -> Point | None:
    """Return the solution of `goal` at the first size assignment in `trials` that has one. None proves nothing."""
    return next((point for point in map(goal.solve_iterators, trials) if point is not None), None)


class ConstraintGoal(NamedTuple):
    """Satisfy `constraints`, whose leaves must be variables. The solver searches the whole range of each iterator."""

    constraints: Constraints
    objective: Polynomial | None = None  # maximized among the solutions

    def solve_iterators(self, sizes: Point, /) -> Point | None:
        values = {size: make_constant(value) for size, value in sizes.items()}
        substitute = partial(Analyzer().substitute_variables, values=values)
        constraints = map_polynomials(self.constraints, substitute) if sizes else self.constraints
        point = find_point(constraints)
        if point is None:
            return None
        if self.objective is not None:
            point = _maximize_objective(constraints, substitute(self.objective), point)
        # Substituting the sizes can eliminate an iterator, for which any value is then a solution.
        return dict.fromkeys(collect_constraint_variables(self.constraints), 0) | sizes | point


def _maximize_objective(constraints: Constraints, objective: Polynomial, point: Point) -> Point:
    """Improve the solution `point` by exponential search, then by bisection."""
    step, is_growing = 1, True
    while 0 < step < 1 << 32:
        with LIMIT_LISTENER.set(None):  # a solver limit loses no diagnostic here: `point` is already a solution
            better = find_point((objective - (evaluate_polynomial(objective, point) + step), *constraints))
        point, is_growing = better or point, is_growing and better is not None
        step = step * 4 if is_growing else step // 2 if better is None else step
    return point


class CornerGoal(NamedTuple):
    """Make `a` and `b`, which can be any expressions, evaluate to different integers at a corner of `ranges`.

    A corner assigns each iterator the first or the last value of its range.
    """

    a: Expr
    b: Expr
    ranges: Mapping[Var, Range]  # outermost first

    def solve_iterators(self, sizes: Point, /) -> Point | None:
        for corner in islice(product((True, False), repeat=len(self.ranges)), _MAX_CORNERS):
            point = dict(sizes)
            for (var, domain), is_last in zip(self.ranges.items(), corner, strict=True):
                start, extent = (_evaluate_expr(bound, point) for bound in domain)
                if start is None or extent is None or extent < 1:
                    break
                point[var] = start + is_last * (extent - 1)
            else:
                left, right = _evaluate_expr(self.a, point), _evaluate_expr(self.b, point)
                if left is not None and right is not None and left != right:
                    return point
        return None


def _evaluate_expr(expr: Expr, point: Point) -> int | None:
    """Return the value of `expr` at `point`, or None if it does not fold to an integer."""
    values = {var: IntImm(value, var.dtype) for var, value in point.items()}
    try:
        return get_const_int(simplify_expr(substitute_variables(expr, values)))
    except OperandError:
        return None


def can_be_false(condition: Expr, ranges: Mapping[Var, Range] | None = None) -> bool:
    """Return True if the search finds values, within `ranges`, at which the boolean `condition` is false."""
    return can_be_unequal(condition, TRUE, ranges)


def can_be_unequal(
    a: Expr, b: Expr, ranges: Mapping[Var, Range] | None = None, trials: Sequence[SizeTrial] = _DEFAULT_TRIALS
) -> bool:
    """Return True if `a` and `b` differ at a corner of `ranges` (outermost first) for one of `trials`.

    The sizes are the variables without a range, in order of appearance. The result is False if an operand, or a
    range that it uses, contains an `Opaque` value.
    """
    ranges = ranges or {}
    variables = dict.fromkeys(collect_variables(a, b))
    for var in reversed(list(ranges)):
        if var in variables:
            variables |= dict.fromkeys(collect_variables(*ranges[var]))
    if not is_known(*variables):
        return False
    goal = CornerGoal(a, b, {var: domain for var, domain in ranges.items() if var in variables})
    sizes = [var for var in variables if var not in ranges]
    assignments = (trial.assign_values(sizes) for trial in (trials if sizes else trials[:1]))
    return find_counterexample(goal, assignments) is not None
