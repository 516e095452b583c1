"""Converts evaluated values to Relax expressions, as TVM does."""

from collections.abc import Sequence
from typing import TypeGuard

from ir_lsp.arith.expr import Expr, FloatImm, IntImm, Opaque, StringImm
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.diagnostics.errors import DiagnosticError
from ir_lsp.diagnostics.limit_notices import notify_limit
from ir_lsp.dialects.relax.feature_gates import PRIM_VALUES_ARE_DIMENSIONS
from ir_lsp.evaluate import limits
from ir_lsp.evaluate.descriptions import INT64_RANGE, describe_value, is_known_argument
from ir_lsp.evaluate.protocols import Unknown, Value, is_invalidated
from ir_lsp.ir import relax
from ir_lsp.ir.relax_printer import UNKNOWN
from ir_lsp.ir.relax_types import OBJECT_TYPE, UNKNOWN_TYPE, PrimType, ShapeType, TupleType
from ir_lsp.libraries.release import VersionRange
from ir_lsp.source.span import Span


def convert_to_node(value: Value, span: Span | None) -> relax.Node:
    """Model TVM's `convert_to_expr`. Return an `UnknownExpr` for a `value` that may not convert, None included."""
    if isinstance(value, relax.Node):
        return value
    if isinstance(value, str | StringImm):
        return relax.StringImm(OBJECT_TYPE, span, value if isinstance(value, str) else value.value)
    if is_sequence(value):
        return make_tuple([convert_to_node(item, span) for item in value], span)
    scalar = convert_to_scalar(int(value) if isinstance(value, bool) else value)
    return relax.UnknownExpr(UNKNOWN_TYPE, span) if scalar is None else make_prim_value(scalar, span)


def make_tuple(fields: Sequence[relax.Node], span: Span | None) -> relax.Tuple:
    """Return the tuple of `fields`. Nested tuples share types and can grow exponentially, so the size is limited."""
    types = tuple([field.type for field in fields])
    nested = list(types)
    for part in nested:
        if type(part) is TupleType:
            nested += part.fields
            if len(nested) > limits.MAX_NODES:
                notify_limit(f"a tuple has more than {limits.MAX_NODES:,} nested fields")
                return relax.Tuple(TupleType((UNKNOWN_TYPE,) * len(types)), span, tuple(fields))
    return relax.Tuple(TupleType(types), span, tuple(fields))


def make_prim_value(scalar: Expr, span: Span | None) -> relax.PrimValue:
    return relax.PrimValue(PrimType(scalar.dtype), span, scalar)


def convert_to_scalar(value: Value) -> Expr | None:
    """Return the scalar for a number, an expression or a primitive Relax value, and None for any other `value`."""
    if isinstance(value, Expr):
        return value
    if isinstance(value, int):
        return IntImm(int(value), "bool" if isinstance(value, bool) else "int64") if value in INT64_RANGE else None
    if isinstance(value, float):
        return FloatImm(value, "float64")
    if isinstance(value, relax.PrimValue):
        return value.value
    if isinstance(value, relax.Node) and isinstance(value.type, PrimType):
        name = value.name if isinstance(value, relax.Variable) else UNKNOWN
        return value.type.value or Opaque(name, value.type.dtype)
    return None


def convert_to_shape(values: Sequence[Value], span: Span, release: VersionRange | None = None) -> relax.ShapeValue:
    """Model TVM's `ShapeExpr`. Raise `DiagnosticError` if one of `values` is known not to be a dimension."""
    accepts_nodes = release is None or release.may_support(PRIM_VALUES_ARE_DIMENSIONS)
    shape = tuple([_convert_to_dimension(value, span, accepts_nodes) for value in values])
    return relax.ShapeValue(ShapeType(shape, len(shape)), span, shape)


def _convert_to_dimension(value: Value, span: Span, accepts_nodes: bool) -> Expr:
    scalar = convert_to_scalar(value) if accepts_nodes or not isinstance(value, relax.Node) else None
    if isinstance(scalar, IntImm):
        return scalar if scalar.dtype == "int64" else IntImm(scalar.value, "int64")
    if scalar is not None and scalar.dtype in ("int64", None):
        return scalar
    if not is_known_argument(value):
        return value.to_expr() if isinstance(value, Unknown) else Opaque(UNKNOWN, "int64")
    summary = f"each dimension of a shape must be an integer or an int64 expression, but one is {describe_value(value)}"
    help_ = "a dimension is a string only in a type; declare it with T.int64()" if isinstance(value, str) else ""
    raise DiagnosticError(Diagnostic(rules.RELAX_DIMENSION, span, summary, help=help_))


def is_sequence(value: Value) -> TypeGuard[tuple[Value, ...] | list[Value]]:
    """Whether `value` is a tuple or a list of known length."""
    return isinstance(value, tuple | list) and not is_invalidated(value)
