"""The entry point, which isolates the process and runs the selected command."""

import gc
import io
import os
import sys
lazy from collections.abc import Sequence

# Only built-in and frozen modules may be imported before `restrict_module_path` has run.
from ir_lsp.cli.isolation import restrict_library_path, restrict_module_path
lazy from ir_lsp.cli.commands import parse_arguments
lazy from ir_lsp.cli.exit_status import ExitStatus, UsageError, print_error
lazy from ir_lsp.cli.recursion_limit import run_on_large_stack
lazy from ir_lsp.cli.signals import exit_on_signals

# An analysis allocates millions of long-lived objects. At the default thresholds, garbage collection takes a third of
# its time.
_GC_THRESHOLDS = (100_000, 20, 100)


def main(argv: Sequence[str] | None = None) -> int:
    restrict_module_path()
    if argv is None:
        restrict_library_path()
    gc.set_threshold(*_GC_THRESHOLDS)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with exit_on_signals():
            arguments = parse_arguments(sys.argv[1:] if argv is None else argv)
            status: ExitStatus = run_on_large_stack(lambda: arguments.run_command(arguments))
        sys.stdout.flush()
    except UsageError as error:
        for message in error.args:
            print_error(message)
        return ExitStatus.FAILED
    except BrokenPipeError:  # as in `ir-lsp check . | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return ExitStatus.DIAGNOSTICS
    gc.freeze()  # avoids a full collection at interpreter exit
    return status
