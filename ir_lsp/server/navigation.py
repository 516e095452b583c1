"""Definition, references, highlights, rename and the outline."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from ir_lsp.diagnostics.message import escape_control_characters
from ir_lsp.ide.navigation import Occurrence, find_definitions, resolve_symbol
from ir_lsp.ide.outline import DocumentSymbol, build_outline
from ir_lsp.ide.rename import RenameError, compute_rename_edits, resolve_rename_target
from ir_lsp.server.document_snapshot import DocumentSnapshot
from ir_lsp.server.request_handler import declare_handler


@declare_handler(types.TEXT_DOCUMENT_DEFINITION)
def handle_definition(snapshot: DocumentSnapshot, params: types.DefinitionParams) -> list[types.Location] | None:
    return [snapshot.get_location(span) for span in find_definitions(snapshot.create_cursor(params.position))] or None


@declare_handler(types.TEXT_DOCUMENT_REFERENCES)
def handle_references(snapshot: DocumentSnapshot, params: types.ReferenceParams) -> list[types.Location] | None:
    return [
        snapshot.get_location(span)
        for span, is_definition in _find_occurrences(snapshot, params.position)
        if params.context.include_declaration or not is_definition
    ] or None


@declare_handler(types.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT, allows_partial_analysis=True)
def handle_document_highlight(
    snapshot: DocumentSnapshot, params: types.DocumentHighlightParams
) -> list[types.DocumentHighlight] | None:
    kinds = {True: types.DocumentHighlightKind.Write, False: types.DocumentHighlightKind.Read}
    return [
        types.DocumentHighlight(snapshot.get_span_range(span), kinds[is_definition])
        for span, is_definition in _find_occurrences(snapshot, params.position)
        if span.locate_range().segment is snapshot.segment
    ] or None


def _find_occurrences(snapshot: DocumentSnapshot, position: types.Position) -> list[Occurrence]:
    symbol = resolve_symbol(snapshot.create_cursor(position))
    return symbol.occurrences if symbol else []


@declare_handler(types.TEXT_DOCUMENT_PREPARE_RENAME)
def handle_prepare_rename(snapshot: DocumentSnapshot, params: types.PrepareRenameParams) -> types.Range | None:
    with _translate_rename_errors():
        symbol = resolve_rename_target(snapshot.create_cursor(params.position))
    return snapshot.get_span_range(symbol.span) if symbol else None


@declare_handler(types.TEXT_DOCUMENT_RENAME, types.RenameOptions(prepare_provider=True))
def handle_rename(snapshot: DocumentSnapshot, params: types.RenameParams) -> types.WorkspaceEdit | None:
    with _translate_rename_errors():
        edits = compute_rename_edits(snapshot.create_cursor(params.position), params.new_name)
    return snapshot.create_workspace_edit(edits) if edits else None


@contextmanager
def _translate_rename_errors() -> Iterator[None]:
    try:
        yield
    except RenameError as reason:
        raise JsonRpcException(escape_control_characters(str(reason)), types.LSPErrorCodes.RequestFailed) from None


@declare_handler(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, types.DocumentSymbolOptions(label="TVMScript"))
def handle_document_symbol(
    snapshot: DocumentSnapshot, params: types.DocumentSymbolParams
) -> list[types.DocumentSymbol] | list[types.SymbolInformation] | None:
    symbols = _convert_symbols(build_outline(snapshot.analysis), snapshot)
    if snapshot.capabilities.hierarchical_symbols:
        return symbols or None
    return list(_flatten_symbols(symbols, snapshot.segment.name, None)) or None


def _convert_symbols(symbols: Iterable[DocumentSymbol], snapshot: DocumentSnapshot) -> list[types.DocumentSymbol]:
    return [
        types.DocumentSymbol(
            escape_control_characters(symbol.name),
            kind
            if (kind := types.SymbolKind[symbol.kind.value]) in snapshot.capabilities.symbol_kinds
            else types.SymbolKind.Namespace,
            snapshot.get_range(symbol.start, symbol.end),
            snapshot.get_span_range(symbol.selection),
            symbol.detail,
            children=_convert_symbols(symbol.children, snapshot),
        )
        for symbol in symbols
        if snapshot.contains_offset(symbol.start)
    ]


def _flatten_symbols(
    symbols: Iterable[types.DocumentSymbol], uri: str, container_name: str | None
) -> Iterator[types.SymbolInformation]:
    for symbol in symbols:
        location = types.Location(uri, symbol.range)
        yield types.SymbolInformation(location, symbol.name, symbol.kind, container_name=container_name)
        yield from _flatten_symbols(symbol.children or (), uri, symbol.name)
