"""Imports z3 with the shared library that was installed with it."""

import builtins
import ctypes
import os
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

_SEARCH_PATH_VARIABLES = ("Z3_LIBRARY_PATH", "PATH", "PYTHONPATH")


def import_z3() -> ModuleType:
    """A plain `import z3` searches the current directory first, and later `PATH` and the system's search path."""
    library = _find_library()
    ctypes.CDLL(str(library))  # raises `OSError` where z3 would continue its search
    hidden_variables = {name: os.environ.pop(name) for name in _SEARCH_PATH_VARIABLES if name in os.environ}
    vars(builtins)["Z3_LIB_DIRS"] = [str(library.parent)]
    try:
        return import_module("z3")
    finally:
        del vars(builtins)["Z3_LIB_DIRS"]
        os.environ.update(hidden_variables)


def _find_library() -> Path:
    """Return the path of libz3 in the wheel's directory or, failing that, in conda's library directories."""
    spec = find_spec("z3")
    directories = [Path(spec.origin).with_name("lib")] if spec and spec.origin else []
    directories += [Path(sys.prefix, "lib"), Path(sys.prefix, "Library", "bin")]
    name = {"win32": "libz3.dll", "darwin": "libz3.dylib"}.get(sys.platform, "libz3.so")
    for directory in directories:
        if (directory / name).is_file():
            return directory / name
    raise ImportError(f"{name} is in none of {', '.join(map(str, directories))}; reinstall z3-solver")
