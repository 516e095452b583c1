"""The leaves of Relax expressions: constants, shapes, tuples, strings and external functions."""

from ir_lsp.arith.dtypes import parse_dtype
from ir_lsp.arith.expr import Expr, FloatImm
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.dialects.relax import feature_gates
from ir_lsp.dialects.relax.annotations import convert_to_type, read_dtype
from ir_lsp.dialects.relax.arguments import make_argument_diagnostic
from ir_lsp.dialects.relax.convert import convert_to_node, convert_to_scalar, convert_to_shape, is_sequence, make_tuple
from ir_lsp.evaluate.descriptions import describe_value, is_known_value
from ir_lsp.evaluate.numpy_values import Array
from ir_lsp.evaluate.operations import read_item
from ir_lsp.evaluate.protocols import UNKNOWN, Builtin, CallContext, Evaluator, Value
from ir_lsp.ir import relax
from ir_lsp.ir.relax_dimensions import make_dimension
from ir_lsp.ir.relax_types import OBJECT_TYPE, UNKNOWN_TYPE, FuncType, PrimType, TupleType, make_tensor_type
from ir_lsp.source.span import Span

PACKED_FUNCTION = FuncType(None, OBJECT_TYPE, False)
_DEFAULT_DTYPES: dict[type, str] = {float: "float32", int: "int32", bool: "bool"}  # in order of precedence
_NUMPY_DTYPES = {"float": "float64", "int": "int64", "uint": "uint64"}
_NARROWED_DTYPES = {"float64": "float32", "int64": "int32"}  # applied to an array if `dtype` is omitted
_NUMPY_DTYPE_ALIASES = ("half", "single", "double", "long", "short", "byte", "intc", "intp", "bool_", "ubyte", "ushort")


def convert_to_expr(ev: Evaluator, value: Value, span: Span) -> relax.Node:
    """Convert `value` as TVM converts numbers, strings, tuples and lists. Any other known value is an error."""
    if isinstance(value, relax.Node):
        return value
    if is_sequence(value):
        return make_tuple([convert_to_expr(ev, item, span) for item in value], span)
    node = convert_to_node(value, span)
    if isinstance(node, relax.PrimValue):
        return make_scalar_node(ev, node.value, span)
    if isinstance(node, relax.UnknownExpr) and not isinstance(value, list) and is_known_value(ev, value):
        summary = f"expected a Relax value, but found {describe_value(value)}"
        raise DiagnosticError(Diagnostic(rules.RELAX_VALUE, span, summary))
    return node


def make_scalar_node(ev: Evaluator, scalar: Expr, span: Span) -> relax.PrimValue:
    has_value = ev.release.cannot_support(feature_gates.SCALARS_ARE_VARIABLES)
    return relax.PrimValue(PrimType(scalar.dtype, scalar if has_value else None), span, scalar)


def make_number_constant(value: int | float, span: Span) -> relax.Constant:
    return relax.Constant(make_tensor_type((), _DEFAULT_DTYPES[type(value)]), span, value)


def _infer_array_layout(value: Value) -> tuple[tuple[int, ...], set[type]] | None:
    """Return the shape of the nested lists `value` and the classes of their numbers, or None if they are ragged."""
    if isinstance(value, int | float):
        return (), {type(value)}
    if not is_sequence(value):
        raise UnknownResultError
    layouts = [layout for layout in map(_infer_array_layout, value) if layout is not None]
    shapes = {shape for shape, _ in layouts}
    if len(layouts) < len(value) or len(shapes) > 1:
        return None
    return (len(value), *next(iter(shapes), ())), set().union(*(number_types for _, number_types in layouts))


def _build_constant(call: CallContext) -> Value:
    value, dtype = call["value"], call["dtype"]
    if value is None or isinstance(value, str | tuple | Expr | relax.Node):
        raise DiagnosticError(
            make_argument_diagnostic(call, rules.RELAX_VALUE, "value", "a number, a list or an array", value)
        )
    if isinstance(dtype, str) and (len(dtype) < 4 or dtype in _NUMPY_DTYPE_ALIASES) and dtype not in _NUMPY_DTYPES:
        return UNKNOWN  # NumPy parses the dtype, and accepts more names than TVM
    if dtype is not None:
        dtype = read_dtype(call, "dtype", _NUMPY_DTYPES.get(dtype, dtype) if isinstance(dtype, str) else dtype)
    if isinstance(value, Array):
        dtype = _NARROWED_DTYPES.get(value.dtype or "", value.dtype) if call["dtype"] is None else dtype
        is_known = dtype and (call["dtype"] is None or not value.is_tensor)  # a tensor keeps its own dtype
        return (
            relax.Constant(make_tensor_type(tuple(map(make_dimension, value.shape)), dtype), call.span)
            if is_known
            else UNKNOWN
        )
    layout = _infer_array_layout(value)
    if layout is None:
        raise DiagnosticError(
            Diagnostic(rules.RELAX_VALUE, call.get_argument_span("value"), "the rows of this constant differ in length")
        )
    shape, number_types = layout
    if call["dtype"] is None:
        dtype = next((name for kind, name in _DEFAULT_DTYPES.items() if kind in number_types), "float32")
    return relax.Constant(make_tensor_type(tuple(map(make_dimension, shape)), dtype or None), call.span, value)


def _build_shape_expr(call: CallContext) -> Value:
    parameter = "value" if call.path == "R.shape" else "values"
    values = call[parameter]
    if isinstance(values, relax.ShapeValue | list) and not is_sequence(values):
        raise UnknownResultError
    if not isinstance(values, tuple | list):
        raise DiagnosticError(
            make_argument_diagnostic(call, rules.RELAX_VALUE, parameter, "a list of dimensions", values)
        )
    shape = convert_to_shape(values, call.get_argument_span(parameter), call.ev.release)
    return relax.ShapeValue(shape.type, call.span, shape.values)


def _build_tuple(call: CallContext) -> Value:
    fields = call["fields"]
    if not is_sequence(fields):
        raise UnknownResultError
    for index, field in enumerate(fields):
        if isinstance(field, tuple | list) and call.path == "R.tuple":
            raise DiagnosticError(make_argument_diagnostic(call, rules.RELAX_VALUE, index, "one Relax value", field))
    if any(isinstance(field, int | float) for field in fields):
        raise UnknownResultError  # the conversion of a number depends on the release
    return make_tuple([convert_to_expr(call.ev, field, call.span) for field in fields], call.span)


def _build_prim_value(call: CallContext) -> Value:
    value = call["value"]
    scalar = convert_to_scalar(value)
    if isinstance(value, bool) or call.get_argument("dtype") is not None:
        has_dtype = isinstance(value, bool) and call.ev.release.supports(feature_gates.SCALARS_ARE_VARIABLES)
        return make_scalar_node(call.ev, scalar, call.span) if scalar is not None and has_dtype else UNKNOWN
    if scalar is None:
        if isinstance(value, str):
            raise UnknownResultError
        raise DiagnosticError(
            make_argument_diagnostic(call, rules.RELAX_VALUE, "value", "a number or a scalar expression", value)
        )
    if isinstance(value, float) and not call.ev.release.supports(feature_gates.SCALARS_ARE_VARIABLES):
        scalar = FloatImm(
            value, "float32" if call.ev.release.cannot_support(feature_gates.SCALARS_ARE_VARIABLES) else None
        )
    return (
        scalar
        if call.ev.release.supports(feature_gates.SCALARS_ARE_VARIABLES)
        else make_scalar_node(call.ev, scalar, call.span)
    )


def _build_string_imm(call: CallContext) -> Value:
    value = call["value"]
    if not isinstance(value, str):
        raise DiagnosticError(make_argument_diagnostic(call, rules.RELAX_VALUE, "value", "a string", value))
    is_object = call.ev.release.cannot_support(feature_gates.STRINGS_HAVE_A_TYPE)
    return relax.StringImm(OBJECT_TYPE if is_object else UNKNOWN_TYPE, call.span, value)


def _build_dtype_imm(call: CallContext) -> Value:
    value = call["value"]
    read_dtype(call, "value", value)
    return relax.StringImm(OBJECT_TYPE, call.span, value) if isinstance(value, str) and parse_dtype(value) else UNKNOWN


def _build_extern_func(call: CallContext) -> Value:
    name = call.args[0] if call.args else call["global_symbol"]
    if not isinstance(name, str):
        raise DiagnosticError(
            make_argument_diagnostic(call, rules.RELAX_VALUE, 0, "the name of a registered function", name)
        )
    type_arguments = [*call.args[1:2], *(call.keywords[key] for key in ("ty", "struct_info") if key in call.keywords)]
    type_ = (
        convert_to_type(call.ev, type_arguments[0], call.span)
        if type_arguments and type_arguments[0] is not None
        else PACKED_FUNCTION
    )
    return relax.ExternFunction(type_, call.span, name)


def _build_tuple_get_item(call: CallContext) -> Value:
    tuple_value = call.require_argument("tuple_value", relax.Node)
    return (
        read_item(call.ev, tuple_value, call.require_argument("index", int), call.span)
        if isinstance(tuple_value.type, TupleType)
        else UNKNOWN
    )


BUILTINS: dict[str, Builtin] = {
    **dict.fromkeys(("R.const", "relax.const"), _build_constant),
    **dict.fromkeys(("R.shape", "relax.ShapeExpr"), _build_shape_expr),
    **dict.fromkeys(("R.tuple", "relax.Tuple"), _build_tuple),
    **dict.fromkeys(("R.prim_value", "relax.prim_value", "relax.PrimValue"), _build_prim_value),
    **dict.fromkeys(("R.str", "relax.StringImm"), _build_string_imm),
    **dict.fromkeys(("R.dtype", "relax.DataTypeImm"), _build_dtype_imm),
    **dict.fromkeys(("R.ExternFunc", "relax.ExternFunc", "relax.extern"), _build_extern_func),
    **dict.fromkeys(("R.TupleGetItem", "relax.TupleGetItem"), _build_tuple_get_item),
}
