"""Convolution and pooling: a window that slides over one to three axes."""

from functools import partial
from typing import NamedTuple

from ir_lsp.arith.expr import Expr
from ir_lsp.arith.ops import add, ceildiv, floordiv, minimum, mul, sub
from ir_lsp.diagnostics.formatting import format_list
from ir_lsp.dialects.relax.operators import feature_gates
from ir_lsp.dialects.relax.operators.call import OperatorCall, TypeRule
from ir_lsp.dialects.relax.operators.checks import (
    infer_binary_device,
    infer_binary_dtype,
    require_divisible,
    require_equal,
    warn_if_negative,
)
from ir_lsp.dialects.relax.operators.layouts import SPATIAL_AXES, read_layout
from ir_lsp.dialects.relax.operators.operands import Extent, Tensor
from ir_lsp.ir.relax_dimensions import can_prove, is_one, make_unknown_dimension, simplify_dimension
from ir_lsp.ir.relax_printer import format_dimension
from ir_lsp.ir.relax_types import Shape, TensorType, Type


class _WindowAxis(NamedTuple):
    """The stride, dilation and padding of a window along one spatial axis."""

    axis: str
    stride: Expr
    dilation: Expr
    pad_before: Expr
    pad_after: Expr

    def get_dilated_size(self, kernel: Expr) -> Expr:
        return add(mul(self.dilation, sub(kernel, 1)), 1)

    def compute_output_size(
        self, call: OperatorCall, data: Tensor, length: Expr, kernel: Expr, ceil_mode: bool = False
    ) -> Expr:
        max_offset = sub(add(length, add(self.pad_before, self.pad_after)), self.get_dilated_size(kernel))
        count = simplify_dimension(add((ceildiv if ceil_mode else floordiv)(max_offset, self.stride), 1))
        extent = Extent(data, length, f"along {self.axis}")
        warn_if_negative(
            call, count, extent, lambda: f"the window spans {format_dimension(self.get_dilated_size(kernel))}"
        )
        return count


def read_repeated_sizes(call: OperatorCall, parameter: str, *counts: int) -> Shape:
    """Read one number, or a list whose length is 1 or in `counts`, and repeat it to the length `counts[-1]`."""
    count = counts[-1]
    if not call.arguments.is_known(parameter) and not call.arguments.is_sequence(parameter):
        return tuple(make_unknown_dimension() for _ in range(count))
    sizes = call.attributes.read_sizes(parameter, allow_single=True)
    if len(sizes) not in (1, *counts):
        lengths = format_list(map(str, sorted({1, *counts})), "or")
        call.attributes.raise_argument_error(parameter, f"a list of length {lengths}", f"of length {len(sizes)}")
    return call.attributes.set_sizes(parameter, sizes * (count // len(sizes)))


def _read_window_axes(call: OperatorCall, rank: int) -> list[_WindowAxis]:
    strides, dilations = read_repeated_sizes(call, "strides", rank), read_repeated_sizes(call, "dilation", rank)
    padding = read_repeated_sizes(call, "padding", rank, 2 * rank)
    return list(map(_WindowAxis, SPATIAL_AXES[rank], strides, dilations, padding[:rank], padding[rank:], strict=False))


def infer_convolution_type(rank: int, is_transposed: bool, call: OperatorCall) -> Type:
    data, weight = call.read_tensor("data"), call.read_tensor("weight")
    window_axes, groups = _read_window_axes(call, rank), call.attributes.read_size("groups", minimum=1)
    output_padding = read_repeated_sizes(call, "output_padding", rank) if is_transposed else ()
    layout = read_layout(call, "data_layout", "NC" + SPATIAL_AXES[rank])
    kernel_layout = read_layout(call, "kernel_layout", "OI" + SPATIAL_AXES[rank])
    out_layout = read_layout(call, "out_layout", "NC" + SPATIAL_AXES[rank], layout)
    sizes, kernel = layout.get_axis_sizes(call, data), kernel_layout.get_axis_sizes(call, weight)
    dtype = (
        infer_binary_dtype(call, data, weight)
        if call.attributes.is_dtype_omitted("out_dtype")
        else call.attributes.read_dtype("out_dtype")
    )
    vdevice = infer_binary_device(call, data, weight)
    if sizes is None or kernel is None:
        return TensorType(None, len(out_layout.axes), dtype, vdevice)
    channels, inputs = Extent(data, sizes["C"], "channels"), Extent(weight, kernel["I"], "input channels")
    if not is_transposed and not is_one(groups):
        inputs = Extent(weight, mul(kernel["I"], groups), f"input channels over {format_dimension(groups)} groups")
    layouts = f"in the layouts {layout.text} and {kernel_layout.text}"
    require_equal(call, f"a weight with as many input channels as the data has, {layouts}", channels, inputs)
    require_divisible(
        call, inputs if is_transposed else Extent(weight, kernel["O"], "output channels"), groups, "groups"
    )
    result = {"N": sizes["N"], "C": mul(kernel["O"], groups) if is_transposed else kernel["O"]}
    for index, window_axis in enumerate(window_axes):
        length, width = sizes[window_axis.axis], kernel[window_axis.axis]
        if not is_transposed:
            result[window_axis.axis] = window_axis.compute_output_size(call, data, length, width)
            continue
        if can_prove(output_padding[index], ">=", window_axis.stride):
            requirement = f"less than the stride along {window_axis.axis}, {format_dimension(window_axis.stride)}"
            call.attributes.raise_argument_error("output_padding", requirement, format_dimension(output_padding[index]))
        unpadded_size = add(mul(sub(length, 1), window_axis.stride), window_axis.get_dilated_size(width))
        result[window_axis.axis] = add(
            sub(unpadded_size, add(window_axis.pad_before, window_axis.pad_after)), output_padding[index]
        )
    return TensorType(out_layout.make_shape(result), len(out_layout.axes), dtype, vdevice)


def infer_pool_type(rank: int, call: OperatorCall) -> Type:
    data, window, window_axes = (
        call.read_tensor("data"),
        read_repeated_sizes(call, "pool_size", rank),
        _read_window_axes(call, rank),
    )
    layout = read_layout(call, "layout", "NC" + SPATIAL_AXES[rank])
    out_layout = read_layout(call, "out_layout", "NC" + SPATIAL_AXES[rank], layout)
    sizes = layout.get_axis_sizes(call, data)
    if sizes is None:
        return data.with_rank(len(out_layout.axes))
    for window_axis, width in zip(window_axes, window, strict=True):
        sizes[window_axis.axis] = _compute_pooled_size(call, data, window_axis, sizes[window_axis.axis], width)
    return data.with_shape(out_layout.make_shape(sizes))


def _compute_pooled_size(call: OperatorCall, data: Tensor, window_axis: _WindowAxis, length: Expr, width: Expr) -> Expr:
    if not call.arguments.is_known("ceil_mode"):
        return make_unknown_dimension()
    ceil_mode = call.attributes.read_bool("ceil_mode")
    count = window_axis.compute_output_size(call, data, length, width, ceil_mode)
    if not ceil_mode or call.release.cannot_support(feature_gates.POOL_DROPS_EMPTY_WINDOW):
        return count
    # The last window is dropped if it would start after the end of the data.
    last_start, end = mul(sub(count, 1), window_axis.stride), add(length, window_axis.pad_before)
    if can_prove(last_start, "<", end):
        return count
    if not call.release.supports(feature_gates.POOL_DROPS_EMPTY_WINDOW) or can_prove(window_axis.stride, "<", 0):
        return make_unknown_dimension()
    return sub(count, 1) if can_prove(last_start, ">=", end) else minimum(count, ceildiv(end, window_axis.stride))


def infer_adaptive_pool_type(rank: int, call: OperatorCall) -> Type:
    data = call.read_tensor("data")
    target = None if call.attributes.is_omitted("output_size") else read_repeated_sizes(call, "output_size", rank)
    layout = read_layout(call, "layout", "NC" + SPATIAL_AXES[rank])
    out_layout = read_layout(call, "out_layout", "NC" + SPATIAL_AXES[rank], layout)
    sizes = layout.get_axis_sizes(call, data)
    if sizes is None:
        is_unchanged = data.type.shape_variable is not None and target is None and layout == out_layout
        return data.type if is_unchanged else data.with_rank(len(out_layout.axes))
    return data.with_shape(out_layout.make_shape(sizes | dict(zip(SPATIAL_AXES[rank], target or (), strict=False))))


TYPE_RULES: dict[str, TypeRule] = {
    name: rule
    for rank in SPATIAL_AXES
    for name, rule in (
        (f"nn.conv{rank}d", partial(infer_convolution_type, rank, False)),
        (f"nn.conv{rank}d_transpose", partial(infer_convolution_type, rank, True)),
        (f"nn.avg_pool{rank}d", partial(infer_pool_type, rank)),
        (f"nn.max_pool{rank}d", partial(infer_pool_type, rank)),
        (f"nn.adaptive_avg_pool{rank}d", partial(infer_adaptive_pool_type, rank)),
    )
}
