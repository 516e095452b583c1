"""TVM's integer analysis.

An expression is `["const", value, dtype]`, `["var", name, dtype]` or `[operator, left, right]`. A nest is a dict of
`bindings`, `predicate` and `loops`, which are pairs of a variable and its extent.
"""

import functools

import tvm
from tvm import sym, tirx

_NODE_CLASSES = {
    "+": tirx.Add, "-": tirx.Sub, "*": tirx.Mul, "//": tirx.FloorDiv, "%": tirx.FloorMod, "min": tirx.Min,
    "max": tirx.Max, "<": tirx.LT, "<=": tirx.LE, ">": tirx.GT, ">=": tirx.GE, "==": tirx.EQ, "!=": tirx.NE,
    "and": tirx.And, "or": tirx.Or,
}  # fmt: skip
_get_variable = functools.cache(tirx.Var)


def _decode_expr(encoded):
    kind, first, second = encoded
    if kind == "const":
        return tirx.IntImm(second, first)
    if kind == "var":
        return _get_variable(first, second)
    return _NODE_CLASSES[kind](_decode_expr(first), _decode_expr(second))


def _encode_expr(expr):
    """Results have no dtypes."""
    if isinstance(expr, tirx.IntImm):
        return "const", int(expr.value), None
    for operator, node_class in _NODE_CLASSES.items():
        if isinstance(expr, node_class):
            return operator, _encode_expr(expr.a), _encode_expr(expr.b)
    return "var", str(expr.name), None


def _decode_range(minimum, extent):
    return tvm.ir.Range.from_min_extent(_decode_expr(minimum), _decode_expr(extent))


def _decode_nest(nest):
    ranges = {_decode_expr(var): _decode_range(("const", 0, "int32"), extent) for var, extent in nest["loops"]}
    return list(map(_decode_expr, nest["bindings"])), ranges, _decode_expr(nest["predicate"])


def prove_unequal(pairs, non_negative_variable):
    analyzer = sym.Analyzer()
    analyzer.update(_decode_expr(non_negative_variable), sym.ConstIntBound(0, sym.ConstIntBound.POS_INF))
    return [bool(analyzer.can_prove(tirx.NE(*map(_decode_expr, pair)))) for pair in pairs]


def detect_iter_map(nest, level, simplify_trivial):
    return len(sym.detect_iter_map(*_decode_nest(nest), level, simplify_trivial).indices) > 0


def simplify_iter_map(nest):
    return list(map(_encode_expr, sym.iter_map_simplify(*_decode_nest(nest), "surjective", False)))


def divide_subspace(nest, inner_variables):
    """Return the outer and inner extent of each binding."""
    bindings, ranges, predicate = _decode_nest(nest)
    division = sym.subspace_divide(bindings, ranges, list(map(_decode_expr, inner_variables)), predicate)
    return [(int(outer.extent), int(inner.extent)) for outer, inner in list(division)[:-1]]


def estimate_region(nest, bound_kind, extents):
    """Return the inclusive bounds of the ranges that start at the bindings and have `extents`, or None."""
    _, ranges, predicate = _decode_nest(nest)
    region = [_decode_range(*pair) for pair in zip(nest["bindings"], extents, strict=True)]
    sets = getattr(sym, f"estimate_region_{bound_kind}_bound")(region, ranges, predicate)
    return sets and [(_encode_expr(int_set.min_value), _encode_expr(int_set.max_value)) for int_set in sets]
