"""Builds the error for an unexpected token, which names the expected and the actual token."""

from collections.abc import Callable, Sequence

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.formatting import format_list
from ir_lsp.syntax.errors import MAX_BRACKETS, ParseError
from ir_lsp.syntax.lalr_parser import State, get_lalr_parser
from ir_lsp.syntax.lexer import CLOSERS, KEYWORDS, Token, parse_string_opening

_TOKEN_DESCRIPTIONS = {
    "END": "the end of the line",
    "STRING": "a string",
    "UNCLOSED_STRING": "a string",
    "FSTRING_START": "an f-string",
    "FSTRING_END": "the end of the f-string",
    "FSTRING_TEXT": "text",
    "FSTRING_ECHO": "`=`",
}


def make_nesting_error(token: Token) -> ParseError:
    kind, _, start, end = token
    summary = "this expression exceeds Python's nesting limit"
    if kind in CLOSERS:
        summary = f"expected at most {MAX_BRACKETS} nested brackets, which is Python's limit"
    return ParseError(rules.SYNTAX_TOO_DEEP, start, end, summary)


def make_unexpected_token_error(text: str, stack: Sequence[State], tokens: Sequence[Token], index: int) -> ParseError:
    """Return the error for `tokens[index]`, which cannot be shifted onto `stack`."""

    def can_shift(kind: str) -> bool:
        return get_lalr_parser().shift_token(stack, kind) is not None

    kind, word, start, end = tokens[index]
    if kind == "UNCLOSED_STRING" and can_shift("STRING"):
        return _make_unclosed_string_error(tokens[index])
    opener = _find_innermost_opener(tokens[:index], for_string=kind == "UNCLOSED_FSTRING")
    if opener and kind == "UNCLOSED_FSTRING":
        return _make_unclosed_string_error(opener)
    if kind == "}" and can_shift("FSTRING_END"):
        return ParseError(
            rules.SYNTAX_UNEXPECTED_TOKEN, start, end, "expected `}}` for a brace in an f-string, found one `}`"
        )
    if kind != "END":
        return ParseError(
            rules.SYNTAX_UNEXPECTED_TOKEN,
            start,
            end,
            f"expected {_describe_expected(can_shift)}, found {_describe_token(kind, word)}",
        )

    last_kind, last_word, start, end = tokens[index - 1]
    if opener and can_shift(closer := CLOSERS[text[opener[2]]]):
        summary = f"expected `{closer}` to close this `{opener[1]}`"
        return ParseError(rules.SYNTAX_UNCLOSED_BRACKET, opener[2], opener[3], summary)
    if (colon := get_lalr_parser().shift_token(stack, ":")) and get_lalr_parser().shift_token(colon, "END"):
        return ParseError(
            rules.SYNTAX_MISSING_COLON, start, end, f"expected `:` to end this `{tokens[0][1]}` line", (end, ":")
        )
    last = _TOKEN_DESCRIPTIONS.get(last_kind) or _quote_token(last_word)
    return ParseError(
        rules.SYNTAX_UNEXPECTED_TOKEN, start, end, f"expected {_describe_expected(can_shift)} after {last}"
    )


def _make_unclosed_string_error(token: Token) -> ParseError:
    _, text, start, _ = token
    prefix, quote = parse_string_opening(text)
    summary = f"expected a closing `{quote}` for this string"
    return ParseError(rules.SYNTAX_UNCLOSED_STRING, start, start + len(prefix + quote), summary)


def _find_innermost_opener(tokens: Sequence[Token], for_string: bool) -> Token | None:
    openers = ("FSTRING_START",) if for_string else (*CLOSERS, "WITH_OPEN")
    closers = ("FSTRING_END",) if for_string else tuple(CLOSERS.values())
    opened = []
    for token in tokens:
        if token[0] in openers:
            opened.append(token)
        elif token[0] in closers:
            opened.pop()
    return opened[-1] if opened else None


def _describe_expected(can_shift: Callable[[str], bool]) -> str:
    closers = [f"`{closer}`" for closer in CLOSERS.values() if can_shift(closer)]
    if can_shift("NAME"):
        operand = "an expression" if can_shift("MISSING") else "a pattern" if can_shift("NUMBER") else "a name"
        return "a statement" if can_shift("pass") else format_list([operand, *closers], "or")
    if can_shift("END"):
        return _TOKEN_DESCRIPTIONS["END"]
    if closers:
        return format_list(["`,`", *closers] if can_shift(",") else closers, "or")
    if can_shift("def"):
        return "`def`, `for` or `with`"
    if can_shift("for") and can_shift(","):  # after `(*a`
        return "`,` or `for`"
    kind = next((kind for kind in (":", "else", "for", "in", "import", ",", "=", "(", ".") if can_shift(kind)), None)
    return f"`{kind}`" if kind else "a number"


def _quote_token(word: str) -> str:
    return f"`{word[:40]}...`" if len(word) > 40 else f"`{word}`"


def _describe_token(kind: str, word: str) -> str:
    if kind in KEYWORDS:
        return f"the keyword `{word}`"
    if kind != "STRAY":
        return _TOKEN_DESCRIPTIONS.get(kind) or _quote_token(word)
    invalid_character = next((character for character in word if not f"a{character}".isidentifier()), word[0])
    if invalid_character.isascii() and invalid_character.isprintable():
        return "a backquote" if invalid_character == "`" else _quote_token(invalid_character)
    return f"the character U+{ord(invalid_character):04X}"
