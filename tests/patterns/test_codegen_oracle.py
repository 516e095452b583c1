"""Compares the matcher and the built-in patterns with TVM's."""

import os
from collections import Counter

import pytest

from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.passes.codegen.backends import BACKENDS, get_builtin_patterns
from ir_lsp.passes.codegen.matcher import Matcher
from tests.documents import analyze_text
from tests.oracle.client import TVM
from tests.patterns import bodies
from tests.patterns.random_graphs import RandomGraph
from tests.patterns.support import IMPORTS, get_codes

pytestmark = pytest.mark.oracle

GRAPH_COUNT = int(os.environ.get("IR_LSP_GRAPHS", "400"))
HELPER_CALLS = [
    "make_matmul_pattern(with_bias=True, activation='relax.nn.gelu', transposed_rhs=True)[0]",
    "make_conv2d_pattern(True)[0]",
    "make_fused_bias_activation_pattern('relax.matmul', with_bias=True)[0]",
    "tvm.relax.dpl.make_fused_bias_activation_pattern('relax.nn.conv2d', True, 'relax.nn.silu')",
    "make_residual_block_pattern(make_matmul_pattern(True), 'relax.multiply', 'relax.nn.relu')[0]",
    "make_residual_block_pattern(make_conv2d_pattern(True)[0])[0]",
    "make_attention_pattern(var_len=True)[0]",
    "make_stacked_attention_pattern('strided_slice', with_bias=True)[0]",
    "make_matmul_dequantize_pattern(True)[0]",
    "make_matmul_multiply_pattern(True)[0]",
    "make_layer_norm_pattern()[0]",
    "make_rms_norm_pattern()[0]",
    "is_call_tir('deco')",
    "is_call_tir('decode', [wildcard(), is_var('g')])",
    "is_op('relax.nn.attention')(is_op('relax.reshape')(wildcard(), is_shape([8] * 4)), varg_default_wildcard=True)",
]


@pytest.fixture(scope="module")
def analyzed_module():
    """The source of the reference module, the values of its globals, and its functions by name."""
    text, names = bodies.build_module()
    text += f"from tvm.relax.backend.patterns import *\nhelped = [{', '.join(HELPER_CALLS)}]\n"
    values = {name: value for name, (value, _) in analyze_text(text).globals.items()}
    return text, values, {name: values["Module"].module.functions[name] for name in names}


def match_functions(pattern, functions):
    return {name: not Matcher(function).find_mismatch(pattern) for name, function in functions.items()}


@pytest.mark.parametrize("backend", BACKENDS)
def test_builtin_patterns_match_same_bodies_as_tvm(backend, analyzed_module):
    text, _, functions = analyzed_module
    tvm_patterns, builtin_patterns = (
        TVM.call("patterns.match_backend_patterns", backend, text, list(functions)),
        get_builtin_patterns(backend),
    )
    assert set(builtin_patterns) == set(tvm_patterns)
    for name, candidates in builtin_patterns.items():
        for candidate, (roles, expected) in zip(candidates, tvm_patterns[name], strict=True):
            assert set(candidate.roles) == set(roles), name
            assert any(expected.values()), f"no body for {name}"
            assert match_functions(candidate.pattern, functions) == expected, name


@pytest.mark.parametrize("index", range(len(HELPER_CALLS)), ids=HELPER_CALLS)
def test_helper_patterns_match_same_bodies_as_tvm(index, analyzed_module):
    text, values, functions = analyzed_module
    expected = TVM.call("patterns.match_helper_pattern", index, text, list(functions))
    assert any(expected.values())
    assert match_functions(values["helped"][index], functions) == expected


def test_random_patterns_agree_with_tvm():
    outcomes = Counter()
    for seed in range(GRAPH_COUNT):
        text = RandomGraph(seed).text
        (expected, error), analysis = TVM.try_call("patterns.match_graph", text), analyze_text(text)
        assert error is None or error.is_crash, error
        assert not get_codes(analysis), text
        try:
            matches = Matcher(analysis.globals["function"][0]).find_mismatch(analysis.globals["root"][0]) is None
        except UnknownResultError:
            outcomes[None] += 1
            continue
        outcomes["TVM crashes" if expected is None else matches] += 1
        assert expected in (None, matches), f"seed {seed}\n{text}"
    print(dict(outcomes))
    assert min(outcomes[True], outcomes[False]) > GRAPH_COUNT / 4
    assert outcomes[True] + outcomes[False] > GRAPH_COUNT * 0.9


def test_computed_operand_maps_to_no_parameter():
    text = f"""{IMPORTS}
@R.function
def f(x: R.Tensor((8, 8), "float32"), w: R.Tensor((8, 8), "float32")):
    R.func_attr({{"Composite": "cublas.matmul"}})
    return R.matmul(x, R.exp(w))
"""
    assert TVM.call("patterns.list_parameter_operands", "cublas.matmul", text) == ["lhs"]
    assert get_codes(analyze_text(text)) == ["codegen-operand-not-parameter"]
