"""Hover: the explanation of each diagnostic, then the description of the name or call."""

from lsprotocol import types

from ir_lsp.diagnostics import terminal
from ir_lsp.diagnostics.markdown import escape_markdown, format_code_block, render_standalone, render_supplement
from ir_lsp.diagnostics.message import RenderedDiagnostic, escape_control_characters, render_diagnostic
from ir_lsp.ide.hover import HoverSection, compute_hover
from ir_lsp.server.document_snapshot import DocumentSnapshot
from ir_lsp.server.request_handler import declare_handler


@declare_handler(types.TEXT_DOCUMENT_HOVER, allows_partial_analysis=True)
def handle_hover(snapshot: DocumentSnapshot, params: types.HoverParams) -> types.Hover | None:
    cursor, is_markdown = snapshot.create_cursor(params.position), snapshot.capabilities.markdown_hover
    diagnostics = [diagnostic for diagnostic in snapshot.diagnostics if cursor.is_within(diagnostic.span)]
    messages = (render_diagnostic(diagnostic, snapshot.settings.render_level) for diagnostic in diagnostics)
    sections = list(filter(None, (_render_message(message, snapshot) for message in messages)))
    spans = [diagnostic.span for diagnostic in diagnostics]
    # VS Code's hover is 250 px high and ends with the Quick Fix link, which a description would push out of view.
    if not (sections and snapshot.capabilities.diagnostics_in_hover) and (description := compute_hover(cursor)):
        sections += (_render_section(section, is_markdown) for section in description.sections)
        spans.append(description.span)
    if not sections:
        return None
    kind = types.MarkupKind.Markdown if is_markdown else types.MarkupKind.PlainText
    text = ("\n\n---\n\n" if is_markdown else "\n\n").join(sections)
    return types.Hover(types.MarkupContent(kind, text), snapshot.get_span_range(spans[-1]))


def _render_message(message: RenderedDiagnostic, snapshot: DocumentSnapshot) -> str:
    if not snapshot.capabilities.markdown_hover:
        return terminal.render_body(message)
    if snapshot.capabilities.diagnostics_in_hover:
        return render_supplement(message)
    return render_standalone(message)


def _render_section(section: HoverSection, is_markdown: bool) -> str:
    code = "\n".join(map(escape_control_characters, section.code.split("\n")))
    blocks = (
        (format_code_block(code, "python"), escape_markdown(section.documentation))
        if is_markdown
        else (code, section.documentation)
    )
    return "\n\n".join(filter(None, blocks))
