"""Registers every dialect. The imports are lazy, so a file loads only the dialects that it uses."""

from collections.abc import Callable

from ir_lsp.evaluate import python_values
from ir_lsp.evaluate.dialect import Dialect, DialectRegistry
lazy from ir_lsp.dialects.ir_module import DIALECT as IR_MODULE
lazy from ir_lsp.dialects.patterns.dialect import DIALECT as CODEGEN_PATTERNS
lazy from ir_lsp.dialects.patterns.pipeline import DIALECT as COPY_PIPELINE
lazy from ir_lsp.dialects.prim_func_value import DIALECT as PRIM_FUNC_VALUE
lazy from ir_lsp.dialects.relax.dialect import DIALECT as RELAX
lazy from ir_lsp.dialects.schedule.dialect import DIALECT as SCHEDULE
lazy from ir_lsp.dialects.schedule.intrinsics import DIALECT as TENSOR_INTRINSICS
lazy from ir_lsp.dialects.tir.dialect import DIALECT as TIR
lazy from ir_lsp.dialects.tvm_runtime import DIALECT as RUNTIME

_CODEGEN_NAMESPACES = (
    "dpl",
    "relax.backend",
    "relax.transform.FuseOpsByPattern",
    "relax.transform.FusionPattern",
    "relax.transform.RunCodegen",
)

# A dialect's namespaces cover its built-ins, and those of other dialects that return nodes of which it has views.
REGISTRATIONS: dict[str, tuple[Callable[[], Dialect], tuple[str, ...]]] = {
    "ir_module": (lambda: IR_MODULE, ("I", "tvm.IRModule", "R.rewriter")),
    "prim_func_value": (lambda: PRIM_FUNC_VALUE, ("T.prim_func", "tvm.IRModule")),
    "runtime": (lambda: RUNTIME, ("tvm.DataType", "tvm.runtime.tensor")),
    "tir": (lambda: TIR, ("T", "tir", "I.meta_var", "R.function", "Schedule")),
    "relax": (lambda: RELAX, ("R", "relax")),
    "schedule": (lambda: SCHEDULE, ("Schedule",)),
    "tensor_intrinsics": (lambda: TENSOR_INTRINSICS, ("tir.TensorIntrin", "tir.IndexMap")),
    "copy_pipeline": (lambda: COPY_PIPELINE, ("tir.transform", "s_tir.transform", "tvm.transform.PassContext")),
    "codegen_patterns": (lambda: CODEGEN_PATTERNS, _CODEGEN_NAMESPACES),
}


def create_dialect_registry() -> DialectRegistry:
    registry = DialectRegistry(python_values.VIEWS)
    for name, (load, namespaces) in REGISTRATIONS.items():
        registry.register_dialect(name, load, namespaces)
    return registry
