"""`ir-lsp migrate`."""

import argparse
from collections.abc import Sequence
from functools import partial

from ir_lsp.cli.exit_status import ExitStatus, UsageError
from ir_lsp.cli.file_rewriter import FileRewrite, rewrite_files
from ir_lsp.cli.inputs import add_path_arguments, collect_input_files
from ir_lsp.libraries.release import VersionRange, format_version
from ir_lsp.libraries.tvm.library import TVM
from ir_lsp.libraries.tvm.versions import parse_release
from ir_lsp.migrate.notebook import migrate_program


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--from", dest="source", required=True, metavar="X.Y", help="the release that the files were written for"
    )
    parser.add_argument("--to", dest="target", required=True, metavar="X.Y", help="a later release")
    parser.add_argument("--diff", action="store_true", help="print the changes, and write nothing")
    add_path_arguments(parser)


def run_command(arguments: argparse.Namespace) -> ExitStatus:
    source, target = _parse_version_flag("--from", arguments.source), _parse_version_flag("--to", arguments.target)
    if source >= target:
        raise UsageError("--to must be a later release than --from")
    counts = rewrite_files(partial(_migrate_file, source, target), collect_input_files(arguments), arguments.diff)
    return (
        ExitStatus.FAILED
        if counts.error_count
        else ExitStatus.DIAGNOSTICS
        if counts.manual_action_count
        else ExitStatus.CLEAN
    )


def _parse_version_flag(flag: str, text: str) -> VersionRange:
    try:
        release = parse_release(text)
    except ValueError as reason:
        raise UsageError(f"{flag}: {reason}") from None
    if not release.is_exact or release.oldest not in TVM.table.versions:
        supported_range = f"{format_version(TVM.table.oldest)} to {format_version(TVM.table.newest)}"
        raise UsageError(f"{flag}: migration supports the releases from {supported_range}, but not {text}")
    return release


def _migrate_file(source: VersionRange, target: VersionRange, rewrite: FileRewrite, is_diff: bool) -> Sequence[str]:
    program = rewrite.analyzer.file.source
    migration = migrate_program(rewrite.analyzer.file, source, target)
    rewrite.apply_edits(migration.edits)
    # Line numbers refer to the file on disk after this command, so they count the lines that edits add.
    multiline_edits = [] if is_diff else [edit for edit in migration.edits if "\n" in edit.text + edit.span.text]
    manual_actions = []
    for offset, message in migration.manual_actions:
        segment, line, *_ = program.locate_range(offset, offset)
        preceding_edits = (edit for edit in multiline_edits if segment.start <= edit.span.range.end <= offset)
        line += sum(edit.text.count("\n") - edit.span.text.count("\n") for edit in preceding_edits)
        manual_actions.append(
            f"{segment.name}:{'' if segment.cell is None else f'cell {segment.cell}:'}{line + 1}: {message}"
        )
    return manual_actions
