"""Completion and signature help on a header line that does not parse yet."""

import pytest

from ir_lsp.ide.completion import compute_completions
from ir_lsp.ide.signature_help import compute_signature_help
from tests.ide.programs import create_marked_cursor

IMPORTS = "from tvm.script import ir as I, relax as R, tirx as T\n"
DECORATOR = "@T.prim_func(s_tir=True)\n"
KERNEL = DECORATOR + 'def f(A: T.Buffer((4,), "float32")):\n'
MODULE = "@I.ir_module\nclass Module:\n    @R.function\n"
FUNCTION = '@R.function\ndef f(x: R.Tensor((4,), "float32")):\n'

# `{}` is replaced with the incomplete expression.
TIR_HEADERS = [
    DECORATOR + "def f(A: {}",
    DECORATOR + "def f(A: {})",
    DECORATOR + "def f(A: {}):",
    DECORATOR + "def f(A: T.handle, B: {}):\n    pass",
    DECORATOR + "def f(\n    A: T.handle,\n    B: {}",
    DECORATOR + "def f(A: T.handle) -> {}",
    "@{}",
    *(KERNEL + f"    {header} {{}}" for header in ("if", "while", "with", "for i in", "assert", "if A[0] > 0 and")),
    KERNEL + "    if {}:\n        A[0] = 1.0",
    KERNEL + "    if A[0] > 0:\n        A[0] = 1.0\n    elif {}",
    "def build():\n    from tvm.script import tirx as T\n    @T.prim_func\n    def f(A: {}",
]
RELAX_HEADERS = [
    MODULE + "    def main(x: {}",
    MODULE + "    def main(x: {}):\n        return x",
    MODULE + "    def main(x: R.Tensor) -> {}",
    FUNCTION + "    if {}",
    FUNCTION + "    with {}",
]
CASES = [(header, "T", "Buffer") for header in TIR_HEADERS] + [(header, "R", "Tensor") for header in RELAX_HEADERS]


@pytest.mark.parametrize("suffix", ["", "\n\n\nsize = 1\n"])
@pytest.mark.parametrize(("header", "namespace", "member"), CASES)
def test_members_signatures_and_dtypes_are_offered(header, namespace, member, suffix):
    def create_cursor(expression):
        imports = "" if "import" in header else IMPORTS
        return create_marked_cursor(imports + header.format(expression) + suffix)

    assert member in {item.text for item in compute_completions(create_cursor(f"{namespace}.$")).items}
    assert compute_signature_help(create_cursor(f"{namespace}.{member}((4,), $")).active == 1
    assert "float32" in {
        item.text for item in compute_completions(create_cursor(f'{namespace}.{member}((4,), "$')).items
    }


@pytest.mark.parametrize(
    "text",
    [
        "import tvm.script\nimport tilelang.language as T\n@T.prim_func\ndef f(A: T.$",
        IMPORTS + "def build(T):\n    if T.$",
        IMPORTS + KERNEL + "    if A[0].T.$",
    ],
)
def test_a_name_with_another_binding_has_no_completions(text):
    assert compute_completions(create_marked_cursor(text)).items == []
