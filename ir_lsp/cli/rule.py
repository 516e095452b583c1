"""`ir-lsp rule`."""

import argparse

from ir_lsp.cli.exit_status import ExitStatus, UsageError
from ir_lsp.diagnostics.registry import load_rule_docs, matches_selector, render_rule_reference
from ir_lsp.workspace.settings import format_unknown_code


def add_arguments(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "code", nargs="?", metavar="CODE", help="a code to explain, or a family such as `relax` to list"
    )
    choice.add_argument("--all", action="store_true", help="print the whole reference, as Markdown")


def run_command(arguments: argparse.Namespace) -> ExitStatus:
    code = arguments.code
    if arguments.all:
        print(render_rule_reference(), end="")
    elif code in load_rule_docs():
        print(f"# {code}\n\n{load_rule_docs()[code]}")
    elif family := [rule_code for rule_code in load_rule_docs() if code is None or matches_selector(code, rule_code)]:
        print(*family, sep="\n")
    else:
        raise UsageError(format_unknown_code(code))
    return ExitStatus.CLEAN
