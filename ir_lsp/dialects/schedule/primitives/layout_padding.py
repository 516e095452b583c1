"""Generation of the statements that fill the padding that `transform_layout` adds to a buffer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.expr import Call, Expr, Var, collect_variables, substitute_variables
from ir_lsp.arith.ops import get_const_int, logical_not, make_binary_op, make_range_from_extent
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.dialects.schedule.index_map import IndexMap, Inverse
from ir_lsp.dialects.schedule.rewriting.node_builders import (
    copy_var,
    make_load,
    make_spatial_axes,
    wrap_in_serial_loops,
)
from ir_lsp.dialects.schedule.step import Step
from ir_lsp.ir.regions import make_point_region
from ir_lsp.ir.rewrite import map_bodies, rewrite_statements, substitute_body
from ir_lsp.ir.tir import Axis, AxisKind, Bind, Block, Body, Buffer, Evaluate, For, LoopKind, Stmt, Store
from ir_lsp.ir.walk import collect_stores, get_children


class _WriteInfo(NamedTuple):
    store: Store
    block: Block | None
    loops: Sequence[For]  # from the outermost to the innermost loop on which the indices depend
    indices: Sequence[Expr]  # in terms of the loop variables


@dataclass(frozen=True, slots=True)
class PaddingPlanner:
    step: Step
    old: Buffer
    new: Buffer
    inverse: Inverse
    pad_value: IndexMap

    def apply_padding(self, scope: Block) -> Block:
        """Return `scope` with the padding of `new` defined.

        If `scope` does not write the buffer, the padding is assumed with `T.assume`. A row-major writer is extended to
        store it. Otherwise a new block fills it after the last writer.
        """
        if len(self.pad_value.inputs) != len(self.inverse.map.inputs):
            raise UnknownResultError
        writes = list(self._collect_writes(scope.body, None, [], {}))
        if not writes:
            return replace(scope, body=(self._make_assumption_nest(), *scope.body))
        replacements: dict[Stmt, Body] = {
            write.loops[0]: (self._rewrite_writer_nest(write),) for write in writes if self._is_row_major_write(write)
        }
        if not replacements:
            last = writes[-1].loops[0] if writes[-1].loops else writes[-1].block
            if last is None:
                raise UnknownResultError
            replacements[last] = last, self._make_fill_nest()

        def visit_body(body: Body) -> Body:
            return tuple(new for stmt in body for new in replacements.get(stmt) or (map_bodies(stmt, visit_body),))

        return replace(scope, body=visit_body(scope.body))

    def _collect_writes(
        self, body: Body, block: Block | None, loops: list[For], values: dict[Var, Expr]
    ) -> Iterator[_WriteInfo]:
        for stmt in body:
            if isinstance(stmt, Bind):
                values[stmt.var] = substitute_variables(stmt.value, values)
            elif isinstance(stmt, Block):
                values |= {axis.var: substitute_variables(axis.binding, values) for axis in stmt.axes}
            elif isinstance(stmt, Store) and stmt.buffer is self.old:
                indices = [substitute_variables(index, values) for index in stmt.indices]
                depths = [depth for depth, loop in enumerate(loops) if loop.var in collect_variables(*indices)]
                yield _WriteInfo(stmt, block, loops[depths[0] : depths[-1] + 1] if depths else (), indices)
            inner = [*loops, stmt] if isinstance(stmt, For) else loops
            yield from self._collect_writes(
                get_children(stmt), stmt if isinstance(stmt, Block) else block, inner, values
            )

    def _is_row_major_write(self, write: _WriteInfo) -> bool:
        if not write.loops or [loop.var for loop in write.loops] != write.indices:
            return False
        return all(
            loop.kind is LoopKind.SERIAL and get_const_int(loop.domain.min) == 0 and loop.domain.extent == size
            for loop, size in zip(write.loops, self.old.shape or (), strict=True)
        ) and all(
            store.buffer is self.old and store.indices == write.store.indices
            for store in collect_stores(write.loops[-1].body)
        )

    def _make_axes(self) -> list[Axis]:
        """Return one spatial axis for each dimension of `new`, bound to a new loop variable."""
        loops = [copy_var(self.step, var) for var in self.inverse.map.inputs]
        axis_vars = [Var(f"v_{var.name}", var.dtype, self.step.span) for var in loops]
        return make_spatial_axes(self.step, axis_vars, map(make_range_from_extent, self.new.shape or ()), loops)

    def _wrap_in_loops(self, axes: Sequence[Axis], body: Body) -> Stmt:
        domains = {axis.binding: axis.domain for axis in axes if isinstance(axis.binding, Var)}
        return wrap_in_serial_loops(self.step, domains, *body)

    def _make_padding_predicate(self, indices: Sequence[Expr]) -> Expr:
        inputs = self.inverse.map.inputs
        analyzer = Analyzer(dict(zip(inputs, map(make_range_from_extent, self.new.shape or ()), strict=True)))
        return substitute_variables(
            analyzer.simplify_expr(self.inverse.padding), dict(zip(inputs, indices, strict=True))
        )

    def _make_pad_value(self, indices: Sequence[Expr]) -> Expr:
        return substitute_variables(self.pad_value.outputs[0], dict(zip(self.pad_value.inputs, indices, strict=True)))

    def _make_assumption_nest(self) -> Stmt:
        axes, span = self._make_axes(), self.step.span
        indices = [axis.var for axis in axes]
        is_filled = make_binary_op("==", make_load(self.new, indices), self._make_pad_value(indices))
        condition = make_binary_op("or", logical_not(self._make_padding_predicate(indices)), is_filled)
        assumption = Evaluate(span, Call("assume", (condition,), "bool"))
        name, reads = f"buffer_{self.new.name}_assumptions", (make_point_region(self.new, indices),)
        return self._wrap_in_loops(axes, (Block(span, name, tuple(axes), (assumption,), reads, ()),))

    def _make_fill_nest(self) -> Stmt:
        axes, span = self._make_axes(), self.step.span
        indices = tuple(axis.var for axis in axes)
        body = (Store(span, self.new, indices, self._make_pad_value(indices)),)
        writes = (make_point_region(self.new, indices),)
        predicate = self._make_padding_predicate([axis.binding for axis in axes])
        block = Block(span, f"buffer_{self.new.name}_padding", tuple(axes), body, (), writes, predicate=predicate)
        return self._wrap_in_loops(axes, (block,))

    def _rewrite_writer_nest(self, write: _WriteInfo) -> Stmt:
        """Return the nest of `write` with loops and axes over the new shape, storing the pad value in the padding."""
        block, old_indices, axes = write.block, write.store.indices, self._make_axes()
        spatial_vars = [axis.var for axis in block.axes if axis.kind is AxisKind.SPATIAL] if block else []
        if block is None or not all(index in spatial_vars for index in old_indices):
            raise UnknownResultError
        axis_vars: list[Expr] = [axis.var for axis in block.axes]
        start, end = axis_vars.index(old_indices[0]), axis_vars.index(old_indices[0]) + len(old_indices)
        if tuple(axis_vars[start:end]) != old_indices:
            raise UnknownResultError
        indices = tuple(axis.var for axis in axes)
        old_axis_values = self.inverse.map.map_indices(indices)
        old_loop_values = self.inverse.map.map_indices([axis.binding for axis in axes])
        values = dict(zip((axis.var for axis in block.axes[start:end]), old_axis_values, strict=True))
        values.update(zip((loop.var for loop in write.loops), old_loop_values, strict=True))

        def rewrite_stmt(stmt: Stmt) -> Stmt:
            if isinstance(stmt, Store):
                choice = self._make_padding_predicate(indices), self._make_pad_value(indices), stmt.value
                return Store(stmt.origin, self.new, indices, Call("if_then_else", choice, self.new.dtype))
            if isinstance(stmt, Block) and stmt.identity is block.identity:
                return replace(stmt, axes=(*stmt.axes[:start], *axes, *stmt.axes[end:]))
            return stmt

        return self._wrap_in_loops(
            axes, rewrite_statements(substitute_body(write.loops[-1].body, values), rewrite_stmt)
        )
