"""`R.Tensor` and the other type constructors. Each evaluates to a `Type` or to an `UnresolvedType`."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from ir_lsp.arith.dtypes import parse_dtype
from ir_lsp.arith.expr import Expr, IntImm, Opaque, Var
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, Edit, Fix, make_replacement_fix, quote_string
from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.diagnostics.limit_notices import notify_limit
from ir_lsp.dialects.relax import feature_gates
from ir_lsp.dialects.relax.arguments import make_argument_diagnostic
from ir_lsp.dialects.relax.convert import convert_to_scalar, convert_to_shape, is_sequence
from ir_lsp.dialects.relax.devices import resolve_device
from ir_lsp.dialects.relax.operators import feature_gates as operator_feature_gates
from ir_lsp.dialects.relax.operators.operands import format_source_name
from ir_lsp.dialects.tir.dtype_errors import build_dtype_error
from ir_lsp.evaluate import limits, operations
from ir_lsp.evaluate.api import ApiValue
from ir_lsp.evaluate.descriptions import describe_value, is_known_value
from ir_lsp.evaluate.functions import Function
from ir_lsp.evaluate.protocols import UNKNOWN, AbstractValue, Builtin, CallContext, Evaluator, Value
from ir_lsp.evaluate.python_builtins import TypeVar
from ir_lsp.ir import relax
from ir_lsp.ir.relax_printer import format_type
from ir_lsp.ir.relax_types import (
    ANY_DTYPE,
    ANY_RANK,
    OBJECT_TYPE,
    UNKNOWN_TYPE,
    VOID,
    FuncType,
    PrimType,
    Shape,
    ShapeType,
    TensorType,
    TupleType,
    Type,
    make_tensor_type,
)
from ir_lsp.libraries.tvm.feature_gates import TYPE_VARIABLES
from ir_lsp.source.span import LogicalLine, Span
from ir_lsp.syntax import tree
from ir_lsp.syntax.lexer import tokenize
from ir_lsp.syntax.walk import find_identifiers

_SIMPLE_DIMENSION_TYPES = frozenset({int, IntImm, Var})


class Annotation(NamedTuple):
    """A type, and the span of the expression that declares it."""

    type: Type
    span: Span


class StringDimension(Opaque):
    """A dimension written as a string, which only a signature can resolve. Its `name` is the string."""

    __slots__ = ()


class UnresolvedType(AbstractValue):
    """A type that has `StringDimension` dimensions."""

    noun = "a Relax type"

    def __init__(self, type_: Type, string_dimensions: Sequence[StringDimension]) -> None:
        self.type, self.string_dimensions = type_, string_dimensions

    def describe_for_hover(self) -> str:
        return format_type(self.type)


def convert_to_unresolved_type(ev: Evaluator, value: Value, span: Span) -> UnresolvedType:
    """Return the type that the annotation `value` denotes. `R.Tensor` without a call is `R.Tensor()`."""
    if value is None:
        return UnresolvedType(VOID, ())
    if isinstance(value, ApiValue) and value.path.startswith("T.") and parse_dtype(value.path[2:]):
        if ev.release.cannot_support(feature_gates.SCALARS_ARE_VARIABLES):
            replacement = f'R.Prim("{value.path[2:]}")'
            summary = f"in this release a Relax type cannot be {value.path}: write {replacement}"
            raise DiagnosticError(Diagnostic(rules.RELAX_TYPE, span, summary))
        return UnresolvedType(UNKNOWN_TYPE if value.path == "T.handle" else PrimType(value.path[2:]), ())
    if isinstance(value, Function) or (isinstance(value, ApiValue) and value.path in BUILTINS):
        value = operations.call_value(ev, value, (), span)
    if isinstance(value, Type):
        return UnresolvedType(value, ())
    if isinstance(value, UnresolvedType):
        return value
    if isinstance(value, ApiValue) or not is_known_value(ev, value):
        return UnresolvedType(UNKNOWN_TYPE, ())
    description = describe_value(value)
    summary = f"expected a Relax type such as R.Tensor(...), but {format_source_name(span, 'this')} is {description}"
    raise DiagnosticError(Diagnostic(rules.RELAX_TYPE, span, summary))


def convert_to_type(ev: Evaluator, value: Value, span: Span) -> Type:
    """Return the type that `value` denotes outside a signature, where a string dimension is an error."""
    if isinstance(value, Type):
        return value
    unresolved = convert_to_unresolved_type(ev, value, span)
    if not unresolved.string_dimensions:
        return unresolved.type
    string = unresolved.string_dimensions[0]
    string_span = string.origin or span
    can_unquote = find_string_content_span(string) is not None and all(
        map(ev.find_binding, find_identifiers(LogicalLine(ev.line.file, string.name, 0)))
    )
    raise DiagnosticError(
        Diagnostic(
            rules.RELAX_STRING_DIMENSION,
            string_span,
            f"the dimension {quote_string(string.name)} is a string, which only a function's signature allows",
            help="write it without quotes; declare a new dimension first, as in n = T.int64()",
            fix=make_replacement_fix(string_span, string.name if can_unquote else None),
        )
    )


def find_string_content_span(string: StringDimension) -> Span | None:
    """Return the span between the quotes of `string`, or None if it is not a literal without escapes."""
    origin = string.origin
    if origin is None or origin.text[1:-1] != string.name or origin.text[0] not in "'\"":
        return None
    return Span(origin.line, origin.start + 1, origin.end - 1)


def _wrap_if_unresolved(type_: Type, string_dimensions: Sequence[StringDimension]) -> Value:
    return UnresolvedType(type_, string_dimensions) if string_dimensions else type_


def read_dtype(call: CallContext, parameter: str, value: Value) -> str | None:
    """Return the canonical name of the dtype `value`, or None if it is unknown."""
    if not isinstance(value, str):
        if isinstance(value, Type | Function) or not is_known_value(call.ev, value):
            return None
        raise DiagnosticError(
            make_argument_diagnostic(call, rules.RELAX_TYPE, parameter, 'a string such as "float32"', value)
        )
    parsed = parse_dtype(value)
    if parsed is not None and parsed.kind == "void":
        return ANY_DTYPE if not value or call.ev.release.supports(operator_feature_gates.VOID_IS_ABSENT) else None
    if parsed is not None:
        return parsed.name
    if parse_dtype(value.rstrip("0123456789x")) or value.startswith(("e4m3", "e5m2", "float8", "custom")):
        return None  # support for these dtypes depends on the release
    raise build_dtype_error(call.ev, call.get_argument_span(parameter), value, rules.RELAX_TYPE)


def _read_dimensions(call: CallContext, parameter: str, values: Value) -> tuple[Shape, list[StringDimension]]:
    if isinstance(values, relax.ShapeValue):
        return values.values, []
    if not is_sequence(values):
        raise DiagnosticError(_make_shape_diagnostic(call, parameter, values))
    shape = tuple(
        [_read_dimension(call, value, call.get_argument_span(parameter, index)) for index, value in enumerate(values)]
    )
    return shape, [dimension for dimension in shape if isinstance(dimension, StringDimension)]


def _read_dimension(call: CallContext, value: Value, span: Span) -> Expr:
    if isinstance(value, str):
        return StringDimension(value, "int64", span)
    if isinstance(value, TypeVar) and call.ev.interpreter is call.ev.script:
        name = value.variable.name
        summary = f"{name} is a TypeVar that the signature of this function does not use"
        help_ = f"declare a dimension of the body with {name} = T.int64(), under a name that no TypeVar has"
        if call.ev.release.cannot_support(TYPE_VARIABLES):
            summary, help_ = f"{name} is a TypeVar, which names a dimension only from TVM 0.27", f'write "{name}"'
        raise DiagnosticError(Diagnostic(rules.RELAX_UNDEFINED_DIMENSION, span, summary, help=help_))
    return convert_to_shape([value], span, call.ev.release).values[0]


def _make_shape_diagnostic(call: CallContext, parameter: str, value: Value) -> Diagnostic:
    """Return the diagnostic for a `value` that is no sequence. A single dimension gets the fix that makes it one."""
    if isinstance(value, list):  # its items are unknown
        raise UnknownResultError
    diagnostic = make_argument_diagnostic(call, rules.RELAX_TYPE, parameter, "a tuple or list of dimensions", value)
    span, node = diagnostic.span, call.find_argument_node(parameter)
    if not isinstance(value, int | str | Expr) or node is None or isinstance(node, tree.Starred):
        return diagnostic
    replacement = f"{span.text}," if _is_parenthesized(call, span) else f"({span.text},)"
    help_ = f"a tuple of one item needs a comma: ({format_source_name(span, '...')},)"
    return diagnostic._replace(help=help_, fix=Fix("Make it a tuple", [Edit(span, replacement)]))


def _is_parenthesized(call: CallContext, span: Span) -> bool:
    """Whether the argument at `span` has parentheses of its own, which the syntax tree does not record."""
    tokens = tokenize(span.line.text)
    before = [text for _, text, start, _ in tokens if call.callee_span.end <= start < span.start]
    after = next(text for _, text, start, _ in tokens if start >= span.end)
    return len(before) > 1 and before[-1] == "(" and after == ")"


def _read_rank(call: CallContext, has_shape: bool) -> int:
    ndim = call["ndim"]
    if not isinstance(ndim, int) or ndim < ANY_RANK:
        raise DiagnosticError(make_argument_diagnostic(call, rules.RELAX_TYPE, "ndim", "a rank, or -1 for any", ndim))
    if ndim > limits.MAX_LENGTH:
        notify_limit(f"the rank is above {limits.MAX_LENGTH:,}")
        raise UnknownResultError
    if has_shape and ndim != ANY_RANK:
        summary = "a type cannot have both its dimensions and ndim: the dimensions determine the rank"
        raise DiagnosticError(
            Diagnostic(rules.RELAX_TYPE, call.find_keyword_span("ndim") or call.get_argument_span("ndim"), summary)
        )
    return ndim


@lru_cache(maxsize=4096)
def _intern_tensor_type(shape: tuple[int | Expr, ...], dtype: str) -> TensorType | None:
    """Return a shared type, as a model repeats a few types thousands of times. None if it needs the general path."""
    parsed = parse_dtype(dtype)
    scalars = [scalar for scalar in map(convert_to_scalar, shape) if scalar is not None and scalar.dtype == "int64"]
    if parsed is None or parsed.kind == "void" or len(scalars) < len(shape):
        return None
    return make_tensor_type(tuple(scalars), parsed.name)


def _build_tensor_type(call: CallContext) -> Value:
    arguments = call.arguments
    shape, dtype = arguments.get("shape"), arguments.get("dtype")
    if len(arguments) == 2 and type(dtype) is str and type(shape) is tuple:
        interned = _intern_tensor_type(shape, dtype) if _SIMPLE_DIMENSION_TYPES.issuperset(map(type, shape)) else None
        if interned is not None:
            return interned
    return _build_general_tensor_type(call)


def _build_general_tensor_type(call: CallContext) -> Value:
    shape, dtype, device = call["shape"], call["dtype"], call["vdevice"]
    if isinstance(shape, str) and shape and dtype is None:
        dtype, shape = _read_positional_dtype(call, shape), None
    else:
        dtype = ANY_DTYPE if dtype is None else read_dtype(call, "dtype", dtype)
    device = None if device is None else resolve_device(call.ev, device, call.get_argument_span("vdevice"))
    if shape is None:
        return TensorType(None, _read_rank(call, False), dtype, device)
    if isinstance(shape, relax.Variable) and isinstance(shape.type, ShapeType):
        _read_rank(call, True)
        return TensorType(None, shape.type.ndim, dtype, device, shape)
    values, string_dimensions = _read_dimensions(call, "shape", shape)
    _read_rank(call, True)
    return _wrap_if_unresolved(make_tensor_type(values, dtype, device), string_dimensions)


def _read_positional_dtype(call: CallContext, text: str) -> str | None:
    """Read the only argument of `R.Tensor("float32")`. `R.Tensor(("n"))` is a shape without its comma."""
    if not parse_dtype(text) and _is_parenthesized(call, call.get_argument_span("shape")):
        raise DiagnosticError(_make_shape_diagnostic(call, "shape", text))
    return read_dtype(call, "shape", text)


def _build_shape_type(call: CallContext) -> Value:
    values = call["values"]
    if values is None or (isinstance(values, tuple | list | int) and not values):
        return ShapeType(None, _read_rank(call, False))
    if isinstance(values, str):
        raise UnknownResultError  # TVM reads each character as a dimension
    shape, string_dimensions = _read_dimensions(call, "values", values)
    _read_rank(call, True)
    return _wrap_if_unresolved(ShapeType(shape, len(shape)), string_dimensions)


def _build_prim_type(call: CallContext) -> Value:
    dtype, value = call.get_argument("dtype"), call.get_argument("value")
    if value is None:
        if dtype is None:
            raise DiagnosticError(
                Diagnostic(rules.RELAX_TYPE, call.span, 'R.Prim needs a dtype, as in R.Prim("int64")')
            )
        return PrimType(read_dtype(call, "dtype", dtype) or None)
    if isinstance(value, str):
        # A declaration in the body may give the symbol any dtype.
        string = StringDimension(value, None, call.get_argument_span("value"))
        return UnresolvedType(PrimType(None, string), [string])
    scalar = convert_to_scalar(value)
    return UNKNOWN if scalar is None or dtype is not None else PrimType(scalar.dtype, scalar)


def _read_types(
    call: CallContext, values: Value, get_span: Callable[[int], Span]
) -> tuple[tuple[Type, ...], list[StringDimension]]:
    types, string_dimensions = [], list[StringDimension]()
    for index, value in enumerate(values if isinstance(values, tuple | list) else [values]):
        if not isinstance(value, Type):
            unresolved = convert_to_unresolved_type(call.ev, value, get_span(index))
            value = unresolved.type
            string_dimensions += unresolved.string_dimensions
        types.append(value)
    return tuple(types), string_dimensions


def _build_tuple_type(call: CallContext) -> Value:
    fields = call.require_argument("fields", tuple)
    if len(fields) == 1 and isinstance(fields[0], tuple | list):
        if not is_sequence(fields[0]):
            raise UnknownResultError
        types, string_dimensions = _read_types(call, fields[0], lambda index: call.get_argument_span(0, index))
    elif len(fields) == 1 and not is_known_value(call.ev, fields[0]) and not isinstance(fields[0], ApiValue):
        raise UnknownResultError  # it may be a list of any length
    else:
        types, string_dimensions = _read_types(call, fields, call.get_argument_span)
    return _wrap_if_unresolved(TupleType(types), string_dimensions)


def _build_func_type(call: CallContext) -> Value:
    params, result, purity = call["params"], call["ret"], call["purity"]
    if call["derive_func"] is not None or (
        params is not None and not is_sequence(params) and not is_known_value(call.ev, params)
    ):
        raise UnknownResultError
    parameters, string_dimensions = (
        (None, []) if params is None else _read_types(call, params, lambda i: call.get_argument_span("params", i))
    )
    returns = convert_to_unresolved_type(
        call.ev, OBJECT_TYPE if result is None else result, call.get_argument_span("ret")
    )
    is_pure = params is not None if purity is None else call.ev.get_view(purity).get_truthiness()
    return _wrap_if_unresolved(
        FuncType(parameters, returns.type, is_pure), [*string_dimensions, *returns.string_dimensions]
    )


def _reject_subscript(call: CallContext) -> Value:
    span = call.span
    name, _, subscript = span.text.partition("[")
    fix = make_replacement_fix(span, f"{name}({subscript[:-1]})")
    raise DiagnosticError(
        Diagnostic(rules.RELAX_TYPE, span, f"{call.path} takes its arguments in parentheses", fix=fix)
    )


BUILTINS: dict[str, Builtin] = {
    **dict.fromkeys(("R.Callable[]", "R.Prim[]", "R.Shape[]", "R.Tensor[]", "R.Tuple[]"), _reject_subscript),
    "R.Any": lambda call: OBJECT_TYPE,
    "R.Callable": _build_func_type,
    "R.Object": lambda call: OBJECT_TYPE,
    "R.Prim": _build_prim_type,
    "R.Shape": _build_shape_type,
    "R.Tensor": _build_tensor_type,
    "R.Tuple": _build_tuple_type,
    "relax.TensorStructInfo": _build_general_tensor_type,
    "relax.TensorType": _build_general_tensor_type,
}
