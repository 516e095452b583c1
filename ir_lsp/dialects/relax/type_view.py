"""The attributes of a Relax type."""

from ir_lsp.dialects.relax.convert import convert_to_shape
from ir_lsp.evaluate.protocols import UNKNOWN, AbstractValue, Evaluator, Value
from ir_lsp.ir import relax
from ir_lsp.ir.relax_printer import format_type
from ir_lsp.ir.relax_types import UNKNOWN_TYPE, PrimType, ShapeType, TensorType, TupleType, Type
from ir_lsp.source.span import Span


class TypeView(AbstractValue):
    __slots__ = ("type",)

    noun = "a Relax type"

    def __init__(self, type_: Type) -> None:
        self.type = type_

    def describe_for_hover(self) -> str | None:
        return None if self.type is UNKNOWN_TYPE else format_type(self.type)

    def get_attribute(self, ev: Evaluator, name: str, span: Span) -> Value:
        match self.type, name:
            case TensorType(shape=tuple(shape)), "shape":
                return convert_to_shape(shape, span)
            case TensorType(shape_variable=variable), "shape":
                return variable if isinstance(variable, relax.Node) else None
            case TensorType(dtype=dtype) | PrimType(dtype=dtype), "dtype":
                return dtype or UNKNOWN
            case TensorType(ndim=ndim) | ShapeType(ndim=ndim), "ndim":
                return ndim
            case (ShapeType(values=items), "values") | (TupleType(fields=items), "fields"):
                return items
        return UNKNOWN
