"""A rule: one kind of diagnostic."""

from enum import Enum
from typing import NamedTuple


class Severity(Enum):
    ERROR = "error"  # the compiler rejects the program
    WARNING = "warning"  # the compiler accepts it, and it is demonstrably wrong
    INFORMATION = "information"  # about the analysis itself: code was not checked


class Rule(NamedTuple):
    code: str
    severity: Severity

    def to_warning(self) -> Rule:
        """Return the rule for a violation that the compiler cannot prove, and therefore accepts."""
        return Rule(self.code, Severity.WARNING)
