import pytest

from ir_lsp.libraries.release import ANY_RELEASE
from ir_lsp.libraries.renames import (
    Rename,
    find_keyword_rename,
    find_member_rename,
    find_string_rename,
    list_member_renames,
)
from ir_lsp.libraries.tvm import history
from ir_lsp.libraries.tvm.library import TVM
from tests.libraries.support import find_symbol, make_release


def test_member_renames_match_the_api_table():
    mismatches = []
    for rename in list_member_renames(TVM):
        after = rename.version[1]
        is_removed = find_symbol(rename.old, after) is None or rename.old.endswith("T.alloc_buffer")
        if not (find_symbol(rename.old, after - 1) and is_removed and find_symbol(rename.new, after)):
            mismatches.append(rename)
    assert mismatches == []


def test_every_move_has_a_moved_member():
    moved = {(r.old.rpartition(".")[0], r.new.rpartition(".")[0], r.version) for r in list_member_renames(TVM)}
    assert [move for move in history.MOVES if move[:3] not in moved] == []


def test_keyword_renames_match_the_api_table():
    functions = [
        f"{owner}.{name}" for owner in ("T", "R", "relax") for name in find_symbol(owner, 19, 27).list_members()
    ]
    for rename in history.KEYWORDS:
        release = make_release(rename.version[1])
        assert any(find_keyword_rename(TVM, path, rename.old, release) == rename for path in functions), rename


@pytest.mark.parametrize(
    ("owner", "name", "minor", "expected"),
    [
        ("T", "block", 27, Rename("block", "sblock", (0, 24))),
        ("T", "sblock", 19, Rename("block", "sblock", (0, 24))),
        ("T", "sblock_alloc_buffer", 23, Rename("alloc_buffer", "sblock_alloc_buffer", (0, 24))),
        ("T", "allocate", 27, Rename("allocate", "alloc_buffer", (0, 24), is_safe=False)),
        ("T", "e4m3_float8x4", 20, Rename("e4m3_float8x4", "float8_e4m3fnx4", (0, 20))),
        ("T", "simdgroup_load", 27, Rename("simdgroup_load", "metal.simdgroup_load", (0, 25))),
        ("T", "ptx_mma", 26, Rename("ptx_mma", "ptx.mma.legacy", (0, 25))),
        ("T", "ptx_mma", 27, Rename("ptx_mma", "ptx_legacy.mma", (0, 27))),
        ("T", "realize", 27, Rename("realize", None, (0, 24), is_safe=False)),
        ("tvm", "tir", 24, Rename("tir", "tirx", (0, 24))),
        ("tvm.script", "tirx", 19, Rename("tir", "tirx", (0, 24))),
        ("Schedule", "get_block", 25, Rename("get_block", "get_sblock", (0, 24))),
        ("dpl.CallPattern", "has_struct_info", 27, Rename("has_struct_info", "has_ty", (0, 26))),
        ("tir", "Block", 26, Rename("Block", "SBlock", (0, 24))),
        ("tir", "Block", 27, Rename("tvm.tir.Block", "tvm.s_tir.SBlock", (0, 27), is_move=True)),
        ("tir", "SBlock", 19, Rename("Block", "SBlock", (0, 24))),
        ("tir", "Schedule", 27, Rename("tvm.tir.Schedule", "tvm.s_tir.Schedule", (0, 24), is_move=True)),
        ("tir", "TensorIntrin", 27, Rename("tvm.tirx.TensorIntrin", "tvm.s_tir.TensorIntrin", (0, 27), is_move=True)),
        ("tir.transform", "InjectCopyIntrin", 27, Rename("InjectCopyIntrin", None, (0, 20), is_safe=False)),
        ("tvm", "s_tir", 19, Rename("tir", "s_tir", (0, 24), is_safe=False)),
        ("tvm", "_ffi", 27, Rename("_ffi", None, (0, 21), is_safe=False)),
        ("T", "blokc", 27, None),
        ("T", "break_loop", 19, None),
        ("R", "block", 27, None),
        ("T.ptx", "exp2", 27, None),
    ],
)
def test_missing_member_resolves_to_its_rename(owner, name, minor, expected):
    assert find_member_rename(TVM, owner, name, make_release(minor)) == expected


def test_rename_must_apply_to_the_whole_version_range():
    assert find_member_rename(TVM, "T", "block", make_release(24, 27)).new == "sblock"
    assert find_member_rename(TVM, "T", "block", make_release(23, 27)) is None
    assert find_member_rename(TVM, "T", "sblock", ANY_RELEASE) is None
    assert find_member_rename(TVM, "T", "ret", make_release(25, 27)) is None
    assert find_keyword_rename(TVM, "R.call_tir", "out_sinfo", make_release(25, 27)) is None
    assert find_keyword_rename(TVM, "R.call_tir", "out_ty", make_release(0, 23)).old == "out_sinfo"
    assert find_string_rename(TVM, "tir.noalias", ANY_RELEASE) is None


@pytest.mark.parametrize(
    ("function", "keyword", "minor", "expected"),
    [
        ("R.call_tir", "out_sinfo", 27, Rename("out_sinfo", "out_ty", (0, 26))),
        ("R.call_tir", "out_ty", 19, Rename("out_sinfo", "out_ty", (0, 26))),
        ("R.call_packed", "sinfo_args", 26, Rename("sinfo_args", "ty_args", (0, 26))),
        ("R.call_tir", "tir_vars", 27, Rename("tir_vars", None, (0, 26), is_safe=False)),
        ("T.int32", "is_size_var", 27, Rename("is_size_var", None, (0, 26), is_safe=False)),
        ("R.call_tir", "out_ty", 27, None),
        ("R.add", "out_sinfo", 27, None),
        ("T.prim_func", "s_tir", 19, None),
        ("R.nothing", "out_sinfo", 27, None),
    ],
)
def test_unknown_keyword_resolves_to_its_rename(function, keyword, minor, expected):
    assert find_keyword_rename(TVM, function, keyword, make_release(minor)) == expected


def test_string_resolves_to_its_rename():
    assert find_string_rename(TVM, "tir.noalias", make_release(27)) == Rename("tir.noalias", "tirx.noalias", (0, 24))
    assert find_string_rename(TVM, "tirx.noalias", make_release(19)).old == "tir.noalias"
    assert find_string_rename(TVM, "tirx.noalias", make_release(27)) is None
    assert find_string_rename(TVM, "tir.LoopPartition", make_release(24)).new == "s_tir.LoopPartition"
    assert find_string_rename(TVM, "tir.Simplify", make_release(27)).new == "tirx.StmtSimplify"
    assert find_string_rename(TVM, "tirx.StmtSimplify", make_release(19)).old == "tir.Simplify"
    assert find_string_rename(TVM, "e5m2_float8", make_release(20)).new == "float8_e5m2"
