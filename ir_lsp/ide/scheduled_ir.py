"""The IR of a function after a schedule step."""

from typing import NamedTuple

from ir_lsp.analysis.file_analyzer import Analysis
from ir_lsp.diagnostics.message import render_diagnostic
from ir_lsp.diagnostics.rule import Severity
from ir_lsp.evaluate.api import ApiValue
from ir_lsp.ide.block_names import collect_snapshots
from ir_lsp.ide.cursor import Cursor
from ir_lsp.source.span import Span

_UNKNOWN_RESULT = (
    "# The IR after this step is not known.\n"
    "# An earlier step failed, or the schedule depends on a value that is known only at run time.\n"
)


class ScheduledIR(NamedTuple):
    span: Span  # of the step's callee, such as `sch.split`
    text: str


def get_scheduled_ir(analysis: Analysis, offset: int) -> ScheduledIR | None:
    """Return the IR after the last step on the line at `offset`, or None without a step or a known result."""
    steps = collect_snapshots(_create_cursor(analysis, offset).entries)
    mutating_steps = [(span, snapshot) for span, snapshot in steps if not snapshot.is_query]
    for span, snapshot in mutating_steps[-1:] or steps[-1:]:
        text = snapshot.format_function()
        return None if text is None else ScheduledIR(span, text)
    return None


def describe_step(analysis: Analysis, offset: int) -> ScheduledIR | None:
    """Like `get_scheduled_ir`, but for a step without IR, return a comment that states the reason."""
    if known := get_scheduled_ir(analysis, offset):
        return known
    cursor = _create_cursor(analysis, offset)
    callee_spans = [
        entry.span
        for entry in cursor.entries
        if isinstance(entry.value, ApiValue) and entry.value.path.startswith("Schedule.")
    ]
    if not callee_spans:
        return None
    errors = [
        f"# {render_diagnostic(diagnostic).summary}\n"
        for diagnostic in analysis.diagnostics
        if diagnostic.span.line is cursor.line and diagnostic.severity is Severity.ERROR
    ]
    text = "".join(["# This step fails:\n", *errors]) if errors else _UNKNOWN_RESULT
    return ScheduledIR(max(callee_spans, key=lambda span: span.end), text)


def _create_cursor(analysis: Analysis, offset: int) -> Cursor:
    """Return a cursor at the first character from `offset` that is not a space or a tab."""
    while analysis.text[offset : offset + 1] in (" ", "\t"):
        offset += 1
    return Cursor(analysis, offset)
