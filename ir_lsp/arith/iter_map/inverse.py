"""Inverts an iterator map."""

from collections.abc import Sequence

from ir_lsp.arith.expr import Expr, Var
from ir_lsp.arith.iter_map.detect import IterMap
from ir_lsp.arith.iter_map.expr import IterMark, IterSumExpr, group_splits_by_mark
from ir_lsp.arith.ops import add, floordiv, floormod, mul, sub


def invert_iter_map(iter_map: IterMap, outputs: Sequence[Expr]) -> dict[Var, Expr] | None:
    """TVM's `InverseAffineIterMap`: express the iterators of `iter_map` in terms of `outputs`, one per index.

    Return None if TVM fails an assertion, because an index has a stride or its splits overlap.
    """
    values: dict[IterMark, Expr] = {}

    def propagate_value(iter_sum: IterSumExpr, value: Expr) -> bool:
        dtype = value.dtype
        value = sub(value, iter_sum.base.to_expr(dtype))
        for index, (mark, lower, extent, scale) in reversed(list(enumerate(iter_sum.splits))):
            if len(iter_sum.splits) == 1:
                if scale.value not in (1, -1):
                    return False
                part = mul(value, scale.constant)
            else:
                if index and not iter_map.analyzer.can_prove_polynomials_equal(
                    iter_sum.splits[index - 1].scale, scale * extent
                ):
                    return False
                part = floordiv(value, scale.to_expr(dtype))
                part = floormod(part, extent.to_expr(dtype)) if index and extent != 0 else part
            values[mark] = add(values.get(mark, 0), mul(part, lower.to_expr(dtype)))
        return True

    if not all(map(propagate_value, iter_map.indices, outputs, strict=False)):
        return None
    inverse = {}
    for mark in reversed(group_splits_by_mark(iter_map.indices)):
        if isinstance(mark.source, Var):
            inverse[mark.source] = add(values[mark], mark.start.to_expr(values[mark].dtype))
        elif not propagate_value(mark.source, values[mark]):
            return None
    return inverse
