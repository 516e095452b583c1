"""Formats expressions as TVMScript for messages, with untyped literals and minimal parentheses."""

from collections.abc import Iterable

from ir_lsp.arith.expr import COMPARISONS, Binary, Call, Expr, FloatImm, IntImm, StringImm, Var
from ir_lsp.diagnostics.formatting import format_tuple

_NOT, _COMPARISON, _ATOM = 3, 4, 7
_PRECEDENCE = {
    "or": 1,
    "and": 2,
    "+": 5,
    "-": 5,
    "*": 6,
    "//": 6,
    "%": 6,
    "/": 6,
    **dict.fromkeys(COMPARISONS, _COMPARISON),
}


def format_expr(expr: Expr) -> str:
    """Format `expr`. A node class of another package, such as a load, is a subscript of its label's `display_name`."""
    if isinstance(expr, Var):
        return expr.display_name
    if isinstance(expr, IntImm):
        return str(bool(expr.value) if expr.dtype == "bool" else expr.value)
    if isinstance(expr, FloatImm):
        return repr(expr.value)
    if isinstance(expr, StringImm):
        return f'"{expr.value}"'
    precedence = _get_precedence(expr)
    if precedence == _NOT:
        return f"not {_format_operand(expr.operands[0], _NOT)}"
    if precedence != _ATOM:
        return _format_operator_chain(expr, precedence)
    if not isinstance(expr, Binary | Call):
        return format_subscript(str(getattr(expr.label, "display_name", expr.label)), map(format_expr, expr.operands))
    operands = ", ".join(map(format_expr, expr.operands))
    if expr.op == "Cast":
        return f'T.Cast("{expr.dtype or "?"}", {operands})'
    return f"T.{'Div' if expr.op == '/' else expr.op}({operands})"


def format_subscript(name: str, indices: Iterable[str]) -> str:
    return f"{name}[{', '.join(indices) or '()'}]"


def format_expr_tuple(items: Iterable[Expr]) -> str:
    return format_tuple(map(format_expr, items))


def _get_precedence(expr: Expr) -> int:
    if isinstance(expr, Binary) and not (expr.op == "/" and "int" in (expr.dtype or "")):
        return _PRECEDENCE.get(expr.op, _ATOM)
    return _NOT if isinstance(expr, Call) and expr.op == "Not" else _ATOM


def _format_operand(expr: Expr, min_precedence: int) -> str:
    return format_expr(expr) if _get_precedence(expr) >= min_precedence else f"({format_expr(expr)})"


def _format_operator_chain(expr: Expr, precedence: int) -> str:
    """Format a left-associative chain of operators with one `precedence`, without recursing along it."""
    parts: list[str] = []
    while (
        isinstance(expr, Binary) and _get_precedence(expr) == precedence and not (parts and precedence == _COMPARISON)
    ):
        parts += (_format_operand(expr.b, precedence + 1), expr.op)
        expr = expr.a
    return " ".join([_format_operand(expr, precedence + 1), *reversed(parts)])
