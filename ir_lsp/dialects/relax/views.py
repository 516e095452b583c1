"""Python operations on a Relax value: operators, subscripts, attributes and calls."""

from collections.abc import Sequence

from ir_lsp.arith.expr import Expr, IntImm
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, Fix, make_replacement_fix
from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.diagnostics.formatting import format_count
from ir_lsp.dialects.relax.calls import call_function
from ir_lsp.dialects.relax.convert import convert_to_scalar
from ir_lsp.dialects.relax.formatting import SourceOperand, format_type_short
from ir_lsp.dialects.relax.operators import feature_gates
from ir_lsp.dialects.relax.operators.call import get_tuple_fields
from ir_lsp.dialects.relax.operators.fixes import CONSTANT_HELP, find_operand_span, make_call_fix, make_constant_fix
from ir_lsp.dialects.relax.operators.inspection import TENSOR_FIELDS, get_tensor_field
from ir_lsp.dialects.relax.operators.operands import Operand
from ir_lsp.dialects.relax.operators.registry import TYPE_RULES, call_operator
from ir_lsp.dialects.relax.operators.report import make_operand_diagnostic
from ir_lsp.evaluate import operations
from ir_lsp.evaluate.api import get_name_span
from ir_lsp.evaluate.binding import bind_arguments
from ir_lsp.evaluate.descriptions import describe_value, is_known_argument
from ir_lsp.evaluate.parameters import REQUIRED, Parameters
from ir_lsp.evaluate.protocols import UNKNOWN, UNSUPPORTED, AbstractValue, CallContext, Evaluator, Value
from ir_lsp.ir import relax
from ir_lsp.ir.relax_printer import format_type
from ir_lsp.ir.relax_types import UNKNOWN_TYPE, PrimType, ShapeType, TensorType, TupleType
from ir_lsp.libraries.tvm.feature_gates import CONDITIONAL_EXPRESSIONS
from ir_lsp.source.span import Span

_OVERLOADED_OPERATORS = {
    "+": "add", "-": "subtract", "*": "multiply", "/": "divide", "//": "floor_divide", "%": "mod", "**": "power",
    "<": "less", "<=": "less_equal", ">": "greater", ">=": "greater_equal",
}  # fmt: skip
_UNSUPPORTED_OPERATORS = {
    "@": "matmul", "&": "bitwise_and", "|": "bitwise_or", "^": "bitwise_xor", "<<": "left_shift", ">>": "right_shift",
    "%": "mod", "~": "bitwise_not", "==": "equal", "!=": "not_equal",
    "and": "logical_and", "or": "logical_or", "not": "logical_not",
}  # fmt: skip
_OPERATORS_WITH_PYTHON_DEFAULT = frozenset({"==", "!=", "and", "or"})
# Methods of NumPy and PyTorch whose Relax operator has a different name.
_FOREIGN_METHODS = {
    "T": "permute_dims", "transpose": "permute_dims", "permute": "permute_dims", "view": "reshape", "to": "astype",
    "unsqueeze": "expand_dims", "softmax": "nn.softmax", "relu": "nn.relu",
}  # fmt: skip
# The union of the attributes of a variable over all releases.
_VARIABLE_ATTRIBUTES = frozenset(
    {
        "astype", "byte_offset", "checked_type", "dtype", "elem_offset", "equal", "expr_ty", "handle", "id_",
        "legacy_repr", "name", "name_hint", "ndim", "same_as", "script", "shape", "show", "span", "strides",
        "struct_info", "struct_info_", "ty", "vid", "is_", "type_key", "data", "layout", "scope",
    }
)  # fmt: skip


class ValueView(AbstractValue):
    __slots__ = ("node",)

    noun = "a Relax value"

    def __init__(self, node: relax.Node) -> None:
        self.node = node

    def describe_for_hover(self) -> str | None:
        return None if self.node.type is UNKNOWN_TYPE else format_type(self.node.type)

    def get_elements(self, ev: Evaluator) -> Sequence[Value] | None:
        if isinstance(self.node, relax.ShapeValue):
            return self.node.values
        return get_tuple_fields(self.node) if isinstance(self.node.type, TupleType) else None

    def apply_binary_op(self, ev: Evaluator, op: str, other: Value, span: Span, reflected: bool) -> Value | UNSUPPORTED:
        node = self.node
        if (scalar := self._get_scalar(ev)) is not None:
            a, b = (other, scalar) if reflected else (scalar, other)
            return operations.apply_binary_op(ev, op, a, b, span)
        if op == "+" and isinstance(node.type, TupleType) and isinstance(other, tuple):
            return (*get_tuple_fields(node), *other)
        if isinstance(other, relax.Node):
            if op in _OVERLOADED_OPERATORS and (op != "%" or ev.release.may_support(feature_gates.MODULO_OPERATOR)):
                return _apply_operator(ev, _OVERLOADED_OPERATORS[op], span, x1=node, x2=other)
            if op in _UNSUPPORTED_OPERATORS and (op not in _OPERATORS_WITH_PYTHON_DEFAULT or _is_scalar_only(ev)):
                raise DiagnosticError(self._make_operator_diagnostic(ev, op, span))
        if op not in _OVERLOADED_OPERATORS or not isinstance(node.type, TensorType) or not is_known_argument(other):
            return UNSUPPORTED
        if isinstance(other, Expr) and not reflected and ev.release.may_support(feature_gates.PRIM_EXPRS_ARE_OPERANDS):
            return _apply_operator(ev, _OVERLOADED_OPERATORS[op], span, x1=node, x2=other)
        if not (isinstance(other, str) and op == "%" and reflected):
            raise DiagnosticError(self._make_other_operand_diagnostic(ev, op, other, span, reflected))
        return UNSUPPORTED

    def apply_unary_op(self, ev: Evaluator, op: str, span: Span) -> Value:
        if (scalar := self._get_scalar(ev)) is not None:
            return operations.apply_unary_op(ev, op, scalar, span)
        if op == "-":
            return _apply_operator(ev, "negative", span, x=self.node)
        if op != "not" or _is_scalar_only(ev):
            raise DiagnosticError(self._make_operator_diagnostic(ev, op, span))
        return UNKNOWN

    def handle_call(self, call: CallContext) -> Value:
        return call_function(self.node, call)

    def select_branch(self, ev: Evaluator, then: Value, orelse: Value, span: Span) -> Value:
        if ev.interpreter is not ev.script or not ev.release.supports(CONDITIONAL_EXPRESSIONS):
            return UNKNOWN
        actual = format_type_short(self.node.type)
        summary = f"the condition of a conditional expression cannot be a Relax value, but it is {actual}"
        raise DiagnosticError(
            Diagnostic(rules.RELAX_IF, span, summary, help="use an if statement, or R.where for each element")
        )

    def get_item(self, ev: Evaluator, index: Value, span: Span) -> Value:
        node = self.node
        fields = node.type.fields if type(node) is relax.Variable and type(node.type) is TupleType else ()
        if type(index) is int and 0 <= index < len(fields):
            return relax.TupleItem(fields[index], span, node, index)  # creates no node for the other items
        return self._get_checked_item(ev, index, span)

    def _get_checked_item(self, ev: Evaluator, index: Value, span: Span) -> Value:
        node, items = self.node, self.get_elements(ev)
        if items is None:
            help_ = "use R.take or R.strided_slice" if isinstance(node.type, TensorType) else ""
            if isinstance(node.type, ShapeType):
                help_ = "name its dimensions with R.match_cast"
            summary = f"only a tuple can be indexed, but {self._describe_type()}"
            raise DiagnosticError(self._make_subscript_diagnostic(span, summary, help_))
        position = index.value if isinstance(index, IntImm) else index
        if not isinstance(position, int):
            if not isinstance(index, slice) and not is_known_argument(index):
                return UNKNOWN
            summary = f"the index into {self._operand.name} must be a Python integer, but it is {describe_value(index)}"
            raise DiagnosticError(self._make_subscript_diagnostic(span, summary))
        is_literal = isinstance(node, relax.Tuple | relax.ShapeValue)
        if not (-len(items) if is_literal else 0) <= position < len(items):
            summary = f"index {position} is out of range: {self._operand.name} has {format_count(len(items), 'item')}"
            help_ = f"an index cannot be negative: write {position + len(items)}" if -len(items) <= position < 0 else ""
            raise DiagnosticError(self._make_subscript_diagnostic(span, summary, help_))
        item = items[position]
        return (
            relax.TupleItem(item.type, span, node, position)
            if isinstance(item, relax.Node) and not is_literal
            else item
        )

    def get_attribute(self, ev: Evaluator, name: str, span: Span) -> Value:
        node, attribute = self.node, self._find_attribute(ev, name, span)
        is_known = name in _VARIABLE_ATTRIBUTES or name.startswith("_") or not isinstance(node, relax.Variable)
        if attribute is not UNKNOWN or is_known or ev.interpreter is not ev.script:
            return attribute
        value = SourceOperand(
            node, span._replace(end=max(span.start, get_name_span(span, name).start - 1)), "the value"
        )
        summary = f"a Relax value has no attribute {name}, and {value.name} is {format_type_short(node.type)}"
        raise DiagnosticError(
            Diagnostic(rules.RELAX_NO_ATTRIBUTE, get_name_span(span, name), summary, locations=[value.get_location()])
        )

    def _find_attribute(self, ev: Evaluator, name: str, span: Span) -> Value:
        node, release = self.node, ev.release
        if (scalar := self._get_scalar(ev)) is not None:
            return operations.read_attribute(ev, scalar, name, span)
        if name == "astype":
            return _AstypeMethod(node)
        if name == "values" and isinstance(node, relax.ShapeValue):
            return node.values
        if name in ("struct_info", "ty"):
            is_other_name_required = release.supports if name == "ty" else release.cannot_support
            if is_other_name_required(feature_gates.STRUCT_INFO):
                replacement = "struct_info" if name == "ty" else "ty"
                fix = make_replacement_fix(
                    get_name_span(span, name), replacement, is_migration_step=replacement == "ty"
                )
                raise DiagnosticError(
                    self._make_attribute_diagnostic(name, span, f"in this release its type is .{replacement}", fix)
                )
            # TVM infers the type of a call only when it is bound.
            return UNKNOWN if isinstance(node, relax.Call) or node.type is UNKNOWN_TYPE else node.type
        if not isinstance(node.type, TensorType):
            return UNKNOWN
        if name in TENSOR_FIELDS and release.cannot_support(feature_gates.TENSOR_FIELDS):
            help_ = (
                f"read it from the type: {self._operand.name}.ty.{name}" if name in ("shape", "dtype", "ndim") else ""
            )
            raise DiagnosticError(self._make_attribute_diagnostic(name, span, help_))
        if name in TENSOR_FIELDS:
            return get_tensor_field(node, name, span)
        operator = name if name in TYPE_RULES and name != "equal" else _FOREIGN_METHODS.get(name)
        if operator is not None:
            raise DiagnosticError(
                self._make_attribute_diagnostic(name, span, f"call R.{operator}({self._operand.name}, ...)")
            )
        return UNKNOWN

    @property
    def _operand(self) -> Operand:
        return Operand(self.node, None, "the value")

    def _describe_type(self) -> str:
        return f"{self._operand.name} is {format_type(self.node.type)}"

    def _get_scalar(self, ev: Evaluator) -> Expr | None:
        """Return the scalar of a primitive value, if the release represents it as a plain expression."""
        is_plain = isinstance(self.node.type, PrimType) and ev.release.supports(feature_gates.PRIM_EXPRS_ARE_OPERANDS)
        return convert_to_scalar(self.node) if is_plain else None

    def _make_subscript_diagnostic(self, span: Span, summary: str, help: str = "") -> Diagnostic:
        return make_operand_diagnostic(rules.RELAX_SUBSCRIPT, span, summary, [self._operand], help)

    def _make_attribute_diagnostic(self, name: str, span: Span, help: str, fix: Fix | None = None) -> Diagnostic:
        summary = f"a Relax value has no attribute {name}, and {self._describe_type()}"
        name_span = get_name_span(span, name)
        return make_operand_diagnostic(rules.RELAX_NO_ATTRIBUTE, name_span, summary, [self._operand], help, fix)

    def _make_operator_diagnostic(self, ev: Evaluator, op: str, span: Span) -> Diagnostic:
        """Raise `UnknownResultError` if the value may be a scalar expression, which supports `op`."""
        if isinstance(self.node.type, PrimType) and ev.release.may_support(feature_gates.PRIM_EXPRS_ARE_OPERANDS):
            raise UnknownResultError
        summary, help_, fix = f"a Relax value has no operator {op}, and {self._describe_type()}", "", None
        if operator := _UNSUPPORTED_OPERATORS.get(op):
            help_, fix = f"call R.{operator}", make_call_fix(ev, op, span, operator)
        return make_operand_diagnostic(rules.RELAX_PYTHON_OPERATOR, span, summary, [self._operand], help_, fix)

    def _make_other_operand_diagnostic(
        self, ev: Evaluator, op: str, other: Value, span: Span, reflected: bool
    ) -> Diagnostic:
        actual = f"{self._describe_type()} and the other is {describe_value(other)}"
        summary, help_, fix = f"both sides of {op} must be Relax values, but {actual}", "", None
        if isinstance(other, int | float) and isinstance(self.node.type, TensorType):
            number_span = find_operand_span(op, span, is_left=reflected)
            help_, fix = CONSTANT_HELP, make_constant_fix(ev, number_span, self.node.type.dtype)
        return make_operand_diagnostic(rules.RELAX_PYTHON_OPERATOR, span, summary, [self._operand], help_, fix)


def _is_scalar_only(ev: Evaluator) -> bool:
    """Whether `==`, `and` and `not` accept only scalars here. In a host function they have Python's semantics."""
    return ev.interpreter is ev.script and ev.release.supports(feature_gates.PRIM_EXPRS_ARE_OPERANDS)


def _apply_operator(ev: Evaluator, operator: str, span: Span, **arguments: Value) -> Value:
    call = CallContext(ev, span, (), {})
    call.arguments = arguments
    return call_operator(operator, call)


class _AstypeMethod(AbstractValue):
    noun = "a method"

    def __init__(self, node: relax.Node) -> None:
        self.node = node

    def handle_call(self, call: CallContext) -> Value:
        if not call.is_exact:
            return UNKNOWN
        bind_arguments(Parameters.create_ordinary({"dtype": REQUIRED}), call)
        call.arguments["x"] = self.node
        return call_operator("astype", call)
