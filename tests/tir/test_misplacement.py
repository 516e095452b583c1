"""The help of `tir-misplaced`, and the program that results from following it."""

import pytest

from tests.documents import analyze_text

HEADER = """\
from tvm.script import tirx as T
@T.prim_func(s_tir=True)
def main(X: T.Buffer((5, 9), "float32"), S: T.Buffer((5,), "float32")):
    for r in range(5):
"""
CASES = {
    "it uses c, so move the loop outside the block": (
        """\
        with T.sblock("sum"):
            vr = T.axis.spatial(5, r)
            for c in range(9):
                vc = T.axis.reduce(9, c)
                S[vr] = S[vr] + X[vr, vc]
        """,
        """\
        for c in range(9):
            with T.sblock("sum"):
                vr = T.axis.spatial(5, r)
                vc = T.axis.reduce(9, c)
                S[vr] = S[vr] + X[vr, vc]
        """,
    ),
    "it uses c, so open another block inside the loop": (
        """\
        with T.sblock("sum"):
            vr = T.axis.spatial(5, r)
            S[vr] = 0.0
            for c in range(9):
                vc = T.axis.reduce(9, c)
                S[vr] = S[vr] + X[vr, vc]
        """,
        """\
        with T.sblock("sum"):
            vr = T.axis.spatial(5, r)
            S[vr] = 0.0
            for c in range(9):
                with T.sblock("update"):
                    vc = T.axis.reduce(9, c)
                    S[vr] = S[vr] + X[vr, vc]
        """,
    ),
    "it uses k, so open another block inside the loop": (  # the loop's extent depends on an axis
        """\
        with T.sblock("sum"):
            vr = T.axis.spatial(5, r)
            for k in range(vr):
                vk = T.axis.reduce(9, k)
                S[vr] = S[vr] + X[vr, vk]
        """,
        """\
        with T.sblock("sum"):
            vr = T.axis.spatial(5, r)
            for k in range(vr):
                with T.sblock("update"):
                    vk = T.axis.reduce(9, k)
                    S[vr] = S[vr] + X[vr, vk]
        """,
    ),
    "move it above the loop": (
        """\
        with T.sblock("sum"):
            for c in range(9):
                vr = T.axis.spatial(5, r)
                S[vr] = S[vr] + X[vr, c]
        """,
        """\
        with T.sblock("sum"):
            vr = T.axis.spatial(5, r)
            for c in range(9):
                S[vr] = S[vr] + X[vr, c]
        """,
    ),
    "rewrite it without row, and move it above the if": (
        """\
        with T.sblock("fill"):
            if S[0] > 0.0:
                row = T.meta_var(4 - r)
                vr = T.axis.spatial(5, row)
                S[vr] = 0.0
        """,
        """\
        with T.sblock("fill"):
            vr = T.axis.spatial(5, 4 - r)
            if S[0] > 0.0:
                S[vr] = 0.0
        """,
    ),
}


@pytest.mark.parametrize("expected_help", CASES)
def test_applying_help_yields_valid_kernel(expected_help):
    invalid_body, corrected_body = CASES[expected_help]
    (diagnostic,) = analyze_text(HEADER + invalid_body).diagnostics
    assert diagnostic.code == "tir-misplaced"
    assert diagnostic.help.startswith(expected_help)
    assert not analyze_text(HEADER + corrected_body).diagnostics
