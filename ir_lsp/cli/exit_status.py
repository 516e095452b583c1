"""Exit statuses and error output."""

import sys
from enum import IntEnum

lazy from ir_lsp.diagnostics.message import escape_control_characters  # `--help` does not need it


class ExitStatus(IntEnum):
    CLEAN = 0
    DIAGNOSTICS = 1
    FAILED = 2  # an invalid argument or setting, or an unreadable file
    INTERRUPTED = 130


class UsageError(Exception):
    """Each element of `args` is the message for one invalid argument or setting."""


def print_error(message: str) -> None:
    print(f"ir-lsp: {escape_control_characters(message)}", file=sys.stderr)
