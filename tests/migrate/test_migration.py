import textwrap

import pytest

from ir_lsp.diagnostics.edits import apply_edits
from ir_lsp.libraries.tvm.versions import parse_release
from ir_lsp.migrate.migration import migrate_text
from tests.oracle.client import TVM

OLD_IMPORTS = "import tvm\nfrom tvm.script import relax as R, tir as T\n"
NEW_IMPORTS = OLD_IMPORTS.replace("tir as", "tirx as")
SIGNATURE = 'def f(A: T.Buffer((16,), "int32")):\n'


def apply_migration(text, source="0.19", target="0.27"):
    edits, manual_actions, *_ = migrate_text(text, parse_release(source), parse_release(target))
    return apply_edits(text, edits), [(text.count("\n", 0, offset) + 1, message) for offset, message in manual_actions]


def split_diff(diff):
    lines = textwrap.dedent(diff).strip("\n").split("\n")
    return ["".join(line[1:] + "\n" for line in lines if not line.startswith(other)) for other in "+-"]


def make_prim_func_pair(diff):
    old, new = (textwrap.indent(side, "    ") for side in split_diff(diff))
    return f"{OLD_IMPORTS}@T.prim_func\n{SIGNATURE}{old}", f"{NEW_IMPORTS}@T.prim_func(s_tir=True)\n{SIGNATURE}{new}"


def make_host_pair(diff):
    old, new = split_diff(diff)
    return OLD_IMPORTS + old, NEW_IMPORTS + new


CONVERSIONS = {
    "blocks and their buffers": make_prim_func_pair("""
        -T.func_attr({"tir.noalias": True})
        -B = T.alloc_buffer((16,), "int32")
        +T.func_attr({"tirx.noalias": True})
        +B = T.sblock_alloc_buffer((16,), "int32")
         for i in range(16):
        -    with T.block("b"):  # T.block stays in a comment
        +    with T.sblock("b"):  # T.block stays in a comment
                 vi = T.axis.spatial(16, i)
                 B[vi] = A[vi]
    """),
    "scalars stay immutable": make_prim_func_pair("""
         size = T.meta_var(4)
        -v = A[0]
        -w: T.int32 = v + size
        +v: T.let = A[0]
        +w: T.let[T.int32] = v + size
         if v > 2:
        -    v = 2
        -    w *= v + 1
        +    v: T.let = 2
        +    w: T.let = w * (v + 1)
         A[1] = v + w
    """),
    "raw allocations": make_prim_func_pair("""
        -p = T.allocate([8], "int32", "local")
        -B = T.Buffer((8,), "int32", data=p, scope="local")
        +p = T.alloc_buffer([8], "int32", scope="local").data
        +B = T.decl_buffer((8,), "int32", data=p, scope="local")
         B[0] = A[0]
    """),
    "vector loads": make_prim_func_pair("""
         for i in range(2):
        -    A[i * 4 : i * 4 + 4] = A[i * 4 + 8 : i * 4 + 12] + A[0:8:2]
        +    A[i * 4 : i * 4 + 4] = A[T.Ramp(i * 4 + 8 , 1, 4)] + A[T.Ramp(0, 2, 4)]
    """),
    "relax keywords and the absent dtype": make_host_pair("""
         @R.function
         def main(x: R.Tensor((2, 2), "float32")):
        -    y = R.matmul(x, x, out_dtype="void")
        -    return R.call_dps_packed("f", (y,), out_sinfo=x.struct_info)
        +    y = R.matmul(x, x, out_dtype=None)
        +    return R.call_dps_packed("f", (y,), out_ty=x.ty)
    """),
    "removed keywords with default values": make_host_pair("""
        -@T.prim_func(private=True)
        +@T.prim_func(private=True, s_tir=True)
         def f(a: T.handle):
        -    n = T.int64(is_size_var=True)
        -    A = T.match_buffer(a, (n,), axis_separators=[])
        +    n = T.int64()
        +    A = T.match_buffer(a, (n,))
             A[0] = T.float32(0)
    """),
    "positions that have shifted": make_host_pair("""
         @R.function
         def main(x: R.Tensor((2, 2), "float32")):
        -    return R.nn.pad(x, [0, 0, 1, 1], 0.0)
        +    return R.nn.pad(x, [0, 0, 1, 1], pad_value=0.0)
    """),
    "moved modules": make_host_pair("""
        -from tvm import te, tir, dlight as dl
        -from tvm.tir import IntImm
        +from tvm import te, tirx as tir
        +from tvm.s_tir import dlight as dl
        +from tvm.tirx import IntImm
        -def tile(sch: tir.Schedule, other):
        -    return sch.get_block("b"), tvm.tir.Schedule, tir.floordiv, other.block
        +def tile(sch: tvm.s_tir.Schedule, other):
        +    return sch.get_sblock("b"), tvm.s_tir.Schedule, tir.floordiv, other.block
    """),
    "host code alone": split_diff("""
        -from tvm import tir
        -make = tir.Schedule
        +import tvm
        +from tvm import tirx as tir
        +make = tvm.s_tir.Schedule
    """),
}


@pytest.mark.parametrize(("old", "new"), CONVERSIONS.values(), ids=CONVERSIONS)
def test_migration_converts_and_is_idempotent(old, new):
    assert apply_migration(old) == (new, [])
    assert apply_migration(new) == (new, [])


@pytest.mark.oracle
@pytest.mark.parametrize("old", [old for old, _ in CONVERSIONS.values()], ids=CONVERSIONS)
def test_tvm_accepts_the_result(old):
    assert TVM.run(apply_migration(old)[0]).error is None


def test_printed_module_is_migrated():
    dump = (
        "# from tvm.script import tir as T\n\n@T.prim_func\ndef f():\n    with T.block('b'):\n        T.evaluate(0)\n"
    )
    expected = dump.replace("tir as", "tirx as").replace("T.block", "T.sblock").replace("func\n", "func(s_tir=True)\n")
    assert apply_migration(dump) == (expected, [])


def test_only_changes_between_source_and_target_apply():
    old, new = CONVERSIONS["blocks and their buffers"]
    halfway, _ = apply_migration(old, "0.19", "0.24")
    assert "s_tir" not in halfway
    assert apply_migration(halfway, "0.24", "0.27") == (new, [])


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('B = T.allocate_const([1], "int32", [1])', "allocate_const was removed in 0.24"),
        ("with T.LetStmt(1) as x: A[0] = x", "was replaced by bind"),
        ("a, b = A[0], A[1]", "mutable scalar"),
        ("x = tvm.unheard_of(A)", "mutable scalar"),
        ('B = T.decl_buffer((4, 4), "int32", axis_separators=[1])', "has no parameter axis_separators"),
        ("A.vstore([0], 1, predicate=T.bool(True))", "no longer takes a predicate"),
        ('p: T.handle("int8") = T.address_of(A[0])', "type of the element"),
        ('with T.decl_buffer((4,), "int32") as B: B[0] = 1', "TVM 0.27 rejects this"),
        ('T.evaluate(tvm.tir.AssertStmt(True, "a", None))', "no longer has the parameter message"),
        ("T.evaluate(tvm.TVMError)", "TVMError was removed in 0.25"),
        ("A[0] = (", "syntax error"),
    ],
)
def test_manual_actions_are_reported(line, expected):
    ((line_number, message),) = apply_migration(f"{OLD_IMPORTS}@T.prim_func\n{SIGNATURE}    {line}\n    A[0] = 0\n")[1]
    assert line_number == 5
    assert expected in message


def test_a_lazy_import_stays_lazy_when_it_is_split():
    text, _ = apply_migration("lazy from tvm.tir import IndexMap, Schedule\n")
    assert text == "lazy from tvm.tirx import IndexMap\nlazy from tvm.s_tir import Schedule\n"
