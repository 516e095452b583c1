"""Python's operators on TensorIR expressions."""

from ir_lsp.arith import ops
from ir_lsp.arith.dtypes import get_value_range, parse_dtype
from ir_lsp.arith.expr import COMPARISONS, LOGICAL, Binary, Call, Expr, IntImm
from ir_lsp.arith.ops import INDEX_TYPES, OperandError
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, make_replacement_fix
from ir_lsp.diagnostics.errors import DiagnosticError
from ir_lsp.dialects.tir import feature_gates
from ir_lsp.dialects.tir.formatting import describe_dtypes, get_declaration_locations
from ir_lsp.dialects.tir.operands import (
    build_or_report,
    convert_to_condition,
    convert_to_numeric_expr,
    convert_to_prim_expr,
    is_boolean,
    is_tvm_value,
)
from ir_lsp.evaluate.descriptions import describe_value
from ir_lsp.evaluate.protocols import UNKNOWN, UNSUPPORTED, Evaluator, Unknown, Value
from ir_lsp.ir.formatting import format_expr_short
from ir_lsp.libraries.tvm.feature_gates import BOOL_IS_UNSIGNED
from ir_lsp.source.span import Span

ARITHMETIC = frozenset({"+", "-", "*", "//", "%"})
BITWISE = {"&": "bitwise_and", "|": "bitwise_or", "^": "bitwise_xor", "<<": "shift_left", ">>": "shift_right"}
UNSUPPORTED_OPERATOR_HELP = {"**": "write T.pow(a, b), or multiply", "@": "write the loops of the product"}


def evaluate_binary_op(ev: Evaluator, op: str, a: Value, b: Value, span: Span) -> Value | UNSUPPORTED:
    """Evaluate `a op b`, where at least one operand is a TensorIR value."""
    if not all(is_tvm_value(operand) or isinstance(operand, Unknown) for operand in (a, b)):
        return UNSUPPORTED
    is_in_script = ev.interpreter is ev.script  # TVM's parser overrides the comparison operators
    if not is_in_script and not all(isinstance(operand, Expr | int | float | Unknown) for operand in (a, b)):
        return UNSUPPORTED
    if op in UNSUPPORTED_OPERATOR_HELP:
        raise DiagnosticError(
            Diagnostic(rules.TIR_OPERATOR, span, f"TensorIR has no operator {op}", help=UNSUPPORTED_OPERATOR_HELP[op])
        )
    if op in COMPARISONS and is_in_script and (op in ("==", "!=") or not _may_promote(ev, a, b)):
        return _build_comparison(ev, op, a, b, span)
    if op in LOGICAL:
        role = f"an operand of {op}"
        return _build_logical_op(
            op, convert_to_condition(ev, a, span, role), convert_to_condition(ev, b, span, role), span
        )
    if isinstance(a, str) or (op == "*" and any(isinstance(operand, tuple | list) for operand in (a, b))):
        return UNKNOWN  # string formatting or sequence repetition
    if op in BITWISE:
        return build_bitwise_op(ev, op, a, b, span)
    convert = convert_to_prim_expr if op in COMPARISONS else convert_to_numeric_expr
    left, right = convert(ev, a, span, f"the left operand of {op}"), convert(ev, b, span, f"the right operand of {op}")
    if op == "/" and _is_signed(left) and _is_signed(right):
        raise _make_integer_division_error(left, right, span)
    return build_arithmetic_op(ev, op, left, right, span)


def _may_promote(ev: Evaluator, a: Value, b: Value) -> bool:
    """Whether an ordering comparison may cast `a` or `b`. Operands whose dtypes agree are never cast or folded."""
    if ev.release.cannot_support(feature_gates.ORDERINGS_MAY_PROMOTE):
        return False
    kinds = {operand.dtype if isinstance(operand, Expr) else type(operand) for operand in (a, b)}
    return len(kinds) > 1 and not (int in kinds and kinds & {"int32", "int64"})


def build_arithmetic_op(ev: Evaluator, op: str, a: Expr, b: Expr, span: Span) -> Expr:
    """Build `a op b`, with type promotion and constant folding."""
    try:
        return ops.make_binary_op(op, a, b, span)
    except OperandError as error:
        if "bool" in (a.dtype, b.dtype) and ev.release.may_support(BOOL_IS_UNSIGNED):
            return Binary(op, a, b, None, span)
        raise DiagnosticError(
            Diagnostic(
                rules.TIR_OPERAND_TYPE,
                span,
                f"{error}: {_format_binary_op(op, a, b)}",
                locations=get_declaration_locations(a, b),
            )
        ) from None


def _format_binary_op(op: str, a: Expr, b: Expr) -> str:
    return (
        f"{format_expr_short(a)} {op} {format_expr_short(b)}"
        if not op.isalpha()
        else f"T.{op}({format_expr_short(a)}, {format_expr_short(b)})"
    )


def _is_signed(expr: Expr) -> bool:
    return expr.dtype is not None and expr.dtype.startswith("int")


def _make_integer_division_error(a: Expr, b: Expr, span: Span) -> DiagnosticError:
    before, _, after = span.text.partition("/")
    slash = span.start + len(before)
    fix = None if "/" in after else make_replacement_fix(Span(span.line, slash, slash + 1), "//")
    return DiagnosticError(
        Diagnostic(
            rules.TIR_INTEGER_DIVISION,
            span,
            f"cannot divide the integers {format_expr_short(a)} and {format_expr_short(b)} with /",
            locations=get_declaration_locations(a, b),
            help='write // to round down or T.truncdiv to round toward zero, or cast to "float32" first',
            fix=fix,
        )
    )


def _convert_bitwise_operand(ev: Evaluator, op: str, value: Value, other: Value, span: Span) -> Expr:
    """Convert `value` to an expression. A Python integer gets the dtype of `other`."""
    dtype = parse_dtype(other.dtype) if isinstance(other, Expr) else None
    if type(value) is not int or dtype is None or not dtype.is_integer:
        return convert_to_numeric_expr(ev, value, span, f"an operand of {op}")
    low, high = get_value_range(dtype.name) or (0, 0)
    return ops.make_const(value, dtype.name) if low <= value <= high else IntImm(value, None)


def build_bitwise_op(ev: Evaluator, op: str, first: Value, second: Value, span: Span) -> Expr:
    a, b = _convert_bitwise_operand(ev, op, first, second, span), _convert_bitwise_operand(ev, op, second, first, span)
    is_shift = op in ("<<", ">>")
    accepts_bool = not is_shift or ev.release.may_support(BOOL_IS_UNSIGNED)
    for operand in (a, b):
        dtype = parse_dtype(operand.dtype)
        if dtype is not None and not dtype.is_integer and not (accepts_bool and is_boolean(dtype)):
            summary = f"{op} takes integers, but is given {describe_value(operand)}"
            raise DiagnosticError(
                Diagnostic(rules.TIR_OPERAND_TYPE, span, summary, locations=get_declaration_locations(operand))
            )
    left, right = build_or_report(span, lambda: ops.match_types(a, b), a, b)
    result_dtype = left.dtype if left.dtype == right.dtype else None
    if result_dtype is not None and result_dtype in INDEX_TYPES and isinstance(right, IntImm):
        bits = int(result_dtype[3:])
        if is_shift and not 0 <= right.value < bits:
            summary = f"cannot shift an {result_dtype} by {right.value} bits: the amount must be from 0 to {bits - 1}"
            raise DiagnosticError(
                Diagnostic(rules.TIR_OPERAND_TYPE, span, summary, locations=get_declaration_locations(a))
            )
        if is_shift and right.value == 0:
            return left
        if isinstance(left, IntImm):
            value = _fold_bitwise_op(op, left.value, right.value)
            return build_or_report(span, lambda: ops.make_const(value, result_dtype, span))
    return Call(BITWISE[op], (left, right), result_dtype, span)


def _fold_bitwise_op(op: str, a: int, b: int) -> int:
    if op in ("<<", ">>"):
        return a << b if op == "<<" else a >> b
    return {"&": a & b, "|": a | b, "^": a ^ b}[op]


def _build_comparison(ev: Evaluator, op: str, a: Value, b: Value, span: Span) -> Expr:
    """Build `a op b` without promotion or folding. A Python number gets the dtype of the other operand."""
    role = f"an operand of {op}"
    if isinstance(a, int | float):
        right = convert_to_prim_expr(ev, b, span, role)
        return build_unpromoted_op(op, _make_literal_like(right, a, span), right, span)
    left = convert_to_prim_expr(ev, a, span, role)
    return build_unpromoted_op(
        op,
        left,
        _make_literal_like(left, b, span) if isinstance(b, int | float) else convert_to_prim_expr(ev, b, span, role),
        span,
    )


def _make_literal_like(other: Expr, value: int | float, span: Span) -> Expr:
    dtype = parse_dtype(other.dtype)
    if dtype is not None and (dtype.kind == "handle" or (isinstance(value, float) and not dtype.is_float)):
        return ops.to_expr(value)
    return build_or_report(span, lambda: ops.make_const(value, dtype and dtype.element), other)


def build_unpromoted_op(op: str, a: Expr, b: Expr, span: Span) -> Expr:
    """Build a node such as `T.Add` or `T.LT`, whose operands must have one element type. A scalar is broadcast."""
    left, right = parse_dtype(a.dtype), parse_dtype(b.dtype)
    if left is None or right is None:
        return Binary(op, a, b, None, span)
    if left.element != right.element or (left.is_vector and right.is_vector and left != right):
        summary = f"the operands of {op} must have one type, but {describe_dtypes(a, b)}"
        help_text = f'TVM converts nothing here: write T.Cast("{a.dtype}", {format_expr_short(b)})'
        raise DiagnosticError(
            Diagnostic(rules.TIR_OPERAND_TYPE, span, summary, locations=get_declaration_locations(a, b), help=help_text)
        )
    if left != right:
        a, b = (a, ops.make_broadcast(b, left)) if left.is_vector else (ops.make_broadcast(a, right), b)
    wider = left if left.is_vector else right
    return Binary(op, a, b, wider.with_element("bool") if op in COMPARISONS else a.dtype, span)


def _build_logical_op(op: str, a: Expr, b: Expr, span: Span) -> Expr:
    if a.dtype == b.dtype == "bool":
        return Binary(op, a, b, "bool", span)
    return build_or_report(span, lambda: ops.make_binary_op(op, a, b, span), a, b)


def evaluate_unary_op(ev: Evaluator, op: str, operand: Value, span: Span) -> Expr:
    """Evaluate `-`, `~` or `not`, and reject `+`, which TensorIR does not define."""
    role = f"the operand of {op}"
    if op == "not":
        condition = convert_to_condition(ev, operand, span, role)
        return Call("Not", (condition,), condition.dtype, span)
    expr = convert_to_numeric_expr(ev, operand, span, role)
    dtype = parse_dtype(expr.dtype)
    if op == "+":
        raise DiagnosticError(Diagnostic(rules.TIR_OPERATOR, span, "TensorIR has no unary +", help="remove the +"))
    if op == "~":
        if dtype is not None and dtype.is_float:
            raise DiagnosticError(
                Diagnostic(
                    rules.TIR_OPERAND_TYPE,
                    span,
                    f"~ takes an integer, but is given {describe_value(expr)}",
                    locations=get_declaration_locations(expr),
                )
            )
        return Call("bitwise_not", (expr,), expr.dtype, span)
    if dtype is not None and dtype.kind in ("uint", "bool"):
        raise DiagnosticError(
            Diagnostic(
                rules.TIR_OPERAND_TYPE,
                span,
                f"cannot negate {describe_value(expr)}",
                locations=get_declaration_locations(expr),
            )
        )
    return build_arithmetic_op(ev, "*", expr, ops.make_const(-1, expr.dtype), span)


def build_if_then_else(ev: Evaluator, test: Value, then: Value, orelse: Value, span: Span) -> Expr:
    condition = convert_to_condition(ev, test, span, "the condition")
    a, b = (
        operand if isinstance(operand, Expr) else convert_to_prim_expr(ev, operand, span, "each alternative")
        for operand in (then, orelse)
    )
    first, second = build_or_report(span, lambda: ops.match_types(a, b), a, b)
    if isinstance(condition, IntImm):
        return first if condition.value else second
    return Call("if_then_else", (condition, first, second), first.dtype if first.dtype == second.dtype else None, span)
