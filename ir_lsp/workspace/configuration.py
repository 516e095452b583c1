"""Resolves the settings of a directory from its pyproject.toml and the overrides."""

import os
import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
lazy import tomllib

from ir_lsp.analysis.options import AnalysisOptions
from ir_lsp.workspace.environment import find_installed_tvm
from ir_lsp.workspace.interpreters import find_project_environment, list_default_environments, locate_environment
from ir_lsp.workspace.paths import format_path
from ir_lsp.workspace.settings import PartialSettings, Settings, parse_settings

SECTION = "ir-lsp"
_SECTION_NAME_VARIANTS = r"(?i)ir[-_]?lsp"


class Configuration(NamedTuple):
    settings: Settings
    problems: tuple[str, ...]  # one message for each invalid key or value, which is ignored


def resolve_configuration(directory: Path | None, overrides: PartialSettings) -> Configuration:
    """Return the settings of `directory` with `overrides` applied.

    This runs on every edit, so a pyproject.toml is parsed again only when its modification time or size changes.
    """
    project = _find_project_settings(directory) if directory else PartialSettings()
    settings = Settings(**{**project.values, **overrides.values})
    settings = settings._replace(project_environment=find_project_environment(directory) if directory else None)
    problems = project.problems + overrides.problems
    is_python_overridden = "python" in overrides.values
    # A shared pyproject.toml may name an environment that this machine lacks, which matters only if it is used.
    if settings.python and (is_python_overridden or not settings.tvm_version) and not os.path.exists(settings.python):
        source = (overrides if is_python_overridden else project).source
        problems += (f"{source}: python: no interpreter or environment exists at {settings.python}",)
        settings = settings._replace(python=None)
    return Configuration(settings, problems)


def create_analysis_options(settings: Settings) -> AnalysisOptions:
    if settings.tvm_version:
        return AnalysisOptions(settings.tvm_version, settings.copy_pragmas, settings.tvm_version_source)
    if settings.python:
        environments = [locate_environment(settings.python)]
    else:
        environments = list_default_environments(settings.default_python, settings.project_environment)
    release, source = find_installed_tvm(environments, searches_pythonpath=not settings.python) or (None, "")
    return AnalysisOptions(release, settings.copy_pragmas, source)


def _find_project_settings(directory: Path) -> PartialSettings:
    """Return the nearest `[tool.ir-lsp]` table in `directory` or its ancestors."""
    for parent in (directory, *directory.parents):
        path = os.path.join(parent, "pyproject.toml")
        if os.path.isfile(path) and (partial_settings := _read_pyproject(path)) is not None:
            return partial_settings
    return PartialSettings()


def _read_pyproject(path: str) -> PartialSettings | None:
    try:
        status = os.stat(path)
        return _parse_pyproject(path, status.st_mtime_ns, status.st_size)
    except (OSError, ValueError, RecursionError) as error:
        return PartialSettings({}, (f"{format_path(Path(path))}: {error}",))


@lru_cache(maxsize=256)
def _parse_pyproject(path: str, *cache_key: int) -> PartialSettings | None:
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except UnicodeError as error:
        raise ValueError(f"TOML must be encoded in UTF-8: {error}") from None
    if not re.search(_SECTION_NAME_VARIANTS, text):
        return None
    try:
        document, source = tomllib.loads(text), format_path(Path(path))
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"invalid TOML: {error}") from None
    tables = {name: [name] for name in document}
    for parent, table in document.items():
        if parent.lower() in ("tool", "tools") and isinstance(table, dict):
            tables |= {f"{parent}.{name}": [parent, name] for name in table}
    names = [name for name, keys in tables.items() if re.fullmatch(_SECTION_NAME_VARIANTS, keys[-1])]
    if not names:
        return None
    expected = f"tool.{SECTION}"
    partial_settings = (
        parse_settings(document["tool"][SECTION], source, Path(path).parent) if expected in names else PartialSettings()
    )
    problems = [f"{source}: unknown table [{name}]; did you mean [{expected}]?" for name in names if name != expected]
    if "default_python" in partial_settings.values:
        problems.append(f'{source}: "default-python" is set only by editors; did you mean "python"?')
    values = {field: value for field, value in partial_settings.values.items() if field != "default_python"}
    return PartialSettings(values, (*partial_settings.problems, *problems), source)
