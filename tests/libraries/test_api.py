import pytest

from ir_lsp.libraries.api import OPAQUE_DEFAULT, get_api
from ir_lsp.libraries.release import ANY_RELEASE
from ir_lsp.libraries.tvm.library import TVM
from ir_lsp.syntax.tree import ParameterKind
from tests.libraries.support import find_symbol, make_release


@pytest.mark.parametrize(
    ("dotted", "minors", "path"),
    [
        ("tvm.script.tir", (19, 23), "T"),
        ("tvm.script.tirx.sblock", (24, 27), "T.sblock"),
        ("tvm.tirx.script.axis.remap", (24, 27), "T.axis.remap"),
        ("tvm.script.parser.tir", (19, 23), "T"),
        ("tvm.script.parser.tirx.prim_func", (24, 27), "T.prim_func"),
        ("tvm.script.ir_module", (19, 27), "I.ir_module"),
        ("tvm.script.ir.ir_module", (19, 27), "I.ir_module"),
        ("tvm.script.ir_builder.tir.axis.remap", (19, 23), "builder.T.axis.remap"),
        ("tvm.script.ir_builder.relax.function", (19, 27), "builder.R.function"),
        ("tvm.script.relax.Object", (19, 27), "R.Object"),
        ("tvm.script.relax.Any", (26, 27), "R.Any"),
        ("tvm.relax.op.nn.conv2d", (19, 27), "R.nn.conv2d"),
        ("tvm.relax.op.binary.add", (19, 27), "R.add"),
        ("tvm.relax.call_tir", (19, 27), "R.call_tir"),
        ("tvm.relax.const", (19, 27), "relax.const"),
        ("tvm.relax.transform.transform.FuseOpsByPattern", (19, 27), "relax.transform.FuseOpsByPattern"),
        ("tvm.relax.dpl.pattern.wildcard", (19, 27), "dpl.wildcard"),
        ("tvm.relax.dpl.CallPattern.has_attr", (19, 27), "dpl.DFPattern.has_attr"),
        ("tvm.tir.schedule.Schedule.split", (19, 23), "Schedule.split"),
        ("tvm.s_tir.Schedule", (24, 27), "Schedule"),
        ("tvm.tir.expr.IntImm", (19, 23), "tir.IntImm"),
        ("tvm.tirx.IndexMap", (24, 27), "tir.IndexMap"),
        ("tvm.s_tir.TensorIntrin.register", (24, 27), "tir.TensorIntrin.register"),
        ("tvm.tir.transform.InjectCopyIntrin", (19, 19), "tir.transform.InjectCopyIntrin"),
        ("tvm.ir.module.IRModule", (19, 27), "tvm.IRModule"),
    ],
)
def test_canonical_path_is_independent_of_import_path(dotted, minors, path):
    for minor in range(minors[0], minors[1] + 1):
        assert find_symbol(dotted, minor).path == path
        assert find_symbol(path, minor).path == path
    assert get_api(TVM, ANY_RELEASE).find_symbol(dotted).path == path


def test_symbols_are_interned():
    assert find_symbol("tvm.relax.op.nn.relu", 27) is find_symbol("R.nn.relu", 27)


@pytest.mark.parametrize("version", TVM.table.versions)
def test_every_link_resolves_to_a_definition(version):
    api = get_api(TVM, make_release(version[1]))
    visited, pending = {api.root}, [api.root]
    while pending:
        owner = pending.pop()
        members = {owner.get_member(name) for name in owner.list_members()} - visited
        assert [member for member in members if not member._get_definitions()] == []
        visited |= members
        pending += members
    assert sum(symbol.signature is not None for symbol in visited) > 1500


def test_members_depend_on_the_release():
    assert "block" in find_symbol("T", 23).list_members()
    assert "block" not in find_symbol("T", 24).list_members()
    assert {"block", "sblock"} <= set(find_symbol("T", 23, 24).list_members())
    assert find_symbol("tvm.s_tir", 27).get_member("IntImm") is None


def test_only_an_exact_covered_release_is_closed():
    assert all(
        find_symbol(path, 27).is_closed for path in ("tvm", "tvm.script", "T", "T.axis", "R", "R.nn", "I", "Schedule")
    )
    assert not any(find_symbol(path, 27).is_closed for path in ("T.ptx", "tvm.topi", "T.Buffer", "dpl.DFPattern"))
    assert not any(find_symbol("T", *minors).is_closed for minors in ((26, 27), (28,), (18,)))


def test_uncovered_release_is_clamped_to_the_table():
    assert (find_symbol("T.sblock", 30).path, find_symbol("T.block", 30)) == ("T.sblock", None)
    assert (find_symbol("T.block", 15).path, find_symbol("T.sblock", 15)) == ("T.block", None)


def test_private_and_native_names_resolve():
    assert find_symbol("tvm.__version__", 27).signature is None
    assert find_symbol("Schedule._normalize_block_arg", 19).path == "Schedule._normalize_block_arg"
    assert find_symbol("Schedule.same_as", 19).path == "Schedule.same_as"
    assert (find_symbol("tvm._ffi", 20).path, find_symbol("tvm._ffi", 21)) == ("tvm._ffi", None)


def get_parameter_names(path, *minors):
    return [parameter.name for parameter in find_symbol(path, *minors).signature]


def test_signatures_have_names_defaults_and_annotations():
    assert get_parameter_names("Schedule.split", 27) == [
        "loop",
        "factors",
        "preserve_unit_iters",
        "disable_predication",
    ]
    assert get_parameter_names("tir.TensorIntrin.register", 19) == ["name", "desc", "impl", "override"]
    assert get_parameter_names("T.int32", 19) == ["expr", "is_size_var"]
    assert get_parameter_names("T.int32", 27) == ["expr"]
    assert get_parameter_names("T.Buffer", 27)[:2] == ["shape", "dtype"]
    data, _, strides, *_ = find_symbol("R.nn.conv2d", 19).signature
    assert (data.is_required, data.default, strides.is_required, strides.default) == (
        True,
        OPAQUE_DEFAULT,
        False,
        (1, 1),
    )
    assert strides.annotation == "int | tuple[int, int]"
    assert find_symbol("T", 27).signature is None


@pytest.mark.parametrize("minor", [19, 27])
def test_wrappers_accept_a_dtype(minor):
    assert [(p.name, p.kind) for p in find_symbol("T.exp", minor).signature] == [
        ("x", ParameterKind.ORDINARY),
        ("dtype", ParameterKind.KEYWORD_ONLY),
    ]
    assert find_symbol("T.call_extern", minor).signature[0].kind is ParameterKind.VARIADIC


def test_a_range_merges_signatures():
    assert get_parameter_names("T.int32", 19, 27) == ["expr", "is_size_var"]
    assert get_parameter_names("R.call_tir", 25, 26) == ["gvar", "args", "out_ty", "tir_vars", "out_sinfo"]
    assert get_parameter_names("T.Buffer", 19, 27)[4:6] == ["elem_offset", "disputed"]
