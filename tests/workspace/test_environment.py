"""The search for the installed TVM."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from ir_lsp.workspace.configuration import create_analysis_options, resolve_configuration
from ir_lsp.workspace.settings import EDITOR_SETTINGS, parse_settings
from tests.executable import IR_LSP
from tests.libraries.support import make_release

SITE = "lib/python3.11/site-packages"


@pytest.fixture(autouse=True)
def isolate_environment(tmp_path, monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV", "PYTHONPATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "tool"))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "tool/bin/python"))
    monkeypatch.setattr("site.USER_BASE", str(tmp_path / ".local"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".git").mkdir()


def write_file(name, text=""):
    path = Path(name).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def create_environment(name, minor=None, config="", site=SITE):
    """Create an environment with TVM 0.`minor`, whose interpreter creates the file `executed` if it is run."""
    write_file(f"{name}/bin/python3", f"#!/bin/sh\n: > {Path.cwd()}/executed\n").chmod(0o755)
    if minor:
        write_file(f"{name}/{site}/apache_tvm-0.{minor}.0.dist-info/METADATA")
    if config:
        write_file(f"{name}/pyvenv.cfg", config)
    return Path(name).absolute()


def get_options(directory=".", **settings):
    configuration = resolve_configuration(
        Path(directory).absolute(), parse_settings(settings, EDITOR_SETTINGS, Path.cwd())
    )
    assert configuration.problems == ()
    return create_analysis_options(configuration.settings)


@pytest.mark.parametrize(
    ("distributions", "expected"),
    [
        (["apache_tvm-0.27.0.post1.dist-info", "apache_tvm_ffi-0.1.16.dist-info"], make_release(27)),
        (["tvm-0.19.0-py3.11.egg-info"], make_release(19)),
        (["tvm-0.21.dev5+g1234.dist-info"], make_release(20, 21)),
        (["tlcpack_nightly_cu118-0.15.dev118.dist-info"], make_release(14, 15)),
        (["mlc_ai_cpu-0.19.0.dist-info"], make_release(19)),
        (["mlc_ai_nightly_cpu-0.26.dev61.dist-info"], make_release(25, 26)),
        (["mlc_ai_nightly_cpu-0.20.dev700.dist-info"], None),
        (["apache_tvm_ffi-0.1.16.dist-info", "tvm_ffi"], None),
        (["tvm-1.0.0.dist-info"], None),
        (["tvm-0.x.dist-info"], None),
        (["apache_tvm-0.27.0.dist-info", "tvm-0.19.0.dist-info"], None),
    ],
)
def test_distribution_names(distributions, expected):
    for name in distributions:
        write_file(f"env/{SITE}/{name}/METADATA")
    assert get_options(python="env").release == expected


def test_directory_layouts():
    create_environment("windows", 26, site="Lib/site-packages")
    for name in ("windows/Scripts/python.exe", "windows/python.exe"):
        assert get_options(python=str(write_file(name))).release == make_release(26)
    create_environment("usr", 25)
    create_environment("usr", 27, site="local/lib/python3.13/dist-packages")
    Path("link").symlink_to(write_file("usr/bin/python3.13"))
    assert get_options(python="link").release == make_release(27)
    write_file(".local/lib/python3.13/site-packages/tvm-0.19.0.dist-info/METADATA")
    assert get_options(python="link").release == make_release(19)


def test_search_order(monkeypatch):
    assert get_options()[:3] == (None, (), "")
    tool = create_environment("tool", 19)
    assert get_options().release == make_release(19)
    monkeypatch.setenv("CONDA_PREFIX", str(create_environment("conda", 20)))
    assert get_options().release == make_release(20)
    monkeypatch.setenv("PATH", str(create_environment("on_path", 21) / "bin"))
    assert get_options().release == make_release(21)
    Path(tool, SITE).rename(tool / "removed")
    monkeypatch.setenv("PATH", str(tool / "bin"), prepend=os.pathsep)
    assert get_options().release == make_release(21)
    create_environment(".venv", 22, "home = /nonexistent")
    assert get_options().release == make_release(20)
    monkeypatch.setenv("CONDA_DEFAULT_ENV", "base")
    assert get_options("src/models").release_source == "apache-tvm 0.22.0 in .venv"
    monkeypatch.setenv("VIRTUAL_ENV", str(create_environment("active", 23)))
    assert get_options(python="", defaultPython="deleted/bin/python").release == make_release(23)
    editor_python = str(create_environment("selected", 24) / "bin/python3")
    assert get_options(defaultPython=editor_python).release == make_release(24)
    create_environment("configured", 25)
    write_file("pyproject.toml", '[tool.ir-lsp]\npython = "configured"')
    assert get_options(python="", defaultPython=editor_python).release == make_release(25)
    assert get_options(python="active").release == make_release(23)
    assert not Path("executed").exists()


def test_active_virtual_environment_hides_conda(monkeypatch):
    conda = create_environment("tool", 26)
    monkeypatch.setenv("CONDA_PREFIX", str(conda))
    monkeypatch.setenv("PATH", str(conda / "bin"))
    monkeypatch.setenv("VIRTUAL_ENV", str(create_environment("active")))
    assert get_options().release is None


@pytest.mark.parametrize(("flag", "expected"), [("true", make_release(26)), ("false", None)])
def test_system_site_packages(flag, expected):
    base = create_environment("base", 26)
    create_environment("base", 19, site="lib/python3.10/site-packages")
    create_environment(".venv", config=f"home = {base}/bin\ninclude-system-site-packages = {flag}\nversion = 3.11.7")
    Path(".venv/bin/python").symlink_to(base / "bin/python3")
    assert get_options().release == get_options(python=".venv/bin/python").release == expected


@pytest.mark.parametrize("link_name", ["tvm.egg-link", "easy-install.pth"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("tvm.egg-info/PKG-INFO", "Metadata-Version: 2.1\nVersion: 0.19.0\n"),
        ("tvm/_ffi/libinfo.py", '__version__ = "0.19.0"\n'),
        ("tvm/_version.py", "__version__ = version = '0.19.0'\n"),
    ],
)
def test_editable_install(link_name, name, text):
    write_file(f"checkout/{name}", text)
    write_file(f"env/{SITE}/{link_name}", f"import os\n{Path('checkout').absolute()}\n")
    assert get_options(python="env")[:3] == (make_release(19), (), "tvm 0.19.0 in env")


def test_checkout_on_pythonpath(monkeypatch):
    write_file("checkout/tvm/libinfo.py", '__version__ = "0.22.0"\n')
    create_environment(".venv", 27, "home = /nonexistent")
    monkeypatch.setenv("PYTHONPATH", str(Path("checkout").absolute()) + os.pathsep)
    assert (get_options().release, get_options(python=".venv").release) == (make_release(22), make_release(27))


@pytest.mark.parametrize("python", ["python3", "~/env", "${userHome}/env", "${workspaceFolder}/env/bin/python3", "env"])
def test_python_setting_accepts_each_path_form(monkeypatch, python):
    monkeypatch.setenv("PATH", str(create_environment("env", 26) / "bin"))
    assert get_options(python=python).release == make_release(26)


def test_source_of_a_configured_release():
    write_file("models/pyproject.toml", '[tool.ir-lsp]\ntvm-version = "0.19"\npython = "absent"')
    assert get_options("models").release_source == f"tvm-version in models{os.sep}pyproject.toml"
    assert get_options("models", tvmVersion="0.27").release_source == "the editor's settings"


def test_command_uses_the_project_environment():
    write_file("a.py", "from tvm.script import tir as T\n@T.prim_func\ndef f():\n    T.evaluate(0)\n")
    assert subprocess.run([IR_LSP, "check", "--tvm-version", "0.19"]).returncode == 0
    create_environment(".venv", 27, "home = /nonexistent")
    assert subprocess.run([IR_LSP, "check"]).returncode == 1
    assert not Path("executed").exists()
