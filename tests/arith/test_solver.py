import itertools
import random

import pytest

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.ops import make_binary_op, make_conjunction
from ir_lsp.arith.printer import format_expr
from ir_lsp.arith.smt import solve_constraints
from ir_lsp.arith.solver import find_point
from tests.arith.expressions import evaluate_expr, generate_expr, parse_expr


@pytest.mark.parametrize(
    ("find", "count"), [(lambda constraints, _: find_point(constraints), 300), (solve_constraints, 25)]
)
def test_solver_agrees_with_enumeration(find, count):
    rng, variables = random.Random(5), [parse_expr("x"), parse_expr("y")]
    points = [dict(zip(variables, values, strict=True)) for values in itertools.product(range(-3, 9), range(7))]
    for _ in range(count):
        a, b, c, d = (generate_expr(rng, variables, 2) for _ in range(4))
        box = parse_expr("-3 <= x and x < 9 and 0 <= y and y < 7")
        condition = make_conjunction([box, make_binary_op("==", a, b), make_binary_op(rng.choice(["<", "!="]), c, d)])
        solution = find(Analyzer().to_constraints(condition), variables)
        assert (
            evaluate_expr(condition, solution)
            if solution
            else not any(evaluate_expr(condition, point) for point in points)
        ), format_expr(condition)


def test_sparse_solution_is_found_by_z3():
    condition = parse_expr(
        "x >= 0 and y >= 0 and x < 100000 and x * 10007 == y * 10009 + 5003 and y < 100000 and x % 7 == 3"
    )
    assert evaluate_expr(condition, find_point(Analyzer().to_constraints(condition)))
