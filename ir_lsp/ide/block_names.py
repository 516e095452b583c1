"""Resolves the block names in the arguments of schedule steps to block definitions."""

from collections.abc import Iterable, Iterator

from ir_lsp.dialects.schedule.snapshot import BlockName, Snapshot
from ir_lsp.evaluate.api import ApiValue
from ir_lsp.evaluate.semantic_index import SemanticEntry
from ir_lsp.ide.cursor import Cursor
from ir_lsp.libraries.tvm.api_paths import BLOCK_BUILDERS
from ir_lsp.source.span import LogicalLine, Span
from ir_lsp.syntax.lexer import CLOSERS, Token, parse_string_opening, tokenize

BLOCK_PARAMETERS = frozenset({"name", "block", "scope_block", "consumer_blocks", "reduction_block", "epilogue_block"})


def collect_snapshots(entries: Iterable[SemanticEntry]) -> list[tuple[Span, Snapshot]]:
    """Return the snapshots in `entries`, each with the span of its step's callee, in document order."""
    pairs = [(entry.span, entry.value) for entry in entries if isinstance(entry.value, Snapshot)]
    return sorted(pairs, key=lambda pair: pair[0].range)


def list_blocks_at_step(cursor: Cursor) -> list[BlockName]:
    """Return the blocks that exist at the step under `cursor`.

    An incomplete step is not evaluated, so the state after the preceding step is used.
    """
    for line in (line for line in reversed(cursor.analysis.tree.lines) if line.offset <= cursor.offset):
        for span, snapshot in reversed(collect_snapshots(cursor.analysis.semantic_index.get_entries(line))):
            if span.get_offsets(cursor.analysis.file)[1] <= cursor.offset:
                return snapshot.list_block_names(after=line is not cursor.line)
    return []


def iter_block_references(entries: Iterable[SemanticEntry]) -> Iterator[tuple[Span, BlockName]]:
    """Yield the content span of each block name passed to a step in `entries`, with the block that it names."""
    for step, snapshot in collect_snapshots(entries):
        literals = list(_iter_block_name_literals(step))
        blocks = snapshot.list_block_names() if literals else []
        yield from ((span, block) for span in literals for block in blocks if block.name == span.text)


def iter_block_definitions(entries: Iterable[SemanticEntry]) -> Iterator[Span]:
    """Yield the content span of each string in `entries` that names a block at its definition."""
    for entry in entries:
        if type(entry.value) is ApiValue and entry.value.path in BLOCK_BUILDERS:
            yield from _iter_block_name_literals(entry.span)


def _iter_block_name_literals(callee: Span) -> Iterator[Span]:
    """Yield the content spans of the strings that may name a block in the call of `callee`.

    These are the first argument, the items of a list argument, and the values of `BLOCK_PARAMETERS` keywords.
    """
    tokens = [token for token in tokenize(callee.line.text) if token[2] >= callee.end]
    brackets: list[str] = []
    for index, (kind, *_) in enumerate(tokens):
        if kind in CLOSERS:
            brackets.append(kind)
        elif kind in CLOSERS.values():
            del brackets[-1:]
        if not brackets:
            return
        is_named = tokens[index - 1][0] == "=" and tokens[index - 2][1] in BLOCK_PARAMETERS
        if kind == "STRING" and (brackets == ["(", "["] or (brackets == ["("] and (index == 1 or is_named))):
            yield get_string_content_span(callee.line, tokens[index])


def get_string_content_span(line: LogicalLine, token: Token) -> Span:
    """Return the span of the string `token` without its prefix and quotes."""
    _, text, start, end = token
    prefix, quote = parse_string_opening(text)
    return Span(line, start + len(prefix + quote), end - len(quote))
