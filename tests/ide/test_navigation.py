import pytest

from ir_lsp.diagnostics.edits import apply_edits
from ir_lsp.ide.navigation import find_definitions, resolve_symbol
from ir_lsp.ide.rename import RenameError, compute_rename_edits
from tests.ide.programs import GEMM, create_cursor_at, get_line_numbers

TYPE_VARIABLES = """\
from __future__ import annotations; from typing import TypeVar
from tvm.script import relax as R, tirx as T
n = TypeVar("n")

@T.prim_func(s_tir=True)
def clear(A: T.Buffer((n,), "int32")):
    for i in range(n):
        A[i] = 0

@R.function
def main(x: R.Tensor((n, "n + 1"), "int32"), flag: R.Tensor((), "bool")):
    if flag:
        y = R.add(x, x)
    else:
        y = x
    return y
"""
MACRO = """\
from tvm.script import tirx as T
FAST = True

@T.inline
def put(target, value):
    target[0] = value

@T.prim_func(s_tir=True)
def main(A: T.Buffer((4,), "int32"), B: T.Buffer((4,), "int32")):
    count = 0
    for i in range(4):
        count = count + A[i]
    put(A, value=count)
    if not FAST:
        B[0] = 1
"""


@pytest.mark.parametrize(
    ("marked", "text", "expected"),
    [
        ("spatial(SIZE, $i)", GEMM, [17, 19]),
        ("$X[vi", GEMM, [10, 16]),
        ("return $y", GEMM, [28, 29, 31]),
        ("cls.ge$mm", GEMM, [10, 27, 35]),
        ("($n * n", GEMM, [23, 23, 25, 30, 30]),
        ('"$n * 2"', GEMM, [23, 23, 25, 30, 30]),
        ('T.sblock("pro$duct")', GEMM, [12, 36, 39]),
        ('get_sblock("pro$duct")', GEMM, [12, 36, 39]),
        ("sch.bind(ou$ter", GEMM, [38, 40]),
        ("range($n)", TYPE_VARIABLES, [3, 3, 6, 7, 11, 11]),
        ("return $y", TYPE_VARIABLES, [13, 15, 16]),
        ("value=co$unt", MACRO, [10, 12, 12, 13]),
    ],
)
def test_references(marked, text, expected):
    cursor = create_cursor_at(marked, text)
    assert get_line_numbers(cursor, [span for span, _ in resolve_symbol(cursor).occurrences]) == expected


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("X[v$i", [13]),
        ("cls.ge$mm", [10]),
        ("range(SI$ZE)", [4]),
        ('cache_read("pro$duct"', [12]),
        ("ro$ws, col", [11]),
    ],
)
def test_definition(marked, expected):
    cursor = create_cursor_at(marked)
    assert get_line_numbers(cursor, find_definitions(cursor)) == expected


def test_host_names_are_not_resolved():
    assert resolve_symbol(create_cursor_at("str(SI$ZE)")) is None
    assert compute_rename_edits(create_cursor_at("to$tal ="), "size") is None


@pytest.mark.parametrize(
    ("marked", "text", "old", "new"),
    [
        ("relu(hid$den)", GEMM, "hidden", "product"),
        ("cls.ge$mm", GEMM, "gemm", "dense"),
        ('get_sblock("pro$duct")', GEMM, "product", "mm"),
        ("value=co$unt", MACRO, "count", "total"),
    ],
)
def test_rename_changes_every_occurrence(marked, text, old, new):
    assert apply_edits(text, compute_rename_edits(create_cursor_at(marked, text), new)) == text.replace(old, new)


def test_rename_of_a_dimension_edits_strings():
    renamed = apply_edits(TYPE_VARIABLES, compute_rename_edits(create_cursor_at("range($n)", TYPE_VARIABLES), "rows"))
    assert 'rows = TypeVar("rows")' in renamed
    assert '(rows, "rows + 1")' in renamed


@pytest.mark.parametrize(
    ("marked", "text", "new", "reason"),
    [
        ("X[v$i", GEMM, "vj", "would change"),
        ("spatial(SIZE, $i)", GEMM, "SIZE", "would change"),
        ("cls.ge$mm", GEMM, "main", "would change"),
        ("X[v$i", GEMM, "for", "not a valid Python identifier"),
        ('T.sblock("pro$duct")', GEMM, "bias", "already a block"),
        ("$X[vi", GEMM + 'sch.get_sblock("X_shared")\n', "Input", "line 42"),
        ("cls.ge$mm", GEMM + 'run(Net, "gemm")\n', "dense", "line 42"),
        ("X[v$i", GEMM.replace("T.float32(0)", "T.float32(0"), "a", "syntax error"),
        ("= val$ue", MACRO, "item", "line 13"),
        ("$B: T.Buffer", MACRO, "Out", "line 15"),
    ],
)
def test_unsafe_rename_is_rejected(marked, text, new, reason):
    with pytest.raises(RenameError, match=reason):
        compute_rename_edits(create_cursor_at(marked, text), new)
