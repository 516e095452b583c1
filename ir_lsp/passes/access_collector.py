"""Collects the memory accesses and blocks of a function, each with its path condition."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from ir_lsp.arith.conditions import CONDITIONALS, flatten_logical_chain
from ir_lsp.arith.expr import LOGICAL, Binary, Call, Expr, IntImm, Range, Var
from ir_lsp.arith.ops import get_const_int
from ir_lsp.ir import tir
from ir_lsp.ir.tir import Block, Body, Buffer, Load, LoopKind, PrimFunc
from ir_lsp.ir.walk import walk_statements
from ir_lsp.passes.path_condition import Definitions, Loop, PathCondition
from ir_lsp.source.span import Span

_JUMP_CALLS = {"ret": "return", "thread_return": "return", "break_loop": "break", "continue_loop": "continue"}
_VIRTUAL_THREAD_TAGS = ("vthread", "cthread")  # nested loops bound to any other tag share one thread index


@dataclass(slots=True, eq=False)
class BlockSite:
    block: Block
    path: PathCondition  # includes the block's predicate
    parent: BlockSite | None
    is_complete: bool = True  # False if a direct statement is unknown: it may have been `T.where` or `T.init`

    @property
    def is_analyzable(self) -> bool:
        return self.is_complete and (self.parent is None or self.parent.is_analyzable)


class Access(NamedTuple):
    buffer: Buffer
    indices: tuple[Expr, ...]
    value: Expr | None  # None for a read
    origin: Span | None
    path: PathCondition
    site: BlockSite | None
    in_init: bool

    @property
    def is_analyzable(self) -> bool:
        return self.site is None or self.site.is_analyzable


class Allocation(NamedTuple):
    path: PathCondition
    site: BlockSite | None  # the allocating block; None for a `Declare` statement


@dataclass(slots=True)
class AccessSummary:
    definitions: Definitions = field(default_factory=Definitions)
    accesses: list[Access] = field(default_factory=list)  # in execution order within one iteration
    sites: list[BlockSite] = field(default_factory=list)
    allocations: dict[Buffer, Allocation] = field(default_factory=dict)
    views: set[Buffer] = field(default_factory=set)
    escaped: set[Var] = field(default_factory=set)  # data pointers that an alias or a call may write through
    extents: dict[Expr, Expr] = field(default_factory=dict)  # of the loop variables and axes that start at 0
    is_complete: bool = True
    has_barrier: bool = False
    has_concurrency: bool = False
    _accesses_by_buffer: dict[Buffer, list[Access]] = field(default_factory=dict)

    def get_accesses(self, buffer: Buffer) -> list[Access]:
        if not self._accesses_by_buffer:
            for access in self.accesses:
                self._accesses_by_buffer.setdefault(access.buffer, []).append(access)
        return self._accesses_by_buffer.get(buffer, [])

    def is_trivially_in_bounds(self, index: Expr, extent: Expr) -> bool:
        """Fast path: return True if `index` is a constant in `range(extent)` or a variable with exactly that range."""
        if type(index) is IntImm:
            return type(extent) is IntImm and 0 <= index.value < extent.value
        return not index.operands and self.covers_extent(index, extent)

    def covers_extent(self, index: Expr, extent: Expr) -> bool:
        index_extent = self.extents.get(index)
        if type(index_extent) is IntImm and type(extent) is IntImm:
            return index_extent.value == extent.value
        return index_extent is extent or (index_extent is not None and index_extent == extent)


def summarize_accesses(function: PrimFunc) -> AccessSummary:
    summary = _AccessCollector(set()).visit_function(function)
    scalars = [name for name in summary.definitions.values if isinstance(name, Buffer)]
    if not scalars:
        return summary
    stores = Counter(access.buffer for access in summary.accesses if access.value is not None)
    mutable_scalars = {
        scalar for scalar in scalars if stores[scalar] > 1 or scalar.data in summary.escaped or not summary.is_complete
    }
    return _AccessCollector(mutable_scalars).visit_function(function) if mutable_scalars else summary


class _AccessCollector:
    def __init__(self, mutable_scalars: set[Buffer]) -> None:
        """A scalar buffer that is not in `mutable_scalars` is assumed to keep the first value stored in it."""
        self._mutable_scalars = mutable_scalars
        self._summary = AccessSummary()
        self._site: BlockSite | None = None
        self._in_init = False

    def visit_function(self, function: PrimFunc) -> AccessSummary:
        self._visit_body(function.body, PathCondition(None, self._summary.definitions))
        return self._summary

    def _visit_body(self, body: Body, path: PathCondition) -> None:
        for stmt in body:
            if isinstance(stmt, tir.For):
                self._visit_loop(
                    Loop(stmt.var, stmt.domain, stmt.kind, stmt.thread, stmt.step, stmt.origin), stmt.body, path
                )
            elif isinstance(stmt, Block):
                self._visit_block(stmt, path)
            elif isinstance(stmt, tir.Store):
                self._visit_store(stmt, path)
            else:
                path = self._visit_statement(stmt, path)

    def _visit_statement(self, stmt: tir.Stmt, path: PathCondition) -> PathCondition:
        """Visit `stmt`, and return the path condition of the statements after it."""
        match stmt:
            case tir.If() | tir.While():
                self._record_reads(stmt.condition, path)
                inner = path.with_condition(stmt.condition)
                inner.may_be_skipped = isinstance(stmt, tir.While)
                self._visit_body(stmt.body, inner)
                self._visit_body(
                    stmt.orelse if isinstance(stmt, tir.If) else (), path.with_condition(stmt.condition, False)
                )
            case tir.Bind():
                self._record_reads(stmt.value, path)
                self._summary.definitions.add_definition(stmt.var, stmt.value)
            case tir.Declare(allocates=True):
                self._summary.allocations[stmt.buffer] = Allocation(path, None)
            case tir.Declare():
                self._record_view(stmt.buffer, stmt.buffer)
            case tir.Attr(node=Var() as var, thread=str()):
                domain = Range(IntImm(0, var.dtype), stmt.value)
                self._visit_loop(
                    Loop(var, domain, LoopKind.THREAD_BINDING, stmt.thread, None, stmt.origin), stmt.body, path
                )
            case tir.Attr():
                self._visit_body(stmt.body, path)
            case tir.Assert(condition=condition) | tir.Evaluate(value=Call(op="assume", operands=(condition,))):
                return path.with_condition(condition)
            case tir.Jump(keyword=keyword):
                self._record_jump(keyword, path)
            case tir.Evaluate():
                self._visit_evaluate(stmt.value, path)
            case tir.UnknownStmt():
                self._visit_unknown_statement(stmt, path)
        return path

    def _visit_unknown_statement(self, stmt: tir.UnknownStmt, path: PathCondition) -> None:
        self._summary.is_complete, self._summary.has_barrier = False, True
        path.may_be_skipped |= path.parent is None  # it may have been an assertion on the sizes
        if self._site and self._site.path is path and self._site.block.name != "root":
            self._site.is_complete = False
        for inner in walk_statements(stmt.body):
            if isinstance(inner, tir.Jump):
                self._record_jump(inner.keyword, path)

    def _visit_loop(self, loop: Loop, body: Body, path: PathCondition) -> None:
        start, extent = loop.domain
        if start.operands or extent.operands:
            self._record_reads(start, path)
            self._record_reads(extent, path)
        if type(start) is IntImm and start.value == 0:
            self._summary.extents[loop.var] = extent
        self._summary.has_concurrency |= loop.kind is not LoopKind.SERIAL
        if loop.thread and loop.thread not in _VIRTUAL_THREAD_TAGS:
            same_thread_loop = next((outer for outer in path.get_loops() if outer.thread == loop.thread), None)
            if same_thread_loop and same_thread_loop.domain == loop.domain:
                self._summary.definitions.add_definition(loop.var, same_thread_loop.var)
                return self._visit_body(body, path)
        return self._visit_body(body, path.with_loop(loop))

    def _visit_block(self, block: Block, path: PathCondition) -> None:
        summary, outer, in_init = self._summary, self._site, self._in_init
        if block.predicate:
            self._record_reads(block.predicate, path)
            path = path.with_condition(block.predicate)
        for axis in block.axes:
            if axis.binding.operands:
                self._record_reads(axis.binding, path)
            elif axis.binding in summary.extents:
                summary.extents[axis.var] = summary.extents[axis.binding]
            summary.definitions.add_definition(axis.var, axis.binding)
        site = self._site = BlockSite(block, path, outer)
        summary.sites.append(site)
        for buffer in block.allocations:
            summary.allocations[buffer] = Allocation(path, site)
        for match in block.matches:
            self._record_view(match.buffer, match.source.buffer)
        if block.init:
            self._in_init = True
            self._visit_body(block.init, path)
        self._in_init = in_init
        self._visit_body(block.body, path)
        self._site = outer

    def _record_view(self, view: Buffer, source: Buffer) -> None:
        self._summary.views.add(view)
        self._summary.escaped.add(source.data)

    def _visit_store(self, store: tir.Store, path: PathCondition) -> None:
        buffer, summary = store.buffer, self._summary
        self._record_reads(store.value, path)
        for index in store.indices:
            if index.operands:
                self._record_reads(index, path)
        summary.accesses.append(
            Access(buffer, store.indices, store.value, store.origin, path, self._site, self._in_init)
        )
        if (
            summary.allocations.get(buffer) == (path, None)
            and buffer not in self._mutable_scalars
            and _is_scalar(buffer)
        ):
            summary.definitions.add_definition(buffer, store.value)

    def _record_jump(self, keyword: str, path: PathCondition) -> None:
        if keyword == "return" and path.parent is None:
            return
        for outer in path.iter_ancestors():
            outer.may_be_skipped = True
            if outer.loop and keyword != "return":
                break

    def _visit_evaluate(self, value: Expr, path: PathCondition) -> None:
        """Visit a call statement, which may write to the buffer elements in its arguments."""
        if not isinstance(value, Call):
            return self._record_reads(value, path)
        if value.op in _JUMP_CALLS:
            self._record_jump(_JUMP_CALLS[value.op], path)
        self._summary.has_barrier |= "sync" in value.op or "barrier" in value.op
        for operand in value.operands:
            self._visit_escaping_operand(operand, path)
        return None

    def _visit_escaping_operand(self, operand: Expr, path: PathCondition) -> None:
        if isinstance(operand, Load):
            self._summary.escaped.add(operand.buffer.data)
        for inner in operand.operands if isinstance(operand, Load) else (operand,):
            self._record_reads(inner, path)

    def _record_reads(self, expr: Expr, path: PathCondition) -> None:
        pending = [expr]
        while pending:
            node = pending.pop()
            if isinstance(node, Load):
                for index in node.operands:
                    if index.operands or isinstance(index, Load):
                        self._record_reads(index, path)
                access = Access(node.buffer, node.operands, None, node.origin, path, self._site, self._in_init)
                self._summary.accesses.append(access)
            elif isinstance(node, Binary):
                if node.op in LOGICAL:
                    self._visit_logical_chain(node, path)
                else:
                    pending += (node.b, node.a)
            elif isinstance(node, Call):
                self._visit_call(node, path)
            elif isinstance(node, Var) and node.dtype in ("handle", None):
                self._summary.escaped.add(node)

    def _visit_logical_chain(self, chain: Binary, path: PathCondition) -> None:
        for part in flatten_logical_chain(chain):
            self._record_reads(part, path)
            path = path.with_condition(part, chain.op == "and")

    def _visit_call(self, call: Call, path: PathCondition) -> None:
        if call.op in CONDITIONALS and len(call.operands) == 3:
            condition, then, otherwise = call.operands
            self._record_reads(condition, path)
            self._record_reads(then, path.with_condition(condition))
            self._record_reads(otherwise, path.with_condition(condition, False))
            return
        if call.op == "Let" and isinstance(call.operands[0], Var):
            self._summary.definitions.add_definition(call.operands[0], call.operands[1])
        for operand in call.operands:
            (self._visit_escaping_operand if call.op == "address_of" else self._record_reads)(operand, path)


def _is_scalar(buffer: Buffer) -> bool:
    is_private = buffer.scope is not None and not buffer.scope.startswith("shared")
    return is_private and buffer.shape is not None and all(get_const_int(size) == 1 for size in buffer.shape)
