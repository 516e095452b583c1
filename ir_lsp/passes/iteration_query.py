"""Poses a pass's query to the counterexample search: selects the path constraints and the trial sizes.

An error that occurs only at some sizes may be one that no caller triggers. It is therefore reported only if it occurs
at every required trial size, unless the query lists the sizes as free.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.counterexample import ConstraintGoal, SizeTrial, find_counterexample
from ir_lsp.arith.expr import HostSymbol, Var, may_vary
from ir_lsp.arith.fourier_motzkin import Constraints, collect_constraint_variables, iter_polynomials
from ir_lsp.arith.polynomial import Polynomial
from ir_lsp.arith.solver import Point
from ir_lsp.passes.path_condition import PathConstraint, is_analyzable

_LARGE_PRIME_SIZE, _LARGE_COMPOSITE_SIZE = 1031, 3 * 5 * 7 * 2**12
_SMALL_SIZES = (2, 4, 8, 33, 129)  # tried first for the values that a message shows


class IterationQuery(NamedTuple):
    goal: Constraints  # satisfied by an iteration that has the error
    path_constraints: Sequence[PathConstraint]
    iterators: Collection[Var]  # every other variable is a size
    free_sizes: Collection[Var] = ()  # an error at any one large value of these is reported
    large_sizes: Collection[Var] = ()  # the error need not occur at small values of these
    objective: Polynomial | None = None  # maximized among the solutions


def find_iteration(query: IterationQuery, prover: Analyzer | None = None) -> Point | None:
    """Return values of the relevant iterators and sizes that satisfy `query`, or None.

    `prover`, an analyzer that assumes the path constraints, skips the search if it refutes the goal.
    """
    if not all(map(is_analyzable, iter_polynomials(query.goal))):
        return None
    relevant = _select_relevant_constraints(query)
    if relevant is None or (prover and prover.can_refute(query.goal)):
        return None
    guards, sizes = relevant
    constraints = (*query.goal, *(constraint for guard in guards for constraint in guard.constraints or ()))
    if not sizes:
        return find_counterexample(ConstraintGoal(constraints, query.objective), [{}])
    extents = collect_loop_bound_variables(guards)
    large = [*_make_distinct_trials(sizes, _LARGE_PRIME_SIZE), SizeTrial(_LARGE_COMPOSITE_SIZE).assign_values(sizes)]
    if query.free_sizes and all(_is_free_size(size, query, extents) for size in sizes):
        required_groups = [large]
    else:
        smallest = {size: _LARGE_PRIME_SIZE if size in query.large_sizes else 2 * (size in extents) for size in sizes}
        required_groups = [[trial] for trial in (smallest, *large)]
    if any(find_counterexample(ConstraintGoal(constraints), trials) is None for trials in required_groups):
        return None
    small = [trial for first in _SMALL_SIZES for trial in _make_distinct_trials(sizes, first)]
    return find_counterexample(ConstraintGoal(constraints, query.objective), small + large)


def _is_free_size(size: Var, query: IterationQuery, extents: set[Var]) -> bool:
    return not isinstance(size, HostSymbol) and (size in query.free_sizes or size in extents)


def _make_distinct_trials(sizes: list[Var], first: int) -> list[Point]:
    """Return distinct values from `first` in ascending order and, for several `sizes`, in descending order."""
    return [SizeTrial(first, 2).assign_values(order) for order in (sizes, sizes[::-1])[: len(sizes)]]


def _select_relevant_constraints(query: IterationQuery) -> tuple[list[PathConstraint], list[Var]] | None:
    """Return the path constraints to satisfy and their sizes, or None if an omitted one may exclude the goal."""
    reachable, iterators = set(collect_constraint_variables(query.goal)), set(query.iterators)
    groups = [guard.variables for guard in query.path_constraints if guard.constraints is not None]
    while linked := {var for group in groups if group & reachable & iterators for var in group} - reachable:
        reachable |= linked
    sizes = reachable - iterators
    selected = []
    for guard in query.path_constraints:
        if guard.constraints is None:
            if any(map(may_vary, guard.variables)) or guard.variables & reachable or (sizes and not guard.variables):
                return None
        elif guard.variables - iterators <= sizes:
            selected.append(guard)
        elif not guard.loop and guard.variables & sizes:
            return None
    return selected, sorted(sizes, key=lambda size: size.name)


def collect_loop_bound_variables(path_constraints: Iterable[PathConstraint]) -> set[Var]:
    """Return the loop variables of `path_constraints`, and the variables in their ranges."""
    return {var for guard in path_constraints if guard.loop for var in guard.variables}


def collect_size_variables(
    variables: Iterable[Var], path_constraints: Sequence[PathConstraint], iterators: Collection[Var]
) -> set[Var]:
    """Return the sizes in `variables` and, transitively, in the ranges of the loop variables among them."""
    reachable = set(variables)
    for guard in reversed(path_constraints):
        if guard.loop in reachable:
            reachable |= guard.variables
    return reachable.difference(iterators)
