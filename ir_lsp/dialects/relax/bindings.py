"""Assignments in a Relax function: bindings, annotations, `R.match_cast` and symbol declarations."""

from ir_lsp.arith.expr import Expr, Opaque, Var
from ir_lsp.arith.ops import OperandError, make_const
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, RelatedLocation, make_replacement_fix
from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.dialects.relax import feature_gates
from ir_lsp.dialects.relax.annotations import Annotation, convert_to_type
from ir_lsp.dialects.relax.arguments import Argument, find_argument, make_argument_diagnostic
from ir_lsp.dialects.relax.builder import AnnotationMismatch, Builder, get_builder, get_mutable_builder
from ir_lsp.dialects.relax.constants import convert_to_expr, make_number_constant, make_scalar_node
from ir_lsp.dialects.relax.convert import convert_to_node
from ir_lsp.dialects.relax.formatting import SourceOperand, format_type_as_source, format_type_short
from ir_lsp.dialects.relax.wellformed import check_value, get_children
from ir_lsp.dialects.tir.variables import MetaVariable
from ir_lsp.evaluate.protocols import UNKNOWN, AbstractValue, Builtin, CallContext, Evaluator, Unknown, Value
from ir_lsp.evaluate.semantic_index import EntryKind
from ir_lsp.ir import relax
from ir_lsp.ir.relax_printer import format_type
from ir_lsp.ir.relax_symbolic_vars import collect_defined_symbols, discard_partial_types, is_fully_known
from ir_lsp.ir.relax_type_compatibility import BaseCheckResult, match_types
from ir_lsp.ir.relax_types import UNKNOWN_TYPE, VOID, PrimType, Type
from ir_lsp.source.span import Span

_NON_LEAF_NODES = (relax.Call, relax.TupleItem, relax.Sequence, relax.Function)


class MatchCast(AbstractValue):
    """The result of `R.match_cast(value, type)`, which is valid only as the right side of an assignment."""

    noun = "an R.match_cast that is not assigned to a name"

    def __init__(self, value: SourceOperand, target: Annotation) -> None:
        self.value, self.target = value, target


def assign_name(
    builder: Builder, name: str, span: Span, value: Value, value_span: Span, annotation: Annotation | None = None
) -> None:
    """Assign `value`, which is written at `value_span`, to the target `name` at `span`, and emit any binding."""
    ev = builder.ev
    try:
        if isinstance(value, relax.Node):
            value = emit_binding(builder, name, span, value, value_span, annotation)
        else:
            value = _assign_non_node(builder, name, span, value, value_span, annotation)
    except (DiagnosticError, UnknownResultError) as failure:
        value = emit_binding(
            builder, name, span, convert_to_node(ev.report_failure(failure), value_span), value_span, annotation
        )
    if value is not None:
        ev.bind_name(name, value, span)


def _assign_non_node(
    builder: Builder, name: str, span: Span, value: Value, value_span: Span, annotation: Annotation | None
) -> Value:
    """Return the value to bind to `name`, or None if the scope is already up to date."""
    ev = builder.ev
    has_scalars = ev.release.supports(feature_gates.SCALARS_ARE_VARIABLES)
    if isinstance(value, MetaVariable):
        ev.bind_name(name, value.value, span)
        return None
    if isinstance(value, MatchCast):
        return _emit_cast_binding(builder, name, span, value, annotation)
    if type(value) is Var and (not value.name or (value.name == name and not has_scalars)):
        return _declare_symbolic_var(builder, name, span, value)
    if isinstance(value, Expr) and not has_scalars:
        return _bind_scalar_alias(builder, name, span, value)
    node: relax.Node
    if isinstance(value, int | float):
        node = _convert_number(ev, value, value_span, annotation)
    elif isinstance(value, tuple | Expr | Unknown):
        node = convert_to_expr(ev, value, value_span)
    else:
        ev.bind_name(name, value, span)
        return None
    return emit_binding(builder, name, span, node, value_span, annotation)


def _convert_number(ev: Evaluator, value: int | float, value_span: Span, annotation: Annotation | None) -> relax.Node:
    """Return a tensor constant, or a scalar if `annotation` is a primitive type and the release applies it."""
    expected = None if annotation is None else annotation.type
    may_be_scalar = isinstance(expected, PrimType) or expected is UNKNOWN_TYPE
    if not may_be_scalar or ev.release.cannot_support(feature_gates.SCALARS_ARE_VARIABLES):
        return make_number_constant(value, value_span)
    if not isinstance(expected, PrimType) or not ev.release.supports(feature_gates.SCALARS_ARE_VARIABLES):
        raise UnknownResultError
    try:
        return make_scalar_node(ev, make_const(value, expected.dtype), value_span)
    except OperandError:
        raise UnknownResultError from None


def _declare_symbolic_var(builder: Builder, name: str, span: Span, declared: Var) -> Value:
    """Handle `n = T.int64()`, which declares a symbolic dimension or refers to the existing one named `name`."""
    ev = builder.ev
    previous, origin = ev.find_binding(name) or (None, None)
    if type(previous) is Var and previous.dtype in (declared.dtype, None):
        ev.sink.record_entry(span, EntryKind.USE, previous, origin)
        ev.scope.entries[name] = (previous, origin)
        return None
    if type(previous) is Var or isinstance(previous, relax.Variable):
        description = f"of dtype {previous.dtype}" if isinstance(previous, Var) else "a Relax variable"
        summary = f"{name} cannot be declared as a symbol of dtype {declared.dtype}: it is already {description}"
        location = RelatedLocation(origin, "Variable", name, "defined here")
        ev.sink.report_diagnostic(Diagnostic(rules.RELAX_DECLARATION, span, summary, locations=[location]))
        return UNKNOWN
    symbol = ev.cache.intern_value(span, declared.dtype, lambda: Var(name, declared.dtype, span))
    if previous is None and not ev.scope.may_hold_any_name():
        builder.state = builder.state._replace(unbound=builder.state.unbound | {symbol})
    return symbol


def _bind_scalar_alias(builder: Builder, name: str, span: Span, value: Expr) -> Value:
    if builder.ev.release.may_support(feature_gates.SCALARS_ARE_VARIABLES):
        return UNKNOWN
    if type(value) is Var:
        summary = f"the symbol {value.name} cannot have the alias {name}"
        location = RelatedLocation(value.origin, "Dimension", value.name, "declared here")
        raise DiagnosticError(
            Diagnostic(rules.RELAX_DECLARATION, span, summary, locations=[location], help=f"use {value.name}")
        )
    return value


def emit_binding(
    builder: Builder, name: str, span: Span, value: relax.Node, value_span: Span, annotation: Annotation | None = None
) -> Value:
    """Check `value` against `annotation`, append its binding, and return the value that `name` evaluates to."""
    type_ = value.type
    if annotation is None:
        check_value(builder, value, value_span)
    else:
        type_ = _check_annotation(builder, name, value, value_span, annotation)
        check_value(builder, value, value_span, *([type_] if type_ is annotation.type and _is_flat_call(value) else []))
    return _add_binding(builder, name, span, value, type_, annotation is None, False)


def _add_binding(
    builder: Builder, name: str, span: Span, value: relax.Node, type_: Type, has_hint: bool, is_cast: bool
) -> Value:
    ev, state = builder.ev, builder.state
    if state.output is not None and type(value) is not relax.UnknownExpr:
        location = RelatedLocation(state.output, "Call", "R.output", "ends the block")
        summary = f"{name} is bound after R.output, which must come last in its dataflow block"
        ev.sink.report_diagnostic(
            Diagnostic(rules.RELAX_OUTPUT, span, summary, "", [location], "move the binding above R.output")
        )
    is_dataflow = state.dataflow is not None
    variable = ev.cache.intern_value(
        span, (name, type_, is_dataflow), lambda: relax.Variable(type_, span, name, is_dataflow)
    )
    builder.items.append(relax.Binding(variable, value, is_cast))
    if type_ is UNKNOWN_TYPE:
        return UNKNOWN
    if has_hint and ev.sink.index is not None and span.text == name and type(value) is not relax.Function:
        ev.sink.add_hint(span, lambda: f": {format_type(type_)}")
    if type(type_) is not PrimType or ev.release.cannot_support(feature_gates.SCALARS_ARE_VARIABLES):
        return variable
    kind = Var if ev.release.supports(feature_gates.SCALARS_ARE_VARIABLES) else Opaque
    return ev.cache.intern_value(span, variable, lambda: kind(name, type_.dtype, span))


def _is_leaf(node: relax.Node) -> bool:
    """Whether TVM's normalizer keeps `node` inline as an argument, and does not bind it to a new variable."""
    if isinstance(node, relax.Tuple):
        return all(map(_is_leaf, node.fields))
    return not isinstance(node, _NON_LEAF_NODES) and node.type != VOID


def _is_flat_call(node: relax.Node) -> bool:
    return isinstance(node, relax.Call) and all(map(_is_leaf, get_children(node)))


def has_call(node: relax.Node) -> bool:
    return isinstance(node, relax.Call | relax.Sequence) or any(map(has_call, get_children(node)))


def _check_annotation(builder: Builder, name: str, value: relax.Node, value_span: Span, annotation: Annotation) -> Type:
    """Return the type of the variable `name`, and report an `annotation` that contradicts `value`.

    TVM uses the annotation as the type of a flat call, checks it for a leaf, and ignores it for nested calls.
    """
    expected, actual = annotation.type, value.type
    is_flat = _is_flat_call(value)
    if actual is UNKNOWN_TYPE or isinstance(value, relax.Sequence):
        return expected if is_flat else discard_partial_types(expected)
    result = match_types(expected, actual)
    if not result.is_impossible or (is_flat and not builder.options.checks_well_formed):
        return expected if is_flat else actual
    operand = SourceOperand(value, value_span, "the value")
    diagnostic = Diagnostic(
        rules.RELAX_ANNOTATION,
        annotation.span,
        f"{name} is annotated {format_type_short(expected)}, but {operand.describe_type()}: {result.reason}",
        locations=[operand.get_location()],
        fix=make_replacement_fix(annotation.span, format_type_as_source(builder.ev, actual)),
    )
    builder.items.append(AnnotationMismatch(annotation.span, value, result))
    if result.check_result is BaseCheckResult.CONFLICT and (is_flat or not has_call(value)):
        builder.ev.sink.report_diagnostic(diagnostic)
        return UNKNOWN_TYPE
    builder.ev.sink.report_diagnostic(diagnostic._replace(rule=rules.RELAX_UNCHECKED_ANNOTATION))
    return expected if is_flat else actual


def _emit_cast_binding(
    builder: Builder, name: str, span: Span, cast: MatchCast, annotation: Annotation | None
) -> Value:
    ev, state, operand, target = builder.ev, builder.state, cast.value, cast.target
    type_ = target.type
    check_value(builder, operand.node, target.span)
    defined = collect_defined_symbols(type_)
    unbound = builder.state.unbound - defined if is_fully_known(type_) else frozenset()
    if not defined <= state.defined or unbound != builder.state.unbound:
        builder.state = state._replace(defined=state.defined | defined, unbound=unbound)
    check_value(builder, convert_to_node(UNKNOWN, None), target.span, type_)

    result = match_types(type_, operand.node.type)
    is_rejected = match_types(operand.node.type, type_).check_result is BaseCheckResult.CONFLICT
    if is_rejected or result.is_impossible:
        reason = f": {result.reason}" if result.is_impossible else ""
        summary = f"{operand.describe_type()}, and can never be {format_type_short(type_)}{reason}"
        rule = rules.RELAX_MATCH_CAST if is_rejected else rules.RELAX_MATCH_CAST.to_warning()
        ev.sink.report_diagnostic(Diagnostic(rule, target.span, summary, "", [operand.get_location()]))
        type_ = UNKNOWN_TYPE if is_rejected else type_
    elif annotation and annotation.type != type_ and is_fully_known(type_) and is_fully_known(annotation.type):
        summary = f"{name} is annotated {format_type_short(annotation.type)}, but is cast to {format_type_short(type_)}"
        location = RelatedLocation(target.span, "Type", format_type_short(type_), "the annotation must be the same")
        fix = make_replacement_fix(annotation.span, format_type_as_source(ev, type_))
        ev.sink.report_diagnostic(
            Diagnostic(rules.RELAX_ANNOTATION, annotation.span, summary, locations=[location], fix=fix)
        )
        type_ = UNKNOWN_TYPE
    return _add_binding(builder, name, span, operand.node, type_, annotation is None, True)


def _read_operand(call: CallContext, argument: Argument) -> SourceOperand:
    if argument.value is None or isinstance(argument.value, tuple | list):
        raise DiagnosticError(
            make_argument_diagnostic(call, rules.RELAX_VALUE, argument.key, "one Relax value", argument.value)
        )
    span = call.get_argument_span(argument.key)
    value = UNKNOWN if isinstance(argument.value, int | float) else argument.value
    return SourceOperand(convert_to_expr(call.ev, value, span), span, "the value")


def _read_type_argument(call: CallContext, argument: Argument) -> Annotation:
    span = call.get_argument_span(argument.key)
    return Annotation(convert_to_type(call.ev, argument.value, span), span)


def _build_match_cast(call: CallContext) -> MatchCast:
    get_builder(call)
    target = _read_type_argument(call, find_argument(call, 1, "ty", "struct_info"))
    return MatchCast(_read_operand(call, find_argument(call, 0, "value")), target)


def _emit_match_cast(call: CallContext) -> Value:
    return _emit_cast_binding(get_mutable_builder(call), "lv", call.span, _build_match_cast(call), None)


def _emit_expr(call: CallContext) -> Value:
    builder, argument = get_mutable_builder(call), find_argument(call, 1, "annotate_ty", "annotate_struct_info")
    operand = _read_operand(call, find_argument(call, 0, "value"))
    annotation = None if argument.value is None else _read_type_argument(call, argument)
    return emit_binding(builder, "lv", call.span, operand.node, call.span, annotation)


BUILTINS: dict[str, Builtin] = {
    "R.emit": _emit_expr,
    "R.emit_match_cast": _emit_match_cast,
    "R.match_cast": _build_match_cast,
}
