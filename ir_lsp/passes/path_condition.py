"""The loops and conditions that enclose a statement, and the constraints that they impose on its variables."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.dtypes import INTEGER_DTYPES
from ir_lsp.arith.expr import Expr, Opaque, Range, Var, collect_variables, may_vary, rewrite_expr, walk_expr
from ir_lsp.arith.fourier_motzkin import (
    Constraint,
    Constraints,
    collect_constraint_variables,
    iter_polynomials,
    make_comparison,
)
from ir_lsp.arith.ops import TRUE, split_conjunction
from ir_lsp.arith.polynomial import ZERO, Polynomial, make_atom_polynomial
from ir_lsp.diagnostics.limit_notices import notify_limit
from ir_lsp.ir.tir import Buffer, Load, LoopKind
from ir_lsp.source.span import Span

_MAX_DEFINITION_NODES = 300
_UNKNOWN = make_atom_polynomial(Opaque("?"))


class Definitions:
    """The values of axes, bound variables and single-assignment scalars, in terms of loop variables."""

    def __init__(self) -> None:
        self.values: dict[Var | Buffer, Expr] = {}
        self._resolved: dict[int, tuple[Expr, Expr]] = {}  # keyed by id; reusing a result hits the analyzers' caches

    def add_definition(self, name: Var | Buffer, value: Expr) -> None:
        value = self.resolve_expr(value)
        if value.size > _MAX_DEFINITION_NODES:
            if value.dtype in INTEGER_DTYPES:  # it may be used in an index
                notify_limit(f"the value of {name.name} has more than {_MAX_DEFINITION_NODES} operands and operators")
            value = Opaque(name.name, value.dtype)
        self.values[name] = value

    def resolve_expr(self, expr: Expr) -> Expr:
        if not expr.operands:
            return self._resolve_node(expr)
        if id(expr) not in self._resolved:
            self._resolved[id(expr)] = expr, rewrite_expr(expr, self._resolve_node)
        return self._resolved[id(expr)][1]

    def _resolve_node(self, node: Expr) -> Expr:
        if isinstance(node, Var):
            return self.values.get(node, node)
        return self.values.get(node.buffer, node) if isinstance(node, Load) else node


class Loop(NamedTuple):
    var: Var
    domain: Range
    kind: LoopKind
    thread: str | None
    step: Expr | None
    origin: Span | None


class PathConstraint(NamedTuple):
    """`constraints` is None for an unanalyzable condition, which may restrict `variables` in any way."""

    constraints: Constraints | None
    variables: frozenset[Var]
    loop: Var | None = None  # the loop variable, if this is a bound of its range


class _AnalyzerCache(NamedTuple):
    analyzer: Analyzer
    path_constraints: tuple[PathConstraint, ...]


@dataclass(slots=True, eq=False)
class PathCondition:
    """One loop or condition nested in `parent`. The analyzer and the constraints are computed lazily."""

    parent: PathCondition | None
    definitions: Definitions
    loop: Loop | None = None
    condition: Expr | None = None
    holds: bool = True
    may_be_skipped: bool = False  # a jump or unknown code may skip any statement under it
    _cache: _AnalyzerCache | None = None

    def with_loop(self, loop: Loop) -> PathCondition:
        return PathCondition(self, self.definitions, loop)

    def with_condition(self, condition: Expr, holds: bool = True) -> PathCondition:
        return PathCondition(self, self.definitions, None, condition, holds)

    def iter_ancestors(self) -> Iterator[PathCondition]:
        """Yield this path condition, then its ancestors, innermost first."""
        path: PathCondition | None = self
        while path is not None:
            yield path
            path = path.parent

    def get_loops(self) -> list[Loop]:
        """Return the enclosing loops, outermost first."""
        return [path.loop for path in self.iter_ancestors() if path.loop][::-1]

    def get_loop_variables(self) -> list[Var]:
        return [loop.var for loop in self.get_loops()]

    def to_polynomial(self, expr: Expr) -> Polynomial:
        """Resolve and convert `expr`. The result is not `is_analyzable` if it depends on memory or an unknown value."""
        expr = self.definitions.resolve_expr(expr)
        return _UNKNOWN if _is_data_dependent(expr) else self.analyzer.to_polynomial(expr)

    def make_in_bounds_constraints(self, buffer: Buffer, indices: list[Polynomial]) -> list[Polynomial]:
        """Return the analyzable constraints that `indices` are within `buffer`. `check_bounds` reports the rest."""
        sizes = map(self.to_polynomial, buffer.shape or ())
        margins = (margin for index, size in zip(indices, sizes, strict=False) for margin in (index, size - index - 1))
        return list(filter(is_analyzable, margins))

    @property
    def analyzer(self) -> Analyzer:
        return self._get_cache().analyzer

    def get_constraints(self) -> tuple[PathConstraint, ...]:
        """Return the constraints of the enclosing loops and conditions, outermost first."""
        return self._get_cache().path_constraints

    def _get_cache(self) -> _AnalyzerCache:
        if self._cache is None:
            missing = list(takewhile(lambda path: path._cache is None, self.iter_ancestors()))
            for path in reversed(missing):
                path._cache = path._build_cache()
        assert self._cache is not None
        return self._cache

    def _build_cache(self) -> _AnalyzerCache:
        analyzer, path_constraints = self.parent._get_cache() if self.parent else (Analyzer(), ())
        resolve = self.definitions.resolve_expr
        constraints: list[Constraint] = []
        unanalyzable: list[Expr] = [TRUE] * self.may_be_skipped
        if self.loop:
            domain = Range(*map(resolve, self.loop.domain))
            step = self.loop.step and resolve(self.loop.step)
            unanalyzable += [part for part in (*domain, step) if part and _is_data_dependent(part)]
            if not any(map(_is_data_dependent, domain)):
                constraints += _make_loop_constraints(self.loop.var, domain, step, analyzer)
                analyzer = analyzer.copy()
                analyzer.bind_range(self.loop.var, domain)
        elif self.condition:
            condition = resolve(self.condition)
            for part in split_conjunction(condition) if self.holds else [condition]:
                if _is_data_dependent(part):
                    unanalyzable.append(part)
                else:
                    constraints += analyzer.to_constraints(part, self.holds)
                    analyzer = analyzer.with_assumption(part, self.holds)
        loop = self.loop.var if self.loop else None
        for constraint in constraints:
            used = collect_constraint_variables((constraint,))
            if all(map(is_analyzable, iter_polynomials([constraint]))):
                path_constraints += (PathConstraint((constraint,), used, loop),)
            else:
                unanalyzable += (TRUE, *used)
        if unanalyzable:
            path_constraints += (
                PathConstraint(
                    None,
                    frozenset((*collect_variables(*unanalyzable), *self.get_loop_variables())),
                ),
            )
        return _AnalyzerCache(analyzer, path_constraints)


def _make_loop_constraints(var: Var, domain: Range, step: Expr | None, analyzer: Analyzer) -> Constraints:
    offset = make_atom_polynomial(var) - analyzer.to_polynomial(domain.min)
    ends = offset, analyzer.to_polynomial(domain.extent) - offset - 1
    if step is None or analyzer.to_polynomial(step) == 0:
        return ends
    return ends + make_comparison("==", Analyzer().floormod(offset, analyzer.to_polynomial(step)), ZERO)


def _is_data_dependent(expr: Expr) -> bool:
    return any(isinstance(node, Load) or may_vary(node) for node in walk_expr(expr))


def is_analyzable(polynomial: Polynomial) -> bool:
    """Return True if `polynomial` uses only loop variables and sizes: no load, and no unknown value that may vary."""
    return all(isinstance(leaf, Var) and not may_vary(leaf) for leaf in polynomial.iter_leaves())
