"""Input at and beyond the limits of docs/limits.md terminates under a memory limit, and unchecked code is reported."""

import json
import subprocess

import pytest

from tests.executable import IR_LSP

resource = pytest.importorskip("resource")

IMPORTS = "from tvm.script import relax as R, tirx as T\n"
KERNEL = '@T.prim_func(s_tir=True)\ndef kernel(A: T.Buffer((4,), "int32"), n: T.int32):\n'
GRAPH = '@R.function\ndef graph(x: R.Tensor((4,), "int32")):\n'
TRAILING_ERROR = "@T.prim_func\ndef last():\n    T.evaluate(missing)\n"

PROGRAMS = {
    "a 3,000-term sum": (KERNEL + "    A[0] = " + " + ".join(["A[1]"] * 2999 + ["A[4]"]), {"tir-out-of-bounds"}),
    "a 3,000-term index": (
        KERNEL + "    for i in range(2):\n        A[" + "i + " * 2999 + "i] = 0",
        {"tir-out-of-bounds"},
    ),
    "a 3,000-term sum of tensors": (GRAPH + "    return " + " + ".join("x" * 3000), set()),
    "a 100,000-term sum": (KERNEL + "    A[0] = " + "+".join("n" * 100_000), {"analysis-limit"}),
    "100,000 brackets": (KERNEL + "    A[0] = " + "(" * 100_000 + "1" + ")" * 100_000, {"syntax-too-deep"}),
    "huge values": (
        KERNEL + '    T.attr(0, "a" * 10**12, 9**9**9)\n    for i in range(10**12):\n        A[0] = 1',
        {"analysis-limit"},
    ),
    "a huge rank": ("@R.function\ndef f(x: R.Tensor(ndim=10**12)):\n    return R.permute_dims(x)", {"analysis-limit"}),
    "a recursive macro": (f"@T.inline\ndef m(A):\n    m(A)\n    m(A)\n{KERNEL}    m(A)", {"analysis-limit"}),
    "a doubling scalar": (
        f"def g(x):\n    for i in range(200):\n        x = x + x\n    return x\n{KERNEL}    A[g(n)] = 0",
        {"analysis-limit"},
    ),
    "a doubling unknown": (
        "from m import k\n" + "k = k + k\n" * 200 + KERNEL + "    A[k] = A[k + 1]",
        {"analysis-limit"},
    ),
    "a doubling tuple": ("t = 1\n" + "t = (t, t)\n" * 200 + GRAPH + "    y = t\n    return x", {"analysis-limit"}),
    "a doubling type": (GRAPH + "    x = (x, x)\n" * 200 + "    return x", {"analysis-limit"}),
}


def set_resource_limits():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


@pytest.mark.parametrize(("text", "codes"), PROGRAMS.values(), ids=PROGRAMS)
def test_oversized_input_terminates_and_later_code_is_checked(text, codes):
    command = [IR_LSP, "check", "--tvm-version", "0.27", "--output-format", "json", "-"]
    result = subprocess.run(
        command,
        input=f"{IMPORTS}{text}\n{TRAILING_ERROR}",
        capture_output=True,
        text=True,
        preexec_fn=set_resource_limits,
    )
    records = json.loads(result.stdout)
    assert {record["code"] for record in records} == codes | {"name-undefined"}
    assert all(len(record["message"]) < 1000 for record in records)
