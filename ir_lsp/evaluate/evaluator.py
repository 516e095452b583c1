"""The implementation of `Evaluator`, which documents the methods."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
lazy import logging

from ir_lsp.arith.expr import Expr, HostSymbol, Opaque
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.diagnostics.limit_notices import make_limit_notice
from ir_lsp.evaluate import limits
from ir_lsp.evaluate.budget import Budget, Checkpoint
from ir_lsp.evaluate.builder_stack import BuilderStack
from ir_lsp.evaluate.coverage import LimitHit
from ir_lsp.evaluate.dialect import DialectRegistry
from ir_lsp.evaluate.functions import Function
from ir_lsp.evaluate.heap import Heap
from ir_lsp.evaluate.host import HostInterpreter, run_host_function
from ir_lsp.evaluate.memo import MemoTable
from ir_lsp.evaluate.protocols import INVALIDATED, UNKNOWN, ScriptSemantics, Semantics, Unknown, Value
from ir_lsp.evaluate.query_cache import QueryCache
from ir_lsp.evaluate.scope import Entry, Scope
from ir_lsp.evaluate.semantic_index import EntryKind, SemanticEntry, SemanticIndex
from ir_lsp.evaluate.sink import DiagnosticSink
from ir_lsp.libraries.api import Api
from ir_lsp.libraries.release import VersionRange
from ir_lsp.libraries.tvm.library import TVM
from ir_lsp.source.file import File
from ir_lsp.source.span import LogicalLine, Span
from ir_lsp.syntax import tree


class FileEvaluator:
    def __init__(
        self,
        file: File,
        release: VersionRange,
        apis: Mapping[str, Api],
        dialects: DialectRegistry,
        memo_table: MemoTable | None,
        index: SemanticIndex | None,
        checkpoint: Checkpoint,
    ) -> None:
        self.release, self.apis, self.api = release, apis, apis[TVM.root_module]
        self.get_view, self.find_builtin = dialects.get_view, dialects.find_builtin
        self.sink = DiagnosticSink(index)
        self.heap = Heap(lambda value: self.get_view(value).mark_escaped(self), INVALIDATED)
        self.budget = Budget(checkpoint)
        self.cache = QueryCache(memo_table, self.sink, self.heap, self.budget, lambda: self.scope)
        self.builders = BuilderStack()
        self.line = LogicalLine(file, "", 0)
        self.scope = Scope()
        self.script: ScriptSemantics | None = None
        self.is_in_followed_call = False
        self._module_interpreter = HostInterpreter(self, checks_definitions=True)
        self.interpreter: Semantics = self._module_interpreter

    def run_module(self, body: tree.Suite, predefined: Mapping[str, Entry]) -> None:
        """Evaluate `body` as `__main__`, with `predefined` names below its own. Its scope stays current."""
        self.scope = Scope(Scope(None, {"__name__": ("__main__", None), **predefined}))
        self._module_interpreter.run_module(body)

    def get_span(self, node: tree.Node) -> Span:
        return tuple.__new__(Span, (self.line, node.start, node.end))  # skips the slow generated constructor

    def move_to_line(self, line: LogicalLine) -> None:
        self.line = line

    @contextmanager
    def enter_scope(self, scope: Scope) -> Iterator[None]:
        outer, self.scope = self.scope, scope
        try:
            yield
        finally:
            self.scope = outer

    @contextmanager
    def enter_frame(self, interpreter: Semantics, scope: Scope, line: LogicalLine) -> Iterator[None]:
        outer = self.interpreter, self.scope, self.line
        self.interpreter, self.scope, self.line = interpreter, scope, line
        try:
            yield
        finally:
            self.interpreter, self.scope, self.line = outer

    @contextmanager
    def enter_script(self, script: ScriptSemantics, scope: Scope, line: LogicalLine) -> Iterator[None]:
        outer, self.script = self.script, script
        try:
            with self.enter_frame(script, scope, line):
                yield
        finally:
            self.script = outer

    def run_function(self, function: Function, arguments: Mapping[str, Value]) -> Value:
        outer, self.is_in_followed_call = self.is_in_followed_call, True
        try:
            return run_host_function(self, function, arguments)
        finally:
            self.is_in_followed_call = outer

    def bind_name(self, name: str, value: Value, span: Span) -> None:
        scope = self.scope
        if span.line.has_syntax_error or name in scope.volatile:
            self.heap.escape_values(value)
            value = UNKNOWN
        formula = value.formula if isinstance(value, Unknown) else value
        if isinstance(formula, Expr) and formula.size > limits.MAX_NODES:
            value = self.record_limit_hit(span, f"the value of {name} has more than {limits.MAX_NODES:,} operations")
        if value is UNKNOWN:
            value = self.get_symbol(name, span)
        scope.assign_entry(name, (value, span))
        if (index := self.sink.index) is not None:
            index.add_entry(SemanticEntry(span, EntryKind.DEFINITION, value))

    def invalidate_name(self, name: str) -> None:
        self.scope.replace_value(name, UNKNOWN)

    def get_symbol(self, name: str, span: Span) -> Unknown:
        kind = HostSymbol if self.script is None else Opaque
        return self.cache.intern_value(span, kind, lambda: Unknown(kind(name, None, span)))

    def find_binding(self, name: str) -> Entry | None:
        self.cache.dependencies.names.add(name)
        return self.scope.find_entry(name)

    def report_failure(self, failure: DiagnosticError | UnknownResultError) -> Unknown:
        if isinstance(failure, DiagnosticError):
            self.sink.report_diagnostic(failure.diagnostic)
        return UNKNOWN

    def record_limit_hit(self, span: Span, description: str, is_call_budget: bool = False) -> Unknown:
        self.sink.record_coverage(LimitHit(span, description, is_call_budget))
        return UNKNOWN

    def report_limit(self, description: str) -> None:
        """Report that a limit ended a check of the current statement."""
        self.sink.report_diagnostic(make_limit_notice(self.line.header, description))

    def catch_internal_errors[T](self, span: Span, compute: Callable[[], T]) -> T | None:
        try:
            return compute()
        except RecursionError:
            rule, summary = rules.ANALYSIS_LIMIT, "this was not checked: an expression in it is nested too deeply"
        except Exception as error:
            logging.getLogger("ir_lsp").exception("internal error")
            rule = rules.ANALYSIS_INTERNAL_ERROR
            summary = f"this was not checked because of an internal error in ir-lsp: {type(error).__name__}"
        self.sink.report_aborted_check(Diagnostic(rule, span, summary))
        return None
