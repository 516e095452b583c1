"""Renders diagnostics as text for a terminal."""

from collections.abc import Callable, Iterator

from ir_lsp.diagnostics.message import RenderedDiagnostic
from ir_lsp.diagnostics.snippet import SnippetLine, build_excerpt_snippet, build_source_snippet, format_location

type StyleFunction = Callable[[str, str], str]  # takes a key of `_ANSI_STYLES` and the text

_ANSI_STYLES = {"error": "1;31", "warning": "1;33", "information": "1;36", "frame": "1;34", "strong": "1"}


def apply_no_style(style: str, text: str) -> str:
    return text


def apply_ansi_style(style: str, text: str) -> str:
    return f"\x1b[{_ANSI_STYLES[style]}m{text}\x1b[0m"


def render_concise(message: RenderedDiagnostic, apply_style: StyleFunction = apply_no_style) -> str:
    return f"{format_location(message.span.locate_range())}: {_format_headline(message, apply_style)}"


def render_full(message: RenderedDiagnostic, apply_style: StyleFunction = apply_no_style) -> str:
    snippet = build_source_snippet(message)
    margin = " " * max(len(snippet_line.number) for snippet_line in snippet)

    def format_snippet_line(snippet_line: SnippetLine) -> str:
        if snippet_line.kind == "heading":
            return f"{margin}{apply_style('frame', '-->')} {snippet_line.text}"
        style = message.severity.value if snippet_line.kind == "primary" else "frame"
        text = snippet_line.text if snippet_line.kind == "code" else apply_style(style, snippet_line.text)
        return f"{apply_style('frame', f'{snippet_line.number:>{len(margin)}} |')} {text}".rstrip()

    def format_note(title: str, text: str) -> Iterator[str]:
        for index, line in enumerate(text.splitlines()):
            prefix = " " * (len(title) + 1) if index else apply_style("strong", title + ":")
            yield f"{margin} {apply_style('frame', '|' if index else '=')} {prefix} {line}".rstrip()

    location = format_location(message.span.locate_range())
    lines = [
        _format_headline(message, apply_style),
        f"{margin}{apply_style('frame', '-->')} {location}",
        *map(format_snippet_line, snippet),
    ]
    lines += format_note("note", "\n".join(label for span, label in message.related if span is None))
    lines += format_note("note", message.detail)
    for excerpt in message.excerpts:
        lines += [*format_note("note", excerpt.title), *map(format_snippet_line, build_excerpt_snippet(excerpt))]
    return "\n".join([*lines, *format_note("help", message.help), ""])


def render_body(message: RenderedDiagnostic) -> str:
    """Return the output of `render_full` without the file and position, for a plain-text hover."""
    headline, _, *rest = render_full(message).split("\n")
    return "\n".join([headline, *rest]).rstrip()


def _format_headline(message: RenderedDiagnostic, apply_style: StyleFunction) -> str:
    label = apply_style(message.severity.value, f"{message.severity.value}[{message.code}]")
    return label if message.summary == message.code else label + apply_style("strong", f": {message.summary}")
