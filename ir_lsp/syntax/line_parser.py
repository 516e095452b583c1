"""Parses one logical line, independently of the surrounding lines."""

import re
from collections.abc import Iterator

from ir_lsp.syntax.actions.statements import ParsedLine
from ir_lsp.syntax.errors import MAX_BRACKETS
from ir_lsp.syntax.lalr_parser import get_lalr_parser
from ir_lsp.syntax.lexer import CLOSERS, Token, tokenize

DEPTH_CHANGES = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1, "TOO_DEEP": MAX_BRACKETS + 1}
# Soft keywords that start a simple statement, and the kinds of the next token that make each a keyword.
_SOFT_STATEMENTS = {"type": ("NAME",), "lazy": ("import", "from")}
_WORD_TYPE = re.compile(r"type(?<!\wtype)[\s\\]")
_SOFT_HEADERS = {"match": "MATCH", "case": "CASE"}


def find_overnested_token(tokens: list[Token]) -> Token | None:
    """Return the first token that exceeds the nesting limit, or None."""
    depth = 0
    for token in [token for token in tokens if token[0] in DEPTH_CHANGES]:
        depth += DEPTH_CHANGES[token[0]]
        if depth > MAX_BRACKETS:
            return token
    return None


def _replace_token_kind(tokens: list[Token], index: int, kind: str) -> list[Token]:
    return [*tokens[:index], (kind, *tokens[index][1:]), *tokens[index + 1 :]]


def iter_token_alternatives(text: str, tokens: list[Token]) -> Iterator[list[Token]]:
    """Yield the token sequences that one token of lookahead cannot distinguish, in CPython's order of preference."""
    if _WORD_TYPE.search(text) or "lazy" in text:
        for index, (kind, word, start, end) in enumerate(tokens):
            starts_statement = not index or tokens[index - 1][0] in (";", ":")
            if starts_statement and kind == "NAME" and tokens[index + 1][0] in _SOFT_STATEMENTS.get(word, ()):
                tokens[index] = (word.upper(), word, start, end)
    kind, word, _, _ = tokens[0]
    if kind == "NAME" and word in _SOFT_HEADERS:
        yield _replace_token_kind(tokens, 0, _SOFT_HEADERS[word])
    index = kind == "async"
    if tokens[index][0] == "with" and tokens[index + 1][0] == "(":
        yield _replace_token_kind(tokens, index + 1, "WITH_OPEN")
    yield tokens


def parse_line(text: str) -> ParsedLine | None:
    """Return None unless `text` is one complete line that the grammar accepts. An action may have set `error`."""
    tokens = tokenize(text)
    if len(tokens) > MAX_BRACKETS and sum(map(text.count, CLOSERS)) > MAX_BRACKETS and find_overnested_token(tokens):
        return None
    for alternative in iter_token_alternatives(text, tokens):
        if parsed := parse_tokens(alternative):
            return parsed
    return None


def parse_tokens(tokens: list[Token]) -> ParsedLine | None:
    value, error = get_lalr_parser().parse_tokens("line", tokens)
    parsed: ParsedLine | None = value
    return parsed._replace(error=error) if parsed and error else parsed
