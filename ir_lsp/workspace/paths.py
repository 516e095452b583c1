"""Path helpers that the workspace modules share."""

import os
from pathlib import Path


def find_repository_root(directory: Path) -> Path | None:
    """The nearest git work tree that contains the absolute path `directory`."""
    return next((parent for parent in (directory, *directory.parents) if os.path.exists(parent / ".git")), None)


def is_python_environment(directory: str) -> bool:
    """Whether `directory` is the root of a virtual environment or a conda environment."""
    return any(os.path.exists(os.path.join(directory, marker)) for marker in ("pyvenv.cfg", "conda-meta"))


def format_path(path: Path) -> str:
    """Relative to the current directory if `path` is inside it."""
    try:
        current_directory = Path.cwd()
    except FileNotFoundError:  # it was deleted while the server ran
        return str(path)
    is_inside = current_directory in path.parents and current_directory.name
    return str(path.relative_to(current_directory) if is_inside else path)


def read_optional_text(path: Path) -> str:
    """Returns "" unless `path` is a readable regular file."""
    try:
        return path.read_bytes().decode("utf-8-sig", "surrogateescape") if path.is_file() else ""
    except OSError:
        return ""


def list_directory(directory: Path) -> list[str]:
    """The sorted entry names, or none if `directory` is unreadable."""
    try:
        return sorted(os.listdir(directory))
    except OSError, ValueError:
        return []
