"""The behavior of the copy pass that the Markdown cases do not cover: hovers, spans, settings, caching and limits."""

import pytest

from tests.documents import analyze_text, make_analyzer
from tests.patterns.support import get_codes, get_hover_text

KEY = '"pragma_dma_copy"'


def build_program(store, loops="for i, j in T.grid(4, 8):", key=KEY):
    return f"""\
from tvm.script import tir as T

@T.prim_func
def f(A: T.Buffer((16, 16), "float32"), B: T.Buffer((64,), "float32"), H: T.Buffer((64,), "float16"), n: T.int32):
    for o in range(2):
        with T.attr(0, {key}, 1):
            {loops}
                {store}
"""


def get_copy_hover(*args):
    return get_hover_text(analyze_text(build_program(*args), "0.19"), KEY)


def test_hover_describes_padded_copy():
    store = "B[o * 32 + i * 8 + j] = T.if_then_else(1 <= i and j < 6, A[i - 1, j + 2], T.float32(0))"
    assert get_copy_hover(store).splitlines() == [
        "copy A to B",
        "source:      A, shape (3, 6), strides (16, 1), offset 2",
        "destination: B, shape (4, 8), strides (8, 1), offset o * 32",
        "padding:     before (1, 0), after (0, 2), with 0.0",
    ]


@pytest.mark.parametrize(
    ("store", "loops", "expected_fragment"),
    [
        ("H[i] = B[i * n]", "for i in range(n):", "copy B to H, cast from float32 to float16"),
        ("H[i] = B[i * n]", "for i in range(n):", "B, shape (n,), strides (n,), offset 0"),
        ("B[i] = T.Select(2 * i < 7, B[i + 8], T.float32(1))", "for i in range(8):", "before (0,), after (4,)"),
        ("B[i] = T.Select(i // 2 >= 1, B[i + 8], T.float32(1))", "for i in range(8):", "before (2,), after (0,)"),
        ("B[o] = A[o, 3]", "if True:", "A, shape (1,), strides (1,), offset o * 16 + 3"),
    ],
)
def test_hover_describes_shape_strides_and_cast(store, loops, expected_fragment):
    assert expected_fragment in get_copy_hover(store, loops)


@pytest.mark.parametrize("value", ["B[i * j]", "T.Select(i < 2, B[i], B[j])", "B[unknown(i)]"])
def test_invalid_or_unknown_copy_has_no_hover(value):
    assert get_copy_hover(f"B[i * 8 + j] = {value}") is None


@pytest.mark.parametrize(
    ("value", "expected_span_text"),
    [
        ("B[o + (i + 1) * j + 2]", "(i + 1) * j"),
        ("T.Select(i < 2 and j != 3, B[i], T.float32(0))", "j != 3"),
        ("T.Select(i < 2, T.float32(0), B[i])", "B[i]"),
        ("T.exp(B[i])", "T.exp(B[i])"),
        ("n", "B[i * 8 + j]"),
    ],
)
def test_diagnostic_spans_invalid_subexpression(value, expected_span_text):
    (diagnostic,) = analyze_text(build_program(f"B[i * 8 + j] = {value}"), "0.19").diagnostics
    assert (diagnostic.span.text, diagnostic.locations[0].span.text) == (expected_span_text, KEY)


@pytest.mark.parametrize(
    ("version", "setting", "key", "is_checked"),
    [
        ("0.19", (), "burst", False),
        ("0.19", ("burst",), "burst", True),
        ("0.19", ("pragma_burst",), "burst", True),
        ("0.20", (), "dma_copy", False),
        ("0.20", ("burst",), "burst", True),
        ("0.20", ("burst",), "memcpy", True),
    ],
)
def test_setting_adds_keys_and_enables_check(version, setting, key, is_checked):
    text = build_program("B[i * 8 + j] = B[i * j]", key=f'"pragma_{key}"')
    assert get_codes(analyze_text(text, version, setting)) == ["copy-nonlinear-index"] * is_checked


def test_result_is_cached_until_function_or_keys_change():
    text, analyzer = build_program("B[i * 8 + j] = B[i * j]", key='"pragma_burst"'), make_analyzer("0.19")
    call = 'import tvm\ntvm.tir.transform.InjectCopyIntrin("{}", print)\n'.format
    (first,) = analyzer.analyze_text(text + call("burst")).diagnostics
    assert analyzer.analyze_text(text + call("burst") + "x = 1\n").diagnostics[0] is first
    assert not analyzer.analyze_text(text + call("bursts")).diagnostics


def test_long_sums_and_conjunctions_do_not_overflow_stack():
    index, condition = " + ".join(["n"] * 3000), " and ".join(f"i < n + {k}" for k in range(1000))
    assert get_codes(analyze_text(build_program(f"B[i * 8 + j] = B[{index} + i * j]"), "0.19")) == [
        "copy-nonlinear-index"
    ]
    assert get_codes(
        analyze_text(build_program(f"B[i * 8 + j] = T.Select({condition}, B[i], T.float32(0))"), "0.19")
    ) == ["analysis-limit"]
