import textwrap

import pytest

from ir_lsp.ir.printer import format_region
from ir_lsp.ir.walk import collect_blocks
from tests.oracle.client import TVM
from tests.schedule.programs import parse_prim_func

HEADER = """
@T.prim_func(s_tir=True)
def f(A: T.Buffer((16, 16), "float32"), B: T.Buffer((16, 16), "float32"), N: T.Buffer((16,), "int32")):
    for i, k in T.grid(8, 8):
        with T.sblock("outer"):
            v, r = T.axis.remap("SR", [i, k])
"""
CASES = [
    ("B[v, r] = A[r, v]", "A[r, v]", "B[v, r]"),
    ("B[v, 0] = A[v, r] + A[v + 2, r]", "A[v:v + 3, r]", "B[v, 0]"),
    ("with T.init():\n    B[v, 0] = 0.0\nB[v, 0] += A[v, r]", "A[v, r]", "B[v, 0]"),
    ("B[v, 0] += A[v, r]", "B[v, 0] A[v, r]", "B[v, 0]"),
    ("for j in range(2):\n    B[v * 2 + j, 0] = A[N[v], j]", "A[N[v], 0:2] N[v]", "B[v * 2:v * 2 + 2, 0]"),
    ("for j in range(16):\n    B[v, j] = A[v, N[j]]", "A[v, 0:16] N[0:16]", "B[v, 0:16]"),
    ("for j in range(16):\n    if j < 4:\n        B[v, j] = A[v, j + 1]", "A[v, 1:5]", "B[v, 0:4]"),
    ("for j in range(9):\n    B[v, j] = T.if_then_else(j > 0, A[v, j - 1], 0.0)", "A[v, 0:8]", "B[v, 0:9]"),
    ("C = T.sblock_alloc_buffer((1,))\nC[0] = A[v, r]\nB[v, r] = C[0]", "A[v, r]", "B[v, r]"),
    ("C = T.match_buffer(A[v, 4:8], (4,))\nB[v, r] = C[1]", "A[v, 5]", "B[v, r]"),
    ("T.reads(A[0:16, r])\nB[v, r] = A[v, r]", "A[0:16, r]", "B[v, r]"),
    (
        'for j in range(4):\n    with T.sblock("inner"):\n        w = T.axis.spatial(4, j)\n        B[v, w] = A[w, r]',
        "A[0:4, r]",
        "B[v, 0:4]",
    ),
]


def make_script(body):
    return HEADER + textwrap.indent(body, " " * 12) + "\n"


def format_outer_regions(script):
    block = collect_blocks(parse_prim_func(script).body)[1]
    return tuple(" ".join(map(format_region, regions)) for regions in (block.reads, block.writes))


@pytest.mark.parametrize(("body", "reads", "writes"), CASES)
def test_omitted_regions_are_inferred(body, reads, writes):
    assert format_outer_regions(make_script(body)) == (reads, writes)


@pytest.mark.oracle
@pytest.mark.parametrize(("body", "reads", "writes"), CASES)
def test_inferred_regions_agree_with_tvm(body, reads, writes):
    printed = TVM.call("scripts.print_script", make_script(body))
    assert format_outer_regions(printed) == (reads, writes)
