"""The type rules, applied to IR nodes with no source-level call, as a model of a library wrapper applies them."""

import pytest

from ir_lsp.analysis.dialects import create_dialect_registry
from ir_lsp.diagnostics.errors import DiagnosticError
from ir_lsp.dialects.relax.operators.origin import ExplicitOrigin
from ir_lsp.dialects.relax.operators.registry import build_operator_call
from ir_lsp.evaluate.evaluator import FileEvaluator
from ir_lsp.ir import relax
from ir_lsp.ir.relax_dimensions import make_dimension
from ir_lsp.ir.relax_printer import format_type
from ir_lsp.ir.relax_types import make_tensor_type
from ir_lsp.libraries.api import get_api
from ir_lsp.libraries.tvm.library import TVM
from ir_lsp.libraries.tvm.versions import parse_release
from ir_lsp.source.file import File
from ir_lsp.source.span import LogicalLine, Span

LINE = LogicalLine(File("model.py"), "self.projection(hidden)", 0)
ARGUMENT_SPAN = Span(LINE, 16, 22)


@pytest.fixture
def ev():
    release = parse_release("0.27")
    apis = {TVM.root_module: get_api(TVM, release)}
    return FileEvaluator(LINE.file, release, apis, create_dialect_registry(), None, None, lambda offset: None)


def make_tensor(name, *shape):
    return relax.Variable(make_tensor_type(tuple(map(make_dimension, shape)), "float32"), None, name)


def test_result_type_is_inferred_from_operands_and_attributes(ev):
    a, b = make_tensor("a", 2, 3), make_tensor("b", 3, 5)
    call = build_operator_call(ev, "matmul", {"x2": b, "x1": a}, {"out_dtype": "float16"}, ExplicitOrigin(LINE.span))
    assert (call.callee, call.args, call.origin) == ("relax.matmul", (a, b), LINE.span)
    assert format_type(call.type) == 'R.Tensor((2, 5), "float16")'


def test_omitted_attributes_have_the_defaults_of_the_release(ev):
    operands = {"data": make_tensor("x", 1, 3, 8, 8), "weight": make_tensor("w", 4, 3, 3, 3)}
    call = build_operator_call(ev, "nn.conv2d", operands, {"strides": 2}, ExplicitOrigin(LINE.span))
    assert format_type(call.type) == 'R.Tensor((1, 4, 3, 3), "float32")'
    assert (call.attributes["strides"], call.attributes["data_layout"]) == ((2, 2), "NCHW")


def test_matmul_error_uses_the_spans_and_names_of_the_origin(ev):
    origin = ExplicitOrigin(LINE.span, {"x1": ARGUMENT_SPAN}, {"x2": "self.projection.weight"})
    with pytest.raises(DiagnosticError) as error:
        build_operator_call(ev, "matmul", {"x1": make_tensor("a", 2, 3), "x2": make_tensor("b", 4, 3)}, {}, origin)
    diagnostic = error.value.diagnostic
    assert (diagnostic.code, diagnostic.span, diagnostic.fix) == ("relax-matmul-reduction", LINE.span, None)
    assert diagnostic.summary == (
        "cannot multiply hidden of shape (2, 3) by self.projection.weight of shape (4, 3): "
        "hidden has 3 columns but self.projection.weight has 4 rows"
    )
    assert [location.span for location in diagnostic.locations] == [ARGUMENT_SPAN, None]
    assert "one axis of tensor hidden with one along an axis of tensor self.projection.weight" in diagnostic.detail


@pytest.mark.parametrize(("spans", "expected"), [({"axis": ARGUMENT_SPAN}, ARGUMENT_SPAN), ({}, LINE.span)])
def test_attribute_error_is_on_the_argument_or_else_the_call(ev, spans, expected):
    with pytest.raises(DiagnosticError) as error:
        build_operator_call(ev, "sum", {"x": make_tensor("a", 2, 3)}, {"axis": [2]}, ExplicitOrigin(LINE.span, spans))
    assert (error.value.diagnostic.code, error.value.diagnostic.span) == ("relax-axis", expected)


def test_warning_is_reported_to_the_sink(ev):
    build_operator_call(ev, "sort", {"x": make_tensor("a", 2, 3)}, {"axis": 2}, ExplicitOrigin(LINE.span))
    assert [diagnostic.code for diagnostic in ev.sink.get_diagnostics()] == ["relax-unchecked-axis"]
