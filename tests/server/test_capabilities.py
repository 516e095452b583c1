"""The server sends only what the client's capabilities declare."""

import pytest
from lsprotocol import types

from tests.ide.programs import GEMM
from tests.samples import ATTENTION, MATMUL_CODE, TRANSPOSED
from tests.server.editor import Editor


@pytest.fixture(scope="module")
def minimal_editor(tmp_path_factory):
    editor = Editor(tmp_path_factory.mktemp("minimal"), capabilities=types.ClientCapabilities())
    yield editor
    editor.stop_server()


def test_plain_text_hover_and_no_related_information(minimal_editor):
    uri = minimal_editor.open_document(ATTENTION)
    assert [diagnostic.related_information for diagnostic in minimal_editor.wait_for_diagnostics(uri)] == [None]
    params = types.HoverParams(**minimal_editor.make_position_params(uri, "matmul(q"))
    contents = minimal_editor.run_request(types.TEXT_DOCUMENT_HOVER, params).contents
    assert contents.kind == types.MarkupKind.PlainText
    assert MATMUL_CODE in contents.value and TRANSPOSED in contents.value
    assert "**" not in contents.value and "```" not in contents.value


def test_flat_symbols_of_the_base_kinds(minimal_editor):
    params = types.DocumentSymbolParams(types.TextDocumentIdentifier(minimal_editor.open_document(GEMM)))
    symbols = minimal_editor.run_request(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, params)
    assert [(symbol.name, symbol.container_name) for symbol in symbols] == [
        ("Net", None),
        ("gemm", "Net"),
        ("product", "gemm"),
        ("bias", "gemm"),
        ("main", "Net"),
    ]
    assert max(symbol.kind for symbol in symbols) <= types.SymbolKind.Array


def test_a_quick_fix_is_a_command_that_applies_the_edit(minimal_editor):
    uri = minimal_editor.open_document(ATTENTION)
    (diagnostic,) = minimal_editor.wait_for_diagnostics(uri)
    params = types.CodeActionParams(types.TextDocumentIdentifier(uri), diagnostic.range, types.CodeActionContext([]))
    (command,) = minimal_editor.run_request(types.TEXT_DOCUMENT_CODE_ACTION, params)
    assert command.command in minimal_editor.capabilities.execute_command_provider.commands
    minimal_editor.run_request(
        types.WORKSPACE_EXECUTE_COMMAND, types.ExecuteCommandParams(command.command, command.arguments)
    )
    (edit,) = minimal_editor.applied_edits
    assert "k".join(change.new_text for change in edit.changes[uri]) == TRANSPOSED


def test_parameter_labels_are_strings_and_completion_kinds_are_the_base_ones(minimal_editor):
    uri = minimal_editor.open_document(GEMM)
    params = types.SignatureHelpParams(**minimal_editor.make_position_params(uri, "None, 8"))
    (signature,) = minimal_editor.run_request(types.TEXT_DOCUMENT_SIGNATURE_HELP, params).signatures
    assert signature.parameters[signature.active_parameter].label.startswith("factors")
    params = types.CompletionParams(**minimal_editor.make_position_params(uri, 'x")\ntotal'))
    items = minimal_editor.run_request(types.TEXT_DOCUMENT_COMPLETION, params).items
    assert {item.kind for item in items} == {types.CompletionItemKind.Value}


def test_a_hover_beside_the_editors_diagnostic_starts_with_the_help(new_editor):
    editor = new_editor(experimental={"diagnosticsInHover": True})
    uri = editor.open_document(ATTENTION)
    (diagnostic,) = editor.wait_for_diagnostics(uri)
    hover = editor.request_hover(uri, "matmul(q")
    assert hover.startswith("**Help:**") and TRANSPOSED in hover
    assert not any(text in hover for text in (diagnostic.message, MATMUL_CODE, "#0", "R.matmul("))
    assert "R.nn.softmax(" in editor.request_hover(uri, "softmax")
