"""Assignments in a prim_func. Each is a store, an alias, an immutable binding or a mutable scalar."""

from ir_lsp.arith.expr import Expr, IntImm, Opaque, Var
from ir_lsp.arith.ops import get_const_int
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, RelatedLocation
from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.dialects.tir import feature_gates
from ir_lsp.dialects.tir.access import BufferSlice, make_not_buffer_error, make_store
from ir_lsp.dialects.tir.buffers import MutableScalar, allocate_buffer, allocate_scalar
from ir_lsp.dialects.tir.builder import Frame, PrimFuncBuilder, make_prefix_frame
from ir_lsp.dialects.tir.directives import create_variable_for, make_binding
from ir_lsp.dialects.tir.formatting import add_inlay_hint, get_declaration_locations
from ir_lsp.dialects.tir.operands import convert_to_any_expr, convert_to_numeric_expr, is_tvm_value
from ir_lsp.dialects.tir.scalars import CONSTRUCTORS
from ir_lsp.dialects.tir.variables import UNNAMED, MetaVariable, assign_name
from ir_lsp.evaluate import operations
from ir_lsp.evaluate.api import ApiValue
from ir_lsp.evaluate.descriptions import describe_value
from ir_lsp.evaluate.expressions import evaluate_expr
from ir_lsp.evaluate.protocols import UNKNOWN, Bind, Evaluator, Unknown, Value
from ir_lsp.evaluate.python_builtins import PythonName
from ir_lsp.evaluate.python_values import is_plain
from ir_lsp.evaluate.scope import Entry, Scope
from ir_lsp.evaluate.semantic_index import EntryKind
from ir_lsp.ir.tir import Buffer, Load, Stmt
from ir_lsp.source.span import Span
from ir_lsp.syntax import tree
from ir_lsp.syntax.walk import walk_nodes


class Assigner:
    """Executes the assignments of a prim_func's body, and binds the targets of its `for` and `with` statements."""

    def __init__(self, builder: PrimFuncBuilder, enclosing_scope: Scope | None) -> None:
        """`enclosing_scope` is the innermost scope whose names are not local to the function or the current macro."""
        self.ev, self.builder, self.enclosing_scope = builder.ev, builder, enclosing_scope

    def execute_assignment(self, statement: tree.Assign) -> None:
        ev, targets = self.ev, statement.targets
        value = evaluate_expr(ev, statement.value)
        if len(targets) == 1:
            self._assign_value(targets[0], value, statement.value)
            return
        for target in targets:
            self._assign_value(target, UNKNOWN, statement.value)
        raise DiagnosticError(
            Diagnostic(
                rules.TIR_STATEMENT,
                ev.get_span(targets[1]),
                "TVMScript has no chained assignment",
                help="write a separate assignment for each target",
            )
        )

    def execute_augmented_assignment(self, statement: tree.AugAssign) -> None:
        ev = self.ev
        initial_error_count = ev.sink.error_count
        old_value, operand = evaluate_expr(ev, statement.target), evaluate_expr(ev, statement.value)
        value = operations.apply_binary_op(ev, statement.op, old_value, operand, statement.span)
        if ev.sink.error_count > initial_error_count:
            raise UnknownResultError
        self._assign_value(statement.target, value, statement.value)

    def _assign_value(self, target: tree.Expr, value: Value, source: tree.Expr) -> None:
        ev = self.ev
        if isinstance(target, tree.Subscript):
            owner, index = evaluate_expr(ev, target.value), evaluate_expr(ev, target.index)
            if isinstance(owner, Buffer):
                self.builder.emit_statement(
                    make_store(ev, owner, index, value, ev.get_span(target), ev.get_span(source))
                )
                return
            if is_tvm_value(owner) and not isinstance(owner, Opaque):
                raise make_not_buffer_error(ev, owner, ev.get_span(target.value))
            ev.heap.escape_values(owner, value, invalidate_containers=False)
            raise UnknownResultError
        if isinstance(target, tree.Attribute):
            ev.heap.escape_values(evaluate_expr(ev, target.value), value, invalidate_containers=False)
            raise UnknownResultError
        if not (isinstance(target, tree.Name) and self._try_store_to_scalar(target, value, ev.get_span(source))):
            self.bind_target(target, value, self._bind_value)

    def _try_store_to_scalar(self, target: tree.Name, value: Value, source: Span) -> bool:
        """Store `value` if `target` is, or may be, a mutable scalar. Return False if it must be bound instead."""
        ev, span = self.ev, self.ev.get_span(target)
        entry = None if ev.release.cannot_support(feature_gates.TIRX_PARSER) else self.find_local_entry(target.id)
        if entry is None or isinstance(value, Frame | Buffer | MetaVariable | tuple | list):
            return False
        old_value = entry[0]
        buffer = old_value.buffer if isinstance(old_value, Load) else old_value
        if isinstance(buffer, Buffer) and buffer.shape is not None and [*map(get_const_int, buffer.shape)] == [1]:
            ev.sink.record_entry(span, EntryKind.USE, *entry)
            self.builder.emit_statement(make_store(ev, buffer, 0, value, span, source))
            return True
        if isinstance(old_value, Unknown) and entry[1] is not None and not _is_unnamed(value):
            ev.sink.record_entry(span, EntryKind.USE, *entry)
            ev.heap.escape_values(value)
            self.builder.emit_unknown_statement()
            for scope in ev.scope.iterate_chain():
                if target.id in scope.entries:
                    scope.replace_value(target.id, UNKNOWN)
                    break
            return True
        return False

    def find_local_entry(self, name: str) -> Entry | None:
        """Return the entry of `name` if the function or the current macro binds it."""
        for scope in self.ev.scope.iterate_chain():
            if scope is self.enclosing_scope:
                break
            if name in scope.entries:
                return scope.entries[name]
        return None

    def bind_target(self, target: tree.Expr, value: Value, bind: Bind) -> None:
        ev = self.ev
        if isinstance(target, tree.Tuple | tree.List):
            first_spans: dict[str, Span] = {}
            for name in (
                walk_nodes(target) if any(type(item) is not tree.Name for item in target.items) else target.items
            ):
                if isinstance(name, tree.Name) and first_spans.setdefault(name.id, ev.get_span(name)) != ev.get_span(
                    name
                ):
                    first_location = RelatedLocation(first_spans[name.id], "Variable", name.id, "first assigned here")
                    ev.sink.report_diagnostic(
                        Diagnostic(
                            rules.TIR_REDEFINED,
                            ev.get_span(name),
                            f"{name.id} is assigned twice in one target",
                            locations=[first_location],
                        )
                    )
                    return self._bind_unknown(target, value)
            if isinstance(value, Expr | Buffer) and not isinstance(value, Opaque):
                summary = f"cannot unpack {describe_value(value)} into {len(target.items)} names: it is a single value"
                ev.sink.report_diagnostic(Diagnostic(rules.NAME_UNPACK, ev.get_span(target), summary))
                return self._bind_unknown(target, value)
            is_starred = any(isinstance(item, tree.Starred) for item in target.items)
            if isinstance(value, tuple) and len(value) != len(target.items) and not is_starred:
                self.builder.emit_unknown_statement()
                ev.scope.is_open = True
        return ev.interpreter.assign_target(target, value, bind)

    def _bind_unknown(self, target: tree.Expr, value: Value) -> None:
        """Recover from an invalid `target`: its names are unknown, and the scope may define any other name."""
        self.ev.heap.escape_values(value, invalidate_containers=False)
        self.ev.scope.is_open = True
        self.ev.interpreter.assign_target(target, UNKNOWN, self.ev.bind_name)

    def define_name(self, name: str, value: Value, span: Span) -> None:
        """Bind `name` in the current scope. TVM rejects a second binding to a different value."""
        ev = self.ev
        old_value, definition = ev.scope.entries.get(name, (UNKNOWN, None))
        if definition is not None and _are_provably_different(old_value, value):
            ev.report_failure(self._make_redefinition_error(name, old_value, span, definition))
            ev.heap.escape_values(value, old_value, invalidate_containers=False)
            value = UNKNOWN
        elif _is_unnamed(value):
            assign_name(value, name, span)
            add_inlay_hint(ev, value, span)
        elif isinstance(value, tuple):
            assign_name(value, name, span)
        ev.bind_name(name, value, span)

    def _make_redefinition_error(self, name: str, old_value: Value, span: Span, definition: Span) -> DiagnosticError:
        help_text = "give the new value another name"
        if type(old_value) is Var:
            help_text += ", or keep a value that changes in a buffer of one element"
        first_location = RelatedLocation(definition, "Variable", name, "first defined here")
        return DiagnosticError(
            Diagnostic(
                rules.TIR_REDEFINED,
                span,
                f"{name} is already defined in this scope",
                locations=[first_location],
                help=help_text,
            )
        )

    def _bind_value(self, name: str, value: Value, span: Span) -> None:
        try:
            self.define_name(name, self._convert_assigned_value(name, value, span), span)
        except (DiagnosticError, UnknownResultError) as error:
            self.builder.emit_unknown_statement()
            self.ev.bind_name(name, self.ev.report_failure(error), span)

    def _convert_assigned_value(self, name: str, value: Value, span: Span) -> Value:
        """Emit the statements for `name = value`, and return the value to bind to `name`."""
        ev = self.ev
        if isinstance(value, Var):
            if value.name == UNNAMED:
                return self._resolve_redeclaration(name, value, span)
            if not any(
                value is bound_value for scope in ev.scope.iterate_chain() for bound_value, _ in scope.entries.values()
            ):
                return value
        elif isinstance(value, MetaVariable):
            return value.value
        elif isinstance(value, Frame):
            return self.builder.open_frame(value)
        elif isinstance(value, MutableScalar) and value.buffer.name == UNNAMED:
            assign_name(value.buffer, name, span)
            value.origin = span
            return value
        elif isinstance(value, BufferSlice) and ev.release.may_support(feature_gates.TIRX_PARSER):
            return value
        elif isinstance(value, tuple | list):
            for index, element in enumerate(value):
                assign_name(self._convert_assigned_value(f"{name}_{index}", element, span), f"{name}_{index}", span)
            return value
        elif isinstance(value, Buffer) or not (is_tvm_value(value) or _is_function(value)):
            return value
        if _is_function(value) or (isinstance(value, str) and ev.release.supports(feature_gates.TIRX_PARSER)):
            raise self._make_not_assignable_error(name, value, span)
        if not isinstance(value, Expr | int | float | str | BufferSlice):
            raise self._make_not_assignable_error(name, value, span)
        return self._create_variable(name, convert_to_any_expr(ev, value, span, f"the value of {name}"), span)

    def _make_not_assignable_error(self, name: str, value: Value, span: Span) -> DiagnosticError:
        description = describe_value(value)
        summary = f"{name} cannot hold {description}: an assignment in a prim_func makes a TensorIR variable"
        return DiagnosticError(
            Diagnostic(rules.TIR_BINDING, span, summary, help=f"to name a Python value, write {name} = T.meta_var(...)")
        )

    def _resolve_redeclaration(self, name: str, new_var: Var, span: Span) -> Var:
        """Return the signature's size variable if `name = T.int32()` redeclares it, and otherwise `new_var`."""
        old_var, definition = self.ev.scope.entries.get(name, (None, None))
        if (
            type(new_var) is not Var
            or type(old_var) is not Var
            or self.ev.release.cannot_support(feature_gates.STRING_DIMENSIONS)
        ):
            return new_var
        if definition is None or definition.line is not self.builder.function.origin.line:
            return new_var
        if old_var.dtype != new_var.dtype:
            summary = f"{name} is {old_var.dtype} in the signature, but is declared {new_var.dtype} here"
            raise DiagnosticError(
                Diagnostic(rules.TIR_BINDING, span, summary, locations=get_declaration_locations(old_var))
            )
        return old_var

    def _create_variable(self, name: str, value: Expr, span: Span) -> Expr:
        if value.dtype == "handle" or self.ev.release.cannot_support(feature_gates.TIRX_PARSER):
            var = create_variable_for(value, span)
            self._emit_binding(name, var, value, span)
            return var
        scalar = allocate_scalar(self.builder, value.dtype, span)
        assign_name(scalar.buffer, name, span)
        self._emit_assignment(name, make_store(self.ev, scalar.buffer, IntImm(0), value, span, span))
        return scalar

    def _emit_binding(self, name: str, var: Var, value: Expr, span: Span) -> None:
        statement = make_binding(var, value, span)
        if not self.ev.release.supports(feature_gates.BINDING_OPENS_SCOPE):
            return self._emit_assignment(name, statement)
        self._record_rebinding(name, statement)
        self.builder.open_frame(make_prefix_frame(statement, span, "assignment"))
        return None

    def _emit_assignment(self, name: str, statement: Stmt) -> None:
        self._record_rebinding(name, statement)
        self.builder.emit_statement(statement)

    def _record_rebinding(self, name: str, statement: Stmt) -> None:
        shadowed, _ = self.find_local_entry(name) or (None, None)
        if isinstance(shadowed, Var) and name not in self.ev.scope.entries and not self.builder.macro_depth:
            self.builder.rebindings[statement] = shadowed

    def execute_annotated_assignment(self, statement: tree.AnnAssign) -> None:
        ev, target = self.ev, statement.target
        value = None if statement.value is None else evaluate_expr(ev, statement.value)
        declared: Value = UNKNOWN
        try:
            if isinstance(target, tree.Name):
                declared = self._declare_annotated_variable(statement, target.id, value)
        except (DiagnosticError, UnknownResultError) as error:
            ev.report_failure(error)
        if declared is UNKNOWN:
            ev.heap.escape_values(value, invalidate_containers=False)
            self.builder.emit_unknown_statement()
        ev.interpreter.assign_target(target, declared, self.define_name)

    def _declare_annotated_variable(self, statement: tree.AnnAssign, name: str, value: Value) -> Value:
        ev, node = self.ev, statement.annotation
        span, source = ev.get_span(statement.target), ev.get_span(statement.value or statement.target)
        is_tirx = ev.release.may_support(feature_gates.TIRX_PARSER)
        head = evaluate_expr(ev, node.value if isinstance(node, tree.Subscript) else node)
        path = head.path.removeprefix("T.") if isinstance(head, ApiValue) else ""
        argument = evaluate_expr(ev, node.index) if isinstance(node, tree.Subscript) else None
        if is_tirx and path in CONSTRUCTORS and argument is not None:
            if statement.value is not None:
                raise DiagnosticError(
                    Diagnostic(rules.TIR_BINDING, source, f"{name} is an array, which takes no initial value")
                )
            sizes = argument if isinstance(argument, tuple) else (argument,)
            shape = tuple(convert_to_numeric_expr(ev, size, ev.get_span(node), "a size") for size in sizes)
            return allocate_buffer(self.builder, shape, CONSTRUCTORS[path], "local", span)
        is_let = is_tirx and path == "let"
        if argument is not None and not is_let:
            return UNKNOWN
        if statement.value is None and (is_let or not is_tirx):
            raise DiagnosticError(Diagnostic(rules.TIR_BINDING, span, f"{name} is declared without a value"))
        if is_let and isinstance(value, tuple | list | Buffer):
            return UNKNOWN
        initial_value = (
            None if statement.value is None else convert_to_any_expr(ev, value, source, f"the value of {name}")
        )
        if is_let and argument is None and initial_value is not None:
            var = create_variable_for(initial_value, span)
        else:
            var = self._create_variable_from_annotation(argument if is_let else head, ev.get_span(node))
        if initial_value is not None and (is_let or not is_tirx):
            assign_name(var, name, span)
            self._emit_binding(name, var, initial_value, source)
            return var
        if var.dtype == "handle":
            if not ev.release.supports(feature_gates.TIRX_PARSER):
                return UNKNOWN
            help_text = f"write {name}: T.let[{ev.get_span(node).text}] = ..."
            raise DiagnosticError(
                Diagnostic(rules.TIR_BINDING, ev.get_span(node), f"{name} cannot be a mutable handle", help=help_text)
            )
        scalar = allocate_scalar(self.builder, var.dtype, span)
        assign_name(scalar.buffer, name, span)
        if initial_value is not None:
            self.builder.emit_statement(make_store(ev, scalar.buffer, 0, initial_value, span, source))
        return scalar

    def _create_variable_from_annotation(self, annotation: Value, span: Span) -> Var:
        value = instantiate_annotation(self.ev, annotation, span)
        if isinstance(value, Var):
            return value
        if not (is_tvm_value(value) or _is_function(value)):
            raise UnknownResultError
        summary = f"the type of a variable is one such as T.int32, but this is {describe_value(value)}"
        raise DiagnosticError(Diagnostic(rules.TIR_BINDING, span, summary))


def instantiate_annotation(ev: Evaluator, annotation: Value, span: Span) -> Value:
    """Call `annotation` if it is a constructor such as `T.int32`; return any other value unchanged."""
    return operations.call_value(ev, annotation, [], span) if isinstance(annotation, ApiValue) else annotation


def _is_unnamed(value: Value) -> bool:
    return isinstance(value, Var | Buffer) and value.name == UNNAMED


def _is_function(value: Value) -> bool:
    if isinstance(value, ApiValue):
        return value.path.removeprefix("T.") in CONSTRUCTORS
    return isinstance(value, PythonName)


def _are_provably_different(old_value: Value, new_value: Value) -> bool:
    """Whether TVM's parser is certain to compare the two values as unequal."""
    if old_value is new_value or not (is_tvm_value(old_value) and is_tvm_value(new_value)):
        return False
    if is_plain(old_value) and is_plain(new_value):
        return old_value != new_value
    return not (isinstance(old_value, tuple | list | dict) and isinstance(new_value, tuple | list | dict))
