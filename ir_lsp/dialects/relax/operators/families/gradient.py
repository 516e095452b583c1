"""Losses, dropout and the operators of automatic differentiation."""

from ir_lsp.dialects.relax.operators.call import OperatorCall, TypeRule
from ir_lsp.dialects.relax.operators.checks import (
    get_integer_dtypes,
    infer_binary_device,
    infer_binary_dtype,
    require_dtype,
    require_equal,
    require_rank,
    require_same_rank,
    require_same_shape,
)
from ir_lsp.dialects.relax.operators.operands import Tensor
from ir_lsp.ir import relax
from ir_lsp.ir.relax_types import ANY_RANK, TensorType, TupleType, Type


def infer_dropout_type(call: OperatorCall) -> Type:
    return TupleType((call.read_tensor("data").type,) * 2)


def infer_cross_entropy_type(call: OperatorCall) -> Type:
    predictions, labels = call.read_tensor("predictions"), call.read_tensor("labels")
    dtype, vdevice = infer_binary_dtype(call, predictions, labels), infer_binary_device(call, predictions, labels)
    require_same_rank(call, predictions, labels)
    if predictions.values is not None and labels.values is not None:
        require_same_shape(call, predictions, labels)
    return TensorType((), 0, dtype, vdevice)


def infer_nll_loss_type(call: OperatorCall) -> Type:
    predictions, targets = call.read_tensor("predictions"), call.read_tensor("targets")
    weights = None if call.attributes.is_omitted("weights") else call.read_tensor("weights")
    reduction = call.attributes.read_choice("reduction", ("none", "sum", "mean"))
    dtype, vdevice = predictions.dtype, predictions.vdevice
    require_dtype(call, targets, get_integer_dtypes(call))
    require_rank(call, predictions, 1, allow_more=True)
    class_axis = min(1, predictions.ndim - 1)
    _check_targets(call, predictions, targets, class_axis)
    if weights is not None:
        dtype, vdevice = infer_binary_dtype(call, predictions, weights), infer_binary_device(call, predictions, weights)
        require_rank(call, weights, 1)
        if predictions.values is not None and weights.values is not None:
            require_equal(call, "one weight for each class", predictions.get_extent(class_axis), weights.get_extent(0))
    if reduction != "none":
        return TensorType((), 0, dtype, vdevice)
    shape = predictions.shape and predictions.shape[:class_axis] + predictions.shape[class_axis + 1 :]
    return TensorType(shape, predictions.ndim - 1 if predictions.has_rank else ANY_RANK, dtype, vdevice)


def _check_targets(call: OperatorCall, predictions: Tensor, targets: Tensor, class_axis: int) -> None:
    have_shapes = predictions.values is not None and targets.values is not None
    # Without the dimensions, TVM does not distinguish a single sample from a batch.
    if predictions.has_rank and (have_shapes or predictions.ndim > 2 or targets.ndim > 1):
        require_rank(call, targets, predictions.ndim - 1, f"one fewer than {predictions.description}")
    for axis in range(targets.ndim if have_shapes else 0):
        expected = predictions.get_extent(axis + (axis >= class_axis))
        require_equal(call, "one target for each prediction", expected, targets.get_extent(axis))


def _make_identity_rule(index: int, *parameters: str) -> TypeRule:
    """Return a rule that reads the operands `parameters`, and returns the type of the one at `index`."""

    def infer_identity_type(call: OperatorCall) -> Type:
        operand_parameters = [
            parameter for parameter in parameters if parameter != "weights" or not call.attributes.is_omitted(parameter)
        ]
        return [call.read_operand(parameter) for parameter in operand_parameters][index].node.type

    return infer_identity_type


def infer_checkpoint_type(call: OperatorCall) -> Type:
    node = call.read_operand("input").node
    # A nested call is bound to a variable first.
    if isinstance(node, relax.Constant | relax.Tuple | relax.ShapeValue | relax.StringImm):
        call.attributes.raise_argument_error("input", "a variable")
    return node.type


TYPE_RULES: dict[str, TypeRule] = {
    "grad.avg_pool2d_backward": _make_identity_rule(1, "output_grad", "data"),
    "grad.end_checkpoint": infer_checkpoint_type,
    "grad.max_pool2d_backward": _make_identity_rule(1, "output_grad", "data"),
    "grad.nll_loss_backward": _make_identity_rule(1, "output_grad", "predictions", "targets", "weights"),
    "grad.no_grad": _make_identity_rule(0, "input"),
    "grad.start_checkpoint": infer_checkpoint_type,
    "grad.take_backward": _make_identity_rule(1, "output_grad", "x", "indices"),
    "nn.cross_entropy_with_logits": infer_cross_entropy_type,
    "nn.dropout": infer_dropout_type,
    "nn.nll_loss": infer_nll_loss_type,
}
