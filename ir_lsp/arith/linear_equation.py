"""TVM's `DetectLinearEquation`, which is syntactic and does not simplify."""

from collections.abc import Sequence

from ir_lsp.arith.expr import Binary, Expr, IntImm, Var, walk_expr
from ir_lsp.arith.ops import make_binary_op


def detect_linear_equation(expr: Expr, variables: Sequence[Var]) -> tuple[list[Expr], Expr] | None:
    """Return the coefficient of each of `variables` and the base, or None if `expr` is not linear in them.

    The variables may occur only under `+`, `-`, and `*` by an expression that contains none of them.
    """
    coefficients = []
    for var in variables:
        parts = _extract_coefficient(expr, var)
        if parts is None:
            return None
        coefficients.append(parts[0] or IntImm(0, var.dtype))
        expr = parts[1] or IntImm(0, var.dtype)
    variable_set = set(variables)
    if any(isinstance(node, Var) and node in variable_set for node in walk_expr(*coefficients)):
        return None
    return coefficients, expr


def _extract_coefficient(expr: Expr, var: Var) -> tuple[Expr | None, Expr | None] | None:
    """Return the coefficient of `var` and the base, each None if absent, or None if `expr` is not linear in `var`."""
    if expr is var:
        return IntImm(1, var.dtype), None
    if not isinstance(expr, Binary) or expr.op not in ("+", "-", "*"):
        return None if any(node is var for node in walk_expr(expr)) else (None, expr)
    a, b = _extract_coefficient(expr.a, var), _extract_coefficient(expr.b, var)
    if a is None or b is None:
        return None
    if expr.op != "*":
        return _add_optional(expr.op, a[0], b[0]), _add_optional(expr.op, a[1], b[1])
    if a[0] and b[0]:
        return None
    (coefficient, rest), (_, factor) = (b, a) if b[0] else (a, b)
    return coefficient and factor and make_binary_op("*", coefficient, factor), rest and factor and make_binary_op(
        "*", rest, factor
    )


def _add_optional(op: str, a: Expr | None, b: Expr | None) -> Expr | None:
    return a if b is None else make_binary_op(op, a or IntImm(0, b.dtype), b)
