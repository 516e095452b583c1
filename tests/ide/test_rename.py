"""Strings and attributes that contain the name being renamed."""

import pytest

from ir_lsp.diagnostics.edits import apply_edits
from ir_lsp.ide.rename import RenameError, compute_rename_edits
from tests.ide.programs import create_cursor_at

MODULE = """\
import torch, tvm
from tvm.script import ir as I, relax as R, tirx as T

@I.ir_module
class Net:
    @T.prim_func(s_tir=True)
    def relu(S: T.Buffer((4,), "float32"), Y: T.Buffer((4,), "float32")):
        for i in range(4):
            with T.sblock("Y"):
                vi = T.axis.remap("S", [i])
                Y[vi] = S[vi]

    @R.function
    def main(x: R.Tensor((4,), "float32"), z: R.Tensor(("n",), "float32")):
        R.func_attr({"tir_var_upper_bound": {"n": 8, "m": 2}, "tir_non_negative_var": ["n"]})
        n = T.int64()
        cls = Net
        return R.nn.relu(R.call_tir(cls.relu, (x,), out_ty=R.Tensor((4,), "float32")))

    @R.function
    def other(z: R.Tensor(("n",), "float32")):
        R.func_attr({"tir_var_upper_bound": {"n": 16}})
        return z

def tune(sch):
    return sch.get_loops("Y"), torch.relu
"""


@pytest.mark.parametrize(
    ("marked", "expected_lines"),
    [("$n = T", [14, 15, 15, 16]), ("cls.$relu", [7, 18]), ("$S[vi]", [7, 11]), ("$Y[vi]", [7, 11])],
)
def test_renames_only_the_symbol(marked, expected_lines):
    lines = apply_edits(MODULE, compute_rename_edits(create_cursor_at(marked, MODULE), "renamed")).split("\n")
    assert [n for n, line in enumerate(lines, 1) for _ in range(line.count("renamed"))] == expected_lines


@pytest.mark.parametrize(
    ("marked", "code"),
    [
        ("$n = T", 'tvm.relax.transform.BindSymbolicVars({"n": 4})'),
        ("$x: R", 'tvm.relax.transform.BindParams("main", {"x": 1})'),
        ("$x: R", 'def run(vm): vm.set_input("main", x=1)'),
        ("$S[vi]", 'def step(sch): sch.compute_at("S_shared", 0)'),
        ("$S[vi]", 'def step(sch, scope): sch.compute_at(f"S_{scope}", 0)'),
        ("$Y[vi]", 'def step(sch): sch.cache_write("Y", "Y", "local")'),
        ('sblock("$Y")', 'def step(sch): sch.compute_at("Y_init", 0)'),
        ("cls.$relu", "def get_kernel(module): return module.relu"),
    ],
)
def test_rename_is_rejected_for_an_unresolved_mention(marked, code):
    text = MODULE.partition("def tune")[0] + f"\n\n{code}\n"
    with pytest.raises(RenameError, match="line 27"):
        compute_rename_edits(create_cursor_at(marked, text), "renamed")


def test_rename_is_rejected_if_a_string_contains_the_new_name():
    with pytest.raises(RenameError, match="line 15"):
        compute_rename_edits(create_cursor_at("$n = T", MODULE), "m")
