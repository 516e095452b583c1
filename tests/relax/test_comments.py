"""Comments, and words that only resemble a keyword, change no diagnostic of a Relax function."""

import pytest

from tests.documents import analyze_text
from tests.relax.programs import HEADER

SIGNATURE = '@R.function\ndef main(x: R.Tensor((4,), "float32")):\n'


def collect_results(body):
    """Return the code, the source text and the presence of a fix for each diagnostic of a function with `body`."""
    diagnostics = analyze_text(HEADER + "from library import log\n" + SIGNATURE + body).diagnostics
    return [(diagnostic.code, diagnostic.span.text, diagnostic.fix is not None) for diagnostic in diagnostics]


@pytest.mark.parametrize(
    ("body", "comment", "expected"),
    [
        ("    log(x)COMMENT\n    R.print(x)\n    return x", "no attr", [("relax-impure-call", "R.print(x)", True)]),
        (
            "    y: R.Tensor((COMMENT\n        'n')) = x\n    return x",
            "rows",
            [("relax-type", "'n'", True)],
        ),
    ],
    ids=["attribute", "parentheses"],
)
def test_comment_changes_no_diagnostic(body, comment, expected):
    assert collect_results(body.replace("COMMENT", "")) == expected
    assert collect_results(body.replace("COMMENT", f"  # {comment}")) == expected


def test_undefined_dimension_is_not_located_in_comment():
    text = HEADER + SIGNATURE + '    n = T.int64()\n    return R.zeros(  # n rows\n        (n,), "float32")'
    (diagnostic,) = analyze_text(text).diagnostics
    span = diagnostic.span
    assert diagnostic.code == "relax-undefined-dimension"
    assert span.line.text[span.start - 1 : span.end + 1] == "(n,"


def test_name_that_starts_with_return_is_not_a_return():
    assert [code for code, _, _ in collect_results("    returned = y = x")] == ["relax-return", "relax-statement"]


def test_failed_func_attr_disables_purity_check():
    assert collect_results("    R.func_attr(log)\n    R.print(x)\n    return x") == []
