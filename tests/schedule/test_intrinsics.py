from tests.documents import make_analyzer

KERNELS = """
import tvm
from tvm.script import tirx as T

@T.prim_func(s_tir=True)
def clear(A: T.Buffer((4,), "float32")):
    with T.sblock("root"):
        T.reads()
        T.writes(A[0:4])
        for i in range(4):
            with T.sblock("A"):
                v = T.axis.spatial(4, i)
                A[v] = 0.0

@T.prim_func(s_tir=True)
def fill(A: T.Buffer((4,), "float32")):
    for i in range(4):
        with T.sblock("A"):
            v = T.axis.spatial(4, i)
            A[v] = 1.0
"""
REGISTER = 'tvm.s_tir.TensorIntrin.register("clear", clear, clear)\n'
USE = """
def schedule():
    sch = tvm.s_tir.Schedule(fill)
    sch.tensorize(sch.get_loops("A")[0], "clear")
"""


def analyze_codes(analyzer, text):
    return [diagnostic.code for diagnostic in analyzer.analyze_text(text).diagnostics]


def test_tensorize_is_rechecked_when_registration_changes():
    analyzer = make_analyzer()
    assert analyze_codes(analyzer, KERNELS + USE) == []
    assert analyze_codes(analyzer, KERNELS + REGISTER + USE) == ["schedule-tensorize"]
    assert analyze_codes(analyzer, KERNELS.replace("0.0", "1.0") + REGISTER + USE) == []


def test_registration_in_uncalled_function_is_not_visible():
    assert analyze_codes(make_analyzer(), f"{KERNELS}\ndef setup():\n    {REGISTER}{USE}") == []
    assert analyze_codes(make_analyzer(), f"{KERNELS}\ndef setup():\n    {REGISTER}{USE}\nsetup()\n") == [
        "schedule-tensorize"
    ]


def test_override_with_unknown_name_may_replace_any_intrinsic():
    override = "tvm.s_tir.TensorIntrin.register(input(), clear, clear, override=True)\n"
    assert analyze_codes(make_analyzer(), KERNELS + REGISTER + override + USE) == []
