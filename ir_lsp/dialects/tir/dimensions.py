"""Symbolic sizes that a signature defines: strings in a shape, TypeVars and type parameters."""

import re

from ir_lsp.arith.expr import Var
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, RelatedLocation, quote_string
from ir_lsp.diagnostics.errors import DiagnosticError
from ir_lsp.dialects.tir.builder import find_builder
from ir_lsp.evaluate.expressions import evaluate_expr
from ir_lsp.evaluate.protocols import UNKNOWN, Evaluator, Value
from ir_lsp.evaluate.python_builtins import TypeVar
from ir_lsp.libraries.tvm.feature_gates import TYPE_VARIABLES
from ir_lsp.source.span import Span
from ir_lsp.syntax import tree
from ir_lsp.syntax.parser import parse_expression
from ir_lsp.syntax.walk import find_name_spans, walk_nodes

_IDENTIFIER = re.compile(r"(?<![\w.])[^\W\d]\w*")


def evaluate_string_dimension(ev: Evaluator, text: str, span: Span) -> Value:
    """Evaluate a size such as `"n + 1"`. Each unbound name in `text` becomes a variable of the function."""
    builder = find_builder(ev)
    if builder is None or span.text[1:-1] != text:
        return UNKNOWN
    if builder.scalar_parameters is None:
        return text
    node = parse_expression(f"({' ' * span.start}{text})")  # the padding aligns its offsets with the line
    if node is None:
        raise DiagnosticError(
            Diagnostic(rules.TIR_PARAMETER, span, f"the size {quote_string(text)} is not an expression")
        )
    for name in walk_nodes(node):
        if isinstance(name, tree.Name):
            entry = ev.find_binding(name.id)
            if entry is None or (isinstance(entry[0], TypeVar) and name.id in builder.scalar_parameters):
                origin = ev.get_span(name)
                ev.bind_name(name.id, Var(name.id, builder.scalar_parameters.get(name.id, "int32"), origin), origin)
    return evaluate_expr(ev, node)


def bind_type_variables(ev: Evaluator, node: tree.FunctionDef) -> None:
    """Bind each TypeVar and type parameter of the signature to an int64 variable that is local to the function."""
    if ev.release.may_support(TYPE_VARIABLES):
        for use, value, definition in _find_type_variable_uses(ev, node):
            _check_type_variable(ev, use, value)
            origin = definition or value.variable.origin
            ev.scope.entries[use.text] = (Var(use.text, "int64", origin), origin)
    for parameter in node.type_parameters:
        origin, bound = ev.get_span(parameter), parameter.annotation
        if parameter.default is not None or (
            bound is not None and not (isinstance(bound, tree.Name) and bound.id == "int")
        ):
            summary = f"the size {parameter.name} may have the bound int, but no other bound and no default"
            ev.sink.report_diagnostic(Diagnostic(rules.TIR_PARAMETER, origin, summary))
        ev.bind_name(parameter.name, Var(parameter.name, "int64", origin), origin)


def _find_type_variable_uses(ev: Evaluator, node: tree.FunctionDef) -> list[tuple[Span, TypeVar, Span | None]]:
    """Return the first use, the value and the definition of each TypeVar in a name or a string of the signature."""
    parameter_names = {parameter.name for parameter in (*node.parameters, *node.type_parameters)}
    candidates: dict[str, tuple[TypeVar, Span | None]] = {}
    for identifier in set(_IDENTIFIER.findall(node.span.text)) - parameter_names:
        value, definition = ev.find_binding(identifier) or (None, None)
        if isinstance(value, TypeVar):
            candidates[identifier] = value, definition
    if not candidates:  # the text search only skips the traversal
        return []
    roots = filter(None, (*node.type_parameters, *node.parameters, node.returns))
    leaves = (leaf for root in roots for leaf in walk_nodes(root) if isinstance(leaf, tree.Name | tree.Constant))
    spans = (span for leaf in leaves for span in find_name_spans(ev.get_span(leaf)))
    return [(span, *candidates.pop(span.text)) for span in spans if span.text in candidates]


def _check_type_variable(ev: Evaluator, use: Span, value: TypeVar) -> None:
    identifier, (name, origin, is_constrained) = use.text, value.variable
    if name == identifier and not is_constrained:
        return
    violation = "has a bound or constraints" if name == identifier else f"is declared as {quote_string(name)}"
    summary = f"the TypeVar {identifier} cannot be a size: it {violation}"
    location = RelatedLocation(origin, "TypeVar", identifier, "declared here")
    help_text = f"write {identifier} = TypeVar({quote_string(identifier)})"
    ev.sink.report_diagnostic(Diagnostic(rules.TIR_PARAMETER, use, summary, locations=[location], help=help_text))
