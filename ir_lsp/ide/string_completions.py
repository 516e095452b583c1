"""Completion of string arguments: dtypes, storage scopes, thread axes, block names and composite names."""

import re
from collections.abc import Iterable

from ir_lsp.arith.dtypes import parse_dtype
from ir_lsp.dialects.schedule.analysis.storage import list_storage_scopes, list_thread_axes
from ir_lsp.evaluate.api import ApiValue
from ir_lsp.ide.active_parameter import ActiveArgument, is_script_api
from ir_lsp.ide.block_names import BLOCK_PARAMETERS, list_blocks_at_step
from ir_lsp.ide.cursor import Cursor
from ir_lsp.libraries.api import get_api
from ir_lsp.libraries.tvm.library import TVM
from ir_lsp.passes.codegen.registry import list_composite_names
from ir_lsp.syntax.lexer import Token

DTYPE_PARAMETER = re.compile(r"(\w+_)?dtype")
SCOPE_PARAMETERS = ("scope", "storage_scope")
THREAD_PARAMETERS = ("thread", "thread_axis", "thread_tag")
DTYPE_METHODS = ("astype",)  # methods of a value, which have no signature in the API table


def complete_string_argument(cursor: Cursor, argument: ActiveArgument, preceding_tokens: list[Token]) -> Iterable[str]:
    """Return the candidates for `argument`. `preceding_tokens` end before its opening quote."""
    release, callee = cursor.analysis.release, argument.callee
    words = [token[1].strip("\"'") for token in preceding_tokens[-2:]]
    if cursor.script and words[0] in DTYPE_METHODS:
        return _list_scalar_dtypes(cursor)
    if not isinstance(callee, ApiValue) or not is_script_api(callee):
        return ()
    if words == ["Composite", ":"]:
        return list_composite_names(cursor.analysis.observations)
    parameter = argument.find_parameter()
    name = argument.keyword or (parameter.name if parameter else "")
    if callee.path.startswith("Schedule.") and name in BLOCK_PARAMETERS:
        return dict.fromkeys(block.name for block in list_blocks_at_step(cursor))
    if DTYPE_PARAMETER.fullmatch(name):
        return _list_scalar_dtypes(cursor)
    if name in SCOPE_PARAMETERS:
        return list_storage_scopes(release)
    return list_thread_axes() if name in THREAD_PARAMETERS else ()


def _list_scalar_dtypes(cursor: Cursor) -> list[str]:
    """Return the scalar dtypes that have a constructor in the namespace `T`."""
    namespace = get_api(TVM, cursor.analysis.release).find_symbol("T")
    dtypes = {name: parse_dtype(name) for name in namespace.list_members()} if namespace else {}
    return [name for name, dtype in dtypes.items() if dtype and not dtype.is_vector and dtype.kind != "void"]
