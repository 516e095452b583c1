"""Actions for numbers and strings."""

import re
from collections.abc import Sequence
from itertools import groupby

from ir_lsp.diagnostics import rules
from ir_lsp.syntax.errors import SemanticActionError
from ir_lsp.syntax.lexer import parse_string_opening
from ir_lsp.syntax.tree import Constant, Expr, FormattedValue, JoinedStr, Missing, Name, Node

type StringPart = Constant | FormattedValue

_SINGLETONS = {"None": None, "True": True, "False": False}
_ESCAPES = dict(zip("\\'\"abfnrtv", "\\'\"\a\b\f\n\r\t\v", strict=True)) | {"\n": ""}
_BYTES_ESCAPE = r"(?s)\\([0-7]{1,3}|x\w{0,2}|.)"
_TEXT_ESCAPE = r"(?s)\\([0-7]{1,3}|x\w{0,2}|u\w{0,4}|U\w{0,8}|N(?:\{[-\w ]*\})?|.)"


def _make_literal_error(start: int, end: int, summary: str, recovery_value: object = None) -> SemanticActionError:
    return SemanticActionError(
        rules.SYNTAX_INVALID_LITERAL, Node(start, end), summary, recovery_value or Missing(start, end)
    )


def build_singleton(start: int, end: int, text: str) -> Constant:
    return Constant(start, end, _SINGLETONS[text])


def build_ellipsis(start: int, end: int) -> Constant:
    return Constant(start, end, ...)


def build_number(start: int, end: int, text: str) -> Constant:
    try:
        if text.isdigit() or text[1:2] in "xXoObB":
            return Constant(start, end, int(text, 0))
        if text[-1] in "jJ":
            return Constant(start, end, complex(text))
        return Constant(start, end, int(text, 0) if text.replace("_", "").isdigit() else float(text))
    except ValueError:
        raise _make_literal_error(start, end, _describe_invalid_number(text)) from None


def _describe_invalid_number(text: str) -> str:
    if not text.isdigit():
        return f"`{text[:40]}` is not a valid number"
    if text[0] == "0":
        return "a decimal integer cannot start with 0; an octal one starts with `0o`"
    return f"this integer has {len(text)} digits, which exceeds Python's limit"


def _normalize_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _decode_escapes(text: str, is_bytes: bool = False) -> str:
    """Return `text` with its escape sequences decoded. A malformed one raises `ValueError` with the summary."""

    def decode_escape(match: re.Match[str]) -> str:
        escape = match[1]
        if escape[0] in "01234567":
            return chr(int(escape, 8) & (0xFF if is_bytes else 0x1FF))
        if escape[0] not in ("x" if is_bytes else "xuUN"):
            return _ESCAPES.get(escape, match[0])
        try:
            return match[0].encode().decode("unicode_escape")
        except UnicodeError:
            raise ValueError(f"`\\{escape[0]}` starts an escape here, but no valid one follows") from None

    text = _normalize_newlines(text)
    return re.sub(_BYTES_ESCAPE if is_bytes else _TEXT_ESCAPE, decode_escape, text) if "\\" in text else text


def build_string(start: int, end: int, text: str) -> Constant:
    if text[0] == '"' != text[1] and "\\" not in text:
        return Constant(start, end, text[1:-1])
    prefix, quote = parse_string_opening(text)
    body = text[len(prefix) + len(quote) : -len(quote)]
    is_bytes = "b" in prefix
    if is_bytes and not body.isascii():
        raise _make_literal_error(
            start, end, "a bytes literal can hold only ASCII characters", Constant(start, end, b"")
        )
    try:
        value = _normalize_newlines(body) if "r" in prefix else _decode_escapes(body, is_bytes)
    except ValueError as error:
        raise _make_literal_error(start, end, str(error), Constant(start, end, body)) from None
    return Constant(start, end, value.encode("latin-1") if is_bytes else value)


def _merge_text_parts(parts: Sequence[StringPart]) -> list[StringPart]:
    """Return `parts` with adjacent text parts joined, and empty ones removed."""
    merged: list[StringPart] = []
    for is_text, group in groupby(parts, lambda part: isinstance(part, Constant)):
        run = list(group)
        if not is_text:
            merged += run
        elif text := "".join(str(part.value) for part in run):
            merged.append(Constant(run[0].start, run[-1].end, text))
    return merged


def _describe_literal_kind(literal: Constant | JoinedStr) -> str:
    if isinstance(literal, JoinedStr):
        return "a t-string" if literal.is_template else "a string"
    return "bytes" if isinstance(literal.value, bytes) else "a string"


def join_strings(start: int, end: int, literals: Sequence[Constant | JoinedStr]) -> Expr:
    literal_kind = _describe_literal_kind(literals[0])
    for literal in literals:
        if _describe_literal_kind(literal) != literal_kind:
            summary = f"cannot join {_describe_literal_kind(literal)} to {literal_kind}"
            raise _make_literal_error(literal.start, literal.end, summary, Missing(start, end))
    values = [literal.value for literal in literals if isinstance(literal, Constant)]
    if literal_kind == "bytes":
        return Constant(start, end, b"".join(value for value in values if isinstance(value, bytes)))
    if len(values) == len(literals):
        return Constant(start, end, "".join(map(str, values)))
    parts = [part for literal in literals for part in (literal.parts if isinstance(literal, JoinedStr) else [literal])]
    return JoinedStr(start, end, _merge_text_parts(parts), literal_kind == "a t-string")


def build_fstring(start: int, end: int, opener: str, parts: list[StringPart] | None, closer: str) -> JoinedStr:
    return JoinedStr(start, end, _merge_text_parts(parts or ()), "t" in opener.lower())


def build_fstring_text(start: int, end: int, text: str) -> list[StringPart]:
    try:
        return [Constant(start, end, _decode_escapes(text))]
    except ValueError as error:
        raise _make_literal_error(start, end, str(error), [Constant(start, end, text)]) from None


def build_debug_text(start: int, end: int, text: str) -> Constant:
    return Constant(end - len(text), end, _normalize_newlines(text))


def build_format_spec(start: int, end: int, parts: list[StringPart] | None) -> JoinedStr:
    return JoinedStr(start, end, _merge_text_parts(parts or ()), False)


def build_replacement_field(
    start: int, end: int, value: Expr, debug_text: Constant | None, conversion: Name | None, spec: JoinedStr | None
) -> list[StringPart]:
    letter = conversion.id if conversion else "r" if debug_text and not spec else ""
    is_known = letter in ("r", "s", "a")
    formatted = FormattedValue(start, end, value, letter if is_known else "", spec)
    parts: list[StringPart] = [debug_text, formatted] if debug_text else [formatted]
    if conversion and not is_known:
        raise _make_literal_error(
            conversion.start, conversion.end, f"expected `r`, `s` or `a` after `!`, found `{letter}`", parts
        )
    return parts
