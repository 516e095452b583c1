"""One test of each editor feature over LSP. The detailed tests are in `tests/ide`."""

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from tests.ide.programs import GEMM
from tests.samples import ATTENTION, TRANSPOSED


@pytest.fixture
def uri(editor):
    return editor.open_document(GEMM)


def test_completion(editor, uri):
    editor.replace_text(uri, "relu(hidden)", "§")
    response = editor.run_request(
        types.TEXT_DOCUMENT_COMPLETION, types.CompletionParams(**editor.make_position_params(uri, "§"))
    )
    assert "softmax" in {item.label for item in response.items}


def test_completion_in_a_string_replaces_what_was_typed(editor, uri):
    response = editor.run_request(
        types.TEXT_DOCUMENT_COMPLETION, types.CompletionParams(**editor.make_position_params(uri, 'x")\ntotal'))
    )
    (item,) = (item for item in response.items if item.label == "threadIdx.y")
    assert item.text_edit.range == editor.find_range(uri, "blockIdx.")


def test_signature_help(editor, uri):
    response = editor.run_request(
        types.TEXT_DOCUMENT_SIGNATURE_HELP, types.SignatureHelpParams(**editor.make_position_params(uri, "None, 8"))
    )
    signature = response.signatures[0]
    assert signature.active_parameter == response.active_parameter
    start, end = signature.parameters[signature.active_parameter].label
    assert signature.label[start:end].startswith("factors")


def test_hover(editor, uri):
    assert 'R.Tensor((64, 16), "float32")' in editor.request_hover(uri, "hidden)")
    assert editor.request_hover(uri, "total") is None


def test_definition(editor, uri):
    (response,) = editor.run_request(
        types.TEXT_DOCUMENT_DEFINITION, types.DefinitionParams(**editor.make_position_params(uri, "hidden)"))
    )
    assert response.range == editor.find_range(uri, "hidden")


def test_references_and_highlights(editor, uri):
    position_params = editor.make_position_params(uri, "product")
    without_definition = types.ReferenceParams(types.ReferenceContext(False), **position_params)
    references = editor.run_request(types.TEXT_DOCUMENT_REFERENCES, without_definition)
    highlights = editor.run_request(
        types.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT, types.DocumentHighlightParams(**position_params)
    )
    assert [location.range.start.line for location in references] == [35, 38]
    assert [location.range.start.line for location in highlights] == [11, 35, 38]


def test_rename(editor, uri):
    position_params = editor.make_position_params(uri, "hidden")
    prepared = editor.run_request(types.TEXT_DOCUMENT_PREPARE_RENAME, types.PrepareRenameParams(**position_params))
    edit = editor.run_request(types.TEXT_DOCUMENT_RENAME, types.RenameParams(**position_params, new_name="h"))
    assert prepared == editor.find_range(uri, "hidden")
    assert [(change.range.start.line, change.new_text) for change in edit.changes[uri]] == [(26, "h"), (27, "h")]
    with pytest.raises(JsonRpcException, match="would change"):
        editor.run_request(types.TEXT_DOCUMENT_RENAME, types.RenameParams(**position_params, new_name="R"))


def test_outline(editor, uri):
    params = types.DocumentSymbolParams(types.TextDocumentIdentifier(uri))
    (module,) = editor.run_request(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, params)
    assert [function.name for function in module.children] == ["gemm", "main"]


def test_quick_fix(editor):
    uri = editor.open_document(ATTENTION)
    (diagnostic,) = editor.wait_for_diagnostics(uri)
    params = types.CodeActionParams(
        types.TextDocumentIdentifier(uri), diagnostic.range, types.CodeActionContext([diagnostic])
    )
    (action,) = editor.run_request(types.TEXT_DOCUMENT_CODE_ACTION, params)
    assert "k".join(edit.new_text for edit in action.edit.changes[uri]) == TRANSPOSED
    assert [published.code for published in action.diagnostics] == [diagnostic.code]


def test_scheduled_ir(editor, uri):
    response = editor.run_request(
        "ir-lsp/scheduledIR", types.TextDocumentPositionParams(**editor.make_position_params(uri, "sch.bind"))
    )
    assert 'thread="blockIdx.x"' in response.text
    assert response.title == f"after sch.bind, {uri.rpartition('/')[2]}:40"


def test_signature_offsets_are_in_the_negotiated_encoding(new_editor):
    editor = new_editor(encoding="utf-8")
    uri = editor.open_document(
        GEMM.replace("def main(x:", "def main(é:").replace("R.nn.relu(hidden)", "cls.main(é, second)")
    )
    response = editor.run_request(
        types.TEXT_DOCUMENT_SIGNATURE_HELP, types.SignatureHelpParams(**editor.make_position_params(uri, "second"))
    )
    (signature,) = response.signatures
    start, end = signature.parameters[signature.active_parameter].label
    assert signature.label.encode()[start:end] == b'w: R.Tensor((32, 16), "float32")'


def test_migration_is_offered_on_an_outdated_name(editor):
    uri = editor.open_document(
        GEMM.replace("tirx", "tir").replace("sblock", "block").replace("(s_tir=True)", "").split("    @R")[0]
    )
    (diagnostic,) = editor.wait_for_diagnostics(uri)
    params = types.CodeActionParams(
        types.TextDocumentIdentifier(uri), diagnostic.range, types.CodeActionContext([diagnostic])
    )
    action, single_name = editor.run_request(types.TEXT_DOCUMENT_CODE_ACTION, params)
    assert (action.is_preferred, single_name.is_preferred) == (True, False)
    assert action.title == "Migrate this file from TVM 0.19 to 0.27"
    assert {edit.new_text for edit in action.edit.changes[uri]} == {"tirx as T", "T.sblock", "(s_tir=True)"}
