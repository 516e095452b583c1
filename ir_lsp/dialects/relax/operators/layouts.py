"""Layouts such as `NHWC` and `NCHW16c`: an uppercase letter is a primal axis, and `16c` splits `C` by 16."""

import re
from functools import lru_cache
from typing import NamedTuple

from ir_lsp.arith.expr import Expr
from ir_lsp.arith.ops import ceildiv, mul
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import quote_string
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.diagnostics.formatting import format_list
from ir_lsp.dialects.relax.operators.call import OperatorCall
from ir_lsp.dialects.relax.operators.checks import require_literal, require_rank
from ir_lsp.dialects.relax.operators.operands import Tensor
from ir_lsp.ir.relax_dimensions import make_dimension, simplify_dimension
from ir_lsp.ir.relax_types import Shape

SPATIAL_AXES = {1: "W", 2: "HW", 3: "DHW"}
_AXIS_PATTERN = r"[A-Z]|[1-9][0-9]{0,8}[a-z]"

type AxisSizes = dict[str, Expr]  # the unsplit size of each primal axis


class Layout(NamedTuple):
    text: str
    axes: tuple[str, ...]
    factors: dict[str, int]  # the split factor of each primal axis that has one

    def get_axis_sizes(self, call: OperatorCall, tensor: Tensor) -> AxisSizes | None:
        """Check `tensor` against the layout, and return its axis sizes. Return None if its type has no dimensions."""
        if tensor.ndim != len(self.axes):
            require_rank(call, tensor, len(self.axes), f"for the layout {quote_string(self.text)}")
        if tensor.shape is None:
            return None
        sizes = dict(zip(self.axes, tensor.shape, strict=True))
        for primal_axis, factor in self.factors.items():
            extent = tensor.get_extent(self.axes.index(f"{factor}{primal_axis.lower()}"))
            require_literal(
                call, extent, f"{factor} along that axis for the layout {quote_string(self.text)}", factor.__eq__
            )
            sizes[primal_axis] = simplify_dimension(mul(sizes[primal_axis], factor))
        return sizes

    def make_shape(self, sizes: AxisSizes) -> Shape:
        return tuple(
            simplify_dimension(ceildiv(sizes[axis], self.factors[axis]) if axis in self.factors else sizes[axis])
            if axis.isupper()
            else make_dimension(int(axis[:-1]))
            for axis in self.axes
        )


def read_layout(call: OperatorCall, parameter: str, expected_axes: str, default: Layout | None = None) -> Layout:
    if default is not None and call.attributes.is_omitted(parameter):
        call.attributes.values[parameter] = default.text
        return default
    text = call.attributes.read_string(parameter)
    layout = _parse_layout(text)
    primal_axes = [axis for axis in layout.axes if axis.isupper()] if layout else []
    if "[" in text or len(set(primal_axes)) < len(primal_axes):
        raise UnknownResultError  # packed or repeated axes
    if layout is None or set(primal_axes) != set(expected_axes):
        example = f"{expected_axes}4{expected_axes[1].lower()}"
        requirement = f"the axes {format_list(expected_axes)} in any order, optionally split as in {example}"
        summary = f"the {parameter} of {call.name} must have {requirement}, but it is {quote_string(text)}"
        call.reporter.raise_error(rules.RELAX_LAYOUT, summary, at=call.origin.get_argument_span(parameter))
    return layout


@lru_cache(maxsize=256)
def _parse_layout(text: str) -> Layout | None:
    axes = tuple(re.findall(_AXIS_PATTERN, text))
    splits = [axis for axis in axes if axis.islower()]
    factors = {axis[-1].upper(): int(axis[:-1]) for axis in splits}
    is_valid = "".join(axes) == text.rstrip("0123456789") and len(factors) == len(splits) and set(factors) <= set(axes)
    return Layout(text, axes, factors) if is_valid else None
