"""The context of a type rule, which reads and converts the operands of one operator call."""

from collections.abc import Callable, Mapping
from typing import NoReturn

from ir_lsp.arith.expr import Expr, Opaque, are_identical
from ir_lsp.arith.ops import OperandError, to_expr
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Edit, Fix
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.dialects.relax.convert import (
    convert_to_node,
    convert_to_scalar,
    convert_to_shape,
    is_sequence,
    make_prim_value,
)
from ir_lsp.dialects.relax.operators import feature_gates
from ir_lsp.dialects.relax.operators.arguments import Arguments
from ir_lsp.dialects.relax.operators.attributes import AttributeReader
from ir_lsp.dialects.relax.operators.fixes import CONSTANT_HELP, make_constant_fix
from ir_lsp.dialects.relax.operators.operands import OPEN_TENSOR, Operand, ShapeOperand, Tensor
from ir_lsp.dialects.relax.operators.origin import CallOrigin
from ir_lsp.dialects.relax.operators.report import Reporter
from ir_lsp.evaluate.descriptions import describe_value, is_known_argument
from ir_lsp.evaluate.protocols import Evaluator, Unknown, Value
from ir_lsp.ir import relax
from ir_lsp.ir.relax_dimensions import clamp_dimension_complexity, make_unknown_dimension
from ir_lsp.ir.relax_printer import UNKNOWN
from ir_lsp.ir.relax_types import (
    ANY_RANK,
    UNKNOWN_TYPE,
    PrimType,
    Shape,
    ShapeType,
    TensorType,
    TupleType,
    Type,
    make_tensor_type,
)
from ir_lsp.libraries.release import FeatureGate

# A rule reads the operands in TVM's order. It returns the result type, or the node if that is not a plain call.
type TypeRule = Callable[[OperatorCall], Type | relax.Node]


class OperatorCall:
    """One call of the operator `name`. Each `read_` method appends to `operands`."""

    __slots__ = (
        "_has_unknown_operand", "_operand_parameters", "arguments", "attributes", "ev", "name", "operands", "origin",
        "release", "reporter",
    )  # fmt: skip

    def __init__(self, ev: Evaluator, name: str, arguments: Arguments, origin: CallOrigin) -> None:
        self.ev, self.release = ev, ev.release
        self.name, self.arguments, self.origin = name, arguments, origin
        self.reporter = Reporter(ev, name, origin)
        self.attributes = AttributeReader(arguments, self.reporter)
        self.operands: list[relax.Node] = []
        self._operand_parameters: set[str] = set()
        self._has_unknown_operand = False

    def apply_rule(self, rule: TypeRule) -> relax.Node:
        """Return the typed node that `rule` infers. Raise `DiagnosticError` or `UnknownResultError`."""
        try:
            result = rule(self)
        except OperandError as error:
            self.reporter.raise_error(rules.RELAX_ARGUMENT, f"cannot infer the result shape of {self.name}: {error}")
        self.attributes.read_remaining(self._operand_parameters)
        if isinstance(result, relax.Node):
            return result
        return self.make_call(self.name, result, tuple(self.operands), self.attributes.values)

    def resolve_feature(self, gate: FeatureGate) -> bool:
        """Whether the release supports `gate`. Raise `UnknownResultError` if the candidate releases disagree."""
        if self.release.supports(gate) != self.release.may_support(gate):
            raise UnknownResultError
        return self.release.supports(gate)

    def make_call(
        self, operator: str, type_: Type, args: tuple[relax.Node, ...], attributes: Mapping[str, Value] | None = None
    ) -> relax.Call:
        type_ = _clamp_dimension_sizes(_replace_open_parts(type_) if self._has_unknown_operand else type_)
        return relax.Call(type_, self.origin.span, "relax." + operator, args, {} if attributes is None else attributes)

    def read_operand(self, parameter: str, expected: str = "a Relax value") -> Operand:
        """Read an operand that TVM's Python function passes on without conversion."""
        return Operand(
            self._record_operand(parameter, self._get_operand_node(parameter, None, expected)), self.origin, parameter
        )

    def read_converted_operand(self, parameter: str) -> Operand:
        """Read an operand that TVM converts from a Python number, string or tuple."""
        node = convert_to_node(self.arguments[parameter], self.origin.get_argument_span(parameter))
        if isinstance(node, relax.UnknownExpr) and self.arguments.is_known(parameter):
            self._raise_value_error(parameter, None, "a Relax value")
        return Operand(self._record_operand(parameter, node), self.origin, parameter)

    def read_string_operand(self, parameter: str) -> str | None:
        """Read a Python string, `R.str` or `R.dtype`. Return None if the operand is unknown."""
        operand = self.read_converted_operand(parameter)
        if isinstance(operand.node, relax.StringImm):
            return operand.node.value
        if operand.is_known:
            self.reporter.raise_kind_error(operand, "a string that is written in the call")
        return None

    def read_operand_list(self, parameter: str) -> None:
        """Read a list or tuple of operands, or a single operand."""
        value = self.arguments[parameter]
        if not isinstance(value, tuple | list):
            self.read_operand(parameter)
            return
        self._operand_parameters.add(parameter)
        for index in range(len(value)):
            self._record_operand(parameter, self._get_operand_node(parameter, index, "Relax values"))

    def read_tensor(self, parameter: str) -> Tensor:
        return self._make_tensor(
            self._record_operand(parameter, self._get_operand_node(parameter, None, "a tensor")), parameter
        )

    def read_tensor_or_scalar(self, parameter: str, scalar_shape: Shape) -> Tensor:
        node = self._record_operand(parameter, self._get_operand_node(parameter, None, "a tensor"))
        if isinstance(node.type, PrimType):
            return Tensor(node, self.origin, parameter, make_tensor_type(scalar_shape, node.type.dtype))
        return self._make_tensor(node, parameter)

    def read_tensors(self, parameter: str, *, allow_single: bool = False) -> list[Tensor]:
        """Read a non-empty tuple of tensors. With `allow_single`, also accept one tensor or an empty tuple."""
        value = self.arguments[parameter]
        if is_sequence(value):
            value = [self._get_operand_node(parameter, index, "tensors") for index in range(len(value))]
            node = convert_to_node(value, self.origin.get_argument_span(parameter))
        else:
            node = self._get_operand_node(parameter, None, "a tuple of tensors")
        self._record_operand(parameter, node)
        if allow_single and isinstance(node.type, TensorType):
            return [self._make_tensor(node, parameter)]
        if not isinstance(node.type, TupleType) or not (node.type.fields or allow_single):
            help_ = "put the tensors in a list" if isinstance(node.type, TensorType) else ""
            self.reporter.raise_kind_error(
                Operand(node, self.origin, parameter), "a tuple of one or more tensors", help_
            )
        return [self._make_tensor(field, parameter, index) for index, field in enumerate(get_tuple_fields(node))]

    def read_shape(self, parameter: str, *, allow_python_value: bool = True, repeat_count: int = 0) -> ShapeOperand:
        """Read a shape or a Python tuple of dimensions. A single dimension is repeated `repeat_count` times, if set."""
        value = self.arguments[parameter]
        if repeat_count and isinstance(value, int | Expr):
            value = [value]
        if allow_python_value and is_sequence(value):
            node: relax.Node = convert_to_shape(
                value * repeat_count if repeat_count and len(value) == 1 else value,
                self.origin.get_argument_span(parameter),
                self.release,
            )
        elif isinstance(value, int | float | str | Expr) and self.arguments.is_known(parameter):
            self._raise_value_error(parameter, None, "a shape")
        else:
            node = self._get_operand_node(parameter, None, "a shape")
        type_ = ShapeType(None, ANY_RANK) if self._record_operand(parameter, node).type is UNKNOWN_TYPE else node.type
        if not isinstance(type_, ShapeType):
            help_ = "R.tensor_to_shape reads a shape from a tensor" if isinstance(type_, TensorType) else ""
            self.reporter.raise_kind_error(Operand(node, self.origin, parameter), "a shape", help_)
        return ShapeOperand(node, self.origin, parameter, type_)

    def read_scalar(self, parameter: str, *, allow_python_value: bool = True) -> Expr:
        """Read a primitive value or, with `allow_python_value`, a Python number."""
        value = (
            self.arguments[parameter]
            if allow_python_value
            else self._get_operand_node(parameter, None, "an R.prim_value")
        )
        scalar = convert_to_scalar(value)
        if scalar is None and is_known_argument(value):
            self._raise_value_error(parameter, None, "a number or a primitive value")
        if scalar is None:
            scalar = value.to_expr() if isinstance(value, Unknown) else Opaque(UNKNOWN, None)
        self._record_operand(
            parameter,
            value
            if isinstance(value, relax.Node)
            else make_prim_value(scalar, self.origin.get_argument_span(parameter)),
        )
        return scalar

    def read_dimension(self, parameter: str) -> Expr:
        return convert_to_shape([self.read_scalar(parameter)], self.origin.get_argument_span(parameter)).values[0]

    def add_constant_operand(self, scalar: Expr) -> Expr:
        """Append `scalar`, an operand that TVM's Python function supplies, and return it."""
        self.operands.append(make_prim_value(scalar, None))
        return scalar

    def _record_operand(self, parameter: str, node: relax.Node) -> relax.Node:
        self._operand_parameters.add(parameter)
        self.operands.append(node)
        if node.type is UNKNOWN_TYPE:
            self._has_unknown_operand = True
        return node

    def _make_tensor(self, node: relax.Node, parameter: str, item: int | None = None) -> Tensor:
        type_ = node.type
        if type_ is UNKNOWN_TYPE:
            type_, self._has_unknown_operand = OPEN_TENSOR, True
        if not isinstance(type_, TensorType):
            operand = Operand(node, self.origin, parameter, item)
            self.reporter.raise_kind_error(
                operand, "a tensor" if item is None else "tensors", _get_tensor_help(operand)
            )
        return Tensor(node, self.origin, parameter, type_, item)

    def _get_operand_node(self, parameter: str, item: int | None, expected: str) -> relax.Node:
        value = self.arguments.get_item(parameter, item)
        if isinstance(value, relax.Node):
            return value
        span = self.origin.get_argument_span(parameter, item)
        if not is_known_argument(value):
            return relax.UnknownExpr(UNKNOWN_TYPE, span)
        if not isinstance(value, int | float | str | Expr) or self.release.cannot_support(
            feature_gates.PRIM_EXPRS_ARE_OPERANDS
        ):
            self._raise_value_error(parameter, item, expected)
        return convert_to_node(value if isinstance(value, str) else to_expr(value), span)

    def _raise_value_error(self, parameter: str, item: int | None, expected: str) -> NoReturn:
        value, span = self.arguments[parameter], self.origin.get_argument_span(parameter, item)
        actual = describe_value(self.arguments.get_item(parameter, item))
        summary = f"{self.name} needs {expected} as its {parameter}, but {'it' if item is None else 'one'} is {actual}"
        help_, fix = "", None
        if isinstance(value, int | float) and expected == "a tensor":
            help_, fix = (
                CONSTANT_HELP,
                make_constant_fix(self.ev, span, self._get_other_operand_dtype(parameter)),
            )
        if isinstance(value, int | Expr) and expected == "a shape" and self.origin.find_argument_span(parameter):
            help_ = "a shape of one axis is written (4,) or [4]"
            fix = Fix("Put it in a list", [Edit(span, f"[{span.text}]")])
        self.reporter.raise_error(rules.RELAX_OPERAND_KIND, summary, at=span, help=help_, fix=fix)

    def _get_other_operand_dtype(self, parameter: str) -> str | None:
        """Return the dtype of the operand of a binary operator that is not `parameter`."""
        other = self.arguments.get_value({"x1": "x2", "x2": "x1"}.get(parameter, ""))
        return other.type.dtype if isinstance(other, relax.Node) and isinstance(other.type, TensorType) else None


def get_tuple_fields(node: relax.Node) -> tuple[relax.Node, ...]:
    """Return the fields of `node`. Raise `UnknownResultError` if its type is not a tuple."""
    if isinstance(node, relax.Tuple):
        return node.fields
    if not isinstance(node.type, TupleType):
        raise UnknownResultError
    return tuple(relax.TupleItem(field, node.origin, node, index) for index, field in enumerate(node.type.fields))


def _get_tensor_help(operand: Operand) -> str:
    if isinstance(operand.node.type, TupleType) and operand.node.type.fields:
        return f"pick one of its items, as in {operand.name}[0]"
    if isinstance(operand.node.type, ShapeType):
        return "R.shape_to_tensor makes a tensor of a shape"
    return CONSTANT_HELP if isinstance(operand.node.type, PrimType) else "state its type with R.match_cast"


def _clamp_dimension_sizes(type_: Type) -> Type:
    if isinstance(type_, TupleType):
        return TupleType(tuple(map(_clamp_dimension_sizes, type_.fields)))
    if not isinstance(type_, TensorType) or not type_.shape:
        return type_
    shape = tuple(map(clamp_dimension_complexity, type_.shape))
    return type_ if are_identical(shape, type_.shape) else make_tensor_type(shape, type_.dtype, type_.vdevice)


def _replace_open_parts(type_: Type) -> Type:
    """Replace the open parts of `type_` with unknown ones: TVM knows the operand types, and may infer those parts."""
    if isinstance(type_, TupleType):
        return TupleType(tuple(map(_replace_open_parts, type_.fields)))
    if not isinstance(type_, TensorType | ShapeType):
        return type_
    if type_.ndim == ANY_RANK:
        return UNKNOWN_TYPE
    sizes = tuple(make_unknown_dimension() for _ in range(type_.ndim))
    if isinstance(type_, ShapeType):
        return type_ if type_.values is not None else ShapeType(sizes, type_.ndim)
    return (
        type_
        if type_.shape is not None or type_.shape_variable
        else make_tensor_type(sizes, type_.dtype, type_.vdevice)
    )
