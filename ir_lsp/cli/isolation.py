"""Removes the user's directories from the search paths for modules and shared libraries.

This module runs before anything else is imported, so it may import only modules that are frozen into the interpreter.
"""

import os
import site
import sys

_PACKAGE_ROOT = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
_LIBRARY_PATH_VARIABLES = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH")


def restrict_module_path() -> None:
    """Removes the current directory and `PYTHONPATH` from `sys.path`, except where ir-lsp itself is installed."""
    entries = _split_search_path("PYTHONPATH")
    if _PACKAGE_ROOT in map(os.path.abspath, filter(os.path.isabs, entries)):  # its dependencies may be there too
        entries = [entry for entry in entries if not os.path.isabs(entry)]
    installation = (_PACKAGE_ROOT, os.path.dirname(os.__file__), site.getusersitepackages(), *site.getsitepackages())
    untrusted = {os.getcwd(), *map(os.path.abspath, entries)}.difference(installation)
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) not in untrusted]


def restrict_library_path() -> None:
    """Restarts the program if a library search path has an empty or relative entry, which the loader resolves in the
    current directory. The loader reads those variables only when a process starts.
    """
    overrides = {
        name: os.pathsep.join(filter(os.path.isabs, entries))
        for name in _LIBRARY_PATH_VARIABLES
        if not all(map(os.path.isabs, entries := _split_search_path(name)))
    }
    if overrides and os.name == "posix":
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | overrides)


def _split_search_path(variable: str) -> list[str]:
    value = os.environ.get(variable)
    return value.split(os.pathsep) if value else []
