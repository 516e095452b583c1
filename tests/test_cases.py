"""Runs every example of the rule docs and of `cases/`."""

from collections import Counter

import pytest

from ir_lsp.analysis.file_analyzer import FileAnalyzer
from ir_lsp.diagnostics.edits import apply_edits
from ir_lsp.diagnostics.message import render_diagnostic
from ir_lsp.project.source_database import SourceDatabase
from tests.documents import make_source
from tests.markdown_cases import collect_diagnostics, get_line_number, load_cases, make_underline, parse_case
from tests.oracle.client import ORACLES
from tests.oracle.rejections import find_reason_mismatch

CASES = load_cases()


def parametrize_cases(cases):
    return pytest.mark.parametrize("case", cases, ids=[case.name for case in cases])


def analyze_case(case):
    """Analyze each file of `case` in one source database, and return the diagnostics by file name."""
    database = SourceDatabase()
    for file in case.files:
        database.update_file(file.name, make_source(file.text, file.name))
    return {
        file.name: FileAnalyzer(case.options, database=database, name=file.name).analyze_file().diagnostics
        for file in case.files
    }


def assert_marks_match(file, diagnostics, related_spans):
    actual = [
        (
            get_line_number(diagnostic.span),
            diagnostic.severity.value,
            diagnostic.code,
            render_diagnostic(diagnostic).summary,
        )
        for diagnostic in diagnostics
    ]
    assert sorted(row[:3] for row in actual) == sorted(row[:3] for row in file.expected), (file.name, actual)
    for expected in file.expected:
        assert any(row[:3] == expected[:3] and expected.summary_fragment in row[3] for row in actual), actual
    assert file.related_lines <= set(map(get_line_number, related_spans))
    underlines = {make_underline("^", diagnostic.span) for diagnostic in diagnostics}
    assert file.underlines <= underlines | {make_underline("~", span) for span in related_spans}


def assert_fixes_resolve_diagnostics(file, diagnostics, options):
    code_counts = Counter(diagnostic.code for diagnostic in diagnostics)
    for fixable in (diagnostic for diagnostic in diagnostics if diagnostic.fix):
        remaining = collect_diagnostics(apply_edits(file.text, fixable.fix.edits), options)
        remaining_counts = Counter(diagnostic.code for diagnostic in remaining)
        assert remaining_counts <= code_counts - Counter([fixable.code]), f"after {fixable.fix.title}"


def check_case(case):
    diagnostics_by_file = analyze_case(case)
    all_diagnostics = [diagnostic for diagnostics in diagnostics_by_file.values() for diagnostic in diagnostics]
    spans = [location.span for diagnostic in all_diagnostics for location in diagnostic.locations if location.span]
    for file in case.files:
        diagnostics = diagnostics_by_file[file.name]
        assert_marks_match(file, diagnostics, [span for span in spans if span.line.file.name == file.name])
        assert_fixes_resolve_diagnostics(file, diagnostics, case.options)


@parametrize_cases(CASES)
def test_case_gets_exactly_its_marked_diagnostics(case):
    check_case(case)


MARKED_LINE = "x = 064  # error: [syntax-invalid-literal]"


@pytest.mark.parametrize(
    "lines",
    [
        [MARKED_LINE, "    ^^"],
        [MARKED_LINE, "   ^^^"],
        [MARKED_LINE, "    ~~~"],
        ["# file: a.py", "x = 064", "# file: b.py", "x = 64  # error: [syntax-invalid-literal]"],
    ],
    ids=["end column", "start column", "marker", "file"],
)
def test_incorrect_mark_fails_the_case(lines):
    check_case(parse_case("correct", [], [MARKED_LINE, "    ^^^"]))
    with pytest.raises(AssertionError):
        check_case(parse_case("incorrect", [], lines))


@pytest.mark.oracle
@parametrize_cases([case for case in CASES if case.uses_oracle and case.version in ORACLES])
def test_tvm_agrees(case):
    *imported_files, entry_point = case.files
    modules = {file.name: file.text for file in imported_files}
    error = ORACLES[case.version].run(entry_point.text, modules).error
    # Running the file does not apply the copy pass. `tests/patterns/test_copy_oracle.py` does.
    expects_error = any(mark.severity == "error" and not mark.code.startswith("copy-") for mark in case.expected)
    assert (error is not None) == expects_error, error
    if error:
        diagnostics = analyze_case(case)[error.module_path or entry_point.name]
        assert find_reason_mismatch(modules.get(error.module_path, entry_point.text), diagnostics, error) is None
