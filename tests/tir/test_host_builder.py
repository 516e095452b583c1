"""Host code drives the TensorIR builder through a test dialect, without a script function."""

import textwrap

import pytest

from ir_lsp.analysis import file_analyzer
from ir_lsp.analysis.dialects import create_dialect_registry
from ir_lsp.dialects.tir.builder import FunctionFrame, PrimFuncBuilder, with_builder
from ir_lsp.dialects.tir.finalize import finalize_function
from ir_lsp.evaluate.dialect import Dialect
from ir_lsp.evaluate.protocols import AbstractValue
from ir_lsp.ir.tir import Block, For, PrimFunc, Store, UnknownStmt
from tests.documents import analyze_text, make_analyzer

HEADER = """\
from tvm.script import tirx as T
from tvm.script.ir_builder import IRBuilder
from library import flag, fill
"""


class KernelContext(AbstractValue):
    """`with IRBuilder():` builds one function named `kernel`, and adds it to the observations."""

    def __init__(self, call):
        self.origin = call.span

    def enter_context(self, ev):
        options = {"check_well_formed": True, "s_tir": True}
        self.builder = PrimFuncBuilder(ev, FunctionFrame(self.origin, "kernel"), options)
        ev.builders.push_builder(self.builder)
        return self

    def exit_context(self, ev):
        ev.builders.pop_builder()
        ev.sink.add_observation(finalize_function(self.builder))


def add_parameter(call, builder):
    """`T.arg(name, buffer)`."""
    builder.function.parameters.append(call.args[1])
    return call.args[1]


@pytest.fixture(autouse=True)
def register_test_dialect(monkeypatch):
    builtins = {"builder.IRBuilder": KernelContext, "T.arg": with_builder(add_parameter)}
    registry = create_dialect_registry()
    registry.register_dialect("test", lambda: Dialect(builtins), tuple(builtins))
    monkeypatch.setattr(file_analyzer, "DIALECTS", registry)


def make_program(body):
    declaration = 'A = T.arg("A", T.Buffer((8,), "float32"))\n'
    return HEADER + "with IRBuilder():\n" + textwrap.indent(declaration + textwrap.dedent(body), "    ")


def build_kernel(body):
    """Return the function that `body` builds, and the code and the source text of each diagnostic."""
    analysis = analyze_text(make_program(body))
    (function,) = [item for item in analysis.observations if isinstance(item, PrimFunc) and item.name == "kernel"]
    return function, [(diagnostic.code, diagnostic.span.text) for diagnostic in analysis.diagnostics]


BLOCK_KERNEL = """
    S = T.sblock_alloc_buffer((8,), "float32")
    with T.serial(8) as i:
        with T.sblock("shift"):
            vi = T.axis.remap("S", [i])
            T.buffer_store(S, A[vi + {offset}], [vi])
"""


def test_host_code_builds_prim_func_with_root_block():
    function, diagnostics = build_kernel(BLOCK_KERNEL.format(offset=0))
    assert not diagnostics and function.is_complete
    assert [parameter.name for parameter in function.parameters] == ["A"]
    assert function.attributes == {"global_symbol": "kernel"}
    (root,) = function.body
    (loop,) = root.body
    (block,) = loop.body
    (store,) = block.body
    assert [type(node) for node in (root, loop, block, store)] == [Block, For, Block, Store]
    assert (root.name, root.allocations, loop.var.name) == ("root", (store.buffer,), "i")
    assert [(axis.var.name, axis.binding) for axis in block.axes] == [("vi", loop.var)]


def test_bounds_pass_checks_host_built_function():
    _, diagnostics = build_kernel(BLOCK_KERNEL.format(offset=1))
    assert diagnostics == [("tir-out-of-bounds", "A[vi + 1]")]


def test_verifier_checks_host_built_function():
    function, diagnostics = build_kernel(BLOCK_KERNEL.format(offset="i // 8"))
    assert diagnostics == [("tir-loop-variable-in-block", "i")]
    assert not function.is_complete


def test_python_loop_emits_one_statement_per_iteration():
    function, diagnostics = build_kernel("""
        def clear(index):
            T.buffer_store(A, 0.0, [index])
        for k in range(3):
            clear(k)
    """)
    assert not diagnostics
    assert [store.indices[0].value for store in function.body] == [0, 1, 2]


@pytest.mark.parametrize(
    "body",
    [
        "if flag:\n    T.buffer_store(A, 0.0, [8])",
        "if flag:\n    with T.serial(9) as i:\n        T.buffer_store(A, 0.0, [i])",
        "fill(A)",
    ],
    ids=["conditional statement", "conditional frame", "escaped buffer"],
)
def test_unknown_host_code_makes_function_incomplete(body):
    function, diagnostics = build_kernel(body)
    assert not diagnostics and not function.is_complete
    assert [type(statement) for statement in function.body] == [UnknownStmt]


def test_nested_script_function_has_separate_builder():
    function, diagnostics = build_kernel("""
        @T.prim_func
        def inner(B: T.Buffer((4,), "float32")):
            T.buffer_store(B, 1.0, [0])
        T.buffer_store(A, 0.0, [0])
    """)
    assert not diagnostics
    assert [store.buffer.name for store in function.body] == ["A"]


def test_error_before_builder_is_opened_leaves_function_complete():
    analysis = analyze_text(make_program("T.buffer_store(A, 0.0, [0])").replace("with ", 'T.Buffer(1, "x")\nwith '))
    (function,) = [item for item in analysis.observations if isinstance(item, PrimFunc)]
    assert [diagnostic.code for diagnostic in analysis.diagnostics] == ["tir-dtype"]
    assert function.is_complete


def test_edits_update_diagnostics_of_host_built_function():
    analyzer = make_analyzer()
    for offset, expected in [(1, ["tir-out-of-bounds"]), (0, []), (1, ["tir-out-of-bounds"])]:
        analysis = analyzer.analyze_text(make_program(BLOCK_KERNEL.format(offset=offset)))
        assert [diagnostic.code for diagnostic in analysis.diagnostics] == expected
