"""`ir-lsp server`."""

import argparse

from ir_lsp.cli.exit_status import ExitStatus
lazy from ir_lsp.server.app import run_server  # pygls takes half a second to import


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stdio", action="store_true", help="accepted because some editors pass it")
    parser.add_argument("--clientProcessId", metavar="PID", help="ignored; the server exits when its input closes")


def run_command(arguments: argparse.Namespace) -> ExitStatus:
    return ExitStatus(run_server())
