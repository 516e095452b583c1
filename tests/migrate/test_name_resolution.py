"""A migration edits only names that resolve to TVM, and reports unresolved or embedded code as manual actions."""

import textwrap

import pytest

from ir_lsp.diagnostics.edits import apply_edits
from ir_lsp.libraries.tvm.versions import parse_release
from ir_lsp.migrate.migration import migrate_text
from tests.migrate.test_migration import (
    NEW_IMPORTS,
    OLD_IMPORTS,
    SIGNATURE,
    apply_migration,
    make_host_pair,
    make_prim_func_pair,
    split_diff,
)

KERNEL = """\
@T.prim_func
def main(A: T.Buffer((8,), "int32"), B: T.Buffer((8,), "int32")):
    T.func_attr({"tir.noalias": True})
    C = T.alloc_buffer((8,), "int32")
    for i in range(8):
        with T.block("b"):
            vi = T.axis.spatial(8, i)
            x = A[vi]
            B[vi] = x
"""
RELAX = '@R.function\ndef f(x: R.Tensor((1, 1, 4), "float32"), y: R.Tensor((1, 1, 4, 4), "float32")):\n    return {}\n'
FALLBACK_IMPORT = (
    "try:\n    from tvm.script import tirx as T\nexcept ImportError:\n    from tvm.script import tir as T\n"
)


def make_relax_diff(old, new):
    return OLD_IMPORTS + RELAX.format(old), NEW_IMPORTS + RELAX.format(new)


def make_unchanged(code):
    return OLD_IMPORTS + textwrap.dedent(code), NEW_IMPORTS + textwrap.dedent(code)


CONVERSIONS = {
    "tensors": split_diff("""
         import tvm
        -from tvm import nd
        -from tvm.runtime.ndarray import array, empty
        -a = tvm.nd.array([1]).asnumpy(), nd.empty((1,)), nd.array([1]), tvm.runtime.ndarray.NDArray
        +from tvm import runtime as nd
        +from tvm.runtime import tensor as array, empty
        +a = tvm.runtime.tensor([1]).numpy(), nd.empty((1,)), nd.tensor([1]), tvm.runtime.Tensor
    """),
    "operators and options": make_host_pair("""
        -CONFIG = {"tir.disable_vectorize": True}
        +CONFIG = {"tirx.disable_vectorize": True}
         with tvm.transform.PassContext(config=CONFIG):
        -    op = tvm.ir.Op.get("tir.exp")
        +    op = tvm.ir.Op.get("tirx.exp")
    """),
    "a dtype in a constant": make_host_pair("""
        -DTYPE = "e4m3_float8"
        -@T.prim_func
        +DTYPE = "float8_e4m3fn"
        +@T.prim_func(s_tir=True)
         def f(A: T.Buffer((1,), DTYPE), B: T.Buffer((1,), "float32")):
             A[0] = T.reinterpret(DTYPE, T.Cast(DTYPE, B[0]))
        -g = f.with_attr("tir.noalias", True)
        +g = f.with_attr("tirx.noalias", True)
    """),
    "a schedule that is passed to a helper": make_host_pair("""
         def tile(anything):
        -    return anything.get_block("root")
        +    return anything.get_sblock("root")
         def make(module):
        -    return tile(tvm.tir.Schedule(module))
        +    return tile(tvm.s_tir.Schedule(module))
    """),
    "objects from a constructor or with an annotation": make_host_pair("""
         def describe(function: tvm.relax.Function):
             x = tvm.relax.Var("x")
        -    return function.params[0].struct_info, x.struct_info
        +    return function.params[0].ty, x.ty
    """),
    "an alias of a namespace": make_host_pair("""
         X = T
        -make = X.block
        +make = X.sblock
    """),
    "a scalar's dtype": make_prim_func_pair("""
        -A[0] = T.Cast(A[1].dtype, T.Cast(A.dtype, 1))
        +A[0] = T.Cast(A[1].ty.dtype, T.Cast(A.dtype, 1))
    """),
    "a changed default": make_relax_diff("R.nn.avg_pool1d((x))", "R.nn.avg_pool1d((x), count_include_pad=False)"),
    "a default that is used": make_relax_diff(
        'R.image.resize2d(y, (6, 6), method="cubic",)', 'R.image.resize2d(y, (6, 6), method="cubic", cubic_alpha=-0.5,)'
    ),
    "an unaffected mode": make_relax_diff(*["R.nn.pad(R.image.resize2d(y, (6, 6)), [0] * 8)"] * 2),
    "the user's own attribute": make_unchanged("""
         class Record:
             def __init__(self):
                 self.struct_info = "layout"
             def get_block(self, name):
                 return name
         sch = Record()
         print(sch.struct_info, sch.get_block("b"))
    """),
    "shadowed names": make_unchanged("""
         def f(T, names):
             return T.block, [tvm.tir for tvm in names], lambda tvm: tvm.nd
         if False:
             def g():
                 import other as T
                 return T.block
    """),
    "a file without TVM": ("# by the tvm team\nimport options\nprint(options.parse().struct_info)\n",) * 2,
    "a fallback for an older release": (FALLBACK_IMPORT + "make = T.sblock\n",) * 2,
    "TileLang": ("import tilelang.language as T\n@T.prim_func\ndef f():\n    pass\n",) * 2,
}


@pytest.mark.parametrize(("old", "new"), CONVERSIONS.values(), ids=CONVERSIONS)
def test_resolved_names_are_converted(old, new):
    assert apply_migration(old) == (new, [])
    assert apply_migration(new) == (new, [])


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('def tile(sch): return sch.get_block("b")', "if sch belongs to TVM, write get_sblock"),
        ("def f(node): return node.struct_info", "if node belongs to TVM, write ty"),
        ('def f(node): return hasattr(node, "struct_info")', "if node belongs to TVM, write ty"),
        ("def f(emit): return emit(out_sinfo=1)", "if emit belongs to TVM, write out_ty"),
        ('row = {"tir.noalias": 1}', 'write "tirx.noalias"'),
        ('print("e4m3_float8", "void")', 'write "float8_e4m3fn"'),
        ('D = "e4m3_float8"; print(D, T.Buffer((1,), D))', 'write "float8_e4m3fn"'),
        ('tvm.transform.PassContext(disabled_pass=["tir.CommonSubexprElimTIR"])', "look up its new name"),
        ("module = tvm.nd", "tvm.nd was removed"),
        ("tvm.nd.numpyasarray(1)", "numpyasarray was removed"),
        ("def f(x): return R.matmul(x, x, out_dtype=VOID)\nVOID = 'void'", "pass None"),
        ("def f(x, **options): return R.nn.avg_pool1d(x, **options)", "default of count_include_pad"),
        ("def f(x): return T.round(x)", "halves to even"),
        ("def f(x): return R.round(x)", "halves to even"),
        ("def f(bb, x): return bb.emit_te(tvm.topi.round, x)", "halves to even"),
        ("def f(x): return R.quantize(x, x, x)", "halves to even"),
        ("def f(x): return R.image.resize2d(x, (6, 6), method='nearest_neighbor')", "other pixels"),
        ("def f(x, mode): return R.nn.pad(x, [1, 1], pad_mode=mode)", "applies pad_mode"),
        (f"SOURCE = {KERNEL!r}; tvm.script.from_source(SOURCE)", "contains a script"),
        ("def load(path): return tvm.script.from_source(open(path).read())", "script that this call parses"),
        ("def make(f): return T.prim_func(f)", "needs s_tir=True"),
    ],
)
def test_unresolved_names_are_reported(code, expected):
    text, [(line_number, message)] = apply_migration(f"{OLD_IMPORTS}{code}\n")
    assert (text, line_number) == (f"{NEW_IMPORTS}{code}\n", 3)
    assert expected in message


def test_lists_a_name_with_several_bindings():
    text = "import os\nif os.name:\n    from tvm.script import tir as T\nelse:\n    import other as T\nT.block\n"
    result, [(line_number, message)] = apply_migration(text)
    assert (result, line_number) == (text.replace("tir as", "tirx as"), 6)
    assert "several bindings" in message


@pytest.mark.parametrize("header", ["from common import T", "from . import T", "from common import *"])
def test_lists_a_namespace_from_another_module(header):
    text, manual_actions = apply_migration(f"{header}\n{KERNEL}")
    assert text == f"{header}\n{KERNEL}"
    assert manual_actions[0][0] == 2
    assert "T is not imported from tvm" in manual_actions[0][1]


def test_converted_script_in_a_string_is_not_listed():
    script = apply_migration(OLD_IMPORTS + KERNEL)[0].removeprefix(NEW_IMPORTS)
    text = f"import tvm\ntvm.script.from_source({textwrap.indent(script, '  ')!r})\n"
    assert apply_migration(text) == (text, [])


@pytest.mark.parametrize("source", [parse_release("0.19"), None])
def test_finishes_a_half_converted_file(source):
    rest = f"@T.prim_func\n{SIGNATURE}    v = A[0]\n    A[1] = v\n"
    rest += KERNEL.replace("main", "other").replace("T.block", "T.sblock")
    partly_migrated = NEW_IMPORTS + KERNEL + rest
    migration = migrate_text(partly_migrated, source, parse_release("0.27"))
    expected, _ = apply_migration(OLD_IMPORTS + KERNEL + rest.replace("T.sblock", "T.block"))
    assert (apply_edits(partly_migrated, migration.edits), migration.manual_actions) == (expected, [])


def test_code_with_ambiguous_semantics_is_reported():
    text, manual_actions = apply_migration(NEW_IMPORTS + KERNEL.replace("T.prim_func", "T.prim_func(s_tir=True)"))
    assert all(fragment in text for fragment in ("T.sblock(", "T.alloc_buffer(", "x = A[vi]"))
    assert [line_number for line_number, _ in manual_actions] == [6, 10]


def test_lists_a_kernel_whose_import_alone_was_changed():
    partly_migrated = f"{NEW_IMPORTS}@T.prim_func\n{SIGNATURE}    v = A[0]\n    A[1] = v\n"
    text, manual_actions = apply_migration(partly_migrated)
    assert (text, [line_number for line_number, _ in manual_actions]) == (partly_migrated, [3, 5])
