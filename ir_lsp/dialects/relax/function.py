"""Assembles a function from the items of its builder, and runs the checks that need the whole body."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, Fix, RelatedLocation, make_replacement_fix, quote_string
from ir_lsp.diagnostics.errors import DiagnosticError
from ir_lsp.dialects.relax.annotations import Annotation
from ir_lsp.dialects.relax.arguments import make_argument_diagnostic
from ir_lsp.dialects.relax.builder import (
    AnnotationMismatch,
    Attribute,
    Builder,
    ImpureCall,
    Item,
    ReturnValue,
    UnknownStatement,
    get_mutable_builder,
)
from ir_lsp.dialects.relax.formatting import SourceOperand, format_type_as_source, format_type_short
from ir_lsp.dialects.relax.provenance import relate_mismatch_sources
from ir_lsp.dialects.relax.wellformed import check_purity, check_value
from ir_lsp.evaluate.protocols import Builtin, CallContext
from ir_lsp.ir import relax
from ir_lsp.ir.relax_symbolic_vars import (
    collect_defined_symbols,
    discard_partial_types,
    discard_undefined_symbols,
)
from ir_lsp.ir.relax_type_compatibility import BaseCheckResult, match_types
from ir_lsp.ir.relax_types import UNKNOWN_TYPE, FuncType, Type
from ir_lsp.source.span import Span
from ir_lsp.syntax import tree

GLOBAL_SYMBOL = "global_symbol"


class FunctionDefinition(NamedTuple):
    """The declaration of a function, and the locations that its diagnostics refer to."""

    name: str
    name_span: Span
    parameters: tuple[relax.Variable, ...]
    body_end: Span | None  # the last statement; None if a syntax error left the body empty
    return_annotation: Annotation | None = None
    make_impure_fix: Callable[[], Fix | None] = lambda: None  # returns the fix that declares the function impure

    def get_location(self, role: str) -> RelatedLocation:
        return RelatedLocation(self.name_span, "Function", self.name, role)


def make_sequence(items: Sequence[Item], result: relax.Node, builder: Builder) -> relax.Sequence:
    """Return the bindings in `items` followed by `result`. Its type has only the symbols that `builder` defines."""
    bindings = tuple([item for item in items if type(item) is relax.Binding])
    type_ = discard_undefined_symbols(result.type, builder.state.defined)
    return relax.Sequence(type_, result.origin, bindings, result)


def emit_return(builder: Builder, value: relax.Node, span: Span) -> None:
    check_value(builder, value, span)
    builder.items.append(ReturnValue(value, span))


def finish_function(builder: Builder, definition: FunctionDefinition) -> relax.Function:
    """Check the attributes, the purity and the return value of the function, and return its IR."""
    others = [item for item in builder.items if type(item) is not relax.Binding]
    unknown_statements = [item for item in others if isinstance(item, UnknownStatement)]
    attributes = _collect_attributes(builder, definition, [item for item in others if isinstance(item, Attribute)])
    if not any(statement.may_set_attributes for statement in unknown_statements):
        calls = [item for item in others if isinstance(item, ImpureCall)]
        check_purity(builder, definition.get_location("pure"), calls, attributes, definition.make_impure_fix)
    returns = [item for item in others if isinstance(item, ReturnValue)]
    _check_returns(builder, definition, returns, any(statement.may_return for statement in unknown_statements))

    returned = returns[0] if len(returns) == 1 else None
    value = relax.UnknownExpr(UNKNOWN_TYPE, None) if returned is None else returned.value
    body = make_sequence(builder.items, value, builder)
    parameter_types = tuple([parameter.type for parameter in definition.parameters])
    result = discard_undefined_symbols(body.type, collect_defined_symbols(*parameter_types))
    if definition.return_annotation is not None:
        result = _check_return_annotation(builder, definition.name, definition.return_annotation, result, returned)
    relate_mismatch_sources(builder)
    value_classes = {type(value), *[type(binding.value) for binding in body.bindings]}
    return relax.Function(
        FuncType(parameter_types, result, builder.options.is_pure),
        definition.name_span,
        definition.name,
        definition.parameters,
        body,
        {key: relax.Attribute(attribute.value, attribute.span) for key, attribute in attributes.items()},
        is_complete=not unknown_statements and relax.UnknownExpr not in value_classes,
    )


def _check_return_annotation(
    builder: Builder, name: str, annotation: Annotation, actual: Type, returned: ReturnValue | None
) -> Type:
    """Return the result type of the function, and warn if `returned` contradicts `annotation`.

    TVM uses the inferred type `actual` if it proves the annotation, and otherwise keeps the annotation unchecked.
    """
    expected, span = annotation
    if returned is not None and (contradiction := match_types(expected, returned.value.type)).is_impossible:
        operand = SourceOperand(returned.value, returned.span, "the value")
        location = RelatedLocation(span, "Annotation", format_type_short(expected), "what callers rely on")
        builder.items.append(AnnotationMismatch(returned.span, returned.value, contradiction))
        builder.ev.sink.report_diagnostic(
            Diagnostic(
                rules.RELAX_RETURN_ANNOTATION,
                returned.span,
                f"{name} is annotated to return {format_type_short(expected)}, but {operand.describe_type()}: "
                f"{contradiction.reason}",
                t"TVM does not check a return annotation. Callers are typed by {location}, and get another value.",
                [location, operand.get_location()],
                fix=make_replacement_fix(span, format_type_as_source(builder.ev, actual, in_signature=True)),
            )
        )
    match match_types(expected, actual).check_result:
        case BaseCheckResult.PASS:
            return actual
        case BaseCheckResult.UNKNOWN:
            return discard_partial_types(expected)
    return expected


def _check_returns(
    builder: Builder, definition: FunctionDefinition, returns: Sequence[ReturnValue], may_have_unknown_return: bool
) -> None:
    name, sink = definition.name, builder.ev.sink
    for later in returns[1:]:
        location = RelatedLocation(returns[0].span, "Value", "", "already returned here")
        summary = f"{name} has a second return, but a Relax function has exactly one"
        sink.report_diagnostic(Diagnostic(rules.RELAX_RETURN, later.span, summary, locations=[location]))
    if not returns and definition.body_end is not None and not may_have_unknown_return:
        location = RelatedLocation(definition.body_end, "Statement", "", "the body ends here")
        summary, help_ = f"{name} does not return a value", "end it with a return; R.tuple() is the void value"
        sink.report_diagnostic(Diagnostic(rules.RELAX_RETURN, definition.name_span, summary, "", [location], help_))


def _collect_attributes(
    builder: Builder, definition: FunctionDefinition, items: Sequence[Attribute]
) -> dict[str, Attribute]:
    attributes: dict[str, Attribute] = {}
    for attribute in items:
        key, _, span = attribute
        if key in attributes:
            location = RelatedLocation(attributes[key].span, "Attribute", quote_string(key), "first set here")
            summary = f"the attribute {quote_string(key)} is set twice"
            builder.ev.sink.report_diagnostic(Diagnostic(rules.RELAX_ATTRIBUTE, span, summary, locations=[location]))
        elif key == GLOBAL_SYMBOL:
            _check_global_symbol(builder, definition, attribute)
        attributes.setdefault(key, attribute)
    return attributes


def _check_global_symbol(builder: Builder, definition: FunctionDefinition, attribute: Attribute) -> None:
    name, (_, symbol, span), locations = definition.name, attribute, [definition.get_location("defined here")]
    if builder.options.is_private:
        summary = f'{name} is private or local, and so cannot have a "{GLOBAL_SYMBOL}"'
        builder.ev.sink.report_diagnostic(Diagnostic(rules.RELAX_ATTRIBUTE, span, summary, locations=locations))
    elif builder.options.is_in_module and isinstance(symbol, str) and symbol != name:
        summary = (
            f'the "{GLOBAL_SYMBOL}" of {name} is {quote_string(symbol)}, '
            "but in a module it must be the function's name"
        )
        fix = make_replacement_fix(span, quote_string(name) if span.text[1:-1] == symbol else None)
        builder.report_ill_formed(Diagnostic(rules.RELAX_ATTRIBUTE, span, summary, locations=locations, fix=fix))


def _set_func_attrs(call: CallContext) -> None:
    builder, attrs, attrs_node = get_mutable_builder(call), call["attrs"], call.find_argument_node("attrs")
    if not isinstance(attrs, dict):
        raise DiagnosticError(make_argument_diagnostic(call, rules.RELAX_ATTRIBUTE, "attrs", "a dictionary", attrs))
    value_spans = dict.fromkeys(attrs, call.get_argument_span("attrs"))
    if isinstance(attrs_node, tree.Dict):
        for key, value in zip(attrs_node.keys, attrs_node.values, strict=True):
            if isinstance(key, tree.Constant):
                value_spans[key.value] = Span(call.span.line, value.start, value.end)
    builder.items += [Attribute(str(name), value, value_spans[name]) for name, value in attrs.items()]


BUILTINS: dict[str, Builtin] = {"R.func_attr": _set_func_attrs}
