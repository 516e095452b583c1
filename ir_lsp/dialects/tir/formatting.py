"""Formats buffers and variables for diagnostics, hovers and inlay hints."""

import re

from ir_lsp.arith.analyzer import simplify_expr
from ir_lsp.arith.expr import Expr, Range, Var
from ir_lsp.arith.ops import OperandError, add, get_const_int
from ir_lsp.arith.printer import format_expr, format_expr_tuple
from ir_lsp.diagnostics.diagnostic import RelatedLocation
from ir_lsp.dialects.tir.variables import IterationVariable, RemappedAxis
from ir_lsp.evaluate.protocols import Evaluator, Value
from ir_lsp.ir.formatting import format_expr_short
from ir_lsp.ir.tir import Buffer, Load
from ir_lsp.source.span import Span


def format_domain(domain: Range) -> str:
    if get_const_int(domain.min) == 0:
        return f"range({format_expr(domain.extent)})"
    try:
        return f"range({format_expr(domain.min)}, {format_expr(simplify_expr(add(*domain)))})"
    except OperandError:
        return f"range({format_expr(domain.min)}, ?)"


def describe_dtypes(a: Expr, b: Expr) -> str:
    return f"{format_expr_short(a)} is {a.dtype} and {format_expr_short(b)} is {b.dtype}"


def describe_buffer(buffer: Buffer) -> str:
    shape = "unknown shape" if buffer.shape is None else f"shape {format_expr_tuple(buffer.shape)}"
    return f"{shape}, {buffer.dtype or 'unknown dtype'}, {buffer.scope or 'unknown'} scope"


def describe_variable(var: Var) -> str:
    dtype = var.dtype or "unknown dtype"
    if not isinstance(var, IterationVariable):
        return dtype
    return f"{dtype}, {var.role}" + ("" if var.domain is None else f" over {format_domain(var.domain)}")


def get_declaration_locations(*values: Value) -> list[RelatedLocation]:
    """Return the declaration of each distinct named buffer, loaded buffer and variable in `values`."""
    subjects = [value.buffer if isinstance(value, Load) else value for value in values]
    return [
        RelatedLocation(subject.origin, "Buffer", subject.name, describe_buffer(subject))
        if isinstance(subject, Buffer)
        else RelatedLocation(subject.origin, "Variable", subject.name, describe_variable(subject))
        for subject in dict.fromkeys(
            candidate for candidate in subjects if isinstance(candidate, Buffer | Var) and candidate.name
        )
    ]


def add_inlay_hint(ev: Evaluator, value: Value, span: Span) -> None:
    """Add a hint after the name at `span`, with the properties of `value` that are not explicit in its line."""
    if isinstance(value, Buffer):
        ev.sink.add_hint(span, lambda: _format_buffer_hint(value, span))
    elif isinstance(value, IterationVariable):
        ev.sink.add_hint(span, lambda: _format_range_hint(value, span))


def _format_buffer_hint(buffer: Buffer, span: Span) -> str:
    shape = None if buffer.shape is None else format_expr_tuple(buffer.shape)
    scope = None if buffer.scope == "global" else buffer.scope
    implicit_properties = [
        text for text in (shape, buffer.dtype, scope) if text and not _is_explicit_in_line(span, text)
    ]
    return f": {', '.join(implicit_properties)}" if implicit_properties else ""


def _format_range_hint(var: IterationVariable, span: Span) -> str:
    if var.domain is None:
        return ""
    text = format_domain(var.domain)
    is_explicit = not isinstance(var, RemappedAxis) and _is_explicit_in_line(span, text.removeprefix("range"))
    return "" if is_explicit else f": {text}"


def _is_explicit_in_line(span: Span, text: str) -> bool:
    """Whether the words and numbers of `text` appear consecutively in the line, after `span`."""
    rest = re.sub(r"\w+\.u?int\d+\(", "", span.line.text[span.end :].partition("#")[0])
    return " ".join(["", *re.findall(r"\w+", text), ""]) in " ".join(["", *re.findall(r"\w+", rest), ""])
