"""Computes the strides of an access that is linear in the loop variables of a copy region."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.expr import (
    Binary,
    Call,
    Expr,
    IntImm,
    Var,
    collect_variables,
    is_known,
    may_vary,
    substitute_variables,
)
from ir_lsp.arith.iter_map.detect import simplify_iter_map
from ir_lsp.arith.linear_equation import detect_linear_equation
from ir_lsp.arith.ops import add, make_product, mul
from ir_lsp.arith.polynomial import ZERO, Polynomial, divide_monomial, make_constant
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import RelatedLocation
from ir_lsp.diagnostics.errors import DiagnosticError
from ir_lsp.diagnostics.formatting import format_list
from ir_lsp.ir.formatting import format_expr_short
from ir_lsp.ir.tir import Buffer, Load
from ir_lsp.passes.copy.loop_nest import LoopNest

_OPERATION_DESCRIPTIONS = {"//": "divides", "/": "divides", "%": "takes a remainder"}


class StridedAccess(NamedTuple):
    buffer: Buffer
    strides: Sequence[Polynomial]  # one for each loop
    offset: Polynomial


def detect_strided_access(nest: LoopNest, access: Load, is_flattened: bool) -> StridedAccess | None:
    """Return the strides of `access`, or None if they are unknown. Raise `DiagnosticError` if it is not linear.

    The index is simplified only if `is_flattened`: `FlattenBuffer` simplifies it, and `InjectCopyIntrin` does not.
    """
    indices, loop_vars = [nest.substitute_axes(index) for index in access.operands], nest.variables
    terms = [
        term
        for index in indices
        if detect_linear_equation(index, loop_vars) is None
        for term in _find_nonlinear_terms(index, loop_vars)
    ]
    offset = _flatten_indices(access.buffer, indices)
    if not terms:
        return None if offset is None else _extract_strides(access.buffer, Analyzer().to_polynomial(offset), loop_vars)
    if is_flattened:
        ranges, values = nest.collect_ranges(), nest.collect_outer_bindings()
        analyzer = Analyzer(ranges)
        if offset is not None:
            resolved_offset = substitute_variables(offset, values)
            for candidate in (resolved_offset, *simplify_iter_map([resolved_offset], ranges)):
                if strided_access := _extract_strides(access.buffer, analyzer.to_polynomial(candidate), loop_vars):
                    return strided_access
        is_exact = offset is not None and is_known(offset, *(end for domain in ranges.values() for end in domain))
        terms = [term for term in terms if is_exact or isinstance(term, Load)]
        terms = [
            term
            for term in terms
            if not _extract_strides(
                access.buffer, analyzer.to_polynomial(substitute_variables(term, values)), loop_vars
            )
        ]
    for term in terms:
        if is_known(term) or isinstance(term, Load):
            raise _make_nonlinear_error(nest, access, term)
    return None


def _flatten_indices(buffer: Buffer, indices: Sequence[Expr]) -> Expr | None:
    if len(indices) == 1 and not buffer.strides:
        return indices[0]
    if buffer.shape is None:
        return None
    strides = buffer.strides or [make_product(buffer.shape[axis + 1 :]) for axis in range(len(indices))]
    offset: Expr = IntImm(0)
    for index, stride in zip(indices, strides, strict=False):
        offset = add(offset, mul(index, stride))
    return offset


def _extract_strides(buffer: Buffer, offset: Polynomial, loop_vars: Sequence[Var]) -> StridedAccess | None:
    strides = [_get_coefficient(offset, var) for var in loop_vars]
    base = Polynomial(
        {m: factor for m, factor in offset.terms.items() if not any(var in m for var in loop_vars)}, offset.constant
    )
    for var in collect_variables(*(leaf for polynomial in (*strides, base) for leaf in polynomial.iter_leaves())):
        if var in loop_vars or may_vary(var):
            return None
    return StridedAccess(buffer, strides, base)


def _get_coefficient(polynomial: Polynomial, var: Var) -> Polynomial:
    cofactors = ((divide_monomial(monomial, (var,)), factor) for monomial, factor in polynomial.terms.items())
    return sum(
        (make_constant(factor).multiply_by_monomial(rest) for rest, factor in cofactors if rest is not None), ZERO
    )


def _collect_loop_variables(expr: Expr, loop_vars: Sequence[Var]) -> list[Var]:
    return [var for var in collect_variables(expr) if var in loop_vars]


def _find_nonlinear_terms(index: Expr, loop_vars: Sequence[Var]) -> Iterator[Expr]:
    """Yield the outermost terms that use `loop_vars` other than through `+`, `-` or `*` by a loop invariant."""
    pending = [index]
    while pending:
        term = pending.pop()
        if (isinstance(term, Binary) and term.op in ("+", "-")) or (
            isinstance(term, Binary)
            and term.op == "*"
            and not (_collect_loop_variables(term.a, loop_vars) and _collect_loop_variables(term.b, loop_vars))
        ):
            pending += (term.b, term.a)
        elif term.operands and _collect_loop_variables(term, loop_vars):
            yield term


def _make_nonlinear_error(nest: LoopNest, access: Load, term: Expr) -> DiagnosticError:
    names = format_list(var.name for var in _collect_loop_variables(term, nest.variables))
    span, help_ = term.origin, "split the loop so that each variable has one stride, or move the pragma inside it"
    if isinstance(term, Load):
        reason, help_ = "reads a buffer", f"move the pragma inside the loop over {names}"
    elif isinstance(term, Call) and term.op == "Cast":
        reason, help_ = f"is a cast to {term.dtype}", "give the loop's extent that type, so that nothing is cast"
        span = None if span == term.operands[0].origin else span  # the cast is implicit
    elif isinstance(term, Binary) and term.op == "*":
        reason = "multiplies loop variables"
    else:
        reason = _OPERATION_DESCRIPTIONS.get(str(term.label), "has no fixed stride")
    summary = f"the index of {access.buffer.name} is not linear in {names}: {format_expr_short(term)} {reason}"
    is_on_other_line = span and access.origin and span.line is not access.origin.line
    locations = (
        [RelatedLocation(access.origin, "Access", access.buffer.name, "indexed by it")] if is_on_other_line else []
    )
    return nest.region.make_error(rules.COPY_NONLINEAR_INDEX, span or access.origin, summary, help_, *locations)
