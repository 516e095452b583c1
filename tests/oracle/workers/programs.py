"""Runs whole programs."""

import os
import runpy
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PROGRAM_FILE_NAME = "oracle_program.py"
DIRECTORY_SUFFIX = "_oracle"


def run_program(source, modules=None):
    """Return the globals of `source`. It runs from a file, because TVMScript's parser reads its source.

    `modules` maps relative paths to the text of further files in its directory, which it can import.
    """
    with tempfile.TemporaryDirectory(DIRECTORY_SUFFIX) as directory:
        for name, text in {**(modules or {}), PROGRAM_FILE_NAME: source}.items():
            path = Path(directory, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        if modules:  # the call must be isolated, since this and the imported modules persist
            os.chdir(directory)
            sys.path.insert(0, directory)
        return runpy.run_path(str(path))


def get_result(source, modules=None):
    return run_program(source, modules).get("result")


def is_accepted(source):
    """Faster than an isolated call. A failed parse can leave a thread's builders open, so each gets its own thread."""
    with ThreadPoolExecutor(1) as executor:
        return executor.submit(run_program, source).exception() is None


def get_tvm_version():
    return ".".join(sys.modules["tvm"].__version__.split(".")[:2])
