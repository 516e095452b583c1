"""Formats IR for use inside a message."""

from ir_lsp.arith.expr import Expr
from ir_lsp.arith.printer import format_expr
from ir_lsp.ir.tir import Load

_MAX_EXPR_LENGTH = 60


def format_expr_short(expr: Expr) -> str:
    """Return the text of `expr`, truncated to fit in a message. A load of a scalar variable is its name."""
    if isinstance(expr, Load) and expr.origin == expr.buffer.origin:
        text = expr.buffer.display_name
    else:
        text = format_expr(expr)
    return text if len(text) <= _MAX_EXPR_LENGTH else text[: _MAX_EXPR_LENGTH - 3] + "..."
