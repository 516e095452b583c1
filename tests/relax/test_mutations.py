"""A seeded mutation of a valid program gets an error only if TVM rejects it, and for the same reason."""

import ast
import random

import pytest

from ir_lsp.analysis.file_analyzer import FileAnalyzer
from ir_lsp.analysis.options import AnalysisOptions
from ir_lsp.diagnostics.rule import Severity
from ir_lsp.libraries.tvm.versions import parse_release
from tests.oracle.client import TVM
from tests.oracle.rejections import find_reason_mismatch
from tests.relax.programs import PROGRAMS, mutate_program

pytestmark = pytest.mark.oracle


def is_valid_python(text):
    try:
        ast.parse(text)
    except SyntaxError:
        return False
    return True


@pytest.mark.parametrize("original", PROGRAMS, ids=["kernels", "control"])
def test_mutated_programs_agree_with_tvm(original):
    assert TVM.run(original).error is None
    rejected_count, missed, mismatches = 0, [], []
    for seed in range(80):
        text = mutate_program(original, random.Random(seed))
        if not is_valid_python(text):
            continue
        diagnostics = FileAnalyzer(AnalysisOptions(release=parse_release("0.27"))).analyze_text(text).diagnostics
        has_error = any(diagnostic.severity is Severity.ERROR for diagnostic in diagnostics)
        if error := TVM.run(text).error:
            rejected_count += 1
            missed += [] if has_error else [text]
            if has_error and (mismatch := find_reason_mismatch(text, diagnostics, error)):
                mismatches.append(f"seed {seed}: {mismatch[:300]}")
        else:
            assert not has_error, text
    assert not mismatches, "\n".join(mismatches)
    assert rejected_count >= 20
    assert len(missed) <= rejected_count // 20, missed
