"""Size limits. Fusing and inlining can double an expression or a name in each step; past a limit it is unknown."""

from ir_lsp.arith.expr import Expr
from ir_lsp.diagnostics.errors import UnknownResultError

MAX_BINDING_NODES = 1_000  # in the bindings and the predicate of one block
MAX_INLINED_NODES = 20_000  # in a statement, after inlining
MAX_NAME_LENGTH = 2_000


class SizeLimitError(UnknownResultError):
    def __init__(self, description: str, limit: int, unit: str) -> None:
        self.reason = f"{description} would have more than {limit:,} {unit}"


def require_size_within(limit: int, description: str, *exprs: Expr) -> None:
    if sum(expr.size for expr in exprs) > limit:
        raise SizeLimitError(description, limit, "operands and operators")
