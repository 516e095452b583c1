"""Host operations on a finished PrimFunc: `with_attr` and `IRModule.from_expr`."""

from dataclasses import replace

from ir_lsp.evaluate.dialect import Dialect
from ir_lsp.evaluate.ir_module_value import IRModuleValue
from ir_lsp.evaluate.protocols import UNKNOWN, AbstractValue, CallContext, Evaluator, Value
from ir_lsp.ir.module import Module
from ir_lsp.ir.tir import PrimFunc
from ir_lsp.source.span import Span


class PrimFuncView(AbstractValue):
    noun = "a prim_func"

    def __init__(self, function: PrimFunc) -> None:
        self.function = function

    def get_attribute(self, ev: Evaluator, name: str, span: Span) -> Value:
        return WithAttrMethod(self.function) if name == "with_attr" else UNKNOWN


class WithAttrMethod(AbstractValue):
    def __init__(self, function: PrimFunc) -> None:
        self.function = function

    def handle_call(self, call: CallContext) -> Value:
        match call.args:
            case [str(key), value]:
                new_attributes = {key: value}
            case [dict(new_attributes)]:
                pass
            case _:
                return UNKNOWN
        function = self.function
        attributes = {**function.attributes, **new_attributes}
        return call.ev.cache.intern_value(
            call.span, (function, new_attributes), lambda: replace(function, attributes=attributes)
        )


def _create_module_from_expr(call: CallContext) -> Value:
    function = call.require_argument("expr", PrimFunc)
    name = function.attributes.get("global_symbol", "main")
    if call["functions"] is not None or not isinstance(name, str):
        return UNKNOWN
    return IRModuleValue(
        Module("Module", call.span, {name: function}, is_complete=True), call.ev.heap.create_timestamp()
    )


DIALECT = Dialect({"tvm.IRModule.from_expr": _create_module_from_expr}, {PrimFunc: PrimFuncView})
