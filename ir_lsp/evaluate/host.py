"""Interprets host code: the ordinary Python around script functions, and the helpers that they call."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from itertools import takewhile

from ir_lsp.evaluate import imports, limits, operations
from ir_lsp.evaluate.api import ApiValue
from ir_lsp.evaluate.assigned_names import collect_assigned_names, collect_outer_names
from ir_lsp.evaluate.classes import Class
from ir_lsp.evaluate.coverage import CheckedUnit, LimitHit
from ir_lsp.evaluate.exceptions import ALL_DIAGNOSTICS, NO_ERRORS, ErrorKind, get_handled_kinds
from ir_lsp.evaluate.expressions import evaluate_expr
from ir_lsp.evaluate.fingerprint import compute_fingerprint
from ir_lsp.evaluate.functions import Function, sort_callees_first
from ir_lsp.evaluate.interpreter import ControlFlow, Interpreter
from ir_lsp.evaluate.protocols import UNKNOWN, AbstractValue, Evaluator, Value
from ir_lsp.evaluate.python_builtins import ExpectedFailure, PythonName
from ir_lsp.evaluate.scope import Entry, Scope
from ir_lsp.evaluate.semantic_index import EntryKind
from ir_lsp.source.span import Span
from ir_lsp.syntax import tree
from ir_lsp.syntax.walk import get_last_name

type ControlPath = Callable[[], ControlFlow | None]


class HostInterpreter(Interpreter):
    """Interprets one activation of a function, or the module."""

    def __init__(self, ev: Evaluator, checks_definitions: bool) -> None:
        super().__init__(ev)
        self._definitions: list[Function] | None = [] if checks_definitions else None
        self._start_time = ev.heap.create_timestamp()
        self._return_values: list[Value] = []
        self._may_have_left_loop = False

    # Functions and classes

    def run_module(self, suite: tree.Suite) -> None:
        for statement in suite:
            self.ev.catch_internal_errors(statement.span, lambda: self.execute_statement(statement))  # noqa: B023
        self._check_definitions()
        self.ev.sink.report_limit_hits()

    def run_body(self, function: Function) -> Value:
        """Run `function`, whose parameters are bound in the current scope, and return its result."""
        ev, node = self.ev, function.node
        if isinstance(node, tree.Lambda):
            return evaluate_expr(ev, node.body)
        if self._definitions is not None:
            ev.sink.record_entry(node.span, EntryKind.SCOPE, ev.scope.entries)
        if node.is_async or function.is_generator:
            with ev.heap.enter_unknown_branch():
                self.run_suite(node.body)
            self._return_values.append(UNKNOWN)
        elif self.run_suite(node.body) is None:
            self._return_values.append(None)
        self._check_definitions()
        return self._merge_values(self._return_values)

    def _check_definitions(self) -> None:
        """Run each function of the finished scope with unknown arguments, as it may have any caller.

        A function that the file never references is also run with its defaults, if every parameter has one.
        """
        ev, scope = self.ev, self.ev.scope
        functions = {function.node: function for function in self._definitions or ()}
        for name in scope.rebound:
            ev.invalidate_name(name)
        for function in sort_callees_first([function for function in functions.values() if not function.is_script]):
            function.exceeds_budget = self._check_detached(function, {})
        for function in functions.values():
            if (
                not function.is_script
                and function.name not in ev.cache.dependencies.names
                and function.is_callable_with_defaults
            ):
                self._check_detached(function, function.defaults)

    def _check_detached(self, function: Function, arguments: Mapping[str, Value]) -> bool:
        """Run `function` with `arguments` alone. Return whether a call of it would exceed the evaluation budget."""
        ev = self.ev

        def run_detached() -> bool:
            with ev.heap.enter_unknown_branch(is_conditional=False):
                run_host_function(ev, function, arguments, is_detached=True)
            observations = ev.sink.observations
            exceeds_budget = any(isinstance(hit, LimitHit) and hit.is_call_budget for hit in observations) or (
                ev.budget.step_count > limits.MAX_STEPS and CheckedUnit not in map(type, observations)
            )
            ev.sink.report_limit_hits()
            return exceeds_budget

        query_id, key = (function.name, bool(arguments)), (function.node, compute_fingerprint(arguments))
        with ev.enter_frame(self, function.scope, function.line):
            return bool(
                ev.catch_internal_errors(function.span, lambda: ev.cache.run_query(query_id, key, run_detached))
            )

    def visit_FunctionDef(self, statement: tree.FunctionDef) -> None:
        ev = self.ev
        function = self.create_closure(statement)
        self._apply_decorators(statement, function)
        if function.is_script:
            return
        if self._definitions is not None and not ev.sink.expects_failure:
            self._definitions.append(function)
        for name in ev.cache.intern_value(statement.span, statement, lambda: collect_outer_names(statement.body)):
            for scope in ev.scope.iterate_chain():
                scope.volatile |= {name}
                if name in scope.entries or scope.parent is None:
                    ev.heap.escape_values(scope.entries.get(name))
                    scope.replace_value(name, UNKNOWN)

    def visit_ClassDef(self, statement: tree.ClassDef) -> None:
        ev = self.ev
        bases = [evaluate_expr(ev, base) for base in statement.bases if ev.get_span(base).text != "object"]
        defined = Class(statement, ev.scope, [base.path if isinstance(base, PythonName) else base for base in bases])
        self._apply_decorators(statement, defined)
        if not defined.is_script:
            scope = Scope(ev.scope, defined.members)
            scope.is_class = True
            with ev.enter_frame(self, scope, statement.line):
                self.run_suite(statement.body)

    def _apply_decorators(self, statement: tree.FunctionDef | tree.ClassDef, value: Value) -> None:
        ev = self.ev
        for decorator in reversed(statement.decorators):
            ev.move_to_line(decorator.line)
            decorator_value = evaluate_expr(ev, decorator.value)
            is_known = ev.get_view(decorator_value).get_truthiness() is not None and not ev.line.has_syntax_error
            value = (
                operations.call_value(ev, decorator_value, [value], ev.get_span(decorator.value))
                if is_known
                else UNKNOWN
            )
        ev.move_to_line(statement.line)
        self._bind_name(statement.name.id, value, ev.get_span(statement.name))

    def visit_Return(self, statement: tree.Return) -> ControlFlow:
        self._return_values.append(None if statement.value is None else evaluate_expr(self.ev, statement.value))
        return ControlFlow.RETURN

    # Simple statements

    def _bind_name(self, name: str, value: Value, span: Span) -> None:
        ev = self.ev
        if name in ev.scope.entries:
            ev.scope.rebound.add(name)
        named = ev.get_view(value).bind_to_name(ev, name, span)
        ev.bind_name(name, named if isinstance(value, AbstractValue) else value, span)

    def visit_ExprStmt(self, statement: tree.ExprStmt) -> None:
        evaluate_expr(self.ev, statement.value)

    def visit_Assign(self, statement: tree.Assign) -> None:
        value = evaluate_expr(self.ev, statement.value)
        for target in statement.targets:
            self.assign_target(target, value, self._bind_name)

    def visit_AnnAssign(self, statement: tree.AnnAssign) -> None:
        if statement.value is not None:
            self.assign_target(statement.target, evaluate_expr(self.ev, statement.value), self._bind_name)

    def visit_AugAssign(self, statement: tree.AugAssign) -> None:
        ev = self.ev
        old, operand = evaluate_expr(ev, statement.target), evaluate_expr(ev, statement.value)
        if not isinstance(old, list | dict):
            new = operations.apply_binary_op(ev, statement.op, old, operand, statement.span)
            self.assign_target(statement.target, new, self._bind_name)
        elif isinstance(old, list) and statement.op == "+":
            operations.call_value(
                ev, operations.read_attribute(ev, old, "extend", statement.span), [operand], statement.span
            )
        else:
            ev.heap.escape_values(old, operand)

    def visit_Delete(self, statement: tree.Delete) -> None:
        for target in statement.targets:
            if isinstance(target, tree.Subscript):
                self.ev.heap.escape_values(evaluate_expr(self.ev, target.value))

    def visit_Assert(self, statement: tree.Assert) -> ControlFlow | None:
        return ControlFlow.RAISE if self.get_truthiness(evaluate_expr(self.ev, statement.test)) is False else None

    def visit_Declaration(self, statement: tree.Declaration) -> None:
        self.ev.scope.volatile |= {name.id for name in statement.names}

    def visit_TypeAlias(self, statement: tree.TypeAlias) -> None:
        self._bind_name(statement.name.id, UNKNOWN, self.ev.get_span(statement.name))

    def visit_Import(self, statement: tree.Import | tree.ImportFrom) -> None:
        imports.run_import(self.ev, statement)

    visit_ImportFrom = visit_Import

    def visit_Raise(self, statement: tree.Raise) -> ControlFlow:
        return ControlFlow.RAISE

    def visit_Break(self, statement: tree.Break) -> ControlFlow:
        return ControlFlow.BREAK

    def visit_Continue(self, statement: tree.Continue) -> ControlFlow:
        return ControlFlow.CONTINUE

    def visit_Invalid(self, statement: tree.Invalid) -> ControlFlow | None:
        return self._run_alternatives(statement.body, ())

    # Branches

    def test_condition(self, value: Value, span: Span) -> bool | None:
        truth = self.get_truthiness(value)
        if truth is None and self.ev.heap.is_certain:
            self.ev.get_view(value).check_python_condition(self.ev, span)
        return truth

    def visit_If(self, statement: tree.If) -> ControlFlow | None:
        ev = self.ev
        truth = self.test_condition(evaluate_expr(ev, statement.test), ev.get_span(statement.test))
        if truth is None or ev.line.has_syntax_error:
            return self._run_alternatives(statement.body, statement.orelse)
        return self.run_suite(statement.body if truth else statement.orelse)

    def visit_Match(self, statement: tree.Match) -> ControlFlow | None:
        self.ev.heap.escape_values(evaluate_expr(self.ev, statement.subject), invalidate_containers=False)
        for case in statement.cases:
            for name in case.captures:
                self._bind_name(name.id, UNKNOWN, case.get_span(name))
        return self._run_alternatives(*(case.body for case in statement.cases), ())

    def visit_With(self, statement: tree.With) -> ControlFlow | None:
        ev, caught_errors = self.ev, NO_ERRORS
        with ExitStack() as entered_contexts:
            for item in statement.items:
                context = evaluate_expr(ev, item.context)
                if isinstance(context, ExpectedFailure):
                    caught_errors |= context.kinds
                elif _is_assert_raises(item.context):
                    caught_errors = ALL_DIAGNOSTICS
                view = ev.get_view(context)
                target_value = view.enter_context(ev)
                entered_contexts.callback(view.exit_context, ev)
                if item.target is not None:
                    self.assign_target(item.target, target_value, self._bind_name)
            if caught_errors:
                return self._run_with_handlers(statement.body, caught_errors, (), [lambda: None])
            return self.run_suite(statement.body)

    def visit_Try(self, statement: tree.Try) -> ControlFlow | None:
        flow = self._run_try(statement) if statement.handlers else self.run_suite(statement.body)
        return self.run_suite(statement.finalbody) or flow

    def _run_try(self, statement: tree.Try) -> ControlFlow | None:
        ev = self.ev

        def run_handler(handler: tree.Handler) -> ControlFlow | None:
            for name in filter(None, [handler.name, *collect_assigned_names(statement.body)]):
                ev.invalidate_name(name)
            return self.run_suite(handler.body)

        # Leading imports guard against a missing TVM, or another release. If they succeed, they stay bound.
        caught_errors, error_count = get_handled_kinds(statement, ev.scope), ev.sink.error_count
        leading_imports = list(
            takewhile(lambda inner: isinstance(inner, tree.Import | tree.ImportFrom), statement.body)
        )
        self._run_catching_errors(leading_imports, caught_errors)
        has_imported = ev.sink.error_count == error_count
        if has_imported and len(leading_imports) == len(statement.body):
            return self.run_suite(statement.orelse)
        names = collect_assigned_names(leading_imports) if has_imported else ()
        tvm_entries = {
            name: entry for name in names if (entry := ev.find_binding(name)) and isinstance(entry[0], ApiValue)
        }
        handlers = [partial(run_handler, handler) for handler in statement.handlers]
        flow = self._run_with_handlers(statement.body, caught_errors, statement.orelse, handlers)
        for name in tvm_entries.keys() - collect_assigned_names(
            [*statement.body[len(leading_imports) :], *statement.orelse]
        ):
            ev.scope.assign_entry(name, tvm_entries[name])
        return flow

    def _run_with_handlers(
        self, body: tree.Suite, caught_errors: ErrorKind, orelse: tree.Suite, handlers: Sequence[ControlPath]
    ) -> ControlFlow | None:
        """`body` is the path that a correct program takes, unless a handler may catch the error of a call of TVM."""
        is_expected_path = not caught_errors & (ErrorKind.CALL | ErrorKind.SCRIPT)
        return self._run_paths(
            [lambda: self._run_catching_errors(body, caught_errors) or self.run_suite(orelse), *handlers],
            is_expected_path,
        )

    def _run_catching_errors(self, suite: tree.Suite, caught_errors: ErrorKind) -> ControlFlow | None:
        """Run `suite` without reporting `caught_errors`. After such an error, the rest of it is unreachable."""
        ev, flow = self.ev, None
        with ExitStack() as contexts:
            contexts.enter_context(ev.sink.catch_errors(ev.sink.caught_errors | caught_errors))
            for statement in suite:
                error_count, diagnostic_count = ev.sink.error_count, ev.sink.diagnostic_count
                if flow := self.execute_statement(statement):
                    break
                if ev.sink.error_count > error_count and ev.sink.diagnostic_count == diagnostic_count:
                    contexts.enter_context(ev.sink.catch_errors(ALL_DIAGNOSTICS))
                    contexts.enter_context(ev.heap.enter_unknown_branch())
        return None if flow is ControlFlow.RAISE else flow

    def _run_alternatives(self, *suites: tree.Suite) -> ControlFlow | None:
        return self._run_paths([partial(self.run_suite, suite) for suite in suites])

    def _run_paths(self, paths: Sequence[ControlPath], is_first_expected: bool = False) -> ControlFlow | None:
        """Run `paths`, of which an unknown one is taken, and join the bindings of those that reach the next statement.

        With `is_first_expected`, the first path runs unconditionally.
        """
        ev, scope = self.ev, self.ev.scope
        outer_log, flows, outcomes = scope.undo_log, [], []
        for index, path in enumerate(paths):
            undo_log = scope.undo_log = {}
            try:
                with nullcontext() if is_first_expected and index == 0 else ev.heap.enter_unknown_branch():
                    flows.append(path())
            finally:
                scope.undo_log = outer_log
                assigned = scope.restore_entries(undo_log)
            if flows[-1] not in (ControlFlow.RETURN, ControlFlow.RAISE):
                outcomes.append(assigned)
        for name in dict.fromkeys(name for outcome in outcomes for name in outcome):
            entries = (outcome.get(name) or scope.entries.get(name) for outcome in outcomes)
            self._join_entries(name, [entry for entry in entries if entry is not None])
        if not outcomes:
            return ControlFlow.RETURN if ControlFlow.RETURN in flows else ControlFlow.RAISE
        if ControlFlow.BREAK in flows or ControlFlow.CONTINUE in flows:
            self._may_have_left_loop = True
            ev.heap.record_possible_exit(ev.heap.create_timestamp())
        elif ControlFlow.RETURN in flows:  # the rest may not run, which matters only to values older than this call
            ev.heap.record_possible_exit(self._start_time)
        return None

    def _join_entries(self, name: str, entries: list[Entry]) -> None:
        entry = entries[0]
        if any(other is not entry for other in entries):
            value, definition = self._merge_values([value for value, _ in entries]), entries[-1][1]
            if value is UNKNOWN and definition is not None:
                value = self.ev.get_symbol(name, definition)
            entry = value, definition
        self.ev.scope.assign_entry(name, entry)

    def _merge_values(self, values: Sequence[Value]) -> Value:
        first = values[0] if values else UNKNOWN
        if all(_is_same_value(first, value) for value in values):
            return first
        self.ev.heap.escape_values(*values)
        return UNKNOWN

    # Loops

    def visit_For(self, statement: tree.For) -> ControlFlow | None:
        ev = self.ev
        iterable = evaluate_expr(ev, statement.iterable)
        elements = ev.get_view(iterable).get_elements(ev)

        def bind_target(element: Value) -> None:
            ev.move_to_line(statement.line)
            self.assign_target(statement.target, element, self._bind_name)

        def iterate_elements() -> Iterator[bool | None]:
            if elements is not None and len(elements) <= limits.MAX_ITERATIONS:
                for element in elements:
                    bind_target(element)
                    yield True
                yield False
            if elements is not None:
                ev.record_limit_hit(statement.span, limits.ITERATIONS_DESCRIPTION)
            yield None

        return self._run_loop(
            statement, iterate_elements(), lambda: bind_target(ev.get_view(iterable).get_any_element(ev))
        )

    def visit_While(self, statement: tree.While) -> ControlFlow | None:
        def evaluate_test() -> bool | None:
            self.ev.move_to_line(statement.line)
            return self.get_truthiness(evaluate_expr(self.ev, statement.test))

        def iterate_tests() -> Iterator[bool | None]:
            yield from (evaluate_test() for _ in range(limits.MAX_ITERATIONS))
            self.ev.record_limit_hit(statement.span, limits.ITERATIONS_DESCRIPTION)
            yield None

        return self._run_loop(statement, iterate_tests(), evaluate_test)

    def _run_loop(
        self, statement: tree.For | tree.While, iterations: Iterator[bool | None], advance_to_any: Callable[[], Value]
    ) -> ControlFlow | None:
        """Unroll the loop while `iterations` yields True. After a None, run the body once for all the rest."""
        ev = self.ev
        with self._enter_loop():
            while (
                not (self._may_have_left_loop or ev.budget.is_exhausted) and (has_next := next(iterations)) is not None
            ):
                if not has_next:
                    break
                flow = self.run_suite(statement.body)
                if flow in (ControlFlow.BREAK, ControlFlow.RETURN, ControlFlow.RAISE) and not self._may_have_left_loop:
                    return None if flow is ControlFlow.BREAK else flow
            else:
                if ev.budget.is_exhausted:
                    ev.record_limit_hit(statement.span, limits.BUDGET_DESCRIPTION)
                self._run_unknown_iterations(statement, advance_to_any)
                return None
        return self.run_suite(statement.orelse)

    def _run_unknown_iterations(self, statement: tree.For | tree.While, advance: Callable[[], Value]) -> None:
        ev, names = self.ev, collect_assigned_names([statement])

        def invalidate_assigned_names() -> None:
            for name in names:
                ev.heap.escape_values(ev.scope.entries.get(name), invalidate_containers=False)
                ev.invalidate_name(name)

        def run_iteration() -> ControlFlow | None:
            advance()
            return self.run_suite(statement.body)

        invalidate_assigned_names()
        self._run_paths([run_iteration, lambda: self.run_suite(statement.orelse), lambda: None])
        invalidate_assigned_names()

    @contextmanager
    def _enter_loop(self) -> Iterator[None]:
        ev = self.ev
        outer, return_count = self._may_have_left_loop, len(self._return_values)
        self._may_have_left_loop = False
        try:
            with ev.budget.enter_call(), ev.heap.preserve_branch():
                yield
        finally:
            self._may_have_left_loop = outer
            if len(self._return_values) > return_count:
                ev.heap.record_possible_exit(self._start_time)


def run_host_function(
    ev: Evaluator, function: Function, arguments: Mapping[str, Value], is_detached: bool = False
) -> Value:
    """Run `function` with `arguments`. If `is_detached`, also check the functions that it defines on their own."""
    host = HostInterpreter(ev, checks_definitions=is_detached)
    with ev.heap.preserve_branch(), ev.enter_frame(host, Scope(function.scope.get_closure_scope()), function.line):
        function.bind_parameters(ev, arguments)
        return host.run_body(function)


def _is_assert_raises(context: tree.Expr) -> bool:
    """Whether `context` is `self.assertRaises(...)` or `self.assertRaisesRegex(...)` of a unittest case."""
    return isinstance(context, tree.Call) and get_last_name(context.function).startswith("assertRaises")


def _is_same_value(first: Value, second: Value) -> bool:
    if isinstance(first, ApiValue) and isinstance(second, ApiValue):
        return first.path == second.path and first.receiver is second.receiver
    return first is second or (type(first) is type(second) in (int, str) and first == second)
