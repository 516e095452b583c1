"""Nothing in the current directory is imported or loaded, by the command, its workers or the solver."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.cli.solver_kernels import generate_solver_kernels
from tests.executable import IR_LSP
from tests.samples import INVALID

ENVIRONMENTS = {
    "default": {},
    "PYTHONPATH with an empty entry": {"PYTHONPATH": "/nonexistent" + os.pathsep},
    "PYTHONPATH with the workspace": {"PYTHONPATH": "{workspace}"},
    "PYTHONPATH with ir-lsp": {"PYTHONPATH": f"{Path(__file__).parents[2]}{os.pathsep}."},
}


def write_shadow_modules(directory):
    """`re` is left out, since the launcher script that an installer generates may import it."""
    for name in {*sys.stdlib_module_names, "z3", "pygls", "attrs", "orjson"} - {"re", "encodings"}:
        (directory / f"{name}.py").write_text(f"open({str(directory / 'executed')!r}, 'a').write({name!r} + ' ')\n")


def run_command(command, directory, variables, stdin=""):
    environment = os.environ | {name: value.format(workspace=directory) for name, value in variables.items()}
    return subprocess.run(command, cwd=directory, env=environment, input=stdin, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("command", "variables"),
    [
        *(([IR_LSP, "check"], variables) for variables in ENVIRONMENTS.values()),
        ([sys.executable, "-E", IR_LSP, "check", "--fix"], {}),
        ([IR_LSP, "migrate", "--from", "0.26", "--to", "0.27"], {}),
    ],
    ids=[*ENVIRONMENTS, "-E as in pipx", "migrate"],
)
def test_workers_import_no_workspace_module(tmp_path, command, variables):
    write_shadow_modules(tmp_path)
    for index in range(4):
        (tmp_path / f"model{index}.py").write_text(INVALID + "#" * 60_000)
    result = run_command([*command, *(f"model{index}.py" for index in range(4))], tmp_path, variables)
    assert not (tmp_path / "executed").exists()
    assert "4 files" in result.stderr and "Traceback" not in result.stderr


def test_server_imports_no_workspace_module(tmp_path):
    write_shadow_modules(tmp_path)
    request = '{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"capabilities": {}}}'
    message = f"Content-Length: {len(request)}\r\n\r\n{request}"
    result = run_command([IR_LSP, "server"], tmp_path, {"PYTHONPATH": "."}, message)
    assert not (tmp_path / "executed").exists()
    assert '"capabilities"' in result.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="uses ELF library names")
@pytest.mark.parametrize("variable", ["PATH", "Z3_LIBRARY_PATH", "LD_LIBRARY_PATH"])
def test_solver_loads_no_workspace_library(tmp_path, variable):
    """The decoy is a valid library without z3's symbols, so loading it makes the solver fail."""
    import z3

    decoy = next(Path(sysconfig.get_config_var("DESTSHARED")).glob("*.so"))
    for name in ["libstdc++.so.6", *os.listdir(Path(z3.__file__).with_name("lib"))]:
        shutil.copy(decoy, tmp_path / name)
    (tmp_path / "kernel.py").write_text(generate_solver_kernels(1))
    variables = {variable: f":.:{os.environ.get(variable, '')}"}
    result = run_command([sys.executable, "-v", IR_LSP, "check", "kernel.py"], tmp_path, variables)
    assert "import 'z3.z3core'" in result.stderr
    assert "tir-out-of-bounds" in result.stdout and "internal-error" not in result.stdout
