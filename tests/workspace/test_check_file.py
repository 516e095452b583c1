from ir_lsp.analysis.file_analyzer import FileAnalyzer
from ir_lsp.analysis.options import AnalysisOptions
from ir_lsp.diagnostics.rule import Severity
from ir_lsp.source.line_index import LineIndex
from ir_lsp.source.source_text import make_script_source
from ir_lsp.workspace.check_file import check_file
from ir_lsp.workspace.settings import Settings


def test_a_failure_of_the_whole_analysis_is_logged_and_shown(monkeypatch, caplog):
    monkeypatch.setattr(FileAnalyzer, "analyze_file", lambda *arguments: 1 / 0)
    analysis, (notice,) = check_file(
        FileAnalyzer(AnalysisOptions()), make_script_source("a.py", LineIndex("")), Settings()
    )
    assert (analysis, notice.code, notice.severity) == (None, "analysis-internal-error", Severity.INFORMATION)
    assert "a.py" in caplog.text and "ZeroDivisionError" in caplog.text
