"""Runs a job on each input file, in worker processes if the input is large, and shows progress on a terminal."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence

from ir_lsp.cli.inputs import InputFile
lazy from ir_lsp.cli.workers import map_in_workers

_MIN_BYTES_PER_WORKER = 100_000  # checking less takes less time than starting a process
_ERASE_LINE = "\r\x1b[K"


def map_files[Result](job: Callable[[InputFile], Result], files: Sequence[InputFile]) -> Iterator[Result]:
    """Yield the result of `job` for each of `files`, in order. `job` and its results must be picklable."""
    results = _dispatch_jobs(job, files)
    if len(files) < 2 or not sys.stderr.isatty():
        yield from results
        return
    for completed_count in range(len(files)):
        print(f"{completed_count} of {len(files)} files", end="", file=sys.stderr, flush=True)
        try:
            result = next(results)
        finally:
            print(_ERASE_LINE, end="", file=sys.stderr, flush=True)
        yield result


def _dispatch_jobs[Result](job: Callable[[InputFile], Result], files: Sequence[InputFile]) -> Iterator[Result]:
    worker_count = min(len(files), os.process_cpu_count() or 1)
    if worker_count > 1:
        worker_count = min(worker_count, sum(map(_get_file_size, files)) // _MIN_BYTES_PER_WORKER)
    if worker_count < 2 or any(file.is_stdin for file in files):
        return map(job, files)
    return map_in_workers(job, files, worker_count)


def _get_file_size(file: InputFile) -> int:
    return os.path.getsize(file.path) if os.path.isfile(file.path) else 0
