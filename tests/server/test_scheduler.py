"""Priorities and cancellation. These tests assert the order of messages, never their timing."""

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcRequestCancelled

from ir_lsp.workspace.file_reader import MAX_FILE_SIZE
from tests.samples import INVALID, NAME_CODE, make_function, make_large_module

LARGE = make_large_module()
SLOW = make_large_module(1500)  # slow to analyze, but below `LARGE_FILE_THRESHOLD`


def send_hover_request(editor, uri, substring, request_id=None):
    return editor.send_request(
        types.TEXT_DOCUMENT_HOVER, types.HoverParams(**editor.make_position_params(uri, substring)), request_id
    )


def test_large_file_reports_progress_and_does_not_block_requests(editor):
    editor.client.progress_reports.clear()
    refreshes = editor.hint_refresh_count
    large = editor.open_document(LARGE)
    editor.wait_until(lambda: any(editor.client.progress_reports.values()))
    small = editor.open_document(INVALID)
    response = send_hover_request(editor, small, "missing")
    last = editor.find_range(large, make_function("layer_1999", "x"))
    (hint,) = editor.run_request(
        types.TEXT_DOCUMENT_INLAY_HINT, types.InlayHintParams(types.TextDocumentIdentifier(large), last)
    )
    assert (hint.position.line, hint.label) == (last.start.line + 2, ': R.Tensor((4,), "float32")')
    assert NAME_CODE in editor.wait_for_response(response).contents.value
    assert editor.get_last_published(large) is None
    assert editor.wait_for_codes(large) == [NAME_CODE]
    assert NAME_CODE in editor.request_hover(large, "missing")
    ((begin, *reports, end),) = editor.client.progress_reports.values()
    percentages = [report.percentage for report in reports]
    assert (begin.kind, end.kind) == ("begin", "end") and percentages == sorted(percentages) != []
    assert editor.hint_refresh_count > refreshes
    editor.close_document(large)


def test_stale_versions_are_dropped(editor):
    uri = editor.open_document(SLOW)
    for index in range(5):
        editor.replace_text(uri, f"layer_{index}(", f"renamed_{index}(")
    assert editor.wait_for_codes(uri) == [NAME_CODE]
    assert [params.version for params in editor.published if params.uri == uri] == [6]
    editor.close_document(uri)


def test_request_uses_the_revision_at_which_it_was_sent(editor):
    uri = editor.open_document(SLOW)
    response = send_hover_request(editor, uri, "missing")
    editor.replace_text(uri, make_function(), "")
    assert NAME_CODE in editor.wait_for_response(response).contents.value
    assert editor.wait_for_codes(uri) == []
    editor.close_document(uri)


def test_canceled_superseded_and_orphaned_requests_fail(editor):
    uri = editor.open_document(SLOW)
    canceled, replaced = (
        send_hover_request(editor, uri, "missing", "to cancel"),
        send_hover_request(editor, uri, "missing"),
    )
    editor.client.cancel_request(types.CancelParams("to cancel"))
    editor.replace_text(uri, "layer_0", "renamed")
    orphaned = send_hover_request(editor, uri, "missing")
    editor.close_document(uri)
    with pytest.raises(JsonRpcRequestCancelled):
        editor.wait_for_response(canceled)
    for response in (replaced, orphaned):
        with pytest.raises(JsonRpcException, match="Content Modified"):
            editor.wait_for_response(response)
    assert editor.wait_for_codes(editor.open_document(INVALID)) == [NAME_CODE]
    assert [list(params.diagnostics) for params in editor.published if params.uri == uri] == [[]]


def test_a_file_past_the_limit_gets_a_notice(editor):
    uri = editor.open_document(INVALID + "#" * MAX_FILE_SIZE)
    (notice,) = editor.wait_for_diagnostics(uri)
    assert (notice.code, notice.severity) == ("analysis-file-too-large", types.DiagnosticSeverity.Information)
    editor.close_document(uri)
