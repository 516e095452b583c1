"""Converts a padding condition to bounds on single loop variables, like TVM's `DetectClipBound`.

TVM first simplifies the condition without variable ranges. A violation is reported only if that cannot remove it.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.conditions import CONDITIONALS, NEGATED_OPS, is_integer
from ir_lsp.arith.expr import (
    COMPARISONS,
    Binary,
    Call,
    Expr,
    Var,
    collect_variables,
    is_known,
    may_vary,
    walk_expr,
)
from ir_lsp.arith.ops import make_conjunction
from ir_lsp.arith.polynomial import NonlinearAtom, Polynomial, make_constant
from ir_lsp.diagnostics.formatting import format_list
from ir_lsp.diagnostics.limit_notices import notify_limit
from ir_lsp.ir.tir import Load

_MAX_CONJUNCTS = 24


class Bound(NamedTuple):
    var: Var
    is_lower: bool
    end: Polynomial  # inclusive


class ClipBoundResult(NamedTuple):
    """If there are neither `bounds` nor a `violation`, TVM's result is unknown."""

    bounds: Sequence[Bound] | None = None
    violation: str = ""  # a predicate whose subject is `conjunct`
    conjunct: Expr | None = None


def detect_clip_bounds(condition: Expr, loop_vars: Sequence[Var]) -> ClipBoundResult:
    analyzer, conjuncts = Analyzer(), list(_flatten_operands("and", _push_negation(condition)))
    if condition.size > 20 * _MAX_CONJUNCTS or len(conjuncts) > _MAX_CONJUNCTS:
        notify_limit(
            f"a padding condition has more than {_MAX_CONJUNCTS} comparisons or {20 * _MAX_CONJUNCTS} operations"
        )
        return ClipBoundResult()
    results = [_analyze_conjunct(conjunct, loop_vars, analyzer) for conjunct in conjuncts]
    for index, result in enumerate(results):
        others = conjuncts[:index] + conjuncts[index + 1 :]
        if result.violation and not (
            others and analyzer.with_assumption(make_conjunction(others)).can_prove(conjuncts[index])
        ):
            return result._replace(conjunct=conjuncts[index])
    if any(result.bounds is None for result in results):
        return ClipBoundResult()
    return ClipBoundResult([bound for result in results for bound in result.bounds or ()])


def _push_negation(condition: Expr, is_positive: bool = True, negation: Expr | None = None) -> Expr:
    """Return the negation normal form of `condition`, negated unless `is_positive`, with the origin of `negation`."""
    if isinstance(condition, Call) and condition.op == "Not":
        return _push_negation(condition.operands[0], not is_positive, condition if is_positive else None)
    origin = (negation or condition).origin
    if not isinstance(condition, Binary) or condition.op not in NEGATED_OPS:
        return condition if is_positive else Call("Not", (condition,), condition.dtype, origin)
    op = condition.op if is_positive else NEGATED_OPS[condition.op]
    a, b = (
        condition.operands
        if op in COMPARISONS
        else (_push_negation(operand, is_positive) for operand in condition.operands)
    )
    return Binary(op, a, b, condition.dtype, origin)


def _flatten_operands(op: str, condition: Expr) -> Iterator[Expr]:
    if isinstance(condition, Binary) and condition.op == op:
        yield from _flatten_operands(op, condition.a)
        yield from _flatten_operands(op, condition.b)
    else:
        yield condition


def _analyze_conjunct(conjunct: Expr, loop_vars: Sequence[Var], analyzer: Analyzer) -> ClipBoundResult:
    if any(map(may_vary, walk_expr(conjunct))):
        return ClipBoundResult()
    if not set(collect_variables(conjunct)) & set(loop_vars):
        return ClipBoundResult(violation="uses no loop variable of the region" if is_known(conjunct) else "")
    if isinstance(conjunct, Binary) and conjunct.op == "or":
        return ClipBoundResult(violation="" if _may_collapse(conjunct, analyzer) else "joins comparisons with or")
    if isinstance(conjunct, Call) and conjunct.op == "bitwise_and":
        return ClipBoundResult(violation="joins with &, which TVM does not treat as and" if is_known(conjunct) else "")
    if not isinstance(conjunct, Binary) or conjunct.op not in COMPARISONS:
        is_opaque_to_tvm = isinstance(conjunct, Load) or (
            isinstance(conjunct, Call) and conjunct.op not in CONDITIONALS
        )
        return ClipBoundResult(violation="is not a comparison" if is_opaque_to_tvm and is_known(conjunct) else "")
    if conjunct.a.dtype is not None and not is_integer(conjunct.a):
        return ClipBoundResult(violation=f"compares {conjunct.a.dtype} values" if "float" in conjunct.a.dtype else "")
    return _analyze_comparison(
        conjunct.op, analyzer.to_polynomial(conjunct.a) - analyzer.to_polynomial(conjunct.b), loop_vars, analyzer
    )


def _may_collapse(disjunction: Binary, analyzer: Analyzer) -> bool:
    """Return whether `disjunction` may be equivalent to fewer comparisons, as `i < 2 or i == 2` is."""
    if not is_known(disjunction) or analyzer.evaluate_condition(disjunction) is not None:
        return True
    sides = list(_flatten_operands("or", disjunction))
    comparisons = [node for node in walk_expr(disjunction) if isinstance(node, Binary) and node.op in COMPARISONS]
    candidates = [
        *sides,
        *(
            Binary(op, comparison.a, comparison.b, comparison.dtype)
            for comparison in comparisons
            for op in ("<=", ">=")
        ),
    ]
    return any(
        analyzer.with_assumption(disjunction).can_prove(candidate)
        and analyzer.with_assumption(candidate).can_prove(disjunction)
        for candidate in candidates
    )


def _analyze_comparison(
    op: str, difference: Polynomial, loop_vars: Sequence[Var], analyzer: Analyzer
) -> ClipBoundResult:
    """Return the bounds that `difference op 0` puts on `loop_vars`."""
    loop_var_set = set(loop_vars)
    varying = Polynomial(
        {m: factor for m, factor in difference.terms.items() if loop_var_set & {*Polynomial({m: 1}).get_variables()}}
    )
    invariant = difference - varying
    used_vars = [var for var in loop_vars if var in varying.get_variables()]
    if not used_vars or not is_known(*varying.iter_leaves()):
        return ClipBoundResult()
    atoms = [atom for monomial in varying.terms for atom in monomial]
    if any(isinstance(atom, Load) for atom in atoms):
        return ClipBoundResult(violation=f"depends on the contents of a buffer at {used_vars[0].name}")
    if not all(isinstance(atom, Var) for atom in atoms):
        return _analyze_nonlinear_comparison(op, varying, invariant, used_vars)
    if op == "!=":
        return ClipBoundResult(violation="excludes one value, which is not a bound")
    if len(used_vars) > 1:
        return ClipBoundResult(
            violation=f"depends on several loop variables, {format_list(var.name for var in used_vars)}"
        )
    var, factor = used_vars[0], varying.terms.get((used_vars[0],))
    if factor is None or len(varying.terms) > 1:
        return ClipBoundResult(violation=f"multiplies {var.name} by a variable")
    if abs(factor) != 1 and invariant.divide_terms(make_constant(factor))[1].terms:
        return ClipBoundResult(
            violation=f"multiplies {var.name} by {abs(factor)}" if _has_only_variables(invariant) else ""
        )
    if op == "==" and abs(factor) != 1:
        return ClipBoundResult()
    return ClipBoundResult(
        [
            _solve_bound(var, bound_op, factor, invariant, analyzer)
            for bound_op in (("<=", ">=") if op == "==" else (op,))
        ]
    )


def _has_only_variables(polynomial: Polynomial) -> bool:
    """Return whether every atom is a variable, so that a simplifier cannot bound `polynomial`."""
    return all(isinstance(atom, Var) and is_known(atom) for monomial in polynomial.terms for atom in monomial)


def _analyze_nonlinear_comparison(
    op: str, varying: Polynomial, invariant: Polynomial, used_vars: Sequence[Var]
) -> ClipBoundResult:
    """Analyze `varying + invariant op 0`. TVM can invert `//` by a constant and split min and max, but not `%`."""
    atom = varying.atom or (-varying).atom
    if not isinstance(atom, NonlinearAtom) or atom.b.value is None or atom.b.value <= 0:
        return ClipBoundResult()
    if atom.op == "//" and not invariant.terms:
        # With r = -invariant: x // c < r is x < r * c, and x // c <= r is x <= r * c + c - 1.
        op, limit = (op, -invariant) if varying.atom else (op.translate(str.maketrans("<>", "><")), invariant)
        end = limit * atom.b + (atom.b - 1) * (op in ("<=", ">"))
        return (
            ClipBoundResult()
            if op in ("==", "!=")
            else ClipBoundResult(_analyze_comparison(op, atom.a - end, used_vars, Analyzer()).bounds)
        )
    values = Analyzer().compute_interval(varying + invariant)
    varies = values.low + (op in ("<", ">=")) <= 0 <= values.high - (op in ("<=", ">"))
    if atom.op == "%" and varies and _has_only_variables(invariant):
        return ClipBoundResult(violation=f"takes a remainder of {used_vars[0].name}, which repeats")
    return ClipBoundResult()


def _solve_bound(var: Var, op: str, factor: int, invariant: Polynomial, analyzer: Analyzer) -> Bound:
    """Solve `factor * var + invariant op 0` for `var`."""
    if op.startswith("<"):
        factor, invariant = -factor, -invariant
    quotient = analyzer.floordiv(invariant - (len(op) == 1), make_constant(abs(factor)))
    return Bound(var, factor > 0, -quotient if factor > 0 else quotient)
