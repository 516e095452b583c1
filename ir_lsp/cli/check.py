"""`ir-lsp check`."""

import argparse
import os
import sys
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from ir_lsp.cli.exit_status import ExitStatus, print_error
from ir_lsp.cli.formats import FORMATS, FormattedDiagnostic
from ir_lsp.cli.inputs import InputFile, add_path_arguments, add_setting_arguments, collect_input_files
from ir_lsp.cli.process_pool import map_files
from ir_lsp.cli.summary import FileSummary, format_summary, summarize_file
from ir_lsp.diagnostics import terminal
from ir_lsp.diagnostics.message import render_diagnostic
from ir_lsp.diagnostics.rule import Severity
from ir_lsp.workspace.check_file import check_file
from ir_lsp.workspace.file_reader import FileAccessError
lazy from ir_lsp.cli.fix import apply_safe_fixes


class FileReport(NamedTuple):
    entries: Sequence[str] = ()
    summary: FileSummary | None = None
    error_message: str = ""  # set if the file could not be read


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_path_arguments(parser)
    parser.add_argument("--output-format", choices=FORMATS, default="full", help="default: full")
    parser.add_argument("--color", choices=["auto", "always", "never"], default="auto", help="default: on a terminal")
    parser.add_argument("--strict", action="store_true", help="exit 1 for warnings too")
    parser.add_argument("-v", "--verbose", action="store_true", help="list what was skipped or only partly checked")
    parser.add_argument("--fix", action="store_true", help="apply the safe fixes, then check")
    parser.add_argument("--diff", action="store_true", help="print what --fix would change, and write nothing")
    add_setting_arguments(parser)


def run_command(arguments: argparse.Namespace) -> ExitStatus:
    files, output_format = collect_input_files(arguments), arguments.output_format
    if arguments.fix or arguments.diff:
        status = apply_safe_fixes(files, arguments.diff)
        if arguments.diff or status is ExitStatus.FAILED:
            return status
    records: list[str] = []
    summaries: list[FileSummary] = []
    for report in map_files(partial(_create_file_report, output_format, _select_painter(arguments.color)), files):
        if report.summary is None:
            print_error(report.error_message)
        else:
            summaries.append(report.summary)
        if output_format == "json":
            records += report.entries
        elif report.entries:
            print(*report.entries, sep="\n", flush=True)
    if output_format == "json":
        print("[\n" + ",\n".join(records) + "\n]" if records else "[]")
    if summaries and (output_format != "json" or arguments.verbose):
        print(*format_summary(summaries, arguments.verbose), sep="\n", file=sys.stderr)
    if len(summaries) < len(files):
        return ExitStatus.FAILED
    failing_severities = {Severity.ERROR, Severity.WARNING} if arguments.strict else {Severity.ERROR}
    return (
        ExitStatus.CLEAN
        if all(failing_severities.isdisjoint(summary.severities) for summary in summaries)
        else ExitStatus.DIAGNOSTICS
    )


def _create_file_report(output_format: str, paint: terminal.StyleFunction, file: InputFile) -> FileReport:
    try:
        program = file.read_source()
    except FileAccessError as reason:
        return FileReport(error_message=f"cannot check {file.path}: {reason}")
    with file.open_analyzer() as analyzer:
        result = check_file(analyzer, program, file.settings)
        diagnostics = [
            FormattedDiagnostic(render_diagnostic(diagnostic, file.settings.render_level), diagnostic.fix)
            for diagnostic in result.diagnostics
        ]
        return FileReport(
            [FORMATS[output_format](diagnostic, paint) for diagnostic in diagnostics],
            summarize_file(result, file.options),
        )


def _select_painter(choice: str) -> terminal.StyleFunction:
    supports_color = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return (
        terminal.apply_ansi_style
        if choice == "always" or (choice == "auto" and supports_color)
        else terminal.apply_no_style
    )
