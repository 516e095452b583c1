"""The calls that the operators build, which the pattern matcher reads."""

from ir_lsp.analysis.file_analyzer import FileAnalyzer
from ir_lsp.analysis.options import AnalysisOptions
from ir_lsp.ir import relax
from ir_lsp.libraries.tvm.versions import parse_release
from tests.relax.operators.programs import make_program


def build_call(call):
    analysis = FileAnalyzer(AnalysisOptions(parse_release("0.27"))).analyze_text(make_program([call]))
    return analysis.globals["main"][0].body.bindings[-1].value


def summarize_node(node):
    if isinstance(node, relax.Call):
        return node.callee, *map(summarize_node, node.args)
    return node.name if isinstance(node, relax.Variable) else node.value.value


def test_linear_is_made_of_three_operators():
    call = build_call('R.linear(f32[2,4], f32[6,4], f32[6], out_dtype="float32")')
    assert summarize_node(call) == ("relax.add", ("relax.matmul", "p1", ("relax.permute_dims", "p2")), "p3")
    assert call.args[0].attributes["out_dtype"] == "float32"


def test_operands_are_in_the_order_of_tvm():
    assert summarize_node(build_call("R.subtract(x2=f32[2], x1=f32[2])")) == ("relax.subtract", "p2", "p1")
    assert summarize_node(build_call("R.nn.relu6(f32[2])")) == ("relax.clip", "p1", 0, 6)
    assert summarize_node(build_call("R.arange(5)")) == ("relax.arange", 0, 5, 1)
    assert (
        summarize_node(build_call("R.nn.attention(f32[1,2,3,4], p1, p1, f32[1,1,1,2])"))[0] == "relax.nn.attention_bias"
    )


def test_attributes_are_completed_as_tvm_completes_them():
    attributes = build_call("R.nn.conv2d(f32[1,3,8,8], f32[4,3,3,3], strides=2, padding=[1, 0])").attributes
    assert attributes == {
        "strides": (2, 2), "padding": (1, 0, 1, 0), "dilation": (1, 1), "groups": 1,
        "data_layout": "NCHW", "kernel_layout": "OIHW", "out_layout": "NCHW", "out_dtype": None,
    }  # fmt: skip
