"""The registry of commands, and the argument parser."""

import argparse
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from ir_lsp.cli.exit_status import ExitStatus
from ir_lsp.version import VERSION
lazy from ir_lsp.cli import check, migrate, rule, server, show


class CommandModule(Protocol):
    def add_arguments(self, parser: argparse.ArgumentParser) -> None: ...

    def run_command(self, arguments: argparse.Namespace) -> ExitStatus: ...


class Command(NamedTuple):
    help_text: str
    load_module: Callable[[], CommandModule]  # a function, so that only the selected command is imported


COMMANDS = frozendict(
    check=Command("report diagnostics for files and directories", lambda: check),
    migrate=Command("convert files to the API of a later TVM release", lambda: migrate),
    rule=Command("explain a code, or list them all", lambda: rule),
    show=Command("print a function after a schedule step", lambda: show),
    server=Command("run the language server on standard input and output", lambda: server),
)


def parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    """Parse `argv`, without the program name. The result's `run_command` is that of the selected command."""
    parser = argparse.ArgumentParser(prog="ir-lsp", description="A language server and checker for TVMScript.")
    parser.add_argument("--version", action="version", version=f"ir-lsp {VERSION}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (help_text, load_module) in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=help_text, description=f"{help_text[0].upper()}{help_text[1:]}.")
        if name in argv[:1]:
            module = load_module()
            module.add_arguments(subparser)
            subparser.set_defaults(run_command=module.run_command)
    return parser.parse_args(argv)
