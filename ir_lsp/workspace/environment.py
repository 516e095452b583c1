"""Finds the installed TVM by reading package metadata. Nothing is imported or run."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ir_lsp.libraries.release import VersionRange
from ir_lsp.libraries.tvm.versions import parse_release
from ir_lsp.workspace.interpreters import Environment, list_import_directories
from ir_lsp.workspace.paths import format_path, list_directory, read_optional_text

_DISTRIBUTION_PREFIXES = ("tvm", "apache_tvm", "tlcpack", "mlc_ai")
_METADATA_NAME = (
    r"(tvm|apache_tvm(?:_cu\d+)?|tlcpack\w*|mlc_ai\w*)(?:-(0\.[^-]+)(?:-py[^/]*)?)?\.(?:dist-info|egg-info|egg)"
)
_VERSION_FILES = ("_version.py", "libinfo.py", "_ffi/libinfo.py")
_LAST_FROZEN_MLC_VERSION = (0, 20)  # MLC's nightly builds kept this number while their code followed later releases


class Installation(NamedTuple):
    release: VersionRange
    description: str  # such as "apache-tvm 0.27.0.post1 in .venv"


def find_installed_tvm(environments: Sequence[Environment], searches_pythonpath: bool) -> Installation | None:
    """Return the first TVM in `environments`, or None if its version is unknown or ambiguous in its directory."""
    for directory, location in _list_search_directories(environments, searches_pythonpath):
        if distributions := list(_read_distributions(directory)) or list(_read_source_version(directory / "tvm")):
            release, *others = (_parse_distribution_release(*distribution) for distribution in distributions)
            if release is None or any(other != release for other in others):
                return None
            name, version = distributions[0]
            return Installation(release, f"{name.replace('_', '-')} {version} in {format_path(location)}")
    return None


def _list_search_directories(
    environments: Sequence[Environment], searches_pythonpath: bool
) -> Iterator[tuple[Path, Path]]:
    """Yields each directory with the location to report for it."""
    if searches_pythonpath:
        entries = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
        yield from ((Path(entry), Path(entry)) for entry in entries)
    for environment in environments:
        yield from ((directory, environment.prefix) for directory in list_import_directories(environment))


def _read_distributions(directory: Path) -> Iterator[tuple[str, str]]:
    """Yields names and versions. The `.egg-info` of an editable install has its version only in `PKG-INFO`."""
    for name in list_directory(directory):
        if name.lower().startswith(_DISTRIBUTION_PREFIXES) and (match := re.fullmatch(_METADATA_NAME, name.lower())):
            if match[2]:
                yield match[1], match[2]
            elif field := re.search(r"^Version: (0\.\S+)", read_optional_text(directory / name / "PKG-INFO"), re.M):
                yield match[1], field[1]


def _read_source_version(package: Path) -> Iterator[tuple[str, str]]:
    """Yield the name and version in the source of `package`, for a checkout or a distribution with an unknown name."""
    for name in _VERSION_FILES if os.path.isdir(package) else ():
        if match := re.search(r"""__version__ = (?:version = )?["'](0\.[\w.+]+)""", read_optional_text(package / name)):
            yield "tvm", match[1]
            return


def _parse_distribution_release(name: str, version: str) -> VersionRange | None:
    try:
        release = parse_release(version)
    except ValueError:
        return None
    is_frozen = name.startswith("mlc_ai") and ".dev" in version and release.newest <= _LAST_FROZEN_MLC_VERSION
    return None if is_frozen else release
