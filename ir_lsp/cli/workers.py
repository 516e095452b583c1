"""A pool of worker processes that import nothing from the current directory and exit with their parent.

`multiprocessing` does neither: it starts its helper processes with `python -c`, and has no way to pass them `-P`.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from queue import SimpleQueue

from ir_lsp.cli.exit_status import ExitStatus, UsageError
from ir_lsp.cli.recursion_limit import run_on_large_stack

_BOOTSTRAP = """\
import signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.path[:] = sys.argv[1:]
import gc
gc.set_threshold{}
from ir_lsp.cli.workers import serve_requests
serve_requests()
"""


def map_in_workers[Item, Result](
    job: Callable[[Item], Result], items: Sequence[Item], worker_count: int
) -> Iterator[Result]:
    """Yields the results in the order of `items`. `job`, the items and the results must be picklable."""
    workers = [_Worker() for _ in range(worker_count)]
    idle_workers: SimpleQueue[_Worker] = SimpleQueue()
    for worker in workers:
        idle_workers.put(worker)

    def run_item(item: Item) -> Result:
        worker = idle_workers.get()
        try:
            return worker.run_job(partial(job, item))
        finally:
            idle_workers.put(worker)

    threads = ThreadPoolExecutor(worker_count)
    try:
        yield from threads.map(run_item, items, buffersize=64 * worker_count)
    finally:
        for worker in workers:
            worker.stop_process()
        threads.shutdown(cancel_futures=True)


class _Worker:
    def __init__(self) -> None:
        flags = ["-P", "-E"] if sys.flags.ignore_environment else ["-P"]
        self._process = subprocess.Popen(
            [sys.executable, *flags, "-c", _BOOTSTRAP.format(gc.get_threshold()), *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
        )

    def run_job[Result](self, job: Callable[[], Result]) -> Result:
        assert self._process.stdin and self._process.stdout
        try:
            self._process.stdin.write(pickle.dumps(job))
            self._process.stdin.flush()
            result: Result = pickle.load(self._process.stdout)
        except OSError, EOFError, pickle.UnpicklingError:
            raise UsageError(f"a worker process exited unexpectedly with status {self._process.wait()}") from None
        return result

    def stop_process(self) -> None:
        self._process.kill()
        with suppress(BrokenPipeError), self._process:  # closes the pipes and waits
            pass


def serve_requests() -> None:
    """Run the jobs that arrive on standard input.

    The main thread only reads, so it detects the parent's exit even while a job runs.
    """
    responses, sys.stdout = sys.stdout.fileno(), sys.stderr
    jobs: SimpleQueue[Callable[[], object]] = SimpleQueue()

    def run_jobs() -> None:
        try:
            with suppress(BrokenPipeError), open(responses, "wb") as stream:
                while True:
                    stream.write(pickle.dumps(jobs.get()()))
                    stream.flush()
        except Exception as error:
            sys.excepthook(type(error), error, error.__traceback__)
        os._exit(ExitStatus.FAILED)

    threading.Thread(target=run_on_large_stack, args=[run_jobs], daemon=True).start()
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            jobs.put(pickle.load(sys.stdin.buffer))
    os._exit(ExitStatus.CLEAN)
