"""The statement and function caches change no result, and an edit re-evaluates only the affected statements."""

import contextlib
import random

import pytest

from ir_lsp.analysis.file_analyzer import FileAnalyzer
from ir_lsp.analysis.options import AnalysisOptions
from ir_lsp.dialects.relax import script
from ir_lsp.evaluate.semantic_index import EntryKind
from ir_lsp.libraries.tvm.versions import parse_release
from tests.analysis.edits import apply_random_edit, assert_valid_diagnostics, collect_visible_results
from tests.relax.programs import PROGRAMS, mutate_program

OPTIONS = AnalysisOptions(release=parse_release("0.27"))


def summarize_analysis(analysis):
    uses = [use for use in analysis.semantic_index if use.kind is EntryKind.USE]
    fixes = [
        [(span.range[1:], text) for span, text in diagnostic.fix.edits]
        for diagnostic in analysis.diagnostics
        if diagnostic.fix
    ]
    return (
        collect_visible_results(analysis),
        fixes,
        {(use.span.range[1:], use.definition and use.definition.range[1:]) for use in uses},
    )


@pytest.mark.parametrize("seed", range(4))
def test_incremental_analysis_equals_full_analysis(seed):
    generator = random.Random(seed)
    original = text = PROGRAMS[seed % len(PROGRAMS)]
    analyzer = FileAnalyzer(OPTIONS, builds_index=True)
    for step in range(20):
        analysis = analyzer.analyze_text(text)
        assert_valid_diagnostics(analysis)
        assert summarize_analysis(analysis) == summarize_analysis(
            FileAnalyzer(OPTIONS, builds_index=True).analyze_text(text)
        ), text
        text = original if step % 4 == 3 else generator.choice([mutate_program, apply_random_edit])(text, generator)


def test_cancelled_analysis_keeps_caches_valid():
    class Cancelled(BaseException):
        pass

    text = PROGRAMS[0]
    changed = text.replace("WIDTH = 8", "WIDTH = 9")
    for checkpoint_count in range(1, 40, 6):
        analyzer = FileAnalyzer(OPTIONS, builds_index=True)
        analyzer.analyze_text(text)
        remaining = iter(range(checkpoint_count))

        def check_cancellation(offset, remaining=remaining):
            if next(remaining, None) is None:
                raise Cancelled

        with contextlib.suppress(Cancelled):
            analyzer.analyze_text(changed, check_cancellation)
        assert summarize_analysis(analyzer.analyze_text(text)) == summarize_analysis(
            FileAnalyzer(OPTIONS, builds_index=True).analyze_text(text)
        )


@pytest.fixture
def list_reevaluated_names(monkeypatch):
    """A function that replaces `old` with `new` in the first program, and returns the re-evaluated names."""

    def apply_edit(old, new):
        analyzer = FileAnalyzer(OPTIONS, builds_index=True)
        analyzer.analyze_text(PROGRAMS[0])
        names, assign = [], script.assign_name
        monkeypatch.setattr(script, "assign_name", lambda *args: names.append(args[1]) or assign(*args))
        assert old in PROGRAMS[0]
        analyzer.analyze_text(PROGRAMS[0].replace(old, new))
        return names

    return apply_edit


def test_type_preserving_edit_reevaluates_only_direct_users(list_reevaluated_names):
    assert list_reevaluated_names("bias = weights[1]", "bias = weights[ 1]") == ["bias", "shifted"]


def test_inserted_line_reevaluates_no_other_binding(list_reevaluated_names):
    assert list_reevaluated_names("            total =", "            extra = R.exp(x)\n            total =") == [
        "extra"
    ]


def test_prim_func_signature_edit_reevaluates_only_its_calls(list_reevaluated_names):
    assert list_reevaluated_names("factor: T.float32,", "factor:  T.float32,") == ["scaled"]


def test_prim_func_body_edit_reevaluates_no_binding(list_reevaluated_names):
    assert list_reevaluated_names("T.float32(0)", "T.float32(1)") == []
