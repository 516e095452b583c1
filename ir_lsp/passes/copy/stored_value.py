"""Matches the value that a copy stores: a load, a cast of a load, or a conditional with a load and padding."""

from typing import NamedTuple

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.conditions import CONDITIONALS, NEGATED_OPS
from ir_lsp.arith.dtypes import parse_dtype
from ir_lsp.arith.expr import COMPARISONS, Binary, Call, Expr, Opaque
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Edit, Fix
from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.ir.formatting import format_expr_short
from ir_lsp.ir.tir import Load, Store
from ir_lsp.ir.walk import contains_load
from ir_lsp.passes.copy.clip_bounds import detect_clip_bounds
from ir_lsp.passes.copy.loop_nest import LoopNest
from ir_lsp.source.span import Span
from ir_lsp.syntax.lexer import tokenize


class CopySource(NamedTuple):
    load: Load
    condition: Expr | None = None
    padding: Expr | None = None


def get_use_span(expr: Expr, store: Store) -> Span | None:
    """Return the span of `expr` within `store`. For a variable or a folded constant, return the span of `store`."""
    origin = expr.origin
    return origin if origin and store.origin and origin.line is store.origin.line else store.origin


def match_copy_source(nest: LoopNest, store: Store) -> CopySource:
    """Decompose `store.value`. Raise `DiagnosticError` if TVM rejects it, or `UnknownResultError`."""
    value = _strip_unknown_casts(store.value)
    if _is_conditional(value):
        source = _match_padded_source(nest, store, value)
    elif isinstance(load := _strip_cast(value), Load):
        source = CopySource(load)
    elif _is_conditional(load):
        inner = load.operands[1]
        is_round_trip = _is_cast(inner) and inner.operands[0].dtype == value.dtype  # only the padding's dtype is wrong
        raise _make_cast_with_padding_error(nest, store, inner if is_round_trip else value)
    else:
        raise _make_not_a_load_error(nest, store, load if not _is_cast(load) else value, "the stored value")
    dtype = parse_dtype(source.load.dtype)
    if dtype is not None and dtype.is_vector:
        summary = f"a copy moves one element at a time, but this load of {source.load.buffer.name} is {dtype.name}"
        help_ = "load scalars, and loop over the lanes; that loop may be T.vectorized"
        raise nest.region.make_error(rules.COPY_VECTOR_LOAD, get_use_span(source.load, store), summary, help_)
    return source


def _is_conditional(expr: Expr) -> bool:
    return isinstance(expr, Call) and expr.op in CONDITIONALS


def _is_cast(expr: Expr) -> bool:
    return isinstance(expr, Call) and expr.op == "Cast"


def _strip_cast(expr: Expr) -> Expr:
    return _strip_unknown_casts(expr.operands[0]) if _is_cast(expr) else expr


def _strip_unknown_casts(expr: Expr) -> Expr:
    """Strip the casts from or to an unknown dtype, since TVM omits a cast between equal dtypes."""
    while _is_cast(expr) and None in (expr.dtype, expr.operands[0].dtype):
        expr = expr.operands[0]
    return expr


def _match_padded_source(nest: LoopNest, store: Store, conditional: Expr) -> CopySource:
    condition, then, orelse = conditional.operands[0], *map(_strip_unknown_casts, conditional.operands[1:])
    if _has_unknown(then) or isinstance(condition, Opaque):
        raise UnknownResultError
    if not nest.loops:
        summary = "padding needs a loop to pad along, but this copy region has none"
        help_ = "put the pragma around the loops, or on the outermost of them"
        raise nest.region.make_error(rules.COPY_PADDING_WITHOUT_LOOP, get_use_span(conditional, store), summary, help_)
    if isinstance(then, Load):
        return CopySource(then, condition, orelse)
    if isinstance(_strip_cast(then), Load):
        raise _make_cast_with_padding_error(nest, store, then)
    if not isinstance(_strip_cast(orelse), Load) or contains_load(then):
        raise _make_not_a_load_error(nest, store, then, "the first branch")
    summary = (
        f"a padded copy loads where its condition holds, but {format_expr_short(orelse)} is in the other branch, "
        f"taken where {format_expr_short(condition)} is false"
    )
    fix = _make_swap_fix(nest, conditional) if isinstance(orelse, Load) else None
    help_ = "negate the condition and swap the branches"
    raise nest.region.make_error(rules.COPY_LOAD_IN_WRONG_BRANCH, get_use_span(orelse, store), summary, help_, fix=fix)


def _has_unknown(expr: Expr) -> bool:
    """Return whether `expr` has an unknown operand outside load indices. A 0 or a 1 there could fold an operation."""
    return isinstance(expr, Opaque) or (not isinstance(expr, Load) and any(map(_has_unknown, expr.operands)))


def _make_cast_with_padding_error(nest: LoopNest, store: Store, cast: Expr) -> DiagnosticError:
    inner = cast.operands[0]
    operand = "the padded value" if _is_conditional(inner) else format_expr_short(inner)
    summary = f"a copy can cast or pad but not both, and {operand} is cast from {inner.dtype} to {cast.dtype}"
    help_ = "pad in one copy and cast in another, through a buffer between them"
    if cast.origin == inner.origin:  # the cast is implicit
        summary += f", the type of {store.buffer.name if _is_conditional(inner) else 'the padding'}"
    if inner.dtype == store.buffer.dtype:
        help_ = f"give the padding the type of the load, as in T.{inner.dtype}(0)"
    return nest.region.make_error(rules.COPY_CAST_WITH_PADDING, get_use_span(cast, store), summary, help_)


def _make_not_a_load_error(
    nest: LoopNest, store: Store, value: Expr, role: str
) -> DiagnosticError | UnknownResultError:
    if _has_unknown(value) or (nest.pipeline.simplifies and _may_simplify(nest, store.value)):
        return UnknownResultError()
    allowed = "a load" if _is_conditional(store.value) else "a load, or one cast of a load"
    summary = f"a copy cannot compute: {role} must be {allowed}, but is {format_expr_short(value)}"
    help_ = "compute it outside the region, or take the pragma off this loop"
    return nest.region.make_error(rules.COPY_NOT_A_LOAD, get_use_span(value, store), summary, help_)


def _may_simplify(nest: LoopNest, value: Expr) -> bool:
    """Return whether `value` simplifies to a load, as when integer terms cancel or a condition is constant."""
    simplified = _strip_cast(Analyzer(nest.collect_ranges()).simplify_expr(nest.substitute_axes(value)))
    return isinstance(simplified.operands[1] if _is_conditional(simplified) else simplified, Load)


def _make_swap_fix(nest: LoopNest, conditional: Expr) -> Fix | None:
    """Return the fix that swaps the branches, if the negated condition bounds a box and the arguments are inline."""
    condition, _, load = conditional.operands
    if not isinstance(condition, Binary) or condition.op not in COMPARISONS:
        return None
    call_span, condition_span, load_span = conditional.origin, condition.origin, load.origin
    if not (call_span and condition_span and load_span and call_span.line is condition_span.line is load_span.line):
        return None
    opposite = Binary(NEGATED_OPS[condition.op], condition.a, condition.b, condition.dtype)
    line = call_span.line
    tokens = [(text, Span(line, start, end)) for _, text, start, end in tokenize(line.text) if text]

    def select_tokens(start: int, end: int) -> list[tuple[str, Span]]:
        return [(text, span) for text, span in tokens if start <= span.start and span.end <= end]

    callee = [text for text, _ in select_tokens(call_span.start, condition_span.start)]
    between = select_tokens(condition_span.end, load_span.start)
    closing = [text for text, _ in select_tokens(load_span.end, call_span.end)]
    operators = [span for text, span in select_tokens(condition_span.start, condition_span.end) if text == condition.op]
    # Each operand must be a whole argument: `FLAG and i < 2` and `A[i] * SCALE` fold to the same nodes.
    has_plain_arguments = (
        callee[-1:] == ["("]
        and all(text == "." or text.isidentifier() for text in callee[:-1])
        and len(between) > 2
        and between[0][0] == between[-1][0] == ","
        and closing in ([")"], [",", ")"])
    )
    if not has_plain_arguments or len(operators) != 1:
        return None
    if detect_clip_bounds(nest.substitute_axes(opposite), nest.variables).bounds is None:
        return None
    left_text, right_text = (
        line.text[condition_span.start : operators[0].start],
        line.text[operators[0].end : condition_span.end],
    )
    padding_span = Span(line, between[1][1].start, between[-2][1].end)
    edits = [
        Edit(condition_span, left_text + opposite.op + right_text),
        Edit(padding_span, load_span.text),
        Edit(load_span, padding_span.text),
    ]
    return Fix("Negate the condition and swap the branches", edits, is_safe=True)
