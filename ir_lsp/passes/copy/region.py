"""Finds the regions of a function that a copy pragma marks."""

from collections.abc import Iterator
from typing import NamedTuple

from ir_lsp.diagnostics.diagnostic import Diagnostic, Fix, RelatedLocation, quote_string
from ir_lsp.diagnostics.errors import DiagnosticError
from ir_lsp.diagnostics.rule import Rule
from ir_lsp.ir import tir
from ir_lsp.ir.annotations import get_key_origin
from ir_lsp.ir.walk import get_children, walk_statements
from ir_lsp.passes.copy.pipeline import Pipeline
from ir_lsp.passes.string_literals import find_string_literal
from ir_lsp.source.span import Span


class CopyRegion(NamedTuple):
    key: str
    span: Span  # the literal of the key if there is one, otherwise the statement
    pragma_stmt: tir.Attr | tir.For | tir.Block
    context: tuple[tir.Stmt, ...]  # the enclosing statements and the preceding bindings

    @property
    def pragma_location(self) -> RelatedLocation:
        return RelatedLocation(self.span, "Pragma", quote_string(self.key), "marks the copy region")

    def make_error(
        self,
        rule: Rule,
        span: Span | None,
        summary: str,
        help_: str,
        *locations: RelatedLocation,
        fix: Fix | None = None,
    ) -> DiagnosticError:
        pragma = self.pragma_location
        detail = (
            t"InjectCopyIntrin turns what {pragma} marks into one transfer, and stops at anything but nested loops "
            t"from 0 around one store of a load, which may be cast or padded."
        )
        return DiagnosticError(Diagnostic(rule, span or self.span, summary, detail, [pragma, *locations], help_, fix))

    def make_warning(self, rule: Rule, span: Span | None, summary: str, help_: str) -> Diagnostic:
        pragma = self.pragma_location
        detail = (
            t"InjectCopyIntrin accepts what {pragma} marks, but removes the loops and leaves their variable undefined."
        )
        return Diagnostic(rule, span or self.span, summary, detail, help=help_)


def find_copy_regions(function: tir.PrimFunc, pipeline: Pipeline) -> Iterator[CopyRegion]:
    pending: list[tuple[tir.Body, tuple[tir.Stmt, ...]]] = [(function.body, ())]
    for body, context in pending:
        for stmt in body:
            if isinstance(stmt, tir.Attr | tir.For | tir.Block):
                yield from _get_marked_regions(stmt, pipeline, context)
            if isinstance(stmt, tir.Bind):
                context += (stmt,)
            elif inner := get_children(stmt):
                pending.append((inner, (*context, stmt)))


def _get_marked_regions(
    stmt: tir.Attr | tir.For | tir.Block, pipeline: Pipeline, context: tuple[tir.Stmt, ...]
) -> Iterator[CopyRegion]:
    for key in [stmt.key] if isinstance(stmt, tir.Attr) else stmt.annotations:
        if key in pipeline.pragmas and stmt.origin is not None:
            key_span = (
                find_string_literal(stmt.origin, key)
                if isinstance(stmt, tir.Attr)
                else get_key_origin(stmt.annotations, key)
            )
            yield CopyRegion(key, key_span or stmt.origin, stmt, context)


def needs_lowering(region: CopyRegion) -> bool:
    """Return whether `region` has a block or is marked by an annotation, so that `LowerOpaqueBlock` must run first."""
    pragma_stmt = region.pragma_stmt
    return not isinstance(pragma_stmt, tir.Attr) or any(
        isinstance(stmt, tir.Block) for stmt in walk_statements(pragma_stmt.body)
    )
