"""Structural comparison of a block with the description of a tensor intrinsic, up to the first mismatch."""

from collections.abc import Sequence

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.conditions import is_integer
from ir_lsp.arith.counterexample import can_be_false
from ir_lsp.arith.dtypes import parse_dtype
from ir_lsp.arith.expr import Binary, Call, Expr, Range, Var, is_known, substitute_variables, walk_expr
from ir_lsp.arith.ops import TRUE, get_const_int, make_binary_op, sub
from ir_lsp.arith.printer import format_expr
from ir_lsp.diagnostics.diagnostic import quote_string
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.diagnostics.formatting import format_count, format_list
from ir_lsp.dialects.schedule.analysis.accesses import Direction, get_regions
from ir_lsp.dialects.schedule.error import describe_loop_kind, require_known
from ir_lsp.dialects.schedule.rewriting.node_builders import make_load, normalize_predicate
from ir_lsp.dialects.schedule.rewriting.ranges import get_extents, get_starts
from ir_lsp.ir.printer import format_region
from ir_lsp.ir.tir import Block, Body, Buffer, For, Load, Region, Stmt, Store

_DIRECTIONS: tuple[Direction, ...] = ("write", "read")
_STMT_DESCRIPTIONS: dict[type, str] = {
    For: "is one more loop",
    Block: "has no further loop around it",
    Store: "is a plain store",
}
_LAYOUT_HELP = "transform_layout or reindex can put the buffer's axes in the description's order"


class MismatchError(Exception):
    """`actual` and `expected` describe the two statements that differ. `match_statements` sets `statements`."""

    def __init__(self, actual: str, expected: str, *, help: str = "") -> None:
        self.actual, self.expected, self.help = actual, expected, help
        self.statements: tuple[Stmt, Stmt] | None = None


class IntrinsicMatcher:
    """In every method, `actual` belongs to the scheduled function and `expected` to the intrinsic's description."""

    def __init__(self) -> None:
        self.buffers: dict[Buffer, Buffer] = {}  # maps each expected buffer to the actual one
        self.tile_offsets: dict[Buffer, Sequence[Expr]] = {}  # the tile's start in each actual buffer
        self._variables: dict[Var, Expr] = {}
        self._domains: dict[Var, Range] = {}

    def match_statements(self, actual: Stmt, expected: Stmt, is_outermost: bool = False) -> None:
        try:
            if isinstance(actual, Block) and isinstance(expected, Block):
                self._match_blocks(actual, expected, is_outermost)
            elif isinstance(actual, For) and isinstance(expected, For):
                self._match_loops(actual, expected)
            elif isinstance(actual, Store) and isinstance(expected, Store):
                self._match_accesses(
                    make_load(actual.buffer, actual.indices), make_load(expected.buffer, expected.indices), "writes"
                )
                self._match_values(actual.value, expected.value)
            elif all(isinstance(stmt, Block | For | Store) for stmt in (actual, expected)):
                raise MismatchError(
                    *(_STMT_DESCRIPTIONS[type(stmt)] for stmt in (actual, expected)),
                    help=_get_depth_help(actual, expected),
                )
            else:
                raise UnknownResultError
        except MismatchError as mismatch:
            mismatch.statements = mismatch.statements or (actual, expected)
            raise

    def _match_bodies(self, actual: Body, expected: Body) -> None:
        if not all(isinstance(stmt, Block | For | Store) for stmt in (*actual, *expected)):
            raise UnknownResultError
        if len(actual) != len(expected):
            raise MismatchError(*(f"holds {format_count(len(body), 'statement')}" for body in (actual, expected)))
        for pair in zip(actual, expected, strict=True):
            self.match_statements(*pair)

    def _match_loops(self, actual: For, expected: For) -> None:
        if self._can_differ(actual.domain.min, expected.domain.min):
            raise MismatchError(*(f"starts at {format_expr(loop.domain.min)}" for loop in (actual, expected)))
        if self._can_differ(actual.domain.extent, expected.domain.extent):
            help = f"split so that this loop has {format_expr(expected.domain.extent)} iterations"
            raise MismatchError(
                *(f"has {format_expr(loop.domain.extent)} iterations" for loop in (actual, expected)), help=help
            )
        if (actual.kind, actual.thread) != (expected.kind, expected.thread):
            raise MismatchError(describe_loop_kind(actual), describe_loop_kind(expected))
        if actual.annotations.keys() != expected.annotations.keys():
            keys = (format_list(map(quote_string, loop.annotations)) for loop in (actual, expected))
            raise MismatchError(*(f"is annotated with {names}" if names else "has no annotation" for names in keys))
        self._variables[actual.var], self._domains[expected.var] = expected.var, expected.domain
        self._match_bodies(actual.body, expected.body)

    def _match_blocks(self, actual: Block, expected: Block, is_outermost: bool) -> None:
        if is_outermost:
            self._domains |= actual.get_domains()
        else:
            self._match_axes(actual, expected)
        guards = [normalize_predicate(block.predicate) for block in (actual, expected)]
        if (guards[0] is None) != (guards[1] is None):
            require_known(*(guard or TRUE for guard in guards))
            descriptions = (
                f"runs only where {format_expr(guard)}" if guard else "has no predicate" for guard in guards
            )
            raise MismatchError(
                *descriptions, help="split by factors that divide the extents, or call pad_einsum first"
            )
        for direction in _DIRECTIONS:
            actual_regions, expected_regions = get_regions(actual, direction), get_regions(expected, direction)
            if len(actual_regions) != len(expected_regions):
                names = (
                    format_list(region.buffer.name for region in regions) or "nothing"
                    for regions in (actual_regions, expected_regions)
                )
                lacks_accumulator_read = actual.init is not None and len(actual_regions) < len(expected_regions)
                help = (
                    "call decompose_reduction first, so that the update reads its accumulator" * lacks_accumulator_read
                )
                raise MismatchError(*(f"{direction}s {text}" for text in names), help=help)
            for pair in zip(actual_regions, expected_regions, strict=True):
                self._match_regions(*pair, f"{direction}s")
        self._match_bodies(actual.body, expected.body)

    def _match_axes(self, actual: Block, expected: Block) -> None:
        if len(actual.axes) != len(expected.axes):
            raise MismatchError(
                *(f"has {format_count(len(block.axes), 'axis', 'axes')}" for block in (actual, expected))
            )
        for pair in zip(actual.axes, expected.axes, strict=True):
            if self._can_differ(pair[0].binding, pair[1].binding):
                help = "reorder the loops to follow the description's"
                raise MismatchError(
                    *(f"binds {axis.var.name} to {format_expr(axis.binding)}" for axis in pair), help=help
                )
            if pair[0].kind is not pair[1].kind:
                raise MismatchError(*(f"has the {axis.kind.value} axis {axis.var.name}" for axis in pair))
            self._variables[pair[0].var], self._domains[pair[1].var] = pair[1].var, pair[1].domain
        if actual.allocations or expected.allocations:
            raise UnknownResultError

    def _match_buffers(self, actual: Buffer, expected: Buffer, verb: str) -> None:
        known = self.buffers.get(expected)
        if known is actual:
            return
        if known is not None:
            raise MismatchError(f"{verb} {actual.name}", f"{verb} {expected.name}, which stands for {known.name}")
        if conflicting := next((other for other, mapped in self.buffers.items() if mapped is actual), None):
            raise MismatchError(f"{verb} {actual.name}, which stands for {conflicting.name}", f"{verb} {expected.name}")
        if None in (actual.dtype, expected.dtype, actual.scope, expected.scope):
            raise UnknownResultError
        if actual.dtype != expected.dtype:
            raise MismatchError(*(f"{verb} {buffer.name}, of {buffer.dtype}" for buffer in (actual, expected)))
        if actual.scope != expected.scope:
            help = f"stage {actual.name} in {quote_string(expected.scope or '')} with cache_{verb.removesuffix('s')}"
            raise MismatchError(
                *(f"{verb} {buffer.name}, in {quote_string(buffer.scope or '')}" for buffer in (actual, expected)),
                help=help,
            )
        self.buffers[expected] = actual

    def _match_regions(self, actual: Region, expected: Region, verb: str) -> None:
        self._match_buffers(actual.buffer, expected.buffer, verb)
        is_first, extra = actual.buffer not in self.tile_offsets, len(actual.ranges) - len(expected.ranges)
        offsets = self.tile_offsets.setdefault(actual.buffer, get_starts(actual.ranges))
        extents = get_extents(actual.ranges)
        require_known(*extents)
        if (
            extra < 0
            or any(get_const_int(extent) != 1 for extent in extents[:extra])
            or any(map(self._can_differ, extents[extra:], get_extents(expected.ranges), strict=False))
        ):
            sizes = (" by ".join(map(format_expr, get_extents(region.ranges))) or "1" for region in (actual, expected))
            texts = (
                f"{verb} a tile of {size} in {region.buffer.name}"
                for size, region in zip(sizes, (actual, expected), strict=True)
            )
            raise MismatchError(*texts, help="split and reorder so that the tile has the description's size")
        starts = get_starts(actual.ranges), get_starts(expected.ranges)
        if not is_first and self._are_indices_different(*starts, offsets):
            raise MismatchError(
                *(f"{verb} {format_region(region)}" for region in (actual, expected)), help=_LAYOUT_HELP
            )

    def _match_accesses(self, actual: Load, expected: Load, verb: str) -> None:
        self._match_buffers(actual.buffer, expected.buffer, verb)
        if actual.buffer not in self.tile_offsets:
            raise UnknownResultError
        if self._are_indices_different(actual.operands, expected.operands, self.tile_offsets[actual.buffer]):
            raise MismatchError(*(f"{verb} {format_expr(load)}" for load in (actual, expected)), help=_LAYOUT_HELP)

    def _are_indices_different(self, actual: Sequence[Expr], expected: Sequence[Expr], offsets: Sequence[Expr]) -> bool:
        """Whether `expected` can differ from the trailing indices of `actual`, taken relative to `offsets`."""
        return any(
            map(self._can_differ, map(sub, actual[::-1], offsets[::-1], strict=False), expected[::-1], strict=False)
        )

    def _can_differ(self, actual: Expr, expected: Expr) -> bool:
        """Compare by value and not by structure, since TVM simplifies both expressions first."""
        actual = substitute_variables(actual, self._variables)
        if Analyzer().can_prove_equal(actual, expected):
            return False
        require_known(actual, expected)
        return can_be_false(make_binary_op("==", actual, expected), self._domains)

    def _match_values(self, actual: Expr, expected: Expr) -> None:
        if isinstance(actual, Load) and isinstance(expected, Load):
            return self._match_accesses(actual, expected, "reads")
        types = parse_dtype(actual.dtype), parse_dtype(expected.dtype)
        if (
            types[0] is None
            or types[1] is None
            or not is_known(*(expr for expr in (actual, expected) if isinstance(expr, Var)))
        ):
            raise UnknownResultError
        mismatch = MismatchError(*(f"computes {format_expr(expr)}" for expr in (actual, expected)))
        if is_integer(actual) and is_integer(expected) and all(map(_is_arithmetic, walk_expr(actual, expected))):
            if self._can_differ(actual, expected):
                raise mismatch
            return None
        shapes = [(type(expr), expr.label, len(expr.operands)) for expr in (actual, expected)]
        try:
            if shapes[0] != shapes[1] or types[0].kind != types[1].kind:
                raise mismatch
            for pair in zip(actual.operands, expected.operands, strict=True):
                self._match_values(*pair)
        except MismatchError:
            if isinstance(actual, Binary) and isinstance(expected, Binary) and actual.dtype in ("int32", "int64"):
                self._check_swapped_operands(actual, expected)
            raise
        return None

    def _check_swapped_operands(self, actual: Binary, expected: Binary) -> None:
        """Raise `UnknownResultError` if the swapped operands match, since TVM may reorder integer operands."""
        try:
            self._match_values(actual.a, expected.b)
            self._match_values(actual.b, expected.a)
        except MismatchError:
            return
        raise UnknownResultError


def _is_arithmetic(expr: Expr) -> bool:
    return not isinstance(expr, Load | Call)


def _get_depth_help(actual: Stmt, expected: Stmt) -> str:
    if isinstance(actual, For):
        return "the tile has more loops than the description: tensorize further in"
    return "the tile has fewer loops than the description: give a loop further out" * isinstance(expected, For)
