"""Signature help."""

from lsprotocol import types

from ir_lsp.ide.signature_help import compute_signature_help
from ir_lsp.server.document_snapshot import DocumentSnapshot
from ir_lsp.server.request_handler import declare_handler
from ir_lsp.source.line_index import LineIndex


@declare_handler(
    types.TEXT_DOCUMENT_SIGNATURE_HELP,
    types.SignatureHelpOptions(trigger_characters=["(", ","]),
    allows_partial_analysis=True,
)
def handle_signature_help(snapshot: DocumentSnapshot, params: types.SignatureHelpParams) -> types.SignatureHelp | None:
    signature_help = compute_signature_help(snapshot.create_cursor(params.position))
    if signature_help is None:
        return None
    label, parameters, start = LineIndex(signature_help.label), [], len(signature_help.name) + len("(")
    for text in signature_help.parameters:
        first, last = (label.get_position(offset, snapshot.encoding)[1] for offset in (start, start + len(text)))
        parameters.append(
            types.ParameterInformation((first, last) if snapshot.capabilities.parameter_label_offsets else text)
        )
        start += len(text) + len(", ")
    active = signature_help.active
    if active is None and not snapshot.capabilities.null_active_parameter:
        active = len(parameters)  # clients highlight nothing for an index that is out of range
    # lsprotocol always serializes the signature's own `activeParameter`, and that overrides the outer one.
    signature = types.SignatureInformation(signature_help.label, signature_help.summary or None, parameters, active)
    return types.SignatureHelp([signature], 0, active)
