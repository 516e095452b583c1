import re
from random import Random

import pytest

from ir_lsp.dialects.relax.operators.registry import BUILTINS, TYPE_RULES
from ir_lsp.libraries.api import get_api
from ir_lsp.libraries.release import ANY_RELEASE
from ir_lsp.libraries.tvm.library import TVM
from tests.relax.operators.mutations import mutate_call
from tests.relax.operators.programs import OPERAND, check_calls, evaluate_type, load_samples

# These need a module with devices, and are among the Markdown cases.
OPERATORS_REQUIRING_A_MODULE = {"to_vdevice", "dist.annotate_sharding", "dist.redistribute"}


@pytest.mark.parametrize(("call", "expected"), load_samples())
def test_valid_call_has_the_type_that_tvm_infers(call, expected):
    errors, actual = check_calls([call])
    assert errors == []
    assert evaluate_type(actual) == evaluate_type(expected)


def test_every_operator_has_a_sample():
    called = {name for call, _ in load_samples() for name in re.findall(r"R\.([\w.]+)\(", call)}
    assert set(TYPE_RULES) - called == OPERATORS_REQUIRING_A_MODULE


def test_every_operator_is_registered_under_its_canonical_path():
    api = get_api(TVM, ANY_RELEASE)
    assert [path for path in BUILTINS if getattr(api.find_symbol(path), "path", None) != path] == []


def test_unknown_operand_or_argument_has_no_error():
    unknown = "{0}.pop()"  # the evaluator does not model sets
    for call, _ in load_samples():
        for match in re.finditer(rf'{OPERAND.pattern}|(?<==)(-?[\d.]+|"\w*"|True|False|None)', call):
            mutated_call = call[: match.start()] + unknown + call[match.end() :]
            assert check_calls([mutated_call])[0] == [], mutated_call


@pytest.mark.parametrize("version", ["0.19", "0.25", "0.27"])
def test_mutated_call_has_at_most_one_error_and_no_internal_error(version):
    random = Random(version)
    for call, _ in load_samples():
        mutated_call = mutate_call(random, call)
        codes = [error.code for error in check_calls([mutated_call], version)[0]]
        assert "analysis-internal-error" not in codes, mutated_call
        assert sum(code.startswith("relax-") for code in codes) <= 1 or not call.startswith("R."), mutated_call


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("R.concat([{last}, v0])", "R.Tensor((301 * n,), 'float32')"),
        ("R.nn.pad({last}, [1, 1])", "R.Tensor((n + 600,), 'float32')"),
        ("R.flatten(R.outer({last}, {last}))", None),
        ("R.strided_slice({last}, [0], [1], [-1], [2])", None),
    ],
)
def test_long_chain_keeps_dimensions_bounded(step, expected):
    errors, actual = check_calls(["R.abs(f32[n])", *(step.format(last=f"v{index}") for index in range(300))])
    assert {error.code for error in errors} == (set() if expected else {"analysis-limit"})
    assert len(actual) < 400
    assert expected is None or evaluate_type(actual) == evaluate_type(expected)
