"""Runs random schedules in ir-lsp and TVM 0.27: acceptance, loop nests and flags must agree at every step.

`IR_LSP_SCHEDULES` is the number of schedules, `IR_LSP_SEED` the first seed, and `IR_LSP_PRIMITIVES` a comma-separated
list of primitives to sample five times as often. `pytest -s` prints the counts and each missed rejection.
"""

import os
from collections import Counter

import pytest

from ir_lsp.diagnostics.message import render_diagnostic
from ir_lsp.dialects.schedule.analysis.bindings import find_affine_violation
from ir_lsp.dialects.schedule.analysis.pipeline import find_cover_violation, find_pipeline_violation
from ir_lsp.dialects.schedule.handles import Handle
from ir_lsp.dialects.schedule.primitive_registry import PRIMITIVES
from ir_lsp.dialects.schedule.snapshot import Snapshot
from ir_lsp.dialects.schedule.state import collect_nodes
from ir_lsp.evaluate.ir_module_value import IRModuleValue
from ir_lsp.ir.tir import For
from tests.documents import analyze_text
from tests.oracle.client import TVM, TvmError
from tests.oracle.rejections import matches_rule
from tests.oracle.workers.schedule.runner import STEP_GENERATORS, ExecutedStep
from tests.schedule.compare import find_difference
from tests.schedule.programs import collect_definitions, parse_prim_func
from tests.schedule.workloads import HEADER


def find_false_violation(state, flags):
    """Describe a violation of a flag that is true in TVM. It would cause a false positive in a step that needs it."""
    blocks = [node for node in collect_nodes(state.function.body) if not isinstance(node, For)]
    for block, block_flags in zip(blocks, flags, strict=True):
        for is_set, find_violation in zip(
            block_flags, (find_affine_violation, find_cover_violation, find_pipeline_violation), strict=True
        ):
            if is_set and (violation := find_violation(state, block)):
                return f"{find_violation.__name__} in {block.name}: {violation.reason}"
    return None


def get_node_name(node):
    return node.var.name if isinstance(node, For) else node.name


def convert_result(value):
    if isinstance(value, list):
        return [convert_result(item) for item in value]
    return get_node_name(value.node) if isinstance(value, Handle) else value if isinstance(value, int) else None


def classify_step(step, number, errors, values, previous_script, state):
    """Return the outcome category of `step`, and a description of the disagreement if there is one."""
    if step.error:
        rejection = TvmError(*step.error)
        summary = str(rejection).rpartition("Error message:")[2]
        if errors and not matches_rule(rejection, errors[0].code):
            return "other reason", f"{errors[0].code}: {summary}"
        return ("rejected", "") if errors else ("missed", summary)
    if errors:
        return "wrong", f"false alarm: {render_diagnostic(errors[0]).summary}"
    module = values[f"after_r{number}"]
    function = module.module.functions["main"] if isinstance(module, IRModuleValue) else None
    if function is None:
        return "unknown", "the result is unknown"
    actual = convert_result(values[f"r{number}"]), tuple(map(get_node_name, collect_nodes(function.body)))
    if actual[1] != tuple(step.names) or actual[0] not in (step.result, None):
        return "wrong", f"ir-lsp has {actual}, TVM has {step.result, step.names}"
    if (
        step.script != previous_script
        and (expected := parse_prim_func(step.script))
        and (mismatch := find_difference(function, expected))
    ):
        return "wrong", f"{mismatch}\n{step.script}"
    if state and (mismatch := find_false_violation(state, step.flags)):
        return "wrong", f"{mismatch}\n{step.script}"
    return "accepted", ""


def compare_schedule(seed, counts):
    """Return the report of the first step that disagrees with TVM, or None. Add each outcome to `counts`."""
    favored = os.environ.get("IR_LSP_PRIMITIVES", "").split(",")
    source, records = TVM.call("schedule.runner.run_schedule", seed, favored)
    steps = list(map(ExecutedStep._make, records))
    analysis = analyze_text(source + "".join(f"{step.line}\n" for step in steps))
    values, previous_script, accepted = collect_definitions(analysis), "", []
    snapshots = (
        entry for entry in analysis.semantic_index if isinstance(entry.value, Snapshot) and not entry.value.is_query
    )
    states = {entry.span.line.text.strip(): entry.value.after for entry in snapshots}
    assert not [diagnostic for diagnostic in analysis.diagnostics if diagnostic.code.startswith("analysis-")], (
        f"seed {seed}"
    )
    for number, step in enumerate(steps):
        errors = [diagnostic for diagnostic in analysis.diagnostics if diagnostic.span.line.text.strip() == step.line]
        errors = [diagnostic for diagnostic in errors if diagnostic.code.startswith("schedule-")]
        outcome, detail = classify_step(step, number, errors, values, previous_script, states.get(step.line))
        counts[step.primitive, outcome] += 1
        history = "\n".join([f"seed {seed}: {source.partition(HEADER)[2]}", *accepted, step.line, detail])
        if outcome == "wrong":
            return history
        if detail:
            print(f"seed {seed} {outcome}: {step.line}: {detail[:200]}")
        if outcome == "unknown":
            break
        if not step.error:
            previous_script = step.script
            accepted.append(step.line.partition(";")[0])
    return None


@pytest.mark.oracle
def test_random_schedules_agree_with_tvm():
    first_seed, count = int(os.environ.get("IR_LSP_SEED", 0)), int(os.environ.get("IR_LSP_SCHEDULES", 60))
    counts = Counter()
    failures = [
        mismatch for seed in range(first_seed, first_seed + count) if (mismatch := compare_schedule(seed, counts))
    ]
    totals = Counter()
    for primitive in STEP_GENERATORS:
        outcomes = {outcome: number for (name, outcome), number in sorted(counts.items()) if name == primitive}
        totals.update(outcomes)
        print(primitive, outcomes)
    print(dict(totals))
    assert not failures, f"{len(failures)} of {count} schedules differ\n\n" + "\n\n".join(failures[:10])
    assert totals["missed"] <= 0.05 * (totals["missed"] + totals["rejected"])
    assert totals["other reason"] <= 0.02 * totals["rejected"]
    assert totals["unknown"] <= 0.02 * totals["accepted"]


def test_every_primitive_has_step_generator():
    assert PRIMITIVES.keys() - STEP_GENERATORS.keys() == {"get", "get_block"}
