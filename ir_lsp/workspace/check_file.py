"""Analyzes a file and selects its diagnostics. An exception in the analysis becomes a diagnostic."""

from collections.abc import Callable, Sequence
from typing import NamedTuple
lazy import logging

from ir_lsp.analysis.file_analyzer import Analysis, FileAnalyzer
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.diagnostics.rule import Rule
from ir_lsp.source.file import File
from ir_lsp.source.source_text import SourceText
from ir_lsp.source.span import LogicalLine, Span
from ir_lsp.workspace.file_reader import MAX_FILE_SIZE, TOO_LARGE_MESSAGE
from ir_lsp.workspace.rule_selection import filter_diagnostics
from ir_lsp.workspace.settings import Settings


class CheckResult(NamedTuple):
    analysis: Analysis | None  # None if the file was not analyzed; the only diagnostic then states the reason
    diagnostics: Sequence[Diagnostic]


def check_file(
    analyzer: FileAnalyzer,
    program: SourceText,
    settings: Settings,
    checkpoint: Callable[[int], None] = lambda offset: None,
) -> CheckResult:
    analyzer.set_source(program)
    if len(program.text) > MAX_FILE_SIZE:
        return _make_unchecked_result(analyzer.file, rules.ANALYSIS_FILE_TOO_LARGE, TOO_LARGE_MESSAGE)
    try:
        analysis = analyzer.analyze_file(checkpoint)
    except Exception as error:
        analyzer.discard_caches()
        logging.getLogger(__name__).exception("internal error in %r", program.segments[0].name)
        return _make_unchecked_result(
            analyzer.file,
            rules.ANALYSIS_INTERNAL_ERROR,
            f"ir-lsp failed with {type(error).__name__}, which it has logged",
        )
    return CheckResult(analysis, filter_diagnostics(analysis.diagnostics, settings))


def _make_unchecked_result(file: File, rule: Rule, reason: str) -> CheckResult:
    start = Span(LogicalLine(file, "", 0), 0, 0)
    return CheckResult(None, [Diagnostic(rule, start, f"this file is not checked: {reason}")])
