"""A function's parameters and return annotation, and the symbolic dimensions that they introduce."""

from contextlib import nullcontext

from ir_lsp.arith.expr import Expr, Opaque, Var, collect_variables
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, RelatedLocation, quote_string
from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.dialects.relax import feature_gates
from ir_lsp.dialects.relax.annotations import (
    StringDimension,
    UnresolvedType,
    convert_to_unresolved_type,
    find_string_content_span,
)
from ir_lsp.dialects.relax.builder import Builder
from ir_lsp.dialects.relax.convert import convert_to_shape
from ir_lsp.dialects.relax.wellformed import make_undefined_dimension_diagnostic
from ir_lsp.evaluate.expressions import evaluate_expr
from ir_lsp.evaluate.protocols import UNKNOWN, Evaluator
from ir_lsp.evaluate.python_builtins import TypeVar
from ir_lsp.evaluate.semantic_index import EntryKind
from ir_lsp.ir import relax
from ir_lsp.ir.relax_dimensions import make_unknown_dimension
from ir_lsp.ir.relax_symbolic_vars import (
    collect_defined_symbols,
    collect_dimensions,
    is_fully_known,
    iterate_leaf_types,
    map_dimensions,
)
from ir_lsp.ir.relax_types import OBJECT_TYPE, UNKNOWN_TYPE, FuncType, PrimType, Type
from ir_lsp.libraries.tvm.feature_gates import TYPE_VARIABLES
from ir_lsp.source.span import REMOVED, LogicalLine, Span
from ir_lsp.syntax import tree
from ir_lsp.syntax.parser import parse_expression
from ir_lsp.syntax.walk import find_identifiers

_UNKNOWN_ANNOTATION = UnresolvedType(UNKNOWN_TYPE, ())


def build_signature(builder: Builder, node: tree.FunctionDef) -> relax.Function:
    ev = builder.ev
    parameter_nodes = [parameter for parameter in node.parameters if parameter.kind is tree.ParameterKind.ORDINARY]
    _bind_type_variables(ev, node)
    annotations = [_read_parameter(ev, parameter) for parameter in parameter_nodes]
    strings = [string for annotation in annotations for string in annotation.string_dimensions]
    for string in sorted(strings, key=lambda string: string.dtype is None):
        _declare_symbol(ev, string)
    ev.scope.is_open = _UNKNOWN_ANNOTATION in annotations  # it may have introduced any symbol
    types = tuple([_resolve_type(ev, annotation) for annotation in annotations])
    parameters = tuple(
        [_bind_parameter(ev, parameter, type_) for parameter, type_ in zip(parameter_nodes, types, strict=True)]
    )
    result = OBJECT_TYPE if node.returns is None else _resolve_type(ev, _read_annotation(ev, node.returns))
    if not ev.scope.is_open:
        _check_symbols(builder, node, types, result)
    type_ = FuncType(types, result, builder.options.is_pure)
    body = relax.Sequence(UNKNOWN_TYPE, None, (), relax.UnknownExpr(UNKNOWN_TYPE, None))
    return relax.Function(type_, ev.get_span(node.name), node.name.id, parameters, body, {}, is_complete=False)


def _bind_type_variables(ev: Evaluator, node: tree.FunctionDef) -> None:
    for parameter in node.type_parameters:
        ev.bind_name(parameter.name, Var(parameter.name, "int64", ev.get_span(parameter)), ev.get_span(parameter))
    if ev.release.cannot_support(TYPE_VARIABLES):
        return
    for name in sorted(find_identifiers(node.line).difference(parameter.name for parameter in node.parameters)):
        value, origin = ev.find_binding(name) or (None, None)
        if not isinstance(value, TypeVar):
            continue
        variable = value.variable
        if variable.name != name or variable.is_constrained:
            violation = (
                "has a bound or constraints" if variable.is_constrained else f"is named {quote_string(variable.name)}"
            )
            summary = f'the TypeVar {name} {violation}, but a dimension must be a plain TypeVar("{name}")'
            location = RelatedLocation(ev.get_span(node.name), "Function", node.name.id, "uses it as a dimension")
            ev.sink.report_diagnostic(Diagnostic(rules.RELAX_PARAMETER, variable.origin, summary, locations=[location]))
        ev.scope.entries[name] = (_intern_symbol(ev, name, origin or variable.origin), origin)


def _intern_symbol(ev: Evaluator, name: str, origin: Span) -> Var:
    """Return a symbol whose identity survives edits to the signature, so that cached bindings stay valid."""
    return ev.cache.intern_value(origin, name, lambda: Var(name, "int64", origin))


def _read_annotation(ev: Evaluator, annotation: tree.Expr) -> UnresolvedType:
    try:
        unresolved = convert_to_unresolved_type(ev, evaluate_expr(ev, annotation), ev.get_span(annotation))
    except (DiagnosticError, UnknownResultError) as failure:
        ev.report_failure(failure)
        return _UNKNOWN_ANNOTATION
    return _UNKNOWN_ANNOTATION if unresolved.type is UNKNOWN_TYPE or ev.line.has_syntax_error else unresolved


def _read_parameter(ev: Evaluator, parameter: tree.Parameter) -> UnresolvedType:
    name, span = parameter.name, ev.get_span(parameter)
    if parameter.annotation is None:
        help_ = f'write one such as {name}: R.Tensor((4,), "float32"), or {name}: R.Object for any value'
        ev.sink.report_diagnostic(
            Diagnostic(rules.RELAX_PARAMETER, span, f"parameter {name} has no type annotation", help=help_)
        )
        return _UNKNOWN_ANNOTATION
    unresolved = _read_annotation(ev, parameter.annotation)
    if isinstance(unresolved.type, PrimType) and ev.release.may_support(feature_gates.SCALARS_ARE_VARIABLES):
        is_variable = ev.release.supports(feature_gates.SCALARS_ARE_VARIABLES)
        if name not in ev.scope.entries and not unresolved.string_dimensions:  # later annotations may use it
            ev.bind_name(name, Var(name, unresolved.type.dtype, span) if is_variable else UNKNOWN, span)
    return unresolved


def _declare_symbol(ev: Evaluator, string: StringDimension) -> None:
    name = string.name
    if name.isidentifier() and name not in ev.scope.entries and string.origin is not None:
        origin = find_string_content_span(string)
        symbol = Var(name, string.dtype, origin or string.origin)
        ev.scope.entries[name] = (symbol, symbol.origin)
        if origin is not None:
            ev.sink.record_entry(origin, EntryKind.DEFINITION, symbol)


def _resolve_type(ev: Evaluator, unresolved: UnresolvedType) -> Type:
    if not unresolved.string_dimensions:
        return unresolved.type
    return map_dimensions(
        unresolved.type,
        lambda dimension: (
            _evaluate_string_dimension(ev, dimension) if isinstance(dimension, StringDimension) else dimension
        ),
    )


def _evaluate_string_dimension(ev: Evaluator, string: StringDimension) -> Expr:
    """Evaluate `string` as TVM does: as a Python expression, with the symbols of the signature in scope."""
    span, content_span = string.origin or Span(ev.line, 0, 0), find_string_content_span(string)
    node = parse_expression(string.name.strip() if content_span is None else " " * content_span.start + string.name)
    if node is None:
        summary = f"the dimension {quote_string(string.name)} is not a Python expression"
        ev.sink.report_diagnostic(Diagnostic(rules.RELAX_STRING_DIMENSION, span, summary))
        return make_unknown_dimension()
    line = (
        LogicalLine(ev.line.file, string.name.strip(), REMOVED, has_syntax_error=True)
        if content_span is None
        else content_span.line
    )
    try:
        with ev.enter_frame(ev.interpreter, ev.scope, line), nullcontext() if content_span else ev.sink.suspend_index():
            value = evaluate_expr(ev, node)
        return (
            value
            if string.dtype is None and isinstance(value, Expr)
            else convert_to_shape([value], span, ev.release).values[0]
        )
    except DiagnosticError as error:
        ev.report_failure(error)
        return make_unknown_dimension()


def _bind_parameter(ev: Evaluator, parameter: tree.Parameter, type_: Type) -> relax.Variable:
    name, span = parameter.name, ev.get_span(parameter)
    variable = relax.Variable(type_, span, name)
    symbol, origin = ev.scope.entries.get(name, (None, None))
    if origin == span:
        return variable
    if isinstance(symbol, Var) and not isinstance(symbol, Opaque):
        summary = f"{name} is the name of both a parameter and a symbolic dimension"
        location = RelatedLocation(origin, "Dimension", name, "introduced here")
        ev.sink.report_diagnostic(
            Diagnostic(rules.RELAX_PARAMETER, span, summary, locations=[location], help="rename one of them")
        )
        type_ = UNKNOWN_TYPE
    ev.bind_name(name, UNKNOWN if type_ is UNKNOWN_TYPE else variable, span)
    return variable


def _collect_signature_symbols(ev: Evaluator, node: tree.FunctionDef) -> frozenset[Var]:
    """Return the symbols that the signature introduces, excluding parameters of primitive type."""
    parameters = {parameter.name for parameter in node.parameters}
    entries = ev.scope.entries.items()
    return frozenset(value for name, (value, _) in entries if type(value) is Var and name not in parameters)


def _check_symbols(builder: Builder, node: tree.FunctionDef, types: tuple[Type, ...], result: Type) -> None:
    if not all(map(is_fully_known, types)):
        return
    unbound = _collect_signature_symbols(builder.ev, node) - collect_defined_symbols(*types)
    for symbol in collect_variables(*collect_dimensions(*types, result)):
        if symbol in unbound:
            builder.report_ill_formed(
                make_undefined_dimension_diagnostic(symbol, node.span, "no parameter has it as a whole dimension")
            )


def invalidate_possible_symbols(ev: Evaluator, node: tree.FunctionDef, types: list[Type]) -> None:
    """If one of `types` is unknown, invalidate the names that its annotation may have declared as symbols."""
    if UNKNOWN_TYPE not in iterate_leaf_types(*types):
        return
    for name in find_identifiers(node.line):
        if ev.find_binding(name) is None:
            ev.invalidate_name(name)
    ev.scope.is_open = not node.line.has_syntax_error and not ev.sink.error_count
