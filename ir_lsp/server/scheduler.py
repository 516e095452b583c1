"""Schedules analyses, and responds to the requests that wait for them.

Everything runs on one thread. An analysis dispatches messages at its checkpoints. A message that makes its revision
stale cancels it, and other documents are analyzed re-entrantly, so a large file blocks no other work.
"""

from collections.abc import Callable
from concurrent.futures import Future
from queue import Empty
from typing import NoReturn

from pygls.exceptions import JsonRpcContentModified

from ir_lsp.analysis.file_analyzer import FileAnalyzer
from ir_lsp.project.source_database import SourceDatabase
from ir_lsp.server.client import Client, ProgressReporter
from ir_lsp.server.document_snapshot import DocumentSnapshot, convert_position_to_offset
from ir_lsp.server.documents import OpenDocument, Request, Revision
from ir_lsp.server.gc_policy import GcPolicy
from ir_lsp.server.partial_analysis import mask_functions_outside
from ir_lsp.workspace.check_file import CheckResult, check_file
from ir_lsp.workspace.discovery import is_excluded

LARGE_FILE_THRESHOLD = 150_000  # characters, from which the duration of a first analysis is noticeable
_IDLE_SECONDS = 1.0


class _AnalysisCancelled(BaseException):
    """Not an `Exception`, so that the analysis does not report it as an internal error."""


class Scheduler:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._inbox = client.protocol.inbox
        self._queue: dict[OpenDocument, None] = {}  # the documents with pending revisions, most recently changed last
        self._running: dict[OpenDocument, Revision] = {}  # a stack: each analysis is suspended by the next
        self._database = SourceDatabase()
        self._gc_policy = GcPolicy()
        self.is_paused = False  # no analysis starts while this is set

    def run_loop(self, on_idle: Callable[[], None]) -> NoReturn:
        """Serves until SystemExit is raised."""
        while True:
            try:
                self._client.protocol.dispatch_message(self._inbox.get(timeout=_IDLE_SECONDS))
            except Empty:
                on_idle()
                self._gc_policy.on_idle()
            self._process_queue()

    def submit_revision(self, document: OpenDocument, revision: Revision) -> None:
        document.pending.append(revision)
        self._queue.pop(document, None)
        self._queue[document] = None

    def discard_document(self, document: OpenDocument) -> None:
        if len(document.latest.program.text) >= LARGE_FILE_THRESHOLD:
            self._gc_policy.on_large_document_closed()
        for revision in document.pending:
            for request in revision.requests:
                _reject_stale_request(request)
        document.pending.clear()
        self._database.close_file(self._database.intern_file(document.uri))
        self._queue.pop(document, None)

    def submit_request(self, document: OpenDocument, request: Request) -> Future[object]:
        if not document.pending:
            self._send_response(request, document.latest, document.result)
        elif request.handler.allows_partial_analysis and _is_slow(document, document.latest):
            self._send_response(request, document.latest, self._run_partial_analysis(request, document.latest))
        else:
            # A request supersedes those of the same method on older revisions, so fast typing causes no backlog.
            for revision in document.pending[:-1]:
                for older in revision.requests:
                    if (older.handler, older.uri) == (request.handler, request.uri):
                        _reject_stale_request(older)
            document.latest.requests.append(request)
        return request.response

    def _process_queue(self) -> None:
        """Analyze the pending revisions of all documents that are not in `_running`.

        Raise `_AnalysisCancelled` if a suspended analysis is no longer needed.
        """
        while True:
            self._dispatch_messages()
            if any(not _needs_analysis(*running) for running in self._running.items()):
                raise _AnalysisCancelled
            document = self._select_next_document()
            if document is None or self.is_paused:
                return
            document.pending[:] = [revision for revision in document.pending if _needs_analysis(document, revision)]
            revision = self._running[document] = document.pending[0]
            try:
                result = self._analyze_revision(document, revision)
            except _AnalysisCancelled:
                continue
            finally:
                del self._running[document]
            self._finish_revision(document, revision, result)

    def _select_next_document(self) -> OpenDocument | None:
        """Return the most recently changed document. A slow one has the lowest priority, and suspends no analysis."""
        waiting = [document for document in reversed(self._queue) if document not in self._running]
        fast_documents = (document for document in waiting if not _is_slow(document, document.latest))
        return next(fast_documents, waiting[0] if waiting and not self._running else None)

    def _dispatch_messages(self) -> None:
        while not self._inbox.empty():
            self._client.protocol.dispatch_message(self._inbox.get())

    def _analyze_revision(self, document: OpenDocument, revision: Revision) -> CheckResult:
        program, settings = revision.program, revision.settings
        if document.analyzer is None or document.analyzer[0] != revision.options:
            document.analyzer = (
                revision.options,
                FileAnalyzer(revision.options, builds_index=True, database=self._database, name=document.uri),
            )
            document.is_warm = False
        progress = (
            self._client.start_progress(document.uri, len(program.text)) if _is_slow(document, revision) else None
        )
        try:
            result = check_file(document.analyzer[1], program, settings, self._create_checkpoint(progress))
        finally:
            if progress:
                progress.end_progress()
        return result._replace(diagnostics=()) if document.path and is_excluded(document.path, settings) else result

    def _create_checkpoint(self, progress: ProgressReporter | None) -> Callable[[int], None]:
        is_inbox_empty = self._inbox.empty

        def run_checkpoint(offset: int) -> None:
            if progress:
                progress.report_offset(offset)
            if not is_inbox_empty():
                self._process_queue()

        return run_checkpoint

    def _finish_revision(self, document: OpenDocument, revision: Revision, result: CheckResult) -> None:
        was_slow, previous = _is_slow(document, revision), document.analyzed
        document.analyzed, document.result, document.is_warm = revision, result, result.analysis is not None
        document.pending.remove(revision)
        if not document.pending:
            del self._queue[document]
            self._client.publish_diagnostics(revision, result.diagnostics)
        while revision.requests:
            self._send_response(revision.requests.pop(0), revision, result)
        if was_slow or (previous and (revision.is_notebook or previous.texts is revision.texts)):
            self._client.refresh_hints()  # the hints changed without an edit of their own file or cell
        self._gc_policy.on_analysis_finished(was_slow)

    def _run_partial_analysis(self, request: Request, revision: Revision) -> CheckResult:
        segment, params = revision.find_segment(request.uri), request.params
        positions = [params.range.start, params.range.end] if hasattr(params, "range") else [params.position] * 2
        offsets = (
            [convert_position_to_offset(segment, position, self._client.encoding) for position in positions]
            if segment
            else []
        )
        if not offsets or (program := mask_functions_outside(revision.program, *offsets)) is None:
            return CheckResult(None, ())
        result = check_file(FileAnalyzer(revision.options, builds_index=True), program, revision.settings)
        return result._replace(diagnostics=())

    def _send_response(self, request: Request, revision: Revision, result: CheckResult) -> None:
        if request.response.done():  # it was canceled
            return
        segment = revision.find_segment(request.uri)
        if result.analysis is None or segment is None:
            request.response.set_result(None)
            return
        encoding, capabilities = self._client.encoding, self._client.capabilities
        snapshot = DocumentSnapshot(
            result.analysis, result.diagnostics, revision.settings, revision.program, segment, encoding, capabilities
        )
        try:
            response = request.handler.function(snapshot, request.params)
        except Exception as error:
            request.response.set_exception(error)
        else:
            request.response.set_result(response)


def _needs_analysis(document: OpenDocument, revision: Revision) -> bool:
    return revision in document.pending[-1:] or revision.has_pending_requests


def _is_slow(document: OpenDocument, revision: Revision) -> bool:
    return not document.is_warm and len(revision.program.text) >= LARGE_FILE_THRESHOLD


def _reject_stale_request(request: Request) -> None:
    if not request.response.done():
        request.response.set_exception(JsonRpcContentModified())
