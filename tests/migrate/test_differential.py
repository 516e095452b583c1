"""Runs programs on TVM before and after each kind of edit, and compares the results."""

import textwrap

import pytest

from ir_lsp.analysis.file_analyzer import FileAnalyzer
from ir_lsp.analysis.options import AnalysisOptions
from ir_lsp.diagnostics.edits import apply_edits
from ir_lsp.evaluate.semantic_index import EntryKind
from ir_lsp.ide.cursor import Cursor
from ir_lsp.ide.migration import create_migration_fix
from ir_lsp.ide.rename import RenameError, compute_rename_edits
from ir_lsp.libraries.tvm.versions import parse_release
from tests.migrate.test_commands import FIX, MIGRATE, run_cli
from tests.migrate.test_migration import apply_migration
from tests.migrate.test_numerics import compute_result
from tests.oracle.client import TVM, TVM_019

pytestmark = pytest.mark.oracle

HEADER = "import numpy, tvm\nfrom tvm import relax\nfrom tvm.script import ir as I, relax as R, tir as T\n"
# Integers, since the build of 0.19 cannot compile a bound float.
KERNEL = HEADER + '@T.prim_func\ndef main(A: T.Buffer((8,), "int32"), B: T.Buffer((8,), "int32")):'
RUN_KERNEL = """
arrays = [tvm.nd.array(numpy.arange(1, 9, dtype="int32")) for _ in range(2)]
tvm.build(main, target="llvm")(*arrays)
result = arrays[1].numpy().tolist()
"""
BLOCK_LOOP = """
    for i in range(8):
        with T.block("b"):
            vi = T.axis.spatial(8, i)
            T.reads(A[0:8])
            T.writes(B[vi])
"""
REBINDING = textwrap.indent("v = A[vi]\nif vi > 3:\n    v = A[0]\nB[vi] = v\n", " " * 12)
PROGRAMS = {
    "renames alone": f"{KERNEL}{BLOCK_LOOP}            B[vi] = A[7 - vi] * 2\n{RUN_KERNEL}",
    "a rebound scalar": KERNEL + BLOCK_LOOP + REBINDING + RUN_KERNEL,
    "an accumulator without a block": f"""{KERNEL}
    total = A[0]
    for i in range(8):
        total += A[i]
        B[i] = total
{RUN_KERNEL}""",
    "a vector load and a raw allocation": f"""{KERNEL}
    pointer = T.allocate([4], "int32", "global")
    C = T.Buffer((4,), "int32", data=pointer)
    C[0:4] = A[4:8]
    B[0:4] = C[0:4] + A[0:4]
{RUN_KERNEL}""",
    "a schedule": f"""{KERNEL}
    T.func_attr({{"tir.noalias": True}})
    C = T.alloc_buffer((8,), "int32")
    for i in range(8):
        with T.block("double"):
            vi = T.axis.spatial(8, i)
            C[vi] = A[vi] * 2
    for j in range(8):
        with T.block("shift"):
            vj = T.axis.spatial(8, j)
            B[vj] = C[vj] + 1

def tile(schedule):
    schedule.cache_read(schedule.get_block("shift"), "C", "local")
    outer, inner = schedule.split(schedule.get_loops("shift")[0], [2, 4])
    schedule.compute_at(schedule.get_block("C_local"), outer)
    return schedule.mod["main"]

main = tile(tvm.tir.Schedule(main))
{RUN_KERNEL}""",
    "a Relax module": f"""{HEADER}
@I.ir_module
class Module:
    @T.prim_func
    def relu(X: T.Buffer((1, 1, 6), "float32"), Y: T.Buffer((1, 1, 6), "float32")):
        for k in range(6):
            Y[0, 0, k] = X[0, 0, k] - T.float32(2)

    @R.function
    def main(x: R.Tensor((1, 1, 6), "float32"), w: R.Tensor((1,), "float32")):
        cls = Module
        shifted = R.call_tir(cls.relu, (x,), out_sinfo=x.struct_info)
        padded = R.nn.pad(R.nn.relu(shifted), [0, 0, 0, 0, 1, 1], 3.0)
        return R.nn.avg_pool1d(R.add(padded, w), pool_size=3, padding=1)

bound = relax.transform.BindParams("main", {{"w": tvm.nd.array(numpy.ones(1, "float32"))}})(Module)
machine = relax.VirtualMachine(relax.build(bound, target="llvm"), tvm.cpu())
result = machine["main"](tvm.nd.array(numpy.arange(6, dtype="float32").reshape(1, 1, 6))).numpy().ravel().tolist()
""",
    "a memory plan": f"""{HEADER}
@I.ir_module
class Module:
    @R.function
    def main(x: R.Tensor(("n", 4), "float32")):
        R.func_attr({{"tir_var_upper_bound": {{"n": 1024}}, "relax.force_pure": True}})
        n = T.int64()
        a = R.exp(x)
        b = R.exp(a)
        return b

module = Module
for name in "LegalizeOps ToNonDataflow RemovePurityChecking CallTIRRewrite StaticPlanBlockMemory".split():
    module = getattr(relax.transform, name)()(module)
result = [module["main"].script().count("16384")]
""",
}
parametrize_programs = pytest.mark.parametrize("name", PROGRAMS)


def analyze_with_copy_pragma(text, release):
    return FileAnalyzer(
        AnalysisOptions(parse_release(release), copy_pragmas=("dma_copy",)), builds_index=True
    ).analyze_text(text)


def assert_same_numbers(original, edited, oracle=TVM):
    expected = compute_result(TVM_019, original)
    assert any(expected)
    assert compute_result(oracle, edited) == pytest.approx(expected)


def rewrite_file(directory, command, text):
    path = directory / "program.py"
    path.write_text(text)
    return run_cli(*command, cwd=directory).returncode, path.read_text()


def convert_import(text):
    return text.replace("tir as T", "tirx as T")


@parametrize_programs
def test_migrate(name, tmp_path):
    status, text = rewrite_file(tmp_path, MIGRATE, PROGRAMS[name])
    assert status == 0
    assert_same_numbers(PROGRAMS[name], text)


@pytest.mark.parametrize("name", ["renames alone", "a rebound scalar", "a schedule"])
def test_migration_action_on_a_half_converted_file(name):
    analysis = analyze_with_copy_pragma(convert_import(PROGRAMS[name]), "0.27")
    assert_same_numbers(
        PROGRAMS[name], apply_edits(analysis.text, create_migration_fix(analysis, analysis.diagnostics).edits)
    )


@parametrize_programs
def test_fix_preserves_results_or_changes_nothing(name, tmp_path):
    partly_migrated = convert_import(PROGRAMS[name])
    status, text = rewrite_file(tmp_path, FIX, partly_migrated)
    assert text != partly_migrated or name != "renames alone"
    if text != partly_migrated:
        assert status == 0
        assert_same_numbers(PROGRAMS[name], text)


def test_safe_quick_fix_preserves_results():
    original = f"""{KERNEL}
    with T.attr(0, "pragma_dma_copy", 1):
        for i in range(8):
            B[i] = T.if_then_else(i < 2, 0, A[i - 2])
{RUN_KERNEL}"""
    for oracle, text in ((TVM_019, original), (TVM, apply_migration(original)[0])):
        [fix] = [diagnostic.fix for diagnostic in analyze_with_copy_pragma(text, oracle.release).diagnostics]
        assert fix.is_safe
        assert_same_numbers(original, apply_edits(text, fix.edits), oracle)


@pytest.mark.parametrize("oracle", [TVM_019, TVM], ids=lambda oracle: oracle.release)
@pytest.mark.parametrize("name", ["a rebound scalar", "a schedule", "a Relax module", "a memory plan"])
def test_every_accepted_rename_preserves_results(name, oracle):
    text = PROGRAMS[name] if oracle is TVM_019 else apply_migration(PROGRAMS[name])[0]
    analysis = analyze_with_copy_pragma(text, oracle.release)
    offsets = {entry.span.range.start for entry in analysis.semantic_index if entry.kind is EntryKind.DEFINITION}
    offsets |= {text.index(f'("{block}")') + 2 for block in ("b", "double", "shift") if f'("{block}")' in text}
    results = set()
    for offset in offsets:
        try:
            results.add(apply_edits(text, compute_rename_edits(Cursor(analysis, offset), "renamed") or ()))
        except RenameError:
            continue
    assert len(results - {text}) >= 3
    for result in sorted(results - {text}):
        assert_same_numbers(PROGRAMS[name], result, oracle)
