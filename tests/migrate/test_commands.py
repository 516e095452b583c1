"""`migrate`, `check --fix` and `show`, run as subprocesses."""

import json
import subprocess

import pytest

from tests.executable import IR_LSP
from tests.ide.programs import GEMM
from tests.samples import make_notebook

OLD = """\
from tvm.script import tir as T
# été

@T.prim_func
def clear(A: T.Buffer((4,), "int32")):
    with T.block("b"):
        A[0] = 0
"""
NEW = OLD.replace("tir as", "tirx as").replace("T.block", "T.sblock").replace("func\n", "func(s_tir=True)\n")
MIGRATE = ("migrate", "--from", "0.19", "--to", "0.27")
FIX = ("check", "--tvm-version", "0.27", "--fix")
ENCODERS = {
    "plain": str.encode,
    "BOM and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "coding line and tabs": lambda text: ("# coding: latin-1\n" + text.replace("    ", "\t")).encode("latin-1"),
    "no last newline": lambda text: text.rstrip().encode(),
}


def run_cli(*arguments, cwd):
    return subprocess.run([IR_LSP, *arguments], cwd=cwd, capture_output=True, text=True)


@pytest.mark.parametrize("encode", ENCODERS.values(), ids=ENCODERS)
def test_migrate_preserves_unedited_bytes(tmp_path, encode):
    path = tmp_path / "a.py"
    path.write_bytes(encode(OLD))
    path.chmod(0o754)
    (tmp_path / "link.py").symlink_to(path)
    assert run_cli(*MIGRATE, "link.py", cwd=tmp_path).returncode == 0
    assert path.read_bytes() == encode(NEW)
    assert path.stat().st_mode & 0o777 == 0o754
    assert sorted(entry.name for entry in tmp_path.iterdir()) == ["a.py", "link.py"]


def test_migrate_changes_only_the_lines_of_a_notebook(tmp_path):
    imports, _, function = OLD.partition("\n")
    before = json.dumps(json.loads(make_notebook("# T.block", f"%pip install x\n{imports}", "\n" + function)), indent=1)
    (tmp_path / "a.ipynb").write_text(before)
    assert run_cli(*MIGRATE, "a.ipynb", cwd=tmp_path).returncode == 0
    expected = (
        before.replace("tir as", "tirx as").replace("T.block(", "T.sblock(").replace("func\\n", "func(s_tir=True)\\n")
    )
    assert (tmp_path / "a.ipynb").read_text() == expected


def test_diff_writes_nothing_and_manual_actions_exit_1(tmp_path):
    text = OLD + "    T.prefetch(A, [])\n"
    (tmp_path / "a.py").write_text(text)
    result = run_cli(*MIGRATE, "--diff", cwd=tmp_path)
    assert '-    with T.block("b"):\n+    with T.sblock("b"):\n' in result.stdout
    assert "a.py:8: prefetch was removed in 0.21" in result.stderr
    assert (result.returncode, (tmp_path / "a.py").read_text()) == (1, text)


@pytest.mark.parametrize("releases", [("0.27", "0.19"), ("0.9", "0.27"), ("new", "0.27")])
def test_migrate_rejects_unsupported_versions(tmp_path, releases):
    assert run_cli("migrate", "--from", releases[0], "--to", releases[1], cwd=tmp_path).returncode == 2


def test_fix_applies_only_safe_fixes(tmp_path):
    partly_migrated = OLD.replace("tir as", "tirx as")
    files = {"partial.py": partly_migrated, "old.py": OLD, "typo.py": NEW.replace("A[0]", "a[0]")}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert "+@T.prim_func(s_tir=True)" in run_cli(*FIX, "--diff", cwd=tmp_path).stdout
    assert (tmp_path / "partial.py").read_text() == partly_migrated
    assert run_cli(*FIX, cwd=tmp_path).returncode == 1
    assert {name: (tmp_path / name).read_text() for name in files} == files | {"partial.py": NEW}


def test_show(tmp_path):
    (tmp_path / "a.py").write_text(GEMM)
    step, no_step, invalid = (run_cli("show", location, cwd=tmp_path) for location in ("a.py:38", "a.py:4", "a.py"))
    assert "for i_0, i_1, j, k in T.grid(8, 8, 16, 32):" in step.stdout
    assert (step.returncode, no_step.returncode, invalid.returncode) == (0, 1, 2)


@pytest.mark.parametrize(
    "statement",
    ["v = A[1]; A[0] = v", 'B = T.alloc_buffer((1,), "int32")', 'A[0] = T.Cast("int32", T.round(T.float32(A[1])))'],
)
def test_fix_does_not_rename_in_a_file_with_semantic_changes(tmp_path, statement):
    text = OLD.replace("tir as", "tirx as") + f"        {statement}\n"
    (tmp_path / "a.py").write_text(text)
    assert (run_cli(*FIX, cwd=tmp_path).returncode, (tmp_path / "a.py").read_text()) == (1, text)


def test_migrate_converts_or_lists_cells_that_are_not_run_as_python(tmp_path):
    cells = [f"%%writefile kernel.py\n{OLD}", f"%%bash\npython <<END\n{OLD}END", "%%writefile notes.txt\nT.block"]
    path = tmp_path / "a.ipynb"
    path.write_text(make_notebook(*cells))
    result = run_cli(*MIGRATE, cwd=tmp_path)
    sources = ["".join(cell["source"]) for cell in json.loads(path.read_text())["cells"] if cell["cell_type"] == "code"]
    assert sources[-2:] == cells[1:]
    assert sources[0] == f"%%writefile kernel.py\n{NEW}"
    assert (result.returncode, result.stdout.count("%%bash cell uses TVM")) == (1, 1)


def test_migrate_reports_outdated_names_in_statement_magics(tmp_path):
    outdated_cells = [
        "%timeit tvm.nd.array([1])",
        "%timeit -n 10 -r3 -q tvm.tir.Schedule(module)",
        "timing = %timeit -o tvm.nd.array([1]).asnumpy()",
        "if True: pass\nfor i in range(2):\n    %timeit for j in range(i): tvm.nd.array([j])\n    pass",
        "  >>> %prun -r tvm.nd.array([1])",
        "%%timeit a = tvm.nd.array([1])\nprint(a)",
        "timeit tvm.nd.array([1])",
    ]
    other_cells = ["%timeit tvm.cpu()", "%timeit (", "print('%timeit tvm.nd.array([1])')", "!time tvm.nd.array"]
    text = make_notebook("import tvm", *outdated_cells, *other_cells)
    (tmp_path / "a.ipynb").write_text(text)
    result = run_cli(*MIGRATE, cwd=tmp_path)
    locations = [line.partition(": this %")[0].removeprefix("a.ipynb:cell ") for line in result.stdout.splitlines()]
    assert locations == ["2:1", "3:1", "4:1", "5:3", "6:1", "7:1", "8:1"]
    assert "7 locations require manual migration" in result.stderr
    assert (result.returncode, (tmp_path / "a.ipynb").read_text()) == (1, text)
