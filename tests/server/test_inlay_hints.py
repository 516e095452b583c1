from lsprotocol import types

from tests.samples import ATTENTION_FIXED


def request_inlay_hints(editor, uri, substring):
    params = types.InlayHintParams(types.TextDocumentIdentifier(uri), editor.find_range(uri, substring))
    return [(hint.position, hint.label) for hint in editor.run_request(types.TEXT_DOCUMENT_INLAY_HINT, params)]


def test_a_type_is_shown_after_each_name_in_the_range(editor):
    uri = editor.open_document(ATTENTION_FIXED)
    assert request_inlay_hints(editor, uri, "scores = R") == [
        (editor.find_range(uri, "scores").end, ': R.Tensor((2, 10, 10), "float32")')
    ]
    assert len(request_inlay_hints(editor, uri, ATTENTION_FIXED)) == 3


def test_hints_can_be_turned_off(editor):
    directory = editor.root / "no_hints"
    directory.mkdir()
    (directory / "pyproject.toml").write_text("[tool.ir-lsp]\nhints = false\n")
    assert (
        request_inlay_hints(
            editor, editor.open_document(ATTENTION_FIXED, (directory / "a.py").as_uri()), ATTENTION_FIXED
        )
        == []
    )
