"""Copy regions against `InjectCopyIntrin` of TVM 0.19, and against its detectors, which TVM 0.27 still has."""

import os
import random
import re
from collections import Counter

import pytest

from ir_lsp.analysis.module_passes import PassHover
from tests.documents import analyze_text
from tests.markdown_cases import load_cases
from tests.oracle.client import TVM, TVM_019, TvmError
from tests.oracle.rejections import matches_rule
from tests.patterns.support import IMPORTS, get_codes

pytestmark = pytest.mark.oracle

REGION_COUNT = int(os.environ.get("IR_LSP_REGIONS", "300"))
COPY_CASES = [
    case
    for case in load_cases()
    if case.name.startswith("copy/") and case.version == "0.19" and case.uses_oracle
    if all(mark.code.startswith("copy-") for mark in case.expected if mark.severity == "error")
]
LOWERING_PASSES = ["ConvertBlocksToOpaque", "LowerOpaqueBlock", "FlattenBuffer"]


@pytest.mark.parametrize("case", COPY_CASES, ids=lambda case: case.name)
def test_tvm_rejects_exactly_the_marked_regions(case):
    pass_names, keys = LOWERING_PASSES, ["dma_copy", "memcpy"]
    if "InjectCopyIntrin" in case.text:  # the program defines its pipeline
        pass_names = [name for name in pass_names if name in case.text]
        keys = re.findall(r'"pragma_(\w+)"', case.text)
    pass_names = pass_names + ["Simplify"] * ("Simplify" in case.text)
    messages = TVM_019.call("copy_pass.list_rejected_regions", case.text, pass_names, keys, isolated=True)
    codes = [mark.code for mark in case.expected if mark.severity == "error"]
    assert len(messages) == len(codes), messages
    for code, message in zip(codes, messages, strict=True):
        assert matches_rule(TvmError("TVMError", message), code), f"{code}: {message}"


def generate_term(rng, depth):
    if depth == 0 or rng.random() < 0.3:
        return rng.choice(["i", "i", "j", "j", "n", "o"])
    a, number = generate_term(rng, depth - 1), rng.choice([2, 3, 4, 8, 16])
    b = rng.choice([number, generate_term(rng, depth - 1)])
    forms = [f"({a} + {b})", f"({a} + {b})", f"({a} - {b})", f"({a} * {number})", f"({a} * {b})", f"({a} // {number})"]
    return rng.choice([*forms, f"({a} % {number})", f"T.min({a}, {b})"])


def generate_condition(rng, depth):
    if depth == 0 or rng.random() < 0.4:
        sides = [
            generate_term(rng, rng.choice([0, 0, 1, 2])),
            rng.choice([str(rng.randrange(8)), str(rng.randrange(8)), "n"]),
        ]
        rng.shuffle(sides)
        return rng.choice([" < ", " < ", " <= ", " > ", " >= ", " == ", " != "]).join(sides)
    a, b = generate_condition(rng, depth - 1), generate_condition(rng, depth - 1)
    return rng.choice([f"({a} and {b})", f"({a} and {b})", f"({a} or {b})", f"(not ({a}))", f"(({a}) & ({b}))"])


def build_program(value):
    return f"""{IMPORTS}
@T.prim_func(s_tir=True)
def f(A: T.Buffer((64,), "float32"), M: T.Buffer((8, 8), "float32"), B: T.Buffer((32,), "float32"), n: T.int32):
    for o in range(2):
        with T.attr(0, "pragma_dma_copy", 1):
            for i, j in T.grid(4, 8):
                B[i * 8 + j] = {value}
def lower(fork):
    return fork.InjectCopyIntrin("dma_copy", print)
"""


def compare_with_detector(code, generate_value, detector, is_equivalent, flatten=False):
    """Assert that each reported error and each described transfer agrees with TVM, and that few results are unknown."""
    outcomes, rng = Counter(), random.Random(code)
    for _ in range(REGION_COUNT):
        text = build_program(generate_value(rng))
        analysis = analyze_text(text)
        tvm_result = TVM.call(f"patterns.{detector}", text, flatten)
        transfer = next(
            (entry.value.data for entry in analysis.semantic_index if isinstance(entry.value, PassHover)), None
        )
        outcome = "rejected" if code in get_codes(analysis) else "described" if transfer else "unknown"
        outcomes[outcome, "accepted" if tvm_result else "rejected"] += 1
        assert not (tvm_result and outcome == "rejected"), text
        assert not (tvm_result and transfer) or is_equivalent(transfer, tvm_result), text
    print(dict(outcomes))
    assert min(outcomes["rejected", "rejected"], outcomes["described", "accepted"]) > REGION_COUNT / 8
    assert outcomes["rejected", "rejected"] + outcomes["described", "accepted"] > REGION_COUNT * 0.8


def has_same_strides(transfer, tvm_result):
    pairs = zip([*transfer.source.strides, transfer.source.offset], tvm_result, strict=True)
    return all(isinstance(expected, str) or actual.value in (None, expected) for actual, expected in pairs)


def test_indices_agree_with_tvm():
    compare_with_detector(
        "copy-nonlinear-index", lambda rng: f"A[{generate_term(rng, 3)}]", "detect_strides", has_same_strides
    )


def test_flattened_indices_agree_with_tvm():
    def generate_value(rng):
        return f"M[{generate_term(rng, 2)}, {generate_term(rng, 2)}]"

    compare_with_detector("copy-nonlinear-index", generate_value, "detect_strides", has_same_strides, flatten=True)


def test_padding_conditions_agree_with_tvm():
    def has_same_bounds(transfer, tvm_result):
        bound_keys = [(loop.var, is_lower) for loop in transfer.loops for is_lower in (True, False)]
        for (var, is_lower), expected in zip(bound_keys, tvm_result, strict=True):
            actual = [bound.end.value for bound in transfer.bounds if bound[:2] == (var, is_lower)]
            if None not in actual and (max if is_lower else min)(actual, default=None) != expected:
                return False
        return True

    def generate_value(rng):
        return f"T.if_then_else({generate_condition(rng, 2)}, A[i + j], T.float32(0))"

    compare_with_detector("copy-padding-not-a-box", generate_value, "detect_clip_bounds", has_same_bounds)
