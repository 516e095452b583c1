"""Script functions and macros. A dialect subclasses `ScriptInterpreter`, and registers a `ScriptDecorator`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, RelatedLocation, add_suggestion
from ir_lsp.diagnostics.formatting import abbreviate_source, find_closest_name
from ir_lsp.evaluate import limits, operations
from ir_lsp.evaluate.coverage import CheckedUnit, CoverageGap
from ir_lsp.evaluate.eager_annotations import check_eager_annotations
from ir_lsp.evaluate.fingerprint import GetFingerprint
from ir_lsp.evaluate.functions import Function
from ir_lsp.evaluate.interpreter import Interpreter
from ir_lsp.evaluate.protocols import UNKNOWN, AbstractValue, CallContext, Evaluator, ScriptOptions, Value
from ir_lsp.evaluate.scope import Entry, OutOfScopeBinding, Scope
from ir_lsp.evaluate.semantic_index import EntryKind
from ir_lsp.ir import relax, tir
from ir_lsp.ir.walk import walk_statements
from ir_lsp.source.span import Span
from ir_lsp.syntax import tree

BuiltFunction = tir.PrimFunc | relax.Function


class ScriptInterpreter(Interpreter):
    """Builds one function. The signature and the body are cached separately, so each has its own instance."""

    def __init__(self, ev: Evaluator, options: ScriptOptions) -> None:
        super().__init__(ev)
        self.options = options
        self._suggestion_count = 0

    def declare_function(self, node: tree.FunctionDef) -> BuiltFunction:
        """Return the function without its body. The names that this binds are in scope for `define_function`."""
        raise NotImplementedError

    def define_function(self, node: tree.FunctionDef, signature: BuiltFunction) -> BuiltFunction:
        raise NotImplementedError

    def expand_macro(self, macro: Macro, body: tree.Suite, call: CallContext) -> Value:
        """Execute `body` of `macro` in this function. Its scope is current, and its parameters are bound."""
        raise NotImplementedError

    @contextmanager
    def enter_block(self, header: Span) -> Iterator[None]:
        """Open a nested scope. A later use of one of its names is an error that relates to `header`."""
        ev = self.ev
        outer, inner = ev.scope, Scope(ev.scope)
        ev.sink.record_entry(header, EntryKind.SCOPE, inner.entries)
        try:
            with ev.enter_scope(inner):
                yield
        finally:
            for name, (_, definition) in inner.entries.items():
                if definition is None:  # a line with a syntax error may have been intended for the enclosing scope
                    outer.entries.setdefault(name, (UNKNOWN, None))
                outer.out_of_scope[name] = OutOfScopeBinding(definition, header)

    def handle_undefined_name(self, name: str, span: Span) -> Value:
        ev = self.ev
        ev.cache.dependencies.undefined_names.add(name)
        if not ev.scope.may_hold_any_name():
            binding = ev.scope.out_of_scope.get(name)
            ev.sink.report_diagnostic(
                self._make_undefined_diagnostic(name, span)
                if binding is None
                else self.make_out_of_scope_diagnostic(name, span, binding)
            )
        return UNKNOWN

    def _make_undefined_diagnostic(self, name: str, span: Span) -> Diagnostic:
        diagnostic = Diagnostic(rules.NAME_UNDEFINED, span, f"{name} is not defined")
        if span.line.has_syntax_error or self._suggestion_count == limits.MAX_NAME_SUGGESTIONS:
            return diagnostic
        self._suggestion_count += 1
        return add_suggestion(diagnostic, find_closest_name(name, self.ev.scope.collect_suggestable_names()), span)

    def make_out_of_scope_diagnostic(self, name: str, span: Span, binding: OutOfScopeBinding) -> Diagnostic:
        variable = RelatedLocation(binding.definition, "Variable", name, "defined here")
        scope = RelatedLocation(binding.block, "Scope", "", "it lives only inside this statement")
        return Diagnostic(
            rules.NAME_OUT_OF_SCOPE,
            span,
            f"{name} is out of scope here: it was defined inside a block that has ended",
            t"Unlike Python, TVMScript drops {variable} at the end of {scope}.",
            [variable, scope],
        )

    def get_truthiness(self, value: Value) -> bool | None:
        return value if isinstance(value, bool) else None

    def apply_bool_op(self, op: str, left: Value, right: Value, span: Span) -> Value:
        truth = self.ev.get_view(left).get_truthiness()
        if truth is not None and self.ev.get_view(right).get_truthiness() is not None:
            return left if truth is (op == "or") else right
        return operations.apply_binary_op(self.ev, op, left, right, span)


class Declaration(NamedTuple):
    signature: BuiltFunction
    entries: dict[str, Entry]
    error_count: int
    first_unknown: Span | None


class ScriptDecorator(AbstractValue):
    """`@T.prim_func` or `@R.function`, with its options."""

    noun = "a decorator"

    def __init__(self, script: type[ScriptInterpreter], options: ScriptOptions) -> None:
        self.script, self.options = script, options

    def handle_call(self, call: CallContext) -> Value:
        function = call.args[0] if len(call.args) == 1 else None
        if not isinstance(function, Function) or not isinstance(function.node, tree.FunctionDef):
            return UNKNOWN
        mark_as_script(call.ev, function, self.script)
        if function.scope.is_module_class:
            return ModuleMember(self, function)
        declaration = self.declare_function(call.ev, function)
        return (declaration and self.define_function(call.ev, function, declaration)) or UNKNOWN

    def declare_function(self, ev: Evaluator, function: Function) -> Declaration | None:
        def build_declaration(script: ScriptInterpreter, node: tree.FunctionDef) -> Declaration:
            if node.line.has_syntax_error:
                script.invalidate_line(node.line)
            signature = script.declare_function(node)
            error_count = ev.sink.error_count  # excludes the next error, after which TVM could still build the function
            if not error_count and (diagnostic := check_eager_annotations(ev, function, node)):
                ev.sink.report_diagnostic(diagnostic)
            return Declaration(signature, ev.scope.entries, error_count, ev.sink.first_unknown)

        return self._run_phase(ev, function, "signature", function.line, {}, build_declaration)

    def define_function(self, ev: Evaluator, function: Function, declaration: Declaration) -> BuiltFunction | None:
        def build_function(script: ScriptInterpreter, node: tree.FunctionDef) -> BuiltFunction:
            if declaration.error_count:
                ev.sink.count_error()
            ev.sink.record_unknown(declaration.first_unknown)
            ev.sink.record_entry(node.span, EntryKind.SCOPE, ev.scope.entries)
            built = script.define_function(node, declaration.signature)
            built.is_complete = built.is_complete and not ev.sink.error_count
            ev.sink.add_observation(built)
            _record_function_coverage(ev, CheckedUnit("function", function.name, function.span, built))
            return built

        key = function.node, declaration.signature
        return self._run_phase(ev, function, "body", key, dict(declaration.entries), build_function)

    def _run_phase[T](
        self,
        ev: Evaluator,
        function: Function,
        phase: str,
        key: object,
        entries: dict[str, Entry],
        build: Callable[[ScriptInterpreter, tree.FunctionDef], T],
    ) -> T | None:
        node = function.node
        assert isinstance(node, tree.FunctionDef)

        def compute_phase() -> T | None:
            script, scope = self.script(ev, self.options), Scope(function.scope, entries)
            scope.out_of_scope = {}
            with ev.enter_script(script, scope, function.line), ev.sink.enter_script_phase(is_body=phase == "body"):
                return ev.catch_internal_errors(function.span, lambda: build(script, node))

        with ev.enter_frame(ev.interpreter, function.scope, function.line):
            return ev.cache.run_query((function.name, phase), (key, self.script, self.options), compute_phase)

    def get_truthiness(self) -> bool:
        return True

    def get_fingerprint(self, fingerprint_part: GetFingerprint) -> object:
        return self.script, self.options


class ModuleMember(AbstractValue):
    """A script function in a module class. The module builds it once all signatures are known."""

    def __init__(self, decorator: ScriptDecorator, function: Function) -> None:
        self.decorator, self.function = decorator, function


class Macro(AbstractValue):
    """A function whose body is script, expanded where it is called."""

    noun = "a macro"

    def __init__(self, script: type[ScriptInterpreter], function: Function, is_hygienic: bool = True) -> None:
        self.script, self.function, self.is_hygienic = script, function, is_hygienic

    def handle_call(self, call: CallContext) -> Value:
        ev, function, script = call.ev, self.function, call.ev.script
        node = function.node
        if not (isinstance(script, self.script) and isinstance(node, tree.FunctionDef)):
            return call.escape_arguments()
        if not (call.is_exact and function.can_follow(call)):
            return call.escape_arguments()
        function.bind_call(call)
        scope = Scope(function.scope if self.is_hygienic else ev.scope)
        scope.out_of_scope = {}
        error_count = ev.sink.error_count
        ev.sink.record_coverage(CheckedUnit("macro", function.name, function.span))
        try:
            with function.enter_call(call), ev.enter_frame(script, scope, function.line):
                function.bind_parameters(ev, call.arguments)
                ev.sink.record_entry(node.span, EntryKind.SCOPE, scope.entries)
                return script.expand_macro(self, node.body, call)
        finally:  # a "did you mean" depends on all the names around the macro, which no fingerprint holds
            if ev.sink.error_count > error_count:
                ev.heap.record_side_effect()

    def get_truthiness(self) -> bool:
        return True

    def get_fingerprint(self, fingerprint_part: GetFingerprint) -> object:
        return self.script, fingerprint_part(self.function), self.is_hygienic


class MacroDecorator(AbstractValue):
    noun = "a decorator"

    def __init__(self, script: type[ScriptInterpreter], is_hygienic: Value) -> None:
        self.script, self.is_hygienic = script, is_hygienic

    def handle_call(self, call: CallContext) -> Value:
        function = call.args[0] if len(call.args) == 1 else None
        if not isinstance(function, Function):
            return UNKNOWN
        mark_as_script(call.ev, function, self.script)
        macro = Macro(self.script, function, self.is_hygienic is True)
        return macro if isinstance(self.is_hygienic, bool) else UNKNOWN

    def get_truthiness(self) -> bool:
        return True


def _record_function_coverage(ev: Evaluator, unit: CheckedUnit) -> None:
    ev.sink.record_coverage(unit)
    function, unknown = unit.function, ev.sink.first_unknown
    if ev.sink.error_count:
        error = "an error that the surrounding code catches" if ev.sink.expects_failure else "an error"
        ev.sink.record_coverage(
            CoverageGap(unit, unit.span, f"it has {error}, and code that depends on it is not checked")
        )
    elif unknown is not None:
        ev.sink.record_coverage(
            CoverageGap(unit, unknown, f"the value of {abbreviate_source(unknown.text)} is unknown")
        )
    elif function is not None and not function.is_complete:
        body = walk_statements(function.body) if isinstance(function, tir.PrimFunc) else ()
        origin = next((statement.origin for statement in body if isinstance(statement, tir.UnknownStmt)), None)
        ev.sink.record_coverage(CoverageGap(unit, origin or unit.span, "the effect of a statement is not modeled"))


def mark_as_script(ev: Evaluator, function: Function, script: type[ScriptInterpreter]) -> None:
    ev.heap.record_mutation(function.created_at)
    function.is_script = True
    ev.sink.record_entry(function.span, EntryKind.SCRIPT, script)


def apply_decorator(call: CallContext, decorator: AbstractValue) -> Value:
    """Evaluate both forms, `@decorator` and `@decorator(option=...)`."""
    if call.args and call.args[0] is not None:
        return decorator.handle_call(CallContext(call.ev, call.span, call.args[:1], {}))
    return decorator


def get_flags(call: CallContext, *names: str) -> dict[str, bool | None]:
    """Return the truth of each option in `names`, or None if it is unknown or the release has no such option."""
    return {name: call.ev.get_view(call[name]).get_truthiness() for name in names}
