"""The settings, and how each is read from pyproject.toml, an editor or a flag."""

import os
import re
from collections.abc import Callable, Mapping
from enum import Enum
from pathlib import Path
from typing import Any, NamedTuple
lazy import shutil

from ir_lsp.diagnostics.diagnostic import quote_string
from ir_lsp.diagnostics.formatting import find_closest_name, format_list
from ir_lsp.diagnostics.message import RenderLevel
from ir_lsp.diagnostics.registry import load_rule_docs, matches_selector
from ir_lsp.diagnostics.rule import Severity
from ir_lsp.libraries.release import VersionRange, format_version
from ir_lsp.libraries.tvm.library import TVM
from ir_lsp.libraries.tvm.versions import parse_release
from ir_lsp.workspace.gitignore import IgnorePatterns, compile_pattern

COMMAND_LINE = "command line"
EDITOR_SETTINGS = "editor settings"
_VERSION_SOURCES = {COMMAND_LINE: "--tvm-version", EDITOR_SETTINGS: "the editor's settings"}
_FIRST_TVMSCRIPT_VERSION = (0, 8)
_LAST_PLAUSIBLE_VERSION = (
    TVM.table.newest[0],
    TVM.table.newest[1] + 4,
)  # a later one is more likely a typo than a new release


class Settings(NamedTuple):
    tvm_version: VersionRange | None = None
    python: Path | None = None  # the interpreter whose environment is searched for TVM; it is never run
    default_python: Path | None = None  # the interpreter selected in the editor; `python` overrides it
    render_level: RenderLevel = RenderLevel.DETAIL
    copy_pragmas: tuple[str, ...] = ()
    select: tuple[str, ...] | None = None  # None: every code
    ignore: tuple[str, ...] = ()
    severities: tuple[tuple[str, Severity], ...] = ()  # the longest selector first
    exclude: IgnorePatterns | None = None
    hints: bool = True
    # The remaining fields are derived, and have no key.
    tvm_version_source: str = ""
    project_environment: Path | None = None


class PartialSettings(NamedTuple):
    """The fields of `Settings` that one source specifies, and a message for each of its invalid entries."""

    values: Mapping[str, Any] = {}
    problems: tuple[str, ...] = ()
    source: str = ""


def parse_settings(table: object, source: str, directory: Path) -> PartialSettings:
    """Parse `table`, whose keys are written `tvmVersion` or `tvm-version`. Null means unset.

    Paths are relative to `directory`. `source` names the table's origin in messages.
    """
    if not isinstance(table, dict):
        return PartialSettings({}, () if table is None else (f"{source}: expected a table of settings",))
    values, problems = {}, []
    for key, value in table.items():
        field = get_field_name(key)
        if field is None:
            problems.append(
                f"{source}: unknown setting {quote_string(key)}{_format_suggestion(key, _list_setting_keys(key))}"
            )
        elif value is not None:
            try:
                if (setting := _FIELD_PARSERS[field](value, directory)) is not None:
                    values[field] = setting
            except ValueError as error:
                problems.append(f"{source}: {key}: {error}")
    if "tvm_version" in values:
        values["tvm_version_source"] = _VERSION_SOURCES.get(source, f"tvm-version in {source}")
    return PartialSettings(values, tuple(problems), source)


def get_field_name(key: str) -> str | None:
    field = re.sub("-|(?<=[a-z])(?=[A-Z])", "_", key).lower()
    return field if field in _FIELD_PARSERS else None


def format_unknown_code(code: str) -> str:
    return f"unknown code {quote_string(code)}{_format_suggestion(code, list(load_rule_docs()))}"


def _list_setting_keys(example_key: str) -> list[str]:
    if example_key.islower():
        return [field.replace("_", "-") for field in _FIELD_PARSERS]
    return [re.sub("_(.)", lambda match: match[1].upper(), field) for field in _FIELD_PARSERS]


def _format_suggestion(word: str, candidates: list[str]) -> str:
    closest = find_closest_name(word, candidates)
    return f"; did you mean {quote_string(closest)}?" if closest else ""


def _make_value_error(expected: str, value: object) -> ValueError:
    return ValueError(f"expected {expected}, found {quote_string(value) if isinstance(value, str) else repr(value)}")


def _parse_string(value: object, expected: str = "a string") -> str:
    if not isinstance(value, str):
        raise _make_value_error(expected, value)
    return value


def _parse_string_list(value: object) -> tuple[str, ...]:
    if not isinstance(value, list):
        raise _make_value_error("a list of strings", value)
    return tuple(map(_parse_string, value))


def _parse_boolean(value: object) -> bool:
    if not isinstance(value, bool):
        raise _make_value_error("true or false", value)
    return value


def _parse_enum[Choice: Enum](value: object, choices: type[Choice]) -> Choice:
    try:
        return choices(value)
    except ValueError:
        raise _make_value_error(format_list((quote_string(choice.value) for choice in choices), "or"), value) from None


def _validate_selector(selector: str) -> str:
    if not any(matches_selector(selector, code) for code in load_rule_docs()):
        raise ValueError(format_unknown_code(selector))
    return selector


def _parse_severities(value: object) -> tuple[tuple[str, Severity], ...]:
    if value != [] and not isinstance(value, dict):  # Lua cannot tell an empty table from an empty list
        raise _make_value_error("a table from codes to severities", value)
    table = value if isinstance(value, dict) else {}
    return tuple(
        (_validate_selector(key), _parse_enum(table[key], Severity)) for key in sorted(table, key=len, reverse=True)
    )


def _parse_patterns(value: object, directory: Path) -> IgnorePatterns:
    patterns = IgnorePatterns(directory, _parse_string_list(value))
    for line in patterns.lines:
        compile_pattern(line)
    return patterns


def _parse_tvm_version(value: object) -> VersionRange:
    text = _parse_string(value, 'a string such as "0.27"')
    release = parse_release(text)
    if release.newest < _FIRST_TVMSCRIPT_VERSION or release.oldest > _LAST_PLAUSIBLE_VERSION:
        supported_range = f"{format_version(TVM.table.oldest)} to {format_version(TVM.table.newest)}"
        raise ValueError(f"{quote_string(text)} is not a known TVM release; this ir-lsp covers {supported_range}")
    return release


def _parse_python_path(value: object, directory: Path) -> Path | None:
    """Returns None for an empty string. A bare name that is not in `directory` is looked up on `PATH`."""
    text = _parse_string(value).replace("${workspaceFolder}", str(directory)).replace("${userHome}", "~")
    if not text:
        return None
    path = directory / os.path.expanduser(text)
    if not os.path.exists(path) and not os.path.dirname(text):
        return Path(os.path.abspath(shutil.which(text) or path))
    return Path(os.path.abspath(path))


_FIELD_PARSERS: dict[str, Callable[[object, Path], object]] = {
    "tvm_version": lambda value, _: _parse_tvm_version(value),
    "python": _parse_python_path,
    "default_python": _parse_python_path,
    "render_level": lambda value, _: _parse_enum(value, RenderLevel),
    "copy_pragmas": lambda value, _: _parse_string_list(value),
    "select": lambda value, _: tuple(map(_validate_selector, _parse_string_list(value))),
    "ignore": lambda value, _: tuple(map(_validate_selector, _parse_string_list(value))),
    "severities": lambda value, _: _parse_severities(value),
    "exclude": _parse_patterns,
    "hints": lambda value, _: _parse_boolean(value),
}
