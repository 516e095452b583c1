"""The regions that a block reads and writes, as TVM infers them from its body."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.expr import Call, Expr, IntImm, Range, Var, substitute_variables, walk_expr
from ir_lsp.arith.int_set import IntSet, convert_range_to_set, evaluate_set, intersect_sets, union_sets
from ir_lsp.arith.ops import add, get_const_int, make_range_from_extent
from ir_lsp.arith.polynomial import Polynomial, make_atom_polynomial
from ir_lsp.ir.rewrite import map_bodies, map_items, map_region, replace_fields, rewrite_statements
from ir_lsp.ir.tir import Bind, Block, Body, Buffer, Declare, For, If, Load, PrimFunc, Region, Stmt, Store
from ir_lsp.ir.walk import get_children, get_direct_expressions, get_read_regions, get_write_regions, walk_statements

type Regions = tuple[Region, ...]
type _Extent = Range | IntSet  # a `Range` is taken unchanged from the access; an `IntSet` is relaxed over loops
type _Domains = Mapping[Var, _Extent]
_READ, _WRITE = 1, 2  # the bits of an access pointer's mask


def collect_buffers(function: PrimFunc) -> list[Buffer]:
    """Return the parameter buffers of `function`, and the buffers that it allocates, matches or declares."""
    buffers = [parameter for parameter in function.parameters if isinstance(parameter, Buffer)]
    for stmt in walk_statements(function.body):
        if isinstance(stmt, Block):
            buffers += (*stmt.allocations, *(match.buffer for match in stmt.matches))
        elif isinstance(stmt, Declare):
            buffers.append(stmt.buffer)
    return buffers


def infer_access_regions(function: PrimFunc) -> PrimFunc:
    """Return `function` with the omitted `reads` and `writes` of its blocks inferred. Buffer shapes must be known."""
    buffers = collect_buffers(function)

    def complete_block(stmt: Stmt) -> Stmt:
        if not isinstance(stmt, Block) or (stmt.reads is not None and stmt.writes is not None):
            return stmt
        reads, writes = infer_block_regions(stmt, buffers)
        return replace(
            stmt,
            reads=reads if stmt.reads is None else stmt.reads,
            writes=writes if stmt.writes is None else stmt.writes,
        )

    def complete_root(root: Stmt) -> Stmt:
        root = map_bodies(root, lambda body: rewrite_statements(body, complete_block))
        return (
            replace_fields(root, reads=get_read_regions(root), writes=get_write_regions(root))
            if isinstance(root, Block)
            else root
        )

    return replace(function, body=map_items(function.body, complete_root))


def infer_block_regions(
    block: Block, buffers: Sequence[Buffer] = (), include_allocations: bool = False
) -> tuple[Regions, Regions]:
    """Return the read and write regions of `block`. Nested blocks contribute their declared regions.

    A member of `buffers` whose data pointer is used is accessed in full. If `block` has an init, the buffers that it
    writes are excluded from the reads. Its allocations are excluded unless `include_allocations` is True.
    """
    detector = _AccessRegionDetector(block, buffers, () if include_allocations else block.allocations)
    detector.visit_body(get_children(block), {})
    opaque = detector.get_regions(detector.opaque, ())
    writes = detector.get_regions(detector.writes, detector.opaque)
    reads = detector.get_regions(
        detector.reads, [*detector.opaque, *(detector.writes if block.init is not None else ())]
    )
    return reads + opaque, writes + opaque


def make_point_region(buffer: Buffer, indices: Iterable[Expr]) -> Region:
    return Region(buffer, tuple(Range(index, IntImm(1, index.dtype)) for index in indices))


def make_full_region(buffer: Buffer) -> Region:
    return Region(buffer, tuple(make_range_from_extent(size) for size in buffer.shape or ()))


def bind_regions(block: Block, regions: Iterable[Region]) -> list[Region]:
    """Return `regions` with each axis of `block` replaced by its binding."""
    bindings = block.get_bindings()
    return [map_region(region, lambda expr: substitute_variables(expr, bindings)) for region in regions]


def compute_cover_range(values: IntSet, full_range: Range, analyzer: Analyzer) -> Range:
    """TVM's `CoverRange`: return `values` as a range, or `full_range` if it is unbounded."""
    return values.to_range(full_range.extent.dtype, analyzer) or full_range


class _AccessRegionDetector:
    def __init__(self, block: Block, buffers: Sequence[Buffer], ignored: Sequence[Buffer]) -> None:
        self.reads: dict[Buffer, list[_Extent]] = {}
        self.writes: dict[Buffer, list[_Extent]] = {}
        self.opaque: dict[Buffer, list[_Extent]] = {}
        self._ignored, self._buffers = ignored, buffers
        self._matches = dict(block.matches)
        self._values: dict[Var, Expr] = {}
        self._analyzer = Analyzer()

    def get_regions(self, accesses: Mapping[Buffer, list[_Extent]], excluded: Iterable[Buffer]) -> Regions:
        skipped = set(excluded)
        return tuple(self._make_region(buffer, box) for buffer, box in accesses.items() if buffer not in skipped)

    def visit_body(self, body: Body, domains: _Domains) -> None:
        for stmt in body:
            if isinstance(stmt, Block):
                for accesses, regions in ((self.reads, get_read_regions(stmt)), (self.writes, get_write_regions(stmt))):
                    for region in bind_regions(stmt, regions):
                        self._record_region(accesses, region, domains)
                continue
            if isinstance(stmt, Store):
                self._record_region(self.writes, self._make_access_region(stmt.buffer, stmt.indices), domains)
            for expr in get_direct_expressions(stmt):
                self._visit_expr(expr, domains)
            if isinstance(stmt, Bind):
                self._values[stmt.var] = substitute_variables(stmt.value, self._values)
            elif isinstance(stmt, If):
                self.visit_body(stmt.body, self._narrow_domains(domains, stmt.condition, holds=True))
                self.visit_body(stmt.orelse, self._narrow_domains(domains, stmt.condition, holds=False))
            else:
                self.visit_body(
                    get_children(stmt), {**domains, stmt.var: stmt.domain} if isinstance(stmt, For) else domains
                )

    def _visit_expr(self, root: Expr, domains: _Domains) -> None:
        pending = [(root, domains)]
        while pending:
            expr, domains = pending.pop()
            operands = [(operand, domains) for operand in expr.operands]
            if isinstance(expr, Load):
                self._record_region(self.reads, self._make_access_region(expr.buffer, expr.operands), domains)
            elif isinstance(expr, Var) and expr.dtype == "handle":
                self._record_pointer(expr, _READ | _WRITE)
            elif isinstance(expr, Call) and expr.op == "tvm_access_ptr" and len(operands) == 5:
                self._record_pointer(expr.operands[1], get_const_int(expr.operands[4]) or 0)
                continue
            elif isinstance(expr, Call) and expr.op == "if_then_else":
                condition, then, orelse = expr.operands
                operands[1] = then, self._narrow_domains(domains, condition, holds=True)
                operands[2] = orelse, self._narrow_domains(domains, condition, holds=False)
            pending += reversed(operands)

    def _make_access_region(self, buffer: Buffer, indices: Sequence[Expr]) -> Region:
        return make_point_region(
            buffer, [substitute_variables(index, self._values) for index in indices] if self._values else indices
        )

    def _record_pointer(self, pointer: Expr, mask: int) -> None:
        accesses = {_READ: self.reads, _WRITE: self.writes, _READ | _WRITE: self.opaque}.get(mask)
        buffer = next((buffer for buffer in self._buffers if buffer.data is pointer), None)
        if accesses is not None and buffer is not None:
            self._record_region(accesses, make_full_region(buffer), {})

    def _record_region(self, accesses: dict[Buffer, list[_Extent]], region: Region, domains: _Domains) -> None:
        buffer, box = region.buffer, [self._evaluate_range(bounds, domains) for bounds in region.ranges]
        while source := self._matches.get(buffer):
            inner = self._make_region(buffer, box).ranges
            outer = len(source.ranges) - len(inner)
            shifted = [Range(add(a.min, b.min), b.extent) for a, b in zip(source.ranges[outer:], inner, strict=False)]
            buffer, box = source.buffer, [*source.ranges[:outer], *shifted]
        if buffer not in self._ignored:
            accesses[buffer] = (
                [*map(self._union_extents, accesses[buffer], box, strict=False)] if buffer in accesses else box
            )

    def _evaluate_range(self, bounds: Range, domains: _Domains) -> _Extent:
        if not any(node in domains if isinstance(node, Var) else _has_lanes(node) for node in walk_expr(*bounds)):
            return bounds
        return evaluate_set(bounds.min if get_const_int(bounds.extent) == 1 else bounds, domains, self._analyzer)

    def _union_extents(self, a: _Extent, b: _Extent) -> _Extent:
        return (
            a
            if type(a) is type(b) and a == b
            else union_sets((self._to_int_set(a), self._to_int_set(b)), self._analyzer)
        )

    def _to_int_set(self, values: _Extent) -> IntSet:
        return convert_range_to_set(values, self._analyzer) if isinstance(values, Range) else values

    def _make_region(self, buffer: Buffer, box: Sequence[_Extent]) -> Region:
        ranges = [
            bounds if isinstance(bounds, Range) else compute_cover_range(bounds, full_range, self._analyzer)
            for bounds, full_range in zip(box, make_full_region(buffer).ranges, strict=False)
        ]
        return Region(buffer, tuple(ranges))

    def _narrow_domains(self, domains: _Domains, condition: Expr, holds: bool) -> _Domains:
        """Return `domains` narrowed by the constraints of `condition == holds` that bound exactly one loop variable."""
        narrowed, analyzer = dict(domains), self._analyzer
        for constraint in analyzer.to_constraints(condition, holds) if domains else ():
            if not isinstance(constraint, Polynomial):
                continue
            bounded = [var for var in constraint.get_variables() if var in domains]
            factor = constraint.terms.get((bounded[0],)) if len(bounded) == 1 else None
            if factor is None:
                continue
            var = bounded[0]
            rest = constraint - make_atom_polynomial(var) * factor
            if var not in rest.get_variables():
                limit = analyzer.floordiv(rest, analyzer.to_polynomial(abs(factor)))
                half_line = IntSet(-limit, None) if factor > 0 else IntSet(None, limit)
                narrowed[var] = intersect_sets(self._to_int_set(narrowed[var]), half_line, analyzer)
        return narrowed


def _has_lanes(expr: Expr) -> bool:
    return isinstance(expr, Call) and expr.op in ("Ramp", "Broadcast")
