"""The built-ins that record which TVM passes a file creates, for the copy pass."""

from ir_lsp.evaluate.dialect import Dialect
from ir_lsp.evaluate.protocols import CallContext, Value
from ir_lsp.passes.copy.pipeline import ADD_LOWER_PASS, is_add_lower_pass_key
from ir_lsp.passes.file_pass import PassCall

_PASS_PATHS = (
    "tir.transform.InjectCopyIntrin",
    "tir.transform.FlattenBuffer",
    "tir.transform.LowerOpaqueBlock",
    "tir.transform.Simplify",
    "tir.transform.StmtSimplify",
    "s_tir.transform.LowerOpaqueBlock",
    "s_tir.transform.StmtSimplify",
)


def _record_pass(call: CallContext) -> Value:
    call.ev.sink.add_observation(PassCall(call.path.rpartition(".")[2], call.get_argument("pragma_key")))
    return call.escape_arguments(invalidate_containers=False)


def _record_pass_context(call: CallContext) -> Value:
    config = call["config"]
    if isinstance(config, dict) and any(map(is_add_lower_pass_key, config)):
        call.ev.sink.add_observation(PassCall(ADD_LOWER_PASS))
    return call.escape_arguments(invalidate_containers=False)


DIALECT = Dialect({**dict.fromkeys(_PASS_PATHS, _record_pass), "tvm.transform.PassContext": _record_pass_context})
