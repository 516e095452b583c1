import random

import pytest

from ir_lsp.ir.printer import CLASSIC, CURRENT, print_function, print_statements
from ir_lsp.ir.tir import For
from ir_lsp.ir.walk import walk_statements
from tests.schedule.compare import find_difference
from tests.schedule.programs import parse_prim_func
from tests.schedule.workloads import WORKLOADS, generate_workload


def make_workload_function(name):
    return parse_prim_func(generate_workload(random.Random(1), {name: WORKLOADS[name]}))


@pytest.mark.parametrize("name", ["dense", "convolution", "irregular", "nested", "reshape"])
def test_printed_function_round_trips(name):
    function = make_workload_function(name)
    assert find_difference(function, parse_prim_func(print_function(function, CURRENT))) is None


def test_offsets_mark_loop_variables_and_block_calls():
    body = make_workload_function("dense").body[0].body[:1]
    text, offsets = print_statements(body, CLASSIC)
    marked = [text[slice(*offsets[stmt])] for stmt in walk_statements(body)]
    assert marked[:4] == ["i", "j", "k", 'T.block("Y")']
    assert marked[-1] == "Y[vi, vj] = Y[vi, vj] + X[vi, vk] * W[vk, vj]"


def test_dependent_loop_is_excluded_from_grid():
    function = parse_prim_func(
        '@T.prim_func(s_tir=True)\ndef f(A: T.Buffer((4, 4), "int32")):\n'
        "    for h, i in T.grid(2, 4):\n        for j in range(i):\n            A[i, j] = h\n"
    )
    assert isinstance(function.body[0], For)
    text = print_statements(function.body, CURRENT).text
    assert text == "for h, i in T.grid(2, 4):\n    for j in range(i):\n        A[i, j] = h"
