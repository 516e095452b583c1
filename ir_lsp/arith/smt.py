"""Solves constraints with z3."""

from collections.abc import Sequence
from typing import Any

from ir_lsp.arith.expr import Var
from ir_lsp.arith.fourier_motzkin import Constraints, Disjunction
from ir_lsp.arith.polynomial import Atom, NonlinearAtom, Polynomial
from ir_lsp.arith.z3_loader import import_z3
from ir_lsp.diagnostics.limit_notices import notify_limit

z3 = import_z3()

_RESOURCE_LIMIT = 200_000  # counted in solver steps, so that results are deterministic


def solve_constraints(constraints: Constraints, variables: Sequence[Var]) -> dict[Var, int] | None:
    return _Query(variables).find_model(constraints)


class _Query:
    """One query with its own context, since z3's heuristics depend on the terms already created in a context.

    A context takes about 19 MB that the garbage collector does not count, so no reference cycle may hold one.
    """

    def __init__(self, variables: Sequence[Var]) -> None:
        self._context = z3.Context()
        self._solver = z3.SimpleSolver(ctx=self._context)
        self._solver.set("rlimit", _RESOURCE_LIMIT)
        self._unknowns = {var: z3.Int(f"v{index}", self._context) for index, var in enumerate(variables)}

    def find_model(self, constraints: Constraints) -> dict[Var, int] | None:
        self._solver.add(self._encode_constraints(constraints))
        result = self._solver.check()
        if result == z3.unknown:
            notify_limit(f"the solver did not decide a bounds or race query in {_RESOURCE_LIMIT:,} steps")
        if result != z3.sat:
            return None
        model = self._solver.model()
        return {var: model.eval(term, model_completion=True).as_long() for var, term in self._unknowns.items()}

    def _encode_constraints(self, constraints: Constraints) -> Any:
        return z3.And(z3.BoolVal(True, self._context), *map(self._encode_constraint, constraints))

    def _encode_constraint(self, constraint: Polynomial | Disjunction) -> Any:
        if isinstance(constraint, Disjunction):
            return z3.Or(z3.BoolVal(False, self._context), *map(self._encode_constraints, constraint.cases))
        return self._encode_polynomial(constraint) >= 0

    def _encode_polynomial(self, polynomial: Polynomial) -> Any:
        terms = [
            z3.Product(*map(self._encode_atom, monomial)) * factor for monomial, factor in polynomial.terms.items()
        ]
        return z3.Sum(z3.IntVal(polynomial.constant, self._context), *terms)

    def _encode_atom(self, atom: Atom) -> Any:
        if not isinstance(atom, NonlinearAtom):
            assert isinstance(atom, Var)
            return self._unknowns[atom]
        a, b = self._encode_polynomial(atom.a), self._encode_polynomial(atom.b)
        if atom.op in ("min", "max"):
            return z3.If(a < b, a, b) if atom.op == "min" else z3.If(a < b, b, a)
        self._solver.add(b > 0)  # z3's division rounds down only for a positive divisor
        return a / b if atom.op == "//" else a % b
