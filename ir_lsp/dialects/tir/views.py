"""The views that define the behavior of expressions and buffers as values, in scripts and in host code."""

from collections.abc import Callable
from dataclasses import replace

from ir_lsp.arith import expr, ops
from ir_lsp.arith.expr import Binary, Expr, FloatImm, IntImm, Opaque, StringImm, Var
from ir_lsp.arith.printer import format_expr
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, make_replacement_fix
from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.dialects.tir import feature_gates
from ir_lsp.dialects.tir.access import evaluate_subscript, make_not_buffer_error
from ir_lsp.dialects.tir.builder import PrimFuncBuilder, find_builder, make_prefix_frame, with_builder
from ir_lsp.dialects.tir.formatting import describe_buffer, describe_variable, get_declaration_locations
from ir_lsp.dialects.tir.operands import (
    DTypeName,
    build_or_report,
    convert_to_prim_expr,
    get_data_pointer,
    get_dtype_argument,
    get_scalar_argument,
)
from ir_lsp.dialects.tir.operators import ARITHMETIC, build_if_then_else, evaluate_binary_op, evaluate_unary_op
from ir_lsp.dialects.tir.variables import UNNAMED, IterationVariable
from ir_lsp.evaluate.api import get_name_span
from ir_lsp.evaluate.binding import bind_arguments
from ir_lsp.evaluate.descriptions import describe_value
from ir_lsp.evaluate.dialect import View
from ir_lsp.evaluate.parameters import REQUIRED, Parameters
from ir_lsp.evaluate.protocols import UNKNOWN, UNSUPPORTED, AbstractValue, CallContext, Evaluator, Value
from ir_lsp.evaluate.python_values import PythonValue
from ir_lsp.ir.formatting import format_expr_short
from ir_lsp.ir.tir import Buffer, Declare, Load
from ir_lsp.libraries.tvm.feature_gates import CONDITIONAL_EXPRESSIONS
from ir_lsp.source.span import Span

BUFFER_FIELDS = frozenset({"data", "shape", "strides", "elem_offset", "access_ptr", "vload", "vstore"})
INTRINSICS_BY_PYTHON_FUNCTION = {
    **{name: f"T.{name}" for name in ("abs", "min", "max", "ceil", "floor", "sqrt", "exp", "log", "log2", "tanh")},
    **{name: f'T.Cast("{name}32", ...)' for name in ("int", "float")},
}
ACCESS_MASKS = {"r": 1, "w": 2, "rw": 3, "wr": 3}


class BoundMethod(AbstractValue):
    """A method of `receiver`. `defaults` declares its parameters, and a call with other arguments is unknown.

    If `defaults` is empty, `implementation` receives the arguments unbound.
    """

    noun = "a method"

    def __init__(
        self, receiver: Value, implementation: Callable[[CallContext], Value], **defaults: Value | REQUIRED
    ) -> None:
        self.receiver, self.implementation, self.defaults = receiver, implementation, defaults

    def handle_call(self, call: CallContext) -> Value:
        call.receiver = self.receiver
        if call.is_exact and not self.defaults:
            return self.implementation(call)
        if not call.is_exact or len(call.args) > len(self.defaults) or call.keywords.keys() - self.defaults.keys():
            return call.escape_arguments(invalidate_containers=False)
        bind_arguments(Parameters.create_ordinary(self.defaults), call)
        return self.implementation(call)


def _assign_host_name(value: Var | Buffer, name: str, span: Span) -> None:
    """Name `value` only if the line of `span` created it: it is interned for as long as that line is unchanged."""
    if value.origin is not None and value.origin.line is span.line and value.origin.text.endswith(")"):
        value.name, value.origin = name, span


def _is_symbolic(value: Expr) -> bool:
    """Whether `value` is provably not a constant."""
    return expr.is_known(value) and any(isinstance(node, Var | Load) for node in expr.walk_expr(value))


class ExprView(AbstractValue):
    __slots__ = ("expr",)

    noun = "a TensorIR expression"

    def __init__(self, value: Expr) -> None:
        self.expr = value

    def apply_binary_op(self, ev: Evaluator, op: str, other: Value, span: Span, reflected: bool) -> Value | UNSUPPORTED:
        receiver = self.expr
        if op in ARITHMETIC and (type(other) is int or (isinstance(other, Expr) and other.dtype == receiver.dtype)):
            try:  # fast path for the common case; `evaluate_binary_op` reports the errors
                if receiver.dtype != "handle":
                    return (
                        ops.make_binary_op(op, other, receiver, span)
                        if reflected
                        else ops.make_binary_op(op, receiver, other, span)
                    )
            except ops.OperandError:
                pass
        return (
            evaluate_binary_op(ev, op, other, receiver, span)
            if reflected
            else evaluate_binary_op(ev, op, receiver, other, span)
        )

    def apply_unary_op(self, ev: Evaluator, op: str, span: Span) -> Value:
        return (
            UNKNOWN if op == "not" and ev.interpreter is not ev.script else evaluate_unary_op(ev, op, self.expr, span)
        )

    def select_branch(self, ev: Evaluator, then: Value, orelse: Value, span: Span) -> Value:
        if ev.interpreter is not ev.script:
            return super().select_branch(ev, then, orelse, span)
        if ev.release.cannot_support(CONDITIONAL_EXPRESSIONS):
            summary = f"before TVM 0.22, a conditional expression cannot test {format_expr_short(self.expr)}"
            raise DiagnosticError(
                Diagnostic(rules.TIR_OPERATOR, span, summary, help="write T.if_then_else(condition, a, b)")
            )
        return build_if_then_else(ev, self.expr, then, orelse, span)

    def get_item(self, ev: Evaluator, index: Value, span: Span) -> Value:
        if isinstance(self.expr, Opaque):
            return UNKNOWN
        raise make_not_buffer_error(ev, self.expr, span)

    def get_attribute(self, ev: Evaluator, name: str, span: Span) -> Value:
        receiver = self.expr
        if name == "astype":
            return BoundMethod(receiver, self._cast_to_dtype, dtype=REQUIRED)
        if (
            name == "dtype"
            and ev.script is not None
            and receiver.dtype
            and ev.release.cannot_support(feature_gates.SCALARS_HAVE_DTYPE)
        ):
            fix = make_replacement_fix(get_name_span(span, name), "ty.dtype", is_migration_step=True)
            summary = (
                f"from TVM 0.26 on, the type of {format_expr_short(receiver)} is its ty.dtype: only a buffer has dtype"
            )
            raise DiagnosticError(Diagnostic(rules.TIR_NOT_BUFFER, get_name_span(span, name), summary, fix=fix))
        if name in ("dtype", "ty"):
            return DTypeName(receiver.dtype) if receiver.dtype and name == "dtype" else UNKNOWN
        if name == "value" and isinstance(receiver, IntImm | FloatImm | StringImm):
            return receiver.value
        if (
            name in BUFFER_FIELDS
            and ev.script is not None
            and isinstance(receiver, Var)
            and not isinstance(receiver, Opaque)
        ):
            summary = f"only a buffer has {name}, but this is {describe_value(receiver)}"
            raise DiagnosticError(
                Diagnostic(
                    rules.TIR_NOT_BUFFER,
                    get_name_span(span, name),
                    summary,
                    locations=get_declaration_locations(receiver),
                )
            )
        return super().get_attribute(ev, name, span)

    def check_python_argument(self, call: CallContext, name: str) -> None:
        ev, argument = call.ev, self.expr
        is_executed = ev.interpreter is ev.script or (ev.script is not None and ev.heap.is_certain)
        if not is_executed or name not in INTRINSICS_BY_PYTHON_FUNCTION or not _is_symbolic(argument):
            return self.mark_escaped(ev)
        summary = (
            f"Python's {name} cannot take {format_expr_short(argument)}, whose value is known only when the kernel runs"
        )
        raise DiagnosticError(
            Diagnostic(
                rules.TIR_OPERATOR, call.callee_span, summary, help=f"write {INTRINSICS_BY_PYTHON_FUNCTION[name]}"
            )
        )

    def check_python_condition(self, ev: Evaluator, span: Span) -> None:
        condition = self.expr
        compares_identity = isinstance(condition, Binary) and condition.op in ("==", "!=")
        if _is_symbolic(condition) and not compares_identity:
            condition_text = format_expr_short(condition)
            summary = f"Python cannot branch on {condition_text}, whose value is known only when the kernel runs"
            ev.sink.report_diagnostic(
                Diagnostic(rules.TIR_OPERATOR, span, summary, help="in a Python helper, choose with T.if_then_else")
            )

    def check_python_index(self, ev: Evaluator, span: Span) -> None:
        if _is_symbolic(self.expr):
            summary = (
                f"a Python list or array cannot take the index {format_expr_short(self.expr)}, which is not a constant"
            )
            raise DiagnosticError(
                Diagnostic(
                    rules.TIR_NOT_BUFFER,
                    span,
                    summary,
                    locations=get_declaration_locations(self.expr),
                    help="pass the data as a buffer",
                )
            )

    def _cast_to_dtype(self, call: CallContext) -> Value:
        dtype = get_dtype_argument(call)
        return build_or_report(call.span, lambda: ops.cast(dtype, self.expr, call.span), self.expr)

    def bind_to_name(self, ev: Evaluator, name: str, span: Span) -> Value:
        var = self.expr
        if ev.script is None and (type(var) is Var or (isinstance(var, IterationVariable) and var.name == UNNAMED)):
            _assign_host_name(var, name, span)
        return self

    def mark_escaped(self, ev: Evaluator) -> None:
        if (builder := find_builder(ev)) is None:
            return
        for node in expr.walk_expr(self.expr):
            if isinstance(node, Var):
                builder.escaped.add(node)
            if isinstance(node, Load) or node.dtype == "handle":
                builder.emit_unknown_statement()

    def describe_for_hover(self) -> str:
        value = self.expr
        if isinstance(value, Var):
            return f"{value.name}: {describe_variable(value)}"
        return f"{format_expr_short(value)}: {value.dtype or 'unknown dtype'}"


class BufferView(AbstractValue):
    __slots__ = ("buffer",)

    noun = "a buffer"

    def __init__(self, buffer: Buffer) -> None:
        self.buffer = buffer

    def get_item(self, ev: Evaluator, index: Value, span: Span) -> Value:
        return evaluate_subscript(ev, self.buffer, index, span)

    def apply_binary_op(self, ev: Evaluator, op: str, other: Value, span: Span, reflected: bool) -> Value | UNSUPPORTED:
        if op in ("==", "!=", "|") and not ev.release.supports(feature_gates.BUFFERS_ARE_VARIABLES):
            return UNKNOWN
        return (
            evaluate_binary_op(ev, op, other, self.buffer, span)
            if reflected
            else evaluate_binary_op(ev, op, self.buffer, other, span)
        )

    def apply_unary_op(self, ev: Evaluator, op: str, span: Span) -> Value:
        return UNKNOWN if op == "not" else evaluate_unary_op(ev, op, self.buffer, span)

    def get_attribute(self, ev: Evaluator, name: str, span: Span) -> Value:
        buffer = self.buffer
        match name:
            case "shape":
                return UNKNOWN if buffer.shape is None else buffer.shape
            case "dtype":
                return DTypeName(buffer.dtype) if buffer.dtype else UNKNOWN
            case "data":
                return get_data_pointer(ev, buffer)
            case "strides":
                return buffer.strides if expr.is_known(*buffer.strides) else UNKNOWN
            case "elem_offset":
                return buffer.elem_offset or IntImm(0, buffer.shape[0].dtype if buffer.shape else None)
            case "scope":
                return BoundMethod(buffer, lambda call: buffer.scope or UNKNOWN)
            case "access_ptr":
                return BoundMethod(buffer, self._build_access_ptr, access_mask=REQUIRED, ptr_type="handle", offset=0)
            case "view" if find_builder(ev) and ev.release.may_support(feature_gates.TIRX_PARSER):
                return BoundMethod(buffer, with_builder(self._declare_view))
        return super().get_attribute(ev, name, span)

    def check_python_argument(self, call: CallContext, name: str) -> None:
        if name == "len" and call.ev.heap.is_certain:
            buffer_name = self.buffer.name
            raise DiagnosticError(
                Diagnostic(
                    rules.TIR_OPERATOR,
                    call.span,
                    f"the buffer {buffer_name} has no len",
                    help=f"write {buffer_name}.shape[0]",
                )
            )

    def _declare_view(self, call: CallContext, builder: PrimFuncBuilder) -> Value:
        """Evaluate `A.view(4, 8)`, which declares a buffer with the same data pointer and another shape."""
        if not all(isinstance(size, Expr) or (isinstance(size, int) and size >= 0) for size in call.args):
            raise UnknownResultError
        shape = tuple(convert_to_prim_expr(call.ev, size, call.span, "a size") for size in call.args)
        view = replace(self.buffer, name=UNNAMED, shape=shape, origin=call.span)
        return builder.open_frame(
            make_prefix_frame(Declare(call.span, view, allocates=False), call.span, "declaration", view)
        )

    def _build_access_ptr(self, call: CallContext) -> Value:
        buffer, mask = self.buffer, call["access_mask"]
        mask = ACCESS_MASKS.get(mask) if isinstance(mask, str) else mask
        if not isinstance(mask, int) or buffer.shape is None or len(call.args) > 2:
            return call.escape_arguments(invalidate_containers=False)
        shape, relative_offset = buffer.shape, get_scalar_argument(call, "offset")
        offset = build_or_report(call.span, lambda: ops.add(buffer.elem_offset or 0, relative_offset))
        extent = build_or_report(call.span, lambda: ops.sub(ops.make_product(shape), relative_offset))
        element = expr.Call("type_annotation", (), buffer.dtype)
        operands = (element, get_data_pointer(call.ev, buffer), offset, extent, IntImm(mask))
        return expr.Call("tvm_access_ptr", operands, "handle", call.span)

    def bind_to_name(self, ev: Evaluator, name: str, span: Span) -> Value:
        if ev.script is None:
            _assign_host_name(self.buffer, name, span)
        return self

    def mark_escaped(self, ev: Evaluator) -> None:
        if builder := find_builder(ev):
            buffer = self.buffer
            builder.escaped.add(buffer)
            ev.heap.escape_values(buffer.data, buffer.shape, buffer.strides, buffer.elem_offset)

    def describe_for_hover(self) -> str:
        buffer = self.buffer
        strides = f", strides ({', '.join(map(format_expr, buffer.strides))})" if buffer.strides else ""
        return f"{buffer.display_name}: buffer of {describe_buffer(buffer)}{strides}"


class DTypeView(PythonValue):
    __slots__ = ()

    def get_attribute(self, ev: Evaluator, name: str, span: Span) -> Value:
        return super().get_attribute(ev, name, span) if hasattr(str, name) else UNKNOWN


VIEWS: dict[type, View] = {Expr: ExprView, Buffer: BufferView, DTypeName: DTypeView}
