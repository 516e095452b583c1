"""The interpreter for the body of an `@R.function`."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, Edit, Fix, RelatedLocation, make_replacement_fix
from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.dialects.relax import (
    branches,
    devices,
    feature_gates,
    local_functions,
    module_namespace,
    recovery,
    signature,
)
from ir_lsp.dialects.relax.annotations import Annotation, convert_to_type
from ir_lsp.dialects.relax.bindings import assign_name, emit_binding, has_call
from ir_lsp.dialects.relax.builder import Builder, FunctionOptions, ReturnValue, UnknownStatement
from ir_lsp.dialects.relax.captures import check_captures
from ir_lsp.dialects.relax.constants import convert_to_expr
from ir_lsp.dialects.relax.dataflow import DATAFLOW, ClosedDataflowBlock, close_dataflow_block
from ir_lsp.dialects.relax.formatting import SourceOperand, format_type_short
from ir_lsp.dialects.relax.function import FunctionDefinition, emit_return, finish_function, make_sequence
from ir_lsp.dialects.relax.operators.operands import format_source_name
from ir_lsp.evaluate.descriptions import describe_value, is_known_value
from ir_lsp.evaluate.expressions import evaluate_expr
from ir_lsp.evaluate.protocols import UNKNOWN, CallContext, Evaluator, ScriptOptions, Value
from ir_lsp.evaluate.scope import Scope
from ir_lsp.evaluate.script import BuiltFunction, Macro, ScriptInterpreter
from ir_lsp.evaluate.semantic_index import EntryKind
from ir_lsp.evaluate.statement_cache import StatementCache
from ir_lsp.ir import relax
from ir_lsp.ir.relax_types import UNKNOWN_TYPE, VOID, ObjectType, TensorType, TupleType
from ir_lsp.source.span import LogicalLine, Span
from ir_lsp.syntax import tree
from ir_lsp.syntax.decorator_options import accepts_options, make_option_edit
from ir_lsp.syntax.walk import collect_lines

_UNSUPPORTED: dict[type[tree.Stmt], tuple[str, str]] = {
    tree.For: ("for loop", "unroll it, or loop in a prim_func"),
    tree.While: ("while loop", "loop by recursion, or in a prim_func"),
    tree.AugAssign: ("augmented assignment", "write it in full, as in x = x + y"),
    tree.Assert: ("assert statement", "use R.assert_op"),
    tree.Try: ("try statement", ""),
    tree.Raise: ("raise statement", "use R.assert_op"),
    tree.Import: ("import", "import at the top of the file"),
    tree.ImportFrom: ("import", "import at the top of the file"),
    tree.Delete: ("del statement", ""),
}


class RelaxInterpreter(ScriptInterpreter):
    """Translates statements into operations on its `Builder`."""

    def __init__(self, ev: Evaluator, options: ScriptOptions) -> None:
        super().__init__(ev, options)
        self._builder = Builder(ev, _read_function_options(options))
        self._statement_cache = StatementCache(ev, self._builder, options)
        self._closed_blocks: list[ClosedDataflowBlock] = []

    def declare_function(self, node: tree.FunctionDef) -> BuiltFunction:
        with self.ev.builders.enter_builder(self._builder):
            return signature.build_signature(self._builder, node)

    def define_function(self, node: tree.FunctionDef, declared: BuiltFunction) -> BuiltFunction:
        assert isinstance(declared, relax.Function)
        ev, builder, name = self.ev, self._builder, node.name.id
        signature.invalidate_possible_symbols(ev, node, [parameter.type for parameter in declared.parameters])
        if not builder.options.is_in_module and not self.options.get(local_functions.OPTION):
            check_captures(ev, node)
        if not builder.options.checks_well_formed and local_functions.is_recursive(node) and not ev.find_binding(name):
            ev.invalidate_name(name)
        builder.define_parameters(declared.parameters)
        with ev.builders.enter_builder(builder):
            self.run_suite(node.body)
        definition = FunctionDefinition(
            name,
            node.get_span(node.name),
            declared.parameters,
            node.body[-1].span if node.body else None,
            None if node.returns is None else Annotation(declared.type.result, node.get_span(node.returns)),
            partial(_make_impure_fix, node),
        )
        return finish_function(builder, definition)

    def run_suite(self, suite: tree.Suite) -> None:
        self._statement_cache.run_suite(suite, self.execute_statement)

    def expand_macro(self, macro: Macro, body: tree.Suite, call: CallContext) -> Value:
        block = self._builder.open_block()
        self.run_suite(body)
        items = self._builder.close_block(block, relax.Binding, ReturnValue)
        returns = [item for item in items if isinstance(item, ReturnValue)]
        if len(returns) == 1 and isinstance(body[-1], tree.Return):
            return make_sequence(items, returns[0].value, self._builder)
        if not body or any(isinstance(item, UnknownStatement) and item.may_return for item in items):
            return UNKNOWN
        summary = f"the macro {macro.function.name} must end with a return, and have no other"
        location = RelatedLocation(call.span, "Call", macro.function.name, "expanded here")
        raise DiagnosticError(Diagnostic(rules.RELAX_RETURN, macro.function.span, summary, locations=[location]))

    # Error recovery

    def invalidate_line(self, line: LogicalLine) -> None:
        super().invalidate_line(line)
        recovery.record_unparsed_line(self._builder, line)

    def recover_from_error(self, statement: tree.Stmt) -> None:
        recovery.record_failed_statement(self._builder, statement)

    def handle_unsupported(self, statement: tree.Stmt) -> None:
        if type(statement) not in _UNSUPPORTED:
            for line in collect_lines(statement)[1:]:
                self.invalidate_line(line)
            raise UnknownResultError
        noun, help_ = _UNSUPPORTED[type(statement)]
        raise DiagnosticError(Diagnostic(rules.RELAX_STATEMENT, statement.span, f"Relax has no {noun}", help=help_))

    def handle_undefined_name(self, name: str, span: Span) -> Value:
        """Report `name`, and invalidate it so that later uses are not reported."""
        ev = self.ev
        ev.cache.dependencies.undefined_names.add(name)
        block = next((block for block in reversed(self._closed_blocks) if name in block.entries), None)
        module = self.options.get(module_namespace.OPTION)
        member = (
            ev.cache.read_tracked(module.members, name)
            if isinstance(module, module_namespace.ModuleNamespace)
            else None
        )
        if block is not None:
            if block.entries[name][1] is not None:  # otherwise it was undefined or on a broken line there
                ev.sink.report_diagnostic(block.make_escape_diagnostic(name, span))
        elif isinstance(module, module_namespace.ModuleNamespace) and isinstance(member, relax.GlobalVariable):
            ev.sink.report_diagnostic(_make_unqualified_function_diagnostic(ev, module, member, span))
        else:
            super().handle_undefined_name(name, span)
        ev.invalidate_name(name)
        return UNKNOWN

    # Simple statements

    def visit_Assign(self, statement: tree.Assign) -> None:
        ev = self.ev
        target, value_span = statement.targets[0], ev.get_span(statement.value)
        value = evaluate_expr(ev, statement.value)
        if len(statement.targets) > 1:
            summary = "Relax cannot assign one value to several targets in one statement"
            raise DiagnosticError(Diagnostic(rules.RELAX_STATEMENT, ev.get_span(statement.targets[1]), summary))
        if type(target) is tree.Name:
            assign_name(self._builder, target.id, ev.get_span(target), value, value_span)
            return
        if isinstance(target, tree.Tuple | tree.List) and isinstance(value, relax.Node):
            value = self._check_unpackable(value, value_span)
        self.assign_target(target, value, partial(self._assign_element, value_span, set()))

    def _check_unpackable(self, value: relax.Node, value_span: Span) -> Value:
        operand = SourceOperand(value, value_span, "the value")
        if isinstance(value, relax.Call | relax.TupleItem) and has_call(value):
            summary = f"{operand.name} cannot be unpacked: TVM knows the type of a call only once it is bound"
            diagnostic = Diagnostic(
                rules.RELAX_UNPACK, value_span, summary, help="assign it to one name, then unpack that"
            )
        elif isinstance(value.type, TensorType | ObjectType):
            summary = f"only a tuple can be unpacked, but {operand.describe_type()}"
            diagnostic = Diagnostic(rules.RELAX_UNPACK, value_span, summary, locations=[operand.get_location()])
        else:
            return value
        self.ev.sink.report_diagnostic(diagnostic)
        return UNKNOWN

    def _assign_element(self, value_span: Span, assigned_names: set[str], name: str, value: Value, span: Span) -> None:
        if name in assigned_names:
            self.ev.sink.report_diagnostic(
                Diagnostic(rules.RELAX_STATEMENT, span, f"{name} is assigned twice in one statement")
            )
        assigned_names.add(name)
        assign_name(self._builder, name, span, value, value_span)

    def visit_AnnAssign(self, statement: tree.AnnAssign) -> None:
        ev, target = self.ev, statement.target
        if statement.value is None:
            summary = f"{format_source_name(ev.get_span(target), 'this')} has an annotation, but no value"
            raise DiagnosticError(Diagnostic(rules.RELAX_STATEMENT, statement.span, summary))
        if type(statement.value) is tree.Subscript and (item := self._evaluate_unchecked_subscript(statement.value)):
            value: Value = item
        elif self._builder.options.checks_well_formed:
            value = evaluate_expr(ev, statement.value)
        else:
            with self._drop_relax_diagnostics():
                value = evaluate_expr(ev, statement.value)
        annotation, span = evaluate_expr(ev, statement.annotation), ev.get_span(statement.annotation)
        try:
            type_ = convert_to_type(ev, annotation, span)
        except DiagnosticError as error:
            ev.report_failure(error)
            type_, value = UNKNOWN_TYPE, UNKNOWN
        if not isinstance(target, tree.Name):
            raise UnknownResultError
        assign_name(
            self._builder, target.id, ev.get_span(target), value, ev.get_span(statement.value), Annotation(type_, span)
        )

    def _evaluate_unchecked_subscript(self, node: tree.Subscript) -> relax.Node | None:
        """Evaluate an annotated `variable[index]` of a non-tuple, which TVM does not check. Otherwise return None."""
        ev = self.ev
        base = (ev.find_binding(node.value.id) or (None,))[0] if type(node.value) is tree.Name else None
        if not isinstance(base, relax.Variable) or isinstance(base.type, TupleType):
            return None
        is_object = isinstance(base.type, ObjectType)
        if not isinstance(node.index, tree.Constant) or type(node.index.value) is not int:
            return None
        if is_object and ev.release.supports(feature_gates.OBJECTS_REJECT_INDEXING):
            return None
        evaluate_expr(ev, node.value)
        span = ev.get_span(node)
        if not is_object:
            summary = f"only a tuple can be indexed, but {base.name} is {format_type_short(base.type)}"
            detail = "TVM trusts the annotation here, so the error occurs only when the function is compiled or run."
            locations = [SourceOperand(base, ev.get_span(node.value), base.name).get_location()]
            ev.sink.report_diagnostic(Diagnostic(rules.RELAX_UNCHECKED_ANNOTATION, span, summary, detail, locations))
        return relax.TupleItem(UNKNOWN_TYPE, span, base, node.index.value)

    @contextmanager
    def _drop_relax_diagnostics(self) -> Iterator[None]:
        """Drop the `relax-` diagnostics of an annotated value, whose type only the well-formedness check infers."""
        sink = self.ev.sink
        start_index = sink.diagnostic_count
        yield
        sink.rewrite_diagnostics(
            start_index, lambda diagnostic: None if diagnostic.code.startswith("relax-") else diagnostic
        )

    def visit_ExprStmt(self, statement: tree.ExprStmt) -> None:
        ev = self.ev
        value, span = evaluate_expr(ev, statement.value), ev.get_span(statement.value)
        if value is None:
            return
        if isinstance(value, relax.Node) and value.type in (VOID, UNKNOWN_TYPE):
            emit_binding(self._builder, "_", span, value, span)
            return
        if not is_known_value(ev, value):
            raise UnknownResultError
        summary = f"expected an assignment or a call with a void return type, found {describe_value(value)}"
        diagnostic = Diagnostic(rules.RELAX_UNUSED_VALUE, span, summary, help="assign it to a name")
        if isinstance(value, str):
            summary = "a string is not a valid statement: a Relax function has no docstring"
            diagnostic = diagnostic._replace(summary=summary, help="make it a comment")
        elif isinstance(value, relax.Call):
            callee = format_source_name(span, "this call")
            summary = f"the result of {callee}, {format_type_short(value.type)}, must be assigned to a name"
            fix = Fix("Assign it to _", [Edit(span._replace(end=span.start), "_ = ")])
            diagnostic = diagnostic._replace(summary=summary, help="", fix=fix)
        ev.sink.report_diagnostic(diagnostic)
        if not isinstance(value, relax.Node | str):
            self.recover_from_error(statement)

    def visit_Return(self, statement: tree.Return) -> None:
        ev = self.ev
        if statement.value is None:
            summary = "a Relax function must return a value"
            fix = make_replacement_fix(statement.span, "return R.tuple()" if ev.find_binding("R") else None)
            raise DiagnosticError(Diagnostic(rules.RELAX_RETURN, statement.span, summary, fix=fix))
        span = ev.get_span(statement.value)
        emit_return(self._builder, convert_to_expr(ev, evaluate_expr(ev, statement.value), span), span)

    def visit_Declaration(self, statement: tree.Declaration) -> None:
        pass

    # Compound statements

    def visit_With(self, statement: tree.With) -> None:
        ev, builder = self.ev, self._builder
        header = ev.get_span(statement.items[0].context) if statement.items else statement.span
        is_dataflow = self._check_with_header(statement, header)
        scope = Scope(ev.scope)
        ev.sink.record_entry(statement.span, EntryKind.SCOPE, scope.entries)
        block = builder.open_block(header if is_dataflow else None)
        with ev.enter_frame(self, scope, ev.line):
            if is_dataflow:
                self.run_suite(statement.body)
            else:
                self._run_unknown_block(statement.body)
        exported, output = close_dataflow_block(builder, block, scope.entries)
        ev.scope.entries.update(exported)
        self._closed_blocks.append(ClosedDataflowBlock(statement, header, scope.entries, output))

    def _run_unknown_block(self, body: tree.Suite) -> None:
        """Run the body of a block that may be a dataflow block. Expression statements, such as `R.output`, are skipped.

        The block ends with an unknown statement and has no output, so all its names stay in scope.
        """
        for statement in body:
            if isinstance(statement, tree.ExprStmt):
                self.recover_from_error(statement)
            else:
                self.execute_statement(statement)
        self._builder.record_unknown_statement()

    def _check_with_header(self, statement: tree.With, header: Span) -> bool:
        ev = self.ev
        if not statement.items:
            return False
        context = statement.items[0].context
        value = evaluate_expr(ev, context)
        if len(statement.items) > 1 or statement.items[0].target is not None:
            summary = "a with statement in Relax takes one R.dataflow(), and no name"
            ev.sink.report_diagnostic(Diagnostic(rules.RELAX_STATEMENT, statement.span, summary))
        elif value is not DATAFLOW and is_known_value(ev, value):
            summary = f"a with statement in Relax must open R.dataflow(), but this is {describe_value(value)}"
            is_uncalled = isinstance(context, tree.Attribute) and context.name == "dataflow"
            fix = make_replacement_fix(header, f"{header.text}()" if is_uncalled else None)
            ev.sink.report_diagnostic(Diagnostic(rules.RELAX_STATEMENT, header, summary, fix=fix))
        return value is DATAFLOW

    def visit_If(self, statement: tree.If) -> None:
        branches.execute_if(self, self._builder, statement)

    def visit_FunctionDef(self, statement: tree.FunctionDef) -> None:
        local_functions.define_local_function(self, self._builder, statement)


def _read_function_options(options: ScriptOptions) -> FunctionOptions:
    is_pure, device_kinds = options.get("pure"), options.get(devices.OPTION, ())
    return FunctionOptions(
        is_pure=is_pure if isinstance(is_pure, bool) else None,
        is_private=bool(options.get("private")),
        is_in_module=bool(options.get("in_module")),
        checks_well_formed=options.get("check_well_formed") is True,
        device_kinds=device_kinds if isinstance(device_kinds, tuple) else None,
    )


def _make_impure_fix(node: tree.FunctionDef) -> Fix | None:
    if not node.decorators or not accepts_options(node.decorators[-1]):
        return None
    return Fix(f"Declare {node.name.id} impure", [make_option_edit(node.decorators[-1], "pure", "False")])


def _make_unqualified_function_diagnostic(
    ev: Evaluator, module: module_namespace.ModuleNamespace, member: relax.GlobalVariable, span: Span
) -> Diagnostic:
    alias = ev.find_binding("cls")
    qualified_name = f"{'cls' if alias is not None and alias[0] is module else module.name}.{member.name}"
    return Diagnostic(
        rules.NAME_UNDEFINED,
        span,
        f"{member.name} is not defined: a function of the module is referenced as {qualified_name}",
        locations=[RelatedLocation(member.origin, "Function", member.name, "defined here")],
        fix=make_replacement_fix(span, qualified_name),
    )
