import pytest

from ir_lsp.libraries.release import ANY_RELEASE, MAX_VERSION, MIN_VERSION, VersionRange
from ir_lsp.libraries.tvm.detect import infer_version_range
from ir_lsp.libraries.tvm.versions import parse_release
from ir_lsp.source.file import File
from ir_lsp.syntax.parser import Parser
from tests.libraries.support import make_release


@pytest.mark.parametrize("text", ["0.27", "0.27.0", "0.27.0.post1", " v0.27.0rc1 ", "0.27.1.dev3+gabc.d2026"])
def test_version_number_parses_to_its_release(text):
    assert parse_release(text) == make_release(27)


def test_a_development_build_is_between_two_releases():
    assert parse_release("0.25.dev0") == parse_release("0.25.0.dev7") == make_release(24, 25)


@pytest.mark.parametrize("text", ["", "27", "latest", "0.27.x", "0.27\n0.28", "0." + "9" * 5000])
def test_invalid_version_is_rejected(text):
    with pytest.raises(ValueError, match="is not a TVM version: expected"):
        parse_release(text)


TIR = "from tvm.script import tir as T\n"
TIRX = "from tvm.script import tirx as T\n"
RELAX = "from tvm.script import relax as R\n"
TVM = "import tvm\n"


def make_range_since(minor):
    return VersionRange((0, minor), MAX_VERSION)


def make_range_until(minor):
    return VersionRange(MIN_VERSION, (0, minor))


def infer_range(text, parser=None):
    return infer_version_range(text, (parser or Parser(File("a.py"))).parse_text(text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ANY_RELEASE),
        (TIR, make_range_until(23)),
        ("from tvm import tir", ANY_RELEASE),
        ("import tvm.script.tir as T", make_range_until(23)),
        (f"# {TIR}@I.ir_module\nclass Module: ...", make_range_until(23)),
        (f"# {RELAX}@T.prim_func\ndef f():\n    with T.sblock(): ...", make_range_since(24)),
        ("from tvm.script import ir as I, relax as R, tirx as T", make_range_since(24)),
        ("from tvm.script import (\n    ir as I,\n    tirx as T,\n)", make_range_since(24)),
        ("from tvm import te, tirx", make_range_since(24)),
        ("from tvm import s_tir", make_range_since(24)),
        ("import tvm_tirx", make_range_since(28)),
        (TVM + "x = tvm.tirx.Var('x', 'int32')", make_range_since(24)),
        (TVM + "sch = tvm.s_tir.Schedule(module)", make_range_since(24)),
        (TVM + "sch = tvm.tir.Schedule(module)", make_range_until(23)),
        (TVM + "sch.get_block('C')", make_range_until(23)),
        (TVM + "schedule.get_sblock('C')", make_range_since(24)),
        (TIR + "tvm.tir.transform.InjectCopyIntrin(key, f)", make_range_until(19)),
        (TIRX + "@T.prim_func(s_tir=True)\ndef f(): ...", make_range_since(25)),
        (TIRX + "x: T.let[T.int32] = 1", make_range_since(25)),
        (TIRX + "R.call_tir(f, x, out_sinfo=t)", make_release(24, 25)),
        (RELAX + "R.call_tir(f, x, out_ty=R.Tensor())", make_range_since(26)),
        (RELAX + "R.call_tir(f, x, out_ty = [R.Tensor()])", make_range_since(26)),
        ("from tvm.script import relax as Rx\ndef f(x: Rx.Any): ...", make_range_since(26)),
        ('n = TypeVar("n")\ndef f(x: R.Tensor((4, n), "int8")): ...', make_range_since(27)),
        ('def f[m, n](x: T.Buffer((n,), "int8")): ...', make_range_since(27)),
        ('U = TypeVar("U")\ndef f(x: R.Tensor((n, "U"), "int8")): ...', ANY_RELEASE),
        (TIRX + "with T.block(): ...", make_range_since(24)),
        (TIR + "with T.sblock(): ...", make_range_until(24)),
        (TIR + TIRX, ANY_RELEASE),
        (RELAX + "if a:\n    pass\nelse: x = '#'; y = R.Any", make_range_since(26)),
        (RELAX + "try:\n    pass\nexcept E:\n    @a\n    @b(R.Any)\n    class C: ...", make_range_since(26)),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_release_is_inferred_from_api_usage(text, expected):
    assert infer_range(text) == expected


@pytest.mark.parametrize(
    "code",
    [
        "x = 1  # R.Any in newer releases",
        '"""Write from tvm.script import tirx as T."""',
        'source = """\nfrom tvm.script import tir as T\nwith T.block(): ...\n"""',
        'print("R.call_tir(f, x, out_sinfo=t)", f"{x} s_tir=True")',
        'doc = \'n = TypeVar("n")\'\ndef f(x: R.Tensor((n,), "int8")): ...',
        f"@R.function\ndef f(): ...\n# {TIRX}",
        "from other import language as T\nwith T.block(): ...",
        "from other import tirx\nimport tirx_kernels",
        "AST.block(1); helper(has_tir=True, out_ty='int8')",
    ],
)
def test_strings_comments_and_other_libraries_do_not_affect_the_release(code):
    assert infer_range(RELAX + code) == ANY_RELEASE


def test_only_the_ends_of_a_long_file_are_searched():
    padding = f"x = '{'a' * 1000}'\n" * 20
    assert infer_range(RELAX + padding * 2 + "y = R.Any") == make_range_since(26)
    assert infer_range(RELAX + padding + "y = R.Any\n" + padding) == ANY_RELEASE


def test_release_follows_edits():
    parser = Parser(File("a.py"))
    assert infer_range(RELAX + "y = R.Any", parser) == make_range_since(26)
    assert infer_range("import other as R\ny = R.Any", parser) == ANY_RELEASE
