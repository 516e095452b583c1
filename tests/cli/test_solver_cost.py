import json
import subprocess
import sys

import pytest

from tests.cli.solver_kernels import generate_solver_kernels
from tests.executable import IR_LSP

MEASURE_PEAK_MEMORY = """\
import resource, subprocess, sys
subprocess.run(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
"""


def check_source(source):
    """Returns the messages, and the peak resident set size in kilobytes."""
    command = [sys.executable, "-c", MEASURE_PEAK_MEMORY, IR_LSP, "check", "--output-format", "json", "-"]
    result = subprocess.run(command, input=source, capture_output=True, text=True)
    return [record["message"] for record in json.loads(result.stdout)], int(result.stderr.split()[-1])


@pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss is in kilobytes on Linux")
def test_queries_share_neither_memory_nor_state():
    all_messages, peak_kilobytes = check_source(generate_solver_kernels(12))
    last_messages, _ = check_source(generate_solver_kernels(2, first_index=10))
    assert peak_kilobytes < 150_000
    assert last_messages and all_messages[-len(last_messages) :] == last_messages
