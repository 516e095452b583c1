"""The operands of an operator: Relax values, with the spans and names that diagnostics use for them."""

from typing import NamedTuple

from ir_lsp.arith.expr import Expr
from ir_lsp.diagnostics.diagnostic import RelatedLocation
from ir_lsp.dialects.relax.operators.origin import CallOrigin
from ir_lsp.ir import relax
from ir_lsp.ir.relax_printer import format_dimension, format_shape, format_type
from ir_lsp.ir.relax_types import (
    ANY_RANK,
    UNKNOWN_TYPE,
    FuncType,
    PrimType,
    Shape,
    ShapeType,
    TensorType,
    TupleType,
    Type,
)
from ir_lsp.source.span import Span

_MAX_NAME_LENGTH = 40
_TYPE_KINDS: dict[type[Type], str] = {
    TensorType: "Tensor",
    ShapeType: "Shape",
    TupleType: "Tuple",
    PrimType: "Scalar",
    FuncType: "Function",
}
# The type that the rules see for an unknown operand. No diagnostic is reported about such an operand.
OPEN_TENSOR = TensorType(None, ANY_RANK, None)


def format_source_name(span: Span | None, fallback: str) -> str:
    """Return the source text of `span`, abbreviated to fit in a message, or `fallback` if that is not possible."""
    text = "" if span is None else span.text
    if not text or "{" in text:
        return fallback
    if len(text) <= _MAX_NAME_LENGTH and "\n" not in text:
        return text
    callee = text.partition("(")[0]
    return f"{callee}(...)" if text.endswith(")") and callee.replace(".", "").isidentifier() else fallback


def _get_node_name(node: relax.Node, fallback: str) -> str:
    if isinstance(node, relax.Variable):
        return node.name
    if isinstance(node, relax.TupleItem):
        return f"{_get_node_name(node.tuple, fallback)}[{node.index}]"
    return format_source_name(node.origin, fallback)


class Operand:
    __slots__ = ("item", "node", "origin", "parameter")

    def __init__(self, node: relax.Node, origin: CallOrigin | None, parameter: str, item: int | None = None) -> None:
        self.node, self.origin, self.parameter, self.item = node, origin, parameter, item

    @property
    def is_known(self) -> bool:
        return self.node.type is not UNKNOWN_TYPE

    @property
    def span(self) -> Span | None:
        """The span of the argument. None if it has no source text, such as an item of a tuple variable."""
        return None if self.origin is None else self.origin.find_argument_span(self.parameter, self.item)

    @property
    def name(self) -> str:
        name = None if self.origin is None else self.origin.find_argument_name(self.parameter)
        if name is not None:
            return name if self.item is None else f"{name}[{self.item}]"
        return format_source_name(self.span, "") or _get_node_name(self.node, self.parameter)

    @property
    def description(self) -> str:
        return self.name

    def get_location(self, role: str = "") -> RelatedLocation:
        """Return the location of the operand's definition, labeled with its type and its `role` in the diagnostic."""
        type_text = format_type(self.node.type)
        span = self.node.origin or self.span
        kind = _TYPE_KINDS.get(type(self.node.type), "Value")
        return RelatedLocation(span, kind, self.name, f"{type_text}, {role}" if role else type_text)


class Tensor(Operand):
    __slots__ = ("dtype", "ndim", "shape", "type", "vdevice")

    def __init__(
        self, node: relax.Node, origin: CallOrigin | None, parameter: str, type_: TensorType, item: int | None = None
    ) -> None:
        self.node, self.origin, self.parameter, self.item, self.type = node, origin, parameter, item, type_
        self.shape, self.ndim, self.dtype, self.vdevice = type_.shape, type_.ndim, type_.dtype, type_.vdevice

    @property
    def has_rank(self) -> bool:
        return self.ndim != ANY_RANK

    @property
    def values(self) -> Shape | None:
        """The dimensions, including those of a shape variable. Only some of TVM's rules resolve shape variables."""
        variable = self.type.shape_variable
        if isinstance(variable, relax.Node) and isinstance(variable.type, ShapeType):
            return variable.type.values
        return self.shape

    @property
    def description(self) -> str:
        values = self.values
        if values is None or not isinstance(self.node.type, TensorType):
            return self.name
        return f"{self.name} of shape {format_shape(values)}"

    def get_extent(self, axis: int) -> Extent:
        values = self.values
        assert values is not None
        return Extent(self, values[axis], axis % self.ndim)

    def with_shape(self, shape: Shape) -> TensorType:
        return TensorType(shape, len(shape), self.dtype, self.vdevice)

    def with_rank(self, ndim: int) -> TensorType:
        return TensorType(None, ndim, self.dtype, self.vdevice)

    def with_dtype(self, dtype: str | None) -> TensorType:
        return TensorType(self.shape, self.ndim, dtype, self.vdevice, self.type.shape_variable)


class ShapeOperand(Operand):
    __slots__ = ("ndim", "values")

    def __init__(self, node: relax.Node, origin: CallOrigin, parameter: str, type_: ShapeType) -> None:
        super().__init__(node, origin, parameter)
        self.values, self.ndim = type_.values, type_.ndim

    @property
    def literal(self) -> Shape | None:
        """The dimensions if the operand is a shape literal, else None."""
        return self.node.values if isinstance(self.node, relax.ShapeValue) else None

    @property
    def description(self) -> str:
        return self.name if self.values is None else f"the shape {format_shape(self.values)}"

    def get_extent(self, axis: int) -> Extent:
        assert self.values is not None
        return Extent(self, self.values[axis], axis % self.ndim)

    def make_tensor_type(self, dtype: str | None, vdevice: str | None = None) -> TensorType:
        """Return the type of a tensor that has this operand as its shape."""
        variable = self.node if self.literal is None and self.is_known else None
        return TensorType(self.literal, self.ndim, dtype, vdevice, variable)


class Extent(NamedTuple):
    """A size of the operand `owner`. `axis` is an axis index, or a noun for what `size` counts, such as `channels`."""

    owner: Operand
    size: Expr
    axis: int | str

    @property
    def role(self) -> str:
        suffix = f"along axis {self.axis}" if isinstance(self.axis, int) else self.axis
        return f"{format_dimension(self.size)} {suffix}"

    @property
    def description(self) -> str:
        return f"{self.owner.description} has {self.role}"

    @property
    def related(self) -> RelatedOperand:
        return self.owner, f"with {self.role}"


type RelatedOperand = Operand | tuple[Operand, str]  # an operand, optionally with its role in the diagnostic
