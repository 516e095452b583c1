"""The fields of a tensor that are read at run time, such as `x.shape[0]`."""

from ir_lsp.arith.expr import Expr
from ir_lsp.arith.ops import get_const_int
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.errors import DiagnosticError
from ir_lsp.dialects.relax.convert import convert_to_scalar, make_prim_value
from ir_lsp.dialects.relax.operators.checks import describe_rank
from ir_lsp.dialects.relax.operators.operands import Tensor
from ir_lsp.dialects.relax.operators.report import make_operand_diagnostic
from ir_lsp.evaluate.protocols import UNKNOWN, AbstractValue, Evaluator, Value
from ir_lsp.ir import relax
from ir_lsp.ir.relax_dimensions import make_unknown_dimension
from ir_lsp.ir.relax_types import PrimType, TensorType
from ir_lsp.source.span import Span

_SCALAR_FIELDS = {"ndim": "int32", "byte_offset": "uint64", "elem_offset": "uint64"}
_ARRAY_FIELDS = {"shape": "shape_i", "strides": "stride_i"}
_DTYPE_FIELDS = {
    "type_code": ("dtype_code", "uint8"),
    "bits": ("dtype_bits", "uint8"),
    "lanes": ("dtype_lanes", "uint16"),
}
TENSOR_FIELDS = frozenset({*_SCALAR_FIELDS, *_ARRAY_FIELDS, "dtype"})


def get_tensor_field(node: relax.Node, name: str, span: Span) -> Value:
    return (
        _make_inspect_call(name, _SCALAR_FIELDS[name], span, node)
        if name in _SCALAR_FIELDS
        else _TensorField(node, name)
    )


def _make_inspect_call(
    operator: str, dtype: str, span: Span, *args: relax.Node, value: Expr | None = None
) -> relax.Node:
    return relax.Call(
        PrimType(dtype, value or make_unknown_dimension()), span, f"relax.inspect.tensor_{operator}", args, {}
    )


class _TensorField(AbstractValue):
    """A field such as `x.shape` or `x.dtype`: not a Relax value, although its items or attributes are."""

    noun = "a field of a tensor"

    def __init__(self, node: relax.Node, name: str) -> None:
        self.node, self.name = node, name

    def get_attribute(self, ev: Evaluator, name: str, span: Span) -> Value:
        return (
            _make_inspect_call(*_DTYPE_FIELDS[name], span, self.node)
            if self.name == "dtype" and name in _DTYPE_FIELDS
            else UNKNOWN
        )

    def get_item(self, ev: Evaluator, index: Value, span: Span) -> Value:
        scalar, type_ = convert_to_scalar(index), self.node.type
        if self.name not in _ARRAY_FIELDS or scalar is None or not isinstance(type_, TensorType):
            return UNKNOWN
        tensor, axis = Tensor(self.node, None, "the tensor", type_), get_const_int(scalar)
        if axis is not None and (axis < 0 or 0 <= tensor.ndim <= axis):
            problem = "it cannot be negative here" if axis < 0 else describe_rank(tensor)
            summary = f"axis {axis} is out of range: {problem}"
            raise DiagnosticError(make_operand_diagnostic(rules.RELAX_AXIS, span, summary, [tensor]))
        value = tensor.values[axis] if self.name == "shape" and tensor.values and axis is not None else None
        return _make_inspect_call(
            _ARRAY_FIELDS[self.name], "int64", span, self.node, make_prim_value(scalar, span), value=value
        )
