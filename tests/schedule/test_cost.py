import itertools
import re
import subprocess
import sys

import pytest

from tests.benchmarks.programs import BLOCK_STEPS, generate_many_blocks
from tests.documents import analyze_text
from tests.schedule.programs import IMPORTS

STAGE = """    for i in range(64):
        with T.sblock("B{n}"):
            v = T.axis.spatial(64, i)
            A[{n}, v] = 1.0
"""
STEPS = """outer, inner = sch.split(sch.get_loops("B{n}")[0], [None, 8])
sch.reorder(inner, outer)
sch.vectorize(outer)
"""
HEADER = IMPORTS + '@T.prim_func(s_tir=True)\ndef main(A: T.Buffer((999, 64), "float32")):\n'


def count_calls(text, expected_codes):
    """The number of profiler events in the analysis of `text`."""
    counter = itertools.count()
    sys.setprofile(lambda *event: next(counter))
    try:
        diagnostics = analyze_text(text).diagnostics
    finally:
        sys.setprofile(None)
    assert [diagnostic.code for diagnostic in diagnostics] == expected_codes
    return next(counter)


def count_calls_for_stages(stage_count):
    numbers = range(stage_count)
    text = HEADER + "".join(STAGE.format(n=n) for n in numbers) + "sch = tvm.s_tir.Schedule(main)\n"
    text += "".join(STEPS.format(n=n) for n in numbers) + "sch.split(inner, [2, 2])\n"
    return count_calls(text, ["schedule-factor-product"])


def test_long_schedule_scales_linearly():
    count_calls_for_stages(1)  # imports
    assert count_calls_for_stages(80) < 4.2 * count_calls_for_stages(20)


def assert_linear_growth(build_program, expected_codes):
    count_calls(build_program(4), expected_codes)  # imports
    small_count, large_count = (count_calls(build_program(size), expected_codes) for size in (12, 72))
    assert large_count < 6.6 * small_count


@pytest.mark.parametrize("primitive", BLOCK_STEPS)
def test_step_on_each_block_scales_linearly(primitive):
    assert_linear_growth(lambda block_count: generate_many_blocks(block_count, primitive), [])


def test_steps_after_a_failed_step_scale_linearly():
    def build_program(block_count):
        return generate_many_blocks(block_count, "cache_read").replace('("stage_0", 0,', '("stage_0", 7,')

    assert_linear_growth(build_program, ["schedule-buffer-index"])


def test_caching_a_shared_input_for_each_consumer_scales_linearly():
    def build_program(block_count):
        text = re.sub(r"= B\d+\[v\]", "= B0[v]", generate_many_blocks(block_count, "cache_read"))
        return re.sub(r'(".*"), 0, "local"', r'\1, 0, "local", [\1]', text)

    assert_linear_growth(build_program, [])


def test_file_without_schedule_imports_no_schedule_module():
    script = (
        "import sys; from ir_lsp.analysis.file_analyzer import FileAnalyzer, AnalysisOptions;"
        f"FileAnalyzer(AnalysisOptions()).analyze_text({HEADER + STAGE.format(n=0)!r});"
        "print([name for name in sys.modules if name.startswith('ir_lsp.dialects.schedule')])"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"


@pytest.mark.parametrize(
    "steps",
    [
        "i = sch.fuse(*sch.split(i, [None, 4]))",
        "a, b = sch.split(i, [None, 3]); sch.reorder(b, a); i = sch.fuse(b, a)",
    ],
)
def test_exponential_bindings_report_analysis_limit(steps):
    start = HEADER + STAGE.format(n=0) + 'sch = tvm.s_tir.Schedule(main)\n(i,) = sch.get_loops("B0")\n'
    assert [diagnostic.code for diagnostic in analyze_text(start + f"{steps}\n" * 16).diagnostics] == ["analysis-limit"]


def test_exponential_inlining_reports_analysis_limit():
    numbers = range(16)
    text = HEADER + "".join(f"    B{n} = T.sblock_alloc_buffer((64,))\n" for n in numbers)
    for n in numbers:
        source = f"B{n - 1}[v]" if n else "A[0, v]"
        text += STAGE.format(n=n).replace(f"A[{n}, v] = 1.0", f"B{n}[v] = {source} * {source}")
    text += "sch = tvm.s_tir.Schedule(main)\n" + "".join(f'sch.compute_inline("B{n}")\n' for n in numbers)
    assert [diagnostic.code for diagnostic in analyze_text(text).diagnostics] == ["analysis-limit"]
