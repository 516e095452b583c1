"""Registers the built-ins and the views of the Relax dialect."""

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.dialects.relax import annotations, bindings, call_tir, calls, constants, dataflow, function
from ir_lsp.dialects.relax.operators import registry
from ir_lsp.dialects.relax.script import RelaxInterpreter
from ir_lsp.dialects.relax.type_view import TypeView
from ir_lsp.dialects.relax.views import ValueView
from ir_lsp.evaluate.dialect import Dialect
from ir_lsp.evaluate.protocols import CallContext, Value
from ir_lsp.evaluate.script import MacroDecorator, ScriptDecorator, apply_decorator, get_flags
from ir_lsp.ir import relax
from ir_lsp.ir.relax_types import Type
from ir_lsp.syntax import tree


def _apply_function_decorator(call: CallContext) -> Value:
    for option in ("pure", "private"):
        if option in call.keywords and isinstance(call.find_argument_node(option), tree.Name):
            summary = f"{option} must be written as True or False: TVM reads it from the text, not as a value"
            call.ev.sink.report_diagnostic(Diagnostic(rules.RELAX_ATTRIBUTE, call.get_argument_span(option), summary))
    return apply_decorator(
        call, ScriptDecorator(RelaxInterpreter, get_flags(call, "pure", "private", "check_well_formed"))
    )


def _apply_macro_decorator(call: CallContext) -> Value:
    return apply_decorator(call, MacroDecorator(RelaxInterpreter, call["hygienic"]))


DIALECT = Dialect(
    {
        **registry.BUILTINS,
        **annotations.BUILTINS,
        **bindings.BUILTINS,
        **call_tir.BUILTINS,
        **calls.BUILTINS,
        **constants.BUILTINS,
        **dataflow.BUILTINS,
        **function.BUILTINS,
        "R.function": _apply_function_decorator,
        "R.macro": _apply_macro_decorator,
    },
    {relax.Node: ValueView, Type: TypeView},
)
