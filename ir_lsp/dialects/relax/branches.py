"""`if` in a Relax function. It is an expression whose value is the last binding of the executed branch."""

from typing import NamedTuple

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, RelatedLocation
from ir_lsp.diagnostics.errors import DiagnosticError
from ir_lsp.dialects.relax.bindings import emit_binding
from ir_lsp.dialects.relax.builder import Builder, ReturnValue, UnknownStatement
from ir_lsp.dialects.relax.constants import convert_to_expr
from ir_lsp.dialects.relax.convert import convert_to_node
from ir_lsp.dialects.relax.function import make_sequence
from ir_lsp.dialects.relax.wellformed import check_value
from ir_lsp.evaluate.expressions import evaluate_expr
from ir_lsp.evaluate.protocols import UNKNOWN
from ir_lsp.evaluate.script import ScriptInterpreter
from ir_lsp.evaluate.semantic_index import EntryKind
from ir_lsp.ir import relax
from ir_lsp.ir.relax_type_compatibility import join_types
from ir_lsp.ir.relax_types import UNKNOWN_TYPE
from ir_lsp.source.span import Span
from ir_lsp.syntax import tree

_IF_DETAIL = "An if defines exactly one variable: each branch must end by binding it."


class _Branch(NamedTuple):
    body: relax.Sequence
    names: list[str]
    returns: list[ReturnValue]
    is_complete: bool  # it has no unknown statement, so `last_variable` is the result in TVM too

    @property
    def last_variable(self) -> relax.Variable | None:
        return self.body.bindings[-1].variable if self.body.bindings else None


def execute_if(script: ScriptInterpreter, builder: Builder, statement: tree.If) -> None:
    ev, header = builder.ev, statement.span
    span = ev.get_span(statement.test)
    try:
        condition = convert_to_expr(ev, evaluate_expr(ev, statement.test), span)
    except DiagnosticError as error:
        condition = convert_to_node(ev.report_failure(error), span)
    check_value(builder, condition, span)
    then = _execute_branch(script, builder, statement.body, header)
    orelse = _execute_branch(script, builder, statement.orelse, header)
    diagnostic = _check_branches(builder, statement, then, orelse)
    if diagnostic is not None:
        ev.sink.report_diagnostic(diagnostic)
    a, b = then.last_variable, orelse.last_variable
    is_complete = diagnostic is None and then.is_complete and orelse.is_complete
    if not is_complete or a is None or b is None or a.name != b.name:
        for name in then.names + orelse.names:
            ev.invalidate_name(name)
        builder.record_unknown_statement(may_return=bool(then.returns or orelse.returns))
        return
    origin = a.origin or header
    value = relax.If(join_types(then.body.type, orelse.body.type), header, condition, then.body, orelse.body)
    result = emit_binding(builder, a.name, header, value, header)
    ev.scope.entries[a.name] = (ev.get_symbol(a.name, origin) if result is UNKNOWN else result, origin)
    if b.origin is not None and b.origin.text == b.name:
        ev.sink.record_entry(b.origin, EntryKind.USE, b, origin)  # both branches define the same variable


def _execute_branch(script: ScriptInterpreter, builder: Builder, suite: tree.Suite, header: Span) -> _Branch:
    ev, block = builder.ev, builder.open_block()
    with script.enter_block(header):
        script.run_suite(suite)
        names = list(ev.scope.entries)
    items = builder.close_block(block, relax.Binding, ReturnValue)
    builder.state = block.outer_state  # a symbol that the branch defines is undefined after it
    ev.move_to_line(header.line)
    last = next((item.variable for item in reversed(items) if isinstance(item, relax.Binding)), None)
    body = make_sequence(items, last or relax.UnknownExpr(UNKNOWN_TYPE, None), builder)
    returns = [item for item in items if isinstance(item, ReturnValue)]
    return _Branch(body, names, returns, UnknownStatement not in map(type, items))


def _check_branches(builder: Builder, statement: tree.If, then: _Branch, orelse: _Branch) -> Diagnostic | None:
    header, block = statement.span, builder.state.dataflow
    if block is not None:
        location = RelatedLocation(block, "Block", "R.dataflow()", "allows no control flow")
        summary = "an if cannot be inside a dataflow block"
        return Diagnostic(rules.RELAX_IF, header, summary, "", [location], "end the block before the if")
    for returned in then.returns + orelse.returns:
        summary = "a return cannot be inside an if: a Relax function returns once, at its end"
        return Diagnostic(
            rules.RELAX_IF, returned.span, summary, _IF_DETAIL, help="bind one name in both branches, and return it"
        )
    if not (then.is_complete and orelse.is_complete and statement.body):
        return None
    a, b = then.last_variable, orelse.last_variable
    if a is None or b is None:
        summary = f"the {'else' if a else 'first'} branch of this if binds nothing"
        if a is not None and not statement.orelse:
            summary = "this if has no else"
        return Diagnostic(rules.RELAX_IF, header, f"{summary}, but both branches must produce a value", _IF_DETAIL)
    if a.name == b.name:
        return None
    summary = f"the branches must end by binding the same name, but the first binds {a.name} and the second {b.name}"
    locations = [
        RelatedLocation(a.origin, "Variable", a.name, "ends the first branch"),
        RelatedLocation(header, "Statement", "if", "has one result"),
    ]
    return Diagnostic(rules.RELAX_IF, b.origin or header, summary, _IF_DETAIL, locations)
