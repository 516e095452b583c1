"""After any edit: no crash, no range outside the document, and the results of a fresh analysis."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ir_lsp.analysis.file_analyzer import FileAnalyzer
from ir_lsp.analysis.options import AnalysisOptions
from ir_lsp.libraries.tvm.versions import parse_release
from tests.analysis.edits import assert_valid_diagnostics, check_edits, run_all_ide_queries
from tests.ide.programs import GEMM
from tests.markdown_cases import load_cases

SAMPLE = random.Random(0).sample(load_cases(), 40)


@pytest.mark.parametrize("case", SAMPLE, ids=[case.name for case in SAMPLE])
def test_random_edits(case):
    check_edits(case.text, case.options, random.Random(case.name), 6)


def test_many_edits_of_one_program():
    check_edits(GEMM, AnalysisOptions(), random.Random(0), 60)


@pytest.mark.parametrize(
    ("line", "marked"),
    [
        ("from tvm import ﬁelax", "ﬁelax"),
        ("import tvm.script.ﬁr", "ﬁr"),
        ("tvm.script.ﬁr", "ﬁr"),
        ("tvm.script.relax.nn.relu(ﬁeld=1)", "ﬁeld"),
    ],
)
def test_name_with_different_normalized_length(line, marked):
    text = f"import tvm.script\n{line}"
    assert [
        d.span.text for d in FileAnalyzer(AnalysisOptions(parse_release("0.27"))).analyze_text(text).diagnostics
    ] == [marked]


def test_a_case_under_a_broken_header():
    analysis = FileAnalyzer(AnalysisOptions()).analyze_text("import tvm.script\nmatc x:\n    case 1:\n        pass\n")
    assert [diagnostic.code.partition("-")[0] for diagnostic in analysis.diagnostics] == ["syntax"]


def test_every_prefix():
    document = FileAnalyzer(AnalysisOptions(), builds_index=True)
    for length in range(len(GEMM)):
        analysis = document.analyze_text(GEMM[:length])
        assert_valid_diagnostics(analysis)
        run_all_ide_queries(analysis, length)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(
    st.integers(0, len(GEMM)), st.integers(0, 20), st.text(max_size=20) | st.binary().map(lambda b: b.decode("latin-1"))
)
def test_any_text_anywhere(offset, removed, inserted):
    assert_valid_diagnostics(
        FileAnalyzer(AnalysisOptions()).analyze_text(GEMM[:offset] + inserted + GEMM[offset + removed :])
    )
