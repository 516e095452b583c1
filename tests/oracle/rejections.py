"""Checks that TVM rejected a program for the reason that a diagnostic gives: by its exception, and by its line."""

import ast
import re
import tomllib
from pathlib import Path

from ir_lsp.diagnostics.rule import Severity
from tests.markdown_cases import get_line_number

PATTERNS_BY_CODE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def matches_rule(error, code):
    """Return whether the `TvmError` is one of those by which TVM rejects a violation of the rule `code`."""
    description = f"{error.class_name}: {error.message}"
    return any(re.search(pattern, description, re.DOTALL) for pattern in PATTERNS_BY_CODE.get(code, ()))


def _get_statement_lines(source, error_lines):
    """Widen `error_lines` to the statements that start there: TVM may report a whole function, `if` or call."""
    try:
        statements = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.stmt)]
    except SyntaxError:
        statements = []
    statement_lines = set(error_lines)
    for statement in statements:
        start_lines = {node.lineno for node in (statement, *getattr(statement, "decorator_list", ()))}
        if start_lines.intersection(error_lines):
            statement_lines.update(range(min(start_lines), statement.end_lineno + 1))
    return statement_lines


def find_reason_mismatch(source, diagnostics, error, line_offset=0):
    """Return None if one error of `diagnostics` agrees with the `TvmError` in kind and line; otherwise a description.

    `line_offset` is the number of lines at the start of `source` that TVM did not parse.
    """
    errors = [diagnostic for diagnostic in diagnostics if diagnostic.severity is Severity.ERROR]
    candidates = [diagnostic for diagnostic in errors if matches_rule(error, diagnostic.code)]
    if not candidates:
        codes = sorted({diagnostic.code for diagnostic in errors})
        return f"rejections.toml has no match for {codes} in {error.class_name}: {error.message}"
    spans = [span for item in candidates for span in (item.span, *(related.span for related in item.locations)) if span]
    reported_lines = {get_line_number(span) for span in spans}
    error_lines = [line + line_offset for line in error.lines]
    if reported_lines.isdisjoint(_get_statement_lines(source, error_lines)):
        return f"TVM reports lines {error_lines}, and {candidates[0].code} lines {sorted(reported_lines)}"
    return None
