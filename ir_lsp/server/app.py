"""Creates the server, registers its handlers and runs it."""

import logging
import os
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from ir_lsp.server import code_actions, completion, hover, inlay_hints, navigation, signature_help
from ir_lsp.server.client import Client
from ir_lsp.server.scheduler import Scheduler
from ir_lsp.server.session import Session
from ir_lsp.server.transport import QueuedProtocol
from ir_lsp.version import VERSION

REQUEST_HANDLERS = (
    hover.handle_hover,
    inlay_hints.handle_inlay_hint,
    completion.handle_completion,
    signature_help.handle_signature_help,
    navigation.handle_definition,
    navigation.handle_references,
    navigation.handle_document_highlight,
    navigation.handle_prepare_rename,
    navigation.handle_rename,
    navigation.handle_document_symbol,
    code_actions.handle_code_action,
    code_actions.handle_scheduled_ir,
)

# Every cell, since Markdown cells count in the cell numbers.
_NOTEBOOK_SYNC = types.NotebookDocumentSyncOptions([types.NotebookDocumentFilterWithNotebook(notebook="*")])
_THREAD_SWITCH_SECONDS = 0.001  # bounds the delay in reading a message during an analysis


def run_server() -> int:
    """Serve until `exit` or the end of the input, and return the exit status that LSP specifies."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    sys.setswitchinterval(_THREAD_SWITCH_SECONDS)
    client = Client(
        LanguageServer("ir-lsp", VERSION, notebook_document_sync=_NOTEBOOK_SYNC, protocol_cls=QueuedProtocol)
    )
    scheduler = Scheduler(client)
    session = Session(client, scheduler)
    _register_handlers(client, session)
    # Not `sys.stdin` itself, which Python could not close at exit while a thread reads it; and pygls closes its sink.
    client.protocol.connect_streams(os.fdopen(0, "rb", closefd=False), os.fdopen(1, "wb", closefd=False))
    try:
        scheduler.run_loop(on_idle=session.reload_settings)
    except SystemExit as exit_request:
        return 1 if exit_request.code else 0
    except BrokenPipeError:
        return 1


def _register_handlers(client: Client, session: Session) -> None:
    server = client.server
    sync_handlers: dict[str, Callable[[Any], None]] = {
        types.TEXT_DOCUMENT_DID_OPEN: session.on_did_open,
        types.TEXT_DOCUMENT_DID_CHANGE: session.on_did_change,
        types.TEXT_DOCUMENT_DID_CLOSE: session.on_did_close,
        types.NOTEBOOK_DOCUMENT_DID_OPEN: session.on_did_open_notebook,
        types.NOTEBOOK_DOCUMENT_DID_CHANGE: session.on_did_change_notebook,
        types.NOTEBOOK_DOCUMENT_DID_CLOSE: session.on_did_close_notebook,
    }
    for method in sync_handlers:
        del server.protocol.fm.builtin_features[method]  # pygls would keep a copy of each text
    lifecycle_handlers: dict[str, Callable[[Any], None]] = {
        types.INITIALIZE: session.on_initialize,
        types.INITIALIZED: session.on_initialized,
        types.WORKSPACE_DID_CHANGE_CONFIGURATION: session.on_did_change_configuration,
        types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS: session.on_did_change_workspace_roots,
        types.WORKSPACE_DID_CHANGE_WATCHED_FILES: session.reload_settings,
    }
    # pygls sets attributes on a handler, which a `partial` allows and a bound method does not.
    for method, handler in (sync_handlers | lifecycle_handlers).items():
        server.feature(method)(partial(handler))

    @server.command(code_actions.APPLY_EDIT_COMMAND)
    def apply_edit(edit: types.WorkspaceEdit) -> None:
        server.workspace_apply_edit(types.ApplyWorkspaceEditParams(edit))

    for request_handler in REQUEST_HANDLERS:
        submit_request = client.protocol.deferred_handlers[request_handler.method] = partial(
            session.submit_request, request_handler
        )
        server.feature(request_handler.method, request_handler.options)(submit_request)  # declares the capability
