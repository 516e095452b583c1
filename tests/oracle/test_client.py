import sys

import pytest

from tests.oracle.client import TVM, TVM_019, Oracle

on_each_oracle = pytest.mark.parametrize("oracle", [TVM, TVM_019], ids=lambda oracle: oracle.release)


def test_a_missing_interpreter_fails(monkeypatch):
    monkeypatch.delenv("TVM_PYTHON", raising=False)
    with pytest.raises(pytest.fail.Exception, match=r"TVM_PYTHON='' is not an executable.*TVM 0\.27"):
        Oracle("TVM_PYTHON", "0.27").run("")


def test_an_interpreter_without_tvm_fails(monkeypatch):
    monkeypatch.setenv("TVM_PYTHON", sys.executable)
    with pytest.raises(pytest.fail.Exception, match="cannot import TVM"):
        Oracle("TVM_PYTHON", "0.27").run("")


@pytest.mark.oracle
@on_each_oracle
def test_the_interpreter_has_the_expected_release(oracle):
    assert oracle.version == oracle.release


@pytest.mark.oracle
@on_each_oracle
def test_output_does_not_corrupt_the_result(oracle):
    assert oracle.run("import numpy, os\nprint(1)\nos.write(1, b'2')\nresult = [numpy.arange(2)]") == ([[0, 1]], None)


@pytest.mark.oracle
@on_each_oracle
def test_a_parse_error_has_its_line_and_message(oracle):
    source = "from tvm.script import relax as R\n@R.function\ndef f(x: R.Tensor):\n    y = x\n    return undefined\n"
    error = oracle.run(source).error
    assert error.lines == [5]
    assert "Undefined variable: undefined" in error.message


@pytest.mark.oracle
@pytest.mark.parametrize("isolated", [False, True])
@pytest.mark.parametrize(
    ("source", "class_name"),
    [
        ("import os; os.abort()", "SIGABRT"),
        ("import os; os._exit(0)", "exit status 0"),
        ("while True: pass", "SIGALRM"),
        ("import ir_lsp", "ModuleNotFoundError"),
    ],
)
def test_the_worker_survives_a_failure(source, class_name, isolated):
    assert TVM.try_call("programs.get_result", source, isolated=isolated, timeout=2).error.class_name == class_name
    assert TVM.run("result = 1").value == 1
