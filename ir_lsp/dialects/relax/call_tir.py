"""`R.call_tir` and the other destination-passing calls, which allocate results and pass them as arguments."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import permutations

from ir_lsp.arith.expr import Expr, Var
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, make_replacement_fix
from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.diagnostics.formatting import format_count
from ir_lsp.dialects.relax.arguments import Argument, find_argument, make_argument_diagnostic
from ir_lsp.dialects.relax.builder import Builder, get_builder
from ir_lsp.dialects.relax.callee import Callee
from ir_lsp.dialects.relax.calls import (
    combine_result_types,
    read_argument_tuple,
    read_packed_function,
    read_result_types,
    read_variadic_arguments,
)
from ir_lsp.dialects.relax.constants import convert_to_expr
from ir_lsp.dialects.relax.convert import convert_to_node, convert_to_shape, is_sequence, make_tuple
from ir_lsp.dialects.relax.formatting import SourceOperand, format_type_as_source, format_type_short
from ir_lsp.dialects.relax.inplace import (
    make_inplace_count_diagnostic,
    make_inplace_type_diagnostic,
    read_inplace_indices,
)
from ir_lsp.evaluate.descriptions import is_known_value
from ir_lsp.evaluate.protocols import UNKNOWN, Builtin, CallContext, Value
from ir_lsp.ir import relax
from ir_lsp.ir.relax_symbolic_vars import substitute_symbols
from ir_lsp.ir.relax_type_compatibility import BaseCheckResult, TypeMatch, TypeMatcher, match_types
from ir_lsp.ir.relax_types import ANY_DTYPE, UNKNOWN_TYPE, FuncType, PrimType, ShapeType, TensorType, TupleType, Type
from ir_lsp.source.span import Span
from ir_lsp.syntax import tree
from ir_lsp.syntax.walk import get_last_name

_OUTPUT_KEYWORDS = ("out_ty", "out_sinfo")


def _read_output_type(call: CallContext, argument: Argument) -> Type:
    """Return the type of the results. TVM allocates them, so each must be a tensor with an explicit shape."""
    value, key = argument
    if type(value) is TensorType and value.shape is not None:
        return value
    if value is None:
        raise UnknownResultError
    is_list = isinstance(value, list) or (isinstance(value, tuple) and call.path == "R.call_py_func")
    if isinstance(value, tuple | TupleType) and not is_list:
        span = call.get_argument_span(key)
        fix = make_replacement_fix(span, _format_as_list(call.find_argument_node(key), span))
        summary = "the types of several results must be in a list, not in a tuple"
        raise DiagnosticError(Diagnostic(rules.RELAX_CALL_TIR_OUTPUT, span, summary, fix=fix))
    types = read_result_types(call, argument)
    for index, type_ in enumerate(types):
        if type_ is not UNKNOWN_TYPE and not (isinstance(type_, TensorType) and type_.shape is not None):
            actual = format_type_short(type_)
            summary = f"TVM allocates each result, so it must be a tensor with dimensions, but this is {actual}"
            span = call.get_argument_span(key, index) if is_list else call.get_argument_span(key)
            raise DiagnosticError(Diagnostic(rules.RELAX_CALL_TIR_OUTPUT, span, summary))
    return combine_result_types(types)


def _format_as_list(node: tree.Expr | None, span: Span) -> str | None:
    """Return the source of `(a, b)` or `R.Tuple(a, b)` as `[a, b]`, and None for any other `node`."""
    if isinstance(node, tree.Tuple):
        items = span.text
    elif isinstance(node, tree.Call) and get_last_name(node.function) == "Tuple":
        has_sequence = any(isinstance(argument, tree.List | tree.Tuple) for argument in node.args)
        items = "" if has_sequence else span._replace(start=node.function.end).text
    else:
        return None
    return f"[{items[1:-1]}]" if items.startswith("(") else None


def _call_tir(operator: str, out_position: int, scalars_position: int, call: CallContext) -> Value:
    builder = get_builder(call)
    function, key = find_argument(call, 0, "gvar")
    if not isinstance(function, relax.GlobalVariable):
        if is_known_value(call.ev, function):
            expected = "a function of this module, such as cls.kernel"
            help_ = "call a registered function with R.call_dps_packed" if isinstance(function, str) else ""
            raise DiagnosticError(make_argument_diagnostic(call, rules.RELAX_CALL_TIR, key, expected, function, help_))
        function = convert_to_node(UNKNOWN, None)
    inputs, out = read_argument_tuple(call), find_argument(call, out_position, *_OUTPUT_KEYWORDS)
    result = _read_output_type(call, out)
    scalars = _read_tir_vars(call, scalars_position)
    args = (function, inputs) if scalars is None else (function, inputs, scalars)
    if builder.options.checks_well_formed and isinstance(inputs, relax.Tuple):
        is_cacheable = len(args) == 2 and operator != "relax.call_tir_inplace"
        cache_key = (id(function), id(result), *map(id, [field.type for field in inputs.fields]))
        if not (is_cacheable and cache_key in builder.verified_calls):
            checker = _CallTIRChecker(builder, call, inputs, out, result)
            if not checker.check_call(function, scalars, operator == "relax.call_tir_inplace"):
                return relax.Call(UNKNOWN_TYPE, call.span, operator, args, {})
            if is_cacheable and checker.is_verified:
                builder.verified_calls[cache_key] = args, result  # the references keep the ids unique
    return relax.Call(result, call.span, operator, args, {})


def _read_tir_vars(call: CallContext, position: int) -> relax.Node | None:
    """Return the `tir_vars` argument, if any. Up to TVM 0.25, its values are passed after the results."""
    if len(call.args) <= position and "tir_vars" not in call.keywords:
        return None
    value, key = find_argument(call, position, "tir_vars")
    if is_sequence(value):
        return convert_to_shape(value, call.get_argument_span(key), call.ev.release)
    return None if value is None else convert_to_expr(call.ev, value, call.get_argument_span(key))


class _CallTIRChecker:
    """Checks one call against the parameters of its callee: the arguments, the results, then any `tir_vars`."""

    def __init__(self, builder: Builder, call: CallContext, inputs: relax.Tuple, out: Argument, result: Type) -> None:
        self.builder, self.call, self.out, self.result = builder, call, out, result
        self.outputs = result.fields if isinstance(result, TupleType) else (result,)
        value, key = find_argument(call, 1, "args")
        is_sequence_argument = isinstance(value, tuple | list)
        self.inputs = [
            SourceOperand(
                field,
                call.get_argument_span(key, index) if is_sequence_argument else call.get_argument_span(key),
                f"argument {index + 1}",
            )
            for index, field in enumerate(inputs.fields)
        ]
        self.is_verified = True

    def check_call(self, function: relax.Node, scalars: relax.Node | None, is_inplace: bool) -> bool:
        """Report the first error of the call. Return False if the error makes the declared result type unreliable."""
        try:
            indices = self._check_inplace_indices() if is_inplace else [-1] * len(self.outputs)
            type_ = function.type
            if isinstance(function, relax.GlobalVariable) and isinstance(type_, FuncType):
                self._check_signature(Callee(function, function.name, type_.parameters or ()), indices, scalars)
        except DiagnosticError as error:
            self.builder.report_ill_formed(error.diagnostic)
            self.is_verified = False
            return error.diagnostic.rule == rules.RELAX_CALL_TIR
        except UnknownResultError:
            self.is_verified = False
        return True

    def _check_inplace_indices(self) -> list[int]:
        argument = find_argument(self.call, 2, "inplace_indices")
        indices = read_inplace_indices(self.call, argument, len(self.inputs))
        if self.result is UNKNOWN_TYPE:
            raise UnknownResultError
        if len(indices) != len(self.outputs):
            raise DiagnosticError(make_inplace_count_diagnostic(self.call, argument.key, indices, self.outputs))
        for index, output in zip(indices, self.outputs, strict=True):
            if index < 0 or not isinstance(output, TensorType):
                continue
            result = match_types(replace(output, vdevice=None), self.inputs[index].node.type)
            if output.dtype == ANY_DTYPE:
                result = TypeMatch(BaseCheckResult.UNDERSPECIFIED, "the result needs a dtype")
            if result.check_result > BaseCheckResult.UNKNOWN:
                raise DiagnosticError(make_inplace_type_diagnostic(self.inputs[index], output, result))
        return indices

    def _check_signature(self, callee: Callee, indices: Sequence[int], scalars: relax.Node | None) -> None:
        trailing = self._get_tir_var_operands(scalars)
        first_output_index, end_output_index = len(self.inputs), len(callee.types) - len(trailing)
        if first_output_index > end_output_index or (
            end_output_index - first_output_index != indices.count(-1)
            and not self._may_accept_any_output_count(callee.types[first_output_index:end_output_index])
        ):
            raise DiagnosticError(self._make_count_diagnostic(callee, indices.count(-1), len(trailing)))
        operands = dict(enumerate(self.inputs)) | dict(enumerate(trailing, end_output_index))
        try:
            symbol_values = callee.bind_symbols(rules.RELAX_CALL_TIR, operands)
        except DiagnosticError as error:
            raise DiagnosticError(self._add_order_help(error.diagnostic, callee)) from None
        if end_output_index - first_output_index == indices.count(-1):
            output_indices = iter(range(first_output_index, end_output_index))
            self._check_outputs(
                callee, [index if index >= 0 else next(output_indices) for index in indices], operands, symbol_values
            )

    def _may_accept_any_output_count(self, output_parameters: Sequence[Type]) -> bool:
        """Whether the result count is unknown, or one untyped handle receives all results as a tuple."""
        return self.result is UNKNOWN_TYPE or (
            len(output_parameters) == 1 and not isinstance(output_parameters[0], TensorType | PrimType)
        )

    def _get_tir_var_operands(self, scalars: relax.Node | None) -> list[SourceOperand]:
        if scalars is None:
            return []
        if not isinstance(scalars.type, ShapeType) or scalars.type.ndim < 0:
            raise UnknownResultError
        scalar = relax.UnknownExpr(PrimType("int64"), scalars.origin)
        return [SourceOperand(scalar, self.call.get_argument_span("tir_vars"), "tir_vars")] * scalars.type.ndim

    def _make_count_diagnostic(self, callee: Callee, output_count: int, scalar_count: int) -> Diagnostic:
        passed = f"{format_count(len(self.inputs), 'argument')} and {format_count(output_count, 'result')}"
        passed += f", then {format_count(scalar_count, 'scalar')}" if scalar_count else ""
        summary = f"{callee.name} has {format_count(len(callee.types), 'parameter')}, but the call passes {passed}"
        nested = [operand for operand in self.inputs if isinstance(operand.node.type, TupleType)]
        help_ = "a prim_func gets the arguments first, then one buffer for each result"
        return Diagnostic(
            rules.RELAX_CALL_TIR_COUNT,
            self.call.get_argument_span(find_argument(self.call, 1, "args").key),
            summary,
            locations=[callee.get_location(), *(operand.get_location("one argument") for operand in nested)],
            help=f"{nested[0].name} is a tuple: pass its items one by one" if nested else help_,
        )

    def _add_order_help(self, diagnostic: Diagnostic, callee: Callee) -> Diagnostic:
        """Add help to `diagnostic` if two arguments are swapped, or if a scalar parameter follows a result."""
        types = [operand.node.type for operand in self.inputs]
        if any(isinstance(type_, PrimType) for type_ in callee.types[len(types) :]):
            return diagnostic._replace(help=f"results are passed last: put the scalars of {callee.name} before them")
        mismatched = [index for index, type_ in enumerate(types) if not callee.accepts_type(index, type_)]
        if len(mismatched) != 2 or not all(callee.accepts_type(i, types[j]) for i, j in permutations(mismatched)):
            return diagnostic
        a, b = (self.inputs[index] for index in mismatched)
        fix = None
        if a.span.end < b.span.start:
            separator = a.span.line.text[a.span.end : b.span.start]
            fix = make_replacement_fix(a.span._replace(end=b.span.end), b.span.text + separator + a.span.text)
        return diagnostic._replace(help=f"{a.name} and {b.name} match the parameters if they are swapped", fix=fix)

    def _check_outputs(
        self,
        callee: Callee,
        parameter_indices: Sequence[int],
        operands: dict[int, SourceOperand],
        symbol_values: dict[Var, Expr],
    ) -> None:
        int64_values = {symbol: value for symbol, value in symbol_values.items() if symbol.dtype == "int64"}
        value, key = self.out
        for position, (parameter_index, output) in enumerate(zip(parameter_indices, self.outputs, strict=True)):
            span = (
                self.call.get_argument_span(key, position)
                if isinstance(value, list)
                else self.call.get_argument_span(key)
            )
            expected = substitute_symbols(callee.types[parameter_index], int64_values)
            result = match_types(expected, output)
            if result.check_result > BaseCheckResult.UNKNOWN:
                # If the arguments conflict, the declared result may be correct.
                if conflict := callee.find_symbol_conflict(operands, symbol_values):
                    raise DiagnosticError(conflict._replace(rule=rules.RELAX_CALL_TIR_OUTPUT))
                has_shape = isinstance(expected, TensorType) and expected.shape is not None
                raise DiagnosticError(
                    Diagnostic(
                        rules.RELAX_CALL_TIR_OUTPUT,
                        span,
                        f"the result is declared {format_type_short(output)}, but {callee.name} writes "
                        f"{format_type_short(expected)} to {callee.get_parameter_name(parameter_index)}: "
                        f"{result.reason}",
                        locations=[
                            callee.get_parameter_location(parameter_index),
                            *(operand.get_location() for operand in self.inputs[:4]),
                        ],
                        fix=make_replacement_fix(
                            span, format_type_as_source(self.call.ev, expected) if has_shape else None
                        ),
                    )
                )
            if parameter_index not in operands:
                operands[parameter_index] = SourceOperand(relax.UnknownExpr(output, span), span, "the result")
                TypeMatcher(symbol_values).match_types(callee.types[parameter_index], output)
        if conflict := callee.find_symbol_conflict(operands, symbol_values):
            self.call.ev.sink.report_diagnostic(conflict)
            self.is_verified = False


def _call_dps_packed(call: CallContext) -> Value:
    get_builder(call)
    args = read_packed_function(call, find_argument(call, 0, "func")), read_argument_tuple(call)
    return relax.Call(
        _read_output_type(call, find_argument(call, 2, *_OUTPUT_KEYWORDS)), call.span, "relax.call_dps_packed", args, {}
    )


def _call_py_func(call: CallContext) -> Value:
    get_builder(call)
    out = find_argument(call, None, *_OUTPUT_KEYWORDS)
    name = convert_to_expr(call.ev, find_argument(call, 0, "py_func_name").value, call.get_argument_span(0))
    args = name, make_tuple(read_variadic_arguments(call), call.span)
    return relax.Call(_read_output_type(call, out), call.span, "relax.call_py_func", args, {})


BUILTINS: dict[str, Builtin] = {
    "R.call_dps_packed": _call_dps_packed,
    "R.call_py_func": _call_py_func,
    "R.call_tir": partial(_call_tir, "relax.call_tir", 2, 3),
    "R.call_tir_inplace": partial(_call_tir, "relax.call_tir_inplace", 3, 4),
    "R.call_tir_with_grad": partial(_call_tir, "relax.call_tir_with_grad", 2, 5),
}
