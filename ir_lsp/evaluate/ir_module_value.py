"""The host value of a finished IRModule."""

from ir_lsp.evaluate.fingerprint import GetFingerprint
from ir_lsp.evaluate.protocols import UNKNOWN, AbstractValue, CallContext, Evaluator, Unknown, Value
from ir_lsp.ir.module import Module
from ir_lsp.ir.tir import PrimFunc
from ir_lsp.source.span import Span

MUTATING_METHODS = frozenset({"update", "update_func"})
COPYING_METHODS = frozenset({"clone", "with_attr", "with_attrs", "without_attr"})


class IRModuleValue(AbstractValue):
    """`module` is None once its functions may have been replaced.

    Passes and schedules copy their input module, so escaping does not invalidate it.
    """

    noun = "a module"

    def __init__(self, module: Module, created_at: int) -> None:
        self.module: Module | None = module
        self._created_at = created_at

    def get_item(self, ev: Evaluator, index: Value, span: Span) -> Value:
        functions = {} if self.module is None else self.module.functions
        return (functions.get(index) if isinstance(index, str) else None) or UNKNOWN

    def set_item(self, ev: Evaluator, index: Value, value: Value, span: Span) -> None:
        old = self.module
        if old is None or not isinstance(index, str) or not ev.heap.record_mutation(self._created_at):
            self._invalidate_functions(ev)
            return
        functions = {**old.functions, index: value if isinstance(value, PrimFunc) else None}
        self.module = Module(old.name, old.origin, functions, old.is_complete)

    def get_attribute(self, ev: Evaluator, name: str, span: Span) -> Value:
        if name in MUTATING_METHODS:
            self._invalidate_functions(ev)
        return _CopyMethod(self.module) if name in COPYING_METHODS and self.module is not None else UNKNOWN

    def _invalidate_functions(self, ev: Evaluator) -> None:
        ev.heap.record_mutation(self._created_at)
        self.module = None

    def get_fingerprint(self, fingerprint_part: GetFingerprint) -> object:
        return self.module and (self.module.origin, dict(self.module.functions), self.module.is_complete)


class _CopyMethod(Unknown):
    """A bound method that returns a new module with the same functions."""

    def __init__(self, module: Module) -> None:
        super().__init__()
        self._module = module

    def handle_call(self, call: CallContext) -> Value:
        return IRModuleValue(self._module, call.ev.heap.create_timestamp())

    def get_fingerprint(self, fingerprint_part: GetFingerprint) -> object:
        return self._module
