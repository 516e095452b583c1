"""Registers `Schedule` and its methods as built-ins of the evaluator."""

from collections.abc import Callable

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, quote_string
from ir_lsp.diagnostics.formatting import format_list
from ir_lsp.dialects.schedule.handle_list import HandleList, HandleListView
from ir_lsp.dialects.schedule.primitive_registry import PRIMITIVES, Primitive
from ir_lsp.dialects.schedule.schedule import Schedule
from ir_lsp.evaluate.dialect import Dialect
from ir_lsp.evaluate.ir_module_value import IRModuleValue
from ir_lsp.evaluate.protocols import Builtin, CallContext, Value
from ir_lsp.ir.module import Module
from ir_lsp.ir.tir import PrimFunc

_OPTION_CHOICES = {"error_render_level": ("detail", "fast", "none"), "debug_mask": ("all", "none")}
_OPTION_RANGES = {"seed": range(1, 1 << 31), "debug_mask": range(-1, 1 << 31)}


def _create_schedule(call: CallContext) -> Value:
    _check_options(call)
    target = call["mod"]
    if isinstance(target, PrimFunc):
        module = Module(target.name, target.origin, {"main": target}, is_complete=True)
    elif isinstance(target, IRModuleValue) and target.module is not None:
        module = target.module
    else:
        module = Module("an unknown module", None, {}, is_complete=False)
    return Schedule(call, module, enable_check=call["enable_check"] is True)


def _check_options(call: CallContext) -> None:
    for name, value in call.arguments.items():
        if isinstance(value, str) and value not in _OPTION_CHOICES.get(name, (value,)):
            choices = format_list(map(quote_string, _OPTION_CHOICES[name]), "or")
            summary = f"{name} must be {choices}, but is {quote_string(value)}"
        elif isinstance(value, int) and value not in _OPTION_RANGES.get(name, (value,)):
            summary = f"{name} must be from {_OPTION_RANGES[name][0]} to {_OPTION_RANGES[name][-1]}, but is {value}"
        else:
            continue
        call.ev.sink.report_diagnostic(Diagnostic(rules.SCHEDULE_OPTION, call.get_argument_span(name), summary))


def _make_method_builtin(method: Callable[[Schedule, CallContext], Value]) -> Builtin:
    def call_method(call: CallContext) -> Value:
        return method(call.receiver, call) if isinstance(call.receiver, Schedule) else call.escape_arguments()

    return call_method


def _make_primitive_builtin(primitive: Primitive) -> Builtin:
    return _make_method_builtin(lambda schedule, call: schedule.run_primitive(call, primitive))


DIALECT = Dialect(
    {
        "Schedule": _create_schedule,
        "Schedule.copy": _make_method_builtin(Schedule.copy_schedule),
        "Schedule.work_on": _make_method_builtin(Schedule.work_on),
        **{f"Schedule.{name}": _make_primitive_builtin(primitive) for name, primitive in PRIMITIVES.items()},
    },
    {HandleList: HandleListView},
)
