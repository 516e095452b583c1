"""An open script or notebook, with its revisions and its last analysis."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from ir_lsp.analysis.file_analyzer import FileAnalyzer
from ir_lsp.analysis.options import AnalysisOptions
from ir_lsp.server.request_handler import RequestHandler
from ir_lsp.server.text_sync import TextDocument
from ir_lsp.source.source_text import SourceSegment, SourceText, make_script_source
from ir_lsp.workspace.check_file import CheckResult
from ir_lsp.workspace.notebook import Cell, join_notebook_cells
from ir_lsp.workspace.settings import Settings

_EMPTY_RESULT = CheckResult(None, ())


class Request(NamedTuple):
    handler: RequestHandler
    uri: str
    params: Any
    response: Future[object]


@dataclass(eq=False)
class Revision:
    """One version of a document, and the pending requests about that version."""

    texts: Sequence[TextDocument]
    settings: Settings
    options: AnalysisOptions
    is_notebook: bool
    requests: list[Request] = field(default_factory=list)

    @cached_property
    def program(self) -> SourceText:
        if self.is_notebook:
            numbered = enumerate(self.texts, 1)
            return join_notebook_cells(
                Cell(text.uri, number, text.lines) for number, text in numbered if text.is_python
            )
        return make_script_source(self.texts[0].uri, self.texts[0].lines)

    def find_segment(self, uri: str) -> SourceSegment | None:
        return next((segment for segment in self.program.segments if segment.name == uri), None)

    @property
    def has_pending_requests(self) -> bool:
        return any(not request.response.done() for request in self.requests)


@dataclass(eq=False)
class OpenDocument:
    uri: str
    path: Path | None
    is_notebook: bool
    pending: list[Revision] = field(default_factory=list)  # not yet analyzed, oldest first
    analyzed: Revision | None = None
    result: CheckResult = _EMPTY_RESULT  # of `analyzed`; its spans are valid only while `pending` is empty
    analyzer: tuple[AnalysisOptions, FileAnalyzer] | None = None
    is_warm: bool = False  # `analyzer` has completed an analysis, so the next one is incremental

    @property
    def latest(self) -> Revision:
        if self.pending:
            return self.pending[-1]
        assert self.analyzed is not None
        return self.analyzed
