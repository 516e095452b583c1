"""Arithmetic and proofs on the dimensions of Relax types.

TVM assumes that every symbolic dimension in scope is nonnegative.
"""

from collections.abc import Iterable
from functools import lru_cache, reduce

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.counterexample import SizeTrial, can_be_unequal
from ir_lsp.arith.expr import Expr, IntImm, Opaque, Var, collect_variables, is_known
from ir_lsp.arith.ops import make_binary_op, mul
from ir_lsp.arith.tvm_prover import can_tvm_prove_unequal
from ir_lsp.diagnostics.limit_notices import notify_limit
from ir_lsp.ir.relax_printer import UNKNOWN
from ir_lsp.ir.relax_types import Shape

_MAX_DIMENSION_NODES = 60
_SIZE_TRIALS = (SizeTrial(1009, 17), SizeTrial(2, 1), SizeTrial(0))


def make_dimension(value: int) -> Expr:
    return IntImm(value, "int64")


ZERO = make_dimension(0)
ONE = make_dimension(1)


def make_unknown_dimension() -> Expr:
    return Opaque(UNKNOWN, "int64")


def is_one(dimension: Expr) -> bool:
    return type(dimension) is IntImm and dimension.value == 1


def compute_element_count(shape: Iterable[Expr]) -> Expr:
    return reduce(mul, shape, ONE)


def replace_axis(shape: Shape, axis: int, *dimensions: Expr) -> Shape:
    return (*shape[:axis], *dimensions, *shape[axis + 1 :])


def simplify_dimension(dimension: Expr) -> Expr:
    return _simplify_cached(dimension) if dimension.operands else dimension


# The layers of a model repeat the same few queries.
@lru_cache(maxsize=512)
def _simplify_cached(dimension: Expr) -> Expr:
    return _create_analyzer(dimension).simplify_expr(dimension)


@lru_cache(maxsize=512)
def _can_prove_equal(a: Expr, b: Expr) -> bool:
    return _create_analyzer(a, b).can_prove_equal(a, b)


def clamp_dimension_complexity(dimension: Expr) -> Expr:
    """Return `dimension`, simplified or unknown if it is too large. This bounds its growth over many operators."""
    if dimension.size <= _MAX_DIMENSION_NODES:
        return dimension
    simplified = simplify_dimension(dimension) if dimension.size <= 4 * _MAX_DIMENSION_NODES else dimension
    if simplified.size <= _MAX_DIMENSION_NODES:
        return simplified
    notify_limit(f"a dimension has more than {_MAX_DIMENSION_NODES} operands and operators, so it is unknown")
    return make_unknown_dimension()


def can_prove(a: Expr, comparison: str, b: Expr | int) -> bool:
    condition = make_binary_op(comparison, a, b)
    return bool(condition.value) if type(condition) is IntImm else _create_analyzer(condition).can_prove(condition)


def are_equal(a: Expr, b: Expr) -> bool:
    if type(a) is IntImm and type(b) is IntImm:
        return a.value == b.value
    return a == b or (bool(a.operands or b.operands) and _can_prove_equal(a, b))


def tvm_can_prove_unequal(a: Expr, b: Expr) -> bool:
    """Whether TVM's prover can prove `a != b`."""
    if type(a) is IntImm and type(b) is IntImm:
        return a.value != b.value
    return a != b and can_tvm_prove_unequal(a, b, _collect_symbols(a, b))


def can_differ(a: Expr, b: Expr) -> bool:
    """Whether `a` and `b` differ for some values of their variables, so that no prover can prove them equal."""
    if not is_known(a, b):
        return can_prove(a, "!=", b)
    return can_be_unequal(a, b, trials=_SIZE_TRIALS)


def _collect_symbols(*dimensions: Expr) -> list[Var]:
    return [symbol for symbol in collect_variables(*dimensions) if not isinstance(symbol, Opaque)]


def _create_analyzer(*dimensions: Expr) -> Analyzer:
    return Analyzer(nonnegative=_collect_symbols(*dimensions))
