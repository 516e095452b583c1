"""Which files are analyzed, which results are reused, and that analyzed code is never executed."""

import pytest

from ir_lsp.analysis.file_analyzer import FileAnalyzer
from ir_lsp.analysis.options import AnalysisOptions
from ir_lsp.dialects.relax.script import RelaxInterpreter
from ir_lsp.dialects.tir.script import PrimFuncScript
from tests.ide.programs import GEMM
from tests.samples import IMPORT, make_function


def get_codes(text):
    return [diagnostic.code for diagnostic in FileAnalyzer(AnalysisOptions()).analyze_text(text).diagnostics]


@pytest.fixture
def built_function_names(monkeypatch):
    """The names of the functions whose bodies are evaluated."""
    names = []
    for script in (RelaxInterpreter, PrimFuncScript):

        def record_definition(self, node, signature, original=script.define_function):
            names.append(node.name.id)
            return original(self, node, signature)

        monkeypatch.setattr(script, "define_function", record_definition)
    return names


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("import tvm\n", "import tvm\n\n# moves every line\n", []),
        ("factors=[None, 8]", "factors=[None, 4]", []),
        ("R.nn.relu", "R.nn.gelu", ["main"]),
        ("T.float32(1)", "T.float32(2)", ["gemm"]),
        ("T.float32(1)", "T.float32(", ["gemm"]),
        ("W: T.Buffer((32, 16)", "W: T.Buffer((32, 17)", ["gemm", "main"]),
        ("SIZE = 64", "SIZE = 32", ["gemm", "main"]),
    ],
)
def test_edit_rebuilds_only_dependent_functions(built_function_names, old, new, expected):
    document = FileAnalyzer(AnalysisOptions(), builds_index=True)
    document.analyze_text(GEMM)
    built_function_names.clear()
    document.analyze_text(GEMM.replace(old, new))
    assert built_function_names == expected


def test_a_cancelled_analysis_leaves_the_document_usable():
    class Cancelled(BaseException):
        pass

    def cancel_analysis(offset):
        if offset > len(GEMM) // 2:
            raise Cancelled

    document, text = FileAnalyzer(AnalysisOptions(), builds_index=True), GEMM.replace("relu(hidden)", "relu(hiden)")
    with pytest.raises(Cancelled):
        document.analyze_text(text, cancel_analysis)
    assert [diagnostic.code for diagnostic in document.analyze_text(text).diagnostics] == ["name-undefined"]


def test_internal_error_skips_one_function(monkeypatch, caplog):
    raise_internal_error = RelaxInterpreter.define_function
    monkeypatch.setattr(
        RelaxInterpreter,
        "define_function",
        lambda *args: 1 / 0 if args[1].name.id == "first" else raise_internal_error(*args),
    )
    assert get_codes(IMPORT + make_function("first") + make_function("second")) == [
        "analysis-internal-error",
        "name-undefined",
    ]
    assert "ZeroDivisionError" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "def f(:\n    undefined\n",
        "import tilelang.language as T\n@T.prim_func\ndef f(A: T.Tensor(4)):\n    A[0] = undefined\n",
        "import tvm.script, tilelang.language as T\n@T.prim_func\ndef f(A: T.Tensor(4)):\n    A[0] = undefined\n",
    ],
)
def test_file_without_tvm_has_no_diagnostics(text):
    assert get_codes(text) == []


@pytest.mark.parametrize(
    ("imports", "relax"),
    [
        ("from tvm.script import relax as R", "R"),
        ("from tvm.script import relax", "relax"),
        ("import tvm.script.relax as graph", "graph"),
        ("import tvm.script", "tvm.script.relax"),
        ("import tvm", "tvm.script.relax"),
        ("import tvm as t\nimport tvm.script", "t.script.relax"),
        ("from tvm import (\n    te,  # not used\n    script,\n)", "script.relax"),
        ("from tvm.script.parser import relax as R", "R"),
        ("from tvm.script import relax\nR = relax", "R"),
        ("try:\n    from tvm.script import relax as R\nexcept ImportError:\n    R = None", "R"),
        ("# from tvm.script import relax as R", "R"),
    ],
)
def test_every_import_form(imports, relax):
    assert get_codes(f"{imports}\n{make_function().replace('R.', relax + '.')}") == ["name-undefined"]


def test_nothing_that_is_analyzed_is_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    touch = "open('ran', 'w').close()"
    (tmp_path / "neighbour.py").write_text(touch)
    text = f"""\
import neighbour, os
from tvm.script import relax as R, tirx as T
{touch}
exec("{touch}")
os.system("touch ran")
def helper():
    {touch}
    return 4
@T.prim_func
def kernel(A: T.Buffer((helper(), "{touch}"), "int32")):
    A[0, 0] = eval("{touch}") + len(f"{{{touch}}}")
@R.function
def main(x: R.Tensor(("{touch}",), "int32")):
    return missing
"""
    assert "name-undefined" in get_codes(text)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["neighbour.py"]
