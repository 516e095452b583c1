"""Scans physical lines for brackets, strings and continuations, to find where a logical line ends."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ir_lsp.syntax.lexer import CLOSED_STRING, find_fstring_end

TRIPLE_QUOTES = ('"""', "'''")

_NEXT_CODE_LINE = re.compile(
    r"(?:[ \t\f]*(?:#[^\r\n]*)?(?:[\r\n]|\Z))*"  # blank lines and comments
    r"([ \t\f]*(?:\\(?:\r\n?|\n)[ \t\f]*)*)([^\r\n]*)"
)
# The other patterns are compiled when first needed.
_JOINED_LINE = r"(?:\r\n?|\n)([ \t\f]*)([^\r\n]*)"
_DELIMITER = rf"(?s)[][(){{}}#\r\n\\]|\"\"\"|'''|{CLOSED_STRING}|[\"']"
_FSTRING_PREFIX = r"(?<!\w)(?:[fFtT][rR]?|[rR][fFtT])[\"']"
_BEFORE_AN_OPENING_QUOTE = r"(?::[ \t]*[\r\n]|[=(,\[]|\breturn)\s*[A-Za-z]{0,2}\Z"


class PhysicalLine(NamedTuple):
    """A physical line, extended to the end of any multi-line string that starts on it."""

    indent: str
    code: str  # without the comment and the surrounding whitespace
    end: int
    depth: int  # the bracket depth at `end`
    is_joined: bool  # it ends with a backslash continuation
    open_quote: str  # the quote of an unclosed string, which is treated as ending with this line
    is_ambiguous: bool  # the pairing of its quotes depends on the rest of the file


@lru_cache(maxsize=256)
def get_indent_width(indent: str, tab_size: int = 8) -> int:
    """Return the width of `indent` in columns. Python rejects a file whose blocks differ for tab sizes 8 and 1."""
    lines = (line.strip("\r\n").rpartition("\f")[2] for line in indent.split("\\"))
    return next((len(line.expandtabs(tab_size)) for line in lines if line), 0)


def _match_pattern(pattern: str, text: str, position: int) -> re.Match[str]:
    match = re.compile(pattern).match(text, position)
    assert match
    return match


def match_next_line(text: str, position: int) -> re.Match[str]:
    """Match the next line with code. Group 1 is its indentation; group 2 is the rest, empty at the end of `text`."""
    while True:
        match = _NEXT_CODE_LINE.match(text, position)
        assert match
        position = match.end()
        if (position == len(text) and not match[2]) or match[2][:1] not in ("", "#"):
            return match  # otherwise, a lone backslash was followed by a blank line


def iter_physical_lines(text: str, start: int, indent: str) -> Iterator[PhysicalLine]:
    """Yield the physical lines of the logical line at `start`, until its brackets are closed or `text` ends."""
    depth = 0
    while True:
        line = _read_physical_line(text, start, indent, depth)
        yield line
        depth = line.depth
        if not (depth or line.is_joined):
            return
        following = match_next_line(text, line.end) if depth else _match_pattern(_JOINED_LINE, text, line.end)
        indent, start = following[1], following.start(2)
        if start == len(text):
            return


def _read_physical_line(text: str, start: int, indent: str, depth: int) -> PhysicalLine:
    find = re.compile(_DELIMITER).search
    position, code_end = start, len(text)
    open_quote, is_ambiguous = "", False
    while match := find(text, position):
        offset, position = match.span()
        delimiter = text[offset]
        if delimiter in "([{":
            depth += 1
        elif delimiter in ")]}":
            depth = max(depth - 1, 0)
        elif delimiter in "\"'":
            end = _find_string_end(text, start, match)
            if end and match[0] in TRIPLE_QUOTES and _may_be_mispaired(text, offset, end):
                is_ambiguous = True
                end = None if _is_mispaired(text, match[0], end) else end
            if end is None:
                open_quote, code_end = match[0] if match[0] in TRIPLE_QUOTES else delimiter, offset + 1
                break
            position = end
        else:
            code_end = offset
            break
    end = _match_pattern(r"[^\r\n]*", text, code_end).end()
    is_joined = text[code_end:end] == "\\" and end < len(text) and not open_quote
    return PhysicalLine(indent, text[start:code_end].rstrip(), end, depth, is_joined, open_quote, is_ambiguous)


def _find_string_end(text: str, line_start: int, quote_match: re.Match[str]) -> int | None:
    offset, matched_text = quote_match.start(), quote_match[0]
    if matched_text in TRIPLE_QUOTES and text.find(matched_text, offset + 3) < 0:
        return None
    if text[offset - 1] in "fFtTrR" and (
        prefix := re.compile(_FSTRING_PREFIX).search(text, max(offset - 2, line_start), offset + 1)
    ):
        return find_fstring_end(text, prefix.start())
    if matched_text in TRIPLE_QUOTES:
        string_match = re.compile(CLOSED_STRING, re.DOTALL).match(text, offset)
        return string_match.end() if string_match else None
    return quote_match.end() if len(matched_text) > 1 else None


def _may_be_mispaired(text: str, start: int, end: int) -> bool:
    """Return whether a triple-quoted string is multi-line, and its closing quotes resemble opening quotes."""
    is_multiline = text.find("\n", start, end) >= 0 or text.find("\r", start, end) >= 0
    return is_multiline and _is_likely_opening_quote(text, end - 3, start)


def _is_likely_opening_quote(text: str, offset: int, min_offset: int) -> bool:
    return text[offset + 3 : offset + 4].isalnum() or bool(
        re.search(_BEFORE_AN_OPENING_QUOTE, text[max(offset - 200, min_offset) : offset])
    )


def _is_mispaired(text: str, quote: str, end: int) -> bool:
    """Return whether the string that appears to close at `end` is actually unclosed.

    An unclosed string swaps the roles of all later opening and closing quotes, and leaves the last ones unpaired.
    """
    following = text.find(quote, end)
    if following < 0 or _is_likely_opening_quote(text, following, end) or not text.count(quote, end) % 2:
        return False
    return quote in re.compile(rf"(?s)#[^\r\n]*|{CLOSED_STRING}|{quote}").findall(text, end)
