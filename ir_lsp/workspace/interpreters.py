"""Finds Python environments and their import paths by reading files. No program is run."""

import os
import re
import site
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ir_lsp.workspace.paths import is_python_environment, list_directory, read_optional_text

_EXECUTABLE_NAMES = ("python.exe",) if os.name == "nt" else ("python", "python3")
_MAX_SYMLINK_DEPTH = 40


class Environment(NamedTuple):
    prefix: Path
    python_version: str = ""  # such as "3.11"; empty if unknown


def locate_environment(python: Path) -> Environment:
    """`python` is an interpreter or an environment's directory. Symlinks are followed up to a virtual environment."""
    if os.path.isdir(python):
        return Environment(_find_prefix(python))
    for _ in range(_MAX_SYMLINK_DEPTH):
        if not os.path.islink(python) or os.path.isfile(_find_prefix(python.parent) / "pyvenv.cfg"):
            break
        python = Path(os.path.normpath(python.parent.resolve() / python.readlink()))
    version = re.search(r"3\.\d+t?", python.name)
    return Environment(_find_prefix(python.parent), version[0] if version else "")


def find_project_environment(directory: Path) -> Path | None:
    """The nearest `.venv` or `venv` in `directory` or above it, within its repository."""
    for parent in (directory, *directory.parents):
        for name in (".venv", "venv"):
            if is_python_environment(os.path.join(parent, name)):
                return parent / name
        if os.path.exists(os.path.join(parent, ".git")):
            break
    return None


def list_default_environments(editor_python: Path | None, project_environment: Path | None) -> list[Environment]:
    """The environments to search, in order, when `python` is not set."""
    active = editor_python if editor_python and os.path.exists(editor_python) else os.environ.get("VIRTUAL_ENV")
    conda = os.environ.get("CONDA_PREFIX")
    if active:
        candidates = [active, project_environment]
    elif project_environment:  # conda activates `base` in every shell, so it does not identify the project
        candidates = [None if os.environ.get("CONDA_DEFAULT_ENV") == "base" else conda, project_environment]
    else:
        candidates = [*_find_interpreters_on_path(), conda, sys.executable]
    return list(dict.fromkeys(locate_environment(Path(candidate)) for candidate in candidates if candidate))


def list_import_directories(environment: Environment) -> Iterator[Path]:
    """The site directories in the order of `sys.path`, each followed by the directories of its `.pth` files."""
    for directory in _list_site_directories(environment):
        yield directory
        for name in list_directory(directory):
            if name.endswith((".pth", ".egg-link")):
                lines = map(str.strip, read_optional_text(directory / name).splitlines())
                yield from (directory / line for line in lines if line and not line.startswith(("#", "import ")))


def _find_prefix(directory: Path) -> Path:
    return directory.resolve().parent if directory.name in ("bin", "Scripts") else directory


def _find_interpreters_on_path() -> Iterator[Path]:
    """Yield the first interpreter on `PATH`, and the next if that is ir-lsp's own, as under `uvx`."""
    for directory in filter(None, os.get_exec_path()):
        for name in _EXECUTABLE_NAMES:
            if os.path.isfile(python := Path(directory, name)):
                yield python
                if locate_environment(python).prefix != Path(sys.prefix).resolve():
                    return
                break


def _list_site_directories(environment: Environment) -> Iterator[Path]:
    prefix, version = environment
    lines = (line.partition("=") for line in read_optional_text(prefix / "pyvenv.cfg").splitlines())
    config = {key.strip().lower(): value.strip() for key, _, value in lines}
    if config:
        yield from _list_prefix_directories(prefix, version)
        if config.get("include-system-site-packages", "").lower() != "true" or "home" not in config:
            return
        prefix = _find_prefix(Path(config["home"]))
        version = ".".join(config.get("version", config.get("version_info", version)).split(".")[:2])
    if version:
        yield Path(site.getuserbase(), "lib", f"python{version}", "site-packages")
    yield from _list_prefix_directories(prefix, version)


def _list_prefix_directories(prefix: Path, version: str) -> Iterator[Path]:
    yield prefix / "Lib" / "site-packages"
    for library in (prefix / "local" / "lib", prefix / "lib", prefix / "lib64"):
        for name in list_directory(library):
            if name in ("python3", f"python{version}") or (not version and name.startswith("python3")):
                yield from (library / name / "site-packages", library / name / "dist-packages")
