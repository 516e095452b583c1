"""Resolves the path arguments and flags of a command to input files, each with its settings."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ir_lsp.analysis.file_analyzer import FileAnalyzer
from ir_lsp.analysis.options import AnalysisOptions
from ir_lsp.cli.exit_status import UsageError, print_error
from ir_lsp.project.source_database import SourceDatabase
from ir_lsp.source.source_text import SourceText
from ir_lsp.workspace.configuration import create_analysis_options, resolve_configuration
from ir_lsp.workspace.discovery import discover_files, make_absolute
from ir_lsp.workspace.file_reader import decode_source, read_file_bytes, read_stream_bytes
from ir_lsp.workspace.settings import COMMAND_LINE, PartialSettings, Settings, parse_settings

STDIN = "-"
_DATABASE = SourceDatabase()  # each worker process has its own


class InputFile(NamedTuple):
    path: Path
    settings: Settings
    options: AnalysisOptions
    is_stdin: bool = False

    @contextmanager
    def open_analyzer(self, builds_index: bool = False) -> Iterator[FileAnalyzer]:
        """Yield an analyzer of this file. On exit the file is closed, and its spans can no longer be resolved."""
        analyzer = FileAnalyzer(self.options, builds_index, database=_DATABASE, name=str(self.path))
        try:
            yield analyzer
        finally:
            _DATABASE.close_file(analyzer.file)

    def read_source(self) -> SourceText:
        """Raise `FileAccessError` if the file cannot be read or decoded."""
        return decode_source(self.read_bytes(), str(self.path))

    def read_bytes(self) -> bytes:
        return read_stream_bytes(sys.stdin.buffer) if self.is_stdin else read_file_bytes(self.path)


def add_path_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="a file, a directory, or - for standard input (default: .)"
    )
    parser.add_argument(
        "--stdin-filename", default="<stdin>", metavar="PATH", help="the path to assume for standard input"
    )
    parser.add_argument(
        "--exclude", action="append", metavar="PATTERN", help="skip paths that match this .gitignore pattern"
    )


def add_setting_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("settings", "These override [tool.ir-lsp] in pyproject.toml.")
    group.add_argument("--tvm-version", metavar="X.Y", help="the TVM release to assume (default: the installed one)")
    group.add_argument("--python", metavar="PATH", help="the interpreter whose environment contains TVM")
    group.add_argument("--render-level", metavar="LEVEL", help="detail (default), fast or none")
    for flag, metavar, help_text in [
        ("--select", "CODE,...", "report only these codes or families"),
        ("--ignore", "CODE,...", "do not report these codes or families"),
        ("--severities", "CODE=LEVEL,...", "report these as error, warning or information"),
        ("--copy-pragmas", "KEY,...", "additional pragma keys that mark a copy"),
    ]:
        group.add_argument(flag, action="extend", type=_split_comma_list, metavar=metavar, help=help_text)


def collect_input_files(arguments: argparse.Namespace) -> list[InputFile]:
    """Return the files that `arguments` select. Raise `UsageError` for an invalid setting."""
    flags = _parse_setting_flags(arguments)

    @cache
    def get_settings(directory: Path) -> Settings:
        settings, problems = resolve_configuration(directory, flags)
        if problems:
            raise UsageError(*problems)
        return settings

    get_options = cache(create_analysis_options)

    def create_input_file(path: Path, is_stdin: bool = False) -> InputFile:
        settings = get_settings(make_absolute(path).parent)
        return InputFile(path, settings, get_options(settings), is_stdin)

    paths = [Path(path) for path in arguments.paths or ["."] if path != STDIN]
    stdin_files = [create_input_file(Path(arguments.stdin_filename), is_stdin=True)] if STDIN in arguments.paths else []
    files = [*stdin_files, *map(create_input_file, discover_files(paths, get_settings))]
    if not files:
        locations = ", ".join(map(str, paths))
        print_error(f"warning: found no .py or .ipynb file in {locations}, apart from any that are ignored or excluded")
    return files


def _split_comma_list(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _parse_setting_flags(arguments: argparse.Namespace) -> PartialSettings:
    table = {field.replace("_", "-"): value for field, value in vars(arguments).items() if field in Settings._fields}
    if pairs := table.get("severities"):
        table["severities"] = dict(pair.partition("=")[::2] for pair in pairs)
    overrides = parse_settings(table, COMMAND_LINE, Path.cwd())
    if overrides.problems:
        raise UsageError(*overrides.problems)
    return overrides
