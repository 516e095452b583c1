"""Renames a symbol. A rename that could change the program's behavior is rejected."""

import keyword
import re
from collections import Counter
from collections.abc import Iterator

from ir_lsp.analysis.file_analyzer import Analysis, FileAnalyzer
from ir_lsp.analysis.options import AnalysisOptions
from ir_lsp.arith.expr import Var
from ir_lsp.diagnostics.diagnostic import Edit, quote_string
from ir_lsp.diagnostics.edits import apply_edits
from ir_lsp.dialects.schedule.handles import Handle
from ir_lsp.evaluate.api import ApiValue
from ir_lsp.evaluate.protocols import Unknown
from ir_lsp.evaluate.script import Macro
from ir_lsp.evaluate.semantic_index import EntryKind
from ir_lsp.ide import block_names
from ir_lsp.ide.cursor import Cursor, create_cursor
from ir_lsp.ide.function_masking import mask_functions
from ir_lsp.ide.mentions import (
    Mention,
    MentionKind,
    find_mentions,
    is_block_argument,
    is_dimension_key,
    is_enum_argument,
    is_imported_member,
    is_vm_keyword,
)
from ir_lsp.ide.navigation import Occurrence, ResolvedSymbol, resolve_symbol
from ir_lsp.ir.tir import Buffer
from ir_lsp.source.line_index import LINE_BREAK
from ir_lsp.source.span import Span
from ir_lsp.syntax import tree
from ir_lsp.syntax.walk import collect_lines

_MASKING_THRESHOLD = 50_000  # characters
_SEPARATOR = re.compile(r"\W")


class RenameError(Exception):
    """A rejected rename. The message is shown to the user."""


def resolve_rename_target(cursor: Cursor) -> ResolvedSymbol | None:
    """Return the symbol at `cursor`. Raise `RenameError` unless all its occurrences are known."""
    analysis, symbol = cursor.analysis, resolve_symbol(cursor)
    if symbol is None:
        return None
    definitions = [span for span, is_definition in symbol.occurrences if is_definition]
    if not definitions or any(span.text != symbol.name for span in definitions):
        raise RenameError(f"{symbol.name} does not appear literally in its definition")
    if any(isinstance(entry.value, ApiValue) for entry in cursor.entries if entry.span == symbol.span):
        return None
    occurrences = [*symbol.occurrences, *_find_dimension_keys(analysis, symbol)]
    symbol = symbol._replace(occurrences=sorted(occurrences, key=lambda occurrence: occurrence.span.range))
    for conflict in _iter_rename_conflicts(analysis, symbol, symbol.name):
        raise RenameError(f"cannot rename {symbol.name}: {conflict}")
    return symbol


def compute_rename_edits(cursor: Cursor, new_name: str) -> list[Edit] | None:
    symbol = resolve_rename_target(cursor)
    if symbol is None:
        return None
    if symbol.is_block and not re.fullmatch(r"[\w.\- ]+", new_name):
        raise RenameError(f"{quote_string(new_name)} is not a plain block name")
    if not symbol.is_block and (not new_name.isidentifier() or keyword.iskeyword(new_name)):
        raise RenameError(f"{quote_string(new_name)} is not a valid Python identifier")
    if symbol.is_block and any(
        span.text == new_name != symbol.name for span in _iter_sibling_block_names(cursor, symbol)
    ):
        raise RenameError(f"there is already a block named {quote_string(new_name)}")
    edits = [Edit(span, new_name) for span, _ in symbol.occurrences]
    if not _is_rename_safe(cursor.analysis, edits):
        raise RenameError(f"renaming {symbol.name} to {new_name} would change what other names or steps refer to")
    for conflict in _iter_rename_conflicts(cursor.analysis, symbol, new_name):
        raise RenameError(f"cannot rename {symbol.name} to {new_name}: {conflict}")
    return edits


def _iter_sibling_block_names(cursor: Cursor, symbol: ResolvedSymbol) -> Iterator[Span]:
    definition = next(span for span, is_definition in symbol.occurrences if is_definition)
    function = create_cursor(cursor.analysis, definition).script
    return block_names.iter_block_definitions(
        cursor.analysis.semantic_index.get_entries(*collect_lines(function)) if function else ()
    )


def _is_rename_safe(analysis: Analysis, edits: list[Edit]) -> bool:
    """Whether `edits` preserve the binding fingerprint of the document.

    In a large file, functions that contain neither the old nor the new name are masked in both versions.
    """
    texts = [analysis.text, apply_edits(analysis.text, edits)]
    if len(analysis.text) > _MASKING_THRESHOLD:
        words = re.compile("|".join(rf"\b{re.escape(word)}\b" for word in (edits[0].span.text, edits[0].text)))
        texts = [mask_functions(text, lambda function: not words.search(function[0]))[0] for text in texts]
    before, after = (_compute_binding_fingerprint(text, analysis) for text in texts)
    return before == after


def _compute_binding_fingerprint(text: str, analysis: Analysis) -> object:
    """Analyze `text`, and return its diagnostic counts, use-definition pairs and function name counts.

    Positions are counted in tokens, so the result does not depend on the length of any name.
    """
    result = FileAnalyzer(AnalysisOptions(analysis.release), builds_index=True).analyze_text(text)
    line_numbers = {line: line_number for line_number, line in enumerate(result.tree.lines)}

    def get_token_position(span: Span | None) -> object:
        return span and (line_numbers.get(span.line), len(_SEPARATOR.findall(span.line.text, 0, span.start)))

    bindings = {
        (get_token_position(entry.span), get_token_position(entry.definition))
        for entry in result.semantic_index
        if entry.kind is EntryKind.USE
    }
    functions = Counter(entry.span.text for entry in result.semantic_index if entry.kind is EntryKind.SCRIPT)
    return Counter(diagnostic.code for diagnostic in result.diagnostics), bindings, sorted(functions.values())


def _find_dimension_keys(analysis: Analysis, symbol: ResolvedSymbol) -> list[Occurrence]:
    """Return the strings in Relax function attributes that name the symbolic dimension `symbol`."""
    spans = {span for span, _ in symbol.occurrences}
    entries = (entry for entry in analysis.get_entries_mentioning(symbol.name) if entry.span in spans)
    functions = {create_cursor(analysis, entry.span).script for entry in entries if isinstance(entry.value, Var)}
    return [
        Occurrence(mention.span, is_definition=False)
        for mention in (find_mentions(analysis, symbol.name) if functions else ())
        if is_dimension_key(analysis, mention) and create_cursor(analysis, mention.span).script in functions
    ]


def _iter_rename_conflicts(analysis: Analysis, symbol: ResolvedSymbol, name: str) -> Iterator[str]:
    """Yield a message for each possible reference to `symbol` by `name` that evaluation did not resolve.

    `name` is the old or the new name.
    """
    definitions = [span for span, is_definition in symbol.occurrences if is_definition]
    cursors = [create_cursor(analysis, span) for span in definitions]
    owners = [_find_enclosing_function(cursor, span) for cursor, span in zip(cursors, definitions, strict=True)]
    is_local = all(owners) and not symbol.is_block
    visible_lines = (
        {line for owner in owners if owner for line in collect_lines(owner)} if is_local else set(analysis.tree.lines)
    )
    if any(line.has_syntax_error for line in visible_lines):
        yield "a line that could use it has a syntax error"

    entries = analysis.get_entries_mentioning(name)
    block_definitions = {*block_names.iter_block_definitions(entries)}
    block_texts = {span.text for span in block_definitions}
    resolved_spans = {entry.span for entry in entries if entry.kind in (EntryKind.USE, EntryKind.DEFINITION)}
    resolved_spans |= {span for span, _ in symbol.occurrences} | block_definitions
    resolved_spans |= {span for span, block in block_names.iter_block_references(entries) if block.is_literal}
    values = [
        entry.value
        for span in definitions
        for entry in analysis.semantic_index.get_entries(span.line)
        if entry.span == span
    ]
    is_function = any(
        entry.kind is EntryKind.SCRIPT for cursor in cursors for entry in cursor.find_entries(EntryKind.SCRIPT)
    )
    is_handle = any(isinstance(value, Handle) for value in values)  # a host variable, whose name TVM never sees
    has_derived_names = symbol.is_block or any(isinstance(value, Buffer | Unknown) for value in values)
    takes_keywords = any(
        isinstance(entry.value, Macro) and entry.value.function.line is span.line
        for span in definitions
        for entry in analysis.semantic_index.get_entries(span.line)
    )

    def may_name_symbol(mention: Mention) -> bool:
        """A string in another script function cannot name `symbol`, unless `symbol` is local to a macro."""
        is_elsewhere = (
            mention.span.line not in visible_lines and create_cursor(analysis, mention.span).script is not None
        )
        if is_handle or (is_elsewhere and not is_in_macro) or is_enum_argument(analysis, mention):
            return False
        is_other_block = mention.span.text in block_texts and not (
            symbol.is_block and mention.kind is MentionKind.STRING
        )
        return not (is_other_block and is_block_argument(analysis, mention))

    is_in_macro = any(
        isinstance(entry.value, Macro)
        for owner in owners
        if owner
        for entry in analysis.semantic_index.get_entries(owner.line)
    )
    for mention in (candidate for candidate in find_mentions(analysis, name) if candidate.span not in resolved_spans):
        match mention.kind:
            case MentionKind.NAME | MentionKind.EXPRESSION:
                may_refer = mention.span.line in visible_lines and not symbol.is_block
            case MentionKind.ATTRIBUTE:
                may_refer = is_function and not is_imported_member(analysis, mention)
            case MentionKind.KEYWORD:
                may_refer = takes_keywords or (not is_handle and is_vm_keyword(mention))
            case MentionKind.STRING:
                may_refer = may_name_symbol(mention)
            case MentionKind.DERIVED:
                may_refer = has_derived_names and may_name_symbol(mention)
        if may_refer:
            line_number = len(LINE_BREAK.findall(analysis.text[: mention.span.get_offsets(analysis.file)[0]])) + 1
            yield f"line {line_number} has a possible reference to `{name}` that cannot be resolved statically"


def _find_enclosing_function(cursor: Cursor, definition: Span) -> tree.FunctionDef | None:
    """Return the innermost function to which `definition` is local."""
    functions = [statement for statement in cursor.statements if isinstance(statement, tree.FunctionDef)]
    local = [f for f in functions if f.line is not definition.line or f.name.start != definition.start]
    return local[-1] if local else None
