"""Formatting and name matching for diagnostic messages."""

from collections.abc import Iterable
from itertools import takewhile
from operator import eq
lazy import difflib

_MAX_SOURCE_LENGTH = 60
_MIN_TYPO_LENGTH = 3  # a shorter name is one edit from too many others


def format_count(number: int, noun: str, plural: str = "") -> str:
    """Return `number` with the singular or the plural of `noun`: `1 axis`, `2 axes`."""
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def format_list(items: Iterable[str], conjunction: str = "and") -> str:
    """Return `items` as an English list: `a, b and c`."""
    words = list(items)
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else "".join(words)


def find_closest_name(name: str, candidates: Iterable[str]) -> str | None:
    """Return the candidate that `name` most likely misspells, or None if none is similar."""
    by_lowercase = {candidate.lower(): candidate for candidate in sorted(candidates) if candidate != name}
    matches = difflib.get_close_matches(name.lower(), by_lowercase, n=1, cutoff=0.7)
    return by_lowercase[matches[0]] if matches else None


def is_typo(name: str, candidate: str) -> bool:
    """Whether `name` is one insertion, deletion, substitution or transposition from `candidate`, or differs in case."""
    if name.lower() == candidate.lower():
        return True
    if len(name) < _MIN_TYPO_LENGTH:
        return False
    prefix_length = sum(1 for _ in takewhile(bool, map(eq, name, candidate, strict=False)))
    name, candidate = name[prefix_length:], candidate[prefix_length:]
    is_transposition = name[:2] == candidate[1::-1] and name[2:] == candidate[2:]
    return is_transposition or name[1:] == candidate[1:] or name[1:] == candidate or name == candidate[1:]


def abbreviate_source(text: str) -> str:
    """Return source text on one line, with at most `_MAX_SOURCE_LENGTH` characters of it."""
    text = " ".join(text.split())
    return text if len(text) <= _MAX_SOURCE_LENGTH else f"{text[:_MAX_SOURCE_LENGTH]}..."


def format_tuple(items: Iterable[str]) -> str:
    """Return `items` as a Python tuple: `(a, b)`, `(a,)`."""
    words = list(items)
    return f"({', '.join(words)}{',' * (len(words) == 1)})"
