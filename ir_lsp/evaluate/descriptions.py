"""Describes values in diagnostics, and decides whether enough is known about a value to reject it."""

from ir_lsp.arith.expr import Expr, StringImm, is_known
from ir_lsp.diagnostics.diagnostic import quote_string
from ir_lsp.evaluate.api import ApiValue
from ir_lsp.evaluate.protocols import AbstractValue, Evaluator, Unknown, Value
from ir_lsp.evaluate.python_values import TYPE_NOUNS
from ir_lsp.ir import relax, tir
from ir_lsp.ir.formatting import format_expr_short
from ir_lsp.ir.relax_types import UNKNOWN_TYPE, PrimType, Type
lazy from ir_lsp.ir.relax_printer import format_type

INT64_RANGE = range(-1 << 63, 1 << 63)
_MAX_QUOTED_LENGTH = 60
_NOUNS: dict[type, str] = {
    **TYPE_NOUNS,
    tuple: "a Python tuple",
    list: "a Python list",
    range: "a Python range",
    relax.StringImm: "a Relax string or dtype",
    relax.Node: "a Relax value",
    Type: "a type",
    tir.PrimFunc: "a prim_func",
}


def describe_value(value: Value) -> str:
    """Return a description of `value` that can follow "but it is"."""
    match value:
        case AbstractValue():
            return f"the name {value.path}" if isinstance(value, ApiValue) else value.noun
        case int() | float():
            return repr(value)
        case str(text) | StringImm(value=text):
            return f"the string {quote_string(text)}" if len(text) <= _MAX_QUOTED_LENGTH else "a string"
        case Expr(dtype="handle"):
            return f"the handle {format_expr_short(value)}"
        case Expr():
            return f"{format_expr_short(value)}, of type {value.dtype or 'unknown'}"
        case tir.Buffer():
            return f"the whole buffer {value.display_name}"
        case relax.Node() if value.type is not UNKNOWN_TYPE and not isinstance(value, relax.StringImm):
            return f"of type {format_type(value.type)}"
    return next((noun for kind, noun in _NOUNS.items() if isinstance(value, kind)), Unknown.noun)


def is_known_value(ev: Evaluator, value: Value) -> bool:
    """Whether the kind of `value` is known, so that a built-in that accepts only other kinds may reject it."""
    if isinstance(value, ApiValue):
        return bool(value.get_truthiness())
    if isinstance(value, relax.Node | Expr):
        return isinstance(value, relax.StringImm) or is_known_argument(value)
    return not isinstance(ev.get_view(value), Unknown)


def is_known_argument(value: Value) -> bool:
    """Whether it is known how TVM's FFI converts `value`. This is stricter than `is_known_value`.

    It excludes library names and `PrimType`, which may be dtypes, dictionaries, and objects without a `noun`.
    """
    if isinstance(value, relax.Node):
        return value.type is not UNKNOWN_TYPE
    if isinstance(value, Expr):
        return bool(value.dtype) and is_known(value)
    if isinstance(value, int):
        return value in INT64_RANGE
    if isinstance(value, Type):
        return not isinstance(value, PrimType) and value is not UNKNOWN_TYPE
    if isinstance(value, AbstractValue):
        return not isinstance(value, Unknown | ApiValue) and value.noun != AbstractValue.noun
    return value is None or isinstance(value, str | float | tuple | list | range)
