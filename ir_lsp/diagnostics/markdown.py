"""Renders diagnostics as Markdown for a hover. All user-controlled text is escaped."""

import html
import re
from collections.abc import Sequence

from ir_lsp.diagnostics.message import RenderedDiagnostic, RenderedExcerpt, escape_control_characters
from ir_lsp.diagnostics.snippet import SnippetLine, build_excerpt_snippet, build_source_snippet

# Only what could start markup is escaped, since Neovim shows the backslashes: `k_0 * 2 < n[0]` needs none.
_MARKUP = re.compile(
    r"""[\\`~|$]
      | (?<!\ )\* | \*(?!\ )
      | (?<![^\W_])_ | _(?![^\W_])
      | <(?=[^\s=]) | &(?=\#?\w+;)
      | (?<=\])[(:] | :(?=//) | (?<=www)\. | @(?=\S)
      | ^[-+=>\#] | (?<=^\d)[.)]""",
    re.VERBOSE,
)
# VS Code's sanitizer keeps a `style` only in exactly this form.
_HIGHLIGHT = '<span style="background-color:var(--vscode-editor-findMatchHighlightBackground);">{}</span>'
_COMMENT = '<span style="color:var(--vscode-descriptionForeground);">{}</span>'


def escape_markdown(text: str) -> str:
    """Return `text` escaped so that Markdown renders it literally, line breaks included."""
    return "  \n".join(_MARKUP.sub(r"\\\g<0>", line.strip()) for line in text.split("\n"))


def format_code_block(code: str, language: str = "text") -> str:
    """Return `code` in a fence that is longer than any run of backticks in it."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code}\n{fence}"


def render_standalone(message: RenderedDiagnostic) -> str:
    """Render the summary, help, detail, locations and excerpts, for a client whose hover omits the diagnostic."""
    heading = f"**{message.code}**" + (
        "" if message.summary == message.code else f": {escape_markdown(message.summary)}"
    )
    blocks = [heading, _render_help(message), escape_markdown(message.detail)]
    if any(span for span, _ in message.related):
        blocks.append(_render_snippet(build_source_snippet(message)))
    blocks += _render_spanless_locations(message)
    for excerpt in _shorten_labels(message):
        blocks += [escape_markdown(_make_caption(excerpt)), _render_snippet(build_excerpt_snippet(excerpt))]
    return "\n\n".join(filter(None, blocks))


def render_supplement(message: RenderedDiagnostic) -> str:
    """Render the help, detail and excerpts, for a client whose hover shows the summary and related information."""
    prose = "  \n".join(
        filter(None, [_render_help(message), escape_markdown(message.detail), *_render_spanless_locations(message)])
    )
    blocks = []
    for excerpt in _shorten_labels(message):
        separator = " " if prose.endswith(".") else "  \n"
        blocks += [
            f"{prose}{separator}{escape_markdown(_make_caption(excerpt))}".lstrip(),
            _render_highlighted_excerpt(excerpt),
        ]
        prose = ""
    return "\n\n".join(filter(None, [*blocks, prose]))


def _render_help(message: RenderedDiagnostic) -> str:
    return message.help and f"**Help:** {escape_markdown(message.help)}"


def _render_spanless_locations(message: RenderedDiagnostic) -> list[str]:
    return [escape_markdown(label) for span, label in message.related if span is None]


def _make_caption(excerpt: RenderedExcerpt) -> str:
    return f"{excerpt.title[:1].upper()}{excerpt.title[1:]}:"


def _shorten_labels(message: RenderedDiagnostic) -> list[RenderedExcerpt]:
    """Return the excerpts, with `Loop#1 r feeds vr` shortened to `Loop#1` if `message.related` has the same text."""
    short_labels = {
        related_label.replace(": ", " ", 1): related_label.partition(" ")[0] for _, related_label in message.related
    }
    return [
        excerpt._replace(
            labels=[label._replace(label=short_labels.get(label.label, label.label)) for label in excerpt.labels]
        )
        for excerpt in message.excerpts
    ]


def _render_highlighted_excerpt(excerpt: RenderedExcerpt) -> str:
    """Render `excerpt` as HTML. A label becomes a background color and a trailing comment, so it adds no line.

    The lines after the last label are omitted.
    """
    lines: list[list[str]] = []  # the code and the comment of each line
    line_start = 0
    last_label_start = max((label.start for label in excerpt.labels), default=len(excerpt.text))
    for line in excerpt.text.rstrip("\n").split("\n"):
        if line_start > last_label_start:
            lines[-1][0] += " ..."
            break
        labels = sorted(label for label in excerpt.labels if line_start <= label.start <= line_start + len(line))
        code, column = "", 0
        for label in labels:
            start, end = max(label.start - line_start, column), max(label.end - line_start, column)
            code += _escape_html(line[column:start]) + _HIGHLIGHT.format(_escape_html(line[start:end]))
            column = end
        lines.append([code + _escape_html(line[column:]), ", ".join(label.label for label in labels)])
        line_start += len(line) + 1
    listing = "<br>".join(
        code + (comment and _COMMENT.format(_escape_html(f"  # {comment}"))) for code, comment in lines
    )
    return f"<div><samp>{listing}</samp></div>"  # `<pre>` has margins of two lines


def _escape_html(text: str) -> str:
    """Escape `text`, and replace the spaces that HTML would collapse with no-break spaces."""
    return re.sub(
        "^ +| {2,}", lambda spaces: "&nbsp;" * len(spaces[0]), html.escape(escape_control_characters(text), quote=False)
    )


def _render_snippet(lines: Sequence[SnippetLine]) -> str:
    """Render `lines` as a code block, without their common indentation, because a hover is narrow."""
    margin = max(len(snippet_line.number) for snippet_line in lines)
    indent = min(
        (
            len(snippet_line.text) - len(snippet_line.text.lstrip())
            for snippet_line in lines
            if snippet_line.kind != "heading" and snippet_line.text
        ),
        default=0,
    )

    def format_line(snippet_line: SnippetLine) -> str:
        if snippet_line.kind == "heading":
            return snippet_line.text + ":"
        return (
            f"{snippet_line.number:>{margin}} | {snippet_line.text[indent:]}" if margin else snippet_line.text[indent:]
        )

    return format_code_block("\n".join(map(format_line, lines)))
