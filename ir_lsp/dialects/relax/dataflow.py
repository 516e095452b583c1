"""Dataflow blocks: `R.output`, and the names that go out of scope at the end of a block."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ir_lsp.arith.expr import Var
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, Edit, Fix, RelatedLocation
from ir_lsp.diagnostics.errors import DiagnosticError
from ir_lsp.dialects.relax.builder import Builder, Item, OpenBlock, Output, UnknownStatement, get_mutable_builder
from ir_lsp.dialects.relax.operators.operands import format_source_name
from ir_lsp.evaluate.descriptions import describe_value, is_known_value
from ir_lsp.evaluate.protocols import AbstractValue, Builtin, CallContext, Evaluator, Unknown
from ir_lsp.evaluate.scope import Entry
from ir_lsp.ir import relax
from ir_lsp.source.span import Span
from ir_lsp.syntax import tree


class Dataflow(AbstractValue):
    noun = "a dataflow block"


DATAFLOW = Dataflow()


class ClosedDataflowBlock(NamedTuple):
    statement: tree.With
    header: Span
    entries: Mapping[str, Entry]
    output: Output | None

    def make_escape_diagnostic(self, name: str, use: Span) -> Diagnostic:
        """Return the diagnostic for the `use`, after the block, of a `name` that the block does not output."""
        value, origin = self.entries[name]
        block = RelatedLocation(self.header, "Block", "R.dataflow()", "its variables end with it")
        locations = [RelatedLocation(origin, "Variable", name, "bound here"), block]
        if not isinstance(value, relax.Variable | Unknown):
            summary = f"{name} is out of scope here: it was defined inside a dataflow block that has ended"
            return Diagnostic(rules.NAME_OUT_OF_SCOPE, use, summary, "", locations, "define it before the block")
        if self.output is not None:
            locations.append(RelatedLocation(self.output.span, "Call", "R.output", f"does not list {name}"))
        return Diagnostic(
            rules.RELAX_DATAFLOW_ESCAPE,
            use,
            f"{name} is used after its dataflow block, which does not pass it to R.output",
            t"Of the variables bound in {block}, only those given to R.output can be used after it.",
            locations,
            f"add {name} to R.output" if self.output else f"end the block with R.output({name})",
            self._make_output_fix(name),
        )

    def _make_output_fix(self, name: str) -> Fix | None:
        title, last, prefix = f"Pass {name} to R.output", self.statement.body[-1], self.header.text.partition("(")[0]
        if self.output is not None:
            span, arguments = self.output
            end = arguments[-1][1].end if arguments else span.end - 1
            return Fix(title, [Edit(Span(span.line, end, end), f", {name}" if arguments else name)])
        if not isinstance(last, tree.Assign | tree.AnnAssign | tree.ExprStmt) or not prefix.endswith("dataflow"):
            return None
        end = len(last.line.text)
        text = f"\n{prefix.removesuffix('dataflow')}output({name})"
        return Fix(title, [Edit(Span(last.line, end, end), text)], needs_indentation=True)


def close_dataflow_block(
    builder: Builder, block: OpenBlock, entries: Mapping[str, Entry]
) -> tuple[Mapping[str, Entry], Output | None]:
    """End `block`, which binds the names `entries`. Return the entries that stay in scope, and its `R.output`."""
    items = builder.close_block(block, Output)
    output = next((item for item in reversed(items) if type(item) is Output), None)
    return _collect_exports(builder.ev, entries, items, output), output


def _collect_exports(
    ev: Evaluator, entries: Mapping[str, Entry], items: Sequence[Item], output: Output | None
) -> Mapping[str, Entry]:
    """Return the entries that stay in scope after a block. If its outputs are unknown, these are all `entries`."""
    if output is None:
        return entries if UnknownStatement in map(type, items) else {}
    exported: dict[str, Entry] = {}
    for value, span in output.arguments:
        name = value.name if isinstance(value, relax.Variable | Var) else span.text
        entry = entries.get(name)
        if entry is not None and entry[0] is value and entry[1] is not None:
            exported[name] = entry
        elif isinstance(value, Unknown):
            return entries
        elif any(isinstance(item, relax.Binding) and item.variable is value for item in items):
            assert isinstance(value, relax.Variable)
            exported[name] = (value, value.origin)
        else:
            assert isinstance(value, relax.Variable | Var)
            summary = f"{name} is not bound in this dataflow block, so the block cannot output it"
            locations = [RelatedLocation(value.origin, "Variable", name, "defined outside the block")]
            ev.sink.report_diagnostic(
                Diagnostic(rules.RELAX_OUTPUT, span, summary, "", locations, "it is already in scope after the block")
            )
            return entries
    return exported


def _emit_output(call: CallContext) -> None:
    builder = get_mutable_builder(call)
    state = builder.state
    if state.dataflow is None:
        raise DiagnosticError(
            Diagnostic(rules.RELAX_OUTPUT, call.span, "R.output must be directly inside a dataflow block")
        )
    if state.output is not None:
        location = RelatedLocation(state.output, "Call", "R.output", "already ends the block")
        summary = "a dataflow block can have only one R.output"
        builder.items.append(Output(call.span, [(Unknown(), call.span)]))
        raise DiagnosticError(
            Diagnostic(rules.RELAX_OUTPUT, call.span, summary, "", [location], "list all variables in one call")
        )
    arguments = [(value, call.get_argument_span(index)) for index, value in enumerate(call.args)]
    for value, span in arguments:
        if not isinstance(value, relax.Variable | Var | Unknown):
            is_described = not isinstance(value, relax.Node) and is_known_value(call.ev, value)
            description = describe_value(value) if is_described else "not a variable"
            summary = f"R.output takes variables, but {format_source_name(span, 'this')} is {description}"
            help_ = (
                "pass each variable as a separate argument" if isinstance(value, tuple | list) else "bind it to a name"
            )
            raise DiagnosticError(Diagnostic(rules.RELAX_OUTPUT, span, summary, help=help_))
    builder.state = state._replace(output=call.span)
    builder.items.append(Output(call.span, arguments))


BUILTINS: dict[str, Builtin] = {"R.dataflow": lambda call: DATAFLOW, "R.output": _emit_output}
