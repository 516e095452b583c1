"""Infers which TVM passes process the copy regions of a file.

A pass counts if the evaluator observed its creation, or if the syntax tree has a call with its name. The tree covers
code that evaluation does not reach, and forks that define the pass in another module.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from ir_lsp.evaluate.protocols import Evaluator
from ir_lsp.ir.tir import PRAGMA_PREFIX
from ir_lsp.libraries.release import FeatureGate
from ir_lsp.passes.copy.pipeline import ADD_LOWER_PASS, COPY_PASS, Pipeline, is_add_lower_pass_key
from ir_lsp.passes.file_pass import PassCall
from ir_lsp.syntax import tree
from ir_lsp.syntax.walk import collect_lines, get_last_name, walk_nodes

_HAS_COPY_PASS = FeatureGate(until=(0, 19))
_DEFAULT_KEYS = ("dma_copy", "memcpy")
_PRECEDING_PASSES = ("LowerOpaqueBlock", "FlattenBuffer", "Simplify")  # suffixes, so `StmtSimplify` counts too
_PASS_NAME = re.compile("|".join((COPY_PASS, ADD_LOWER_PASS, *_PRECEDING_PASSES)))


def infer_copy_pipeline(ev: Evaluator, text: str, body: tree.Suite, configured_keys: Sequence[str]) -> Pipeline | None:
    """Return None if neither the release, the file nor `configured_keys` indicates that `InjectCopyIntrin` exists."""
    calls = [call for call in ev.sink.observations if isinstance(call, PassCall)]
    for statement in body if _may_name_pass(text) else ():
        if any(_may_name_pass(line.text) for line in collect_lines(statement)):
            calls += _find_pass_calls(ev, statement)
    called_keys = [call.pragma_key for call in calls if call.name == COPY_PASS]
    if not (ev.release.may_support(_HAS_COPY_PASS) or called_keys or configured_keys):
        return None
    keys = [*_DEFAULT_KEYS, *(key.removeprefix(PRAGMA_PREFIX) for key in configured_keys), *called_keys]
    is_in_build = any(call.name == ADD_LOWER_PASS for call in calls)  # TVM's standard lowering passes run too
    lowers_blocks, flattens, simplifies = (
        is_in_build or any(call.name.endswith(suffix) for call in calls) for suffix in _PRECEDING_PASSES
    )
    pragmas = frozenset(PRAGMA_PREFIX + key for key in keys if isinstance(key, str))
    return Pipeline(pragmas, bool(called_keys) and not is_in_build, lowers_blocks, flattens, simplifies)


def _may_name_pass(text: str) -> bool:
    """Return False only if `text` spells no relevant name. It saves the traversal of the syntax tree."""
    return _PASS_NAME.search(unicodedata.normalize("NFKC", text)) is not None


def _find_pass_calls(ev: Evaluator, statement: tree.Stmt) -> Iterator[PassCall]:
    docstring: tree.Expr | None = None
    for node in walk_nodes(statement):
        match node:
            case tree.ExprStmt(value=tree.Constant()):
                docstring = node.value
            case tree.Constant(value=value) if node is not docstring and is_add_lower_pass_key(value):
                yield PassCall(ADD_LOWER_PASS)
            case tree.Keyword(name=name) if name == ADD_LOWER_PASS:
                yield PassCall(ADD_LOWER_PASS)
            case tree.Call() if (callee := get_last_name(node.function)) == COPY_PASS:
                keys = [*node.args, *(keyword.value for keyword in node.keywords if keyword.name == "pragma_key")]
                yield PassCall(COPY_PASS, _get_constant_value(ev, keys[0]) if keys else None)
            case tree.Call() if callee.endswith(_PRECEDING_PASSES):
                yield PassCall(callee)


def _get_constant_value(ev: Evaluator, node: tree.Expr) -> object:
    """Return the value of a literal or of a global variable, and None for any other expression."""
    if isinstance(node, tree.Name):
        return ev.scope.entries.get(node.id, (None,))[0]
    return node.value if isinstance(node, tree.Constant) else None
