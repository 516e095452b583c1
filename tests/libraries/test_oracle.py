"""Compares the API table with TVM 0.27."""

import pytest

from ir_lsp.libraries.api import get_api
from ir_lsp.libraries.tvm.extract.probe_client import run_probe
from ir_lsp.libraries.tvm.library import TVM as TVM_LIBRARY
from ir_lsp.libraries.tvm.versions import parse_release
from ir_lsp.syntax.tree import ParameterKind
from tests.oracle.client import TVM

pytestmark = pytest.mark.oracle


@pytest.fixture(scope="module")
def release():
    return parse_release(TVM.version)


def test_api_table_matches_extraction(release):
    api = get_api(TVM_LIBRARY, release)
    stale = [
        f"{key}.{name}"
        for key, members in run_probe(TVM.python).items()
        for name, entry in members.items()
        if [(row.flags, row.parameters) for row in api._get_rows(key, name)] != [entry]
    ]
    assert stale == [], f"regenerate {TVM_LIBRARY.table.path.name}"


@pytest.mark.parametrize("dotted", ["script.tirx", "script.relax", "script.ir", "s_tir.Schedule", "relax.op.nn"])
def test_a_closed_namespace_has_exactly_its_members(release, dotted):
    symbol = get_api(TVM_LIBRARY, release).find_symbol(f"tvm.{dotted}")
    assert symbol.is_closed
    assert set(symbol.list_members()) == set(TVM.call("api.list_public_members", f"tvm.{dotted}"))


def test_operators_have_their_signatures(release):
    signatures = TVM.call("api.get_nn_signatures")
    assert len(signatures) > 30
    for name, expected in signatures.items():
        assert [
            [p.name, p.is_required] for p in get_api(TVM_LIBRARY, release).find_symbol(f"R.nn.{name}").signature
        ] == expected


def test_wrapper_signatures_match_tvm(release):
    api = get_api(TVM_LIBRARY, release)
    assert api.find_symbol("T.exp").signature[-1][:2] == ("dtype", ParameterKind.KEYWORD_ONLY)
    assert not any(parameter.is_required for parameter in api.find_symbol("T.call_extern").signature)
    calls = 'T.exp(T.float32(1), dtype="float32"), T.call_extern("f", 1, dtype="int32"), T.call_extern("int32", "f", 1)'
    source = f"from tvm.script import tirx as T\nresult = list(map(str, [{calls}]))"
    exponential, with_keyword, with_positional = TVM.call("programs.get_result", source)
    assert "exp" in exponential
    assert with_keyword == with_positional
