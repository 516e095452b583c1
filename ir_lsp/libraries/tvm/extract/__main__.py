"""Regenerates `api.tsv`. See docs/releases.md."""

import argparse
import io
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from ir_lsp.libraries.release import Version
from ir_lsp.libraries.tvm.extract.combine import format_table
from ir_lsp.libraries.tvm.extract.probe_client import Sections, run_probe
from ir_lsp.libraries.tvm.library import TVM
from ir_lsp.libraries.tvm.versions import parse_release


def _run_probe_on_tag(python: Path, repository: Path, version: Version) -> Sections:
    command = ["git", "-C", str(repository), "archive", f"refs/tags/v{version[0]}.{version[1]}.0", "python/tvm"]
    archive = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    with tempfile.TemporaryDirectory() as directory, tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(directory, filter="data")
        return run_probe(python, str(Path(directory, "python")))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m ir_lsp.libraries.tvm.extract", description=__doc__)
    parser.add_argument("--tvm-git", type=Path, required=True, help="a clone of apache/tvm with its tags")
    parser.add_argument("pythons", type=Path, nargs="+", help="interpreters with a TVM; the first also reads the tags")
    arguments = parser.parse_args()
    installed = {}
    for python in arguments.pythons:
        command = [str(python.absolute()), "-P", "-c", "import tvm; print(tvm.__version__)"]
        result = subprocess.run(command, stdout=subprocess.PIPE, text=True)
        if result.returncode:
            parser.error(f"{python} has no TVM")
        installed[parse_release(result.stdout).newest] = python
    releases = {}
    for version in TVM.table.versions:
        print(f"reading {version[0]}.{version[1]}", file=sys.stderr)
        releases[version] = (
            run_probe(installed[version])
            if version in installed
            else _run_probe_on_tag(arguments.pythons[0], arguments.tvm_git, version)
        )
    TVM.table.path.write_text(format_table(releases), "ascii", newline="\n")


if __name__ == "__main__":
    main()
