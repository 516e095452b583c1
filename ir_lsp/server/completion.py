"""Completion."""

from lsprotocol import types

from ir_lsp.ide.completion import ItemKind, compute_completions
from ir_lsp.server.document_snapshot import DocumentSnapshot
from ir_lsp.server.request_handler import declare_handler


@declare_handler(
    types.TEXT_DOCUMENT_COMPLETION,
    types.CompletionOptions(trigger_characters=[".", '"', "'"]),
    allows_partial_analysis=True,
)
def handle_completion(snapshot: DocumentSnapshot, params: types.CompletionParams) -> types.CompletionList | None:
    cursor = snapshot.create_cursor(params.position)
    start, items, is_complete = compute_completions(cursor)
    replaced_range = snapshot.get_range(start, cursor.offset)
    converted = [
        types.CompletionItem(
            item.text,
            kind=_convert_item_kind(item.kind, snapshot),
            detail=item.detail or None,
            documentation=item.summary or None,
            # Without a range, clients replace only the text after the dot in `"threadIdx.x"`.
            text_edit=types.TextEdit(replaced_range, item.text) if item.kind is ItemKind.STRING else None,
        )
        for item in items
    ]
    return types.CompletionList(not is_complete, converted) if items else None


def _convert_item_kind(kind: ItemKind, snapshot: DocumentSnapshot) -> types.CompletionItemKind:
    converted = types.CompletionItemKind[kind.value]
    return converted if converted in snapshot.capabilities.completion_kinds else types.CompletionItemKind.Value
