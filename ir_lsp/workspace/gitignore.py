"""Patterns in the syntax of .gitignore, matched as git matches them.

A pattern applies to one directory entry, never to its descendants: the caller does not enter an ignored directory.
Git matches bytes, so patterns and paths are decoded as Latin-1.
"""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

_TOKEN = r"(?s)\\.|\[[!^]?+(?:\[:\w+:\]|\\.|.)(?:\[:\w+:\]|\\.|[^]])*+\]|\*+|."
_SET_ITEM = r"(?s)\[:(\w+):\]|\\?(.)(?:-\\?(.))?"
_CHARACTER_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": r" \t",
    "cntrl": r"\0-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t\n\r",
    "upper": "A-Z",
    "xdigit": "0-9A-Fa-f",
}


class IgnorePatterns(NamedTuple):
    """Lines in the syntax of .gitignore, and the directory that they are relative to."""

    directory: Path
    lines: tuple[str, ...]

    def match_path(self, path: Path, is_directory: bool = False) -> bool | None:
        """True if the last pattern that matches ignores `path`, False if it is negated, None if none matches."""
        base, parts = self.directory.parts, path.parts
        if len(parts) <= len(base) or parts[: len(base)] != base:
            return None
        relative_path = _decode_bytewise("/".join(parts[len(base) :])) + "/"
        for rule in _compile_rules(self.lines):
            if (is_directory or not rule.is_directory_only) and rule.regex.fullmatch(relative_path):
                return not rule.is_negated
        return None


class _Rule(NamedTuple):
    regex: re.Pattern[str]  # for a relative path with a trailing slash
    is_negated: bool
    is_directory_only: bool


def is_ignored(stack: Sequence[IgnorePatterns], path: Path, is_directory: bool = False) -> bool:
    """Return the result of the first item of `stack` that has a pattern matching `path`."""
    results = (patterns.match_path(path, is_directory) for patterns in stack)
    return next((result for result in results if result is not None), False)


def compile_pattern(line: str) -> _Rule | None:
    """Returns None for a blank line or a comment. Raises `ValueError` for a malformed pattern."""
    if line.startswith("#"):
        return None
    tokens = re.findall(_TOKEN, _decode_bytewise(line))
    while tokens[-1:] == [" "]:
        tokens.pop()
    if not tokens:
        return None
    is_negated, is_directory_only = tokens[0] == "!", tokens[-1] == "/"
    tokens = tokens[is_negated : len(tokens) - is_directory_only]
    if not tokens or "[" in tokens or "\\" in tokens:
        raise ValueError(f"invalid pattern {line!r}: it is empty, has an unclosed bracket or ends in a backslash")
    if "/" not in "".join(tokens):
        tokens = ["**", "/", *tokens]
    segments: list[list[str]] = [[]]
    for token in tokens[tokens[0] == "/" :]:
        if token in ("/", "\\/"):
            segments.append([])
        else:
            segments[-1].append(token)
    pieces = [None if _is_globstar(segment) else _translate_segment(segment) for segment in segments]
    if pieces[-1] is None:
        pieces.append("[^/]+/")
    return _Rule(re.compile(_join_pieces(pieces, "(?:[^/]+/)*")), is_negated, is_directory_only)


@lru_cache(maxsize=256)
def _compile_rules(lines: tuple[str, ...]) -> list[_Rule]:
    """Return the rules of the valid `lines`, in reverse order."""
    rules = []
    for line in reversed(lines):
        with suppress(ValueError):  # git skips a malformed pattern too
            if rule := compile_pattern(line):
                rules.append(rule)
    return rules


def _decode_bytewise(text: str) -> str:
    return os.fsencode(text).decode("latin-1")


def _is_globstar(segment: Sequence[str]) -> bool:
    return len(segment) == 1 and segment[0].startswith("**")


def _translate_segment(tokens: Sequence[str]) -> str:
    return _join_pieces([None if token[0] == "*" else _translate_token(token) for token in tokens], "[^/]*") + "/"


def _join_pieces(pieces: Sequence[str | None], wildcard: str) -> str:
    """None represents `wildcard`. All wildcards but the last are atomic, which prevents exponential backtracking."""
    runs = [""]
    for piece in pieces:
        if piece is None:
            runs.append("")
        else:
            runs[-1] += piece
    middle = "".join(f"(?>{wildcard}?{run})" for run in runs[1:-1])
    return runs[0] + middle + (wildcard + runs[-1] if len(runs) > 1 else "")


def _translate_token(token: str) -> str:
    if token == "?":
        return "[^/]"
    if not token.startswith("["):
        return re.escape(token[-1])
    is_negated = token[1] in "!^"
    items = []
    for name, first, last in re.findall(_SET_ITEM, token[1 + is_negated : -1]):
        if name and name not in _CHARACTER_CLASSES:
            raise ValueError(f"invalid pattern: unknown character class {name!r}")
        items.append(_CHARACTER_CLASSES[name] if name else f"\\x{ord(first):02x}-\\x{ord(max(first, last)):02x}")
    return f"(?!/)[{'^' * is_negated}{''.join(items)}]"
