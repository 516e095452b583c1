"""Completion of members, keyword arguments, names in scope and string arguments."""

import re
from collections.abc import Iterator
from enum import Enum
from functools import cache
from typing import NamedTuple

from ir_lsp.analysis.file_analyzer import DIALECTS
from ir_lsp.dialects.relax.module_namespace import ModuleNamespace
from ir_lsp.dialects.schedule.schedule import Schedule
from ir_lsp.evaluate.api import ApiValue
from ir_lsp.evaluate.protocols import UNKNOWN, Value
from ir_lsp.evaluate.semantic_index import EntryKind
from ir_lsp.ide.active_parameter import ActiveArgument, find_active_argument, is_script_api, tokenize_line_prefix
from ir_lsp.ide.api_docs import get_summary
from ir_lsp.ide.cursor import Cursor
from ir_lsp.ide.signature_help import format_signature
from ir_lsp.ide.string_completions import complete_string_argument
from ir_lsp.libraries.api import Symbol, get_api
from ir_lsp.libraries.tvm.library import TVM
from ir_lsp.syntax import tree
from ir_lsp.syntax.lexer import Token, parse_string_opening
from ir_lsp.syntax.tree import ParameterKind
from ir_lsp.syntax.walk import get_start_offset

MAX_NAME_COUNT = 100


class ItemKind(Enum):
    MODULE = "Module"
    FUNCTION = "Function"
    VARIABLE = "Variable"
    KEYWORD = "Property"
    STRING = "EnumMember"


class CompletionItem(NamedTuple):
    text: str
    kind: ItemKind
    detail: str = ""
    summary: str = ""


class Completions(NamedTuple):
    start: int  # of the text that an item replaces; it ends at the cursor
    items: list[CompletionItem]
    is_complete: bool = True  # False if `items` was truncated, so a longer prefix may match other items


def compute_completions(cursor: Cursor) -> Completions:
    tokens = tokenize_line_prefix(cursor)
    kind, word, start, end = tokens[-1] if tokens else ("", "", 0, 0)
    base = cursor.offset if cursor.line is None else cursor.line.offset
    if "#" in cursor.analysis.text[base + end : cursor.offset].rpartition("\n")[2] or _is_on_comment_line(cursor):
        return Completions(cursor.offset, [])
    argument = find_active_argument(cursor, tokens)
    if kind == "UNCLOSED_STRING":
        words = complete_string_argument(cursor, argument, tokens[:-1]) if argument else ()
        return Completions(
            base + start + len("".join(parse_string_opening(word))), [CompletionItem(w, ItemKind.STRING) for w in words]
        )

    is_mid_word = word.isidentifier() and base + end == cursor.offset
    before, replace_start = (tokens[:-1], base + start) if is_mid_word else (tokens, cursor.offset)
    if len(before) > 1 and before[-1][0] == ".":
        return Completions(replace_start, list(_complete_members(cursor, before[-2][3])))
    if kind in ("NUMBER", "STRING") and base + end == cursor.offset:
        return Completions(replace_start, [])
    names = _complete_names(cursor, word[:20] if is_mid_word else "")
    return Completions(
        replace_start, [*_complete_keywords(cursor, argument, before), *names], len(names) < MAX_NAME_COUNT
    )


def _is_on_comment_line(cursor: Cursor) -> bool:
    before = cursor.analysis.text[max(cursor.offset - 1000, 0) : cursor.offset]
    return cursor.line is None and "#" in re.split(r"[\r\n]", before)[-1]


def _complete_members(cursor: Cursor, owner_end: int) -> Iterator[CompletionItem]:
    owner = next(iter(cursor.get_values_ending_at(owner_end)), None)
    if isinstance(owner, ModuleNamespace):
        yield from (_make_value_item(name, member, ItemKind.FUNCTION) for name, member in owner.members.items())
    symbol = None
    if isinstance(owner, Schedule):
        symbol = get_api(TVM, cursor.analysis.release).find_symbol("Schedule")
    elif isinstance(owner, ApiValue) and (is_script_api(owner) or cursor.script):
        symbol = owner.symbol
    for name in symbol.list_members() if symbol else ():
        if symbol and (member := symbol.get_member(name)):
            yield _make_api_item(name, member)


@cache
def _make_api_item(name: str, symbol: Symbol) -> CompletionItem:
    if symbol.signature is not None:
        return CompletionItem(name, ItemKind.FUNCTION, format_signature(symbol), get_summary(symbol.path))
    return CompletionItem(name, ItemKind.MODULE if any(symbol.list_members()) else ItemKind.VARIABLE)


def _make_value_item(name: str, value: Value, kind: ItemKind) -> CompletionItem:
    return CompletionItem(name, kind, (DIALECTS.get_view(value).describe_for_hover() or "").partition("\n")[0])


def _complete_keywords(
    cursor: Cursor, argument: ActiveArgument | None, before: list[Token]
) -> Iterator[CompletionItem]:
    """Yield the parameters that have no argument yet, if the cursor is at the start of `argument`."""
    callee = argument and argument.callee
    if argument is None or argument.depth or before[-1][0] not in "(," or not isinstance(callee, ApiValue):
        return
    if not is_script_api(callee) and not cursor.script:
        return
    positional_count = argument.position - len(argument.keywords)
    for position, parameter in enumerate(callee.symbol.signature or ()):
        is_available = parameter.kind is ParameterKind.KEYWORD_ONLY or (
            parameter.kind is ParameterKind.ORDINARY and position >= positional_count
        )
        if is_available and parameter.name not in argument.keywords:
            yield CompletionItem(f"{parameter.name}=", ItemKind.KEYWORD, parameter.annotation)


def _iter_names_in_scope(cursor: Cursor) -> Iterator[tuple[str, Value]]:
    """Yield each name that an enclosing scope binds before `cursor`, with its value, nearest first."""
    if cursor.script is None:
        return
    analysis = cursor.analysis
    start = next(get_start_offset(s) for s in cursor.statements if isinstance(s, tree.FunctionDef))
    for entry in reversed(analysis.get_entries_between(start, cursor.offset)):
        if (
            entry.kind is EntryKind.DEFINITION
            and entry.span.line is not cursor.line
            and entry.span.get_offsets(cursor.analysis.file)[0] >= start
        ):
            name = entry.span.text
            if any(name in scope for scope in cursor.scopes):
                yield name, entry.value
    for statement in cursor.statements:
        if isinstance(statement, tree.ClassDef):
            yield statement.name.id, UNKNOWN
    yield from ((name, value) for name, (value, _) in analysis.globals.items() if name.isidentifier())


def _complete_names(cursor: Cursor, prefix: str) -> list[CompletionItem]:
    """Return up to `MAX_NAME_COUNT` names in scope that contain `prefix` as a case-insensitive subsequence."""
    matches = re.compile(".*?".join(map(re.escape, prefix)), re.IGNORECASE).search
    items: dict[str, CompletionItem] = {}
    for name, value in _iter_names_in_scope(cursor):
        if name not in items and matches(name):
            is_module = isinstance(value, ApiValue)
            items[name] = (
                CompletionItem(name, ItemKind.MODULE) if is_module else _make_value_item(name, value, ItemKind.VARIABLE)
            )
            if len(items) == MAX_NAME_COUNT:
                break
    return list(items.values())
