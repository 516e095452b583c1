"""Virtual devices, which a module declares and its tensor types refer to."""

import re

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, quote_string
from ir_lsp.diagnostics.errors import DiagnosticError
from ir_lsp.diagnostics.formatting import format_count
from ir_lsp.evaluate.fingerprint import GetFingerprint
from ir_lsp.evaluate.protocols import AbstractValue, Evaluator, Value
from ir_lsp.ir.relax_printer import UNKNOWN
from ir_lsp.source.span import Span
lazy from ir_lsp.dialects.relax.builder import Builder  # a module of prim_funcs does not load the Relax dialect

OPTION = "vdevices"  # a script option: the kinds of the module's devices, or None if they are unknown


class Device(AbstractValue):
    """`I.vdevice(...)`."""

    noun = "a virtual device"

    def __init__(self, kind: str) -> None:
        self.kind = kind

    def get_fingerprint(self, fingerprint_part: GetFingerprint) -> object:
        return Device, self.kind


def resolve_device(ev: Evaluator, value: Value, span: Span) -> str | None:
    """Return the canonical name `kind:index` of the device `value`, or None if TVM ignores it as not found."""
    builder = ev.builders.get_current(Builder)
    kinds = None if builder is None else builder.options.device_kinds
    if not isinstance(value, str) or kinds is None:
        return UNKNOWN
    kind, index_text, *_ = [*value.split(":"), "0"]
    if not re.fullmatch(r"-?[0-9]{1,9}", index_text):
        return UNKNOWN
    index = int(index_text)
    if not 0 <= index < len(kinds):
        reason = (
            f"the module lists only {format_count(len(kinds), 'device')}" if kinds else "no module lists any device"
        )
        reason = "an index cannot be negative" if kinds and index < 0 else reason
        help_ = 'list it at the top of the module: I.module_global_infos({"vdevice": [I.vdevice("llvm")]})'
        raise DiagnosticError(
            Diagnostic(rules.RELAX_VDEVICE, span, f"there is no device {quote_string(value)}: {reason}", help=help_)
        )
    if kind == "vdevice":
        kind, index = kinds[index], kinds[:index].count(kinds[index])
    return f"{kind}:{index}" if index < kinds.count(kind) else None
