"""The client capabilities that change what the server sends."""

from typing import Any, NamedTuple

from lsprotocol import types

from ir_lsp.workspace.configuration import SECTION

# The kinds that a client without a `valueSet` supports.
_BASE_SYMBOL_KINDS = range(types.SymbolKind.File, types.SymbolKind.Array + 1)
_BASE_COMPLETION_KINDS = range(types.CompletionItemKind.Text, types.CompletionItemKind.Reference + 1)


class Capabilities(NamedTuple):
    configuration_requests: bool
    work_done_progress: bool
    inlay_hint_refresh: bool
    related_information: bool
    markdown_hover: bool
    hierarchical_symbols: bool
    code_action_literals: bool
    parameter_label_offsets: bool
    null_active_parameter: bool
    symbol_kinds: frozenset[int]
    completion_kinds: frozenset[int]
    # The rest are under `experimental["ir-lsp"]`.
    diagnostics_in_hover: bool  # the client's hover shows the diagnostic and its related information, and renders HTML
    settings_problems: bool  # the client handles the notification `ir-lsp/settingsProblems`


def read_capabilities(declared: types.ClientCapabilities) -> Capabilities:
    def get_value(path: str) -> Any:
        value: object = declared
        for name in path.split("."):
            value = value.get(name) if isinstance(value, dict) else getattr(value, name, None)
        return value

    signature_path = "text_document.signature_help.signature_information"
    return Capabilities(
        configuration_requests=bool(get_value("workspace.configuration")),
        work_done_progress=bool(get_value("window.work_done_progress")),
        inlay_hint_refresh=bool(get_value("workspace.inlay_hint.refresh_support")),
        related_information=bool(get_value("text_document.publish_diagnostics.related_information")),
        markdown_hover=types.MarkupKind.Markdown in (get_value("text_document.hover.content_format") or ()),
        hierarchical_symbols=bool(get_value("text_document.document_symbol.hierarchical_document_symbol_support")),
        code_action_literals=get_value("text_document.code_action.code_action_literal_support") is not None,
        parameter_label_offsets=bool(get_value(f"{signature_path}.parameter_information.label_offset_support")),
        null_active_parameter=bool(get_value(f"{signature_path}.no_active_parameter_support")),
        symbol_kinds=frozenset(get_value("text_document.document_symbol.symbol_kind.value_set") or _BASE_SYMBOL_KINDS),
        completion_kinds=frozenset(
            get_value("text_document.completion.completion_item_kind.value_set") or _BASE_COMPLETION_KINDS
        ),
        diagnostics_in_hover=bool(get_value(f"experimental.{SECTION}.diagnosticsInHover")),
        settings_problems=bool(get_value(f"experimental.{SECTION}.settingsProblems")),
    )
