"""File discovery against `git ls-files`."""

import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest

from ir_lsp.workspace.discovery import discover_files, is_excluded
from ir_lsp.workspace.gitignore import IgnorePatterns
from ir_lsp.workspace.settings import Settings

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

DIRECTORIES = ["", "d/", "d/d/", "d/e/", "e/", "e/d/", "e/d/a b/", "lib.py/"]
FILE_NAMES = ["a.py", "keep.py", "B1.py", "é.py", "#a.py", "!a.py", "[a].py"]
SEGMENTS = [
    *("*", "*", "**", "**", "d", "d", "e", "*.py", "*.py", "a.py", "keep.py", "?.py", "??.py", "?", "*e*", "k**y"),
    *("[a-e]", "[!d]", "[^a]*.py", "[[:upper:]][[:digit:]].py", "[z-a].py", "[]a]*", "[a", "[a].py", r"\[a\].py"),
    *(r"\#a.py", "#a.py", r"\!a.py", "a b", r"a\ b", "a.py  ", "a.py\\", "lib.py", "[[:typo:]]", "***", "*.*y", ""),
]


def run_git(*arguments):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    options = ["core.excludesFile=", "core.ignoreCase=false", "user.name=test", "user.email=test@example.com"]
    command = ["git", *(word for option in options for word in ("-c", option)), *arguments]
    return subprocess.run(command, env=environment, capture_output=True, check=True).stdout


def assert_agrees_with_git(directory=".", context=None):
    output = run_git("ls-files", "-z", "--others", "--exclude-standard", directory)
    expected = {os.fsdecode(name) for name in output.split(b"\0") if name.endswith(b".py")}
    assert {path.as_posix() for path in discover_files([Path(directory)], lambda _: Settings())} == expected, context
    return expected


@pytest.fixture(autouse=True)
def create_repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_git("init")
    Path(".git/info").mkdir(exist_ok=True)
    for directory in DIRECTORIES:
        Path(directory).mkdir(exist_ok=True)
        for name in FILE_NAMES:
            Path(directory, name).touch()


@pytest.mark.parametrize("path", [".gitignore", ".git/info/exclude"])
@pytest.mark.parametrize("text", ["*\n!*/\n!*.py", "d/**\n!d/keep.py", "\ufeffa.py\r\n/d/e\r\n", "/*\n!/d\n/d/*/"])
def test_negated_patterns(path, text):
    Path(path).write_bytes(text.encode())
    assert "d/keep.py" in assert_agrees_with_git()
    assert_agrees_with_git("d")


def test_random_patterns():
    rng = random.Random(11)

    def generate_pattern():
        body = "/".join(rng.choices(SEGMENTS, k=rng.choice([1, 1, 2, 2, 3, 4])))
        return rng.choice(["", "", "!"]) + rng.choice(["", "", "/"]) + body + rng.choice(["", "", "/"])

    distinct_results = set()
    for _ in range(300):
        paths = [".gitignore", "d/.gitignore", "e/d/.gitignore", ".git/info/exclude"]
        texts = {path: "\n".join(generate_pattern() for _ in range(rng.randrange(5))) for path in paths}
        for path, text in texts.items():
            Path(path).write_text(text)
        distinct_results.add(frozenset(assert_agrees_with_git(context=texts)))
    assert len(distinct_results) > 50


def test_linked_work_tree_shares_the_exclude_file(monkeypatch):
    run_git("commit", "--allow-empty", "--no-gpg-sign", "-m", "empty")
    run_git("worktree", "add", "linked")
    Path(".git/info/exclude").write_text("a.py")
    Path(".gitignore").write_text("keep.py")
    monkeypatch.chdir("linked")
    for name in ("a.py", "keep.py"):
        Path(name).touch()
    assert assert_agrees_with_git() == {"keep.py"}


@pytest.mark.parametrize("pattern", ["d", "/d/", "d/**"])
def test_exclude_covers_descendants_unless_they_are_named(tmp_path, pattern):
    settings = Settings(exclude=IgnorePatterns(tmp_path, (pattern,)))
    assert is_excluded(tmp_path / "d/e/a.py", settings) and not is_excluded(tmp_path / "e/a.py", settings)
    assert Path("d/e/a.py") not in discover_files([Path()], lambda _: settings)
    assert Path("d/e/a.py") in discover_files([Path("d")], lambda _: settings)


def test_many_wildcards_do_not_backtrack(tmp_path):
    patterns = IgnorePatterns(tmp_path, ("*a" * 40 + "*b", "**/a/" * 40 + "b"))
    assert patterns.match_path(tmp_path / ("a/" * 100) / ("a" * 200)) is None
