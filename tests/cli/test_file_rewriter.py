"""What `migrate_text` and `check --fix` preserve of a file, their diffs, and their response to signals."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
from pathlib import Path

import pytest

from ir_lsp.workspace import file_saver
from tests.executable import IR_LSP
from tests.samples import make_notebook

OLD = """\
from tvm.script import tir as T
# COMMENT
@T.prim_func
def clear(A: T.Buffer((4,), "int32")):
    with T.block("b"):  # COMMENT
        A[0] = 0
"""
NEW = OLD.replace("tir as", "tirx as").replace("T.block", "T.sblock").replace("func\n", "func(s_tir=True)\n")
MIGRATE = [IR_LSP, "migrate", "--from", "0.19", "--to", "0.27"]
ENCODERS = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "Latin-1": lambda text: b"# coding: latin-1\n" + text.encode().replace(b"COMMENT", b"\xe9\x85"),
    "cp932": lambda text: b"# coding: cp932\n" + text.encode().replace(b"COMMENT", b"\xed\x40\xfa\x5c\x87\x90"),
    "ISO-2022-JP": lambda text: b"# coding: iso2022_jp\n" + text.encode().replace(b"COMMENT", b"\x1b$@0!\x1b(B."),
    "control characters": lambda text: text.replace("COMMENT", "\x1b[2J\f\u00a0\u2028").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
}
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux system calls")


def run_migration(directory, *arguments, **options):
    return subprocess.run([*MIGRATE, *arguments], cwd=directory, capture_output=True, **options)


@pytest.mark.parametrize("encode", ENCODERS.values(), ids=ENCODERS)
def test_unedited_bytes_are_preserved(tmp_path, encode):
    (tmp_path / "a.py").write_bytes(encode(OLD))
    assert run_migration(tmp_path).returncode == 0
    assert (tmp_path / "a.py").read_bytes() == encode(NEW)


@pytest.mark.skipif(not shutil.which("patch"), reason="needs patch")
def test_patch_applies_the_diff(tmp_path):
    encoders = {f"{name}.py": encode for name, encode in ENCODERS.items()}
    encoders |= {
        'é"\n.py': str.encode,
        "a.ipynb": lambda text: json.dumps(json.loads(make_notebook(text)), indent=1).encode(),
    }
    for name, encode in encoders.items():
        (tmp_path / name).write_bytes(encode(OLD))
    subprocess.run(["patch", "-p0"], input=run_migration(tmp_path, "--diff").stdout, cwd=tmp_path, check=True)
    actual = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert actual == {name: encode(NEW) for name, encode in encoders.items()}


@linux_only
def test_diff_escapes_control_characters_on_a_terminal(tmp_path):
    (tmp_path / "a.py").write_bytes(ENCODERS["control characters"](OLD))
    controller, terminal = os.openpty()
    subprocess.run([*MIGRATE, "--diff"], cwd=tmp_path, stdout=terminal)
    output = b""
    while b"A[0]" not in output:
        output += os.read(controller, 4096)
    os.close(controller)
    os.close(terminal)
    assert b"\\x1b[2J" in output and b"\x1b" not in output


@linux_only
@pytest.mark.parametrize("has_hard_link", [False, True])
def test_metadata_is_preserved(tmp_path, has_hard_link):
    path = tmp_path / "a.py"
    path.write_text(OLD)
    path.chmod(0o750)
    owner = (1234, 5678) if os.getuid() == 0 else (os.getuid(), os.getgid())
    os.chown(path, *owner)
    try:
        os.setxattr(path, "user.origin", b"test")
    except OSError:
        pytest.skip("the file system has no extended attributes")
    if has_hard_link:
        (tmp_path / "b.py").hardlink_to(path)
    assert run_migration(tmp_path).returncode == 0
    status = path.stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (*owner, 0o750)
    assert (status.st_nlink, os.getxattr(path, "user.origin")) == (1 + has_hard_link, b"test")
    assert [entry.read_text() for entry in tmp_path.iterdir()] == [NEW] * (1 + has_hard_link)


@linux_only
@pytest.mark.parametrize("has_hard_link", [False, True])
def test_failed_write_leaves_the_original(tmp_path, has_hard_link):
    import resource

    (tmp_path / "a.py").write_text(OLD)
    if has_hard_link:
        (tmp_path / "b.txt").hardlink_to(tmp_path / "a.py")
    result = run_migration(
        tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (len(OLD) + 3,) * 2),
        env=os.environ | {"TMPDIR": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert result.returncode == 2 and b"cannot change a.py: it cannot be written: File too large" in result.stderr
    assert [entry.read_text() for entry in tmp_path.iterdir()] == [OLD] * (1 + has_hard_link)


def test_io_error_during_overwrite_names_the_backup(tmp_path, monkeypatch):
    path = tmp_path / "a.py"
    path.write_text(OLD)
    (tmp_path / "b.py").hardlink_to(path)

    def raise_after_overwrite(descriptor):
        if path.read_text() == NEW:
            raise OSError(errno.EIO, "I/O error")

    monkeypatch.setattr(os, "fsync", raise_after_overwrite)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(OSError, match="I/O error; its original content is in ") as error:
        file_saver.save_file(path, NEW.encode())
    assert Path(error.value.strerror.partition(" is in ")[2]).read_text() == OLD


@linux_only
@pytest.mark.parametrize(
    ("signal_name", "is_sent_to_group", "expected_status"),
    [("SIGINT", True, 130), ("SIGINT", False, 130), ("SIGTERM", False, -15), ("SIGKILL", False, -9)],
)
def test_signal_stops_every_process(tmp_path, signal_name, is_sent_to_group, expected_status):
    paths = [tmp_path / f"{index:04}.py" for index in range(2000)]
    for path in paths:
        path.write_text(OLD)
    process = subprocess.Popen(
        MIGRATE,
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        process_group=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while paths[20].read_text() == OLD and process.poll() is None:
        time.sleep(0.01)
    (os.killpg if is_sent_to_group else os.kill)(process.pid, signal.Signals[signal_name])
    _, stderr = process.communicate(timeout=60)  # returns only when every worker has closed the pipe
    assert (process.returncode, stderr) == (expected_status, b"")
    assert {path.read_text() for path in paths} == {OLD, NEW}
    if signal_name != "SIGKILL":  # which can arrive between the `link` and `rename` system calls
        assert sorted(tmp_path.iterdir()) == paths


def test_indented_cell_is_edited_within_its_lines(tmp_path):
    old, new = (json.dumps(json.loads(make_notebook(textwrap.indent(text, "  "))), indent=1) for text in (OLD, NEW))
    (tmp_path / "a.ipynb").write_text(old)
    assert run_migration(tmp_path).returncode == 0
    assert (tmp_path / "a.ipynb").read_text() == new
