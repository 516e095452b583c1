import random

import pytest
from lsprotocol import types

from tests.samples import ATTENTION, INVALID, MATMUL_CODE, NAME_CODE, TRANSPOSED

AFTER_EMOJI = INVALID.replace("R.add(x, ", "R.add(x if 'é😀' else x, ")


def test_matmul_error_is_shown_explained_and_cleared(editor):
    uri = editor.open_document(ATTENTION)
    (diagnostic,) = editor.wait_for_diagnostics(uri)
    assert (diagnostic.code, diagnostic.severity, diagnostic.source) == (
        MATMUL_CODE,
        types.DiagnosticSeverity.Error,
        "ir-lsp",
    )
    assert diagnostic.range == editor.find_range(uri, "R.matmul(q, k)")
    assert [
        (information.location.range.start.line, information.message[:10])
        for information in diagnostic.related_information
    ] == [
        (9, "Tensor#0 q"),
        (10, "Tensor#1 k"),
    ]
    assert TRANSPOSED in editor.request_hover(uri, "matmul(q")
    assert editor.request_hover(uri, "batch") is None
    editor.replace_text(uri, "(q, k)", f"(q, {TRANSPOSED})")
    assert editor.wait_for_diagnostics(uri) == []


def test_close_clears_diagnostics(editor):
    uri = editor.open_document(INVALID)
    assert editor.wait_for_codes(uri) == [NAME_CODE]
    editor.close_document(uri)
    editor.wait_until(lambda: not editor.get_last_published(uri).diagnostics)
    assert editor.request_hover(uri, "missing") is None


def test_columns_use_the_negotiated_encoding(editor, new_editor):
    for client, column in [(editor, 33), (new_editor(encoding="utf-8"), 36)]:
        uri = client.open_document(AFTER_EMOJI)
        assert client.capabilities.position_encoding == client.encoding
        assert client.wait_for_diagnostics(uri)[0].range.start == types.Position(3, column)
        client.replace_text(uri, "missing", "x")
        assert client.wait_for_diagnostics(uri) == []


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_edits_apply_after_unicode_line_separators(editor, ending):
    uri = editor.open_document(("\ufeff# \f \u2028 \x85\n\f\n" + INVALID).replace("\n", ending))
    assert editor.wait_for_diagnostics(uri)[0].range == types.Range(types.Position(5, 17), types.Position(5, 24))
    editor.replace_text(uri, "missing", "x")
    assert editor.wait_for_diagnostics(uri) == []


@pytest.mark.parametrize("uri", ["untitled:Untitled-1", "file:///c%3A/My%20Models/a.py", "file:///a%00b/c.py"])
def test_uris_are_published_unnormalized(editor, uri):
    assert editor.wait_for_codes(editor.open_document(INVALID, uri)) == [NAME_CODE]


def test_full_text_change_is_accepted(editor):
    uri = editor.open_document("")
    identifier, _ = editor.create_change(uri, "", INVALID)
    whole = types.TextDocumentContentChangeWholeDocument(INVALID)
    editor.client.text_document_did_change(types.DidChangeTextDocumentParams(identifier, [whole]))
    assert editor.wait_for_codes(uri) == [NAME_CODE]


@pytest.mark.parametrize("seed", range(3))
def test_incremental_edits_match_a_newly_opened_document(editor, seed):
    rng, uri = random.Random(seed), editor.open_document(ATTENTION)
    for _ in range(15):
        start = rng.randrange(80, len(editor.texts[uri]) - 20)
        old = editor.texts[uri][start : start + 20]
        editor.replace_text(uri, old, rng.choice(["", "\n", "(", "😀", "q"]) + old[rng.randrange(2) :])
    edited, fresh = (
        [(diagnostic.range, diagnostic.message) for diagnostic in editor.wait_for_diagnostics(document_uri)]
        for document_uri in (uri, editor.open_document(editor.texts[uri]))
    )
    assert edited == fresh != []
