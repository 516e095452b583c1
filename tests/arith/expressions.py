"""Parses, generates and evaluates expressions, and encodes them as JSON for the oracle."""

import ast
from collections import defaultdict

from ir_lsp.arith.expr import Binary, Call, IntImm, Range, Var
from ir_lsp.arith.ops import INTEGER_OPERATIONS, logical_not, make_binary_op, to_expr

_OPS = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.And: "and",
    ast.Or: "or",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
}


class _Variables(defaultdict):
    def __missing__(self, name):
        return self.setdefault(name, Var(name))


VARIABLES = _Variables()


def parse_expr(text):
    return _convert_node(ast.parse(str(text), mode="eval").body)


def _convert_node(node):
    match node:
        case ast.Name(name):
            return VARIABLES[name]
        case ast.BinOp(a, op, b) | ast.Compare(a, [op], [b]):
            return make_binary_op(_OPS[type(op)], _convert_node(a), _convert_node(b))
        case ast.BoolOp(op, [*rest, last]):
            first = rest[0] if len(rest) == 1 else ast.BoolOp(op, rest)
            return make_binary_op(_OPS[type(op)], _convert_node(first), _convert_node(last))
        case ast.Call(ast.Name(op), [a, b]):
            return make_binary_op(op, _convert_node(a), _convert_node(b))
        case ast.UnaryOp(ast.Not(), a):
            return logical_not(_convert_node(a))
    return to_expr(ast.literal_eval(node))


def make_ranges(**extents):
    return {VARIABLES[name]: Range(IntImm(0), parse_expr(extent)) for name, extent in extents.items()}


def evaluate_expr(expr, values):
    if isinstance(expr, IntImm):
        return expr.value
    if isinstance(expr, Binary):
        return INTEGER_OPERATIONS[expr.op](evaluate_expr(expr.a, values), evaluate_expr(expr.b, values))
    return not evaluate_expr(expr.operands[0], values) if isinstance(expr, Call) else values[expr]


def generate_expr(rng, variables, depth, ops=("+", "+", "-", "*", "//", "%", "min", "max", "scale", "scale")):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(variables) if rng.random() < 0.7 else IntImm(rng.randint(0, 9))
    op, a = rng.choice(ops), generate_expr(rng, variables, depth - 1, ops)
    if op in ("// size", "% size"):
        return make_binary_op(op.split()[0], a, make_binary_op("*", variables[0], rng.choice([1, 1, 2, variables[0]])))
    if op in ("//", "%", "scale"):
        return make_binary_op("*" if op == "scale" else op, a, rng.choice([2, 3, 4, 8]))
    return make_binary_op(op, a, generate_expr(rng, variables, depth - 1, ops))


def encode_expr(expr):
    """Return the JSON form that `tests.oracle.workers.arith` reads."""
    if isinstance(expr, IntImm):
        return "const", expr.value, expr.dtype
    if isinstance(expr, Binary):
        return expr.op, encode_expr(expr.a), encode_expr(expr.b)
    return "var", expr.name, expr.dtype


def decode_expr(encoded, variables):
    """Invert `encode_expr`, with constant folding. `variables` maps names to `Var`s."""
    kind, first, second = encoded
    if kind == "const":
        return IntImm(first)
    if kind == "var":
        return variables[first]
    return make_binary_op(kind, decode_expr(first, variables), decode_expr(second, variables))
