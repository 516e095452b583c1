"""Groups the occurrences of a symbol, for definitions, references and highlights."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from ir_lsp.analysis.file_analyzer import Analysis
from ir_lsp.arith.expr import Var
from ir_lsp.dialects.schedule.handles import Handle
from ir_lsp.evaluate.python_builtins import TypeVar
from ir_lsp.evaluate.semantic_index import EntryKind, SemanticEntry
from ir_lsp.ide import block_names
from ir_lsp.ide.cursor import Cursor
from ir_lsp.ir import relax
from ir_lsp.source.span import Span


class Occurrence(NamedTuple):
    span: Span
    is_definition: bool


class ResolvedSymbol(NamedTuple):
    span: Span  # the occurrence at the cursor
    occurrences: list[Occurrence]  # in document order
    is_block: bool = False

    @property
    def name(self) -> str:
        return self.span.text


def resolve_symbol(cursor: Cursor) -> ResolvedSymbol | None:
    """Return the variable, buffer, dimension, function, handle or block name at `cursor`.

    Return None for other host names, which the Python language server handles.
    """
    entries = cursor.find_entries(EntryKind.USE, EntryKind.DEFINITION)
    if not entries:
        return _resolve_block(cursor)
    is_script_symbol = cursor.script is not None or any(isinstance(entry.value, Handle | TypeVar) for entry in entries)
    return resolve_variable(cursor.analysis, entries[0].span) if is_script_symbol else None


def find_definitions(cursor: Cursor) -> list[Span]:
    """Return the definitions of the symbol at `cursor`. At a handle's definition, return its loop or block."""
    symbol = resolve_symbol(cursor)
    if symbol is None:
        return []
    entries = [entry for entry in cursor.entries if entry.span == symbol.span]
    origins = [entry.definition for entry in entries] + [
        entry.value.origin
        for entry in entries
        if entry.kind is EntryKind.DEFINITION and isinstance(entry.value, Handle)
    ]
    direct = list(dict.fromkeys(filter(None, origins)))
    return direct or [span for span, is_definition in symbol.occurrences if is_definition]


def resolve_variable(analysis: Analysis, target_span: Span) -> ResolvedSymbol:
    """Return the symbol of the name at `target_span`: all occurrences connected to it by `_iter_symbol_keys`."""
    name = target_span.text
    entries = [
        f
        for f in analysis.get_entries_mentioning(name)
        if f.kind in (EntryKind.USE, EntryKind.DEFINITION) and f.span.text == name
    ]
    neighbors: dict[Hashable, list[Hashable]] = {}
    for entry in entries:
        for key in _iter_symbol_keys(entry, analysis):
            neighbors.setdefault(entry.span, []).append(key)
            neighbors.setdefault(key, []).append(entry.span)
    visited: dict[Hashable, None] = {target_span: None}
    pending: list[Hashable] = [target_span]
    while pending:
        unvisited = [key for key in neighbors.get(pending.pop(), ()) if key not in visited]
        visited.update(dict.fromkeys(unvisited))
        pending += unvisited
    defined = {entry.span for entry in entries if entry.kind is EntryKind.DEFINITION}
    spans = sorted((s for s in visited if isinstance(s, Span) and s.text == name), key=lambda span: span.range)
    return ResolvedSymbol(target_span, [Occurrence(span, span in defined) for span in spans])


def _iter_symbol_keys(entry: SemanticEntry, analysis: Analysis) -> Iterator[Hashable]:
    """Yield the definitions and IR variables that `entry` shares with other occurrences of its symbol."""
    name, value = entry.span.text, entry.value
    if entry.definition is not None:
        yield entry.definition
    if isinstance(value, Var | relax.Variable):  # declared again, or bound by both branches of an `if`
        yield value
    if isinstance(value, TypeVar):
        origin = value.variable.origin
        start = origin.start + origin.text.find(name, origin.text.find("("))
        yield Span(origin.line, start, start + len(name))
    outer, definition = analysis.globals.get(name, (None, None))
    if isinstance(value, Var) and isinstance(outer, TypeVar) and value.origin in (definition, outer.variable.origin):
        yield definition


def _resolve_block(cursor: Cursor) -> ResolvedSymbol | None:
    analysis = cursor.analysis
    candidates = (span for span, _ in _collect_block_links(cursor.entries) if cursor.is_within(span))
    target_span = next(candidates, None)
    links = _collect_block_links(analysis.get_entries_mentioning(target_span.text)) if target_span else []
    definition = next((target for span, target in links if span == target_span), None)
    if target_span is None or definition is None:
        return None
    spans = {definition, *(span for span, target in links if target == definition)}
    ordered = sorted(spans, key=lambda span: span.range)
    return ResolvedSymbol(target_span, [Occurrence(span, span == definition) for span in ordered], is_block=True)


def _collect_block_links(entries: list[SemanticEntry]) -> list[tuple[Span, Span]]:
    """Return the span of each block name in `entries`, paired with the span of the block's definition."""
    definition_links = [(span, span) for span in block_names.iter_block_definitions(entries)]
    return definition_links + [
        (span, block.span) for span, block in block_names.iter_block_references(entries) if block.span
    ]
