"""The subset of proofs that TVM's prover also finds, for checks in which TVM rejects only a proved mismatch."""

from collections.abc import Iterable
from math import gcd

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.expr import Binary, Expr, IntImm, Var
from ir_lsp.arith.interval import UNBOUNDED_INTERVAL, Interval, apply_interval_op


def can_tvm_prove_unequal(a: Expr, b: Expr, nonnegative: Iterable[Var] = ()) -> bool:
    """Model TVM's proof of `a != b`: cancel like terms, then test the bounds and the GCD of the difference."""
    if type(a) is IntImm and type(b) is IntImm:
        return a.value != b.value
    linearizer = _Linearizer(nonnegative)
    left, right = linearizer.replace_nonlinear_terms(a), linearizer.replace_nonlinear_terms(b)
    difference = linearizer.analyzer.to_polynomial(left) - linearizer.analyzer.to_polynomial(right)
    low, high = linearizer.analyzer.compute_interval(difference)
    return low > 0 or high < 0 or difference.constant % (gcd(*difference.terms.values()) or 1) != 0


class _Linearizer:
    """Replaces each structurally distinct nonlinear term with a variable that keeps only its bounds."""

    def __init__(self, nonnegative: Iterable[Var]) -> None:
        self.analyzer = Analyzer(nonnegative=nonnegative)
        self._placeholders: dict[Expr, Var] = {}

    def replace_nonlinear_terms(self, expr: Expr) -> Expr:
        if not expr.operands:
            return expr
        if not isinstance(expr, Binary):
            return self._placeholders.setdefault(expr, Var("hidden", expr.dtype))
        shallow = expr.with_operands((self.replace_nonlinear_terms(expr.a), self.replace_nonlinear_terms(expr.b)))
        if expr.op in ("+", "-") or (expr.op == "*" and IntImm in (type(expr.a), type(expr.b))):
            return shallow
        if expr not in self._placeholders:
            self._placeholders[expr] = Var("hidden", expr.dtype)
            self.analyzer.narrow_bounds(self._placeholders[expr], self._compute_bounds(expr.op, *shallow.operands))
        return self._placeholders[expr]

    def _compute_bounds(self, op: str, a: Expr, b: Expr) -> Interval:
        left, right = self.analyzer.compute_bounds(a), self.analyzer.compute_bounds(b)
        if op == "*":
            return left.multiply_by(right)
        is_bounded = op in ("min", "max") or (op in ("//", "%") and right.low > 0)
        return apply_interval_op(op, left, right) if is_bounded else UNBOUNDED_INTERVAL
