import random

import pytest

from ir_lsp.arith.ops import add
from ir_lsp.arith.printer import format_expr
from ir_lsp.arith.tvm_prover import can_tvm_prove_unequal
from tests.arith.expressions import encode_expr, generate_expr, parse_expr
from tests.oracle.client import TVM


@pytest.mark.parametrize("pair", ["n, n + 1", "2 * n, 2 * m + 1", "4 * n, 6", "n % 4, 7", "n * m, n * m + 1", "3, 4"])
def test_inequality_is_proved(pair):
    assert can_tvm_prove_unequal(*map(parse_expr, pair.split(", ")))


@pytest.mark.parametrize("pair", ["n, m", "n, 4", "n, 2 * n", "4 * n, 8", "n * m, m * n + 1", "n + 5, 3", "n, n"])
def test_inequality_is_not_proved(pair):
    assert not can_tvm_prove_unequal(*map(parse_expr, pair.split(", ")))


def test_nonnegative_variable_bounds_the_difference():
    assert can_tvm_prove_unequal(parse_expr("n + 5"), parse_expr("3"), [parse_expr("n")])


@pytest.mark.oracle
def test_proofs_are_a_subset_of_tvm_proofs():
    rng, n, m = random.Random(2), parse_expr("n"), parse_expr("m")
    pairs = []
    for _ in range(5000):
        a = generate_expr(rng, [n, m], 2)
        b = (
            add(a, generate_expr(rng, [n, m], 1))
            if rng.random() < 0.3
            else generate_expr(rng, [n, m], rng.randint(0, 2))
        )
        pairs.append((a, b))
    proofs = TVM.call("arith.prove_unequal", [list(map(encode_expr, pair)) for pair in pairs], encode_expr(n))
    results, excess = [], []
    for (a, b), expected in zip(pairs, proofs, strict=True):
        actual = can_tvm_prove_unequal(a, b, [n])
        results.append((actual, expected))
        excess += [f"{format_expr(a)} != {format_expr(b)}"] * (actual and not expected)
    assert not excess, f"{len(excess)}\n" + "\n".join(sorted(excess, key=len)[:40])
    assert results.count((False, True)) < 0.1 * results.count((True, True))
