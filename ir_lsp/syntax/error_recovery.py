"""Repairs a line that the grammar rejects, by inserting and deleting tokens."""

from collections.abc import Sequence

from ir_lsp.syntax.actions.statements import ParsedLine
from ir_lsp.syntax.errors import MAX_BRACKETS, MAX_PENDING
from ir_lsp.syntax.expected_tokens import make_nesting_error, make_unexpected_token_error
from ir_lsp.syntax.lalr_parser import State, get_lalr_parser
from ir_lsp.syntax.lexer import KEYWORDS, Token, parse_string_opening, tokenize
from ir_lsp.syntax.line_parser import DEPTH_CHANGES, find_overnested_token, iter_token_alternatives, parse_tokens

type Stack = Sequence[State]

# Repeatedly inserting the first of these kinds that can be shifted completes any line.
_COMPLETION_KINDS = (
    ")",
    "]",
    "}",
    "FSTRING_END",
    "MISSING",
    "NAME",
    ":",
    "else",
    "import",
    "def",
    "for",
    "in",
    ",",
    "=",
    "(",
)
_PATTERN_COMPLETION_KINDS = (".", "NUMBER")
_MAX_EDITS = 20  # after this many repairs, the remaining tokens are deleted


def repair_line(text: str) -> ParsedLine:
    """Return the first error of `text` and its repaired statements. There are no statements if the repair fails."""
    tokens = tokenize(text)
    if excess_token := find_overnested_token(tokens):
        return ParsedLine(None, (), make_nesting_error(excess_token))
    attempts = [
        (*_find_viable_prefix(alternative), alternative) for alternative in iter_token_alternatives(text, tokens)
    ]
    if text[tokens[0][3] :].startswith(("(", "[")):
        attempts.reverse()  # in a tie, `match(` is a call and `match (` is a statement
    index, stack, tokens = max(attempts, key=lambda attempt: attempt[0])
    if len(stack) > MAX_PENDING:
        return ParsedLine(None, (), make_nesting_error(tokens[index]))
    error = make_unexpected_token_error(text, stack, tokens, index)
    repaired = _repair_tokens(stack, tokens, index)
    is_usable = any(start < end for _, _, start, end in repaired) and repaired[-1][0] == "END"
    parsed = parse_tokens(repaired) if is_usable else None
    return parsed._replace(error=error) if parsed else ParsedLine(None, (), error)


def _find_viable_prefix(tokens: Sequence[Token]) -> tuple[int, Stack]:
    """Return the index of the first token that cannot be shifted, and the parser stack before it."""
    stack: Stack = [get_lalr_parser().start_states["line"]]
    index = 0
    while len(stack) <= MAX_PENDING and (next_stack := get_lalr_parser().shift_token(stack, tokens[index][0])):
        stack, index = next_stack, index + 1
    return index, stack


def _shift_tokens(stack: Stack, kinds: Sequence[str]) -> Stack | None:
    for kind in kinds:
        next_stack = get_lalr_parser().shift_token(stack, kind)
        if not next_stack or len(next_stack) > MAX_PENDING:
            return None
        stack = next_stack
    return stack


def _correct_token(tokens: Sequence[Token], index: int) -> Token:
    """Return `tokens[index]`, with an unclosed string closed, or a keyword directly after a dot (`T.in`) as a name."""
    kind, text, start, end = tokens[index]
    if kind == "UNCLOSED_STRING":
        return "STRING", text + parse_string_opening(text)[1], start, end
    if kind == "UNCLOSED_FSTRING":
        return "FSTRING_END", text, start, end
    if kind in KEYWORDS and index and tokens[index - 1][0] == "." and tokens[index - 1][3] == start:
        return "NAME", text, start, end
    return tokens[index]


def _repair_tokens(stack: Stack, tokens: Sequence[Token], index: int) -> list[Token]:
    repaired = list(tokens[:index])
    rest = [_correct_token(tokens, item) for item in range(index, len(tokens))]
    edit_count = 0
    for position, token in enumerate(rest):
        kind, _, start, _ = token
        if edit_count >= _MAX_EDITS and kind != "END":
            continue
        inserted: Sequence[str] | None = ()
        if not _shift_tokens(stack, [kind]):
            edit_count += 1
            inserted = _find_insertion(
                stack, [item[0] for item in rest[position : position + 3]], _is_in_brackets(repaired)
            )
        if inserted is None:
            continue
        for inserted_kind in inserted:
            offset = repaired[-1][3] if inserted_kind == "NAME" and repaired and repaired[-1][0] == "." else start
            repaired.append((inserted_kind, "", offset, offset))
        repaired.append(token)
        stack = _shift_tokens(stack, [*inserted, kind]) or stack
    return repaired


def _is_in_brackets(tokens: Sequence[Token]) -> bool:
    return sum(DEPTH_CHANGES.get(token[0], 0) for token in tokens) > 0


def _find_insertion(stack: Stack, upcoming: Sequence[str], in_brackets: bool) -> Sequence[str] | None:
    """Return the token kinds to insert so that `upcoming[0]` can be shifted, or None to delete that token."""
    kind = upcoming[0]
    if kind in ("END", "FSTRING_END"):
        return _find_completion(stack, kind)
    candidate_kinds = ["MISSING", "NAME", *([","] if in_brackets else [])]
    for lookahead in (2, 1):
        for inserted_kind in candidate_kinds:
            if _shift_tokens(stack, [inserted_kind, *upcoming[:lookahead]]):
                return [inserted_kind]
    ends_header = list(upcoming[:2]) == [":", "END"]
    return _find_completion(stack, kind) if ends_header or (in_brackets and kind in (")", "]", "}")) else None


def _find_completion(stack: Stack, goal: str) -> list[str] | None:
    """Return the token kinds that complete open constructs until `goal` can be shifted, or None if there are none."""
    inserted: list[str] = []
    while not _shift_tokens(stack, [goal]):
        if (inserted and _shift_tokens(stack, ["END"])) or len(inserted) > 10 * MAX_BRACKETS:
            return None
        for inserted_kind in (*_COMPLETION_KINDS, *_PATTERN_COMPLETION_KINDS):
            if next_stack := _shift_tokens(stack, [inserted_kind]):
                inserted.append(inserted_kind)
                stack = next_stack
                break
        else:
            return None
    return inserted
