"""The table of TensorIR's built-ins and views."""

from ir_lsp.dialects.tir import blocks, buffers, directives, intrinsics, loops, scalars, scope_ids
from ir_lsp.dialects.tir.jit import apply_jit
from ir_lsp.dialects.tir.script import PrimFuncScript
from ir_lsp.dialects.tir.variables import MetaVariable
from ir_lsp.dialects.tir.views import VIEWS
from ir_lsp.evaluate.dialect import Dialect
from ir_lsp.evaluate.protocols import CallContext, Value
from ir_lsp.evaluate.script import MacroDecorator, ScriptDecorator, apply_decorator, get_flags


def _apply_prim_func_decorator(call: CallContext) -> Value:
    return apply_decorator(
        call, ScriptDecorator(PrimFuncScript, get_flags(call, "private", "check_well_formed", "s_tir"))
    )


def _apply_macro_decorator(call: CallContext) -> Value:
    return apply_decorator(call, MacroDecorator(PrimFuncScript, call.get_argument("hygienic", True)))


def _wrap_meta_variable(call: CallContext) -> Value:
    """Outside a script the result is unknown: an unknown decorator may parse the caller, and unwrap the value."""
    return call.escape_arguments(invalidate_containers=False) if call.ev.script is None else MetaVariable(call["value"])


DIALECT = Dialect(
    {
        "T.prim_func": _apply_prim_func_decorator,
        "T.jit": apply_jit,
        "T.macro": _apply_macro_decorator,
        "T.inline": _apply_macro_decorator,
        **dict.fromkeys(("T.meta_var", "I.meta_var"), _wrap_meta_variable),
        "T.index_map": lambda call: call["mapping"],
        **scalars.BUILTINS,
        **intrinsics.BUILTINS,
        **buffers.BUILTINS,
        **loops.BUILTINS,
        **blocks.BUILTINS,
        **directives.BUILTINS,
        **scope_ids.BUILTINS,
    },
    VIEWS,
)
