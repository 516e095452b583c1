"""The hover text and related locations of handles, steps and errors, and their caching between edits."""

import random

from ir_lsp.diagnostics.message import render_diagnostic
from ir_lsp.dialects.schedule.snapshot import Snapshot
from tests.documents import analyze_text, make_analyzer
from tests.schedule.programs import IMPORTS, collect_definitions

PROGRAM = f"""{IMPORTS}
@T.prim_func(s_tir=True)
def main(A: T.Buffer((16, 8), "float32"), S: T.Buffer((16,), "float32")):
    for i, k in T.grid(16, 8):
        with T.sblock("sum"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                S[vi] = 0.0
            S[vi] = S[vi] + A[vi, vk]

sch = tvm.s_tir.Schedule(main)
block = sch.get_sblock("sum")
rows, depth = sch.get_loops(block)
far, near = sch.split(depth, [None, 3])
sch.bind(rows, "blockIdx.x")
"""


def collect_snapshots(analysis):
    return {entry.span.text: entry.value for entry in analysis.semantic_index if isinstance(entry.value, Snapshot)}


def test_handle_hover_shows_extent_kind_and_origin():
    values = collect_definitions(analyze_text(PROGRAM))
    assert values["near"].describe_for_hover().splitlines() == [
        "loop k_1, made by sch.split(depth, [None, 3])",
        "extent 3, serial",
        'feeds vk (reduce) of block "sum"',
    ]
    assert values["block"].describe_for_hover().splitlines()[1:] == [
        "axes vi (spatial, 16) and vk (reduce, 8)",
        "reads 0: A",
        "writes 0: S",
    ]
    assert values["rows"].describe_for_hover().endswith('later given its kind by sch.bind(rows, "blockIdx.x")')
    assert values["depth"].describe_for_hover().endswith("later consumed by sch.split(depth, [None, 3])")
    assert (values["rows"].origin.text, values["far"].origin.text) == ("i", "sch.split(depth, [None, 3])")


def test_step_hover_shows_resulting_nest():
    steps = collect_snapshots(analyze_text(PROGRAM))
    assert steps["sch.split"].describe_for_hover().splitlines()[:5] == [
        "for i, k_0, k_1 in T.grid(16, 3, 3):",
        '    with T.sblock("sum"):',
        "        vi = T.axis.spatial(16, i)",
        "        vk = T.axis.reduce(8, k_0 * 3 + k_1)",
        "        T.where(k_0 * 3 + k_1 < 8)",
    ]
    assert steps["sch.bind"].describe_for_hover().startswith('for i in T.thread_binding(16, thread="blockIdx.x"):')
    assert steps["sch.get_loops"].describe_for_hover() is None


def test_block_name_spans_its_literal():
    names = collect_snapshots(analyze_text(PROGRAM))["sch.get_sblock"].list_block_names()
    assert [(block_name.name, block_name.span.text) for block_name in names if block_name.is_literal] == [
        ("sum", "sum")
    ]


def test_error_excerpt_underlines_scheduled_nest():
    (error,) = analyze_text(PROGRAM + "sch.vectorize(near)\n").diagnostics
    assert (
        render_diagnostic(error).summary == 'cannot vectorize loop near: it feeds vk, a reduction axis of block "sum"'
    )
    assert [location.span.text for location in error.locations] == ['T.sblock("sum")', "near", "vk"]
    (excerpt,) = error.excerpts
    assert [excerpt.text[label.start : label.end] for label in excerpt.labels] == ['T.sblock("sum")', "k_1"]


def test_steps_before_edit_are_cached():
    analyzer = make_analyzer()
    first = collect_snapshots(analyzer.analyze_text(PROGRAM))
    second = collect_snapshots(analyzer.analyze_text(PROGRAM.replace("blockIdx.x", "blockIdx.y")))
    assert second["sch.split"].after is first["sch.split"].after
    assert "blockIdx.y" in second["sch.bind"].describe_for_hover()


def test_incremental_analysis_equals_full_analysis():
    lines = [
        "far, near = sch.split(depth, [2, 3])",
        "far, near = sch.split(rows, [None, 4])",
        "outer, near = sch.split(depth, [None, 2])",
        "sch.parallel(near)",
        'sch.bind(far, "threadIdx.x")',
        "sch.reorder(near, far)",
        "far = sch.fuse(far, near)",
        "rows, depth = sch.get_loops(block)",
    ]
    rng, analyzer, steps = random.Random(0), make_analyzer(), lines[2:6]
    for _ in range(60):
        steps[rng.randrange(len(steps))] = rng.choice(lines)
        text = PROGRAM.partition("far, near")[0] + "\n".join(steps) + "\n"
        results = [
            [(diagnostic.span.range[1:], render_diagnostic(diagnostic).summary) for diagnostic in analysis.diagnostics]
            for analysis in (analyzer.analyze_text(text), analyze_text(text))
        ]
        assert results[0] == results[1], text


def test_block_name_span_ignores_comments():
    text = PROGRAM.replace('T.sblock("sum")', 'T.sblock(  # "sum"\n"sum")')
    names = collect_snapshots(analyze_text(text))["sch.get_sblock"].list_block_names()
    (span,) = [block_name.span for block_name in names if block_name.is_literal]
    assert span.line.text[span.start :] == 'sum"):'
