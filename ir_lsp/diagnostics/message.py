"""The escaped text of a diagnostic at one render level. Every output format is built from it."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from ir_lsp.diagnostics.diagnostic import Diagnostic, Excerpt
from ir_lsp.diagnostics.rule import Severity
from ir_lsp.diagnostics.text import RelatedLocation, iter_text_parts
from ir_lsp.source.span import Span

_MAX_END_LENGTH = 300  # characters kept at each end of a long line


class RenderLevel(Enum):
    DETAIL = "detail"
    FAST = "fast"  # the summary only
    NONE = "none"  # the code only


class RelatedInformation(NamedTuple):
    span: Span | None
    label: str  # `Block#0 "C": reduces over vk`


class RenderedLabel(NamedTuple):
    start: int
    end: int
    label: str


class RenderedExcerpt(NamedTuple):
    title: str
    text: str
    labels: Sequence[RenderedLabel]


class RenderedDiagnostic(NamedTuple):
    code: str
    severity: Severity
    span: Span
    summary: str
    detail: str = ""
    related: Sequence[RelatedInformation] = ()
    excerpts: Sequence[RenderedExcerpt] = ()
    help: str = ""


def render_diagnostic(diagnostic: Diagnostic, level: RenderLevel = RenderLevel.DETAIL) -> RenderedDiagnostic:
    """Number the locations, escape control characters, truncate long lines, and omit what `level` excludes."""
    code, severity, span, locations = diagnostic.code, diagnostic.severity, diagnostic.span, diagnostic.locations
    if level is RenderLevel.NONE:
        return RenderedDiagnostic(code, severity, span, code)
    summary = _format_line(diagnostic.summary)
    if level is RenderLevel.FAST:
        return RenderedDiagnostic(code, severity, span, summary)
    return RenderedDiagnostic(
        code,
        severity,
        span,
        summary,
        _format_lines(diagnostic.detail),
        [_render_location(location, index) for index, location in enumerate(locations)],
        [_render_excerpt(excerpt, locations) for excerpt in diagnostic.excerpts],
        _format_lines(diagnostic.help or (diagnostic.fix.title if diagnostic.fix else "")),
    )


def escape_control_characters(text: str) -> str:
    """Return `text` as one line, with each non-printable character replaced by its Python escape sequence."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def _format_line(line: str) -> str:
    """Escape `line`, and elide its middle if it is long: a message may quote an expression of any length."""
    line = escape_control_characters(line)
    return line if len(line) <= 2 * _MAX_END_LENGTH else f"{line[:_MAX_END_LENGTH]} ... {line[-_MAX_END_LENGTH:]}"


def _format_lines(text: str) -> str:
    return "\n".join(map(_format_line, text.split("\n")))


def _format_label(location: RelatedLocation, index: int) -> str:
    return f"{location.kind}#{index} {location.name}".strip()


def _render_location(location: RelatedLocation, index: int) -> RelatedInformation:
    label = _format_label(location, index) + (location.role and f": {location.role}")
    return RelatedInformation(location.span, escape_control_characters(label))


def _render_excerpt(excerpt: Excerpt, locations: Sequence[RelatedLocation]) -> RenderedExcerpt:
    def format_part(part: str | RelatedLocation) -> str:
        if isinstance(part, str):
            return part
        # Of several equal locations, the interpolated object determines the index.
        identical = (index for index, location in enumerate(locations) if location is part)
        return _format_label(part, next(identical, locations.index(part)))

    labels = [
        RenderedLabel(start, end, escape_control_characters("".join(map(format_part, iter_text_parts(label)))))
        for start, end, label in excerpt.labels
    ]
    return RenderedExcerpt(escape_control_characters(excerpt.title), excerpt.text, labels)
