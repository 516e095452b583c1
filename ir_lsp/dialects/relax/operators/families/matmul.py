"""Matrix products."""

from typing import NamedTuple

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Edit, Fix
from ir_lsp.dialects.relax.operators.broadcasting import broadcast_shapes
from ir_lsp.dialects.relax.operators.call import OperatorCall, TypeRule
from ir_lsp.dialects.relax.operators.checks import infer_binary_dtype, infer_common_device, require_rank
from ir_lsp.dialects.relax.operators.families.elementwise import infer_broadcast_type
from ir_lsp.dialects.relax.operators.operands import Extent, Tensor
from ir_lsp.ir import relax
from ir_lsp.ir.relax_dimensions import ONE, are_equal, can_prove, tvm_can_prove_unequal
from ir_lsp.ir.relax_printer import format_dimension
from ir_lsp.ir.relax_types import ANY_RANK, Shape, TensorType, Type


class _MatrixProduct(NamedTuple):
    left: Tensor
    right: Tensor
    is_linear: bool  # the right operand is transposed, as in `R.linear`

    @property
    def summary_prefix(self) -> str:
        transposed = "the transpose of " if self.is_linear else ""
        return f"cannot multiply {self.left.description} by {transposed}{self.right.description}"

    def get_right_extent(self, axis: int) -> Extent:
        """Return the extent of the right operand that is at `axis` after any transposition."""
        return self.right.get_extent(~axis if self.is_linear else axis)

    @property
    def reduction_extents(self) -> tuple[Extent, Extent]:
        return self.left.get_extent(-1), self.get_right_extent(-2 if self.right.ndim > 1 else -1)


def infer_matmul_type(call: OperatorCall) -> Type:
    return _infer_product_type(call, _MatrixProduct(call.read_tensor("x1"), call.read_tensor("x2"), is_linear=False))


def infer_linear_type(call: OperatorCall) -> relax.Node:
    data, weight = call.read_tensor("data"), call.read_tensor("weight")
    product_type = _infer_product_type(call, _MatrixProduct(data, weight, is_linear=True))
    transposed_type = weight.with_rank(weight.ndim) if weight.shape is None else weight.with_shape(weight.shape[::-1])
    transposed = call.make_call("permute_dims", transposed_type, (weight.node,), {"axes": None})
    product = call.make_call("matmul", product_type, (data.node, transposed), call.attributes.values)
    if call.attributes.is_omitted("bias"):
        return product
    bias = call.read_tensor_or_scalar("bias", (ONE,))
    total = infer_broadcast_type(
        call, Tensor(relax.UnknownExpr(product.type, None), None, "the product", product_type), bias
    )
    return call.make_call("add", total, (product, bias.node))


def _infer_product_type(call: OperatorCall, product: _MatrixProduct) -> TensorType:
    left, right = product.left, product.right
    dtype = (
        infer_binary_dtype(call, left, right)
        if call.attributes.is_dtype_omitted("out_dtype")
        else call.attributes.read_dtype("out_dtype")
    )
    vdevice = infer_common_device(left, right)
    if not left.has_rank or not right.has_rank:
        return TensorType(None, ANY_RANK, dtype, vdevice)
    for operand in (left, right):
        if operand.ndim == 0:
            summary = f"{product.summary_prefix}: {operand.name} is a scalar, and each operand needs at least one axis"
            related = [(tensor, "a scalar") if tensor.ndim == 0 else tensor for tensor in (left, right)]
            call.reporter.raise_error(
                rules.RELAX_MATMUL_SCALAR, summary, *related, help="R.multiply scales a tensor by a scalar"
            )
    ndim = max(left.ndim, right.ndim, 2) - (left.ndim == 1) - (right.ndim == 1)
    return TensorType(_infer_product_shape(call, product), ndim, dtype, vdevice)


def _infer_product_shape(call: OperatorCall, product: _MatrixProduct) -> Shape | None:
    left, right = product.left.values, product.right.values
    if left is None or right is None:
        return None
    if product.is_linear:
        right = right[::-1]
    tvm_checks = product.left.shape is not None and product.right.shape is not None
    batch, axis, is_rejected = broadcast_shapes(left[:-2], right[:-2])
    if axis is not None:
        a, b = product.left.get_extent(axis - 2), product.get_right_extent(axis - 2)
        mismatch = f"{a.owner.name} has {a.role} and {b.owner.name} has {b.role}"
        summary = f"{product.summary_prefix}: their batch axes do not broadcast, as {mismatch}"
        help_ = "the axes before the last two must be equal or 1, counted from the right"
        call.reporter.report_shape_mismatch(
            is_rejected and tvm_checks, rules.RELAX_MATMUL_BATCH, summary, a.related, b.related, help=help_
        )
        return None
    if not are_equal(left[-1], right[-2:][0]):
        _check_reduction(call, product, tvm_checks and batch is not None)
    if batch is None or not tvm_checks:
        return None
    return (*batch, *left[-2:-1], *(right[-1:] if len(right) > 1 else ()))


def _check_reduction(call: OperatorCall, product: _MatrixProduct, tvm_checks: bool) -> None:
    a, b = product.reduction_extents
    is_rejected = tvm_checks and tvm_can_prove_unequal(a.size, b.size)
    if not is_rejected and not can_prove(a.size, "!=", b.size):
        return
    right_noun = "column" if product.is_linear else "row"
    mismatch = f"{_describe_extent(a, product.left, 'column')} but {_describe_extent(b, product.right, right_noun)}"
    related = [(extent.owner, f"reduced along axis {extent.axis}") for extent in (a, b)]
    help_, fix = _suggest_reduction_fix(call, product)
    call.reporter.report_shape_mismatch(
        is_rejected,
        rules.RELAX_MATMUL_REDUCTION,
        f"{product.summary_prefix}: {mismatch}",
        *related,
        help=help_,
        fix=fix,
    )


def _describe_extent(extent: Extent, tensor: Tensor, noun: str) -> str:
    number = format_dimension(extent.size)
    return f"{tensor.name} has {number} {noun if tensor.ndim > 1 else 'element'}{'' if number == '1' else 's'}"


def _suggest_reduction_fix(call: OperatorCall, product: _MatrixProduct) -> tuple[str, Fix | None]:
    left, right = product.left, product.right
    a, b = product.reduction_extents
    can_swap = right.ndim == 2 if product.is_linear else right.ndim > 1
    if can_swap and are_equal(a.size, product.get_right_extent(-1).size):
        return _suggest_transpose(call, right, product.is_linear)
    if left.ndim > 1 and not product.is_linear and are_equal(left.get_extent(-2).size, b.size):
        return _suggest_transpose(call, left, is_weight=False)
    return f"axis {a.axis} of {left.name} and axis {b.axis} of {right.name} must have the same size", None


def _suggest_transpose(call: OperatorCall, operand: Tensor, is_weight: bool) -> tuple[str, Fix | None]:
    last = operand.ndim - 1
    axes = "" if operand.ndim == 2 else f", axes={[*range(last - 1), last, last - 1]}"
    layout = "a weight is laid out as (outputs, inputs); " if is_weight else ""
    call_prefix = f"{call.origin.namespace or 'R'}.permute_dims("
    help_ = f"{layout}{operand.name} fits with its last two axes swapped: {call_prefix}{operand.name}{axes})"
    span = operand.span
    if span is None or call.origin.namespace is None:
        return help_, None
    edits = (Edit(span._replace(end=span.start), call_prefix), Edit(span._replace(start=span.end), f"{axes})"))
    return help_, Fix(f"Swap the last two axes of {operand.name}", edits)


def infer_outer_type(call: OperatorCall) -> Type:
    a, b = call.read_tensor("x1"), call.read_tensor("x2")
    require_rank(call, a, 1, require_explicit=True)
    require_rank(call, b, 1, require_explicit=True)
    return TensorType(None if a.shape is None or b.shape is None else a.shape + b.shape, 2, a.dtype)


TYPE_RULES: dict[str, TypeRule] = {"linear": infer_linear_type, "matmul": infer_matmul_type, "outer": infer_outer_type}
