"""Operators that normalize a tensor along some of its axes."""

from collections.abc import Sequence

from ir_lsp.diagnostics import rules
from ir_lsp.dialects.relax.operators.call import OperatorCall, TypeRule
from ir_lsp.dialects.relax.operators.checks import (
    IEEE_FLOATS,
    check_axis,
    get_float_dtypes,
    normalize_axes,
    require_divisible,
    require_dtype,
    require_equal,
    require_rank,
    require_same_dtype,
)
from ir_lsp.dialects.relax.operators.operands import Tensor
from ir_lsp.ir.relax_types import TupleType, Type


def infer_softmax_type(call: OperatorCall) -> Type:
    data = call.read_tensor("data")
    if data.has_rank:
        require_dtype(call, data, get_float_dtypes(call))
    check_axis(call, "axis", data)
    return data.type


def infer_prelu_type(call: OperatorCall) -> Type:
    data = call.read_tensor("data")
    call.read_tensor("alpha")
    if data.has_rank:
        require_dtype(call, data, IEEE_FLOATS)
    check_axis(call, "axis", data)
    return data.type


def _check_weights(
    call: OperatorCall, parameter: str, raw_axes: Sequence[int], data: Tensor, weights: Sequence[Tensor]
) -> bool:
    """Check that each of `weights` has the sizes of `data` along `raw_axes`. Return whether TVM proves it."""
    axes = normalize_axes(call, parameter, raw_axes, data) if data.has_rank else []
    require_dtype(call, data, get_float_dtypes(call))
    for weight in weights:
        require_same_dtype(call, data, weight, strict=True)
        require_rank(call, weight, len(raw_axes), "one for each axis that is normalized", require_explicit=True)
    sized = [[weight.get_extent(axis) for axis in range(weight.ndim)] for weight in weights if weight.shape is not None]
    if data.shape is not None:
        sized.insert(0, [data.get_extent(axis) for axis in axes])
    sizes_match = True
    for extents in sized[1:]:
        for expected, actual in zip(sized[0], extents, strict=True):
            requirement = "weights with the sizes of the axes that it normalizes"
            sizes_match &= require_equal(call, requirement, expected, actual, tvm_checks=sizes_match)
    return sizes_match


def infer_batch_norm_type(call: OperatorCall) -> Type:
    data, *weights = map(call.read_tensor, ("data", "gamma", "beta", "moving_mean", "moving_var"))
    if not call.arguments.is_known("axis") or _check_weights(
        call, "axis", (call.attributes.read_integer("axis"),), data, weights
    ):
        return TupleType((data.type, weights[2].type, weights[3].type))
    return TupleType((data.with_rank(data.ndim), data.with_rank(1), data.with_rank(1)))


def _make_layer_norm_rule(*parameters: str) -> TypeRule:
    def infer_layer_norm_type(call: OperatorCall) -> Type:
        data, *weights = map(call.read_tensor, ("data", *parameters))
        sizes_match = not call.arguments.is_known("axes") or _check_weights(
            call, "axes", call.attributes.read_integers("axes", allow_single=True), data, weights
        )
        return data.type if sizes_match else data.with_rank(data.ndim)

    return infer_layer_norm_type


def _check_channel_weights(call: OperatorCall) -> tuple[Tensor, int | None]:
    data, *weights = map(call.read_tensor, ("data", "gamma", "beta"))
    channel = check_axis(call, "channel_axis", data)
    raw_axes = call.attributes.read_integers("axes", allow_single=True) if call.arguments.is_known("axes") else ()
    axes = normalize_axes(call, "axes", raw_axes, data) if data.has_rank else []
    if channel is not None and channel in axes:
        summary = f"{call.name} is given axis {channel} of {data.description} both as channel_axis and among axes"
        call.reporter.raise_error(
            rules.RELAX_AXIS, summary, data, at=call.origin.get_argument_span("axes", axes.index(channel))
        )
    for weight in weights:
        require_same_dtype(call, data, weight, strict=True)
        require_rank(call, weight, 1, require_explicit=True)
        if channel is not None and data.shape is not None and weight.shape is not None:
            require_equal(call, "one weight for each channel", data.get_extent(channel), weight.get_extent(0))
    return data, channel


def infer_group_norm_type(call: OperatorCall) -> Type:
    data, channel = _check_channel_weights(call)
    groups = call.attributes.read_size("num_groups")
    require_dtype(call, data, IEEE_FLOATS)
    if channel is not None and data.shape is not None:
        require_divisible(call, data.get_extent(channel), groups, "groups")
    return data.type


TYPE_RULES: dict[str, TypeRule] = {
    "nn.batch_norm": infer_batch_norm_type,
    "nn.group_norm": infer_group_norm_type,
    "nn.instance_norm": lambda call: _check_channel_weights(call)[0].type,
    "nn.layer_norm": _make_layer_norm_rule("gamma", "beta"),
    "nn.log_softmax": infer_softmax_type,
    "nn.prelu": infer_prelu_type,
    "nn.rms_norm": _make_layer_norm_rule("weight"),
    "nn.softmax": infer_softmax_type,
}
