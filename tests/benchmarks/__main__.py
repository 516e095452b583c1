"""Times every feature through LSP and the command line: `python -m tests.benchmarks [--tvm-python PATH]`."""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from lsprotocol import types

from tests.benchmarks import programs
from tests.executable import IR_LSP
from tests.server.editor import Editor

SIZES = {
    "kernel": programs.generate_kernel,
    "10k model": partial(programs.generate_model, 10_000),
    "100k model": partial(programs.generate_model, 100_000),
}
SHAPES = {
    "many functions": programs.generate_model,
    "one function": programs.generate_long_function,
    "one schedule, one kernel": programs.generate_long_schedule,
    "one schedule, many kernels": programs.generate_many_schedules,
    "one schedule, many blocks": lambda lines: programs.generate_many_blocks(lines // 6, "cache_read"),
}
# A child's peak memory starts at that of its parent, so a small process launches it.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024)
sys.exit(bool(status))
"""


def measure_process(*command, runs=3):
    """Median seconds and peak megabytes."""
    launch = [sys.executable, "-S", "-c", LAUNCHER, *command]
    outputs = (subprocess.run(launch, capture_output=True, check=True).stdout for _ in range(runs))
    return sorted(tuple(map(float, output.splitlines()[-1].split())) for output in outputs)[runs // 2]


def measure_milliseconds(action):
    start = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - start)


class Session:
    """One open document."""

    def __init__(self, directory, text):
        self.editor = Editor(directory, {"tvmVersion": "0.27"})
        self.editor.poll_seconds = 0.0002
        self.first_analysis = measure_milliseconds(lambda: self._open_document(text))

    def _open_document(self, text):
        self.uri = self.editor.open_document(text)
        assert not self.editor.wait_for_diagnostics(self.uri)

    def measure_edit(self, old, new):
        """Milliseconds from an edit to its diagnostics."""
        params = types.DidChangeTextDocumentParams(*self.editor.create_change(self.uri, old, new))
        send = self.editor.client.text_document_did_change
        return measure_milliseconds(lambda: (send(params), self.editor.wait_for_diagnostics(self.uri)))

    def measure_typing(self, after, statement):
        """The 95th percentile for a statement typed on a new line after another, which is then taken back."""
        line = re.search(rf"^( *){re.escape(after)}.*\n", self.editor.texts[self.uri], re.MULTILINE)
        states = [line[0], *(f"{line[0]}{line[1]}{statement[:length]}\n" for length in range(len(statement) + 1))]
        samples = [self.measure_edit(old, new) for old, new in zip(states, [*states[1:], states[0]], strict=True)]
        return statistics.quantiles(samples, n=20)[-1]

    def measure_signature_edit(self, dimension):
        longer = dimension.replace("((", "((1")
        return statistics.median(self.measure_edit(*pair) for pair in [(dimension, longer), (longer, dimension)] * 3)

    def measure_request(self, method, params):
        return statistics.median(
            measure_milliseconds(lambda: self.editor.run_request(method, params)) for _ in range(5)
        )

    def get_memory_megabytes(self):
        status = Path(f"/proc/{self.editor.client._server.pid}/status").read_text()
        return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) / 1024


def measure_features(directory, text, tvm_python):
    path = directory / "program.py"
    path.write_text(text)
    runs = 1 if len(text) > 2_000_000 else 3
    seconds, megabytes = measure_process(IR_LSP, "check", "--tvm-version", "0.27", path, runs=runs)
    rows = {"`check`, s": seconds, "`check`, MB": megabytes}
    if tvm_python:
        rows["TVM, s"], rows["TVM, MB"] = measure_process(tvm_python, path, runs=1)
    rows["`migrate --diff`, s"] = measure_process(
        IR_LSP, "migrate", "--from", "0.26", "--to", "0.27", "--diff", path, runs=1
    )[0]

    session, k = Session(directory, text), text.count("@T.prim_func") // 2
    editor, uri = session.editor, session.uri
    rows["first diagnostics, ms"] = session.first_analysis
    rows["key in a prim_func, ms"] = session.measure_typing(f"Y{k}[vi, vj] =", f"Y{k}[vi, 0] = T.exp(P{k}[vi, vj])")
    rows["key in a Relax function, ms"] = session.measure_typing(f"s{k} =", f"extra = R.add(s{k}, m{k})")
    rows["key in a called signature, ms"] = session.measure_signature_edit(f"W{k}: T.Buffer((")
    name, member, document = (
        editor.make_position_params(uri, f"d{k}, m{k})"),
        editor.make_position_params(uri, f"add(d{k}"),
        types.TextDocumentIdentifier(uri),
    )
    line = name["position"].line
    screen = types.Range(types.Position(max(line - 50, 0), 0), types.Position(line + 50, 0))
    requests = {
        "hover": (types.TEXT_DOCUMENT_HOVER, types.HoverParams(**name)),
        "completion of `R.`": (types.TEXT_DOCUMENT_COMPLETION, types.CompletionParams(**member)),
        "completion of a name": (types.TEXT_DOCUMENT_COMPLETION, types.CompletionParams(**name)),
        "signature help": (types.TEXT_DOCUMENT_SIGNATURE_HELP, types.SignatureHelpParams(**name)),
        "hints for 100 lines": (types.TEXT_DOCUMENT_INLAY_HINT, types.InlayHintParams(document, screen)),
        "definition": (types.TEXT_DOCUMENT_DEFINITION, types.DefinitionParams(**name)),
        "highlights": (types.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT, types.DocumentHighlightParams(**name)),
        "outline": (types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, types.DocumentSymbolParams(document)),
        "rename": (types.TEXT_DOCUMENT_RENAME, types.RenameParams(**name, new_name="renamed")),
    }
    rows |= {f"{title}, ms": session.measure_request(*request) for title, request in requests.items()}
    if "Schedule" in text:
        step = types.TextDocumentPositionParams(**editor.make_position_params(uri, "sch.compute_at"))
        rows["key in a schedule, ms"] = session.measure_typing("sch.compute_at", "sch.unroll(r_inner)")
        rows["scheduled IR, ms"] = session.measure_request("ir-lsp/scheduledIR", step)
        rows["`show`, s"] = measure_process(
            IR_LSP, "show", "--tvm-version", "0.27", f"{path}:{step.position.line + 1}"
        )[0]
    editor.stop_server()
    return rows


def measure_growth(directory, make):
    path, rows = directory / "program.py", {}
    for lines in (2_000, 20_000):
        path.write_text(make(lines))
        rows[f"{lines:,} lines, s"], rows[f"{lines:,} lines, MB"] = measure_process(
            IR_LSP, "check", "--tvm-version", "0.27", path
        )
    small_time, small_memory, time_taken, memory = rows.values()
    return rows | {"time grows by": time_taken / small_time, "memory grows by": memory / small_memory}


def measure_long_session(directory, text):
    """No two edits give the same text."""
    session, rows = Session(directory, text), {}
    edit_templates = {"T.float32(0.0))": "T.float32(0.{}))", "R.const(0.0,": "R.const(0.{},", "w0 = ": "w0_{} = w0 = "}
    current = list(edit_templates)
    for count in range(1, 5001):
        old, new = current[count % 3], list(edit_templates.values())[count % 3].format(f"0{count}")
        session.measure_edit(old, new)
        current[count % 3] = new
        if count in (100, 5000):
            rows[f"after {count:,} edits, MB"] = session.get_memory_megabytes()
    session.editor.stop_server()
    return rows


def print_table(columns):
    print("", "| | " + " | ".join(columns) + " |", "|---" + "|--:" * len(columns) + "|", sep="\n")
    for row in dict.fromkeys(row for rows in columns.values() for row in rows):
        cells = (rows.get(row) for rows in columns.values())
        texts = ("" if cell is None else f"{cell:,.{0 if cell >= 20 else 1 if cell >= 2 else 2}f}" for cell in cells)
        print(f"| {row} | {' | '.join(texts)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--tvm-python", default=os.environ.get("TVM_PYTHON"), help="a Python with TVM 0.27, whose parser is timed too"
    )
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--only", choices=["features", "growth", "endurance"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        if arguments.only in (None, "features"):
            print_table(
                {size: measure_features(directory, SIZES[size](), arguments.tvm_python) for size in arguments.sizes}
            )
        if arguments.only in (None, "growth"):
            print_table({shape: measure_growth(directory, make) for shape, make in SHAPES.items()})
        if arguments.only in (None, "endurance"):
            print_table(
                {
                    size: measure_long_session(directory, SIZES[size]())
                    for size in arguments.sizes
                    if size != "100k model"
                }
            )


if __name__ == "__main__":
    main()
