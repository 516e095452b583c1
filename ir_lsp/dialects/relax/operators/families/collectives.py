"""Operators that move tensors between workers and devices."""

from ir_lsp.arith.ops import make_binary_op, mul
from ir_lsp.dialects.relax.devices import resolve_device
from ir_lsp.dialects.relax.operators import feature_gates
from ir_lsp.dialects.relax.operators.call import OperatorCall, TypeRule
from ir_lsp.dialects.relax.operators.checks import normalize_axis, require_divisible, require_rank, require_shape
from ir_lsp.dialects.relax.operators.families.elementwise import make_unary_rule
from ir_lsp.ir.relax_dimensions import replace_axis
from ir_lsp.ir.relax_types import UNKNOWN_TYPE, TensorType, Type
from ir_lsp.libraries.release import FeatureGate


def infer_allreduce_type(call: OperatorCall) -> Type:
    if call.arguments.is_known("op_type"):
        call.attributes.read_choice("op_type", ("sum", "prod", "min", "max", "avg"))
    return call.read_tensor("x").type


def infer_allgather_type(call: OperatorCall) -> Type:
    data, worker_count = call.read_tensor("x"), call.attributes.read_size("num_workers")
    if data.values is None:
        return data.type
    require_rank(call, data, 1, allow_more=True)
    return data.with_shape(replace_axis(data.values, 0, mul(data.values[0], worker_count)))


def _make_scatter_rule(parameter: str, checks_first_axis: FeatureGate | None = None) -> TypeRule:
    def infer_scatter_type(call: OperatorCall) -> Type:
        data, worker_count = call.read_tensor(parameter), call.attributes.read_size("num_workers")
        shape = require_shape(call, data, through_variable=True)
        axis = normalize_axis(call, "axis", call.attributes.read_integer("axis", minimum=0), data)
        if checks_first_axis is not None and call.release.supports(checks_first_axis):
            require_divisible(call, data.get_extent(0), worker_count, "workers")
        tvm_checks = axis == 0 or checks_first_axis is None or call.release.cannot_support(checks_first_axis)
        require_divisible(call, data.get_extent(axis), worker_count, "workers", tvm_checks=tvm_checks)
        return data.with_shape(replace_axis(shape, axis, make_binary_op("/", shape[axis], worker_count)))

    return infer_scatter_type


def infer_to_vdevice_type(call: OperatorCall) -> Type:
    data = call.read_tensor("data")
    device = resolve_device(
        call.ev, call.attributes.read_value("dst_vdevice"), call.origin.get_argument_span("dst_vdevice")
    )
    return TensorType(data.shape, data.ndim, data.dtype, device, data.type.shape_variable)


def infer_redistribute_type(call: OperatorCall) -> Type:
    """Distributed tensors are of unknown type, so an operand of known type is an error."""
    operand = call.read_operand("value")
    if operand.is_known:
        call.reporter.raise_kind_error(operand, "an R.DTensor")
    return UNKNOWN_TYPE


TYPE_RULES: dict[str, TypeRule] = {
    "ccl.allgather": infer_allgather_type,
    "ccl.allreduce": infer_allreduce_type,
    "ccl.broadcast_from_worker0": make_unary_rule("x"),
    "ccl.scatter_from_worker0": _make_scatter_rule("x", feature_gates.SCATTER_CHECKS_FIRST_AXIS),
    "dist.annotate_sharding": lambda call: call.read_operand("value").node.type,
    "dist.redistribute": infer_redistribute_type,
    "dist.redistribute_replica_to_shard": _make_scatter_rule("input"),
    "hint_on_device": make_unary_rule("data"),
    "to_vdevice": infer_to_vdevice_type,
}
