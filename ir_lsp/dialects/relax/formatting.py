"""Formats Relax types for messages and fixes."""

import re

from ir_lsp.arith.expr import Expr, IntImm, Var, collect_variables
from ir_lsp.diagnostics.diagnostic import quote_string
from ir_lsp.dialects.relax.operators.operands import Operand
from ir_lsp.evaluate.api import ApiValue
from ir_lsp.evaluate.protocols import Evaluator, Value
from ir_lsp.ir import relax
from ir_lsp.ir.relax_printer import format_dimension, format_type
from ir_lsp.ir.relax_symbolic_vars import collect_dimensions, is_fully_known, map_dimensions
from ir_lsp.ir.relax_types import Type
from ir_lsp.source.span import Span

_MAX_TYPE_LENGTH = 120


class SourceOperand(Operand):
    """An operand with an explicit span in the current statement."""

    __slots__ = ("_span",)

    def __init__(self, node: relax.Node, span: Span, fallback_name: str) -> None:
        super().__init__(node, None, fallback_name)
        self._span = span

    @property
    def span(self) -> Span:
        return self._span

    def describe_type(self) -> str:
        return f"{self.name} is {format_type_short(self.node.type)}"


def format_type_short(type_: Type) -> str:
    text = format_type(type_)
    return text if len(text) <= _MAX_TYPE_LENGTH else f"{text.partition('(')[0]}(...)"


def format_type_as_source(ev: Evaluator, type_: Type, in_signature: bool = False) -> str | None:
    """Return source text that evaluates to `type_` in the current scope, or None if there is none."""
    text = format_type(map_dimensions(type_, _quote_dimension) if in_signature else type_)
    names: dict[str, Value] = {symbol.name: symbol for symbol in collect_variables(*collect_dimensions(type_))}
    for name in names.keys() | set(re.findall(r"\b[RT](?=\.)", text)):
        value = (ev.find_binding(name) or (None,))[0]
        if not (value is names[name] if name in names else isinstance(value, ApiValue) and value.path == name):
            return None
    return text if is_fully_known(type_) else None


def _quote_dimension(dimension: Expr) -> Expr:
    return dimension if isinstance(dimension, IntImm) else Var(quote_string(format_dimension(dimension)))
