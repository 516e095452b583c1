"""A mutation of one step of a valid schedule never causes a diagnostic on another step."""

import re

import pytest

from tests.documents import analyze_text
from tests.schedule.programs import IMPORTS
from tests.schedule.workloads import WORKLOADS

FUNCTION = WORKLOADS["dense"].replace("$a", "64").replace("$b", "32").replace("$c", "16")
HEADER = f"{IMPORTS}from elsewhere import unknown\n@T.prim_func(s_tir=True){FUNCTION}sch = tvm.s_tir.Schedule(main)\n"
STEPS = """i, j, k = sch.get_loops("Y")
i0, i1, i2 = sch.split(i, [None, 4, 2])
j0, j1 = sch.split(j, [4, 8])
k0, k1 = sch.split(k, [None, 4])
sch.reorder(i0, j0, i1, j1, k0, k1, i2)
thread = sch.fuse(i1, j1)
sch.bind(thread, "threadIdx.x")
sch.set_scope("Y", 0, "local")
sch.reverse_compute_at("Z", thread)
_, _, _, row = sch.get_loops("Z")
sch.vectorize(row)
staged = sch.cache_read("Y", 0, "shared")
sch.compute_at(staged, k0)
_, _, _, _, rows, columns = sch.get_loops("X_shared")
flat = sch.fuse(rows, columns)
turn, lane = sch.split(flat, [1, 32])
sch.bind(lane, "threadIdx.x")
sch.decompose_reduction("Y", k0)
_, _, _, element = sch.get_loops("Y_init")
sch.unroll(element)""".splitlines()
FIRST_ARGUMENT = re.compile(r"(?<=\()[^,()]+")
MUTATIONS = {
    "conditional": lambda step: f"if unknown: {step}",
    "guarded": lambda step: f"try: {step}\nexcept Exception: pass",
    "unknown argument": lambda step: FIRST_ARGUMENT.sub("unknown", step, count=1),
    "unknown numbers": lambda step: re.sub(r"\b\d+\b", "unknown", step),
    "rejected": lambda step: FIRST_ARGUMENT.sub("2.5", step, count=1),
}


def list_reported_lines(text):
    return [diagnostic.span.line.text for diagnostic in analyze_text(text).diagnostics]


def test_last_step_is_checked():
    assert list_reported_lines(HEADER + "\n".join([*STEPS, "sch.split(i2, [1, 1])"])) == ["sch.split(i2, [1, 1])"]


@pytest.mark.parametrize("name", MUTATIONS)
def test_mutated_step_causes_no_diagnostic_on_other_steps(name):
    for position, step in enumerate(STEPS):
        mutated_step = MUTATIONS[name](step)
        text = HEADER + "\n".join([*STEPS[:position], mutated_step, *STEPS[position + 1 :]])
        assert list_reported_lines(text) == [mutated_step] * (name == "rejected"), mutated_step


@pytest.mark.parametrize("size", ["64", "32", "16"])
def test_unknown_size_causes_no_diagnostic(size):
    assert list_reported_lines(re.sub(rf"\b{size}\b", "unknown", HEADER) + "\n".join(STEPS)) == []


def test_axis_of_unknown_extent_may_be_dropped():
    step = 'sch.transform_block_layout("Z", lambda i, j: (j,))'
    assert list_reported_lines(HEADER + step) == [step]
    assert list_reported_lines(re.sub(r"\b64\b", "unknown", HEADER) + step) == []


def test_factors_of_unknown_extent_stay_known():
    steps = [*STEPS[:2], "sch.split(sch.fuse(i1, i2), [2, 2])"]
    assert list_reported_lines(re.sub(r"\b64\b", "unknown", HEADER) + "\n".join(steps)) == steps[-1:]
