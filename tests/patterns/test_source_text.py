"""The copy and codegen passes depend on values and on the syntax tree, never on comments or docstrings."""

import pytest

from tests.documents import analyze_text
from tests.patterns.support import IMPORTS, get_codes
from tests.patterns.test_copy import build_program

# Nonlinear unless a pass simplifies the index first.
COPY = "import tvm\n" + build_program("B[i * 8 + j] = B[(i * 8 + j) % 64]")
FUSION = f"""{IMPORTS}
pattern = is_op("relax.exp")(wildcard())
<text>
patterns = [("cublas.matmul", pattern)]
tvm.relax.transform.FuseOpsByPattern(patterns)
"""
NON_CODE_FORMATS = ["# TODO: try {}", "'''{}'''", "def helper():\n    '''{}'''", "x = print(  # {}\n)"]


@pytest.mark.parametrize("template", NON_CODE_FORMATS)
@pytest.mark.parametrize("text", ["Simplify()", "FlattenBuffer()", "tir.add_lower_pass"])
def test_pass_name_in_comment_or_docstring_keeps_error(template, text):
    assert get_codes(analyze_text(f"{COPY}{template.format(text)}\n", "0.19")) == ["copy-nonlinear-index"]


@pytest.mark.parametrize("template", NON_CODE_FORMATS)
@pytest.mark.parametrize("text", ["LowerOpaqueBlock()", 'InjectCopyIntrin("burst", print)'])
def test_pass_name_in_comment_or_docstring_adds_no_error(template, text):
    thread_loop = build_program("B[i] = B[i]", 'for i in T.thread_binding(4, "threadIdx.x"):')
    other_key = build_program("B[i] = B[i * j]", key='"pragma_burst"')
    source = thread_loop + other_key
    assert not analyze_text(f"{source}{template.format(text)}\n", "0.19").diagnostics
    assert len(analyze_text(f"{source}import fork\nfork.{text}\n", "0.19").diagnostics) == 1


@pytest.mark.parametrize(
    "code",
    [
        "tvm.tir.transform.Simplify ()",
        "from tvm.tir.transform import FlattenBuffer as flatten\nflatten()",
        "import fork\nfork.passes.Simplify()",
        "import fork\nfork.\N{FULLWIDTH LATIN CAPITAL LETTER S}implify()",
        "if False:\n    tvm.tir.transform.Simplify()",
        'tvm.transform.PassContext(config={"tir.add_" + "lower_pass": []})',
        'if False:\n    config = {"tir.add_lower_pass": []}',
    ],
)
def test_pass_in_code_simplifies_index(code):
    assert not analyze_text(f"{COPY}{code}\n", "0.19").diagnostics


def test_computed_pragma_key_marks_copy_region():
    text = build_program("B[i] = B[i * j]", key='"prag" + "ma_dma" + "_copy"')
    assert get_codes(analyze_text(text, "0.19")) == ["copy-nonlinear-index"]


def test_computed_attribute_key_marks_composite_function():
    text = f"""{IMPORTS}
KEY = "Compo" + "site"
@R.function
def f(x: R.Tensor((8, 8), "float32")):
    R.func_attr({{KEY: "cublas.matmul"}})
    return R.exp(x)
"""
    assert get_codes(analyze_text(text)) == ["codegen-pattern-mismatch"]


@pytest.mark.parametrize("template", NON_CODE_FORMATS)
def test_fused_name_is_reported_on_its_literal(template):
    text = FUSION.replace("<text>", template.format('"cublas.matmul"')).replace("pattern)]", "pattern)]  # Composite")
    (diagnostic,) = analyze_text(text).diagnostics
    assert diagnostic.span.text == '"cublas.matmul"'
    assert diagnostic.span.line.text.startswith("patterns = ")


def test_branch_swap_fix_preserves_comments():
    store = "B[i] = T.Select(  # i < 2\n i < 2,  # padding\n T.float32(0), B[i])"
    (diagnostic,) = analyze_text(build_program(store), "0.19").diagnostics
    edits = [(edit.span.text, edit.text) for edit in diagnostic.fix.edits]
    assert edits == [("i < 2", "i >= 2"), ("T.float32(0)", "B[i]"), ("B[i]", "T.float32(0)")]
