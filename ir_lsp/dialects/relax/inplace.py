"""Checks the `inplace_indices` of `R.call_tir_inplace` and `R.call_inplace_packed`."""

from collections.abc import Sequence
from typing import NoReturn

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.diagnostics.formatting import format_count
from ir_lsp.dialects.relax.arguments import Argument
from ir_lsp.dialects.relax.builder import get_builder
from ir_lsp.dialects.relax.formatting import SourceOperand, format_type_short
from ir_lsp.evaluate.protocols import CallContext
from ir_lsp.ir.relax_type_compatibility import TypeMatch
from ir_lsp.ir.relax_types import Type
from ir_lsp.source.span import Span


def read_inplace_indices(call: CallContext, argument: Argument, argument_count: int) -> list[int]:
    """Return, for each result, the index of the argument that it overwrites, or -1 if it is allocated."""
    values = argument.value if isinstance(argument.value, list) else [argument.value]
    indices = [value for value in values if isinstance(value, int)]
    if len(indices) < len(values):
        raise UnknownResultError
    for position, index in enumerate(indices):
        if not -1 <= index < argument_count:
            violation = f"{index} is out of range: the call has {format_count(argument_count, 'argument')}"
        elif index >= 0 and index in indices[:position]:
            violation = f"{index} is given twice, but an argument can hold only one result"
        else:
            continue
        _reject_indices(call, call.get_argument_span(argument.key, position), f"the in-place index {violation}")
    if max(indices, default=-1) < 0:
        _reject_indices(call, call.get_argument_span(argument.key), "no in-place index names an argument to overwrite")
    return indices


def _reject_indices(call: CallContext, span: Span, summary: str) -> NoReturn:
    get_builder(call).report_ill_formed(Diagnostic(rules.RELAX_INPLACE, span, summary))
    raise UnknownResultError


def make_inplace_count_diagnostic(
    call: CallContext, key: str | int, indices: Sequence[int], outputs: Sequence[Type]
) -> Diagnostic:
    index_count = format_count(len(indices), "in-place index", "in-place indices")
    summary = f"the call has {format_count(len(outputs), 'result')} but {index_count}: each result needs one"
    return Diagnostic(
        rules.RELAX_INPLACE, call.get_argument_span(key), summary, help="use -1 for a result that is newly allocated"
    )


def make_inplace_type_diagnostic(operand: SourceOperand, output: Type, result: TypeMatch) -> Diagnostic:
    summary = (
        f"{operand.describe_type()}, but the result that overwrites it is {format_type_short(output)}: {result.reason}"
    )
    return Diagnostic(rules.RELAX_INPLACE, operand.span, summary, locations=[operand.get_location()])
