"""Operations on the index ranges of a region."""

from collections.abc import Iterable

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.expr import Expr, Range, walk_expr
from ir_lsp.arith.int_set import IntSet
from ir_lsp.ir.regions import compute_cover_range, make_full_region
from ir_lsp.ir.tir import Buffer, Region

type Indices = tuple[Expr, ...]
type Ranges = tuple[Range, ...]


def get_starts(ranges: Iterable[Range]) -> Indices:
    return tuple(start for start, _ in ranges)


def get_extents(ranges: Iterable[Range]) -> tuple[Expr, ...]:
    return tuple(extent for _, extent in ranges)


def replace_starts(ranges: Iterable[Range], starts: Iterable[Expr]) -> Ranges:
    return tuple(map(Range, starts, get_extents(ranges), strict=False))


def make_cover_region(buffer: Buffer, box: Iterable[IntSet], analyzer: Analyzer) -> Region:
    """Return a region of `buffer` that covers `box`, which has one set of indices for each dimension."""
    pairs = zip(box, make_full_region(buffer).ranges, strict=True)
    return Region(buffer, tuple(compute_cover_range(indices, full_range, analyzer) for indices, full_range in pairs))


def collect_divisions(*exprs: Expr) -> list[Expr]:
    """Return the `//` and `%` subexpressions of `exprs`."""
    return [node for node in walk_expr(*exprs) if node.label in ("//", "%")]
