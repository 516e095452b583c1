"""TensorIR's intrinsics, by family. The result of an unlisted intrinsic is unknown."""

from collections.abc import Sequence
from functools import partial, reduce

from ir_lsp.arith import expr, ops
from ir_lsp.arith.dtypes import parse_dtype
from ir_lsp.arith.expr import Expr, IntImm, Var
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.diagnostics.errors import DiagnosticError
from ir_lsp.diagnostics.formatting import format_count
from ir_lsp.dialects.tir import feature_gates
from ir_lsp.dialects.tir.formatting import get_declaration_locations
from ir_lsp.dialects.tir.operands import (
    build_or_report,
    convert_to_any_expr,
    convert_to_condition,
    convert_to_dtype,
    convert_to_numeric_expr,
    convert_to_prim_expr,
    describe_argument,
    get_dtype_argument,
    get_scalar_argument,
    is_tvm_value,
    make_argument_error,
)
from ir_lsp.dialects.tir.operators import (
    BITWISE,
    build_arithmetic_op,
    build_bitwise_op,
    build_if_then_else,
    evaluate_unary_op,
)
from ir_lsp.evaluate.descriptions import describe_value
from ir_lsp.evaluate.protocols import Builtin, CallContext, Value
from ir_lsp.ir.tir import Buffer, Load

# The result has the type of the first operand.
ELEMENTWISE = (
    *("exp", "exp2", "exp10", "erf", "tanh", "sigmoid", "log", "log2", "log10", "log1p", "sqrt", "rsqrt", "popcount"),
    *("sinh", "cosh", "asin", "acos", "atan", "asinh", "acosh", "atanh", "atan2", "hypot", "copysign", "ldexp"),
    *("nextafter", "fmod", "fma", "likely"),
)
FLOAT_ONLY = ("sin", "cos", "tan")
ROUNDING = ("floor", "ceil", "round", "trunc", "nearbyint")  # these return an integer operand unchanged
PREDICATES = ("isnan", "isinf", "isfinite")
OPERATORS = {
    "min": "min",
    "max": "max",
    "floordiv": "//",
    "floormod": "%",
    "indexdiv": "//",
    "indexmod": "%",
    "div": "/",
    "truncdiv": "/",
    "truncmod": "truncmod",
}
# The result dtype of each intrinsic whose arguments are not checked. It is None if it is not modeled.
CALLS: dict[str, str | None] = {
    **dict.fromkeys(("clz", "undef", "vscale", "call_packed", "call_cpacked", "tvm_call_packed"), "int32"),
    **dict.fromkeys(("tvm_call_cpacked", "q_multiply_shift", "q_multiply_shift_per_axis"), "int32"),
    **dict.fromkeys(("start_profile_intrinsic", "end_profile_intrinsic", "ignore_loop_partition"), None),
    **dict.fromkeys(("assume", "isnullptr"), "bool"),
    **dict.fromkeys(("tvm_storage_sync", "tvm_thread_allreduce", "tvm_warp_activemask", "tvm_warp_shuffle"), None),
    **dict.fromkeys(("tvm_warp_shuffle_up", "tvm_warp_shuffle_down", "tvm_warp_shuffle_xor", "tvm_struct_set"), None),
    **dict.fromkeys(("tvm_fill_fragment", "tvm_load_matrix_sync", "tvm_store_matrix_sync", "tvm_mma_sync"), None),
    **dict.fromkeys(("tvm_bmma_sync", "tvm_stack_alloca", "tvm_stack_make_shape", "tvm_stack_make_array"), None),
    **dict.fromkeys(("tvm_tuple", "tvm_thread_invariant", "ptx_commit_group", "ptx_wait_group"), None),
}
# Intrinsics whose first argument or `dtype` keyword is the result dtype, with their minimum count of other arguments.
TYPED_CALLS = {
    **dict.fromkeys(("call_extern", "call_pure_extern", "call_intrin", "call_llvm_intrin"), 1),
    "call_llvm_pure_intrin": 1,
    "reinterpret": 1,
    "ptx_ldmatrix": 7,
    "ptx_cp_async": 5,
    "ptx_mma": 13,
    "mma_store": 6,
    "mma_fill": 3,
    "get_active_lane_mask": 2,
    "vectorlow": 1,
    "vectorhigh": 1,
    "vectorcombine": 2,
}


def _get_operand_names(call: CallContext) -> Sequence[str]:
    """Return the names of the callee's positional parameters, except `span`."""
    return [name for name in call.parameters.positional if name != "span"] if call.parameters else []


def _get_operands(call: CallContext) -> tuple[Expr, ...]:
    return tuple([get_scalar_argument(call, name) for name in _get_operand_names(call)])


def _build_elementwise_call(name: str, call: CallContext) -> Value:
    operands = _get_operands(call)
    first = operands[0]
    dtype = parse_dtype(first.dtype)
    if dtype is not None and not dtype.is_float:
        if name in ROUNDING:
            return first
        if name in FLOAT_ONLY and call.ev.release.supports(feature_gates.CHECKS_FLOAT_ARGUMENTS):
            raise make_argument_error(call, _get_operand_names(call)[0], "a float")
        if name not in ("popcount", "likely"):  # some releases cast an integer operand
            return expr.Call(name, operands, None, call.span)
    return expr.Call(name, operands, first.dtype, call.span)


def _build_predicate_call(name: str, call: CallContext) -> Value:
    operand = get_scalar_argument(call, "x", convert_to_numeric_expr)
    dtype = parse_dtype(operand.dtype)
    return expr.Call(name, (operand,), dtype and dtype.with_element("bool"), call.span)


def _build_abs(call: CallContext) -> Value:
    operand = get_scalar_argument(call, "x", convert_to_numeric_expr)
    if isinstance(operand, IntImm):
        return IntImm(abs(operand.value), operand.dtype, call.span)
    dtype = parse_dtype(operand.dtype)
    if dtype is None or dtype.kind != "int":
        return expr.Call("fabs", (operand,), operand.dtype, call.span)
    choices = (ops.make_binary_op(">=", operand, 0), operand, ops.sub(0, operand))
    return expr.Call("Select", choices, operand.dtype, call.span)


def _build_pow(call: CallContext) -> Value:
    base, exponent = (get_scalar_argument(call, name, convert_to_numeric_expr) for name in ("x", "y"))
    a, b = build_or_report(call.span, lambda: ops.match_types(base, exponent), base, exponent)
    dtype = parse_dtype(a.dtype if a.dtype == b.dtype else None)
    if dtype is not None and not dtype.is_float:
        raise make_argument_error(call, "x", "a float")
    return expr.Call("pow", (a, b), dtype and dtype.name, call.span)


def _get_binary_operands(call: CallContext) -> tuple[Expr, Expr]:
    first, second = _get_operand_names(call)
    return get_scalar_argument(call, first, convert_to_numeric_expr), get_scalar_argument(
        call, second, convert_to_numeric_expr
    )


def _build_binary_op(op: str, call: CallContext) -> Value:
    if len(call.args) != 2 and call.path.startswith("tir."):  # `tir.max` is also a reduction
        return call.escape_arguments(invalidate_containers=False)
    if call.path in ("tir.min", "tir.max"):
        if not all(isinstance(argument, Expr | int | float) for argument in call.args):
            return call.escape_arguments(invalidate_containers=False)
        a, b = (convert_to_prim_expr(call.ev, argument, call.span, "an operand") for argument in call.args)
    else:
        a, b = _get_binary_operands(call)
    return build_arithmetic_op(call.ev, op, a, b, call.span)


def _build_ceildiv(call: CallContext) -> Value:
    a, b = _get_binary_operands(call)
    return build_or_report(call.span, lambda: ops.ceildiv(a, b, call.span), a, b)


def _build_bitwise_call(op: str, call: CallContext) -> Value:
    first, second = _get_operand_names(call)
    return build_bitwise_op(call.ev, op, call[first], call[second], call.span)


def _build_logical_reduction(op: str, call: CallContext) -> Value:
    if len(call.args) < 2:
        return call.escape_arguments(invalidate_containers=False)
    role = f"an argument of {call.callee_span.text}"
    conditions = [
        convert_to_condition(call.ev, argument, call.get_argument_span(index), role)
        for index, argument in enumerate(call.args)
    ]
    return reduce(lambda a, b: build_arithmetic_op(call.ev, op, a, b, call.span), conditions)


def _build_if_then_else_call(call: CallContext) -> Value:
    return build_if_then_else(
        call.ev, get_scalar_argument(call, "cond", convert_to_condition), call["t"], call["f"], call.span
    )


def _convert_arguments(call: CallContext, start: int = 0) -> tuple[Expr, ...] | None:
    """Convert the arguments from index `start` on. Return None if one may be valid without being an expression."""
    values = [*call.args[start:], *(value for name, value in call.keywords.items() if name != "dtype")]
    if any(value is None or isinstance(value, tuple | list | dict) for value in values):
        return None
    if not call.ev.release.supports(feature_gates.BUFFERS_ARE_VARIABLES) and any(
        isinstance(value, Buffer) for value in values
    ):
        return None
    role = f"an argument of {call.callee_span.text}"
    return tuple(
        [
            convert_to_any_expr(call.ev, value, call.get_argument_span(start + index), role)
            for index, value in enumerate(values)
        ]
    )


def _build_unchecked_call(name: str, dtype: str | None, call: CallContext) -> Value:
    operands = _convert_arguments(call)
    return (
        call.escape_arguments(invalidate_containers=False)
        if operands is None
        else expr.Call(name, operands, dtype, call.span)
    )


def _build_typed_call(name: str, min_argument_count: int, call: CallContext) -> Value:
    start = 0 if "dtype" in call.keywords else 1
    argument_count = len(call.args) + len(call.keywords)
    if argument_count <= min_argument_count:
        summary = (
            f"{call.callee_span.text} needs a dtype and at least {format_count(min_argument_count, 'more argument')}, "
            f"but is given {format_count(argument_count, 'argument')}"
        )
        raise DiagnosticError(Diagnostic(rules.NAME_ARGUMENTS, call.span, summary))
    if start and not call.args:
        return call.escape_arguments(invalidate_containers=False)
    dtype = (
        convert_to_dtype(call, call.args[0], 0) if start else convert_to_dtype(call, call.keywords["dtype"], "dtype")
    )
    role = f"an argument of {call.callee_span.text}"
    for index, value in enumerate(call.args[start:], start):
        if name.endswith("extern") or isinstance(value, Buffer):
            convert_to_any_expr(call.ev, value, call.get_argument_span(index), role)
    operands = _convert_arguments(call, start)
    if operands is None:
        return call.escape_arguments(invalidate_containers=False)
    if name == "reinterpret":
        _require_same_size(call, dtype, operands[0])
    return expr.Call(name, operands, dtype, call.span)


def _require_same_size(call: CallContext, dtype: str | None, operand: Expr) -> None:
    target, source = parse_dtype(dtype), parse_dtype(operand.dtype)
    if (
        not target
        or not source
        or any(parsed.scalable or parsed.kind in ("bool", "float4") for parsed in (target, source))
    ):
        return
    target_bits, source_bits = target.bits * target.lanes, source.bits * source.lanes
    if target_bits != source_bits:
        summary = (
            f"cannot reinterpret {operand.dtype}, which has {source_bits} bits, as {dtype}, which has {target_bits}"
        )
        raise DiagnosticError(
            Diagnostic(rules.TIR_OPERAND_TYPE, call.span, summary, locations=get_declaration_locations(operand))
        )


def _build_address_of(call: CallContext) -> Value:
    name = _get_operand_names(call)[0]
    value = call[name]
    if isinstance(value, Buffer) and value.shape is not None:
        value = Load(value, tuple(IntImm(0) for _ in value.shape), value.dtype, call.get_argument_span(name))
    # Under an unknown decorator the caller may be script, where every assigned scalar has an address.
    may_be_local = call.ev.script is None and not isinstance(value, Load)
    if may_be_local or isinstance(value, Buffer | Var) or not is_tvm_value(value):
        return call.escape_arguments(invalidate_containers=False)
    element = convert_to_any_expr(call.ev, value, call.get_argument_span(name), describe_argument(call, name))
    if not isinstance(element, Load) and expr.is_known(element):
        summary = f"only an element of a buffer has an address, but this is {describe_value(element)}"
        raise DiagnosticError(Diagnostic(rules.TIR_ARGUMENT, call.get_argument_span(name), summary))
    return expr.Call("address_of", (element,), "handle", call.span)


def _build_type_annotation(call: CallContext) -> Value:
    return expr.Call("type_annotation", (), get_dtype_argument(call), call.span)


FUNCTIONS: dict[str, Builtin] = {
    **{name: partial(_build_elementwise_call, name) for name in (*ELEMENTWISE, *FLOAT_ONLY, *ROUNDING)},
    **{name: partial(_build_predicate_call, name) for name in PREDICATES},
    **{name: partial(_build_binary_op, op) for name, op in OPERATORS.items()},
    **{name: partial(_build_bitwise_call, op) for op, name in BITWISE.items()},
    **{
        name: partial(_build_unchecked_call, name, dtype)
        for name, dtype in {**CALLS, "tvm_access_ptr": "handle"}.items()
    },
    **{name: partial(_build_typed_call, name, min_argument_count) for name, min_argument_count in TYPED_CALLS.items()},
    **dict.fromkeys(("abs", "fabs"), _build_abs),
    **dict.fromkeys(("pow", "power"), _build_pow),
    "all": partial(_build_logical_reduction, "and"),
    "any": partial(_build_logical_reduction, "or"),
    "bitwise_not": lambda call: evaluate_unary_op(call.ev, "~", call["x"], call.span),
    "ceildiv": _build_ceildiv,
    "if_then_else": _build_if_then_else_call,
    "address_of": _build_address_of,
    "type_annotation": _build_type_annotation,
}
BUILTINS = {f"{namespace}.{name}": builtin for namespace in ("T", "tir") for name, builtin in FUNCTIONS.items()}
