import pytest

from ir_lsp.arith.dtypes import DType, parse_dtype
from ir_lsp.arith.expr import IntImm, Opaque, Var
from ir_lsp.arith.ops import (
    OperandError,
    cast,
    ceildiv,
    logical_not,
    make_binary_op,
    make_conjunction,
    split_conjunction,
)
from ir_lsp.arith.printer import format_expr

i, n, u = Var("i"), Var("n", "int64"), Var("u", "uint32")
f, h, v, b = Var("f", "float32"), Var("h", "float16"), Var("v", "float32x4"), Var("b", "bool")
unknown = Opaque("x", None)


@pytest.mark.parametrize(
    ("text", "parsed"),
    [
        ("float", DType("float32", "float", 32)),
        ("uint8x16", DType("uint8", "uint", 8, 16)),
        ("boolx4", DType("bool", "bool", 8, 4)),
        ("float8_e4m3fnx4", DType("float8_e4m3fn", "float8", 8, 4)),
        ("int32xvscalex4", DType("int32", "int", 32, 4, True)),
        ("", DType("void", "void", 0)),
        *((text, None) for text in ("fp32", "Float32", "float32x0", "float32x", "int300", "float32abc", None)),
    ],
)
def test_parse_dtype(text, parsed):
    assert parse_dtype(text) == parsed


@pytest.mark.parametrize(
    ("op", "left", "right", "text", "dtype"),
    [
        ("+", i, 0, "i", "int32"),
        ("*", 1, n, "n", "int64"),
        ("*", i, 0, "0", "int32"),
        ("%", i, 1, "0", "int32"),
        ("//", -7, 2, "-4", "int32"),
        ("/", -7, 2, "-3", "int32"),
        ("+", 2**31 - 1, 1, "-2147483648", "int32"),
        ("+", i, n, 'T.Cast("int64", i) + n', "int64"),
        ("+", i, u, 'T.Cast("uint32", i) + u', "uint32"),
        ("+", h, 1, "h + 1.0", "float16"),
        ("+", h, 1.5, 'T.Cast("float32", h) + 1.5', "float32"),
        ("<", v, 1, "v < T.Broadcast(1.0, 4)", "boolx4"),
        ("<", 1, 2, "True", "bool"),
        ("and", True, b, "b", "bool"),
        ("//", unknown, 2, "x // 2", None),
        ("+", unknown, f, "x + f", None),
    ],
)
def test_binary_op_folds_and_promotes(op, left, right, text, dtype):
    result = make_binary_op(op, left, right)
    assert (format_expr(result), result.dtype) == (text, dtype)


@pytest.mark.parametrize(
    ("op", "left", "right", "reason"),
    [
        ("//", f, 2, "takes integers, but found float32"),
        ("%", i, 0, "division by zero"),
        ("+", v, Var("w", "float32x2"), "lanes differ"),
        ("+", Var("p", "handle"), 1, "no common type"),
        ("and", i, b, "takes booleans"),
        ("+", u, -1, "-1 does not fit in uint32"),
        ("+", i, 10**5000, "does not fit in int64"),
    ],
    ids=lambda _: "",
)
def test_invalid_operands_are_rejected(op, left, right, reason):
    with pytest.raises(OperandError, match=reason):
        make_binary_op(op, left, right)


def test_cast_folds_constants():
    assert cast("int64", 3) == IntImm(3, "int64")
    assert cast("int32", 1.5) == IntImm(1)


def test_split_conjunction_inverts_make_conjunction():
    parts = [make_binary_op("<", i, 3), b, logical_not(b)]
    assert split_conjunction(make_conjunction(parts)) == parts
    assert split_conjunction(make_conjunction([])) == []


def test_format_expr_parenthesizes_by_precedence():
    assert format_expr(ceildiv(i, 4)) == "(i + 4 - 1) // 4"
    assert format_expr(make_binary_op("-", i, make_binary_op("-", i, 1))) == "i - (i - 1)"
    assert (
        format_expr(logical_not(make_binary_op("or", b, make_binary_op("==", make_binary_op("<", i, 1), b))))
        == "not (b or (i < 1) == b)"
    )


def test_long_sum_formats_without_recursion():
    total = i
    for _ in range(3000):
        total = make_binary_op("+", total, i)
    assert format_expr(total).count("+") == 3000
