"""Scalar constructors: `T.int32(...)` and the other dtypes, casts, constants, and TVM's expression node classes."""

from collections.abc import Callable
from functools import partial

from ir_lsp.arith import expr, ops
from ir_lsp.arith.dtypes import INTEGER_DTYPES, get_value_range, make_vector_dtype, parse_dtype
from ir_lsp.arith.expr import Expr, FloatImm, IntImm, StringImm, Var
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.diagnostics.errors import DiagnosticError
from ir_lsp.dialects.tir.access import infer_vector_dtype, make_ramp
from ir_lsp.dialects.tir.formatting import describe_dtypes, get_declaration_locations
from ir_lsp.dialects.tir.operands import (
    build_or_report,
    convert_to_condition,
    convert_to_numeric_expr,
    convert_to_prim_expr,
    get_dtype_argument,
    get_scalar_argument,
    get_sequence_argument,
    get_string_argument,
    is_tvm_value,
    make_argument_error,
)
from ir_lsp.dialects.tir.operators import build_unpromoted_op
from ir_lsp.dialects.tir.variables import UNNAMED, Pointer
from ir_lsp.evaluate.protocols import UNKNOWN, Builtin, CallContext, Unknown, Value

ELEMENT_DTYPES = (
    *INTEGER_DTYPES,
    *("float16", "float32", "float64", "bfloat16", "e4m3_float8", "e5m2_float8", "float4_e2m1fn"),
    *("float6_e2m3fn", "float6_e3m2fn", "float8_e3m4", "float8_e4m3", "float8_e4m3b11fnuz", "float8_e4m3fn"),
    *("float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu"),
)
# The dtype of each constructor, by its name.
CONSTRUCTORS = {
    **{
        name: name
        for element in ELEMENT_DTYPES
        for name in (make_vector_dtype(element, 2**power) for power in range(7))
    },
    **{f"{kind[0]}{bits}": f"{kind}{bits}" for kind in ("int", "uint", "float") for bits in (8, 16, 32, 64)},
    "bf16": "bfloat16",
    "bool": "bool",
    "boolean": "bool",
}
BINARY_NODE_OPERATORS = {
    "Add": "+",
    "Sub": "-",
    "Mul": "*",
    "Div": "/",
    "Mod": "truncmod",
    "FloorDiv": "//",
    "FloorMod": "%",
    "Min": "min",
    "Max": "max",
    "EQ": "==",
    "NE": "!=",
    "LT": "<",
    "LE": "<=",
    "GT": ">",
    "GE": ">=",
}
TENSOR_MAPS = ("TensorMap", "tensormap", "CUtensorMap", "cuTensorMap")


def create_variable(call: CallContext, key: object, factory: Callable[[], Var], name: str = "v") -> Var:
    """Return `factory()`. In host code the variable is interned by `key`, so that queries that read it stay valid."""
    if call.ev.script is not None:
        return factory()
    var = call.ev.cache.intern_value(call.span, (key, name), factory)
    var.name = var.name or name
    return var


def _construct_scalar(dtype: str, call: CallContext) -> Value:
    value = call["expr"]
    if type(value) is int and dtype == "int64" and -(1 << 63) <= value < 1 << 63:
        return IntImm(value, dtype, call.span)
    if value is None:
        return create_variable(call, dtype, lambda: Var(UNNAMED, dtype, call.span))
    if isinstance(value, str):
        try:
            value = float(value)
        except ValueError:
            raise make_argument_error(call, "expr", 'a number, "inf" or "nan"') from None
    if isinstance(value, int | float):
        constant = value
        return build_or_report(call.get_argument_span("expr"), lambda: ops.make_const(constant, dtype, call.span))
    return _cast_argument(call, dtype, "expr")


def _cast_argument(call: CallContext, dtype: str | None, name: str) -> Expr:
    value = call[name]
    if isinstance(value, Expr) and (value.dtype == "handle" and dtype in ("handle", None)):
        return value
    operand = get_scalar_argument(call, name, convert_to_numeric_expr)
    return build_or_report(call.span, lambda: ops.cast(dtype, operand, call.span), operand)


def _build_cast(call: CallContext) -> Value:
    return _cast_argument(call, get_dtype_argument(call), "src" if "src" in call.arguments else "value")


def _build_cast_node(call: CallContext) -> Value:
    dtype, operand = get_dtype_argument(call), get_scalar_argument(call, "value")
    target, source = parse_dtype(dtype), parse_dtype(operand.dtype)
    if target and source and (target.lanes, target.scalable) != (source.lanes, source.scalable):
        summary = f"cannot cast {operand.dtype} to {dtype}: their lanes differ"
        raise DiagnosticError(
            Diagnostic(rules.TIR_LANES, call.span, summary, locations=get_declaration_locations(operand))
        )
    return expr.Call("Cast", (operand,), dtype, call.span)


def _build_immediate(is_float: bool, call: CallContext) -> Value:
    dtype, value = get_dtype_argument(call), call["value"]
    parsed = parse_dtype(dtype)
    if parsed is not None and (parsed.is_vector or (parsed.is_float != is_float and parsed.kind != "custom")):
        raise make_argument_error(call, "dtype", "a scalar float type" if is_float else "a scalar integer type")
    if isinstance(value, IntImm | FloatImm):
        value = value.value
    if isinstance(value, Unknown):
        return _cast_argument(call, dtype, "value")
    if isinstance(value, int) or (is_float and isinstance(value, float)):
        constant = value
        return build_or_report(call.get_argument_span("value"), lambda: ops.make_const(constant, dtype, call.span))
    if is_tvm_value(value) and not isinstance(value, str):
        raise make_argument_error(call, "value", "a Python number" if is_float else "a Python integer")
    return UNKNOWN


def _build_const(call: CallContext) -> Value:
    value = call["value"]
    if call["dtype"] is None:
        return get_scalar_argument(call, "value") if isinstance(value, int | float) else UNKNOWN
    dtype = get_dtype_argument(call)
    if isinstance(value, int | float):
        return build_or_report(call.span, lambda: ops.make_const(value, dtype, call.span))
    return _cast_argument(call, dtype, "value") if isinstance(value, Unknown) else UNKNOWN


def _build_numeric_limit(name: str, call: CallContext) -> Value:
    dtype = get_dtype_argument(call)
    parsed, limits = parse_dtype(dtype), get_value_range(dtype)
    if parsed is not None and (parsed.is_vector or parsed.kind == "handle"):
        raise make_argument_error(call, "dtype", "a scalar type")
    if name == "infinity":
        if parsed is not None and not parsed.is_float:
            raise make_argument_error(call, "dtype", "a float type")
        return FloatImm(float("inf"), dtype, call.span)
    if limits is None:
        return expr.Call(name, (), dtype, call.span)
    return ops.make_const(limits[name == "max_value"], dtype, call.span)


def _create_handle(call: CallContext) -> Value:
    if call["dtype"] not in TENSOR_MAPS:
        get_dtype_argument(call)
    scope = get_string_argument(call, "storage_scope")
    return create_variable(call, (Pointer, scope), lambda: Pointer(call.span, scope))


def _create_named_variable(call: CallContext) -> Value:
    """Evaluate `T.Var`, `tir.Var`, `tir.SizeVar` or `T.var`."""
    dtype, name = call.get_argument("dtype", call.get_argument("ty")), call["name"]
    parsed = parse_dtype(dtype) if isinstance(dtype, str) else None
    if parsed is None or not isinstance(name, str):
        return UNKNOWN
    return create_variable(call, parsed, lambda: Var(UNNAMED, parsed.name, call.span), name or "v")


def _build_binary_node(op: str, call: CallContext) -> Value:
    return build_unpromoted_op(op, get_scalar_argument(call, "a"), get_scalar_argument(call, "b"), call.span)


def _build_logical_node(op: str, call: CallContext) -> Value:
    a, b = get_scalar_argument(call, "a", convert_to_condition), get_scalar_argument(call, "b", convert_to_condition)
    return build_unpromoted_op(op, a, b, call.span)


def _build_not_node(call: CallContext) -> Value:
    operand = get_scalar_argument(call, "a", convert_to_condition)
    return expr.Call("Not", (operand,), operand.dtype, call.span)


def _build_select_node(call: CallContext) -> Value:
    test = get_scalar_argument(call, "condition", convert_to_condition)
    a, b = get_scalar_argument(call, "true_value"), get_scalar_argument(call, "false_value")
    if a.dtype and b.dtype and a.dtype != b.dtype:
        summary = f"the alternatives must have one type, but {describe_dtypes(a, b)}"
        help_text = "cast one of them, or write T.if_then_else, which converts"
        raise DiagnosticError(
            Diagnostic(
                rules.TIR_OPERAND_TYPE, call.span, summary, locations=get_declaration_locations(a, b), help=help_text
            )
        )
    mask, result = parse_dtype(test.dtype), parse_dtype(a.dtype)
    if mask and result and mask.is_vector and mask.lanes != result.lanes:
        raise DiagnosticError(
            Diagnostic(rules.TIR_LANES, call.span, f"the condition is {test.dtype}, but the alternatives are {a.dtype}")
        )
    return expr.Call("Select", (test, a, b), a.dtype if a.dtype == b.dtype else None, call.span)


def _build_ramp_node(call: CallContext) -> Value:
    base, stride, lanes = (get_scalar_argument(call, name) for name in ("base", "stride", "lanes"))
    return make_ramp(base, stride, lanes, call.span)


def _build_broadcast_node(call: CallContext) -> Value:
    value, lanes = get_scalar_argument(call, "value"), get_scalar_argument(call, "lanes")
    return expr.Call("Broadcast", (value, lanes), infer_vector_dtype(value, lanes, call.span), call.span)


def _build_shuffle_node(call: CallContext) -> Value:
    vectors, indices = (get_sequence_argument(call, name, "a list") for name in ("vectors", "indices"))
    if not vectors or not indices:
        return call.escape_arguments(invalidate_containers=False)
    operands = tuple(
        convert_to_prim_expr(call.ev, operand, call.span, "a part of a shuffle") for operand in (*vectors, *indices)
    )
    first = parse_dtype(operands[0].dtype)
    return expr.Call("Shuffle", operands, first and make_vector_dtype(first.element, len(indices)), call.span)


def _build_string_imm(call: CallContext) -> Value:
    return StringImm(call.require_argument("value", str), call.span)


SHARED_BUILTINS: dict[str, Builtin] = {
    **{name: partial(_build_binary_node, op) for name, op in BINARY_NODE_OPERATORS.items()},
    **{name: partial(_build_numeric_limit, name) for name in ("min_value", "max_value", "infinity")},
    "And": partial(_build_logical_node, "and"),
    "Or": partial(_build_logical_node, "or"),
    "Not": _build_not_node,
    "Cast": _build_cast_node,
    "IntImm": partial(_build_immediate, False),
    "FloatImm": partial(_build_immediate, True),
    "StringImm": _build_string_imm,
    "Select": _build_select_node,
    "Ramp": _build_ramp_node,
    "Broadcast": _build_broadcast_node,
    "Shuffle": _build_shuffle_node,
    "Var": _create_named_variable,
    "SizeVar": _create_named_variable,
}
BUILTINS: dict[str, Builtin] = {
    **{f"T.{name}": partial(_construct_scalar, dtype) for name, dtype in CONSTRUCTORS.items()},
    **{f"{namespace}.{name}": builtin for namespace in ("T", "tir") for name, builtin in SHARED_BUILTINS.items()},
    "T.cast": _build_cast,
    "T.ramp": _build_ramp_node,
    "T.broadcast": _build_broadcast_node,
    "T.handle": _create_handle,
    "T.var": _create_named_variable,
    "tir.const": _build_const,
}
