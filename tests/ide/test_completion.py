import pytest

from ir_lsp.ide.completion import compute_completions
from ir_lsp.ide.signature_help import compute_signature_help
from tests.ide.programs import GEMM, create_cursor_after_edit, create_marked_cursor

RELU, STORE, BIND = "y = R.nn.relu(hidden)", "Y[row, 0] = Y[row, 0] + T.float32(1)", 'sch.bind(outer, "blockIdx.x")'


def get_completion_texts(cursor):
    return {item.text for item in compute_completions(cursor).items}


@pytest.mark.parametrize(
    ("old", "marked", "present", "absent"),
    [
        (RELU, "y = R.$", {"matmul", "nn"}, {"sblock", "hidden"}),
        (RELU, "y = R.nn.so$(hidden)", {"softmax", "relu"}, {"matmul"}),
        (RELU, "y = R.add(hidden, R.$", {"matmul"}, set()),
        (RELU, "y = R.call_tir(cls.$", {"gemm", "main"}, {"matmul"}),
        (RELU, "y = R.sum(hidden, $", {"axis=", "keepdims=", "hidden", "x", "R"}, {"x=", "flat"}),
        (RELU, "y = R.sum(hidden, axis=0, ke$)", {"keepdims="}, {"axis="}),
        (RELU, 'y = R.astype(hidden, "$', {"float16", "int8", "bool"}, {"float32x4", "hidden"}),
        (RELU, 'y = hidden.astype("fl$")', {"float16"}, set()),
        ("flat = R.reshape(z,", "flat = R.reshape($,", {"y", "z", "n"}, {"hidden"}),
        (STORE, "Y[row, 0] = T.$", {"exp", "sblock"}, {"block"}),
        (STORE, "Y[ro$", {"row"}, {"X"}),
        (STORE, "Y[$", {"row", "i", "X", "SIZE"}, {"vi", "j", "hidden"}),
        (STORE, STORE + "\n                $", {"row", "i"}, {"vi"}),
        (STORE, STORE + "\n        $", {"X"}, {"row", "i"}),
        (STORE, 'tile = T.alloc_buffer((4,), scope="$")', {"shared", "local"}, {"float32"}),
        ("for i in range(SIZE):", "for i in T.$", {"serial", "grid"}, set()),
        ("for i in range(SIZE):", 'for i in T.thread_binding(SIZE, thread="$"):', {"threadIdx.x"}, set()),
        ('W: T.Buffer((32, 16), "float32")', 'W: T.Buffer((32, 16), "$")', {"float32"}, set()),
        ("cls = Net", 'R.func_attr({"Composite": "cu$', {"cublas.matmul_bias"}, {"float32"}),
        ("@R.function", "@I.$", {"ir_module"}, set()),
        (BIND, "sch.$", {"split", "get_sblock"}, {"get_block"}),
        (BIND, 'sch.bind(outer, "threadIdx.$")', {"threadIdx.x", "blockIdx.z"}, set()),
        (BIND, 'sch.get_sblock("$")', {"product", "bias", "X_shared"}, set()),
        (BIND, 'sch.compute_at("$', {"product", "X_shared"}, set()),
        ('sch.get_sblock("product")', 'sch.get_sblock("$")', {"product", "bias"}, {"X_shared"}),
        (BIND, "sch.split(inner, $", {"factors="}, {"loop=", "SIZE"}),
    ],
)
def test_completions_depend_on_the_context(old, marked, present, absent):
    actual = get_completion_texts(create_cursor_after_edit(old, marked))
    assert present <= actual
    assert not absent & actual


@pytest.mark.parametrize(
    ("old", "marked"),
    [
        (BIND, "SI$"),
        (BIND, "tvm.$"),
        (BIND, "tvm.cpu($"),
        (BIND, 'print("$")'),
        (RELU, RELU + "  # R.$"),
        (RELU, RELU + "\n            # R.$"),
        (STORE, "Y[row, 0] = 1.$"),
    ],
)
def test_no_completions_outside_script(old, marked):
    assert not get_completion_texts(create_cursor_after_edit(old, marked))


def test_completions_depend_on_the_tvm_version():
    actual = get_completion_texts(
        create_marked_cursor("from tvm.script import tir as T\n@T.prim_func\ndef f():\n    T.$", "0.19")
    )
    assert "block" in actual
    assert "sblock" not in actual


def test_a_string_is_replaced_from_its_quote():
    cursor = create_cursor_after_edit(BIND, 'sch.bind(outer, "threadIdx.$")')
    assert cursor.analysis.text[compute_completions(cursor).start : cursor.offset] == "threadIdx."


@pytest.mark.parametrize(
    ("old", "marked", "name", "active"),
    [
        (RELU, "y = R.sum($", "R.sum", "x"),
        (RELU, "y = R.sum(hidden, [0, $1])", "R.sum", "axis"),
        (RELU, "y = R.sum(R.exp(hidden), keepdims=$", "R.sum", "keepdims"),
        (RELU, "y = R.sum(R.exp($), 0)", "R.exp", "x"),
        (RELU, "y = cls.main(x, $", "main", "w"),
        (BIND, "sch.reorder(outer, inner, $", "Schedule.reorder", "*ordered_loops"),
    ],
)
def test_signature_help(old, marked, name, active):
    actual = compute_signature_help(create_cursor_after_edit(old, marked))
    assert actual.name == name
    assert actual.parameters[actual.active].partition(":")[0] == active


def test_no_signature_help_for_host_calls():
    assert compute_signature_help(create_marked_cursor(GEMM + "tvm.cpu($")) is None
