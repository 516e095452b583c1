"""Unified diffs that `patch -p0` applies."""

import difflib
import io
import os
import sys
from pathlib import Path

from ir_lsp.diagnostics.message import escape_control_characters


def format_diff(path: Path, before: bytes, after: bytes) -> bytes:
    name = _quote_file_name(path)
    old_lines, new_lines = (io.BytesIO(data).readlines() for data in (before, after))
    lines = difflib.diff_bytes(difflib.unified_diff, old_lines, new_lines, name, name)
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)


def print_diff(diff: bytes) -> None:
    """Write the exact bytes of `diff`, but escape control characters and invalid UTF-8 on a terminal."""
    if sys.stdout.isatty():
        for line in io.BytesIO(diff):
            text = line.removesuffix(b"\n").removesuffix(b"\r").decode(errors="backslashreplace")
            print("\t".join(map(escape_control_characters, text.split("\t"))))
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(diff)
    sys.stdout.flush()


def _quote_file_name(path: Path) -> bytes:
    """Like git, ends a name that contains a space with a tab, and writes an unusual name as a C string literal."""
    name = path.as_posix()
    if name.isprintable() and name == name.strip() and not {'"', "\\"} & set(name):
        return os.fsencode(name) + b"\t" * (" " in name)
    escaped = (
        b"%c" % byte if 32 <= byte < 127 and byte not in b'"\\' else b"\\%03o" % byte for byte in os.fsencode(name)
    )
    return b'"' + b"".join(escaped) + b'"'
