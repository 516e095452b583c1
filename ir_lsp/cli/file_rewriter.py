"""Edits files in memory, then saves them or prints a diff. Used by `migrate` and `check --fix`."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from ir_lsp.analysis.file_analyzer import FileAnalyzer
from ir_lsp.cli.diff import format_diff, print_diff
from ir_lsp.cli.exit_status import UsageError, print_error
from ir_lsp.cli.inputs import InputFile
from ir_lsp.cli.process_pool import map_files
from ir_lsp.cli.signals import FILE_WRITE_LOCK
from ir_lsp.diagnostics.diagnostic import Edit
from ir_lsp.diagnostics.formatting import format_count
from ir_lsp.diagnostics.message import escape_control_characters
from ir_lsp.workspace.file_reader import FileAccessError, decode_source
from ir_lsp.workspace.file_saver import save_file
from ir_lsp.workspace.file_writer import apply_edits_to_bytes
lazy from ir_lsp.migrate.plan import format_manual_action_count


class FileRewrite:
    """The in-memory content of a file. Its methods raise `FileAccessError` if it cannot be read or edited."""

    def __init__(self, file: InputFile, analyzer: FileAnalyzer) -> None:
        self.file, self.analyzer = file, analyzer
        self.original = self.data = file.read_bytes()
        self._update_source()

    @property
    def is_changed(self) -> bool:
        return self.data != self.original

    def apply_edits(self, edits: Sequence[Edit]) -> None:
        self.data = apply_edits_to_bytes(self.data, self.analyzer.file, edits)
        self._update_source()

    def _update_source(self) -> None:
        self.analyzer.set_source(decode_source(self.data, str(self.file.path)))


# Takes the rewrite to edit and `is_diff`, and returns a message for each manual action.
type Transform = Callable[[FileRewrite, bool], Sequence[str]]


class RewriteCounts(NamedTuple):
    changed_count: int
    manual_action_count: int
    error_count: int


class _RewriteResult(NamedTuple):
    contents: tuple[bytes, bytes] | None = None  # before and after; None if the file needs no change
    manual_actions: Sequence[str] = ()
    error_message: str = ""


def rewrite_files(transform: Transform, files: Sequence[InputFile], is_diff: bool) -> RewriteCounts:
    if not is_diff and any(file.is_stdin for file in files):
        raise UsageError("standard input cannot be rewritten; add --diff to see the changes")
    changed_count = manual_action_count = error_count = 0
    for file, result in zip(files, map_files(partial(_rewrite_in_memory, transform, is_diff), files), strict=True):
        if result.contents and is_diff:
            print_diff(format_diff(file.path, *result.contents))
        elif result.contents:
            try:
                _save_contents(file, *result.contents)
            except FileAccessError as reason:
                result = _RewriteResult(error_message=f"cannot change {file.path}: {reason}")
        for manual_action in result.manual_actions:
            print(escape_control_characters(manual_action), file=sys.stderr if is_diff else sys.stdout)
        if result.error_message:
            print_error(result.error_message)
        changed_count += bool(result.contents)
        manual_action_count += len(result.manual_actions)
        error_count += bool(result.error_message)
    suffix = f"; {format_manual_action_count(manual_action_count)}" if manual_action_count else ""
    print(
        f"{'Would change' if is_diff else 'Changed'} {changed_count} of {format_count(len(files), 'file')}{suffix}.",
        file=sys.stderr,
    )
    return RewriteCounts(changed_count, manual_action_count, error_count)


def _rewrite_in_memory(transform: Transform, is_diff: bool, file: InputFile) -> _RewriteResult:
    try:
        with file.open_analyzer() as analyzer:
            rewrite = FileRewrite(file, analyzer)
            manual_actions = transform(rewrite, is_diff)
    except FileAccessError as reason:
        return _RewriteResult(error_message=f"cannot change {file.path}: {reason}")
    return _RewriteResult((rewrite.original, rewrite.data) if rewrite.is_changed else None, manual_actions)


def _save_contents(file: InputFile, before: bytes, after: bytes) -> None:
    """Write `after` if `file` still contains `before`.

    Only the parent process calls this, so no file is written after it has exited.
    """
    current = file.read_bytes()
    if current == after:  # it was rewritten through another link
        return
    if current != before:
        raise FileAccessError("the file was modified on disk after it was read; no edits were written")
    try:
        with FILE_WRITE_LOCK:
            save_file(file.path, after)
    except OSError as error:
        raise FileAccessError(f"it cannot be written: {error.strerror}") from None
