from pathlib import Path

import pytest

from ir_lsp.workspace.configuration import resolve_configuration
from ir_lsp.workspace.discovery import discover_files
from ir_lsp.workspace.settings import PartialSettings

TREE = {
    ".git/hook.py": "",
    ".gitignore": "build/\n*_dump.py\n!\n",
    "pyproject.toml": '[tool.ir-lsp]\nexclude = ["/vendor"]\n',
    "a.py": "",
    "a_dump.py": "",
    "notes.txt": "",
    "build/b.py": "",
    "env/pyvenv.cfg": "",
    "env/c.py": "",
    "src/.gitignore": "!kept_dump.py\n/local.py\n",
    "src/kept_dump.py": "",
    "src/local.py": "",
    "src/other_dump.py": "",
    "src/vendor/n.ipynb": "",
    "vendor/v.py": "",
}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["."], ["a.py", "src/kept_dump.py", "src/vendor/n.ipynb"]),
        (["src", "src/kept_dump.py"], ["src/kept_dump.py", "src/vendor/n.ipynb"]),
        (["build", "vendor", "a_dump.py"], ["build/b.py", "vendor/v.py", "a_dump.py"]),
    ],
)
def test_ignored_paths_are_skipped_unless_passed_explicitly(tmp_path, monkeypatch, arguments, expected):
    monkeypatch.chdir(tmp_path)
    for name, text in TREE.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    Path("src/loop").symlink_to(tmp_path)
    files = discover_files(
        map(Path, arguments), lambda directory: resolve_configuration(directory, PartialSettings()).settings
    )
    assert [file.as_posix() for file in files] == expected
