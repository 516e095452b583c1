"""Models `tvm.relax.dpl` and `tvm.relax.backend.patterns`. A pattern with an unknown operand is unknown."""

from collections.abc import Callable, Sequence
from functools import partial

from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.evaluate.api import get_bound_method
from ir_lsp.evaluate.protocols import (
    UNKNOWN,
    UNSUPPORTED,
    AbstractValue,
    Builtin,
    CallContext,
    Evaluator,
    Value,
    is_invalidated,
)
from ir_lsp.evaluate.python_values import is_plain
from ir_lsp.ir import dataflow_pattern as p
from ir_lsp.ir.dataflow_pattern import Pattern
from ir_lsp.ir.relax_types import Type
from ir_lsp.passes.codegen import builtin_patterns
from ir_lsp.passes.codegen.printer import format_pattern
from ir_lsp.source.span import Span

_BINARY_OPERATORS = {"|": p.Or, "&": p.And}


def _intern_pattern[T](ev: Evaluator, span: Span, make: Callable[..., T], *args: Value, **keywords: Value) -> T:
    """Return `make(*args, **keywords)`, with `span` as the origin of new nodes. Nodes keep their identity on edits."""

    def build_pattern() -> T:
        result = make(*args, **keywords)
        pending = [result[0] if isinstance(result, tuple) else result]
        for part in pending:
            if isinstance(part, Pattern) and part.origin is None:
                part.origin = span
                pending += part.children
        return result

    return ev.cache.intern_value(span, (make, args, keywords), build_pattern)


class PatternView(AbstractValue):
    noun = "a pattern"

    def __init__(self, pattern: Pattern) -> None:
        self.pattern = pattern

    def handle_call(self, call: CallContext) -> Value:
        if not call.is_exact:
            return UNKNOWN
        allows_extra_args = _read_flag(call, call.keywords.get("varg_default_wildcard", False))
        return _intern_pattern(
            call.ev, call.span, p.Call, self.pattern, _require_items(call.args, Pattern), allows_extra_args
        )

    def apply_binary_op(self, ev: Evaluator, op: str, other: Value, span: Span, reflected: bool) -> Value | UNSUPPORTED:
        if op not in _BINARY_OPERATORS or not isinstance(other, Pattern):
            return UNSUPPORTED
        return _intern_pattern(ev, span, _BINARY_OPERATORS[op], self.pattern, other)

    def apply_unary_op(self, ev: Evaluator, op: str, span: Span) -> Value:
        return _intern_pattern(ev, span, p.Not, self.pattern) if op == "~" else UNKNOWN

    def get_item(self, ev: Evaluator, index: Value, span: Span) -> Value:
        tuple_pattern = self.pattern
        if not isinstance(tuple_pattern, p.Tuple) or not tuple_pattern.is_ordered:
            return UNKNOWN
        if isinstance(index, int) and -len(tuple_pattern.fields) <= index < len(tuple_pattern.fields):
            return _intern_pattern(ev, span, p.TupleItem, tuple_pattern, index % len(tuple_pattern.fields))
        return _intern_pattern(ev, span, p.TupleItem, tuple_pattern, None) if index is None else UNKNOWN

    def get_attribute(self, ev: Evaluator, name: str, span: Span) -> Value:
        return get_bound_method(ev, self.pattern, "dpl.DFPattern", name, span)

    def get_truthiness(self) -> bool | None:
        return None if isinstance(self.pattern, p.Tuple | p.ShapeValue) else True

    def describe_for_hover(self) -> str:
        return format_pattern(self.pattern)


# A reader returns an immutable copy of an argument, or raises `UnknownResultError`.
type ArgumentReader = Callable[[CallContext, Value], Value]


def _require_items[T](value: object, expected_type: type[T]) -> tuple[T, ...]:
    if not isinstance(value, tuple | list) or not all(isinstance(item, expected_type) for item in value):
        raise UnknownResultError
    return tuple(value)


def _make_instance_reader(expected_types: type | tuple[type, ...]) -> ArgumentReader:
    def read_instance(call: CallContext, value: Value) -> Value:
        if not isinstance(value, expected_types):
            raise UnknownResultError
        return value

    return read_instance


def _read_flag(call: CallContext, value: Value) -> bool:
    truth = call.ev.get_view(value).get_truthiness()
    if truth is None:
        raise UnknownResultError
    return truth


def _read_patterns(call: CallContext, value: Value) -> Value:
    return _require_items(value, Pattern)


def _read_sizes(call: CallContext, value: Value) -> Value:
    return _require_items(value, int)


def _read_attributes(call: CallContext, value: Value) -> Value:
    if not isinstance(value, dict) or is_invalidated(value) or not is_plain(list(value.values())):
        raise UnknownResultError
    return {str(key): tuple(item) if isinstance(item, list) else item for key, item in value.items()}


def _read_inputs(call: CallContext, value: Value) -> Value:
    return value if value is None or isinstance(value, Pattern) else _require_items(value, Pattern)


def _read_annotated_pattern(call: CallContext, value: Value) -> Value:
    match value:
        case Pattern():
            return value
        case tuple((Pattern() as pattern, roles)):
            return pattern, extract_roles(roles)
    raise UnknownResultError


def extract_roles(value: Value) -> dict[str, Pattern]:
    """Return the known entries of the `annotation_patterns` argument `value`."""
    items = value.items() if isinstance(value, dict) else ()
    return {role: part for role, part in items if isinstance(role, str) and isinstance(part, Pattern)}


_read_string, _read_pattern, _read_optional_pattern = (
    _make_instance_reader(str),
    _make_instance_reader(Pattern),
    _make_instance_reader((Pattern, type(None))),
)

_READERS: dict[str, ArgumentReader] = {  # by TVM's name for the parameter
    **dict.fromkeys(("op_name", "name", "name_hint", "global_symbol", "func_name", "dtype"), _read_string),
    **dict.fromkeys(("binary_op", "start_op", "layout"), _read_string),
    **dict.fromkeys(("op", "left", "right", "to_reject", "tuple_value"), _read_pattern),
    **dict.fromkeys(("pattern", "tir_vars"), _read_optional_pattern),
    **dict.fromkeys(("unordered", "varg_default_wildcard", "with_bias", "transposed_rhs", "var_len"), _read_flag),
    **dict.fromkeys(("ty", "struct_info"), _make_instance_reader(Type)),
    "allow_reshape": _read_flag,
    "activation": _make_instance_reader((str, type(None))),
    "index": _make_instance_reader((int, type(None))),
    "fields": _read_patterns,
    "shape": _read_sizes,
    "attrs": _read_attributes,
    "args": _read_inputs,
    "node_output": _read_annotated_pattern,
}


def _read_arguments(call: CallContext) -> dict[str, Value]:
    """Return the arguments in parameter order, without `add_constraint`, which only affects graph matching."""
    if call.parameters is None:
        raise UnknownResultError
    names = [name for name in call.parameters.defaults if name != "add_constraint"]
    if not all(name in _READERS for name in names):
        raise UnknownResultError
    return {name: _READERS[name](call, call[name]) for name in names}


def _call_constructor(make: Callable[..., Pattern], call: CallContext) -> Value:
    receiver = () if call.receiver is None else (call.receiver,)
    return _intern_pattern(call.ev, call.span, make, *receiver, *_read_arguments(call).values())


def _call_helper(
    make: Callable[..., builtin_patterns.AnnotatedPattern], call: CallContext
) -> tuple[Pattern, dict[str, Pattern]]:
    pattern, roles = _intern_pattern(call.ev, call.span, make, **_read_arguments(call))
    return pattern, call.ev.heap.track_container(dict(roles))


def _call_dpl_bias_activation_helper(call: CallContext) -> Pattern:
    """The helper in `dpl` returns the pattern without its roles."""
    return _call_helper(builtin_patterns.make_fused_bias_activation_pattern, call)[0]


type Inputs = Pattern | Sequence[Pattern] | None


def _pack_inputs(inputs: Inputs) -> Pattern:
    return p.Wildcard() if inputs is None else inputs if isinstance(inputs, Pattern) else p.Tuple(tuple(inputs))


def _make_call_tir_pattern(name: str, inputs: Inputs, scalars: Pattern | None = None) -> Pattern:
    args = [p.GlobalFunction(name), _pack_inputs(inputs)]
    return p.make_call_pattern("relax.call_tir", *args, *filter(None, [scalars]))


def _make_call_pattern(callee: Pattern, args: Inputs, allows_extra_args: bool) -> Pattern:
    return p.Call(callee, _require_items(args, Pattern), allows_extra_args)


def _require_inner_pattern(make: Callable[..., Pattern]) -> Callable[..., Pattern]:
    """Wrap `make` so that the result is unknown if its first argument is None, for which TVM has no default."""

    def build_pattern(inner: Pattern | None, *rest: Value) -> Pattern:
        if inner is None:
            raise UnknownResultError
        return make(inner, *rest)

    return build_pattern


_CONSTRUCTORS: dict[tuple[str, ...], Callable[..., Pattern]] = {
    ("wildcard", "WildcardPattern"): p.Wildcard,
    ("is_const", "ConstantPattern"): p.Constant,
    ("is_op",): p.Operator,
    ("is_var", "VarPattern"): p.Variable,
    ("is_dfv", "DataflowVarPattern"): lambda name: p.Variable(name, is_dataflow=True),
    ("is_gv", "GlobalVarPattern"): p.GlobalFunction,
    ("ExternFuncPattern",): p.ExternFunction,
    ("is_shape", "PrimArrPattern"): p.ShapeValue,
    ("CallPattern",): _make_call_pattern,
    ("is_call_tir",): _make_call_tir_pattern,
    ("is_call_dps_packed",): lambda name, args: p.make_call_pattern(
        "relax.call_dps_packed", p.ExternFunction(name), _pack_inputs(args)
    ),
    ("is_call_packed",): lambda name, args: _make_call_pattern(p.ExternFunction(name), args or (), args is None),
    ("TuplePattern",): p.Tuple,
    ("UnorderedTuplePattern",): lambda fields: p.Tuple(fields, is_ordered=False),
    ("is_tuple",): lambda fields, unordered: p.Tuple(fields, not unordered),
    ("is_tuple_get_item", "TupleGetItemPattern"): lambda tuple_pattern, index: p.TupleItem(
        tuple_pattern, None if index == -1 else index
    ),
    ("OrPattern",): p.Or,
    ("AndPattern",): p.And,
    ("reject", "NotPattern"): _require_inner_pattern(p.Not),
    ("DFPattern.has_dtype", "DataTypePattern"): _require_inner_pattern(p.HasDtype),
    ("DFPattern.has_shape", "ShapePattern"): _require_inner_pattern(p.HasShape),
    ("DFPattern.has_ty", "DFPattern.has_struct_info", "TypePattern", "StructInfoPattern"): _require_inner_pattern(
        p.HasType
    ),
    ("DFPattern.has_attr",): p.HasAttributes,
    ("has_dtype",): lambda dtype, inner: p.HasDtype(inner or p.Wildcard(), dtype),
    ("has_attr",): lambda attributes, inner: p.HasAttributes(inner or p.Wildcard(), attributes),
}

_HELPERS: list[Callable[..., builtin_patterns.AnnotatedPattern]] = [
    builtin_patterns.make_attention_pattern,
    builtin_patterns.make_conv2d_pattern,
    builtin_patterns.make_fused_bias_activation_pattern,
    builtin_patterns.make_layer_norm_pattern,
    builtin_patterns.make_matmul_pattern,
    builtin_patterns.make_matmul_dequantize_pattern,
    builtin_patterns.make_matmul_multiply_pattern,
    builtin_patterns.make_residual_block_pattern,
    builtin_patterns.make_rms_norm_pattern,
    builtin_patterns.make_stacked_attention_pattern,
]

BUILTINS: dict[str, Builtin] = {
    **{f"dpl.{name}": partial(_call_constructor, make) for names, make in _CONSTRUCTORS.items() for name in names},
    **{f"relax.backend.patterns.{make.__name__}": partial(_call_helper, make) for make in _HELPERS},
    "dpl.make_fused_bias_activation_pattern": _call_dpl_bias_activation_helper,
}
