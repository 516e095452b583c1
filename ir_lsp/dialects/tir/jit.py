"""`@T.jit`: a kernel that TVM parses when it is specialized. Its body is not analyzed."""

from ir_lsp.dialects.tir.script import PrimFuncScript
from ir_lsp.evaluate.functions import Function
from ir_lsp.evaluate.protocols import AbstractValue, CallContext, Value
from ir_lsp.evaluate.script import mark_as_script


class JitDecorator(AbstractValue):
    """Marks a function as script, so that its body is never evaluated as host code."""

    noun = "a decorator"

    def handle_call(self, call: CallContext) -> Value:
        function = call.args[0] if call.args else call.keywords.get("func")
        if isinstance(function, Function):
            mark_as_script(call.ev, function, PrimFuncScript)
            # A helper that the body refers to has a caller, so it must not be evaluated with its default arguments.
            call.ev.cache.dependencies.names.update(function.mentioned_names)
        return call.escape_arguments(invalidate_containers=False)

    def get_truthiness(self) -> bool:
        return True


def apply_jit(call: CallContext) -> Value:
    """Handles `@T.jit`, `@T.jit(private=True)` and `T.jit(func=kernel)`."""
    decorator = JitDecorator()
    return decorator if call["func"] is None else decorator.handle_call(call)
