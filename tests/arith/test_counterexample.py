import pytest

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.counterexample import (
    ConstraintGoal,
    CornerGoal,
    SizeTrial,
    can_be_false,
    can_be_unequal,
    find_counterexample,
)
from ir_lsp.arith.expr import Opaque
from ir_lsp.arith.ops import TRUE, make_binary_op
from tests.arith.expressions import make_ranges, parse_expr

i, n, m = map(parse_expr, "inm")


def make_constraint_goal(text, objective=None):
    return ConstraintGoal(
        Analyzer().to_constraints(parse_expr(text)), objective and Analyzer().to_polynomial(objective)
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [("i < n", False), ("i + 1 < n", True), ("i > 0", True), ("j < n - 1", False), ("n % 4 == 0", True)],
)
def test_can_be_false_tries_the_corners_of_dependent_ranges(text, expected):
    assert can_be_false(parse_expr(text), make_ranges(i="n", j="i")) is expected


def test_opaque_value_has_no_counterexample():
    assert not can_be_false(make_binary_op("==", Opaque("x"), 0))


def test_trials_choose_the_sizes():
    assert not can_be_unequal(n, m, trials=[SizeTrial(5)])
    assert can_be_unequal(n, m, trials=[SizeTrial(5), SizeTrial(5, 1)])


def test_trial_with_a_zero_divisor_is_skipped():
    assert not can_be_unequal(parse_expr("min(n // m, 0)"), parse_expr("1"), trials=[SizeTrial(0)])


def test_constraint_goal_finds_an_interior_point_that_corner_goal_misses():
    trials = [{n: 2}, {n: 8}, {n: 9}]
    assert find_counterexample(make_constraint_goal("0 <= i and i < n and i == 3"), trials) == {n: 8, i: 3}
    assert find_counterexample(CornerGoal(parse_expr("i != 3"), TRUE, make_ranges(i="n")), trials) is None


def test_objective_is_maximized():
    assert find_counterexample(make_constraint_goal("0 <= i and i < n", i), [{n: 100}]) == {n: 100, i: 99}
