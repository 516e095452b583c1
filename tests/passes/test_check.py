from ir_lsp.arith import smt
from tests.markdown_cases import collect_diagnostics
from tests.passes.test_brute_force import OPTIONS

FUSED_AND_SPLIT = """
from tvm.script import tirx as T

@T.prim_func(s_tir=True)
def transpose(A: T.Buffer((384, 3000)), B: T.Buffer((3000, 384))):
    for block in T.thread_binding(256, thread="blockIdx.x"):
        for thread in T.thread_binding(1024, thread="threadIdx.x"):
            for step in range(5):
                with T.sblock("B"):
                    i = T.axis.spatial(3000, (step * 262144 + block * 1024 + thread) // 384)
                    j = T.axis.spatial(384, (step * 262144 + block * 1024 + thread) % 384)
                    T.where((step * 256 + block) * 1024 + thread < 1152000)
                    B[i, j] = A[j, i]
"""


def test_scheduled_kernel_is_checked_without_z3(monkeypatch):
    queries = []
    monkeypatch.setattr(smt, "solve_constraints", lambda *query: queries.append(query))
    assert not collect_diagnostics(FUSED_AND_SPLIT, OPTIONS)
    diagnostics = collect_diagnostics(FUSED_AND_SPLIT.replace("B[i, j] =", "B[i, j // 2] ="), OPTIONS)
    assert [diagnostic.code for diagnostic in diagnostics] == ["tir-race"]
    assert not queries
