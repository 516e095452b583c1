"""Calls of Relax functions and of packed functions."""

from collections.abc import Sequence
from functools import partial

from ir_lsp.arith.expr import Expr
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.diagnostics.formatting import format_count
from ir_lsp.dialects.relax.annotations import convert_to_type
from ir_lsp.dialects.relax.arguments import Argument, find_argument, make_argument_diagnostic
from ir_lsp.dialects.relax.builder import get_builder
from ir_lsp.dialects.relax.callee import Callee
from ir_lsp.dialects.relax.constants import PACKED_FUNCTION, convert_to_expr
from ir_lsp.dialects.relax.convert import is_sequence, make_tuple
from ir_lsp.dialects.relax.feature_gates import SCALARS_ARE_VARIABLES
from ir_lsp.dialects.relax.formatting import SourceOperand, format_type_short
from ir_lsp.dialects.relax.inplace import (
    make_inplace_count_diagnostic,
    make_inplace_type_diagnostic,
    read_inplace_indices,
)
from ir_lsp.dialects.relax.operators.operands import format_source_name
from ir_lsp.dialects.relax.prim_func_types import is_prim_func
from ir_lsp.evaluate.descriptions import is_known_value
from ir_lsp.evaluate.protocols import UNKNOWN, Builtin, CallContext, Value
from ir_lsp.ir import relax
from ir_lsp.ir.relax_symbolic_vars import substitute_symbols
from ir_lsp.ir.relax_type_compatibility import BaseCheckResult, match_types
from ir_lsp.ir.relax_types import OBJECT_TYPE, UNKNOWN_TYPE, VOID, FuncType, TupleType, Type


def call_function(function: relax.Node, call: CallContext) -> Value:
    """Check and build `cls.f(x)`, or the call of a variable of function type."""
    builder, ev, type_ = get_builder(call), call.ev, function.type
    name = (
        function.name
        if isinstance(function, relax.GlobalVariable)
        else format_source_name(call.callee_span, "the callee")
    )
    if type_ is UNKNOWN_TYPE or not call.is_exact:
        return UNKNOWN
    if not isinstance(type_, FuncType):
        location = SourceOperand(function, call.callee_span, name).get_location()
        summary = f"{name} is {format_type_short(type_)}, and cannot be called"
        help_ = "call a closure with R.invoke_closure" if type_ is OBJECT_TYPE else ""
        raise DiagnosticError(Diagnostic(rules.RELAX_CALL, call.callee_span, summary, locations=[location], help=help_))
    operands = dict(enumerate(_read_operands(function, call)))
    args = tuple([operand.node for operand in operands.values()])
    result = type_.result
    if type_.parameters is not None and (builder.options.checks_well_formed or not is_prim_func(function)):
        callee = Callee(function, name, type_.parameters)
        if len(args) != len(callee.types):
            summary = f"{name} takes {format_count(len(callee.types), 'argument')}, but is given {len(args)}"
            raise DiagnosticError(Diagnostic(rules.RELAX_CALL, call.span, summary, locations=[callee.get_location()]))
        symbol_values = callee.bind_symbols(rules.RELAX_CALL, operands)
        if conflict := callee.find_symbol_conflict(operands, symbol_values):
            ev.sink.report_diagnostic(conflict)
        result = substitute_symbols(result, symbol_values)
    return relax.Call(result, call.span, function, args, {})


def _read_operands(function: relax.Node, call: CallContext) -> list[SourceOperand]:
    is_global = isinstance(function, relax.GlobalVariable)
    for keyword in call.keywords:
        if is_global or keyword != "attrs":
            summary = f"a Relax function takes its arguments by position, so {keyword} cannot be given by keyword"
            raise DiagnosticError(Diagnostic(rules.RELAX_CALL, call.find_keyword_span(keyword) or call.span, summary))
    operands = []
    for index, value in enumerate(call.args):
        is_python_value = isinstance(value, int | float | str | list)
        if is_global and (
            is_python_value or (isinstance(value, Expr) and call.ev.release.cannot_support(SCALARS_ARE_VARIABLES))
        ):
            raise DiagnosticError(
                make_argument_diagnostic(
                    call, rules.RELAX_CALL, index, "a Relax value, such as R.const(...) or R.prim_value(...)", value
                )
            )
        span = call.get_argument_span(index)
        operands.append(
            SourceOperand(
                convert_to_expr(call.ev, UNKNOWN if is_python_value else value, span), span, f"argument {index + 1}"
            )
        )
    return operands


def read_packed_function(call: CallContext, argument: Argument) -> relax.Node:
    span = call.get_argument_span(argument.key)
    if isinstance(argument.value, str):
        return relax.ExternFunction(PACKED_FUNCTION, span, argument.value)
    if argument.value is None or isinstance(argument.value, tuple | list):
        raise DiagnosticError(
            make_argument_diagnostic(
                call, rules.RELAX_CALL, argument.key, "a function, or a registered function's name", argument.value
            )
        )
    return convert_to_expr(call.ev, argument.value, span)


def _read_extern_function(call: CallContext) -> relax.Node:
    value, key = find_argument(call, 0, "func")
    if isinstance(value, relax.ExternFunction) and call.path != "R.call_packed":
        value = value.name
    if not isinstance(value, str) and is_known_value(call.ev, value):
        raise DiagnosticError(
            make_argument_diagnostic(call, rules.RELAX_CALL, key, "a registered function's name", value)
        )
    return relax.ExternFunction(PACKED_FUNCTION, call.get_argument_span(key), value if isinstance(value, str) else "")


def read_variadic_arguments(call: CallContext) -> list[relax.Node]:
    """Return the positional arguments that follow the callee."""
    return [
        convert_to_expr(call.ev, value, call.get_argument_span(index)) for index, value in enumerate(call.args[1:], 1)
    ]


def read_argument_tuple(call: CallContext) -> relax.Node:
    """Return the `args` argument as a tuple. A single value is wrapped in one."""
    value, key = find_argument(call, 1, "args")
    if isinstance(value, str | int | float) and call.ev.release.supports(SCALARS_ARE_VARIABLES):
        raise DiagnosticError(
            make_argument_diagnostic(call, rules.RELAX_CALL, key, "a Relax value or a tuple of them", value)
        )
    span = call.get_argument_span(key)
    node = convert_to_expr(call.ev, value, span)
    if isinstance(node, relax.Tuple) or node.type is UNKNOWN_TYPE:
        return node
    if isinstance(node.type, TupleType):
        if isinstance(node, relax.Variable):
            items = ", ".join(f"{node.name}[{index}]" for index in range(min(len(node.type.fields), 3)))
            summary = f"the arguments must be a tuple written in the call, but {node.name} is a variable"
            help_ = f"list its items: ({items}{', ...' if len(node.type.fields) > 3 else ','})"
            location = SourceOperand(node, span, node.name).get_location()
            raise DiagnosticError(Diagnostic(rules.RELAX_CALL, span, summary, locations=[location], help=help_))
        raise UnknownResultError
    return make_tuple([node], span)


def read_result_types(call: CallContext, argument: Argument) -> list[Type]:
    value, key = argument
    if not isinstance(value, tuple | list):
        return [] if value is None else [convert_to_type(call.ev, value, call.get_argument_span(key))]
    if not is_sequence(value):
        raise UnknownResultError
    return [convert_to_type(call.ev, item, call.get_argument_span(key, index)) for index, item in enumerate(value)]


def combine_result_types(types: Sequence[Type], default: Type = VOID) -> Type:
    """Return the type of a call with the results `types`, or `default` if there are none."""
    return types[0] if len(types) == 1 else TupleType(tuple(types)) if types else default


def _read_declared_result(call: CallContext, position: int | None = None, default: Type = OBJECT_TYPE) -> Type:
    return combine_result_types(
        read_result_types(call, find_argument(call, position, "ty_args", "sinfo_args")), default
    )


def _call_packed(call: CallContext) -> Value:
    get_builder(call)
    function, args = _read_extern_function(call), read_variadic_arguments(call)
    return relax.Call(_read_declared_result(call), call.span, function, tuple(args), {})


def _call_pure_packed(call: CallContext) -> Value:
    get_builder(call)
    args = (_read_extern_function(call), *read_variadic_arguments(call))
    return relax.Call(_read_declared_result(call), call.span, "relax.call_pure_packed", args, {})


def _call_inplace_packed(call: CallContext) -> Value:
    builder = get_builder(call)
    function, args, result = _read_extern_function(call), read_variadic_arguments(call), _read_declared_result(call)
    indices = read_inplace_indices(call, find_argument(call, None, "inplace_indices"), len(args))
    outputs = result.fields if isinstance(result, TupleType) and len(indices) > 1 else (result,)
    if len(outputs) < len(indices) and result is not UNKNOWN_TYPE:
        raise DiagnosticError(make_inplace_count_diagnostic(call, "inplace_indices", indices, outputs))
    for index, output in zip(indices, outputs, strict=False):
        compatibility = match_types(output, args[index].type)
        if index >= 0 and compatibility.check_result > BaseCheckResult.UNKNOWN:
            operand = SourceOperand(args[index], call.get_argument_span(index + 1), "the argument")
            builder.report_ill_formed(make_inplace_type_diagnostic(operand, output, compatibility))
    return relax.Call(result, call.span, "relax.call_inplace_packed", (function, *args), {"inplace_indices": indices})


def _call_with_argument_tuple(operator: str, position: int | None, default: Type, call: CallContext) -> Value:
    get_builder(call)
    args = read_packed_function(call, find_argument(call, 0, "func", "closure")), read_argument_tuple(call)
    return relax.Call(_read_declared_result(call, position, default), call.span, f"relax.{operator}", args, {})


BUILTINS: dict[str, Builtin] = {
    "R.call_builtin_with_ctx": partial(_call_with_argument_tuple, "call_builtin_with_ctx", None, VOID),
    "R.call_inplace_packed": _call_inplace_packed,
    "R.call_packed": _call_packed,
    "R.call_pure_packed": _call_pure_packed,
    "R.invoke_closure": partial(_call_with_argument_tuple, "invoke_closure", 2, OBJECT_TYPE),
    "R.invoke_pure_closure": partial(_call_with_argument_tuple, "invoke_pure_closure", 2, OBJECT_TYPE),
    "R.make_closure": partial(_call_with_argument_tuple, "make_closure", None, OBJECT_TYPE),
}
