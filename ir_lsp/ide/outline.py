"""The modules, script functions and blocks of a document."""

from collections.abc import Iterable, Iterator, Sequence
from enum import Enum
from typing import NamedTuple

from ir_lsp.analysis.file_analyzer import Analysis
from ir_lsp.evaluate.api import ApiValue
from ir_lsp.evaluate.semantic_index import EntryKind, SemanticEntry, SemanticIndex
from ir_lsp.ide.cursor import get_end_offset
from ir_lsp.libraries.tvm.api_paths import BLOCK_BUILDERS
from ir_lsp.source.span import LogicalLine, Span
from ir_lsp.syntax import tree
from ir_lsp.syntax.walk import get_start_offset, get_substatements


class SymbolKind(Enum):
    MODULE = "Module"
    FUNCTION = "Function"
    BLOCK = "Struct"


class DocumentSymbol(NamedTuple):
    name: str
    kind: SymbolKind
    detail: str
    selection: Span
    start: int
    end: int
    children: Sequence[DocumentSymbol]


def build_outline(analysis: Analysis) -> list[DocumentSymbol]:
    return list(_iter_symbols(analysis.tree.body, analysis.semantic_index))


def _classify_line(line: LogicalLine, index: SemanticIndex) -> SymbolKind | None:
    return next(filter(None, map(_classify_entry, index.get_entries(line))), None)


def _classify_entry(entry: SemanticEntry) -> SymbolKind | None:
    if entry.kind is EntryKind.SCRIPT:
        return SymbolKind.FUNCTION
    path = entry.value.path if type(entry.value) is ApiValue and entry.kind is not EntryKind.DEFINITION else None
    return SymbolKind.BLOCK if path in BLOCK_BUILDERS else SymbolKind.MODULE if path == "I.ir_module" else None


def _iter_symbols(suite: Iterable[tree.Stmt], index: SemanticIndex) -> Iterator[DocumentSymbol]:
    for statement in suite:
        nested = get_substatements(statement)
        if not nested:
            continue
        inner = list(_iter_symbols(nested, index))
        header = _parse_header(statement, index)
        yield from (
            [DocumentSymbol(*header, get_start_offset(statement), get_end_offset(statement), inner)]
            if header
            else inner
        )


def _parse_header(statement: tree.Stmt, index: SemanticIndex) -> tuple[str, SymbolKind, str, Span] | None:
    if isinstance(statement, tree.With) and _classify_line(statement.line, index) is SymbolKind.BLOCK:
        call = statement.items[0].context
        node = call.args[0] if isinstance(call, tree.Call) and call.args else call
        span = statement.get_span(node)
        name = node.value if isinstance(node, tree.Constant) else span.text
        return str(name).strip() or span.text, SymbolKind.BLOCK, "block", span
    if isinstance(statement, tree.FunctionDef | tree.ClassDef) and statement.decorators and statement.name.id:
        decorator = statement.decorators[-1]
        kind = _classify_line(statement.line if isinstance(statement, tree.FunctionDef) else decorator.line, index)
        span = statement.get_span(statement.name)
        detail = decorator.get_span(decorator.value).text.partition("(")[0]
        return None if kind is None else (statement.name.id, kind, detail, span)
    return None
