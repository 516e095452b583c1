"""Host code drives the Relax builder through a test dialect, without a script function."""

import textwrap

import pytest

from ir_lsp.analysis import file_analyzer
from ir_lsp.analysis.dialects import create_dialect_registry
from ir_lsp.dialects.relax.bindings import emit_binding
from ir_lsp.dialects.relax.builder import Builder, FunctionOptions
from ir_lsp.dialects.relax.constants import convert_to_expr
from ir_lsp.dialects.relax.dataflow import close_dataflow_block
from ir_lsp.dialects.relax.function import FunctionDefinition, emit_return, finish_function
from ir_lsp.evaluate.dialect import Dialect
from ir_lsp.evaluate.protocols import AbstractValue
from ir_lsp.ir import relax
from ir_lsp.ir.relax_printer import format_type
from tests.documents import analyze_text, make_analyzer

HEADER = """\
from tvm import relax
from tvm.script import relax as R
from library import flag
bb = relax.BlockBuilder()
"""
WITH_FUNCTION = 'with bb.function(x=R.Tensor((2, 8), "float32"), w=R.Tensor((8, 4), "float32")) as (x, w):\n'


class Method(AbstractValue):
    def __init__(self, implementation):
        self.implementation = implementation

    def handle_call(self, call):
        return self.implementation(call)


class FunctionContext(AbstractValue):
    """`with bb.function(name=type, ...)` binds the parameters, and adds the function `main` to the observations."""

    def __init__(self, call):
        parameters = [
            relax.Variable(type_, call.find_keyword_span(name), name) for name, type_ in call.keywords.items()
        ]
        self.definition = FunctionDefinition("main", call.callee_span, tuple(parameters), body_end=call.span)

    def enter_context(self, ev):
        self.builder = Builder(ev, FunctionOptions(), ev.heap.create_timestamp())
        self.builder.define_parameters(self.definition.parameters)
        ev.builders.push_builder(self.builder)
        return self.definition.parameters

    def exit_context(self, ev):
        ev.builders.pop_builder()
        ev.sink.add_observation(finish_function(self.builder, self.definition))


class DataflowContext(AbstractValue):
    def __init__(self, call):
        self.builder, self.header = call.ev.builders.get_current(Builder), call.span

    def enter_context(self, ev):
        self.block = self.builder.open_block(self.header)

    def exit_context(self, ev):
        close_dataflow_block(self.builder, self.block, {})


def read_argument(call):
    """Return the builder that `call` modifies, its only argument, and the span of that argument."""
    builder, span = call.ev.builders.get_current(Builder), call.get_argument_span(0)
    builder.record_mutation()
    return builder, convert_to_expr(call.ev, call.args[0], span), span


def emit_value(call):
    builder, value, span = read_argument(call)
    return emit_binding(builder, "lv", call.span, value, span)


class BlockBuilder(AbstractValue):
    def get_attribute(self, ev, name, span):
        methods = {
            "function": FunctionContext,
            "dataflow": DataflowContext,
            "emit": emit_value,
            "emit_func_output": lambda call: emit_return(*read_argument(call)),
        }
        return Method(methods[name])


@pytest.fixture(autouse=True)
def register_test_dialect(monkeypatch):
    builtins = {"relax.BlockBuilder": lambda call: BlockBuilder()}
    registry = create_dialect_registry()
    registry.register_dialect("test", lambda: Dialect(builtins), tuple(builtins))
    monkeypatch.setattr(file_analyzer, "DIALECTS", registry)


def make_program(body):
    return HEADER + WITH_FUNCTION + textwrap.indent(textwrap.dedent(body), "    ")


def summarize_analysis(analysis):
    """Return the function that was built, and the code and the source text of each diagnostic."""
    (function,) = [item for item in analysis.observations if isinstance(item, relax.Function)]
    return function, [(diagnostic.code, diagnostic.span.text) for diagnostic in analysis.diagnostics]


def build_function(body):
    return summarize_analysis(analyze_text(make_program(body)))


DENSE = """
    product = bb.emit(R.matmul(x, w))
    bb.emit_func_output(bb.emit(R.add(product, product)))
"""


def test_host_code_builds_typed_function():
    function, diagnostics = build_function(DENSE)
    assert not diagnostics and function.is_complete
    assert [binding.value.callee for binding in function.body.bindings] == ["relax.matmul", "relax.add"]
    assert format_type(function.type.result) == 'R.Tensor((2, 4), "float32")'


def test_matmul_error_is_reported_on_host_line():
    analysis = analyze_text(make_program(DENSE.replace("(x, w)", "(w, x)")))
    function, diagnostics = summarize_analysis(analysis)
    assert diagnostics == [("relax-matmul-reduction", "R.matmul(w, x)")] and not function.is_complete
    assert [location.span.text for location in analysis.diagnostics[0].locations] == ["w", "x"]


def test_host_loop_and_helper_emit_one_binding_per_call():
    function, diagnostics = build_function("""
        def transpose(value):
            return R.emit(R.permute_dims(value))
        for _ in range(3):
            x = transpose(x)
        bb.emit_func_output(x)
    """)
    assert not diagnostics
    assert len({binding.variable for binding in function.body.bindings}) == 3
    assert format_type(function.type.result) == 'R.Tensor((8, 2), "float32")'


def test_host_code_builds_dataflow_block_and_sets_attributes():
    function, diagnostics = build_function("""
        R.func_attr({"num_input": 1})
        with bb.dataflow():
            y = bb.emit(R.exp(x))
            R.output(y)
        bb.emit_func_output(bb.emit(R.add(y, y)))
    """)
    assert not diagnostics
    assert [binding.variable.is_dataflow for binding in function.body.bindings] == [True, False]
    assert function.attributes["num_input"].value == 1


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("bb.emit(R.exp(x))", ("relax-return", "bb.function")),
        ("bb.emit(R.print(x))\nbb.emit_func_output(x)", ("relax-impure-call", "R.print(x)")),
        ("with bb.dataflow():\n    R.output(x)\nbb.emit_func_output(x)", ("relax-output", "x")),
    ],
)
def test_function_checks_apply_to_host_built_function(body, expected):
    assert build_function(body)[1] == [expected]


def test_mutation_in_unknown_branch_makes_function_incomplete():
    function, diagnostics = build_function("if flag:\n    bb.emit_func_output(x)\nelse:\n    bb.emit_func_output(w)")
    assert not diagnostics and not function.is_complete


def test_operator_outside_builder_has_no_diagnostic():
    assert summarize_analysis(analyze_text(make_program(DENSE) + "R.matmul(w, x)\n"))[1] == []


def test_script_function_hides_enclosing_host_builder():
    analysis = analyze_text(
        make_program("""
            @R.function
            def inner(a: R.Tensor((3,), "float32")):
                return R.emit(R.exp(a))
            bb.emit_func_output(x)
        """)
    )
    functions = [item for item in analysis.observations if isinstance(item, relax.Function)]
    assert {function.name: len(function.body.bindings) for function in functions} == {"inner": 1, "main": 0}


def test_edit_rebuilds_host_built_function():
    analyzer, text = make_analyzer(), make_program(DENSE)
    for edited, error_count in [(text, 0), (text.replace("(8, 4)", "(7, 4)"), 1), (text, 0)]:
        function, diagnostics = summarize_analysis(analyzer.analyze_text(edited))
        assert (len(function.body.bindings), len(diagnostics)) == (2, error_count)
