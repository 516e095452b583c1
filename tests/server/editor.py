"""A synchronous test client, built on pytest-lsp, for a real server process."""

import asyncio
import itertools

from lsprotocol import types
from pytest_lsp import LanguageClient, client_capabilities
from pytest_lsp.client import DEFAULT_CLIENT_FEATURES, register_lsp_features

from ir_lsp.source.line_index import LineIndex
from tests.executable import IR_LSP

TIMEOUT_SECONDS = 60


class Editor:
    poll_seconds = 0.002

    def __init__(self, root, options=None, encoding="utf-16", capabilities=None, experimental=None, sections=None):
        """`sections` maps each workspace root to the settings that the client returns for `workspace/configuration`."""
        self.root, self.encoding = root, encoding
        self.texts, self.versions = {}, {}
        self.published = []  # every PublishDiagnosticsParams, in order
        self.hint_refresh_count = 0
        self.settings_problems = []  # of the last `ir-lsp/settingsProblems`
        self.applied_edits = []
        self._uri_counter = itertools.count()
        self._loop = asyncio.new_event_loop()
        self.client = self._run_coroutine(self._start_client(options, capabilities, experimental, sections or {}))

    def stop_server(self):
        self._run_coroutine(self.client.shutdown_session())
        self._run_coroutine(self.client.stop())
        self._loop.close()

    def create_uri(self, suffix=".py"):
        return (self.root / f"file_{next(self._uri_counter)}{suffix}").as_uri()

    def open_document(self, text, uri=None):
        uri = uri or self.create_uri()
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(self.create_item(uri, text)))
        return uri

    def create_item(self, uri, text):
        self.texts[uri], self.versions[uri] = text, self.versions.get(uri, 0) + 1
        return types.TextDocumentItem(uri, "python", self.versions[uri], text)

    def replace_text(self, uri, old, new):
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(*self.create_change(uri, old, new)))

    def create_change(self, uri, old, new):
        """Record the replacement of the first `old` with `new`, and return its LSP identifier and changes."""
        edit = types.TextDocumentContentChangePartial(self.find_range(uri, old), new)
        self.texts[uri] = self.texts[uri].replace(old, new, 1)
        self.versions[uri] += 1
        return types.VersionedTextDocumentIdentifier(self.versions[uri], uri), [edit]

    def close_document(self, uri):
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(uri)))

    def find_range(self, uri, substring):
        """Return the range of the first `substring` in the document `uri`."""
        lines = LineIndex(self.texts[uri])
        start = lines.text.index(substring)
        return types.Range(
            *(types.Position(*lines.get_position(offset, self.encoding)) for offset in (start, start + len(substring)))
        )

    def make_position_params(self, uri, substring):
        """Return the fields of `TextDocumentPositionParams` for the start of the first `substring`."""
        return {"text_document": types.TextDocumentIdentifier(uri), "position": self.find_range(uri, substring).start}

    def send_request(self, method, params, request_id=None):
        """Send a request and return the Future of its response."""
        return self.client.protocol.send_request(method, params, msg_id=request_id)

    def wait_for_response(self, future):
        self.wait_until(future.done)
        return future.result()

    def run_request(self, method, params):
        return self.wait_for_response(self.send_request(method, params))

    def request_hover(self, uri, substring):
        response = self.run_request(
            types.TEXT_DOCUMENT_HOVER, types.HoverParams(**self.make_position_params(uri, substring))
        )
        return response and response.contents.value

    def get_last_published(self, uri):
        return next((params for params in reversed(self.published) if params.uri == uri), None)

    def wait_for_diagnostics(self, uri):
        """Wait for the diagnostics of the current version of `uri`, and return them."""
        self.wait_until(
            lambda: self.get_last_published(uri) and self.get_last_published(uri).version == self.versions[uri]
        )
        return list(self.get_last_published(uri).diagnostics)

    def wait_for_codes(self, uri):
        return [diagnostic.code for diagnostic in self.wait_for_diagnostics(uri)]

    def wait_until(self, predicate):
        async def wait_for_predicate():
            while not predicate():
                await asyncio.sleep(self.poll_seconds)

        self._run_coroutine(wait_for_predicate())

    def _run_coroutine(self, coroutine):
        return self._loop.run_until_complete(asyncio.wait_for(coroutine, TIMEOUT_SECONDS))

    async def _start_client(self, options, capabilities, experimental, sections):
        def count_refresh(params):
            self.hint_refresh_count += 1

        def store_problems(params):
            self.settings_problems = params.problems

        def apply_edit(params):
            self.applied_edits.append(params.edit)
            return types.ApplyWorkspaceEditResult(applied=True)

        client = LanguageClient()
        for root, section in sections.items():
            client.set_configuration(section, section="ir-lsp", scope_uri=root.as_uri())
        features = {
            types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS: lambda params: self.published.append(params),
            types.WORKSPACE_INLAY_HINT_REFRESH: count_refresh,
            types.WORKSPACE_APPLY_EDIT: apply_edit,
            "ir-lsp/settingsProblems": store_problems,
        }
        register_lsp_features(client, DEFAULT_CLIENT_FEATURES | features)
        await client.start_io(IR_LSP, "server")
        capabilities = capabilities or create_full_capabilities(self.encoding)
        capabilities.experimental = experimental and {"ir-lsp": experimental}
        params = types.InitializeParams(capabilities, root_uri=self.root.as_uri(), initialization_options=options)
        params.workspace_folders = [types.WorkspaceFolder(root.as_uri(), root.name) for root in sections]
        self.capabilities = (await client.initialize_session(params)).capabilities
        return client


def create_full_capabilities(encoding):
    capabilities = client_capabilities("visual-studio-code")
    capabilities.general.position_encodings = [encoding]
    capabilities.workspace.inlay_hint = types.InlayHintWorkspaceClientCapabilities(refresh_support=True)
    capabilities.notebook_document = types.NotebookDocumentClientCapabilities(
        types.NotebookDocumentSyncClientCapabilities()
    )
    return capabilities
