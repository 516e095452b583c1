"""Differential tests of iterator maps and region estimates against TVM, on random loop nests."""

import itertools
import random

import pytest

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.expr import IntImm, Range, Var
from ir_lsp.arith.iter_map.detect import detect_iter_map, simplify_iter_map
from ir_lsp.arith.iter_map.expr import IterMapLevel
from ir_lsp.arith.iter_map.subspace import divide_subspace
from ir_lsp.arith.printer import format_expr
from ir_lsp.arith.regions import estimate_region_strict_bound, estimate_region_upper_bound
from tests.arith.expressions import decode_expr, encode_expr
from tests.arith.nests import generate_loop_nest
from tests.oracle.client import TVM, TvmError

pytestmark = pytest.mark.oracle

NEST_COUNT = 1500
SIZES = {"constant": (1, 2, 4, 6, 7, 8, 16), "symbolic": (4, 6, Var("n"), Var("m"))}


def call_tvm(function, nest, *arguments):
    encoded_nest = {
        "loops": [list(map(encode_expr, loop)) for loop in nest.loops],
        "bindings": list(map(encode_expr, nest.bindings)),
        "predicate": encode_expr(nest.predicate),
    }
    return TVM.call(f"arith.{function}", encoded_nest, *arguments)


def decode_in_nest(encoded, nest):
    variables = {var.name: var for var in nest.ranges}
    assert len(variables) == len(nest.loops), "the encoding identifies variables by name"
    return decode_expr(encoded, variables)


def find_differences(compute_results, sizes):
    """Return `(nest, actual, expected)` for each nest on which the two results of `compute_results` differ."""
    rng = random.Random(3)
    differences, skipped = [], 0
    for _ in range(NEST_COUNT):
        nest = generate_loop_nest(rng, SIZES[sizes])
        try:
            actual, expected = compute_results(rng, nest)
        except TvmError as error:
            if error.class_name not in ("InternalError", "TypeError"):  # TVM fails an assertion on some nests
                raise
            skipped += 1
            continue
        if actual != expected:
            differences.append((str(nest), actual, expected))
    assert skipped < NEST_COUNT // 10, f"only {NEST_COUNT - skipped} were compared"
    return sorted(differences, key=lambda difference: len(difference[0]))


# For indices that no schedule produces, such as `i - i` and `i // -2`, the result may be simpler or tighter than TVM's.
MAX_DIFFERENCES = NEST_COUNT // 200


def format_differences(differences):
    return f"{len(differences)} differ:\n" + "\n".join(map(str, differences[:8]))


@pytest.mark.parametrize(("level", "sizes"), list(itertools.product(IterMapLevel, SIZES)))
def test_detect_iter_map_agrees_with_tvm(level, sizes):
    def compute_results(rng, nest):
        trivial = rng.random() < 0.5
        actual = detect_iter_map(nest.bindings, nest.ranges, nest.predicate, level, simplify_trivial=trivial)
        expected = call_tvm("detect_iter_map", nest, level.name.replace("_", "").lower(), trivial)
        return actual is not None, expected

    differences = find_differences(compute_results, sizes)
    # With symbolic sizes the analyzer proves more than TVM. That causes false negatives, never false positives.
    differences = [difference for difference in differences if sizes == "constant" or not difference[1]]
    assert len(differences) <= (sizes == "symbolic"), format_differences(differences)


def test_simplify_iter_map_agrees_with_tvm():
    def compute_results(rng, nest):
        expected = [decode_in_nest(binding, nest) for binding in call_tvm("simplify_iter_map", nest)]
        actual = simplify_iter_map(nest.bindings, nest.ranges, nest.predicate, simplify_trivial=False)
        folded = [decode_in_nest(encode_expr(binding), nest) for binding in actual]
        return list(map(format_expr, folded)), list(map(format_expr, expected))

    differences = find_differences(compute_results, "constant")
    assert len(differences) <= MAX_DIFFERENCES, format_differences(differences)


def test_divide_subspace_agrees_with_tvm():
    def compute_results(rng, nest):
        inner = list(nest.ranges)[rng.randrange(len(nest.loops)) :]
        actual = divide_subspace(nest.bindings, nest.ranges, inner, nest.predicate)
        expected = call_tvm("divide_subspace", nest, list(map(encode_expr, inner)))
        extents = [(item.outer_extent.value, item.inner_extent.value) for item in actual.bindings] if actual else []
        return extents, list(map(tuple, expected))

    differences = find_differences(compute_results, "constant")
    assert len(differences) <= MAX_DIFFERENCES, format_differences(differences)


@pytest.mark.parametrize(
    ("estimate_region", "bound_kind"),
    [(estimate_region_strict_bound, "strict"), (estimate_region_upper_bound, "upper")],
)
def test_region_estimates_agree_with_tvm(estimate_region, bound_kind):
    def compute_results(rng, nest):
        region = [Range(item, IntImm(rng.choice([1, 1, 2]))) for item in nest.bindings]
        box = estimate_region(region, nest.ranges, nest.predicate, Analyzer())
        expected = call_tvm("estimate_region", nest, bound_kind, [encode_expr(item.extent) for item in region])
        to_polynomial = Analyzer().to_polynomial
        ends = expected and [tuple(to_polynomial(decode_in_nest(end, nest)) for end in bounds) for bounds in expected]
        return box and [tuple(item) for item in box], ends

    differences = find_differences(compute_results, "constant")
    assert len(differences) <= MAX_DIFFERENCES, format_differences(differences)
