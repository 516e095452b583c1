"""`ir-lsp show`."""

import argparse

from ir_lsp.cli.exit_status import ExitStatus, UsageError, print_error
from ir_lsp.cli.inputs import add_setting_arguments, collect_input_files
from ir_lsp.diagnostics.message import escape_control_characters
from ir_lsp.ide.scheduled_ir import get_scheduled_ir
from ir_lsp.workspace.file_reader import FileAccessError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("location", metavar="FILE:LINE", help="the line of a schedule step")
    add_setting_arguments(parser)


def run_command(arguments: argparse.Namespace) -> ExitStatus:
    path, _, line_number = arguments.location.rpartition(":")
    if not path or not line_number.isdecimal() or int(line_number) < 1:
        raise UsageError(f"expected FILE:LINE, such as gemm.py:24, but got {arguments.location}")
    arguments.paths = [path]
    match collect_input_files(arguments):
        case [file] if file.path.suffix.lower() != ".ipynb" and not file.path.is_dir():
            try:
                program = file.read_source()
            except FileAccessError as reason:
                raise UsageError(f"{path}: {reason}") from None
        case _:
            raise UsageError(f"{path} is not one Python file")
    with file.open_analyzer(builds_index=True) as analyzer:
        analyzer.set_source(program)
        step = get_scheduled_ir(analyzer.analyze_file(), program.segments[0].lines.get_offset(int(line_number) - 1, 0))
    if step is None:
        print_error(f"line {line_number} of {path} has no schedule step with a known result; see `ir-lsp check`")
        return ExitStatus.DIAGNOSTICS
    print(*map(escape_control_characters, step.text.splitlines()), sep="\n")
    return ExitStatus.CLEAN
