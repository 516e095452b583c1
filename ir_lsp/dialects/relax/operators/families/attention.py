"""Attention over tensors laid out as (batch, sequence, heads, head size)."""

from ir_lsp.arith.expr import FloatImm, IntImm, is_known
from ir_lsp.dialects.relax.operators.call import OperatorCall, TypeRule
from ir_lsp.dialects.relax.operators.checks import require_divisible, require_equal, require_rank, require_shape
from ir_lsp.dialects.relax.operators.operands import Extent, Tensor
from ir_lsp.ir import relax
from ir_lsp.ir.relax_dimensions import is_one
from ir_lsp.ir.relax_types import Type

_BATCH, _SEQUENCE, _HEADS, _HEAD_SIZE = range(4)
_OPTIONAL_ATTRIBUTES: dict[str, tuple[tuple[type, ...], str]] = {
    "scale": ((int, float, FloatImm), "a constant number"),
    "causal_mask": ((str,), "a string"),
    "window_size": ((int, IntImm), "a constant integer"),
}


def _infer_output_type(call: OperatorCall, query: Tensor, key: Tensor, value: Tensor) -> Type:
    for parameter, (kinds, expected) in _OPTIONAL_ATTRIBUTES.items():
        if (
            call.arguments.is_known(parameter)
            and not call.attributes.is_omitted(parameter)
            and not isinstance(call.attributes.read_value(parameter), kinds)
        ):
            call.attributes.raise_argument_error(parameter, expected)
    for tensor in (query, key, value):
        require_rank(call, tensor, 4, "(batch, sequence, heads, head size)", require_explicit=True)
    queries, _, values = (require_shape(call, tensor) for tensor in (query, key, value))
    for other in (key, value):
        require_equal(call, "one batch size", query.get_extent(_BATCH), other.get_extent(_BATCH))
        heads = Extent(query, queries[_HEADS], "heads")
        require_divisible(call, heads, other.get_extent(_HEADS).size, f"heads of {other.name}")
    require_equal(call, "as many values as keys", key.get_extent(_SEQUENCE), value.get_extent(_SEQUENCE))
    require_equal(call, "one head size in its query and key", query.get_extent(_HEAD_SIZE), key.get_extent(_HEAD_SIZE))
    return query.with_shape((*queries[:_HEAD_SIZE], values[_HEAD_SIZE]))


def infer_attention_type(call: OperatorCall) -> relax.Node:
    query, key, value = call.read_tensor("query"), call.read_tensor("key"), call.read_tensor("value")
    result = _infer_output_type(call, query, key, value)
    if call.attributes.is_omitted("bias"):
        return call.make_call("nn.attention", result, tuple(call.operands), call.attributes.values)
    bias = call.read_tensor("bias")
    require_rank(call, bias, 4, "(batch, heads, queries, keys)", require_explicit=True)
    if bias.is_known:
        require_shape(call, bias)
        requirement = "a bias that broadcasts to (batch, heads, queries, keys)"
        for axis, query_axis in enumerate((_BATCH, _HEADS, _SEQUENCE)):
            extent = bias.get_extent(axis)
            if not is_one(extent.size) and is_known(extent.size):
                require_equal(call, requirement, query.get_extent(query_axis), extent)
        require_equal(call, "a bias with one column for each key", key.get_extent(_SEQUENCE), bias.get_extent(3))
    return call.make_call("nn.attention_bias", result, tuple(call.operands), call.attributes.values)


def infer_attention_var_len_type(call: OperatorCall) -> Type:
    tensors = call.read_tensor("queries"), call.read_tensor("keys"), call.read_tensor("values")
    for prefix in ("seqstart", "max_seqlen"):
        call.read_tensor(f"{prefix}_q")
        call.read_tensor(f"{prefix}_q" if call.attributes.is_omitted(f"{prefix}_k") else f"{prefix}_k")
    return _infer_output_type(call, *tensors)


TYPE_RULES: dict[str, TypeRule] = {
    "nn.attention": infer_attention_type,
    "nn.attention_bias": infer_attention_type,
    "nn.attention_var_len": infer_attention_var_len_type,
}
