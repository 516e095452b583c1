"""Compares our errors with TVM's on mutated kernels. IR_LSP_EDITS sets the number of mutations per kernel."""

import ast
import os
import random

import pytest

from ir_lsp.diagnostics.rule import Severity
from tests.documents import analyze_text
from tests.oracle.client import TVM
from tests.oracle.rejections import find_reason_mismatch
from tests.tir.kernels import HEADER, KERNELS, mutate_kernel

pytestmark = pytest.mark.oracle


def get_tvm_error(text):
    return TVM.try_call("scripts.parse_kernel", text).error


def is_python(text):
    try:
        return bool(ast.parse(text))
    except SyntaxError:
        return False


@pytest.mark.parametrize("index", range(len(KERNELS)))
def test_mutated_kernel_results_match_tvm(index):
    rng, kernel = random.Random(index), KERNELS[index]
    assert get_tvm_error(kernel) is None
    edits = dict.fromkeys(mutate_kernel(kernel, rng) for _ in range(int(os.environ.get("IR_LSP_EDITS", 40))))
    rejected, false_negatives, false_positives, mismatches = [], [], [], []
    for text in filter(is_python, edits):
        edited = [line for line in text.splitlines() if line not in kernel.splitlines()]
        diagnostics = analyze_text(HEADER + text).diagnostics
        errors = [d.summary for d in diagnostics if d.severity is not Severity.WARNING]
        reason = get_tvm_error(text)
        rejected += [text] if reason else []
        false_negatives += [(edited, reason.message[:150])] if reason and not errors else []
        false_positives += [(edited, errors)] if errors and not reason else []
        if errors and reason and (mismatch := find_reason_mismatch(HEADER + text, diagnostics, reason, line_offset=1)):
            mismatches.append((edited, mismatch[:300]))
    print(
        len(rejected),
        "rejected; false negatives:",
        *false_negatives,
        "false positives:",
        *false_positives,
        "other reason:",
        *mismatches,
        sep="\n",
    )
    assert not false_positives
    assert len(mismatches) <= 0.05 * len(rejected)
    assert len(false_negatives) <= 0.05 * len(rejected) < len(rejected)
