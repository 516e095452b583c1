"""Answers each JSON line on stdin with one on stdout. See `tests.oracle.client`.

Requests are served by a fork of the process that imported TVM, so a restart after a crash needs no second import.
"""

import importlib
import inspect
import json
import os
import re
import resource
import signal
import sys
import tempfile
import traceback

from tests.oracle.workers.programs import DIRECTORY_SUFFIX, PROGRAM_FILE_NAME


def get_module_path(path):
    """Return `path` relative to the program's directory, or an empty string unless it is an imported file there."""
    return path.partition(f"{DIRECTORY_SUFFIX}/")[2].removeprefix(PROGRAM_FILE_NAME)


def describe_error(error, output):
    """Return the arguments of `TvmError`. `output` is where TVM 0.19 renders the diagnostic of a failed parse."""
    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    message = "\n".join([*map(str, chain), output]).strip()
    frames = [frame for link in chain for frame in traceback.extract_tb(link.__traceback__)]
    # A rendered diagnostic is more precise than the traceback, which ends at the decorator.
    positions = re.findall(rf"--> (\S*{DIRECTORY_SUFFIX}/\S+?|<str>):(\d+)", message)
    positions = positions or [
        (frame.filename, frame.lineno) for frame in frames if f"{DIRECTORY_SUFFIX}/" in frame.filename
    ]
    if isinstance(error, SyntaxError) and error.lineno:
        positions += [(error.filename or "", line) for line in (error.lineno, *re.findall(r"on line (\d+)", error.msg))]
    module_path = get_module_path(positions[-1][0]) if positions else ""
    lines = [int(line) for path, line in positions if get_module_path(path) == module_path]
    formatted = "".join(traceback.format_tb(error.__traceback__))
    return {
        "class_name": type(error).__name__,
        "message": message,
        "traceback": formatted,
        "lines": lines,
        "module_path": module_path,
    }


def convert_array(value):
    return (value.numpy() if hasattr(value, "numpy") else value).tolist()


def handle_request(request, responses):
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
            os.dup2(output.fileno(), stream.fileno())
        signal.alarm(request["timeout"])
        try:
            module, _, name = request["function"].rpartition(".")
            function = getattr(importlib.import_module(f"{__package__}.{module}"), name)
            response = json.dumps({"value": function(*request["arguments"])}, default=convert_array)
        except BaseException as error:
            output.seek(0)
            response = json.dumps({"error": describe_error(error, output.read())})
        signal.alarm(0)
    print(response, file=responses, flush=True)


def run_in_fork(responses, function, *arguments):
    """Call `function` in a child process. If the child dies first, respond with the cause and return False."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            function(*arguments)
            os.write(writer, b"1")
        finally:
            os._exit(0)
    os.close(writer)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    has_returned = bool(os.read(reader, 1))
    os.close(reader)
    if not has_returned:
        cause = signal.Signals(-code).name if code < 0 else f"exit status {code}"
        error = {"class_name": cause, "message": "the TVM worker died", "is_crash": True}
        print(json.dumps({"error": error}), file=responses, flush=True)
    return has_returned


def serve_requests(responses):
    for request in map(json.loads, sys.stdin):
        if request["isolated"]:
            run_in_fork(responses, handle_request, request, responses)
        else:
            handle_request(request, responses)


def log_well_formedness_errors(analysis):
    """TVM 0.27's parser discards the reason why a Relax function is not well formed. Write it to stderr."""

    def check_well_formed(*arguments, **keywords):
        try:
            analysis.well_formed(*arguments, **keywords)
        except Exception as error:
            print(error, file=sys.stderr, flush=True)
        return original_check(*arguments, **keywords)

    if original_check := getattr(analysis, "check_well_formed", None):
        analysis.check_well_formed = check_well_formed


def main():
    sys.modules["ir_lsp"] = None  # makes its import fail: it needs Python 3.15
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    responses = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for module in ("tvm.relax", "tvm.script.relax"):
        importlib.import_module(module)
    log_well_formedness_errors(sys.modules["tvm.relax.analysis"])
    inspect.stack()  # fills the module cache of `inspect`, which every fork would otherwise fill for its first parse
    print("ready", file=responses, flush=True)
    while not run_in_fork(responses, serve_requests, responses):
        pass


if __name__ == "__main__":
    main()
