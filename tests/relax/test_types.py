"""Inferred types in inlay hints, and the definitions of symbolic dimensions."""

import pytest

from ir_lsp.evaluate.semantic_index import EntryKind
from ir_lsp.ide.inlay_hints import compute_inlay_hints
from tests.documents import analyze_text
from tests.relax.programs import HEADER, PROGRAMS


def collect_type_hints(text):
    """Return the label of the last inlay hint for each name in `text`."""
    return {
        text[: hint.offset].split()[-1]: hint.label.removeprefix(": ")
        for hint in compute_inlay_hints(analyze_text(text), 0, len(text))
    }


@pytest.mark.parametrize("text", PROGRAMS)
def test_valid_programs_have_no_diagnostics(text):
    assert not analyze_text(text).diagnostics


def test_unannotated_bindings_have_hints():
    types = collect_type_hints(PROGRAMS[0])
    assert types["bias"] == 'R.Tensor((4,), "float32")'
    assert types["halves"] == 'R.Tuple(R.Tensor((n, 4), "float32"), R.Tensor((n, 4), "float32"))'
    assert types["right"] == types["shifted"] == types["cleared"] == 'R.Tensor((n, 4), "float32")'
    assert not {"cls", "w", "product"} & types.keys()


def test_types_flow_through_casts_branches_macros_and_local_functions():
    types = collect_type_hints(PROGRAMS[1])
    assert types["squared"] == types["chosen"] == 'R.Tensor((rows, 3), "float32")'
    assert types["flat"] == 'R.Tensor((rows * 3,), "float32")'
    assert types["pair"] == 'R.Tuple(R.Tensor((k,), "int32"), R.Tensor((), "int32"))'
    assert "square" not in types


@pytest.mark.parametrize(
    ("orelse", "expected"),
    [
        ("R.exp(x)", 'R.Tensor((n, 4), "float32")'),
        ("R.permute_dims(x)", 'R.Tensor(dtype="float32", ndim=2)'),
        ('R.astype(x, "int32")', "R.Tensor((n, 4))"),
        ("R.sum(x)", 'R.Tensor(dtype="float32")'),
        ("R.shape([n])", "R.Object"),
    ],
)
def test_if_type_is_the_join_of_its_branch_types(orelse, expected):
    text = f"""{HEADER}
@R.function
def main(c: R.Tensor((), "bool"), x: R.Tensor(("n", 4), "float32")):
    if c:
        y = x
    else:
        y = {orelse}
    result = y
    return result
"""
    assert collect_type_hints(text)["result"] == expected


def test_return_type_omits_symbols_that_no_parameter_defines():
    text = f"""{HEADER}
@R.function
def inner(x: R.Tensor(ndim=1, dtype="int32")):
    m = T.int64()
    y = R.match_cast(x, R.Tensor((m,), "int32"))
    return y

@R.function
def main(x: R.Tensor((4,), "int32")):
    result = inner(x)
    return result
"""
    assert collect_type_hints(text)["result"] == 'R.Tensor(dtype="int32", ndim=1)'


def test_dimension_uses_resolve_to_the_first_occurrence():
    text = f"""{HEADER}
@R.function
def main(x: R.Tensor(("size", "2 * size"), "float32")) -> R.Shape(["size + 1"]):
    size = T.int64()
    return R.shape([size + 1])
"""
    uses = [use for use in analyze_text(text).semantic_index if use.kind is EntryKind.USE and use.span.text == "size"]
    assert len({use.span.range[1:] for use in uses}) == text.count("size")
    assert {use.definition.range.start for use in uses} == {text.index("size")}
