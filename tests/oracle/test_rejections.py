import pytest

from ir_lsp.diagnostics.registry import RULES_DIRECTORY
from tests.documents import analyze_text
from tests.oracle.client import TvmError
from tests.oracle.rejections import PATTERNS_BY_CODE, find_reason_mismatch

SOURCE = """from tvm.script import relax as R
@R.function
def main(x: R.Tensor((2,), "float32")):
    y = R.exp(x)
    return undefined
print(main)
"""


@pytest.mark.parametrize(
    ("message", "line", "expected"),
    [
        ("Undefined variable: undefined", 5, None),
        ("Undefined variable: undefined", 2, None),
        ("Undefined variable: undefined", 4, "TVM reports lines [4], and name-undefined lines [5]"),
        ("No module named 'x'", 5, "rejections.toml has no match for ['name-undefined'] in Error: No module named 'x'"),
    ],
)
def test_the_exception_and_the_line_must_both_agree(message, line, expected):
    error = TvmError("Error", message, lines=[line])
    assert find_reason_mismatch(SOURCE, analyze_text(SOURCE).diagnostics, error) == expected


def test_the_table_names_only_documented_rules():
    documentation = "".join(path.read_text("utf-8") for path in RULES_DIRECTORY.glob("*.md"))
    assert [code for code in PATTERNS_BY_CODE if f"## {code}\n" not in documentation] == []
