"""Finds the arguments of Relax built-ins, and builds the diagnostic for an argument of the wrong kind."""

from typing import NamedTuple

from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.diagnostics.rule import Rule
from ir_lsp.dialects.relax.operators.operands import format_source_name
from ir_lsp.evaluate.descriptions import describe_value, is_known_value
from ir_lsp.evaluate.protocols import CallContext, Value


class Argument(NamedTuple):
    value: Value  # None if it is omitted
    key: str | int  # for `CallContext.get_argument_span`


def find_argument(call: CallContext, position: int | None, *keywords: str) -> Argument:
    """Return the argument at `position` or with one of `keywords`, which are its names in different releases."""
    if position is not None and position < len(call.args):
        return Argument(call.args[position], position)
    for keyword in keywords:
        if keyword in call.keywords:
            return Argument(call.keywords[keyword], keyword)
    return Argument(None, keywords[0])


def make_argument_diagnostic(
    call: CallContext, rule: Rule, key: str | int, expected: str, value: Value, help: str = ""
) -> Diagnostic:
    """Return the diagnostic that the argument `key` is `value`, and not `expected`.

    Raise `UnknownResultError` if too little is known about `value` to reject it.
    """
    if not is_known_value(call.ev, value):
        raise UnknownResultError
    name = f"the {key}" if isinstance(key, str) else f"argument {key + 1}"
    callee = format_source_name(call.callee_span, call.path)
    summary = f"{name} of {callee} must be {expected}, but it is {describe_value(value)}"
    return Diagnostic(rule, call.get_argument_span(key), summary, help=help)
