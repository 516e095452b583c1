import json
import os
import subprocess
import sys

import pytest

from ir_lsp.workspace.file_reader import MAX_FILE_SIZE
from tests.executable import IR_LSP
from tests.samples import (
    ATTENTION,
    ATTENTION_FIXED,
    IMPORT,
    INVALID,
    MATMUL_CODE,
    NAME_CODE,
    VALID,
    make_function,
    make_notebook,
)

CONCISE = ("check", "--output-format", "concise")
JSON = ("check", "--output-format", "json")


def test_matmul_error_is_underlined_with_its_operands(cli):
    status, out, err = cli("check", "a.py", files={"a.py": ATTENTION})
    lines = out.splitlines()
    assert (status, err.splitlines()[0]) == (1, "Found 1 error in 1 file.")
    assert lines[0].startswith(f"error[{MATMUL_CODE}]: ") and lines[1] == "  --> a.py:14:18"
    assert [line[:2] for line in lines[2:8:2]] == ["10", "11", "14"]
    assert lines[3].startswith("   |         - Tensor#0 q: ") and lines[7] == "   |                  ^^^^^^^^^^^^^^"
    status, out, err = cli("check", "a.py", files={"a.py": ATTENTION_FIXED})
    assert (status, out, err.splitlines()[0]) == (0, "", "Found no faults in 1 file.")


def test_json_has_the_documented_fields(cli):
    (record,) = json.loads(cli(*JSON, files={"a.py": ATTENTION}).out)
    assert " ".join(record) == "path cell start end code severity message detail help related excerpts fix"
    assert (record["path"], record["code"], record["severity"]) == ("a.py", MATMUL_CODE, "error")
    assert (record["start"], record["end"]) == ({"line": 14, "column": 18}, {"line": 14, "column": 32})
    assert [location["start"]["line"] for location in record["related"]] == [10, 11]
    assert cli(*JSON, files={"a.py": VALID}).out == "[]\n"


def test_github_annotations(cli):
    out = cli("check", "--output-format", "github", files={"a.py": INVALID}).out
    assert out.startswith(f"::error file=a.py,line=4,endLine=4,col=18,endColumn=25,title={NAME_CODE}::")


@pytest.mark.parametrize("output_format", ["full", "concise", "json", "github"])
def test_file_names_and_source_are_escaped(cli, output_format):
    name = "::stop-commands::a,b\n::error::\x1b[2J.py"
    text = INVALID.replace("missing)", "missing)  # \x1b[2J ::error::")
    out = cli("check", "--output-format", output_format, files={name: text}).out
    commands = [line for line in out.splitlines() if line.lstrip().startswith("::")]
    assert NAME_CODE in out and "\x1b" not in out
    assert len(commands) == (output_format == "github")
    assert all(command.startswith("::error file=%3A%3Astop-commands%3A%3Aa%2Cb") for command in commands)


@pytest.mark.parametrize(
    ("content", "line", "column"),
    [
        (INVALID.encode("utf-8-sig"), 4, 18),
        (INVALID.replace("\n", "\r\n"), 4, 18),
        (INVALID.replace("\n", "\r"), 4, 18),
        (INVALID.replace("    ", "\t"), 4, 15),
        (INVALID.replace("@R", "\f# \u2028\n@R"), 5, 18),
        (f"# coding: latin-1\r# é\r{INVALID}".encode("latin-1"), 6, 18),
        (INVALID.replace("y = R.add(x, ", "é = R.add(x if '😀' else x, ").replace("return y", "return é"), 4, 32),
    ],
    ids=["bom", "crlf", "cr", "tabs", "form feed", "coding line", "emoji"],
)
def test_encoding_and_line_endings_do_not_change_diagnostics(cli, content, line, column):
    clean = cli(*CONCISE, "a b.py", files={"a b.py": INVALID}).out
    assert clean.startswith(f"a b.py:4:18: error[{NAME_CODE}]: ")
    assert cli(*CONCISE, "a b.py", files={"a b.py": content}).out == clean.replace("4:18", f"{line}:{column}")


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("b.py", None, "No such file"),
        ("b.py", b"\n\n\xff", "could not decode it"),
        ("b.py", b"# coding: hex\n", "could not decode it"),
        ("b.py", MAX_FILE_SIZE + 1, "limit of 32 MB"),
        ("b.ipynb", b"{", "not valid JSON"),
        ("b.ipynb", b'{"cells": [1]}', "not a Jupyter notebook"),
    ],
)
def test_an_unreadable_file_is_named_and_the_rest_are_checked(cli, name, content, reason):
    files = {} if content is None else {name: bytes(content)}
    status, out, err = cli(*CONCISE, name, "a.py", files={"a.py": INVALID, **files})
    assert status == 2 and out.startswith("a.py:4:18")
    assert f"ir-lsp: cannot check {name}: " in err and reason in err


def test_warnings_fail_only_when_strict(cli):
    lenient = (*CONCISE, "--severities", "name=warning")
    status, _, err = cli(*lenient, files={"a.py": INVALID})
    assert (status, err.splitlines()[0]) == (0, "Found 1 warning in 1 file.")
    assert cli(*lenient, "--strict").status == 1


def test_flags_override_the_project(cli):
    files = {"a.py": INVALID, "pyproject.toml": '[tool.ir-lsp]\nignore = ["name"]\nrender-level = "none"\n'}
    assert cli(*CONCISE, files=files).status == 0
    assert cli(*CONCISE, "--ignore", "syntax").out == f"a.py:4:18: error[{NAME_CODE}]\n"
    assert cli(*CONCISE, "--ignore", "syntax", "--exclude", "a.*").err.startswith("ir-lsp: warning: found no .py")


@pytest.mark.parametrize(
    ("arguments", "project", "expected"),
    [
        (["--tvm-version", "soon"], "", "soon"),
        (["--select", "name-undefind"], "", f'did you mean "{NAME_CODE}"?'),
        (["--output-format", "xml"], "", "xml"),
        ([], "[tool.ir-lsp]\nhint = true\n", 'pyproject.toml: unknown setting "hint"'),
    ],
)
def test_invalid_argument_or_setting_is_named(cli, arguments, project, expected):
    status, out, err = cli("check", *arguments, files={"a.py": INVALID, "pyproject.toml": project})
    assert (status, out) == (2, "") and expected in err


def test_a_notebook_is_one_program(cli):
    cells = [
        "# Title",
        "%pip install apache-tvm\n" + IMPORT,
        "n = !nproc\n%run setup.py",
        "%%time\n" + make_function(operand="R.ad"),
    ]
    status, out, _ = cli(*CONCISE, "--tvm-version", "0.27", files={"n.ipynb": make_notebook(*cells)})
    assert status == 1 and out.startswith("n.ipynb:cell 4:4:20: error[name-") and out.count("\n") == 1


def test_color_flag_forces_color(cli):
    assert cli("check", "--color", "always", files={"a.py": INVALID}).out.startswith("\x1b[1;31merror[")


def test_parallel_check_preserves_file_order(cli):
    files = {f"{index}.py": INVALID + "#" * 60_000 for index in range(6)}
    status, out, _ = cli(*CONCISE, files=files)
    assert (status, [line.partition(":")[0] for line in out.splitlines()]) == (1, list(files))


def test_standard_input_is_checked_without_importing_the_server(tmp_path):
    command = [sys.executable, "-X", "importtime", IR_LSP, *CONCISE, "-"]
    result = subprocess.run(command, input=INVALID, capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 1 and result.stdout.startswith("<stdin>:4:18: error")
    assert "ir_lsp.analysis" in result.stderr
    assert not any(module in result.stderr for module in ("pygls", "lsprotocol", "tomllib", "subprocess"))


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_terminal_output_has_color_and_progress(tmp_path):
    for name in ("a.py", "b.py"):
        (tmp_path / name).write_text(INVALID)
    controller, terminal = os.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    subprocess.run([IR_LSP, *CONCISE], stdout=terminal, stderr=terminal, cwd=tmp_path, env=environment)
    os.write(terminal, b"END OF OUTPUT")
    output = b""
    while b"END OF OUTPUT" not in output:
        output += os.read(controller, 4096)
    os.close(controller)
    os.close(terminal)
    assert b"1 of 2 files" in output and b"\x1b[1;31merror[" in output
