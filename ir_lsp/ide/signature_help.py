"""Signatures as text, and signature help."""

from collections.abc import Sequence
from typing import NamedTuple

from ir_lsp.evaluate.api import ApiValue
from ir_lsp.evaluate.functions import Function
from ir_lsp.evaluate.script import Macro
from ir_lsp.ide.active_parameter import ActiveArgument, find_active_argument, is_script_api, tokenize_line_prefix
from ir_lsp.ide.api_docs import get_summary
from ir_lsp.ide.cursor import Cursor
from ir_lsp.ir import relax
from ir_lsp.ir.relax_printer import format_type
from ir_lsp.libraries.api import OPAQUE_DEFAULT, Parameter, Symbol
from ir_lsp.syntax.tree import ParameterKind

VARIADIC_PREFIXES = {ParameterKind.VARIADIC: "*", ParameterKind.VARIADIC_KEYWORD: "**"}


class SignatureHelp(NamedTuple):
    name: str
    parameters: Sequence[str]
    active: int | None
    summary: str = ""

    @property
    def label(self) -> str:
        return f"{self.name}({', '.join(self.parameters)})"


def format_signature(symbol: Symbol) -> str:
    if symbol.signature is None:
        return symbol.path
    return SignatureHelp(symbol.path, [_format_parameter(parameter) for parameter in symbol.signature], None).label


def compute_signature_help(cursor: Cursor) -> SignatureHelp | None:
    argument = find_active_argument(cursor, tokenize_line_prefix(cursor))
    callee = argument and argument.callee
    if argument is None:
        return None
    if (
        isinstance(callee, ApiValue)
        and (is_script_api(callee) or cursor.script)
        and callee.symbol.signature is not None
    ):
        signature, current = callee.symbol.signature, argument.find_parameter()
        active = None if current is None else signature.index(current)
        return SignatureHelp(callee.path, [*map(_format_parameter, signature)], active, get_summary(callee.path))
    if isinstance(callee, relax.GlobalVariable):
        names = [parameter.name for parameter in callee.parameters]
        texts = [
            f"{p.name}: {format_type(p.type)}" if isinstance(p, relax.Variable) else p.name for p in callee.parameters
        ]
        return SignatureHelp(callee.name, texts, _find_active_index(argument, names))
    function = callee.function if isinstance(callee, Macro) else callee
    if isinstance(function, Function) and cursor.script:
        names = [parameter.name for parameter in function.node.parameters]
        return SignatureHelp(function.name, names, _find_active_index(argument, names))
    return None


def _find_active_index(argument: ActiveArgument, names: list[str]) -> int | None:
    if argument.keyword is not None:
        return names.index(argument.keyword) if argument.keyword in names else None
    return argument.position if argument.position < len(names) else None


def _format_parameter(parameter: Parameter) -> str:
    text = (
        VARIADIC_PREFIXES.get(parameter.kind, "")
        + parameter.name
        + (parameter.annotation and f": {parameter.annotation}")
    )
    if parameter.is_required or parameter.kind in VARIADIC_PREFIXES:
        return text
    default = "..." if parameter.default is OPAQUE_DEFAULT else repr(parameter.default).replace("'", '"')
    return f"{text} = {default}" if parameter.annotation else f"{text}={default}"
