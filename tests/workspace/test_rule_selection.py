import pytest

from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.diagnostics.rule import Rule, Severity
from ir_lsp.source.span import LogicalLine, Span
from ir_lsp.workspace.rule_selection import filter_diagnostics
from ir_lsp.workspace.settings import Settings
from tests.documents import make_file

CODE = "relax-matmul-reduction"


def filter_sample_diagnostic(statement="error", comment="", **settings):
    start = statement.index("error")
    diagnostic = Diagnostic(
        Rule(CODE, Severity.ERROR),
        Span(LogicalLine(make_file(statement + comment), statement, 0), start, start + 5),
        "",
    )
    return filter_diagnostics([diagnostic], Settings(**settings))


@pytest.mark.parametrize(
    ("settings", "is_reported"),
    [
        ({}, True),
        ({"select": ("tir",)}, False),
        ({"select": ("relax-",)}, True),
        ({"ignore": ("relax-matmul",)}, False),
        ({"ignore": ("relax-mat",)}, True),
        ({"select": (CODE,), "ignore": ("relax",)}, True),
        ({"select": (CODE,), "ignore": (CODE,)}, False),
    ],
)
def test_the_longest_selector_decides(settings, is_reported):
    assert bool(filter_sample_diagnostic(**settings)) is is_reported


def test_a_severity_can_be_changed():
    assert (
        filter_sample_diagnostic(severities=(("tir", Severity.ERROR), ("relax", Severity.WARNING)))[0].severity
        is Severity.WARNING
    )


@pytest.mark.parametrize(
    ("statement", "comment", "is_reported"),
    [
        ("error", f"  # ir-lsp: ignore[{CODE}]", False),
        ("error", "  # noqa # ir-lsp: ignore[tir, relax] since it's known", False),
        ("error", "  # ir-lsp: ignore", False),
        ("f(\n  error,\n)", "  # ir-lsp: ignore[relax]", False),
        ("f(\n  error,  # ir-lsp: ignore\n)", "", False),
        ("f(\n  error,\n  other,  # ir-lsp: ignore\n)", "", True),
        ("error", "  # ir-lsp: ignore[tir]", True),
        ("error", "  # ir-lsp: ignore[tir", True),
        ("error", "\n# ir-lsp: ignore", True),
        ('f(error, "# ir-lsp: ignore[relax]")', "", True),
    ],
)
def test_ignore_comments(statement, comment, is_reported):
    assert bool(filter_sample_diagnostic(statement, comment)) is is_reported
