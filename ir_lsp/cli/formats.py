"""The output formats of `ir-lsp check`. Each turns one diagnostic into text."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ir_lsp.diagnostics import terminal
from ir_lsp.diagnostics.diagnostic import Fix
from ir_lsp.diagnostics.message import RenderedDiagnostic, escape_control_characters
from ir_lsp.diagnostics.rule import Severity
from ir_lsp.source.span import Span
from ir_lsp.workspace.discovery import make_absolute
from ir_lsp.workspace.paths import find_repository_root

_GITHUB_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.INFORMATION: "notice"}
_GITHUB_MESSAGE_ESCAPES = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_GITHUB_PROPERTY_ESCAPES = {**_GITHUB_MESSAGE_ESCAPES, ":": "%3A", ",": "%2C"}


class FormattedDiagnostic(NamedTuple):
    message: RenderedDiagnostic
    fix: Fix | None


def _format_json(diagnostic: FormattedDiagnostic, paint: terminal.StyleFunction) -> str:
    message, fix = diagnostic

    def serialize_span(span: Span) -> dict[str, object]:
        region = span.locate_range()
        return {
            **({} if span.line.file is message.span.line.file else {"path": span.line.file.name}),
            "cell": region.segment.cell,
            "start": {"line": region.line + 1, "column": region.column + 1},
            "end": {"line": region.end_line + 1, "column": region.end_column + 1},
        }

    record = {
        "path": message.span.line.file.name,
        **serialize_span(message.span),
        "code": message.code,
        "severity": message.severity.value,
        "message": message.summary,
        "detail": message.detail,
        "help": message.help,
        "related": [{**serialize_span(span), "message": label} for span, label in message.related if span],
        "excerpts": [
            {"title": excerpt.title, "text": excerpt.text, "marks": [mark._asdict() for mark in excerpt.labels]}
            for excerpt in message.excerpts
        ],
        "fix": fix
        and {
            "title": fix.title,
            "keepsMeaning": fix.is_safe,
            "edits": [{**serialize_span(edit.span), "text": edit.text} for edit in fix.edits],
        },
    }
    return json.dumps(record)


def _format_github(diagnostic: FormattedDiagnostic, paint: terminal.StyleFunction) -> str:
    message = diagnostic.message
    region = message.span.locate_range()
    properties: dict[str, object] = {"file": escape_control_characters(_format_repository_path(region.segment.name))}
    lines = [message.summary, *(label for _, label in message.related), message.help and f"help: {message.help}"]
    if region.segment.cell is not None:  # an annotation could only point into the notebook's JSON
        lines[0] = f"cell {region.segment.cell}, line {region.line + 1}: {message.summary}"
    else:
        properties |= {"line": region.line + 1, "endLine": region.end_line + 1}
        if region.line == region.end_line:  # GitHub accepts columns only for a single line
            properties |= {"col": region.column + 1, "endColumn": region.end_column + 1}
    properties["title"] = message.code
    property_list = ",".join(
        f"{key}={str(value).translate(str.maketrans(_GITHUB_PROPERTY_ESCAPES))}" for key, value in properties.items()
    )
    text = "\n".join(filter(None, lines)).translate(str.maketrans(_GITHUB_MESSAGE_ESCAPES))
    return f"::{_GITHUB_LEVELS[message.severity]} {property_list}::{text}"


def _format_repository_path(name: str) -> str:
    """Return `name` relative to the repository root, against which GitHub resolves annotations."""
    path = make_absolute(Path(name))
    path = path.parent.resolve() / path.name
    current_directory = Path.cwd()
    workspace = os.environ.get("GITHUB_WORKSPACE")  # a checkout has no `.git` if the runner has no git
    roots = (find_repository_root(current_directory), find_repository_root(path.parent), workspace, current_directory)
    root = next((root for root in roots if root and path.is_relative_to(root)), None)
    return path.relative_to(root).as_posix() if root else name


FORMATS: dict[str, Callable[[FormattedDiagnostic, terminal.StyleFunction], str]] = {
    "full": lambda diagnostic, paint: terminal.render_full(diagnostic.message, paint),
    "concise": lambda diagnostic, paint: terminal.render_concise(diagnostic.message, paint),
    "json": _format_json,
    "github": _format_github,
}
