"""Syntactic classification of boolean and integer expressions."""

from ir_lsp.arith.dtypes import parse_dtype
from ir_lsp.arith.expr import COMPARISONS, LOGICAL, Binary, Call, Expr

CONDITIONALS = frozenset({"Select", "if_then_else"})
NEGATED_OPS = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "==", "and": "or", "or": "and"}


def is_condition(expr: Expr) -> bool:
    if isinstance(expr, Binary):
        return (expr.op in COMPARISONS or expr.op in LOGICAL) and expr.dtype in ("bool", None)
    return isinstance(expr, Call) and expr.op == "Not" and expr.dtype in ("bool", None)


def is_integer(expr: Expr) -> bool:
    parsed = parse_dtype(expr.dtype)
    return parsed is None or (not parsed.is_vector and (parsed.is_integer or parsed.kind == "bool"))


def flatten_logical_chain(condition: Binary) -> list[Expr]:
    """Return the operands of a left-associative chain such as `a and b and c`, left to right."""
    parts, rest = [condition.b], condition.a
    while isinstance(rest, Binary) and rest.op == condition.op:
        parts.append(rest.b)
        rest = rest.a
    return [rest, *reversed(parts)]
