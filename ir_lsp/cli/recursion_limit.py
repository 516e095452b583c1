"""Raises the recursion limit and the stack size. A sum of 3,000 terms is a syntax tree of that depth."""

import sys
import threading
from collections.abc import Callable

# A frame that passes through C code takes under 2 KB, so this limit is reached long before the stack overflows.
_RECURSION_LIMIT = 30_000
_STACK_BYTES = 128 << 20


def run_on_large_stack[Result](job: Callable[[], Result]) -> Result:
    """Return the result of `job`, run in a new thread because the main thread's stack has a fixed size."""
    results: list[Result] = []
    failures: list[BaseException] = []

    def run_job() -> None:
        try:
            results.append(job())
        except BaseException as failure:
            failures.append(failure)

    sys.setrecursionlimit(_RECURSION_LIMIT)
    previous_stack_size = threading.stack_size(_STACK_BYTES)
    thread = threading.Thread(target=run_job, daemon=True)
    thread.start()
    threading.stack_size(previous_stack_size)
    while thread.is_alive():
        thread.join(0.1)  # an unlimited wait would miss Ctrl-C on Windows, or a signal that another thread received
    if failures:
        raise failures[0]
    return results[0]
