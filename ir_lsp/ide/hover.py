"""The hover content for a name or a call."""

from typing import NamedTuple

from ir_lsp.analysis.file_analyzer import DIALECTS
from ir_lsp.evaluate.api import ApiValue
from ir_lsp.evaluate.protocols import Value
from ir_lsp.evaluate.python_values import PythonValue
from ir_lsp.evaluate.semantic_index import EntryKind, SemanticEntry
from ir_lsp.ide.active_parameter import is_script_api
from ir_lsp.ide.api_docs import get_summary
from ir_lsp.ide.cursor import Cursor
from ir_lsp.ide.signature_help import format_signature
from ir_lsp.source.span import Span


class HoverSection(NamedTuple):
    code: str
    documentation: str = ""


class Hover(NamedTuple):
    span: Span
    sections: list[HoverSection]


def compute_hover(cursor: Cursor) -> Hover | None:
    """Describe the narrowest expression at `cursor`. For a callee, describe the result of the call too."""
    entries = cursor.find_entries(EntryKind.DEFINITION, EntryKind.USE, EntryKind.RESULT)
    if not entries or _is_in_literal(cursor, entries[0]):
        return None
    span = entries[0].span
    calls = [
        entry for entry in entries if entry.span.start == span.start and entry.span.text[len(span.text) :][:1] == "("
    ]
    relevant_entries = [entry for entry in entries if entry.span in (span, *(call.span for call in calls[:1]))]
    sections = list(dict.fromkeys(filter(None, (_make_section(cursor, entry.value) for entry in relevant_entries))))
    return Hover(span, sections[:4]) if sections else None


def _is_in_literal(cursor: Cursor, entry: SemanticEntry) -> bool:
    """Whether `entry` is a call or subscript and `cursor` is not next to a bracket, and so is inside an argument."""
    text, index = entry.span.text, cursor.offset - entry.span.get_offsets(cursor.analysis.file)[0]
    return text.endswith((")", "]")) and not {text[index : index + 1], text[index - 1 : index]} & {*"()[]"}


def _make_section(cursor: Cursor, value: Value) -> HoverSection | None:
    if isinstance(value, ApiValue):
        has_signature = value.symbol.signature is not None and (is_script_api(value) or cursor.script is not None)
        return HoverSection(format_signature(value.symbol), get_summary(value.path)) if has_signature else None
    view = DIALECTS.get_view(value)
    if isinstance(view, PythonValue) and (cursor.script is None or value is None):
        return None
    text = view.describe_for_hover()
    return HoverSection(text) if text else None
