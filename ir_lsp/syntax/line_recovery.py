"""Finds the end of a logical line that spans physical lines, even if a bracket or a string is unclosed."""

import re
from collections.abc import Sequence
from itertools import pairwise

from ir_lsp.syntax.errors import MAX_BRACKETS
from ir_lsp.syntax.lexer import KEYWORDS, NAME
from ir_lsp.syntax.physical_lines import (
    TRIPLE_QUOTES,
    PhysicalLine,
    get_indent_width,
    iter_physical_lines,
    match_next_line,
)

_NEVER_IN_BRACKETS = frozenset(
    {"assert", "break", "class", "continue", "def", "del", "elif", "except", "finally", "global"}
    | {"import", "nonlocal", "pass", "raise", "return", "try", "while", "with"}
)
_HEADER_WORDS = frozenset({"async", "case", "class", "def", "elif", "except", "for", "if", "match", "while", "with"})
_KEYWORD_ENDINGS = tuple(KEYWORDS - {"True", "False", "None"})
# Fewer boundaries may be missing commas inside brackets that are closed later.
_MAX_STATEMENT_BOUNDARIES = 3

_ASSIGNMENT = r"[\w.,\[\] ]+(?::[^=]*)? [-+*/]?= "
_PARAMETER = r"\*{0,2}\w+\s*(?::(?!.* = )|$)"
_CODE = (
    rf"{_ASSIGNMENT}|[\w.]+[(\[]|@\w|\w+: [\w.]+(?:\[.*\])?\s*(?:#|$)"
    rf"|(?:{'|'.join(sorted(_HEADER_WORDS))}|else|finally|try)\b.*[:(,]\s*(?:#|$)"
    r"|(?:assert|del|import|pass|raise|return|yield)\b|from \S+ import|lazy (?:import|from)\b"
)


def find_line_end(text: str, start: int, indent: str) -> tuple[int, bool]:
    """Return the end offset of the logical line at `start`, and whether it depends on how later quotes are paired."""
    lines = _read_candidate_lines(text, start, indent)
    is_ambiguous = any(line.is_ambiguous for line in lines)
    last = lines[-1]
    if last.open_quote in TRIPLE_QUOTES:
        selected = _select_continuation_lines(lines)
        return _find_unclosed_string_end(text, last, get_indent_width(indent)) if selected[-1] is last else selected[
            -1
        ].end, is_ambiguous
    max_depth = max(line.depth for line in lines)
    # Splitting a long, deeply nested expression would take quadratic time: each piece would rescan the rest.
    if not last.depth or max_depth > MAX_BRACKETS or (max_depth > 20 and len(lines) > 1000):
        return last.end, is_ambiguous
    return _select_continuation_lines(lines)[-1].end, is_ambiguous


def strip_stray_continuation(line: str, indent: str) -> str:
    """Remove the last physical line of an invalid `line`, if a backslash joins it and it is not indented further."""
    tail = re.search(r"\\(?:\r\n?|\n)([ \t\f]*)[^\r\n]*\Z", line)
    return line[: tail.start() + 1] if tail and get_indent_width(tail[1]) <= get_indent_width(indent) else line


def _get_first_word(line: PhysicalLine) -> str:
    word = re.match(rf"{NAME}[\"']?", line.code)
    return word[0] if word and word[0][-1] not in "\"'" else ""


def _is_statement_boundary(previous: PhysicalLine, line: PhysicalLine) -> bool:
    """Return whether `line` must start a new statement. This is never true inside the brackets of valid code."""
    word = _get_first_word(line)
    if not word or word in KEYWORDS:
        return word in _NEVER_IN_BRACKETS
    last = previous.code[-1:]
    return (last.isalnum() or last in tuple("_)]}\"'")) and not previous.code.endswith(_KEYWORD_ENDINGS)


def _read_candidate_lines(text: str, start: int, indent: str) -> list[PhysicalLine]:
    """Return the physical lines up to the closing bracket, or up to the last permitted statement boundary."""
    remaining = iter_physical_lines(text, start, indent)
    lines = [next(remaining)]
    boundary_count = 0
    while (
        boundary_count < _MAX_STATEMENT_BOUNDARIES
        and lines[-1].open_quote not in TRIPLE_QUOTES
        and (line := next(remaining, None))
    ):
        may_be_statement = (
            get_indent_width(line.indent) <= get_indent_width(indent) or _get_first_word(lines[0]) in _HEADER_WORDS
        )
        boundary_count += bool(lines[-1].depth and may_be_statement and _is_statement_boundary(lines[-1], line))
        lines.append(line)
    return lines


def _select_continuation_lines(lines: Sequence[PhysicalLine]) -> Sequence[PhysicalLine]:
    """Return the first of `lines`, and the lines whose indentation and contents suggest that they continue it."""
    keyword = _get_first_word(lines[0])
    is_header = keyword in _HEADER_WORDS
    selected = [lines[0]]
    for previous, line in pairwise(lines):
        if is_header and (previous.code.endswith(":") or _get_first_word(line) in _HEADER_WORDS):
            break
        if not _is_continuation(previous, line, get_indent_width(lines[0].indent)):
            break
        selected.append(line)
    if (
        not is_header
        or selected[-1].code.endswith(":")
        or get_indent_width(selected[-1].indent) <= get_indent_width(lines[0].indent)
    ):
        return selected
    # No colon separates the header from its body, so keep only the lines that resemble list items or parameters.
    for index, line in enumerate(selected[1:], 1):
        if not (line.code.endswith(",") or (keyword == "def" and re.match(_PARAMETER, line.code))):
            return selected[:index]
    return selected


def _is_continuation(previous: PhysicalLine, line: PhysicalLine, column: int) -> bool:
    if _get_first_word(line) in _NEVER_IN_BRACKETS:
        return False
    if (
        get_indent_width(line.indent) > column
        or line.code.startswith((")", "]", "}"))
        or (previous.is_joined and line.is_joined)
    ):
        return True
    if line.code.endswith(","):
        return line.depth <= previous.depth and not re.match(_ASSIGNMENT, line.code)
    is_oddly_indented_list = get_indent_width(previous.indent) < column and previous.code.endswith(",")
    return is_oddly_indented_list and not re.match(_CODE, line.code[:500])


def _find_unclosed_string_end(text: str, line: PhysicalLine, column: int) -> int:
    """Return the offset at which an unclosed triple-quoted string is cut: before the next statement-like line."""
    end = line.end
    while (following := match_next_line(text, end))[2]:
        indent_width, rest = get_indent_width(following[1]), following[2]
        if line.open_quote in following[0] or (indent_width <= column and re.match(_CODE, rest[:500])):
            break
        end = following.end()
    return end
