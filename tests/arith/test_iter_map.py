import itertools
import random

import pytest

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.expr import IntImm, Opaque, Range, Var
from ir_lsp.arith.iter_map.detect import detect_iter_map, is_affine_binding, simplify_iter_map
from ir_lsp.arith.iter_map.expr import IterMapLevel
from ir_lsp.arith.iter_map.inverse import invert_iter_map
from ir_lsp.arith.iter_map.subspace import divide_subspace
from ir_lsp.arith.ops import mul
from ir_lsp.arith.printer import format_expr
from ir_lsp.arith.regions import can_prove_region_cover, estimate_region_strict_bound, estimate_region_upper_bound
from tests.arith.expressions import evaluate_expr, make_ranges, parse_expr
from tests.arith.nests import generate_loop_nest

LOOPS = make_ranges(i=8, j=4, o="(n * m + 31) // 32", t=32)


def parse_all(text):
    return [parse_expr(item) for item in text.split(", ")]


@pytest.mark.parametrize(
    ("bindings", "predicate", "expected"),
    [
        ("i * 4 + j", "True", True),
        ("i // 2, i % 2 * 4 + j", "True", True),
        ("(i * 4 + j) // 5, (i * 4 + j) % 5", "i * 4 + j < 30", True),
        ("(o * 32 + t) // m, (o * 32 + t) % m", "o * 32 + t < n * m", True),
        ("(i * 4 + j) // 5, (i * 4 + j) % 5", "True", False),
        ("i, i", "True", False),
        ("i * 2", "True", False),
        ("i * j", "True", False),
        ("i * 8 + j", "True", False),
        ("i", "i != 3", False),
    ],
)
def test_affine_bindings(bindings, predicate, expected):
    assert is_affine_binding(parse_all(bindings), LOOPS, parse_expr(predicate)) is expected


def test_affine_binding_with_opaque_stride_is_unknown():
    assert is_affine_binding([mul(parse_expr("i"), Opaque("stride"))], LOOPS, None) is None


def test_indivisible_split_is_padded():
    iter_map = detect_iter_map(parse_all("i // 3, i % 3"), LOOPS, level=IterMapLevel.NO_CHECK)
    assert [index.splits[0].extent for index in iter_map.indices] == [3, 3]
    assert format_expr(iter_map.make_padding_predicate("int32")) == "i >= 8"


def iter_points(nest):
    for values in itertools.product(*(range(extent.value) for _, extent in nest.loops)):
        point = dict(zip(nest.ranges, values, strict=True))
        if evaluate_expr(nest.predicate, point):
            yield point


def generate_small_nests():
    rng = random.Random(4)
    return [generate_loop_nest(rng, (1, 2, 3, 4, 6)) for _ in range(150)]


def test_simplify_invert_and_divide_preserve_values():
    inverted = divided = 0
    for nest in generate_small_nests():
        arguments = nest.bindings, nest.ranges, nest.predicate
        simplified = simplify_iter_map(*arguments)
        outputs = [Var("output") for _ in nest.bindings]
        iter_map = detect_iter_map(*arguments, IterMapLevel.BIJECTIVE)
        inverse = (iter_map and invert_iter_map(iter_map, outputs)) or {}
        inner_loops = list(nest.ranges)[1:]
        division = divide_subspace(nest.bindings, nest.ranges, inner_loops, nest.predicate, IterMapLevel.BIJECTIVE)
        inverted, divided = inverted + bool(inverse), divided + bool(division)
        for point in iter_points(nest):
            values = [evaluate_expr(item, point) for item in nest.bindings]
            assert [evaluate_expr(item, point) for item in simplified] == values, str(nest)
            for var, expr in inverse.items():
                assert evaluate_expr(expr, {**point, **dict(zip(outputs, values, strict=True))}) == point[var], str(
                    nest
                )
            for (outer, _, inner, extent), value in zip(division.bindings if division else (), values, strict=False):
                assert evaluate_expr(outer, point) * extent.value + evaluate_expr(inner, point) == value, str(nest)
    assert min(inverted, divided) > 60


def test_region_bounds_and_cover():
    analyzer = Analyzer(LOOPS)
    inner = {parse_expr("j"): LOOPS[parse_expr("j")]}

    def make_region(text):
        return [Range(item, IntImm(1)) for item in parse_all(text)]

    (tile,) = estimate_region_strict_bound(make_region("i * 4 + j"), inner, None, analyzer)
    assert [format_expr(end) for end in tile.to_range("int32", analyzer)] == ["i * 4", "4"]
    assert estimate_region_strict_bound(make_region("j * 2"), inner, None, analyzer) is None
    assert estimate_region_upper_bound(make_region("j * 2, j % 3 - j // 2"), inner, None, analyzer)[0] == (0, 6)
    shifted = estimate_region_upper_bound(make_region("i * 4 + j + 1"), inner, None, analyzer)
    assert can_prove_region_cover([IntImm(32)], [tile], [tile], analyzer)
    assert not can_prove_region_cover([IntImm(32)], [tile], shifted, analyzer)
