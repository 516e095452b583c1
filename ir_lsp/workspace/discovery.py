"""Finds the scripts and notebooks under a directory."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from ir_lsp.workspace.file_reader import NOTEBOOK_SUFFIX
from ir_lsp.workspace.gitignore import IgnorePatterns, is_ignored
from ir_lsp.workspace.paths import find_repository_root, is_python_environment, read_optional_text
from ir_lsp.workspace.settings import Settings

_SUFFIXES = (".py", NOTEBOOK_SUFFIX)
_SKIPPED_DIRECTORY_NAMES = {"__pycache__", "node_modules", "site-packages"}

type SettingsProvider = Callable[[Path], Settings]


def discover_files(paths: Iterable[Path], get_settings: SettingsProvider) -> list[Path]:
    """Return each file under `paths` once, in a stable order. An item of `paths` is never ignored or excluded."""
    files_by_absolute_path: dict[Path, Path] = {}
    for path in paths:
        files: Iterable[Path] = [path]
        if path.is_dir():
            files = _walk_directory(
                path, _read_inherited_ignores(make_absolute(path)), get_settings, make_absolute(path)
            )
        for file in files:
            files_by_absolute_path.setdefault(make_absolute(file), file)
    return list(files_by_absolute_path.values())


def is_excluded(path: Path, settings: Settings) -> bool:
    exclude = settings.exclude
    return exclude is not None and (bool(exclude.match_path(path)) or _is_directory_ignored([exclude], path.parent))


def make_absolute(path: Path) -> Path:
    """Return `path` as an absolute path without `..`. Symlinks are not resolved."""
    return Path(os.path.abspath(path))


def _walk_directory(
    directory: Path, ignores: Sequence[IgnorePatterns], get_settings: SettingsProvider, root: Path
) -> Iterator[Path]:
    """`root` is the directory that the user named."""
    absolute_directory = make_absolute(directory)
    if os.path.exists(directory / ".git"):  # the patterns of an enclosing repository do not apply
        ignores = _read_repository_excludes(absolute_directory)
    ignores = [*_read_patterns(directory / ".gitignore", absolute_directory), *ignores]
    exclude = get_settings(absolute_directory).exclude
    excludes = [exclude] if exclude and not _is_directory_excluded(exclude, root) else []
    try:
        entries = sorted(os.scandir(directory), key=lambda entry: entry.name)
    except OSError:
        yield directory  # reading it as a file reports the error
        return
    for entry in entries:
        is_directory = entry.is_dir(follow_symlinks=False)
        if not (_may_contain_user_code(entry) if is_directory else _is_source_file(entry)):
            continue
        if any(is_ignored(stack, absolute_directory / entry.name, is_directory) for stack in (ignores, excludes)):
            continue
        path = directory / entry.name
        yield from _walk_directory(path, ignores, get_settings, root) if is_directory else [path]


def _is_source_file(entry: os.DirEntry[str]) -> bool:
    return entry.name.lower().endswith(_SUFFIXES) and os.path.isfile(entry)


def _may_contain_user_code(directory: os.DirEntry[str]) -> bool:
    if directory.name.startswith(".") or directory.name in _SKIPPED_DIRECTORY_NAMES:
        return False
    return not is_python_environment(directory.path)


def _is_directory_ignored(stack: Sequence[IgnorePatterns], directory: Path) -> bool:
    return any(is_ignored(stack, parent, is_directory=True) for parent in (directory, *directory.parents))


def _is_directory_excluded(exclude: IgnorePatterns, directory: Path) -> bool:
    """Whether `exclude` matches `directory` or an ancestor. `vendor/**` counts as matching `vendor`."""
    lines = tuple(line.removesuffix("**") if line.endswith("/**") else line for line in exclude.lines)
    return _is_directory_ignored([exclude._replace(lines=lines)], directory)


def _read_inherited_ignores(directory: Path) -> list[IgnorePatterns]:
    """The patterns from above `directory` in its repository, nearest first; none if they ignore `directory`."""
    root = find_repository_root(directory)
    if root is None:
        return []
    parents = (parent for parent in directory.parents if parent.is_relative_to(root))
    ignores = [patterns for parent in parents for patterns in _read_patterns(parent / ".gitignore", parent)]
    ignores += _read_repository_excludes(root)
    return [] if _is_directory_ignored(ignores, directory) else ignores


def _read_repository_excludes(root: Path) -> list[IgnorePatterns]:
    """In a linked work tree or a submodule, `.git` is a file that names the git directory."""
    git_directory = root / (read_optional_text(root / ".git").removeprefix("gitdir:").strip() or ".git")
    common_directory = git_directory / read_optional_text(git_directory / "commondir").strip()
    return _read_patterns(common_directory / "info" / "exclude", root)


def _read_patterns(path: Path, directory: Path) -> list[IgnorePatterns]:
    text = read_optional_text(path)
    return [IgnorePatterns(directory, tuple(line.removesuffix("\r") for line in text.split("\n")))] if text else []
