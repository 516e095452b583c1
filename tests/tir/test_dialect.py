import random

import pytest

from ir_lsp.analysis.file_analyzer import DIALECTS
from ir_lsp.arith.printer import format_expr
from ir_lsp.evaluate.semantic_index import EntryKind
from ir_lsp.ide.inlay_hints import compute_inlay_hints
from ir_lsp.ir.annotations import get_key_origin
from ir_lsp.ir.tir import Block, Buffer, For, PrimFunc, Store, UnknownStmt
from ir_lsp.ir.walk import walk_statements
from tests.documents import analyze_text, make_analyzer
from tests.tir.kernels import HEADER, KERNELS, mutate_kernel


def get_defined_value(text, name):
    entries = analyze_text(HEADER + text).semantic_index
    return next(entry.value for entry in entries if entry.kind is EntryKind.DEFINITION and entry.span.text == name)


def make_kernel(*lines, parameters='A: T.Buffer((4, 8), "float16"), n: T.int64'):
    return f"@T.prim_func(s_tir=True)\ndef f({parameters}):\n" + "".join(f"    {line}\n" for line in lines)


def find_first_statement(kind, text):
    return next(
        statement for statement in walk_statements(get_defined_value(text, "f").body) if isinstance(statement, kind)
    )


def test_root_block_holds_function_level_allocations():
    function = get_defined_value(KERNELS[0], "matmul")
    assert isinstance(function, PrimFunc) and function.is_complete
    assert [(node.name, type(node)) for node in function.parameters] == [("A", Buffer), ("B", Buffer), ("C", Buffer)]
    (root,) = function.body
    assert (root.name, [(node.name, node.scope) for node in root.allocations]) == ("root", [("S", "local")])
    product, relu = [node for node in walk_statements(root.body) if isinstance(node, Block)]
    assert [(axis.var.name, axis.kind.value, format_expr(axis.domain.extent)) for axis in product.axes] == [
        ("vi", "spatial", "n"),
        ("vj", "spatial", "8"),
        ("vk", "reduce", "16"),
    ]
    assert [region.origin.text for region in product.reads] == ["A[vi, vk]", "B[vk, vj]"]
    assert (product.origin.text, len(product.init)) == ('T.sblock("product")', 1)
    assert (relu.reads, format_expr(relu.predicate)) == (None, "f != 3")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("1", "1.0"),
        ("A[0, 1] * 1 + 0", "A[0, 1]"),
        ("n + 2 * 3", 'T.Cast("float16", n + 6)'),
        ("A[0, 1] * 0.5", 'T.Cast("float16", T.Cast("float32", A[0, 1]) * 0.5)'),
        ("A[0, 1] if n == 0 else 2", "T.if_then_else(n == 0, A[0, 1], 2.0)"),
    ],
)
def test_stored_value_is_cast_and_folded(source, expected):
    value = find_first_statement(Store, make_kernel(f"A[0, 0] = {source}")).value
    assert (format_expr(value), value.dtype) == (expected, "float16")


def test_annotations_record_key_origins():
    loop = find_first_statement(
        For, make_kernel('for i in T.serial(4, annotations={"a": 1, "pragma_copy": 2}):', "    A[i, 0] = 0")
    )
    assert loop.annotations == {"a": 1, "pragma_copy": 2}
    assert get_key_origin(loop.annotations, "pragma_copy").text == '"pragma_copy"'


def test_escaped_buffer_makes_function_inexact():
    text = "from library import fill\n" + make_kernel("A[0, 0] = fill(A)")
    assert not get_defined_value(text, "f").is_complete
    assert find_first_statement(UnknownStmt, text).origin.text == "A[0, 0] = fill(A)"


def test_inlay_hints_omit_explicit_properties():
    text = HEADER + "ROWS = 4\n"
    text += make_kernel(
        'S = T.sblock_alloc_buffer((ROWS,), "int8", scope="shared")',
        'U = T.sblock_alloc_buffer((T.int64(4),), "int8")',
        "for i, j in T.grid(ROWS, 8):",
        '    with T.sblock("b"):',
        '        vi = T.axis.remap("S", [i])',
        "        vj = T.axis.spatial(8, j)",
        "        Row = T.match_buffer(A[vi, 0:2])",
    )
    labels = [
        text[: hint.offset].split()[-1] + hint.label for hint in compute_inlay_hints(analyze_text(text), 0, len(text))
    ]
    assert labels == ["S: (4,)", "i: range(4)", "vi: range(4)", "Row: (1, 2), float16"]


@pytest.mark.parametrize(
    ("name", "description"),
    [
        ("S", "S: buffer of shape (n, 8), float32, local scope"),
        ("f", "f: int32, parallel loop over range(n * 8)"),
        ("vk", "vk: int32, reduce axis over range(16)"),
    ],
)
def test_hover_describes_buffers_and_variables(name, description):
    assert DIALECTS.get_view(get_defined_value(KERNELS[0], name)).describe_for_hover() == description


def test_error_is_reported_in_sum_of_3000_terms():
    terms = " + ".join(f"A[0, {index % 8}]" for index in range(3000))
    diagnostics = analyze_text(HEADER + make_kernel(f"A[1, 0] = {terms} + A[0, 0, 0]")).diagnostics
    assert [(diagnostic.code, diagnostic.span.text) for diagnostic in diagnostics] == [
        ("tir-index-count", "A[0, 0, 0]")
    ]


@pytest.mark.parametrize("text", KERNELS, ids=range(len(KERNELS)))
def test_truncated_line_reports_only_syntax_errors(text):
    lines = (HEADER + text).split("\n")
    for line_index, line in enumerate(lines):
        if line.startswith(" ") and "(" in line:
            truncated_lines = [*lines[:line_index], line[: line.index("(") + 1], *lines[line_index + 1 :]]
            codes = [diagnostic.code for diagnostic in analyze_text("\n".join(truncated_lines)).diagnostics]
            assert codes and all(code.startswith("syntax-") for code in codes), (truncated_lines[line_index], codes)


@pytest.mark.parametrize("minor", [24, 27])
def test_incremental_analysis_matches_full_analysis(minor):
    rng, incremental_analyzer = random.Random(minor), make_analyzer(f"0.{minor}")
    for _ in range(30):
        text = HEADER + "".join(mutate_kernel(item, rng) if rng.random() < 0.5 else item for item in KERNELS)
        incremental, full = (
            [(d.code, d.span.range[1:], d.summary) for d in item.analyze_text(text).diagnostics]
            for item in (incremental_analyzer, make_analyzer(f"0.{minor}"))
        )
        assert incremental == full
        assert not any(code.startswith("analysis-") for code, *_ in full)
