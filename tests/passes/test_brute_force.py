"""Compares the warnings with the execution of random kernels. Set `IR_LSP_KERNELS=2000` for a full run."""

import os
import random
from collections import Counter

from ir_lsp.analysis.options import AnalysisOptions
from ir_lsp.libraries.release import VersionRange
from tests.markdown_cases import collect_diagnostics
from tests.passes.kernels import generate_kernel

KERNEL_COUNT = int(os.environ.get("IR_LSP_KERNELS", "120"))
OPTIONS = AnalysisOptions(VersionRange((0, 27), (0, 27)))


def get_reported_buffers(diagnostics, code):
    return {
        location.name
        for diagnostic in diagnostics
        if diagnostic.code == code
        for location in diagnostic.locations
        if location.kind == "Buffer"
    }


def test_bounds_and_race_warnings_agree_with_execution():
    outcome_counts, mismatches = Counter(), []
    for seed in range(KERNEL_COUNT):
        text, execution = generate_kernel(random.Random(seed))
        diagnostics = collect_diagnostics(text, OPTIONS)
        assert {diagnostic.code for diagnostic in diagnostics} <= {"tir-out-of-bounds", "tir-race"}, text
        for code, expected in (
            ("tir-out-of-bounds", execution.find_out_of_bounds_buffers()),
            ("tir-race", execution.find_racing_buffers()),
        ):
            outcome_counts[code, bool(expected)] += 1
            if get_reported_buffers(diagnostics, code) != expected:
                mismatches.append(f"{code}: {get_reported_buffers(diagnostics, code)}, expected {expected}\n{text}")
    assert not mismatches, f"{len(mismatches)} mismatches\n" + "\n".join(sorted(mismatches, key=len)[:5])
    assert len(outcome_counts) == 4 and min(outcome_counts.values()) > KERNEL_COUNT // 10, outcome_counts


def test_uninitialized_reads_have_no_false_positive_and_high_recall():
    actual_count = reported_count = 0
    for seed in range(KERNEL_COUNT):
        text, execution = generate_kernel(random.Random(seed), scratch="B")
        reported = get_reported_buffers(collect_diagnostics(text, OPTIONS), "tir-unwritten-read")
        assert reported <= execution.uninitialized_reads, text
        actual_count, reported_count = (
            actual_count + ("B" in execution.uninitialized_reads),
            reported_count + len(reported),
        )
    assert reported_count > 0.7 * actual_count > 0, (reported_count, actual_count)
