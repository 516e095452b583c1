from pathlib import Path

import pytest

from ir_lsp.diagnostics.message import RenderLevel
from ir_lsp.libraries.release import VersionRange
from ir_lsp.workspace.configuration import resolve_configuration
from ir_lsp.workspace.settings import PartialSettings, parse_settings


def test_nearest_section_applies_and_overrides_take_precedence(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.ir-lsp]\ntvm-version = "0.19"\nhints = false\n', "utf-8-sig")
    inner = tmp_path / "package"
    inner.mkdir()
    (inner / "pyproject.toml").write_text('[project]\ndependencies = ["ir-lsp"]\n')
    editor = parse_settings({"hints": True, "renderLevel": "fast", "tvmVersion": None}, "editor", tmp_path)
    settings, problems = resolve_configuration(inner, editor)
    assert settings.tvm_version == VersionRange((0, 19), (0, 19))
    assert (settings.hints, settings.render_level, problems) == (True, RenderLevel.FAST, ())


def test_invalid_toml_is_reported(tmp_path):
    (tmp_path / "pyproject.toml").write_text("[tool.ir-lsp]\nhints =\n")
    (problem,) = resolve_configuration(tmp_path, PartialSettings()).problems
    assert "pyproject.toml" in problem and "line 2" in problem


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        ({"tvm-verison": "0.27"}, 'unknown setting "tvm-verison"; did you mean "tvm-version"?'),
        ({"renderLevl": "fast"}, 'unknown setting "renderLevl"; did you mean "renderLevel"?'),
        ({"tvmVersion": 0.2}, 'tvmVersion: expected a string such as "0.27", found 0.2'),
        ({"tvmVersion": "newest"}, "newest"),
        ({"render-level": "all"}, 'render-level: expected "detail", "fast" or "none", found "all"'),
        ({"ignore": "analysis"}, 'ignore: expected a list of strings, found "analysis"'),
        ({"select": ["analysis-file-to-large"]}, 'did you mean "analysis-file-too-large"?'),
        ({"severities": {"analysis": "fatal"}}, 'expected "error", "warning" or "information", found "fatal"'),
        ({"exclude": ["!"]}, "exclude: "),
        ({"hints": "no"}, 'hints: expected true or false, found "no"'),
    ],
)
def test_invalid_setting_is_reported_and_the_others_apply(table, problem):
    values, (message,), _ = parse_settings({**table, "copyPragmas": ["dma"]}, "here", Path("/"))
    assert message.startswith("here: ") and problem in message
    assert values == {"copy_pragmas": ("dma",)}
