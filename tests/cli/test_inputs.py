"""The files and settings that a command selects, and its errors for invalid settings."""

import pytest

from tests.samples import IMPORT, INVALID, make_function, make_notebook

CONCISE = ("check", "--output-format", "concise", "--tvm-version", "0.27")
IPYTHON_CELLS = [
    "%time for i in range(3): print(i)",
    "if True:\n    %time for i in range(3): print(i)\n    x = 1",
    "%time !ls",
    "%time files = !ls",
    "%time %pwd",
    "%%timeit -n 10\nx = 1",
    "%%capture --no-stderr output\nx = 1",
    "  >>> x = 1\n  y = 2",
    "%time cd ..\nx = 1",
    "%time --no-raise-error with open('f') as f: f.read()",
    "cd ..",
    "cd ~",
    "mkdir build",
    "ls -la | head\n\n",
    "rm -rf build/*",
    "pip install 'apache-tvm>=0.27'",
    "uv pip install a==1",
    "env A=1",
    "matplotlib inline",
    "    x = 1\n    if x:\n        y = 2\n",
    "\n\tx = 1\r\n\t!ls\r\n",
    "  x = 1\ny = 2",
    "    # comment\nif True:\n    x = 1",
    ">>> x = 1\n>>> if x:\n...     y = (2,\n...          3)\n...\n>>> !ls",
    "x = 1\n>>> y = 2",
    "  >>> x = '''\n  ... a\n  ... '''",
    'def f():\n    """\n    >>> f()\n    """\n    ...',
    "In [1]: if True:\n   ...:     x = 1\n   ...:",
    "a, *b = !ls",
    "d = {}\nd['a'] = !ls (",
    "x: list = %sx ls",
    "d = {}\nd[0]?\nd.keys??\n?d\n%%time?\nd.*e*?\n",
    "/print 1 2\n,print a b\n;print a b\n!!ls",
    "%%time\n    x = 1\n    y = 2",
    "%%capture\n%%bash\necho (",
    "%%time\ncd ..",
    "  %%bash\n  echo (",
    "%%!\necho (",
    "import asyncio\nawait asyncio.sleep(0)\nasync with asyncio.timeout(1): pass",
]


@pytest.mark.parametrize("cell", IPYTHON_CELLS)
def test_ipython_syntax_is_accepted(cli, cell):
    out = cli(*CONCISE, files={"n.ipynb": make_notebook(IMPORT, cell, make_function())}).out
    assert out.startswith("n.ipynb:cell 3:3:18: error[name-undefined]") and out.count("\n") == 1


@pytest.mark.parametrize("prefix", ["    ", "\t", ">>> ", "In [12]: "])
def test_code_after_a_prefix_is_checked(cli, prefix):
    cell = "".join(prefix + line for line in INVALID.splitlines(keepends=True))
    out = cli(*CONCISE, files={"n.ipynb": make_notebook(cell)}).out
    assert out.startswith(f"n.ipynb:cell 1:4:{18 + len(prefix)}: error[name-undefined]") and out.count("\n") == 1


@pytest.mark.parametrize("cell", ["run a.py", "%%capture missing\npass", "%%bash --out missing\nls"])
def test_magics_that_bind_names(cli, cell):
    assert cli(*CONCISE, files={"n.ipynb": make_notebook(IMPORT, cell, make_function())})[:2] == (0, "")


@pytest.mark.parametrize("cell", ["%time for i in", "    x = (", ">>> def f(:", "makedir build", "x = 1\n  y = 2"])
def test_syntax_errors_in_cells_are_reported(cli, cell):
    assert (
        "error[syntax" in cli(*CONCISE, files={"n.ipynb": make_notebook(IMPORT, make_function(operand="x"), cell)}).out
    )


def test_suffixes_are_case_insensitive(cli):
    out = cli(*CONCISE, files={"LESSON.IPYNB": make_notebook(INVALID), "MODEL.PY": INVALID}).out
    assert [line.partition(": ")[0] for line in out.splitlines()] == ["LESSON.IPYNB:cell 1:4:18", "MODEL.PY:4:18"]


@pytest.mark.parametrize("command", [["check"], ["migrate", "--from", "0.19", "--to", "0.27"]])
def test_run_without_files_warns(cli, command):
    status, _, err = cli(*command, "src", files={"src/notes.txt": ""})
    assert status == 0 and "warning: found no .py or .ipynb file in src" in err


@pytest.mark.parametrize(
    ("arguments", "project", "expected"),
    [
        (["--python", "nonesuch"], "", "command line: python: no interpreter or environment exists at "),
        ([], '[tool.ir-lsp]\npython = "env/bin/python"', "pyproject.toml: python: no interpreter"),
        (["--tvm-version", "0.72"], "", '"0.72" is not a known TVM release; this ir-lsp covers 0.19 to '),
        (["--tvm-version", "0.2"], "", '"0.2" is not a known TVM release'),
        (["--exclude", "[a"], "", "exclude: invalid pattern '[a'"),
        ([], "[tool.ir_lsp]", "unknown table [tool.ir_lsp]; did you mean [tool.ir-lsp]?"),
        ([], "[tool.ir-lsp]\n[tool.IRLSP]", "unknown table [tool.IRLSP]"),
        ([], "[tools.ir-lsp]", "unknown table [tools.ir-lsp]"),
        ([], "[ir-lsp]", "unknown table [ir-lsp]"),
        ([], '[tool.ir-lsp]\ndefault-python = "a"', '"default-python" is set only by editors'),
        ([], "[tool.ir-lsp]".encode("utf-16"), "pyproject.toml: TOML must be encoded in UTF-8"),
    ],
)
def test_invalid_setting_is_named(cli, arguments, project, expected):
    status, out, err = cli("check", *arguments, files={"a.py": INVALID, "pyproject.toml": project})
    assert (status, out) == (2, "") and expected in err


@pytest.mark.parametrize("has_git_directory", [True, False])
def test_github_paths_are_relative_to_the_repository(cli, tmp_path, monkeypatch, has_git_directory):
    (tmp_path / "src").mkdir()
    if has_git_directory:
        (tmp_path / ".git").mkdir()
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path.parent if has_git_directory else tmp_path))
    monkeypatch.chdir("src")
    files = dict.fromkeys(["a.py", "../b.py", str(tmp_path / "src/c.py")], INVALID)
    out = cli("check", "--output-format", "github", *files, files=files).out
    paths = [line.removeprefix("::error file=").partition(",")[0] for line in out.splitlines()]
    assert paths == ["src/a.py", "b.py", "src/c.py"]
