"""Decomposes a copy region into its loops and its single store."""

from dataclasses import dataclass, field

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.expr import Expr, Range, Var, is_known, substitute_variables
from ir_lsp.arith.ops import get_const_int, make_range_from_extent
from ir_lsp.arith.printer import format_expr
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import RelatedLocation, quote_string
from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.ir import tir
from ir_lsp.ir.annotations import get_key_origin
from ir_lsp.ir.walk import contains_load
from ir_lsp.passes.copy.pipeline import Pipeline
from ir_lsp.passes.copy.region import CopyRegion, needs_lowering
from ir_lsp.source.span import Span
from ir_lsp.syntax.lexer import tokenize

_MOVE_OUT_HELP = "move it out of the region"
_PADDING_HELP = "to fill what is skipped, store T.if_then_else(condition, load, padding); or shorten the loop"
_STATEMENT_DESCRIPTIONS: dict[type[tir.Stmt], tuple[str, str]] = {  # the noun phrase and the help text
    tir.If: ("an if", _PADDING_HELP),
    tir.While: ("a while loop", "use a for loop"),
    tir.Bind: ("the binding of a name", "write the value where it is used, or bind it before the region"),
    tir.Declare: ("a declaration", "declare it before the region; write a value where it is used"),
    tir.Attr: ("another attribute", "put it around the pragma"),
    tir.Assert: ("an assertion", _MOVE_OUT_HELP),
    tir.Evaluate: ("a call", _MOVE_OUT_HELP),
    tir.Jump: ("a jump", _MOVE_OUT_HELP),
    tir.Store: ("a store", "give each copy a region of its own"),
    tir.For: ("a loop", "give each copy a region of its own"),
    tir.Block: ("a block", "give each copy a region of its own"),
}


@dataclass(slots=True)
class LoopNest:
    """`find_store` sets `loops`, `axes` and `is_lowered`. It may raise `DiagnosticError` or `UnknownResultError`."""

    region: CopyRegion
    pipeline: Pipeline
    loops: list[tir.For] = field(default_factory=list)
    axes: dict[Var, Expr] = field(default_factory=dict)  # the block axes in terms of loop variables
    is_lowered: bool = False

    @property
    def variables(self) -> list[Var]:
        return [loop.var for loop in self.loops]

    def substitute_axes(self, expr: Expr) -> Expr:
        return substitute_variables(expr, self.axes) if self.axes else expr

    def collect_ranges(self) -> dict[Var, Range]:
        """Return the ranges of the loop variables of the region, and of the enclosing loops and threads."""
        ranges: dict[Var, Range] = {}
        for stmt in (*self.region.context, *self.loops):
            if isinstance(stmt, tir.For):
                ranges[stmt.var] = stmt.domain
            elif isinstance(stmt, tir.Attr) and stmt.thread and isinstance(stmt.node, Var):
                ranges[stmt.node] = make_range_from_extent(stmt.value)
        return ranges

    def collect_outer_bindings(self) -> dict[Var, Expr]:
        """Return the values of the enclosing bindings and block axes, which a simplifier can substitute."""
        values: dict[Var, Expr] = {}
        for stmt in self.region.context:
            if isinstance(stmt, tir.Bind):
                values[stmt.var] = substitute_variables(stmt.value, values)
            elif isinstance(stmt, tir.Block):
                values |= {axis.var: substitute_variables(axis.binding, values) for axis in stmt.axes}
        return values

    def find_store(self) -> tir.Store:
        pragma_stmt = self.region.pragma_stmt
        self.is_lowered = self.pipeline.lowers_blocks or needs_lowering(self.region)
        stmt = (
            self._require_single_statement(pragma_stmt.body, pragma_stmt.origin)
            if isinstance(pragma_stmt, tir.Attr)
            else pragma_stmt
        )
        while isinstance(stmt, tir.For | tir.Block):
            self._reject_inner_pragmas(stmt)
            if isinstance(stmt, tir.For):
                self._enter_loop(stmt)
            else:
                self._enter_block(stmt)
            stmt = self._require_single_statement(stmt.body, stmt.origin)
        if not isinstance(stmt, tir.Store):
            raise self._make_statement_error(stmt)
        return stmt

    def _make_structure_error(
        self, span: Span | None, description: str, help_: str, *locations: RelatedLocation
    ) -> DiagnosticError:
        summary = f"a copy region holds only nested loops around one store, but this one has {description}"
        return self.region.make_error(rules.COPY_NOT_ONE_STORE, span, summary, help_, *locations)

    def _require_single_statement(self, body: tir.Body, parent_span: Span | None) -> tir.Stmt:
        body = tuple(stmt for stmt in body if not (isinstance(stmt, tir.Evaluate) and _is_zero(stmt.value)))
        if any(isinstance(stmt, tir.UnknownStmt) for stmt in body):
            raise UnknownResultError
        if not body:
            raise self._make_structure_error(
                parent_span, "no store", "a statement T.attr marks what follows it, to the end of its suite"
            )
        if len(body) == 1:
            return body[0]
        first, second = body[:2]
        if not isinstance(first, tir.Store | tir.For | tir.Block):
            raise self._make_statement_error(first)
        noun, help_ = _STATEMENT_DESCRIPTIONS[type(second)]
        description = noun.replace("a ", "a second ") if type(first) is type(second) else f"{noun} after the copy"
        if body == getattr(self.region.pragma_stmt, "body", None) and _is_statement_form(self.region):
            help_ = "as a statement, T.attr marks all the rest of its suite: write `with T.attr(...):` around one copy"
        raise self._make_structure_error(
            second.origin, description, help_, RelatedLocation(first.origin, "Statement", "", "the first copy")
        )

    def _make_statement_error(self, stmt: tir.Stmt) -> DiagnosticError | UnknownResultError:
        if self.pipeline.simplifies and isinstance(stmt, tir.Bind) and not contains_load(stmt.value):
            return UnknownResultError()
        if self.pipeline.simplifies and isinstance(stmt, tir.If) and self.may_fold_condition(stmt.condition):
            return UnknownResultError()
        return self._make_structure_error(stmt.origin, *_STATEMENT_DESCRIPTIONS[type(stmt)])

    def may_fold_condition(self, condition: Expr) -> bool:
        """Return whether a simplifier may reduce `condition` to a constant, given the loop ranges."""
        ranges, resolved = (
            self.collect_ranges(),
            substitute_variables(self.substitute_axes(condition), self.collect_outer_bindings()),
        )
        ends = [end for domain in ranges.values() for end in domain]
        return not is_known(resolved, *ends) or Analyzer(ranges).evaluate_condition(resolved) is not None

    def _reject_inner_pragmas(self, stmt: tir.For | tir.Block) -> None:
        """Lowering turns each pragma annotation into an attribute, nested in the order of the keys."""
        for key in stmt.annotations if self.is_lowered else ():
            if key.startswith(tir.PRAGMA_PREFIX) and (stmt is not self.region.pragma_stmt or key > self.region.key):
                span = get_key_origin(stmt.annotations, key) or stmt.origin
                raise self._make_structure_error(
                    span, f"{quote_string(key)}, which is lowered to another attribute", _MOVE_OUT_HELP
                )

    def _enter_loop(self, loop: tir.For) -> None:
        start = self.substitute_axes(loop.domain.min)
        if self.is_lowered and loop.kind is tir.LoopKind.THREAD_BINDING:
            description = f"loop {loop.var.name} bound to a thread, which is lowered to another attribute"
            raise self._make_structure_error(loop.origin, description, "put the pragma inside that loop")
        if self.is_lowered and get_const_int(loop.domain.extent) == 1 and not loop.annotations:
            self.axes[loop.var] = start  # lowering removes such a loop
            return
        if get_const_int(start) != 0:
            if not is_known(start) or (self.pipeline.simplifies and Analyzer().can_prove_equal(start, 0)):
                raise UnknownResultError
            name, extent = loop.var.name, format_expr(Analyzer().simplify_expr(loop.domain.extent))
            summary = f"the loops of a copy must start at 0, but {name} starts at {format_expr(start)}"
            help_ = f"loop over range({extent}), and write {name} + {format_expr(start)} in place of {name}"
            raise self.region.make_error(rules.COPY_LOOP_START, loop.origin, summary, help_)
        self.loops.append(loop)

    def _enter_block(self, block: tir.Block) -> None:
        if block.allocations:
            buffer = block.allocations[0]
            raise self._make_structure_error(
                buffer.origin, f"the allocation of {buffer.name}", "allocate it outside the region"
            )
        if block.init:
            raise self._make_structure_error(block.init[0].origin, "a T.init", _MOVE_OUT_HELP)
        if block.predicate is not None and get_const_int(block.predicate) != 1:
            if not is_known(block.predicate) or (self.pipeline.simplifies and self.may_fold_condition(block.predicate)):
                raise UnknownResultError
            description = f"T.where({format_expr(block.predicate)}), which is lowered to an if"
            raise self._make_structure_error(block.predicate.origin or block.origin, description, _PADDING_HELP)
        if block.matches:
            raise UnknownResultError
        self.axes |= {axis.var: self.substitute_axes(axis.binding) for axis in block.axes}


def _is_zero(value: Expr) -> bool:
    """TVM drops `T.evaluate(0)` from a sequence."""
    if not value.operands and not is_known(value):
        raise UnknownResultError
    return get_const_int(value) == 0


def _is_statement_form(region: CopyRegion) -> bool:
    return isinstance(region.pragma_stmt, tir.Attr) and tokenize(region.span.line.text)[0][1] != "with"
