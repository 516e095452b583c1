"""The hover data of a valid copy region: the arguments that `InjectCopyIntrin` passes to its callback."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.expr import Expr
from ir_lsp.arith.polynomial import ONE, ZERO, Polynomial
from ir_lsp.arith.printer import format_expr
from ir_lsp.diagnostics.formatting import format_tuple
from ir_lsp.ir.tir import For
from ir_lsp.passes.copy.clip_bounds import Bound
from ir_lsp.passes.copy.linear_access import StridedAccess


@dataclass(slots=True, eq=False)
class Transfer:
    loops: Sequence[For]
    source: StridedAccess
    destination: StridedAccess
    bounds: Sequence[Bound]
    padding: Expr | None

    def describe_for_hover(self) -> str:
        analyzer, source, destination = Analyzer(), self.source, self.destination
        shape = [analyzer.to_polynomial(loop.domain.extent) for loop in self.loops]
        pad_before = [self._compute_padding_width(loop, analyzer, is_lower=True) for loop in self.loops]
        pad_after = [self._compute_padding_width(loop, analyzer, is_lower=False) for loop in self.loops]
        source_shape = [size - low - high for size, low, high in zip(shape, pad_before, pad_after, strict=True)]
        padding_offset = sum((low * stride for low, stride in zip(pad_before, source.strides, strict=True)), ZERO)
        source_dtype, destination_dtype = source.buffer.dtype, destination.buffer.dtype
        cast = (
            f", cast from {source_dtype} to {destination_dtype}"
            if source_dtype and destination_dtype and source_dtype != destination_dtype
            else ""
        )
        widths = f"before {_format_polynomials(pad_before)}, after {_format_polynomials(pad_after)}"
        padding = self.padding and f"{widths}, with {format_expr(self.padding)}"
        return "\n".join(
            [
                f"copy {source.buffer.name} to {destination.buffer.name}{cast}",
                f"source:      {_format_access(source._replace(offset=source.offset + padding_offset), source_shape)}",
                f"destination: {_format_access(destination, shape)}",
                f"padding:     {padding or 'none'}",
            ]
        )

    def _compute_padding_width(self, loop: For, analyzer: Analyzer, is_lower: bool) -> Polynomial:
        last, width = analyzer.to_polynomial(loop.domain.extent) - 1, ZERO
        for bound in self.bounds:
            if bound.var is loop.var and bound.is_lower == is_lower:
                width = analyzer.compute_extremum("max", bound.end if is_lower else last - bound.end, width)
        return width


def _format_access(access: StridedAccess, shape: Sequence[Polynomial]) -> str:
    layout = f"shape {_format_polynomials(shape or [ONE])}, strides {_format_polynomials(access.strides or [ONE])}"
    return f"{access.buffer.name}, {layout}, offset {access.offset!r}"


def _format_polynomials(polynomials: Iterable[Polynomial]) -> str:
    return format_tuple(map(repr, polynomials))
