import itertools
import random
from math import inf

import pytest

from ir_lsp.arith.analyzer import Analyzer, can_prove_equal, simplify_expr
from ir_lsp.arith.expr import IntImm, Range, Var
from ir_lsp.arith.linear_equation import detect_linear_equation
from ir_lsp.arith.ops import cast, make_binary_op
from ir_lsp.arith.printer import format_expr
from tests.arith.expressions import evaluate_expr, generate_expr, make_ranges, parse_expr

LOOPS = make_ranges(i=8, j=4, u=1, p="n", q="m", f="n * m", o="(n + 31) // 32", t=32)


@pytest.mark.parametrize(
    ("text", "simplified"),
    [
        ("j + i * 4 - j + u", "i * 4"),
        ("(i * 4 + j) // 4", "i"),
        ("(i * 4 + j) % 4", "j"),
        ("(i * 4 + j) // 8", "i // 2"),
        ("(i * 4 + j) % 8", "i % 2 * 4 + j"),
        ("x // 4 * 4 + x % 4", "x"),
        ("x // 32 * 32 + x // 4 % 8 * 4 + x % 4", "x"),
        ("x // 4 % 8", "x % 32 // 4"),
        ("x // 4 // 2", "x // 8"),
        ("(p * m + q) // m", "p"),
        ("(p * m + q) % m", "q"),
        ("f // m * m + f % m", "f"),
        ("n * m * 4 // (n * 2)", "m * 2"),
        ("(n + 1) * m // (n + 1)", "m"),
        ("min(i, 7) + max(p, n)", "i + n"),
        ("i * 4 + j < 32 and p < 3", "p < 3"),
    ],
)
def test_simplify(text, simplified):
    assert format_expr(Analyzer(LOOPS).simplify_expr(parse_expr(text))) == simplified


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("p < n", True),
        ("p * m + q < n * m", True),
        ("f // m < n", True),
        ("f % m < m", True),
        ("o * 32 < n", True),
        ("o * 32 + t < n", None),
        ("(n + 31) // 32 * 32 >= n", True),
        ("2 * x == 2 * y + 1", False),
        ("min(x, y) + max(x, y) == x + y", True),
        ("x < 3 or x > 2", True),
        ("p + 1 < n", None),
        ("i > 7", False),
    ],
)
def test_evaluate_condition(text, expected):
    assert Analyzer(LOOPS).evaluate_condition(parse_expr(text)) is expected


def test_assumption_applies_only_to_the_copy():
    plain = Analyzer(LOOPS)
    guarded = plain.with_assumption(parse_expr("o * 32 + t < n and i != 0 and x >= 2"))
    assert guarded.can_prove(parse_expr("o * 32 + t + 1 <= n and i - 1 >= 0"))
    assert guarded.compute_bounds(parse_expr("x * 2")) == (4, inf)
    assert not plain.can_prove(parse_expr("i - 1 >= 0"))


def test_index_type_casts_preserve_equality():
    assert can_prove_equal(cast("int64", parse_expr("x + 1")), make_binary_op("+", cast("int64", parse_expr("x")), 1))


def test_long_sum_simplifies_without_recursion():
    total = x = Var("x")
    for _ in range(2999):
        total = make_binary_op("+", total, x)
    assert format_expr(simplify_expr(total)) == "x * 3000"


def test_long_product_is_unbounded():
    total = x = Var("x")
    for _ in range(40):
        total = make_binary_op("*", make_binary_op("*", total, x), 2**30)
    assert Analyzer().compute_bounds(total) == (-inf, inf)


def test_divisor_that_simplifies_to_zero_is_unknown():
    assert Analyzer(LOOPS).evaluate_condition(parse_expr("x // u + x % u < 3")) is None


@pytest.mark.parametrize("extra", [("min", "max", "//", "%"), ("// size", "% size", "// size", "% size", "//")])
def test_analyzer_agrees_with_enumeration(extra):
    rng = random.Random(1)
    domains = {parse_expr("n"): Range(IntImm(1), IntImm(4)), **make_ranges(i="n * 2", j="n")}
    n, i, j = domains
    points = [{n: a, i: b, j: c} for a in range(1, 5) for b, c in itertools.product(range(2 * a), range(a))]
    ops = ("+", "+", "-", "*", "scale", *extra)
    decided = 0
    for _ in range(150):
        a, b, guard = (generate_expr(rng, [n, i, j], depth, ops) for depth in (4, 2, 2))
        guard = make_binary_op(rng.choice(["<", ">=", "!="]), guard, IntImm(3))
        analyzer = Analyzer(domains).with_assumption(guard)
        condition = make_binary_op(rng.choice(["<", "<=", "==", "!="]), a, b)
        simplified, (low, high), truth_value = (
            analyzer.simplify_expr(a),
            analyzer.compute_bounds(a),
            analyzer.evaluate_condition(condition),
        )
        decided += truth_value is not None
        for point in (point for point in points if evaluate_expr(guard, point)):
            assert low <= evaluate_expr(a, point) == evaluate_expr(simplified, point) <= high, format_expr(a)
            assert truth_value in (None, evaluate_expr(condition, point)), format_expr(condition)
    assert decided > 40


def test_detect_linear_equation():
    variables = [parse_expr("i"), parse_expr("j")]
    coefficients, rest = detect_linear_equation(parse_expr("(i + 2) * n - j + x // 2"), variables)
    assert [format_expr(part) for part in (*coefficients, rest)] == ["n", "-1", "2 * n + x // 2"]
    for text in ("i * j", "i * i", "i * 2 // 2", "min(j, 3)"):
        assert detect_linear_equation(parse_expr(text), variables) is None
