"""Constructors equivalent to TVM's operators: they match the operand dtypes, then fold constants.

An operand of unknown dtype is never rejected, and makes the dtype of the result unknown.
"""

import math
import operator
from collections.abc import Callable, Iterable
from functools import reduce

from ir_lsp.arith.dtypes import DType, get_value_range, parse_dtype
from ir_lsp.arith.expr import COMPARISONS, LOGICAL, Binary, Call, Expr, FloatImm, IntImm, Range
from ir_lsp.source.span import Span

type Operand = Expr | int | float

TRUE = IntImm(1, "bool")
FALSE = IntImm(0, "bool")


class OperandError(Exception):
    """TVM rejects the operands. The message gives the reason and is suitable for a diagnostic."""


def _divide_truncating(a: int, b: int) -> int:
    return a // b if (a < 0) == (b < 0) else -(-a // b)


_COMPARE: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
INTEGER_OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "/": _divide_truncating,
    "truncmod": lambda a, b: a - b * _divide_truncating(a, b),
    "min": min,
    "max": max,
    "and": lambda a, b: a and b,
    "or": lambda a, b: a or b,
    **_COMPARE,
}
_FLOAT_OPERATIONS: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "min": min,
    "max": max,
}
DIVISIONS = frozenset({"//", "%", "/", "truncmod"})
_REMAINDERS = frozenset({"%", "truncmod"})
_RIGHT_IDENTITY = {"+": 0, "-": 0, "*": 1, "//": 1, "/": 1}
_LEFT_IDENTITY = {"+": 0, "*": 1}
INDEX_TYPES = frozenset({"int32", "int64", None})
# Operands of different kinds are promoted to the kind with the higher rank.
_RANK = {"bool": 0, "int": 1, "uint": 1, "float4": 2, "float6": 3, "float8": 4, "bfloat": 5, "float": 6, "custom": 7}


def get_const_int(expr: Expr) -> int | None:
    return expr.value if type(expr) is IntImm else None


def to_expr(value: Operand, origin: Span | None = None) -> Expr:
    """Convert a Python number as TVM does: to bool, int32 (int64 if it does not fit) or float32."""
    if isinstance(value, Expr):
        return value
    if isinstance(value, float):
        return make_const(value, "float32", origin)
    if isinstance(value, bool):
        return IntImm(int(value), "bool", origin)
    if -(1 << 31) <= value < 1 << 31:
        return IntImm(value, "int32", origin)
    return make_const(value, "int64", origin)


def make_const(value: int | float, dtype: str | None, origin: Span | None = None) -> Expr:
    """Return `value` as a constant of `dtype`. Raise `OperandError` if it is out of range."""
    parsed = parse_dtype(dtype)
    if parsed is None:
        return FloatImm(value, dtype, origin) if isinstance(value, float) else IntImm(int(value), dtype, origin)
    if parsed.is_vector:
        return make_broadcast(make_const(value, parsed.element, origin), parsed, origin)
    is_finite = isinstance(value, int) or math.isfinite(value)
    is_fractional = parsed.is_float or parsed.kind == "custom"
    if is_finite and not is_fractional:
        value = int(value)
    low, high = get_value_range(dtype) or (-1.7976931348623157e308, 1.7976931348623157e308)
    if not (low <= value <= high if is_finite else is_fractional):
        value_text = value if not is_finite or abs(value) < 1e300 else "this number"
        raise OperandError(f"{value_text} does not fit in {dtype}, which holds {low} to {high}")
    return FloatImm(float(value), dtype, origin) if is_fractional else IntImm(int(value), dtype, origin)


def make_broadcast(scalar: Expr, vector_dtype: DType, origin: Span | None = None) -> Expr:
    """Return `scalar` broadcast to the lanes of `vector_dtype`."""
    lanes: Expr = IntImm(vector_dtype.lanes)
    if vector_dtype.scalable:
        lanes = Binary("*", Call("vscale", (), "int32"), lanes, "int32")
    return Call(
        "Broadcast", (scalar, lanes), scalar.dtype and vector_dtype.with_element(scalar.dtype), origin or scalar.origin
    )


def cast(dtype: str | None, value: Operand, origin: Span | None = None) -> Expr:
    """`value.astype(dtype)`: constants are folded and a scalar is broadcast."""
    value = to_expr(value, origin)
    if dtype is not None and value.dtype == dtype:
        return value
    origin = origin or value.origin
    target, source = parse_dtype(dtype), parse_dtype(value.dtype)
    if target is not None and isinstance(value, IntImm | FloatImm):
        return make_const(value.value, target.name, origin)
    if target is None or source is None:
        return Call("Cast", (value,), dtype, origin)
    if target.is_vector and not source.is_vector:
        return make_broadcast(cast(target.element, value, origin), target, origin)
    if (target.lanes, target.scalable) != (source.lanes, source.scalable):
        raise OperandError(f"cannot cast {value.dtype} to {dtype}: their lanes differ")
    if target == source:
        return value
    if isinstance(value, Call) and (value.op == "Broadcast" or (value.op == "Ramp" and target.is_integer)):
        scalars = tuple(cast(target.element, scalar) for scalar in value.operands[:-1])
        return Call(value.op, (*scalars, value.operands[-1]), target.name, origin)
    return Call("Cast", (value,), target.name, origin)


def match_types(a: Operand, b: Operand) -> tuple[Expr, Expr]:
    """Return `a` and `b` broadcast and promoted to a common dtype, or unchanged if either dtype is unknown."""
    a, b = to_expr(a), to_expr(b)
    if a.dtype == b.dtype:
        return a, b
    left, right = parse_dtype(a.dtype), parse_dtype(b.dtype)
    if left is None or right is None:
        return a, b
    if left.is_vector and right.is_vector and (left.lanes, left.scalable) != (right.lanes, right.scalable):
        raise OperandError(f"cannot combine {a.dtype} with {b.dtype}: their lanes differ")
    if left.kind not in _RANK or right.kind not in _RANK:
        raise OperandError(f"cannot combine {a.dtype} with {b.dtype}: they have no common type")
    promoted = max(left, right, key=lambda dtype: (_RANK[dtype.kind], dtype.bits, dtype.kind == "uint"))
    common = (left if left.is_vector else right).with_element(promoted.element)
    return cast(common, a), cast(common, b)


def make_binary_op(op: str, a: Operand, b: Operand, origin: Span | None = None) -> Expr:
    """`a op b` for any op of `Binary`. On integers, `/` is `T.truncdiv`."""
    if type(b) is int and isinstance(a, Expr) and a.dtype in INDEX_TYPES and -(1 << 31) <= b < 1 << 31:
        b = IntImm(b, a.dtype)
    else:
        a, b = to_expr(a), to_expr(b)
    if op in LOGICAL:
        return _make_logical_op(op, a, b, origin)
    dtype = a.dtype
    if dtype != b.dtype or dtype not in INDEX_TYPES:
        if op in ("//", "%"):
            _require_dtype_kind(("int", "uint"), f"{op} takes integers", a, b)
        a, b = match_types(a, b)
        dtype = a.dtype if a.dtype == b.dtype else None
    if op in COMPARISONS:
        parsed = parse_dtype(dtype)
        return _fold_comparison(op, a, b, origin) or Binary(op, a, b, parsed and parsed.with_element("bool"), origin)
    if a.operands and b.operands:
        return Binary(op, a, b, dtype, origin)
    return _fold_constants(op, a, b, dtype, origin) or Binary(op, a, b, dtype, origin)


def _require_dtype_kind(kinds: tuple[str, ...], rule: str, *operands: Expr) -> None:
    for operand in operands:
        parsed = parse_dtype(operand.dtype)
        if parsed is not None and parsed.kind not in kinds and parsed.element != "uint1":
            raise OperandError(f"{rule}, but found {operand.dtype}")


def _make_logical_op(op: str, a: Expr, b: Expr, origin: Span | None) -> Expr:
    _require_dtype_kind(("bool",), f"{op} takes booleans", a, b)
    for constant, other in ((a, b), (b, a)):
        if type(constant) is IntImm:
            return other if bool(constant.value) == (op == "and") else constant
    a, b = match_types(a, b)
    return Binary(op, a, b, a.dtype if a.dtype == b.dtype else None, origin)


def _fold_comparison(op: str, a: Expr, b: Expr, origin: Span | None) -> Expr | None:
    if isinstance(a, IntImm | FloatImm) and isinstance(b, IntImm | FloatImm):
        return IntImm(int(_COMPARE[op](a.value, b.value)), "bool", origin)
    return None


def _fold_constants(op: str, a: Expr, b: Expr, dtype: str | None, origin: Span | None) -> Expr | None:
    left = a.value if isinstance(a, IntImm | FloatImm) else None
    right = b.value if isinstance(b, IntImm | FloatImm) else None
    if left is None and right is None:
        return a if a is b and op in ("min", "max") else None
    if op in _REMAINDERS and dtype not in INDEX_TYPES:
        return None
    if right == 0 and op in DIVISIONS:
        if dtype is None:
            return None
        raise OperandError("division by zero")
    if type(a) is IntImm and type(b) is IntImm:
        return IntImm(_wrap_overflow(INTEGER_OPERATIONS[op](a.value, b.value), dtype), dtype, origin)
    if left is not None and right is not None and op in _FLOAT_OPERATIONS and dtype in ("float32", "float64"):
        return FloatImm(_FLOAT_OPERATIONS[op](left, right), dtype, origin)
    result = None
    if right is not None and right == _RIGHT_IDENTITY.get(op):
        result = a
    elif left is not None and left == _LEFT_IDENTITY.get(op):
        result = b
    elif (left == 0 and (op == "*" or op in DIVISIONS)) or (right == 0 and op == "*"):
        result = a if left == 0 else b
    elif right == 1 and op in _REMAINDERS:
        result = IntImm(0, dtype, origin)
    return result if result is not None and result.dtype == dtype else None


def _wrap_overflow(value: int, dtype: str | None) -> int:
    low, high = get_value_range(dtype) or (-1 << 63, (1 << 63) - 1)
    return value if low <= value <= high else (value - int(low)) % int(high - low + 1) + int(low)


def add(a: Operand, b: Operand) -> Expr:
    return make_binary_op("+", a, b)


def sub(a: Operand, b: Operand) -> Expr:
    return make_binary_op("-", a, b)


def mul(a: Operand, b: Operand) -> Expr:
    return make_binary_op("*", a, b)


def floordiv(a: Operand, b: Operand) -> Expr:
    return make_binary_op("//", a, b)


def floormod(a: Operand, b: Operand) -> Expr:
    return make_binary_op("%", a, b)


def ceildiv(a: Operand, b: Operand, origin: Span | None = None) -> Expr:
    return make_binary_op("//", sub(add(a, b), 1), b, origin)


def minimum(a: Operand, b: Operand) -> Expr:
    return make_binary_op("min", a, b)


def maximum(a: Operand, b: Operand) -> Expr:
    return make_binary_op("max", a, b)


def make_product(factors: Iterable[Operand]) -> Expr:
    return reduce(mul, factors, to_expr(1))


def make_range_from_extent(extent: Expr) -> Range:
    return Range(IntImm(0, extent.dtype), extent)


def logical_not(condition: Operand, origin: Span | None = None) -> Expr:
    condition = to_expr(condition)
    _require_dtype_kind(("bool",), "not takes a boolean", condition)
    if type(condition) is IntImm:
        return IntImm(int(not condition.value), "bool", origin)
    return Call("Not", (condition,), condition.dtype, origin)


def make_conjunction(conditions: Iterable[Expr]) -> Expr:
    """Return the `and` of `conditions`, or `TRUE` if there are none."""
    result: Expr = TRUE
    for condition in conditions:
        result = make_binary_op("and", result, condition)
    return result


def split_conjunction(condition: Expr | None) -> list[Expr]:
    """Return the operands of nested `and` nodes, left to right, omitting true constants."""
    parts: list[Expr] = []
    pending = [] if condition is None else [condition]
    while pending:
        part = pending.pop()
        if isinstance(part, Binary) and part.op == "and":
            pending += (part.b, part.a)
        elif not get_const_int(part):
            parts.append(part)
    return parts
