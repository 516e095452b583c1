"""Messages that the server initiates: diagnostics, progress and warnings."""

import uuid
from collections.abc import Iterable
from concurrent.futures import Future

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.diagnostics.message import RenderLevel, escape_control_characters, render_diagnostic
from ir_lsp.diagnostics.rule import Severity
from ir_lsp.server.capabilities import read_capabilities
from ir_lsp.server.document_snapshot import convert_range_to_location, get_file_name
from ir_lsp.server.documents import Revision
from ir_lsp.server.transport import QueuedProtocol

_SEVERITIES = {
    Severity.ERROR: types.DiagnosticSeverity.Error,
    Severity.WARNING: types.DiagnosticSeverity.Warning,
    Severity.INFORMATION: types.DiagnosticSeverity.Information,
}


class ProgressReporter:
    """Reports the progress of an analysis, once the client has accepted the progress token."""

    _REPORT_STEP_PERCENT = 5  # percent

    def __init__(self, server: LanguageServer, name: str, length: int) -> None:
        self._server, self._name, self._length = server, name, length
        self._token = str(uuid.uuid4())
        self._is_shown = self._has_ended = False
        self._next_offset = 0
        params = types.WorkDoneProgressCreateParams(self._token)
        server.window_work_done_progress_create(params).add_done_callback(self._begin_progress)

    def report_offset(self, offset: int) -> None:
        if self._is_shown and offset >= self._next_offset:
            self._next_offset = offset + self._length * self._REPORT_STEP_PERCENT // 100
            self._send_progress(types.WorkDoneProgressReport(percentage=min(100 * offset // self._length, 100)))

    def end_progress(self) -> None:
        self._has_ended = True
        if self._is_shown:
            self._send_progress(types.WorkDoneProgressEnd())

    def _begin_progress(self, response: Future[None]) -> None:
        if response.cancelled() or response.exception():
            return
        self._is_shown = True
        self._send_progress(types.WorkDoneProgressBegin(title="Checking TVMScript", message=self._name, percentage=0))
        if self._has_ended:
            self.end_progress()

    def _send_progress(self, value: object) -> None:
        self._server.progress(types.ProgressParams(self._token, value))


class Client:
    def __init__(self, server: LanguageServer) -> None:
        assert isinstance(server.protocol, QueuedProtocol)
        self.server = server
        self.protocol = server.protocol
        self.capabilities = read_capabilities(types.ClientCapabilities())  # replaced on `on_initialize`
        self._settings_problems: list[str] = []
        self._published: dict[str, types.PublishDiagnosticsParams] = {}

    @property
    def encoding(self) -> str:
        negotiated = self.server.workspace.position_encoding or types.PositionEncodingKind.Utf16
        return types.PositionEncodingKind(negotiated).value

    def publish_diagnostics(self, revision: Revision, diagnostics: Iterable[Diagnostic]) -> None:
        by_uri: dict[str, list[types.Diagnostic]] = {text.uri: [] for text in revision.texts}
        for diagnostic in diagnostics:
            converted = convert_diagnostic(diagnostic, revision.settings.render_level, self.encoding)
            if not self.capabilities.related_information:
                converted.related_information = None
            by_uri[diagnostic.span.locate_range().segment.name].append(converted)
        for text in revision.texts:
            params = types.PublishDiagnosticsParams(text.uri, by_uri[text.uri], text.version)
            if not revision.is_notebook or params != self._published.get(text.uri):  # skip unchanged cells
                self._published[text.uri] = params
                self.server.text_document_publish_diagnostics(params)

    def clear_diagnostics(self, uri: str) -> None:
        self._published.pop(uri, None)
        self.server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))

    def start_progress(self, uri: str, length: int) -> ProgressReporter | None:
        if not self.capabilities.work_done_progress:
            return None
        return ProgressReporter(self.server, get_file_name(uri), length)

    def refresh_hints(self) -> None:
        if self.capabilities.inlay_hint_refresh:
            self.server.workspace_inlay_hint_refresh(None)

    def report_settings_problems(self, problems: Iterable[str]) -> None:
        """Send `problems`, the complete current list, if it changed.

        A client without the `settingsProblems` capability gets one `window/showMessage` for each new problem.
        """
        previous, self._settings_problems = (
            self._settings_problems,
            list(dict.fromkeys(map(escape_control_characters, problems))),
        )
        if not self.capabilities.settings_problems:
            for problem in self._settings_problems:
                if problem not in previous:
                    text = problem.replace("](", "] (")  # some clients make links of this form, even to commands
                    params = types.ShowMessageParams(types.MessageType.Warning, f"ir-lsp: {text}")
                    self.server.window_show_message(params)
        elif self._settings_problems != previous:
            self.protocol.notify("ir-lsp/settingsProblems", {"problems": self._settings_problems})


def convert_diagnostic(diagnostic: Diagnostic, level: RenderLevel, encoding: str) -> types.Diagnostic:
    message = render_diagnostic(diagnostic, level)
    related = [
        types.DiagnosticRelatedInformation(convert_range_to_location(span.locate_range(encoding)), label)
        for span, label in message.related
        if span is not None
    ]
    return types.Diagnostic(
        range=convert_range_to_location(message.span.locate_range(encoding)).range,
        message=message.summary,
        severity=_SEVERITIES[message.severity],
        code=message.code,
        source="ir-lsp",
        related_information=related or None,
    )
