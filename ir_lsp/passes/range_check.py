"""Finds an iteration at which a value is out of range. Used for both indices and axis bindings."""

from collections.abc import Iterator
from typing import NamedTuple

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.expr import Call, Expr, Range
from ir_lsp.arith.fourier_motzkin import collect_constraint_variables, make_comparison
from ir_lsp.arith.polynomial import ZERO, NonlinearAtom, Polynomial
from ir_lsp.arith.solver import Point, evaluate_polynomial
from ir_lsp.passes.iteration_query import (
    IterationQuery,
    collect_loop_bound_variables,
    collect_size_variables,
    find_iteration,
)
from ir_lsp.passes.path_condition import PathCondition, PathConstraint, is_analyzable


class RangeViolation(NamedTuple):
    is_below: bool
    polynomial: Polynomial
    point: Point

    @property
    def value(self) -> int:
        return evaluate_polynomial(self.polynomial, self.point)


def find_range_violation(value: Expr, allowed: Range, path: PathCondition) -> RangeViolation | None:
    for polynomial in filter(is_analyzable, get_boundary_lanes(value, path)):
        start, extent = map(path.to_polynomial, allowed)
        for is_below, excess in ((False, polynomial - start - extent), (True, start - polynomial - 1)):
            point = _find_violating_point(polynomial, excess, is_below, start + extent, path)
            if point is not None:
                return RangeViolation(is_below, polynomial, point)
    return None


def get_boundary_lanes(value: Expr, path: PathCondition) -> list[Polynomial]:
    """Return the last and the first lane of a ramp, or `value` itself if it is not a ramp."""
    if isinstance(value, Call) and value.op == "Ramp":
        base, stride, lanes = map(path.to_polynomial, value.operands)
        return [base + stride * (lanes - 1), base]
    return [path.to_polynomial(value)]


def _find_violating_point(
    polynomial: Polynomial, excess: Polynomial, is_below: bool, end: Polynomial, path: PathCondition
) -> Point | None:
    if not is_analyzable(excess) or path.analyzer.compute_interval(excess).high < 0:
        return None
    path_constraints, iterators = path.get_constraints(), path.get_loop_variables()
    bound_sizes = collect_size_variables(end.get_variables(), path_constraints, iterators)
    value_sizes = collect_size_variables(polynomial.get_variables(), () if is_below else path_constraints, iterators)
    if not value_sizes <= bound_sizes or (value_sizes != bound_sizes and not is_below):
        return None
    free_sizes = bound_sizes or collect_loop_bound_variables(path_constraints)
    query = IterationQuery(
        (excess,), [*path_constraints, *_iter_divisibility_constraints(end)], iterators, free_sizes, objective=excess
    )
    point = find_iteration(query, path.analyzer)
    return None if point is None or not point.keys() >= set(polynomial.get_variables()) else point


def _iter_divisibility_constraints(size: Polynomial) -> Iterator[PathConstraint]:
    """Yield the divisibility that `size` implies: a size declared as `n // 8` assumes that `n` is a multiple of 8."""
    for atom in (atom for monomial in size.terms for atom in monomial if isinstance(atom, NonlinearAtom)):
        if atom.op == "//" and not atom.a.constant:
            constraints = make_comparison("==", Analyzer().floormod(atom.a, atom.b), ZERO)
            yield PathConstraint(constraints, collect_constraint_variables(constraints))
