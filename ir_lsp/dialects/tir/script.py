"""The interpreter for the body of a `@T.prim_func`."""

from collections.abc import Iterator
from contextlib import contextmanager

from ir_lsp.arith.dtypes import parse_dtype
from ir_lsp.arith.expr import Expr, IntImm, Var
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.dialects.tir import feature_gates
from ir_lsp.dialects.tir.assignment import Assigner
from ir_lsp.dialects.tir.builder import (
    Frame,
    FunctionFrame,
    PrimFuncBuilder,
    StatelessFrame,
    UnknownFrame,
    make_prefix_frame,
)
from ir_lsp.dialects.tir.finalize import finalize_function
from ir_lsp.dialects.tir.formatting import get_declaration_locations
from ir_lsp.dialects.tir.loops import LoopFrame
from ir_lsp.dialects.tir.operands import convert_to_any_expr, convert_to_condition, convert_to_prim_expr, is_tvm_value
from ir_lsp.dialects.tir.signature import read_signature
from ir_lsp.evaluate import operations
from ir_lsp.evaluate.api import ApiValue, get_api_value
from ir_lsp.evaluate.assigned_names import collect_assigned_names
from ir_lsp.evaluate.descriptions import describe_value
from ir_lsp.evaluate.expressions import evaluate_expr
from ir_lsp.evaluate.protocols import UNKNOWN, CallContext, Evaluator, ScriptOptions, Value
from ir_lsp.evaluate.scope import Scope
from ir_lsp.evaluate.script import BuiltFunction, Macro, ScriptInterpreter
from ir_lsp.ir.tir import Assert, Body, Buffer, Evaluate, If, Jump, PrimFunc, While
from ir_lsp.source.span import LogicalLine, Span
from ir_lsp.syntax import tree

LOOP_CONSTRUCTORS = "range, T.serial, T.grid, T.parallel, T.vectorized, T.unroll or T.thread_binding"


class PrimFuncScript(ScriptInterpreter):
    """Drives a `PrimFuncBuilder` from the statements of a TVMScript function, as TVM's parser does."""

    def __init__(self, ev: Evaluator, options: ScriptOptions) -> None:
        super().__init__(ev, options)
        self._create_builder(Span(ev.line, 0, 0), "")  # `invalidate_line` may run before `declare_function`

    def _create_builder(self, origin: Span, name: str) -> PrimFuncBuilder:
        self.builder = PrimFuncBuilder(self.ev, FunctionFrame(origin, name), self.options, script=self)
        self._assigner = Assigner(self.builder, self.ev.scope.parent)
        return self.builder

    def declare_function(self, node: tree.FunctionDef) -> BuiltFunction:
        builder = self._create_builder(self.ev.get_span(node.name), node.name.id)
        with self.ev.builders.enter_builder(builder):
            return read_signature(builder, node)

    def define_function(self, node: tree.FunctionDef, signature: BuiltFunction) -> BuiltFunction:
        assert isinstance(signature, PrimFunc)
        builder = self._create_builder(self.ev.get_span(node.name), node.name.id)
        builder.function.parameters += signature.parameters
        builder.is_complete, builder.may_define_anything = signature.is_complete, not signature.is_complete
        self.ev.scope.is_open = node.line.has_syntax_error
        with self.ev.builders.enter_builder(builder):
            self.run_suite(node.body)
        return finalize_function(builder, node.decorators[-1] if node.decorators else None)

    def expand_macro(self, macro: Macro, body: tree.Suite, call: CallContext) -> Value:
        assigner = self._assigner
        # A macro that is defined inside the function shares its local names.
        is_local = assigner.enclosing_scope in list(macro.function.scope.iterate_chain())[1:]
        if macro.is_hygienic and not is_local:
            self._assigner = Assigner(self.builder, macro.function.scope)
        self.builder.macro_depth += 1
        try:
            self.run_suite(body)
        finally:
            self.builder.macro_depth -= 1
            self._assigner = assigner
        return None

    def invalidate_line(self, line: LogicalLine) -> None:
        super().invalidate_line(line)
        self.builder.may_define_anything = True
        self.builder.emit_unknown_statement()

    def handle_undefined_name(self, name: str, span: Span) -> Value:
        self.builder.may_define_anything = True
        return super().handle_undefined_name(name, span)

    def recover_from_error(self, statement: tree.Stmt) -> None:
        self.builder.emit_unknown_statement()

    @contextmanager
    def _enter_suite(self, header: Span) -> Iterator[None]:
        """Enter a scope for names. The frames that are opened inside it are closed at its end."""
        depth = len(self.builder.frames)
        with self.enter_block(header):
            yield
            self.builder.close_frames(depth)

    def _run_in_frame(self, frame: Frame, suite: tree.Suite) -> None:
        with self._enter_suite(frame.origin):
            self.builder.open_frame(frame)
            self.run_suite(suite)

    # Simple statements

    def visit_Assign(self, statement: tree.Assign) -> None:
        self._assigner.execute_assignment(statement)

    def visit_AugAssign(self, statement: tree.AugAssign) -> None:
        self._assigner.execute_augmented_assignment(statement)

    def visit_AnnAssign(self, statement: tree.AnnAssign) -> None:
        self._assigner.execute_annotated_assignment(statement)

    def visit_ExprStmt(self, statement: tree.ExprStmt) -> None:
        ev = self.ev
        value = evaluate_expr(ev, statement.value)
        if value is None or isinstance(value, str):
            return
        if isinstance(value, Frame):
            self.builder.open_frame(value)
        elif isinstance(value, Var | Buffer) and ev.release.may_support(feature_gates.TIRX_PARSER):
            return
        elif isinstance(value, Expr | int):
            self.builder.emit_statement(
                Evaluate(statement.span, convert_to_any_expr(ev, value, statement.span, "a statement"))
            )
        elif is_tvm_value(value):
            help_text = "write pass" if value is Ellipsis else ""
            raise DiagnosticError(
                Diagnostic(
                    rules.TIR_STATEMENT,
                    statement.span,
                    f"{describe_value(value)} is not a valid statement",
                    help=help_text,
                )
            )
        else:
            raise UnknownResultError

    def visit_Assert(self, statement: tree.Assert) -> None:
        ev = self.ev
        test = convert_to_condition(
            ev, evaluate_expr(ev, statement.test), ev.get_span(statement.test), "the condition of an assert"
        )
        self.builder.open_frame(make_prefix_frame(Assert(statement.span, test), statement.span, "assertion"))
        if statement.message is None:
            summary = "an assert in TVMScript needs a message"
            raise DiagnosticError(
                Diagnostic(rules.TIR_STATEMENT, statement.span, summary, help='write assert condition, "message"')
            )
        message = evaluate_expr(ev, statement.message)
        is_pair = isinstance(message, tuple) and len(message) == 2  # (error kind, message parts)
        is_structured = (is_pair or isinstance(message, list)) and ev.release.may_support(feature_gates.ASSERT_KINDS)
        if is_tvm_value(message) and not isinstance(message, str | Expr) and not is_structured:
            summary = f"the message of an assert must be a string, but is {describe_value(message)}"
            raise DiagnosticError(Diagnostic(rules.TIR_STATEMENT, ev.get_span(statement.message), summary))

    def visit_Return(self, statement: tree.Return) -> None:
        ev = self.ev
        value = None if statement.value is None else evaluate_expr(ev, statement.value)
        if statement.value is None or value is None:
            raise DiagnosticError(
                Diagnostic(
                    rules.TIR_STATEMENT, statement.span, "a return in a prim_func needs a value", help="write return 0"
                )
            )
        self.builder.emit_statement(
            Jump(statement.span, "return", convert_to_any_expr(ev, value, ev.get_span(statement.value), "the result"))
        )

    def visit_Break(self, statement: tree.Break | tree.Continue) -> None:
        if self.ev.release.cannot_support(feature_gates.BREAK_AND_CONTINUE):
            raise DiagnosticError(
                Diagnostic(
                    rules.TIR_STATEMENT, statement.span, f"TVMScript has no {statement.span.text} before TVM 0.22"
                )
            )
        self.builder.emit_statement(Jump(statement.span, statement.span.text))

    visit_Continue = visit_Break

    def visit_Declaration(self, statement: tree.Declaration) -> None:
        if statement.keyword != "nonlocal":
            self.handle_unsupported(statement)

    def visit_FunctionDef(self, statement: tree.FunctionDef) -> None:
        ev = self.ev
        value: Value = UNKNOWN
        if statement.decorators:
            ev.move_to_line(statement.decorators[-1].line)
            decorator, span = evaluate_expr(ev, statement.decorators[-1].value), statement.decorators[-1].span
            ev.move_to_line(statement.line)
            if not isinstance(decorator, ApiValue) or decorator.path == "T.inline":
                value = operations.call_value(ev, decorator, [self.create_closure(statement)], span)
        ev.bind_name(statement.name.id, value if isinstance(value, Macro) else UNKNOWN, ev.get_span(statement.name))
        if not statement.decorators:
            summary = f"a prim_func cannot define the Python function {statement.name.id}"
            raise DiagnosticError(
                Diagnostic(
                    rules.TIR_STATEMENT, ev.get_span(statement.name), summary, help="move it out of the prim_func"
                )
            )

    def visit_Invalid(self, statement: tree.Invalid) -> None:
        self._run_unknown_suite(statement.span, statement.body)

    def _run_unknown_suite(self, header: Span, suite: tree.Suite) -> None:
        """Run `suite` under an unknown `header`, which may bind any name. The names of `suite` may outlive it."""
        ev = self.ev
        with self._enter_suite(header):
            ev.scope.is_open = header.line.has_syntax_error
            self.builder.open_frame(UnknownFrame(header))
            self.run_suite(suite)
            names = list(ev.scope.entries)
        for name in names:
            if name not in ev.scope.entries and self._assigner.find_local_entry(name) is None:
                ev.scope.entries[name] = (UNKNOWN, None)

    def handle_unsupported(self, statement: tree.Stmt) -> None:
        ev = self.ev
        keyword = statement.span.text.split(maxsplit=1)[0].rstrip(":(")
        for name in collect_assigned_names([statement]):
            ev.scope.entries.setdefault(name, (UNKNOWN, None))
        ev.scope.is_open |= isinstance(statement, tree.Import | tree.ImportFrom)
        span = Span(statement.line, statement.start, statement.start + len(keyword))
        raise DiagnosticError(Diagnostic(rules.TIR_STATEMENT, span, f"TVMScript has no {keyword} statement"))

    # Compound statements

    def visit_For(self, statement: tree.For) -> None:
        ev, span = self.ev, self.ev.get_span(statement.iterable)
        frame = self._evaluate_iterable(statement.iterable)
        if not isinstance(frame, LoopFrame) or ev.line.has_syntax_error:
            if is_tvm_value(frame):
                summary = f"a loop in a prim_func runs over {LOOP_CONSTRUCTORS}, but this is {describe_value(frame)}"
                ev.sink.report_diagnostic(
                    Diagnostic(rules.TIR_LOOP, span, summary, locations=get_declaration_locations(frame))
                )
            frame = UnknownFrame(span)
        with self._enter_suite(statement.span):
            self._assigner.bind_target(statement.target, self.builder.open_frame(frame), self._assigner.define_name)
            self.run_suite(statement.body)

    def _evaluate_iterable(self, node: tree.Expr) -> Value:
        """Evaluate the iterable of a `for`, in which `range` means `T.serial`."""
        ev = self.ev
        is_range = isinstance(node, tree.Call) and isinstance(node.function, tree.Name) and node.function.id == "range"
        serial = ev.api.find_symbol("T.serial") if is_range else None
        if serial is None or not isinstance(node, tree.Call):
            return evaluate_expr(ev, node)
        if len(node.args) == 3 and ev.release.may_support(feature_gates.RANGE_STEP):
            step = tree.Keyword(node.args[2].start, node.args[2].end, "step", node.args[2])
            node = tree.Call(node.start, node.end, node.function, node.args[:2], [*node.keywords, step])
        with ev.enter_scope(Scope(ev.scope, {"range": (get_api_value(serial), None)})):
            return evaluate_expr(ev, node)

    def visit_With(self, statement: tree.With) -> None:
        ev = self.ev
        with self._enter_suite(statement.span):
            for item in statement.items:
                frame, span = evaluate_expr(ev, item.context), ev.get_span(item.context)
                if not isinstance(frame, Frame) or ev.line.has_syntax_error:
                    if is_tvm_value(frame) and not (isinstance(frame, Buffer) and not ev.release.is_exact):
                        summary = f"with takes a block, an init or another scope, but this is {describe_value(frame)}"
                        ev.sink.report_diagnostic(Diagnostic(rules.TIR_STATEMENT, span, summary))
                    frame = UnknownFrame(span)
                value = self.builder.open_frame(frame)
                if item.target is not None:
                    if value is frame:
                        ev.sink.report_diagnostic(
                            Diagnostic(
                                rules.TIR_STATEMENT,
                                ev.get_span(item.target),
                                f"{span.text} returns no value; remove the `as` target",
                            )
                        )
                    self._assigner.bind_target(
                        item.target, UNKNOWN if value is frame else value, self._assigner.define_name
                    )
            self.run_suite(statement.body)

    def visit_While(self, statement: tree.While) -> None:
        ev, header, span = self.ev, statement.span, self.ev.get_span(statement.test)
        try:
            test = convert_to_prim_expr(ev, evaluate_expr(ev, statement.test), span, "the condition")
            dtype = parse_dtype(test.dtype)
            if dtype is not None and dtype.is_vector:
                raise DiagnosticError(
                    Diagnostic(
                        rules.TIR_CONDITION, span, f"the condition must be a scalar, but is {describe_value(test)}"
                    )
                )
            if isinstance(test, IntImm) and ev.release.cannot_support(feature_gates.CONSTANT_WHILE):
                raise DiagnosticError(
                    Diagnostic(
                        rules.TIR_CONDITION, span, "before TVM 0.22, the condition of a while cannot be a constant"
                    )
                )
            frame: Frame = StatelessFrame(header, "loop", lambda body: (While(header, test, body),))
        except DiagnosticError as error:
            ev.report_failure(error)
            frame = UnknownFrame(header)
        self._run_in_frame(frame, statement.body)

    def visit_If(self, statement: tree.If) -> None:
        ev, header, span = self.ev, statement.span, self.ev.get_span(statement.test)
        test = UNKNOWN if ev.line.has_syntax_error else evaluate_expr(ev, statement.test)
        if isinstance(test, bool):
            return self._run_constant_branch(header, statement.body if test else statement.orelse)
        if isinstance(test, Expr) and not (
            test.dtype == "handle" and ev.release.supports(feature_gates.POINTERS_ARE_NOT_SCALARS)
        ):
            return self._emit_if(statement, test)
        if is_tvm_value(test):
            summary = f"the condition must be a bool or a TensorIR expression, but is {describe_value(test)}"
            ev.sink.report_diagnostic(
                Diagnostic(
                    rules.TIR_CONDITION,
                    span,
                    summary,
                    locations=get_declaration_locations(test),
                    help="write a comparison",
                )
            )
        before = dict(ev.scope.entries)
        self._run_unknown_suite(header, statement.body)
        added = {name: ev.scope.entries.pop(name) for name in ev.scope.entries.keys() - before.keys()}
        self._run_unknown_suite(header, statement.orelse)
        ev.scope.entries.update(added)
        return None

    def _run_constant_branch(self, header: Span, suite: tree.Suite) -> None:
        """Run the branch that a Python bool selects. TVM never parses the other branch."""
        if self.ev.release.may_support(feature_gates.TIRX_PARSER):
            self.run_suite(suite)
            return
        with self.enter_block(header):
            self.run_suite(suite)

    def _emit_if(self, statement: tree.If, test: Expr) -> None:
        bodies: list[Body] = []

        def collect_body(body: Body) -> Body:
            bodies.append(body)
            return ()

        for suite in (statement.body, statement.orelse):
            self._run_in_frame(StatelessFrame(statement.span, "if", collect_body), suite)
        self.builder.emit_statement(If(statement.span, test, *bodies))
