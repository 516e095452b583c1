import pytest

from ir_lsp.ide.api_docs import load_summaries
from ir_lsp.ide.hover import compute_hover
from ir_lsp.ide.inlay_hints import compute_inlay_hints
from ir_lsp.ide.outline import build_outline
from ir_lsp.ide.scheduled_ir import describe_step, get_scheduled_ir
from ir_lsp.libraries.api import get_api
from ir_lsp.libraries.release import VersionRange
from ir_lsp.libraries.tvm.library import TVM
from tests.documents import analyze_text
from tests.ide.programs import GEMM, create_cursor_at


@pytest.mark.parametrize(
    ("marked", "parts"),
    [
        ("R.nn.relu(hid$den)", ['R.Tensor((64, 16), "float32")']),
        ("R.nn.re$lu(hidden)", ["R.nn.relu(data", "max(x, 0)", 'R.Tensor((64, 16), "float32")']),
        ("$X[vi, vk]", ["(64, 32)", "float32"]),
        ("X[vi, v$k]", ["vk", "32"]),
        ("range(SI$ZE)", ["64"]),
        ("sch.bind(ou$ter", ["extent 8", "sch.split"]),
        ("sch.spl$it(", ["Schedule.split(loop", "i_0, i_1"]),
    ],
)
def test_hover(marked, parts):
    text = "\n".join(
        section.code + section.documentation for section in compute_hover(create_cursor_at(marked)).sections
    )
    assert all(part in text for part in parts), text


@pytest.mark.parametrize("marked", ["SI$ZE = 64", "l$en(str", "import t$vm", 'T.axis.remap("S$SR"'])
def test_no_hover(marked):
    assert compute_hover(create_cursor_at(marked)) is None


def test_every_documented_api_path_exists():
    api = get_api(TVM, VersionRange((0, 19), (0, 27)))
    assert [path for path in load_summaries() if api.find_symbol(path) is None] == []


def test_inlay_hint_is_at_the_end_of_the_name():
    labels = dict(compute_inlay_hints(analyze_text(GEMM), 0, len(GEMM)))
    assert labels[GEMM.index("y = R.nn") + 1] == ': R.Tensor((64, 16), "float32")'


def test_outline():
    def get_name_tree(symbols):
        return {symbol.name: get_name_tree(symbol.children) for symbol in symbols}

    assert get_name_tree(build_outline(analyze_text(GEMM))) == {
        "Net": {"gemm": {"product": {}, "bias": {}}, "main": {}}
    }


def test_scheduled_ir_is_the_function_after_the_step():
    analysis = analyze_text(GEMM)
    before, after = (get_scheduled_ir(analysis, GEMM.index(line)).text for line in ("rows, columns", "sch.bind"))
    assert "T.grid(64, 16, 32)" in before
    assert 'thread="blockIdx.x"' in after
    assert "X_shared" in after
    assert get_scheduled_ir(analysis, GEMM.index("total =")) is None


@pytest.mark.parametrize(
    ("step", "expected_text"),
    [
        ("sch.parallel(depth)", "# This step fails:\n# cannot run loop"),
        ("sch.split(inner, factor=2)", "# This step fails:\n"),
        ("sch.split(inner, factors=unknown_factors())", "# The IR after this step is not known."),
        ("sch.fuse(inner, outer); pass\nsch.unroll(inner)", "# The IR after this step is not known."),
    ],
)
def test_a_step_without_ir_gives_the_reason(step, expected_text):
    text = f"from user_module import unknown_factors\n{GEMM}{step}"
    assert describe_step(analyze_text(text), len(text)).text.startswith(expected_text)
    assert describe_step(analyze_text(text), text.index("total =")) is None
