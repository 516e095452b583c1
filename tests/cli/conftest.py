from pathlib import Path
from typing import NamedTuple

import pytest

from ir_lsp.cli.main import main


class CommandResult(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Return a function that writes `files`, by name, and runs `ir-lsp` with `arguments` in a temporary directory."""
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments, files=None):
        for name, content in (files or {}).items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        try:
            status = main(arguments)
        except SystemExit as exit_request:
            status = exit_request.code
        return CommandResult(status, *capsys.readouterr())

    return run_command
