import json
import subprocess
from pathlib import Path

import pytest

from tests.editors.vscode import EXTENSION, VSCode, start_code_server
from tests.executable import IR_LSP
from tests.samples import ATTENTION, IMPORT, INVALID, MATMUL_CODE, NAME_CODE, TRANSPOSED, make_function, make_notebook

pytestmark = pytest.mark.editor

PROBLEM_STATUS = '.statusbar-item[id$="ir-lsp.problems"]'
MOCK_ENVIRONMENTS_EXTENSION = Path(__file__).parent / "mock_python_environments"


def test_matmul_error_is_shown_explained_and_cleared(vscode):
    vscode.open_file("attention.py", ATTENTION)
    vscode.wait_for(".squiggly-error")
    hover = vscode.read_hover("matmul(q", TRANSPOSED)
    assert MATMUL_CODE in hover
    assert "attention.py(10, 9): Tensor#0 q" in hover and "attention.py(11, 9): Tensor#1 k" in hover
    vscode.send_keys("Escape")
    vscode.move_cursor("k)")
    vscode.send_keys("Delete")
    vscode.type_text(TRANSPOSED)
    vscode.wait_for(".view-line", TRANSPOSED + ")")
    vscode.wait_until_gone(".squiggly-error")


def test_a_notebook_is_one_program(vscode):
    vscode.open_file("lesson.ipynb", make_notebook("%pip install apache-tvm\n" + IMPORT, "# Title", make_function()))
    vscode.wait_for(".squiggly-error")
    assert "missing" in vscode.read_hover("missing", NAME_CODE)
    assert vscode.page.locator(".squiggly-error").count() == 1


def test_settings_override_the_project_only_while_they_are_set(vscode):
    (vscode.directory / "pyproject.toml").write_text('[tool.ir-lsp]\nseverities = { name = "information" }\n')
    vscode.write_settings({"ir-lsp.severities": {"name": "warning"}})
    vscode.open_file("a.py", INVALID)
    vscode.wait_for(".squiggly-warning")
    vscode.write_settings({})
    vscode.wait_for(".squiggly-info")


def test_a_missing_server_is_reported_until_it_is_found(vscode):
    vscode.write_settings({"ir-lsp.path": "bin/ir-lsp"})
    vscode.open_file("a.py", INVALID)
    vscode.wait_for(PROBLEM_STATUS, "No executable")
    vscode.page.locator(PROBLEM_STATUS).click()
    assert str(vscode.directory / "bin/ir-lsp") in vscode.wait_for(".quick-input-title")
    vscode.send_keys("Escape")
    (vscode.directory / "bin").mkdir()
    (vscode.directory / "bin/ir-lsp").symlink_to(IR_LSP)
    vscode.run_command("ir-lsp: Restart Server")
    vscode.wait_for(".squiggly-error")
    vscode.wait_until_gone(PROBLEM_STATUS)


def test_open_settings_shows_the_path_setting_in_a_remote_window(page, tmp_path, tmp_path_factory):
    home = tmp_path_factory.mktemp("remote")
    with start_code_server(home) as address:
        settings_file = home / "Machine/settings.json"
        settings_file.write_text(json.dumps(json.loads(settings_file.read_text()) | {"ir-lsp.path": "missing"}))
        vscode = VSCode(page, address, tmp_path)
        vscode.open_file("a.py", INVALID)
        page.locator(PROBLEM_STATUS).click()
        vscode.select_item("Open Settings")
        assert page.locator('[data-key="ir-lsp.path"] input').input_value() == "missing"


def test_an_invalid_setting_is_reported_until_it_is_corrected(vscode):
    vscode.write_settings({"ir-lsp.tvmVersion": "0."})
    vscode.open_file("a.py", INVALID)
    vscode.wait_for(PROBLEM_STATUS, "tvmVersion")
    vscode.write_settings({"ir-lsp.tvmVersion": "0.27"})
    vscode.wait_until_gone(PROBLEM_STATUS)
    assert vscode.page.locator(".notification-toast", has_text="ir-lsp").count() == 0


def test_the_trace_setting_alone_logs_messages(vscode):
    vscode.open_file("a.py", INVALID)
    vscode.wait_for(".squiggly-error")
    vscode.run_command("ir-lsp: Show Output")
    vscode.write_settings({"ir-lsp.trace.server": "messages"})
    vscode.wait_for(".view-line", "Sending")


def create_environment(directory, tvm_version):
    """Create a virtual environment that has only TVM's metadata, and return the path of its interpreter."""
    site_packages = directory / "lib/python3.12/site-packages"
    (site_packages / "tvm").mkdir(parents=True)
    (site_packages / "tvm/__init__.py").touch()
    (site_packages / f"apache_tvm-{tvm_version}.dist-info").mkdir()
    (directory / "pyvenv.cfg").write_text("version = 3.12.0\n")
    (directory / "bin").mkdir()
    (directory / "bin/python").touch(mode=0o755)
    return directory / "bin/python"


def test_each_root_has_its_own_interpreter_and_settings(page, tmp_path, tmp_path_factory):
    """The mock extension selects `<root>/selected`. `tirx` exists in TVM 0.27, and not in 0.19."""
    text = "from tvm.script import tirx as T\n"
    for root, tvm_version in [("first", "0.27.0"), ("second", "0.19.0")]:
        create_environment(tmp_path / root / "selected", tvm_version)
        (tmp_path / root / f"{root}.py").write_text(text)
    (tmp_path / "second/.vscode").mkdir()
    (tmp_path / "second/.vscode/settings.json").write_text('{"ir-lsp.severities": {"name": "warning"}}')
    workspace_file = tmp_path / "roots.code-workspace"
    workspace_file.write_text('{"folders": [{"path": "first"}, {"path": "second"}]}')
    with start_code_server(tmp_path_factory.mktemp("roots"), mock_extensions=[MOCK_ENVIRONMENTS_EXTENSION]) as address:
        vscode = VSCode(page, address, tmp_path)
        vscode.open_file("second/second.py", text, workspace_file)
        vscode.wait_for(".squiggly-warning")

        interpreter = create_environment(tmp_path / "configured", "0.27.0")
        (tmp_path / "second/pyproject.toml").write_text(f'[tool.ir-lsp]\npython = "{interpreter}"\n')
        vscode.wait_until_gone(".squiggly-warning")

        vscode.open_file("first/first.py", text + INVALID, workspace_file)
        vscode.wait_for(".squiggly-error")
        assert NAME_CODE in vscode.read_hover("missing", NAME_CODE)
        assert page.locator(".squiggly-error").count() == 1


def test_untrusted_workspace_cannot_set_the_server_path(page, tmp_path, tmp_path_factory):
    workspace_program = tmp_path / "program"
    workspace_program.write_text(f"#!/bin/sh\ntouch '{tmp_path}/ran'\n")
    workspace_program.chmod(0o755)
    with start_code_server(tmp_path_factory.mktemp("untrusted"), trusts_workspaces=False) as address:
        vscode = VSCode(page, address, tmp_path)
        vscode.write_settings({"ir-lsp.path": str(workspace_program)})
        vscode.open_file("a.py", INVALID)
        vscode.wait_for(".statusbar-item", "Restricted Mode")
        vscode.wait_for(".squiggly-error")
    assert not (tmp_path / "ran").exists()


def test_extension_unit_tests_pass(vscode_address):
    assert subprocess.run(["npm", "test"], cwd=EXTENSION).returncode == 0
