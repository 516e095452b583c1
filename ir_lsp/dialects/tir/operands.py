"""Converts abstract values to expressions, dtypes and strings, and rejects those that TVM rejects."""

from collections.abc import Callable, Sequence
from functools import cache
from types import EllipsisType, NoneType

from ir_lsp.arith.dtypes import DType, parse_dtype
from ir_lsp.arith.expr import Expr, Opaque, StringImm
from ir_lsp.arith.ops import OperandError, to_expr
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, make_replacement_fix, quote_string
from ir_lsp.diagnostics.errors import DiagnosticError
from ir_lsp.diagnostics.rule import Rule
from ir_lsp.dialects.tir import feature_gates
from ir_lsp.dialects.tir.builder import Frame, find_builder
from ir_lsp.dialects.tir.dtype_errors import build_dtype_error
from ir_lsp.dialects.tir.formatting import get_declaration_locations
from ir_lsp.dialects.tir.variables import MetaVariable
from ir_lsp.evaluate.api import ApiValue
from ir_lsp.evaluate.descriptions import describe_value
from ir_lsp.evaluate.functions import Function
from ir_lsp.evaluate.protocols import AbstractValue, CallContext, Evaluator, Unknown, Value
from ir_lsp.evaluate.python_builtins import TypeVar
from ir_lsp.ir.annotations import AnnotationDict
from ir_lsp.ir.formatting import format_expr_short
from ir_lsp.ir.tir import Buffer
from ir_lsp.source.span import Span
from ir_lsp.syntax import tree

STRING_DTYPE_BUILTINS = ("T.Buffer", "T.match_buffer", "T.alloc_buffer", "T.sblock_alloc_buffer", "T.Cast", "T.cast")
NON_SCALAR_TYPES = (
    Buffer,
    NoneType,
    EllipsisType,
    tuple,
    list,
    dict,
    slice,
    range,
    Frame,
    Function,
    TypeVar,
    MetaVariable,
)


class ExprConvertible(AbstractValue):
    """A value that some releases convert to an expression."""

    def convert_to_expr(self, ev: Evaluator, role: str) -> Expr:
        raise NotImplementedError


class DTypeName(str):
    """The value of `A.dtype`: a string with additional attributes."""

    __slots__ = ()


def is_tvm_value(value: Value) -> bool:
    """Whether it is known how TVM converts `value`, so that a failed conversion can be reported."""
    return isinstance(value, (Expr, int, float, str, ExprConvertible, *NON_SCALAR_TYPES))


def convert_to_prim_expr(ev: Evaluator, value: Value, span: Span, role: str) -> Expr:
    """Convert `value` to a PrimExpr, which may be a vector. `role` names it in errors, as in "an index of A"."""
    if isinstance(value, str):
        value = StringImm(value, span)
    if isinstance(value, Expr):
        if value.dtype != "handle" or not ev.release.supports(feature_gates.POINTERS_ARE_NOT_SCALARS):
            return value
    elif isinstance(value, int | float):
        return build_or_report(span, lambda: to_expr(value, span))
    elif isinstance(value, Unknown):
        return value.to_expr(span)
    elif isinstance(value, ExprConvertible):
        return value.convert_to_expr(ev, role)
    elif not isinstance(value, NON_SCALAR_TYPES):
        ev.heap.escape_values(value)
        return Opaque(span.text, None, span)
    raise make_not_scalar_error(ev, value, span, role)


def convert_to_numeric_expr(ev: Evaluator, value: Value, span: Span, role: str) -> Expr:
    """Like `convert_to_prim_expr`, but reject a handle in every release."""
    expr = convert_to_prim_expr(ev, value, span, role)
    if expr.dtype == "handle":
        raise make_not_scalar_error(ev, expr, span, role)
    return expr


def convert_to_any_expr(ev: Evaluator, value: Value, span: Span, role: str) -> Expr:
    """Like `convert_to_prim_expr`, but accept handles and strings, and buffers in releases where they are variables."""
    if isinstance(value, Expr):
        return value
    if isinstance(value, str):
        return StringImm(value, span)
    if isinstance(value, Buffer) and ev.release.may_support(feature_gates.BUFFERS_ARE_VARIABLES):
        return get_data_pointer(ev, value)
    return convert_to_prim_expr(ev, value, span, role)


def get_data_pointer(ev: Evaluator, buffer: Buffer) -> Expr:
    if builder := find_builder(ev):
        builder.uses_pointers = True
    return buffer.data


def make_not_scalar_error(ev: Evaluator, value: Value, span: Span, role: str) -> DiagnosticError:
    help_text = ""
    if isinstance(value, Buffer):
        indices = "()" if value.shape == () else "..."
        help_text = (
            f"read an element with {value.display_name}[{indices}], or take its address with {value.display_name}.data"
        )
    elif isinstance(value, TypeVar):
        help_text = "a TypeVar is a size only in a function whose signature uses it, from TVM 0.27 on"
    return DiagnosticError(
        Diagnostic(
            rules.TIR_NOT_SCALAR,
            span,
            f"{role} must be a number, but is {describe_value(value)}",
            locations=get_declaration_locations(value),
            help=help_text,
        )
    )


def build_or_report[T](span: Span, build: Callable[[], T], *operands: Value) -> T:
    """Return `build()`. Convert its `OperandError` to a `DiagnosticError` that relates the declared `operands`."""
    try:
        return build()
    except OperandError as error:
        raise DiagnosticError(
            Diagnostic(rules.TIR_OPERAND_TYPE, span, str(error), locations=get_declaration_locations(*operands))
        ) from None


def is_boolean(dtype: DType) -> bool:
    return dtype.kind == "bool" or dtype.element == "uint1"


def convert_to_condition(ev: Evaluator, value: Value, span: Span, role: str) -> Expr:
    expr = convert_to_prim_expr(ev, value, span, role)
    dtype = parse_dtype(expr.dtype)
    if dtype is not None and not is_boolean(dtype):
        summary = f"{role} must be a bool, but is {describe_value(expr)}"
        raise DiagnosticError(
            Diagnostic(
                rules.TIR_CONDITION,
                span,
                summary,
                locations=get_declaration_locations(expr),
                help=f"compare it: {format_expr_short(expr)} != 0",
            )
        )
    return expr


def require_integer(ev: Evaluator, expr: Expr, span: Span, role: str, rule: Rule, is_signed: bool = False) -> Expr:
    dtype = parse_dtype(expr.dtype)
    if dtype is None or dtype.kind == "int" or (dtype.kind in ("uint", "bool") and not is_signed):
        return expr
    expected = "a signed integer" if is_signed else "an integer"
    raise DiagnosticError(
        Diagnostic(
            rule,
            span,
            f"{role} must be {expected}, but is {describe_value(expr)}",
            locations=get_declaration_locations(expr),
        )
    )


# Arguments of built-ins


def describe_argument(call: CallContext, name: str) -> str:
    return f"the argument {name} of {call.callee_span.text}"


def get_scalar_argument(
    call: CallContext, name: str, convert: Callable[[Evaluator, Value, Span, str], Expr] = convert_to_prim_expr
) -> Expr:
    value = call[name]
    if isinstance(value, Expr) and value.dtype != "handle" and convert is not convert_to_condition:
        return value
    return convert(call.ev, value, call.get_argument_span(name), describe_argument(call, name))


def make_argument_error(call: CallContext, name: str, expected: str) -> DiagnosticError:
    value = call[name]
    summary = f"{describe_argument(call, name)} must be {expected}, but is {describe_value(value)}"
    return DiagnosticError(
        Diagnostic(
            rules.TIR_ARGUMENT, call.get_argument_span(name), summary, locations=get_declaration_locations(value)
        )
    )


def get_string_argument(call: CallContext, name: str) -> str | None:
    """Return the argument `name`, or None if it is unknown."""
    value = call[name]
    if isinstance(value, str):
        return value
    if is_tvm_value(value) and not isinstance(value, StringImm):
        raise make_argument_error(call, name, "a string")
    return None


def get_sequence_argument(call: CallContext, name: str, expected: str) -> Sequence[Value] | None:
    value = call[name]
    if isinstance(value, tuple | list | range):
        return call.ev.get_view(value).get_elements(call.ev)
    if is_tvm_value(value):
        raise make_argument_error(call, name, expected)
    return None


def get_annotations_argument(call: CallContext, name: str) -> AnnotationDict[Value] | None:
    value, node = call[name], call.find_argument_node(name)
    if not isinstance(value, dict):
        if is_tvm_value(value):
            raise make_argument_error(call, name, "a dictionary")
        return None
    keys = node.keys if isinstance(node, tree.Dict) else ()
    key_spans = {key.value: Span(call.span.line, key.start, key.end) for key in keys if isinstance(key, tree.Constant)}
    annotations = AnnotationDict[Value]()
    for key, item in value.items():
        annotations.add_entry(str(key), item, key_spans.get(key) or call.get_argument_span(name))
    return annotations


def get_dtype_argument(call: CallContext) -> str | None:
    return convert_to_dtype(call, call["dtype"], "dtype")


def convert_to_dtype(call: CallContext, value: Value, argument: str | int) -> str | None:
    """Return the canonical dtype name for `value`, the value of `argument`, or None if it is unknown."""
    if isinstance(value, str) and (parsed := parse_dtype(value)) is not None:
        return _get_dtype_name(parsed)
    if isinstance(value, str):
        raise build_dtype_error(call.ev, call.get_argument_span(argument), value, rules.TIR_DTYPE)
    if isinstance(value, ApiValue) and call.path in STRING_DTYPE_BUILTINS and parse_dtype(name := value.path[2:]):
        span = call.get_argument_span(argument)
        fix = make_replacement_fix(span, quote_string(name)) if span.text.endswith(f".{name}") else None
        raise DiagnosticError(
            Diagnostic(
                rules.TIR_DTYPE, span, f"a dtype is the string {quote_string(name)} here, not {value.path}", fix=fix
            )
        )
    if is_tvm_value(value) and value is not None and not isinstance(value, StringImm):
        summary = f'a dtype is a string such as "float32", but this is {describe_value(value)}'
        raise DiagnosticError(
            Diagnostic(
                rules.TIR_DTYPE, call.get_argument_span(argument), summary, locations=get_declaration_locations(value)
            )
        )
    return None


@cache
def _get_dtype_name(dtype: DType) -> str:
    return dtype.name
