"""Inlay hints."""

from lsprotocol import types

from ir_lsp.ide.inlay_hints import compute_inlay_hints
from ir_lsp.server.document_snapshot import DocumentSnapshot
from ir_lsp.server.request_handler import declare_handler


@declare_handler(types.TEXT_DOCUMENT_INLAY_HINT, allows_partial_analysis=True)
def handle_inlay_hint(snapshot: DocumentSnapshot, params: types.InlayHintParams) -> list[types.InlayHint]:
    if not snapshot.settings.hints:
        return []
    inlay_hints = compute_inlay_hints(
        snapshot.analysis, snapshot.get_offset(params.range.start), snapshot.get_offset(params.range.end)
    )
    return [
        types.InlayHint(snapshot.get_position(hint.offset), hint.label, types.InlayHintKind.Type)
        for hint in inlay_hints
    ]
