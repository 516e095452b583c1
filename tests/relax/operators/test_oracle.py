"""Compares errors and inferred types with TVM's.

IR_LSP_OPERATOR_CALLS sets the number of random calls, and IR_LSP_SEED the seed. TVM_PYTHON may have a release other
than 0.27.
"""

import os
import re
from random import Random

import pytest

from ir_lsp.dialects.relax.operators.registry import TYPE_RULES, is_impure
from tests.oracle.client import TVM
from tests.oracle.rejections import find_reason_mismatch
from tests.relax.operators.mutations import mutate_call
from tests.relax.operators.programs import OPERAND, check_calls, evaluate_type, load_samples, make_program

pytestmark = pytest.mark.oracle

CALL_COUNT = int(os.environ.get("IR_LSP_OPERATOR_CALLS", "500"))
SEED = int(os.environ.get("IR_LSP_SEED", "0"))
# Their type is that of a callee or an annotation, so they are built with the other calls.
NOT_OPERATORS = r"(dist\.)?call_.*|(make|invoke|invoke_pure)_closure"
# Accessed as attributes of a tensor.
FIELDS = r"inspect\..*"


def infer_tvm_type(calls):
    return TVM.try_call("scripts.get_last_binding_type", make_program(calls, TVM.version))


def find_disagreement(calls):
    """Return the kind of disagreement on `calls` with each side's result, or None if both sides agree."""
    (expected, error), (errors, actual) = infer_tvm_type(calls), check_calls(calls, TVM.version)
    if error and not errors:
        return "miss", calls, error.message[:160]
    if error:
        source = make_program(calls, TVM.version)
        mismatch = not error.is_crash and find_reason_mismatch(source, errors, error, line_offset=1)
        return ("other reason", calls, mismatch) if mismatch else None
    if errors:
        return "false alarm", calls, errors[0].summary
    if "?" in actual:
        return "untyped", calls, actual, expected
    return None if evaluate_type(actual) == evaluate_type(expected) else ("wrong type", calls, actual, expected)


def assert_agreement(programs):
    """Assert no false alarm, no wrong type, and a disagreement on at most 2% of `programs`."""
    disagreements = [disagreement for disagreement in map(find_disagreement, programs) if disagreement]
    print(f"TVM {TVM.version}: {len(disagreements)} of {len(programs)} differ", *disagreements, sep="\n")
    assert [disagreement for disagreement in disagreements if disagreement[0] in ("false alarm", "wrong type")] == []
    assert len(disagreements) <= len(programs) / 50


def test_sample_types_match_tvm():
    if TVM.version != "0.27":
        pytest.skip("the samples are written for 0.27")
    for call, expected in load_samples():
        assert evaluate_type(infer_tvm_type([call]).value) == evaluate_type(expected), call


def test_random_calls_agree_with_tvm():
    random = Random(SEED)
    calls = [call for call, _ in load_samples()]
    # Elementwise operators share their rules, and have the shortest samples.
    sampled = random.choices(calls, [len(call) for call in calls], k=CALL_COUNT)
    assert_agreement([[mutate_call(random, call)] for call in sampled])


def generate_graph(random, calls, version):
    """Return random `calls` that use earlier results as operands. ir-lsp accepts all of them but the last."""
    steps = [random.choice(calls)]
    for _ in range(12):
        call = random.choice(calls)
        for match in reversed(list(OPERAND.finditer(call))):
            if match.start() == OPERAND.search(call).start() or random.random() < 0.3:
                call = f"{call[: match.start()]}v{random.randrange(len(steps))}{call[match.end() :]}"
        errors, type_ = check_calls([*steps, call], version)
        if errors and random.random() < 0.9:
            continue
        steps.append(call)
        if errors or "?" in type_:
            break
    return steps


def test_random_graphs_agree_with_tvm():
    random = Random(SEED)
    calls = [call for call, type_ in load_samples() if type_.startswith("R.Tensor") and OPERAND.search(call)]
    assert_agreement([generate_graph(random, calls, TVM.version) for _ in range(CALL_COUNT // 5)])


def test_every_operator_of_tvm_is_typed_or_listed():
    operators = TVM.call("scripts.get_operator_purity")
    names = {name.removeprefix("relax.") for name in operators}
    assert {name for name in names - set(TYPE_RULES) if not re.fullmatch(f"{NOT_OPERATORS}|{FIELDS}", name)} == set()
    assert {name for name, is_pure in operators.items() if is_impure(name) == is_pure} == set()
