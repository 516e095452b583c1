"""Fixes that convert NumPy idioms to Relax."""

from collections.abc import Sequence

from ir_lsp.diagnostics.diagnostic import Edit, Fix
from ir_lsp.evaluate.api import ApiValue
from ir_lsp.evaluate.protocols import Evaluator
from ir_lsp.source.span import Span
from ir_lsp.syntax import tree
from ir_lsp.syntax.parser import parse_expression

CONSTANT_HELP = "make a tensor of a number with R.const"


def _is_relax_imported_as_r(ev: Evaluator) -> bool:
    entry = ev.find_binding("R")
    return entry is not None and isinstance(entry[0], ApiValue) and entry[0].path == "R"


def _parse_span(span: Span) -> tree.Expr | None:
    """Parse the expression at `span`, which may have line breaks. Offsets in the result are from `span.start - 1`."""
    return parse_expression(f"({span.text})")


def _get_operands(op: str, span: Span) -> Sequence[tree.Expr]:
    """Return the operands of the expression at `span` if it is one application of `op`, else an empty sequence."""
    match _parse_span(span):
        case (
            tree.BinOp(op=actual, left=left, right=right)
            | tree.Compare(ops=[actual], left=left, comparators=[right])
            | tree.BoolOp(op=actual, values=[left, right])
        ):
            operands = [left, right]
        case tree.UnaryOp(op=actual, operand=operand):
            operands = [operand]
        case _:
            return ()
    return operands if actual == op else ()


def make_constant_fix(ev: Evaluator, span: Span | None, dtype: str | None) -> Fix | None:
    """Return a fix that wraps the number literal at `span` in `R.const`, if `dtype` can represent it."""
    if span is None or not dtype:
        return None
    node = _parse_span(span)
    if isinstance(node, tree.UnaryOp) and node.op == "-":
        node = node.operand
    literal_types = (int, float) if "float" in dtype else (int,) if dtype.startswith("int") else ()
    if not isinstance(node, tree.Constant) or type(node.value) not in literal_types or not _is_relax_imported_as_r(ev):
        return None
    return Fix("Wrap the number in R.const", [Edit(span, f'R.const({span.text}, "{dtype}")')])


def find_operand_span(op: str, span: Span, *, is_left: bool) -> Span | None:
    """Return the span of the left or right operand of the binary operation `op` at `span`."""
    operands = _get_operands(op, span)
    if len(operands) != 2:
        return None
    operand, offset = operands[0 if is_left else 1], span.start - 1
    return Span(span.line, offset + operand.start, offset + operand.end)


def make_call_fix(ev: Evaluator, op: str, span: Span, operator: str) -> Fix | None:
    """Return a fix that replaces `a op b` or `op a` at `span` with `R.<operator>(...)`, if the operands are names."""
    operands = _get_operands(op, span)
    names = [operand.id for operand in operands if isinstance(operand, tree.Name)]
    # Replacing an expression with a line break could delete a comment.
    if not names or len(names) != len(operands) or len(span.text.splitlines()) > 1 or not _is_relax_imported_as_r(ev):
        return None
    return Fix(f"Call R.{operator}", [Edit(span, f"R.{operator}({', '.join(names)})")])
