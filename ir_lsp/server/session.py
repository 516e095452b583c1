"""Synchronizes the open documents and their settings with the client."""

from collections.abc import Sequence
from concurrent.futures import Future
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from lsprotocol import types

from ir_lsp.server.capabilities import read_capabilities
from ir_lsp.server.client import Client
from ir_lsp.server.documents import OpenDocument, Request, Revision
from ir_lsp.server.editor_settings import EditorSettings, convert_uri_to_path
from ir_lsp.server.request_handler import RequestHandler
from ir_lsp.server.scheduler import Scheduler
from ir_lsp.server.text_sync import TextDocument, apply_cell_changes, create_cell_documents, create_text_document
from ir_lsp.workspace.configuration import SECTION, create_analysis_options, resolve_configuration
from ir_lsp.workspace.settings import Settings


class Session:
    def __init__(self, client: Client, scheduler: Scheduler) -> None:
        self._client = client
        self._scheduler = scheduler
        self._documents: dict[str, OpenDocument] = {}
        self._documents_by_text_uri: dict[str, OpenDocument] = {}  # by the URI of a script or a cell
        self._editor_settings = EditorSettings()
        self._settings_problems: dict[Path | None, tuple[str, ...]] = {}  # by directory
        self._latest_settings_request: Future[Any] | None = None
        self._get_options = cache(create_analysis_options)

    def on_initialize(self, params: types.InitializeParams) -> None:
        self._client.capabilities = read_capabilities(params.capabilities)
        root_uris = [root.uri for root in params.workspace_folders or ()] or [params.root_uri or ""]
        self._editor_settings = EditorSettings(root_uris, params.initialization_options)

    def on_initialized(self, params: types.InitializedParams) -> None:
        # An analysis before the response would publish diagnostics under the wrong settings.
        self._scheduler.is_paused = self._client.capabilities.configuration_requests
        self._request_settings()

    def submit_request(self, handler: RequestHandler, params: Any) -> Future[object]:
        request = Request(handler, params.text_document.uri, params, Future())
        if document := self._documents_by_text_uri.get(request.uri):
            return self._scheduler.submit_request(document, request)
        request.response.set_result(None)
        return request.response

    def on_did_open(self, params: types.DidOpenTextDocumentParams) -> None:
        self._open_document(params.text_document.uri, [create_text_document(params.text_document)], is_notebook=False)

    def on_did_change(self, params: types.DidChangeTextDocumentParams) -> None:
        changed = params.text_document
        if document := self._documents.get(changed.uri):
            text = document.latest.texts[0].apply_changes(
                changed.version, params.content_changes, self._client.encoding
            )
            self._update_document(document, [text])

    def on_did_close(self, params: types.DidCloseTextDocumentParams) -> None:
        self._close_document(params.text_document.uri)

    def on_did_open_notebook(self, params: types.DidOpenNotebookDocumentParams) -> None:
        notebook = params.notebook_document
        self._open_document(
            notebook.uri, create_cell_documents(notebook.cells, params.cell_text_documents), is_notebook=True
        )

    def on_did_change_notebook(self, params: types.DidChangeNotebookDocumentParams) -> None:
        document, change = self._documents.get(params.notebook_document.uri), params.change.cells
        if document is None or change is None:
            return
        self._update_document(document, apply_cell_changes(document.latest.texts, change, self._client.encoding))

    def on_did_close_notebook(self, params: types.DidCloseNotebookDocumentParams) -> None:
        self._close_document(params.notebook_document.uri)

    def on_did_change_configuration(self, params: types.DidChangeConfigurationParams) -> None:
        self._editor_settings.store_pushed(params.settings)
        self._request_settings()

    def on_did_change_workspace_roots(self, params: types.DidChangeWorkspaceFoldersParams) -> None:
        event = params.event
        self._editor_settings.update_roots((root.uri for root in event.added), (root.uri for root in event.removed))
        self._request_settings()

    def reload_settings(self, params: object = None) -> None:
        """Reanalyze the documents whose settings or installed TVM have changed.

        This also runs when the server is idle, which acts as the timeout of the first `workspace/configuration`
        request.
        """
        self._scheduler.is_paused = False
        self._get_options.cache_clear()
        self._editor_settings.clear_cache()
        self._settings_problems.clear()
        for root in self._editor_settings.roots or (None,):
            self._resolve_settings(root)
        for document in self._documents.values():
            settings, latest = self._resolve_settings(self._get_directory(document)), document.latest
            if (settings, self._get_options(settings)) != (latest.settings, latest.options):
                self._update_document(document, latest.texts)
        self._report_settings_problems()

    def _request_settings(self) -> None:
        """Reload the settings, after requesting those of each root if the client supports that."""
        if not self._client.capabilities.configuration_requests:
            self.reload_settings()
            return
        scope_uris = self._editor_settings.scope_uris

        def store_response(response: Future[Any]) -> None:
            if response is self._latest_settings_request and not response.cancelled():
                self._editor_settings.store_pulled(scope_uris, () if response.exception() else response.result())
                self.reload_settings()

        params = types.ConfigurationParams([types.ConfigurationItem(uri, SECTION) for uri in scope_uris])
        self._latest_settings_request = self._client.server.workspace_configuration(params)
        self._latest_settings_request.add_done_callback(store_response)

    def _get_directory(self, document: OpenDocument) -> Path | None:
        """Return the directory whose settings apply to `document`: the first root if it has no path."""
        return document.path.parent if document.path else next(iter(self._editor_settings.roots), None)

    def _resolve_settings(self, directory: Path | None) -> Settings:
        configuration = resolve_configuration(directory, self._editor_settings.get_overrides(directory))
        self._settings_problems[directory] = configuration.problems
        return configuration.settings

    def _report_settings_problems(self) -> None:
        if not self._scheduler.is_paused:
            self._client.report_settings_problems(chain.from_iterable(self._settings_problems.values()))

    def _open_document(self, uri: str, texts: Sequence[TextDocument], is_notebook: bool) -> None:
        self._close_document(uri)
        document = self._documents[uri] = OpenDocument(uri, convert_uri_to_path(uri), is_notebook)
        self._submit_revision(document, texts)
        self._report_settings_problems()

    def _update_document(self, document: OpenDocument, texts: Sequence[TextDocument]) -> None:
        self._release_uris({text.uri for text in document.latest.texts} - {text.uri for text in texts})
        self._submit_revision(document, texts)

    def _submit_revision(self, document: OpenDocument, texts: Sequence[TextDocument]) -> None:
        self._documents_by_text_uri.update((text.uri, document) for text in texts)
        settings = self._resolve_settings(self._get_directory(document))
        self._scheduler.submit_revision(
            document, Revision(texts, settings, self._get_options(settings), document.is_notebook)
        )

    def _close_document(self, uri: str) -> None:
        if document := self._documents.pop(uri, None):
            self._release_uris({text.uri for text in document.latest.texts})
            self._scheduler.discard_document(document)

    def _release_uris(self, uris: set[str]) -> None:
        for uri in uris:
            self._documents_by_text_uri.pop(uri, None)
            self._client.clear_diagnostics(uri)
