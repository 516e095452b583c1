"""Ends the process on Ctrl-C or a termination signal, but never in the middle of writing a file."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ir_lsp.cli.exit_status import ExitStatus

FILE_WRITE_LOCK = threading.Lock()  # must not be taken on the main thread, where signal handlers run

_SIGNALS = [member for member in signal.Signals if member.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]


@contextmanager
def exit_on_signals() -> Iterator[None]:
    """Install the signal handlers for the duration of the block. An ignored signal, as under `nohup`, stays ignored."""
    handled = [number for number in _SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    previous_handlers = {number: signal.signal(number, _exit_after_write) for number in handled}
    try:
        yield
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)


def _exit_after_write(number: int, frame: object) -> None:
    for other in _SIGNALS:  # a second handler could interrupt this one while it holds the lock
        signal.signal(other, lambda *_: None)
    FILE_WRITE_LOCK.acquire()
    if number != signal.SIGINT:
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
    os._exit(ExitStatus.INTERRUPTED)
