"""Comments out the script functions of a large file that a request does not need."""

import re
from collections.abc import Callable

_SCRIPT_FUNCTION = re.compile(
    r"""^(?P<indent>[ \t]*)@[\w.]*\b(?:prim_func|function)\b.*\n
        (?P=indent)def\b.*\n
        (?:(?P=indent)[ \t)].*\n | [ \t\r]*\n)*""",
    re.MULTILINE | re.VERBOSE,
)


def mask_functions(text: str, should_mask: Callable[[re.Match[str]], bool]) -> tuple[str, int]:
    """Comment out the script functions of `text` that satisfy `should_mask`, preserving every offset.

    Return the masked text and the number of unmasked characters. Values that depend on a masked function become
    unknown, so the semantic index of the result is correct but incomplete, and its diagnostics must not be reported.
    """
    unmasked_length = len(text)

    def replace_function(function: re.Match[str]) -> str:
        nonlocal unmasked_length
        if not should_mask(function):
            return function[0]
        unmasked_length -= len(function[0])
        return f"{function['indent']}pass".ljust(len(function[0]) - 1, "#") + "\n"

    return _SCRIPT_FUNCTION.sub(replace_function, text), unmasked_length
