"""Filters diagnostics and overrides their severities, by the settings and `# ir-lsp: ignore` comments."""

import re
from collections.abc import Iterable

from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.diagnostics.registry import matches_selector
from ir_lsp.source.span import Span
from ir_lsp.workspace.settings import Settings

# Strings are matched so that a `#` inside one starts no comment.
_STRING_OR_COMMENT = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|(#.*)""")
_IGNORE = re.compile(r"#\s*ir-lsp:\s*ignore(?:\s*\[([^\]]*)\]|\s*(?=#|$))")


def filter_diagnostics(diagnostics: Iterable[Diagnostic], settings: Settings) -> list[Diagnostic]:
    """Return the selected and unsuppressed `diagnostics`, with their configured severities, in source order."""
    selected = [
        _apply_severity_override(diagnostic, settings)
        for diagnostic in diagnostics
        if _is_selected(diagnostic.code, settings) and not _is_suppressed(diagnostic)
    ]
    return sorted(selected, key=lambda diagnostic: diagnostic.span.range)


def _is_selected(code: str, settings: Settings) -> bool:
    """Whether the longest selector that matches `code` is in `select`. On a tie, `ignore` takes precedence."""

    def get_longest_match_length(selectors: Iterable[str]) -> int:
        return max(
            (len(selector.removesuffix("-")) for selector in selectors if matches_selector(selector, code)), default=-1
        )

    return (0 if settings.select is None else get_longest_match_length(settings.select)) > get_longest_match_length(
        settings.ignore
    )


def _apply_severity_override(diagnostic: Diagnostic, settings: Settings) -> Diagnostic:
    for selector, severity in settings.severities:
        if matches_selector(selector, diagnostic.code):
            return diagnostic._replace(rule=diagnostic.rule._replace(severity=severity))
    return diagnostic


def _is_suppressed(diagnostic: Diagnostic) -> bool:
    """Whether an ignore comment is on the first line of `diagnostic`, or on the first or last line of its statement."""
    statement = diagnostic.span.line
    statement_range = Span(statement, 0, len(statement.text.rstrip())).locate_range()
    diagnostic_range = diagnostic.span.locate_range()
    lines = (
        {statement_range.line, statement_range.end_line, diagnostic_range.line}
        if statement_range.segment is diagnostic_range.segment
        else {diagnostic_range.line}
    )
    return any(
        _has_ignore_comment(diagnostic_range.segment.lines.get_line_text(line), diagnostic.code) for line in lines
    )


def _has_ignore_comment(line: str, code: str) -> bool:
    if "ir-lsp:" not in line:
        return False
    comment = "".join(_STRING_OR_COMMENT.findall(line))
    return any(
        match[1] is None or any(matches_selector(selector.strip(), code) for selector in match[1].split(","))
        for match in _IGNORE.finditer(comment)
    )
