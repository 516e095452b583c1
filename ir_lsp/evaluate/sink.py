"""Collects what evaluation outputs: diagnostics, observations and the semantic index."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.diagnostics.rule import Severity
from ir_lsp.evaluate.coverage import CheckedUnit, CoverageGap, LimitHit, ScheduleStep, resolve_limit_hits
from ir_lsp.evaluate.exceptions import NO_ERRORS, ErrorKind
from ir_lsp.evaluate.semantic_index import EntryKind, SemanticEntry, SemanticIndex
from ir_lsp.source.span import Span

# Outside a script body. Any other error there is that of a call, whose exception may be a RuntimeError too.
_HOST_ERROR_KINDS = {
    **dict.fromkeys((rules.NAME_UNKNOWN_MEMBER, rules.NAME_UNRECOGNIZED), ErrorKind.MEMBER),
    **dict.fromkeys(
        (rules.NAME_REMOVED, rules.NAME_RENAMED), ErrorKind.MEMBER | ErrorKind.CALL
    ),  # a member or a keyword
}


class QueryOutput:
    """What one query reported. The query cache stores it, and replays it when the result is reused."""

    __slots__ = ("diagnostics", "error_count", "first_unknown", "index", "observations")

    def __init__(self, index: SemanticIndex | None) -> None:
        self.diagnostics: list[Diagnostic] = []
        self.observations: list[object] = []
        self.index = index
        self.error_count = 0
        self.first_unknown: Span | None = None


class DiagnosticSink:
    """The only way to report a diagnostic. Counts and sequences refer to the query that is being computed."""

    def __init__(self, index: SemanticIndex | None) -> None:
        """`index` receives definitions and uses for the editor features. With None, they are not recorded."""
        self._output = QueryOutput(index)
        self.index = index
        self.caught_errors = NO_ERRORS  # by an enclosing `try` or `pytest.raises`; these are not reported
        self._is_in_script_body = False

    # Diagnostics

    def report_diagnostic(self, diagnostic: Diagnostic) -> None:
        """Report `diagnostic`, unless a handler catches it or its line has a syntax error."""
        if diagnostic.severity is Severity.ERROR:
            self._output.error_count += 1
        if not (self.caught_errors and self._is_caught(diagnostic)) and not diagnostic.span.line.has_syntax_error:
            self._output.diagnostics.append(diagnostic)

    def report_aborted_check(self, notice: Diagnostic) -> None:
        """Report that the analysis itself failed, which no handler hides. It counts as an error."""
        self._output.diagnostics.append(notice)
        self.count_error()

    def count_error(self) -> None:
        """Count an error that is reported elsewhere, such as a syntax error."""
        self._output.error_count += 1

    @property
    def error_count(self) -> int:
        """Errors so far, including those that were not reported."""
        return self._output.error_count

    @property
    def diagnostic_count(self) -> int:
        return len(self._output.diagnostics)

    def get_diagnostics(self) -> Sequence[Diagnostic]:
        return tuple(self._output.diagnostics)

    def rewrite_diagnostics(self, start_index: int, rewrite: Callable[[Diagnostic], Diagnostic | None]) -> None:
        """Apply `rewrite` to what was reported since `diagnostic_count` was `start_index`. None removes one."""
        diagnostics = self._output.diagnostics
        diagnostics[start_index:] = filter(None, map(rewrite, diagnostics[start_index:]))

    # Errors that the analyzed code catches

    @property
    def expects_failure(self) -> bool:
        """Whether an enclosing handler may catch the error of a call of the compiler."""
        return bool(self.caught_errors and self.caught_errors & (ErrorKind.CALL | ErrorKind.SCRIPT))

    @contextmanager
    def catch_errors(self, kinds: ErrorKind) -> Iterator[None]:
        """Evaluate code in which exactly the errors of `kinds` are caught."""
        outer, self.caught_errors = self.caught_errors, kinds
        try:
            yield
        finally:
            self.caught_errors = outer

    @contextmanager
    def enter_script_phase(self, is_body: bool) -> Iterator[None]:
        """Evaluate the body of a script function, or its signature, which Python may evaluate before the parser."""
        outer, self._is_in_script_body = self._is_in_script_body, is_body
        try:
            yield
        finally:
            self._is_in_script_body = outer

    def _is_caught(self, diagnostic: Diagnostic) -> bool:
        if diagnostic.severity is Severity.WARNING:
            kinds = ErrorKind.WARNING
        elif self._is_in_script_body:
            kinds = ErrorKind.SCRIPT
        else:
            kinds = _HOST_ERROR_KINDS.get(diagnostic.rule, ErrorKind.CALL | ErrorKind.SCRIPT)
        return bool(kinds & self.caught_errors)

    # Observations and coverage

    def add_observation(self, observation: object) -> None:
        """Keep `observation` for the passes that run on the whole file. Every finished script function is one."""
        if not self.expects_failure:
            self._output.observations.append(observation)

    @property
    def observations(self) -> Sequence[object]:
        return self._output.observations

    def record_coverage(self, record: CheckedUnit | CoverageGap | LimitHit | ScheduleStep) -> None:
        self._output.observations.append(record)

    def report_limit_hits(self) -> None:
        """Report each `LimitHit` so far that may have ended a check, and discard all of them."""
        self._output.diagnostics += resolve_limit_hits(self._output.observations)

    def record_unknown(self, span: Span | None) -> None:
        """Record that the script expression at `span` has an unknown value."""
        self._output.first_unknown = self._output.first_unknown or span

    @property
    def first_unknown(self) -> Span | None:
        return self._output.first_unknown

    # The semantic index

    def record_entry(self, span: Span, kind: EntryKind, value: object, definition: Span | None = None) -> None:
        if self.index is not None:
            self.index.add_entry(SemanticEntry(span, kind, value, definition))

    def add_hint(self, span: Span, format_label: Callable[[], str]) -> None:
        """Offer an inlay hint after `span`. `format_label` is called only if the hint is shown."""
        self.record_entry(span, EntryKind.HINT, format_label)

    @contextmanager
    def suspend_index(self) -> Iterator[None]:
        """Evaluate code whose spans are in no file."""
        outer, self.index = self.index, None
        try:
            yield
        finally:
            self.index = outer

    # For the query cache

    def begin_query(self) -> tuple[QueryOutput, SemanticIndex | None]:
        """Collect the output of a nested query separately. Return the state to pass to `end_query`."""
        outer = self._output, self.index
        self.index = None if self.index is None else SemanticIndex()
        self._output = QueryOutput(self.index)
        return outer

    def end_query(self, outer: tuple[QueryOutput, SemanticIndex | None]) -> QueryOutput:
        """Return the output of the nested query, which takes effect only through `replay_output`."""
        output = self._output
        self._output, self.index = outer
        return output

    def replay_output(self, nested: QueryOutput) -> None:
        if self.index is not None and nested.index is not None:
            self.index.nested_indexes.append(nested.index)
        if nested.diagnostics or nested.observations or nested.error_count or nested.first_unknown:
            output = self._output
            output.diagnostics += nested.diagnostics
            output.observations += nested.observations
            output.error_count += nested.error_count
            output.first_unknown = output.first_unknown or nested.first_unknown
