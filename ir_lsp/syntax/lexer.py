"""Tokenizes one logical line."""

import re
from itertools import accumulate
lazy import unicodedata

# Kind, text, start and end. The kind of a keyword or an operator is its text.
type Token = tuple[str, str, int, int]

KEYWORDS = frozenset(
    """False None True and as assert async await break class continue def del elif else except finally for from global
    if import in is lambda nonlocal not or pass raise return try while with yield""".split()  # noqa: SIM905
)
CLOSERS = {"(": ")", "[": "]", "{": "}"}
MAX_FSTRING_DEPTH = 150

_OPERATOR = r"[-+*/%&|^@<>=!:]=|->|\*\*=?|//=?|<<=?|>>=?|\.\.\.|[-+*/%&|^@<>=!:~;.]"
# Every non-ASCII character matches here; `_classify_token` validates the identifier.
NAME = r"[^\x00-@\[-^`{-\x7f][^\x00-/:-@\[-^`{-\x7f]*"
_NUMBER = r"0[xX][0-9a-fA-F_]*|0[bBoO][0-9_]*|(?:[0-9][0-9_]*\.?|\.[0-9])[0-9_]*(?:[eE][-+]?[0-9][0-9_]*)?[jJ]?"
_QUOTE = "\"\"\"|'''|\"|'"
FSTRING_START = rf"(?:[fFtT][rR]?|[rR][fFtT])(?:{_QUOTE})"
_PREFIX = "(?:[bB][rR]?|[rR][bB]?|[uU])?"
CLOSED_STRING = "|".join(
    rf"{q}{q}{q}[^{q}\\]*(?:(?:\\.|{q}(?!{q}{q}))[^{q}\\]*)*{q}{q}{q}"
    rf"|{q}(?!{q}{q})[^{q}\\\r\n]*(?:\\(?:\r\n|.)[^{q}\\\r\n]*)*{q}"
    for q in "\"'"
)
_UNCLOSED_STRING = r"""(?:\"\"\"|''').*|["'](?:\\\r\n|\\.|[^\r\n])*"""
_TOKEN = re.compile(
    rf"([(),\[\]]|(?![A-Za-z]{{1,2}}[\"']){NAME}|{_NUMBER}|{_OPERATOR}|{FSTRING_START}"
    rf"|{_PREFIX}(?:{CLOSED_STRING}|{_UNCLOSED_STRING})|{NAME}|#[^\r\n]*|\\[\r\n]|[^ \t\f\r\n])",
    re.DOTALL,
)
_CLOSED_STRING = re.compile(rf"{_PREFIX}(?:{CLOSED_STRING})", re.DOTALL)
_FSTRING_TEXT_STOP = r"""\\N\{[-\w ]*\}|\\\r\n|\\[^{}]|\{\{|\}\}|[{}"'\r\n]"""
_OPERATORS = (
    "( ) [ ] { } , : ; . ... -> := = ! ~ < > == != <= >= + - * / // % ** @ & | ^ << >> "
    "+= -= *= /= //= %= **= @= &= |= ^= <<= >>="
)
_FIXED_KINDS = {text: text for text in (*KEYWORDS, *_OPERATORS.split())}


class _TokenKindCache(dict[str, str]):
    """Maps a token's text to its kind. Only short texts are cached."""

    def __missing__(self, text: str) -> str:
        kind = _FIXED_KINDS.get(text) or _classify_token(text)
        if len(self) > 50_000:
            self.clear()
        if len(text) < 100:
            self[text] = kind
        return kind


def _classify_token(text: str) -> str:
    if text.isidentifier():
        return "NAME"
    if text[0] in "0123456789.":
        return "NUMBER"
    if text[0] == "#" or text in ("\\\r", "\\\n"):
        return "BLANK"
    prefix, quote = parse_string_opening(text)
    if not quote:
        return "STRAY"
    if prefix.strip("rbu"):
        return "FSTRING_START"
    return "STRING" if _CLOSED_STRING.match(text) else "UNCLOSED_STRING"


_get_token_kind = _TokenKindCache().__getitem__


def parse_string_opening(literal: str) -> tuple[str, str]:
    """Return the lowercase prefix and the opening quote of `literal`, or two empty strings if it has no quote."""
    for size, delimiter in enumerate(literal[:3]):
        if delimiter in "\"'":
            return literal[:size].lower(), delimiter * 3 if literal.startswith(delimiter * 3, size) else delimiter
    return "", ""


def normalize_name(name: str) -> str:
    """Return `name` in NFKC, the form in which Python compares identifiers."""
    if name.isascii():
        return name
    return unicodedata.normalize("NFKC", name)


def tokenize(text: str) -> list[Token]:
    """Return the tokens of `text`, followed by `END`. Invalid input has the kind `STRAY` or `UNCLOSED_...`."""
    pieces = _TOKEN.split(text)
    texts = pieces[1::2]
    kinds = list(map(_get_token_kind, texts))
    if "FSTRING_START" in kinds:
        tokens = _FStringLexer(text, 0).read_all_tokens()
    else:
        boundaries = accumulate(map(len, pieces))
        tokens = list(zip(kinds, texts, boundaries, boundaries, strict=False))
        if "#" in text or "\\" in text:
            tokens = [token for token in tokens if token[0] != "BLANK"]
    if not text.isascii():
        tokens = [
            (kind, normalize_name(word) if kind == "NAME" else word, start, end) for kind, word, start, end in tokens
        ]
    tokens.append(("END", "", len(text), len(text)))
    return tokens


def find_fstring_end(text: str, start: int) -> int | None:
    """Return the end offset of the f-string at `start`, or None if it is unclosed.

    An f-string that exceeds `MAX_FSTRING_DEPTH` extends to the end of `text`.
    """
    lexer = _FStringLexer(text, start)
    lexer.read_token(0)
    if any(token[0] == "TOO_DEEP" for token in lexer.tokens):
        return len(text)
    return lexer.position if lexer.tokens[-1][0] == "FSTRING_END" else None


class _FStringLexer:
    """A recursive lexer for lines with f-strings, whose replacement fields may contain strings of any kind."""

    def __init__(self, text: str, position: int) -> None:
        self.text = text
        self.position = position
        self.tokens: list[Token] = []
        self._find_stop = re.compile(_FSTRING_TEXT_STOP).search

    def read_all_tokens(self) -> list[Token]:
        while self.read_token(0):
            pass
        return self.tokens

    def read_token(self, depth: int) -> str:
        """Read one token or a whole f-string. Return the first token's kind, or an empty string at the end."""
        match = _TOKEN.search(self.text, self.position)
        if not match:
            return ""
        kind = _get_token_kind(match[0])
        self.position = match.end()
        if kind != "BLANK":
            self.tokens.append((kind, match[0], match.start(), self.position))
        if kind == "FSTRING_START":
            prefix, quote = parse_string_opening(match[0])
            if self._read_parts(quote, "r" in prefix, depth + 1, in_spec=False):
                self._emit_token("FSTRING_END", quote, len(quote))
            else:
                self._emit_token("UNCLOSED_FSTRING", quote, 0)
        return kind

    def _emit_token(self, kind: str, text: str, size: int) -> None:
        self.tokens.append((kind, text, self.position, self.position + size))
        self.position += size

    def _read_parts(self, quote: str, is_raw: bool, depth: int, in_spec: bool) -> bool:
        """Read text and fields up to `quote`, or the brace that ends a format spec. Return False if it is missing."""
        if depth > MAX_FSTRING_DEPTH:
            self._emit_token("TOO_DEEP", "", len(self.text) - self.position)
            return False
        while True:
            stop = self._find_text_end(quote, is_raw, in_spec)
            if stop > self.position:
                text = self.text[self.position : stop].replace("{{", "{").replace("}}", "}")
                self._emit_token("FSTRING_TEXT", text.replace("\\", "\\\\") if is_raw else text, stop - self.position)
            delimiter = self.text[stop : stop + 1]
            if delimiter == "}" and not in_spec:
                self._emit_token("}", "}", 1)
            elif delimiter != "{":
                return delimiter == "}" or delimiter == quote[0] or (in_spec and delimiter != "")
            elif not self._read_field(quote, is_raw, depth):
                return False

    def _find_text_end(self, quote: str, is_raw: bool, in_spec: bool) -> int:
        position = self.position
        while match := self._find_stop(self.text, position):
            delimiter, start, position = match[0], match.start(), match.end()
            if is_raw and delimiter.startswith("\\N{"):
                position = start + 2
            elif (
                delimiter in "{}"
                or (in_spec and delimiter in ("{{", "}}"))
                or self.text.startswith(quote, start)
                or (delimiter in ("\r", "\n") and len(quote) == 1)
            ):
                return start
        return len(self.text)

    def _read_field(self, quote: str, is_raw: bool, depth: int) -> bool:
        """Read a replacement field, including both braces. Return False if the f-string cannot continue."""
        self._emit_token("{", "{", 1)
        field_start, bracket_depth, previous = self.position, 0, "{"
        while kind := self.read_token(depth):
            _, text, start, _ = self.tokens[-1]
            if kind == "UNCLOSED_STRING" and text.startswith(quote):
                self._discard_last_token(start)  # the f-string's closing quote: the field lacks its closing brace
                return True
            if kind == "NAME" and previous in ("NAME", "NUMBER", ")", "]"):
                return False  # invalid in any expression; stopping avoids scanning the rest of the file
            if kind in CLOSERS:
                bracket_depth += 1
            elif bracket_depth:
                bracket_depth -= kind in ")]}"
            elif kind == "}":
                return True
            elif kind == "!" and self.text[self.position : self.position + 1].isspace():
                # The conversion letter must follow without a space.
                self.tokens[-1] = ("STRAY", text, start, self.position)
            elif kind == "=":
                self._convert_debug_specifier(field_start)
            elif kind in (":", ":="):
                self._discard_last_token(start)
                self._emit_token(":", ":", 1)
                if not self._read_parts(quote, is_raw, depth + 1, in_spec=True):
                    return False
                if self.text.startswith(quote, self.position):
                    return True
            previous = kind
        return False

    def _discard_last_token(self, start: int) -> None:
        self.tokens.pop()
        self.position = start

    def _convert_debug_specifier(self, field_start: int) -> None:
        """Replace the last token, `=`, with one whose text is what `{x = }` prints before the value."""
        following = _TOKEN.search(self.text, self.position)
        while following and following[0][0] == "#":
            following = _TOKEN.search(self.text, following.end())
        end = following.start() if following else len(self.text)
        pieces = _TOKEN.split(self.text[field_start:end])
        start = self.tokens.pop()[2]
        self.tokens.append(("FSTRING_ECHO", "".join(piece for piece in pieces if piece[:1] != "#"), start, end))
