"""Runs code in TVM's own interpreter, in a long-lived subprocess. Arguments and results are JSON.

    outcome = TVM.run("import tvm; result = tvm.__version__")  # a program; `outcome.value` is its global `result`
    TVM.call("scripts.print_script", source)                   # a function of `tests/oracle/workers/scripts.py`

The modules in `workers/` run on Python 3.11 and 3.14, and cannot import `ir_lsp`.
"""

import atexit
import json
import os
import shutil
import subprocess
import tempfile
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pytest

REPOSITORY_ROOT = Path(__file__).parents[2]


class TvmError(Exception):
    """An exception in the worker, or its death: `class_name` is then the signal's name, and `is_crash` is true."""

    def __init__(self, class_name, message, traceback="", lines=(), module_path="", is_crash=False):
        super().__init__(f"{class_name}: {message}\n{traceback}")
        self.class_name, self.message, self.is_crash = class_name, message, is_crash
        self.lines = lines  # of the program, that the traceback or TVM's rendered diagnostic points at
        self.module_path = module_path  # the imported file that `lines` are in; empty for the program itself


class Outcome(NamedTuple):
    value: object
    error: TvmError | None


class Oracle:
    """The TVM of the interpreter that the environment variable `variable` names. It starts at the first call."""

    def __init__(self, variable, release):
        self.variable, self.release = variable, release

    @cached_property
    def python(self):
        name = os.environ.get(self.variable, "")
        if not (path := shutil.which(name)):
            pytest.fail(
                f"{self.variable}={name!r} is not an executable: set it to a Python interpreter that has "
                f"TVM {self.release} (see docs/development.md)",
                pytrace=False,
            )
        return Path(path).absolute()

    @cached_property
    def environment(self):
        # The wheel of TVM 0.19 links against the LLVM wheel, and has no rpath for it.
        libraries = [*map(str, self.python.parents[1].glob("lib/python*/site-packages/llvm/lib"))]
        libraries += filter(None, [os.environ.get("LD_LIBRARY_PATH")])
        return os.environ | {"LD_LIBRARY_PATH": os.pathsep.join(libraries), "PYTHONPATH": str(REPOSITORY_ROOT)}

    @cached_property
    def _process(self):
        command = [self.python, "-P", "-m", "tests.oracle.workers.server"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with tempfile.TemporaryFile("w+") as log:
            process = subprocess.Popen(command, env=self.environment, stderr=log, text=True, **pipes)
            if process.stdout.readline() != "ready\n":
                process.communicate()
                log.seek(0)
                pytest.fail(f"{self.variable}={self.python} cannot import TVM:\n{log.read()}", pytrace=False)
        atexit.register(self.close)
        return process

    def close(self):
        if process := vars(self).pop("_process", None):
            process.communicate()

    def try_call(self, function, *arguments, isolated=False, timeout=300):
        """Call `function`, a dotted name below `tests.oracle.workers`, and return its `Outcome`.

        The worker's state persists between calls, until a crash or until a call exceeds `timeout` seconds.
        With `isolated`, the call runs in a fork of the worker, and leaves no state.
        """
        request = {"function": function, "arguments": arguments, "isolated": isolated, "timeout": timeout}
        print(json.dumps(request), file=self._process.stdin, flush=True)
        response = json.loads(self._process.stdout.readline())
        return Outcome(response.get("value"), TvmError(**response["error"]) if "error" in response else None)

    def call(self, function, *arguments, **options):
        """Like `try_call`, but return the value or raise the `TvmError`."""
        value, error = self.try_call(function, *arguments, **options)
        if error:
            raise error
        return value

    def run(self, source, modules=None, **options):
        """Run `source` as a file, isolated. The `Outcome`'s value is its global `result`; arrays become lists.

        `modules` maps relative paths to the text of further files in its directory.
        """
        return self.try_call("programs.get_result", source, modules, isolated=True, **options)

    @cached_property
    def version(self):
        return self.call("programs.get_tvm_version")


TVM = Oracle("TVM_PYTHON", "0.27")
TVM_019 = Oracle("TVM_019_PYTHON", "0.19")
ORACLES = {oracle.release: oracle for oracle in (TVM, TVM_019)}
