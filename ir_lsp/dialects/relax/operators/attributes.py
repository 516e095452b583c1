"""Reads the attributes of an operator call: the arguments that are not operands, such as axes, sizes and dtypes."""

from collections.abc import Sequence
from typing import NoReturn

from ir_lsp.arith.dtypes import parse_dtype, suggest_dtype
from ir_lsp.arith.expr import Expr, FloatImm, IntImm, Var
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import quote_string
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.diagnostics.formatting import format_list
from ir_lsp.dialects.relax.convert import is_sequence
from ir_lsp.dialects.relax.operators import feature_gates
from ir_lsp.dialects.relax.operators.arguments import Arguments
from ir_lsp.dialects.relax.operators.operands import Operand
from ir_lsp.dialects.relax.operators.report import Reporter
from ir_lsp.dialects.tir.dtype_errors import build_dtype_error
from ir_lsp.evaluate import operations
from ir_lsp.evaluate.api import ApiValue
from ir_lsp.evaluate.descriptions import describe_value, is_known_argument
from ir_lsp.evaluate.functions import Function
from ir_lsp.evaluate.protocols import Unknown, Value
from ir_lsp.ir.relax_dimensions import make_dimension, make_unknown_dimension
from ir_lsp.ir.relax_types import ANY_DTYPE, Shape
from ir_lsp.syntax.tree import ParameterKind

_NULLABLE_ATTRIBUTES = frozenset({"exclusive", "indexing"})  # accept None, although their defaults are not None


class AttributeReader:
    """Converts attribute arguments and records them in `values`.

    A `read_` method raises `DiagnosticError` for an argument that TVM rejects. For an unknown argument it returns an
    unknown result if its return type has one, and otherwise raises `UnknownResultError`.
    """

    __slots__ = ("_arguments", "_release", "_reporter", "values")

    def __init__(self, arguments: Arguments, reporter: Reporter) -> None:
        self._arguments, self._reporter, self._release = arguments, reporter, reporter.ev.release
        self.values: dict[str, Value] = {}

    def is_omitted(self, parameter: str) -> bool:
        """Whether the argument is None or the release has no such parameter. If so, record None."""
        is_omitted = self._arguments.get_value(parameter) is None
        if is_omitted:
            self.values[parameter] = None
        return is_omitted

    def read_value(self, parameter: str) -> Value:
        """Return the unconverted argument, for a rule that validates it itself."""
        value = self.values[parameter] = self._arguments.get_value(parameter)
        return value

    def read_integer(self, parameter: str, *, minimum: int | None = None, allow_int_imm: bool = False) -> int:
        value = self.values[parameter] = self._convert_integer(
            self._arguments[parameter], parameter, None, allow_int_imm
        )
        if minimum is not None and value < minimum:
            self.raise_argument_error(parameter, f"at least {minimum}")
        return value

    def read_integers(
        self, parameter: str, *, allow_single: bool = False, allow_int_imm: bool = False
    ) -> tuple[int, ...]:
        items = enumerate(self._get_items(parameter, allow_single))
        values = tuple([self._convert_integer(item, parameter, index, allow_int_imm) for index, item in items])
        self.values[parameter] = values
        return values

    def read_size(self, parameter: str, *, minimum: int | None = None) -> Expr:
        return (
            make_dimension(self.read_integer(parameter, minimum=minimum))
            if self._arguments.is_known(parameter)
            else make_unknown_dimension()
        )

    def read_sizes(self, parameter: str, *, allow_single: bool = False) -> Shape:
        sizes = [
            make_dimension(self._convert_integer(item, parameter, index, allow_int_imm=False))
            if is_known_argument(item)
            else make_unknown_dimension()
            for index, item in enumerate(self._get_items(parameter, allow_single))
        ]
        return self.set_sizes(parameter, tuple(sizes))

    def set_sizes(self, parameter: str, sizes: Shape) -> Shape:
        self.values[parameter] = tuple([size.value if isinstance(size, IntImm) else Unknown() for size in sizes])
        return sizes

    def read_number(self, parameter: str) -> float:
        value = self._arguments[parameter]
        if isinstance(value, IntImm | FloatImm) and self._release.may_support(feature_gates.ATTRIBUTES_TAKE_INT_IMM):
            return value.value
        if not isinstance(value, int | float):
            self.raise_argument_error(parameter, "a Python number")
        return value

    def read_bool(self, parameter: str) -> bool:
        value = self._arguments[parameter]
        if isinstance(value, IntImm):
            return bool(self.read_number(parameter))
        if not isinstance(value, int):
            self.raise_argument_error(parameter, "True or False")
        return bool(value)

    def read_string(self, parameter: str) -> str:
        value = self.read_value(parameter)
        if not isinstance(value, str):
            self.raise_argument_error(parameter, "a string")
        return value

    def read_choice(self, parameter: str, choices: Sequence[str]) -> str:
        value = self.read_string(parameter)
        if value not in choices:
            self.raise_argument_error(parameter, format_list(map(quote_string, choices), "or"), quote_string(value))
        return value

    def is_dtype_omitted(self, parameter: str) -> bool:
        value = self.read_value(parameter)
        return value is None or (value in ("void", "") and self._release.may_support(feature_gates.VOID_IS_ABSENT))

    def read_dtype(self, parameter: str) -> str | None:
        """Return the canonical name of the dtype, or None if it is unknown."""
        value = self.read_value(parameter)
        parsed = parse_dtype(value) if isinstance(value, str) else None
        if parsed is not None and parsed.kind == "void":
            return ANY_DTYPE if self._release.supports(feature_gates.VOID_IS_ABSENT) else None
        if parsed is not None:
            return parsed.name
        if isinstance(value, ApiValue) and parse_dtype(value.path.removeprefix("T.")):
            self.raise_argument_error(parameter, f'the string "{value.path.removeprefix("T.")}"', value.path)
        # Releases differ in how they parse a valid dtype with an invalid suffix of bits or lanes.
        if self._arguments.is_known(parameter) and not (
            isinstance(value, str) and parse_dtype(value.rstrip("0123456789x"))
        ):
            if isinstance(value, str) and suggest_dtype(value):
                span = self._reporter.origin.get_argument_span(parameter)
                raise build_dtype_error(self._reporter.ev, span, value, rules.RELAX_ARGUMENT)
            self.raise_argument_error(
                parameter, 'a dtype such as "float32"', quote_string(value) if isinstance(value, str) else ""
            )
        return None

    def read_optional_dtype(self, parameter: str, default: str | None) -> str | None:
        return default if self.is_dtype_omitted(parameter) else self.read_dtype(parameter)

    def read_index_map(self, parameter: str) -> tuple[list[Var], list[Expr]]:
        """Call the function argument with symbolic indices. Return those indices and the indices that it returns."""
        function = self.read_value(parameter)
        if not isinstance(function, Function):
            raise UnknownResultError
        if any(index.kind is not ParameterKind.ORDINARY for index in function.node.parameters):
            raise UnknownResultError
        inputs = [Var(index.name, None) for index in function.node.parameters]
        results = operations.call_value(
            self._reporter.ev, function, list(map(Unknown, inputs)), self._reporter.origin.get_argument_span(parameter)
        )
        if not is_sequence(results):
            raise UnknownResultError
        return inputs, [_convert_mapped_index(result) for result in results]

    def raise_argument_error(
        self, parameter: str, expected: str, actual: str = "", *, item: int | None = None, about: Operand | None = None
    ) -> NoReturn:
        """Reject the argument, or its item at index `item`. `actual` defaults to a description of its value."""
        value, reporter = self._arguments.get_item(parameter, item), self._reporter
        if not actual and not is_known_argument(value):
            raise UnknownResultError
        subject = "one item" if item is not None and isinstance(self._arguments[parameter], tuple | list) else "it"
        summary = (
            f"the {parameter} of {reporter.operator} must be {expected}, "
            f"but {subject} is {actual or describe_value(value)}"
        )
        span = reporter.origin.get_argument_span(parameter, item)
        reporter.raise_error(rules.RELAX_ARGUMENT, summary, *([about] if about else []), at=span)

    def _get_items(self, parameter: str, allow_single: bool) -> Sequence[Value]:
        value = self._arguments[parameter]
        if allow_single and isinstance(value, int):
            return (value,)
        if not isinstance(value, tuple | list):
            self.raise_argument_error(
                parameter, "an integer or a list of integers" if allow_single else "a list of integers"
            )
        if not is_sequence(value):
            raise UnknownResultError
        return value

    def _convert_integer(self, value: Value, parameter: str, item: int | None, allow_int_imm: bool) -> int:
        if isinstance(value, IntImm) and (
            allow_int_imm or self._release.may_support(feature_gates.ATTRIBUTES_TAKE_INT_IMM)
        ):
            return value.value
        if not isinstance(value, int) or value.bit_length() >= 64:
            self.raise_argument_error(
                parameter, "a Python integer" if item is None else "made of Python integers", item=item
            )
        return int(value)

    def read_remaining(self, operands: set[str]) -> None:
        """Record the arguments that the rule did not read, except `operands`. Each must have its default's type."""
        for parameter, default in self._arguments.defaults.items():
            if parameter in operands or parameter in self.values:
                continue
            value = self.read_value(parameter)
            if isinstance(value, list):
                self.values[parameter] = tuple(value)
            if (
                type(value) is type(default)
                or not self._arguments.is_known(parameter)
                or (value is None and parameter in _NULLABLE_ATTRIBUTES)
            ):
                continue
            if isinstance(default, bool):
                self.read_bool(parameter)
            elif isinstance(default, int | float):
                self.read_number(parameter)
            elif isinstance(default, str):
                self.read_string(parameter)


def _convert_mapped_index(result: Value) -> Expr:
    if type(result) is int:
        return make_dimension(result)
    if not isinstance(result, Unknown) or result.formula is None:
        raise UnknownResultError  # it may be an axis separator
    return result.formula
