"""The fixes for Python operators and numbers, which are derived from the syntax of the expression."""

import pytest

from tests.relax.operators.programs import check_calls


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("f32[2] * 2", [("2", 'R.const(2, "float32")')]),
        ("-1.5 + f32[2]", [("-1.5", 'R.const(-1.5, "float32")')]),
        ("(f32[2] <  # limit\n        3)", [("3", 'R.const(3, "float32")')]),
        ("R.add(i32[2], 1.5)", None),
        ("2 * 3 * f32[2]", None),
        ("f32[2,2] @ p1", [("p1 @ p1", "R.matmul(p1, p1)")]),
        ("~i32[2]", [("~p1", "R.bitwise_not(p1)")]),
        ("(f32[2,2] @  # weight\n        p1)", None),
        ("f32[2,2] @ R.abs(p1)", None),
    ],
)
def test_fix_edits_only_literals_and_names(call, expected):
    [error], _ = check_calls([call], "0.25")
    assert (error.fix and [(edit.span.text, edit.text) for edit in error.fix.edits]) == expected
