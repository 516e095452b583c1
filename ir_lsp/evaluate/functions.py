"""User-defined functions and partial applications."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import islice

from ir_lsp.diagnostics.diagnostic import MAX_RELATED_LOCATIONS, Diagnostic, RelatedLocation
from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.diagnostics.limit_notices import make_limit_notice
from ir_lsp.evaluate import limits
from ir_lsp.evaluate.binding import bind_arguments
from ir_lsp.evaluate.fingerprint import GetFingerprint
from ir_lsp.evaluate.parameters import REQUIRED, Parameters
from ir_lsp.evaluate.protocols import UNKNOWN, AbstractValue, CallContext, Evaluator, Unknown, Value
from ir_lsp.evaluate.python_values import MUTATING_METHODS
from ir_lsp.evaluate.scope import Entry
from ir_lsp.source.span import LogicalLine, Span
from ir_lsp.syntax import tree
from ir_lsp.syntax.walk import collect_lines, find_identifiers, walk_nodes


class Function(AbstractValue):
    """A `def` or a `lambda`, with its defining scope."""

    noun = "a function"

    def __init__(
        self, ev: Evaluator, node: tree.FunctionDef | tree.Lambda, line: LogicalLine, defaults: Mapping[str, Value]
    ) -> None:
        self.node, self.line, self.scope, self.defaults, self.created_at = (
            node,
            line,
            ev.scope,
            defaults,
            ev.heap.create_timestamp(),
        )
        self.is_script = False  # a script decorator was applied, so the body is not host code
        self.exceeds_budget = False  # even with unknown arguments, so following a call of it would only waste steps
        self._active_call_count = 0

    @property
    def name(self) -> str:
        return self.node.name.id if isinstance(self.node, tree.FunctionDef) else "lambda"

    @property
    def span(self) -> Span:
        """The span of the function name."""
        node = self.node.name if isinstance(self.node, tree.FunctionDef) else self.node
        return Span(self.line, node.start, node.end)

    @cached_property
    def mentioned_names(self) -> frozenset[str]:
        """A superset of the function's free variables: every identifier in its source, including those in strings."""
        lines = collect_lines(self.node) if isinstance(self.node, tree.FunctionDef) else [self.line]
        return frozenset().union(*map(find_identifiers, lines))

    @cached_property
    def is_generator(self) -> bool:
        """Whether a `yield` occurs in its body, or in a function nested in it."""
        return "yield" in self.mentioned_names and any(
            isinstance(node, tree.AwaitOrYield) and node.keyword != "await" for node in walk_nodes(self.node)
        )

    @property
    def is_callable_with_defaults(self) -> bool:
        """Whether the function has parameters, and each has a default other than None."""
        defaults = [self.defaults.get(parameter.name) for parameter in self.node.parameters]
        return bool(defaults) and not self.scope.is_class and all(default is not None for default in defaults)

    @cached_property
    def _parameters(self) -> Parameters:
        return Parameters([(p.name, p.kind, self.defaults.get(p.name, REQUIRED)) for p in self.node.parameters])

    def handle_call(self, call: CallContext) -> Value:
        ev = call.ev
        if self.exceeds_budget:  # its run with unknown arguments has already invalidated what it may modify
            self._record_unfollowed_call(call)
            return call.escape_arguments()
        if not call.is_exact or not self.can_follow(call):
            return super().handle_call(call)
        self.bind_call(call)
        if self._active_call_count and any(isinstance(value, Unknown) for value in call.arguments.values()):
            return super().handle_call(call)  # recursion on unknown arguments may not terminate
        self._active_call_count += 1
        try:
            with self.enter_call(call):
                return ev.run_function(self, call.arguments)
        finally:
            self._active_call_count -= 1

    @contextmanager
    def enter_call(self, call: CallContext) -> Iterator[None]:
        """Follow `call`. It becomes a related location of each diagnostic in the body, which it may cause."""
        sink = call.ev.sink
        start_index = sink.diagnostic_count
        with call.ev.budget.enter_call():
            yield
        if sink.diagnostic_count > start_index and call.node is not None and (call.args or call.keywords):
            location = RelatedLocation(call.span, "Call", f"of {self.name}", "the diagnostic arises in this call")
            sink.rewrite_diagnostics(start_index, lambda diagnostic: _add_location(diagnostic, location))

    def can_follow(self, call: CallContext) -> bool:
        if call.ev.budget.is_exhausted:
            self._record_unfollowed_call(call)
        return not call.ev.budget.is_exhausted and not self.line.has_syntax_error

    def _record_unfollowed_call(self, call: CallContext) -> None:
        description = f"this call of {self.name} was not followed, as {limits.BUDGET_DESCRIPTION}"
        call.ev.record_limit_hit(call.span, description, is_call_budget=True)
        if call.ev.script is not None:
            call.ev.sink.report_diagnostic(make_limit_notice(call.span, description))

    def bind_call(self, call: CallContext) -> None:
        """Set `call.arguments`, including defaults. A binding error is reported only in a script body."""
        try:
            bind_arguments(self._parameters, call)
        except DiagnosticError as error:
            call.escape_arguments()
            if call.ev.interpreter is not call.ev.script:
                raise UnknownResultError from error
            definition = RelatedLocation(self.span, "Function", self.name, "defined here")
            raise DiagnosticError(error.diagnostic._replace(locations=[definition])) from None
        call.arguments = {**self.defaults, **call.arguments}

    def bind_parameters(self, ev: Evaluator, arguments: Mapping[str, Value]) -> None:
        for parameter in self.node.parameters:
            span = Span(self.line, parameter.start, parameter.end)
            ev.bind_name(parameter.name, arguments.get(parameter.name, UNKNOWN), span)

    def get_truthiness(self) -> bool:
        return True

    def get_attribute(self, ev: Evaluator, name: str, span: Span) -> Value:
        return self.name if name == "__name__" else UNKNOWN

    def mark_escaped(self, ev: Evaluator) -> None:
        if self in ev.heap.escaping_functions:  # a container that it reads may refer back to it
            return
        is_outermost = not ev.heap.escaping_functions
        ev.heap.escaping_functions.add(self)
        try:
            for function, _, (value, _) in self._iterate_reachable_bindings():
                if not isinstance(value, Function):
                    ev.heap.escape_values(
                        value,
                        invalidate_containers=any(
                            not function.mentioned_names.isdisjoint(names) for names in MUTATING_METHODS.values()
                        ),
                    )
        finally:
            if is_outermost:
                ev.heap.escaping_functions.clear()

    def get_fingerprint(self, fingerprint_part: GetFingerprint) -> object:
        reachable = list(islice(self._iterate_reachable_bindings(), limits.MAX_FINGERPRINT_NAMES))
        if len(reachable) == limits.MAX_FINGERPRINT_NAMES:
            return object()
        return self._get_identity(fingerprint_part), [
            (
                name,
                value._get_identity(fingerprint_part) if isinstance(value, Function) else fingerprint_part(value),
                definition,
            )
            for _, name, (value, definition) in reachable
        ]

    def _get_identity(self, fingerprint_part: GetFingerprint) -> object:
        return self.node, self.line, fingerprint_part(self.defaults), self.exceeds_budget

    def _iterate_reachable_bindings(self) -> Iterator[tuple[Function, str, Entry]]:
        """Yield the outer bindings that this function, or a function that it may call, may read."""
        functions, visited = [self], {self}
        for function in functions:
            for name in sorted(function.mentioned_names):
                if (entry := function.scope.find_entry(name)) is not None:
                    yield function, name, entry
                    if isinstance(entry[0], Function) and entry[0] not in visited:
                        visited.add(entry[0])
                        functions.append(entry[0])


def sort_callees_first(functions: Sequence[Function]) -> list[Function]:
    """Return `functions` in definition order, except that each follows those whose names it mentions."""
    unvisited: dict[str, list[Function]] = {}
    for function in functions:
        unvisited.setdefault(function.name, []).append(function)
    ordered: list[Function] = []
    pending = [(function, False) for function in reversed(functions)]
    visited: set[Function] = set()
    while pending:
        function, is_expanded = pending.pop()
        if is_expanded:
            ordered.append(function)
        elif function not in visited:
            visited.add(function)
            names = sorted(function.mentioned_names - {function.name}, reverse=True)
            pending += [(function, True), *((callee, False) for name in names for callee in unvisited.pop(name, ()))]
    return ordered


def _add_location(diagnostic: Diagnostic, location: RelatedLocation) -> Diagnostic:
    locations = diagnostic.locations
    if location in locations or len(locations) >= MAX_RELATED_LOCATIONS:
        return diagnostic
    return diagnostic._replace(locations=[*locations, location])


class Partial(Unknown):
    """A callable with leading arguments: a bound method, or the result of `functools.partial`."""

    __slots__ = ("args", "function", "keywords")

    def __init__(self, function: Value, args: Sequence[Value], keywords: dict[str, Value]) -> None:
        super().__init__()
        self.function, self.args, self.keywords = function, tuple(args), keywords

    def handle_call(self, call: CallContext) -> Value:
        # Leading arguments shift the positions, so the argument spans of the call node would be wrong.
        node = call.node if not self.args or isinstance(self.function, Function) else None
        full_call = CallContext(
            call.ev, call.span, [*self.args, *call.args], self.keywords | call.keywords, node, call.is_exact
        )
        return call.ev.get_view(self.function).handle_call(full_call)

    def get_truthiness(self) -> bool:
        return True

    def mark_escaped(self, ev: Evaluator) -> None:
        ev.heap.escape_values(self.function, *self.args, *self.keywords.values())

    def get_fingerprint(self, fingerprint_part: GetFingerprint) -> object:
        return Partial, fingerprint_part(self.function), fingerprint_part(self.args), fingerprint_part(self.keywords)
