"""A second library, with three-part versions, uses the same resolution as TVM."""

import pytest

from ir_lsp.analysis.file_analyzer import FileAnalyzer
from ir_lsp.analysis.options import AnalysisOptions
from ir_lsp.libraries.api import get_api
from ir_lsp.libraries.api_table import ApiTable, format_row, parse_row
from ir_lsp.libraries.history import Rename, RenameHistory
from ir_lsp.libraries.library import Library
from ir_lsp.libraries.registry import LIBRARIES, create_library_registry
from ir_lsp.libraries.release import ANY_RELEASE, FeatureGate, VersionRange
from ir_lsp.libraries.renames import find_member_rename
from ir_lsp.libraries.tvm.library import TVM

VERSIONS = [(0, 1, 9), (0, 1, 10), (0, 1, 17)]
ROWS = [
    "# A table for tests.",
    "[]",
    "L\t0.1.9-0.1.17\tclosed",
    "tiles\t0.1.9-0.1.17\tclosed",
    "[L]",
    "gemm\t0.1.10-0.1.17\t()\ta\tb\tpolicy=0",
    "matmul\t0.1.9-0.1.9\t()\ta\tb",
    "[tiles]",
    "language\t0.1.9-0.1.17\t>L",
]
RENAME = Rename("L.matmul", "L.gemm", (0, 1, 10))


@pytest.fixture
def library(tmp_path):
    path = tmp_path / "api.tsv"
    path.write_text("\n".join(ROWS), encoding="ascii")
    return Library("Tiles", "tiles", ApiTable(path, VERSIONS), load_history=lambda: RenameHistory([RENAME]))


def make_release(patch):
    return VersionRange((0, 1, patch), (0, 1, patch))


def analyze_text(text, registry):
    return FileAnalyzer(AnalysisOptions(), libraries=registry).analyze_text(text)


@pytest.mark.parametrize(
    ("patch", "members", "is_exact"),
    [(8, ["matmul"], False), (9, ["matmul"], True), (10, ["gemm"], True), (12, ["gemm"], False), (20, ["gemm"], False)],
)
def test_members_depend_on_the_patch_version(library, patch, members, is_exact):
    api = get_api(library, make_release(patch))
    assert list(api.find_symbol("tiles.language").list_members()) == members
    assert api.is_exact is is_exact


def test_row_with_three_part_versions_round_trips():
    name, _, columns = ROWS[5].partition("\t")
    assert parse_row(columns)[:2] == ((0, 1, 10), (0, 1, 17))
    assert format_row(name, parse_row(columns)) == ROWS[5]


def test_feature_gates_compare_patch_versions():
    gate, release = FeatureGate(since=(0, 1, 10)), VersionRange((0, 1, 9), (0, 1, 17))
    assert (release.supports(gate), release.may_support(gate), release.cannot_support(gate)) == (False, True, False)
    assert make_release(9).cannot_support(gate)


def test_renames_come_from_the_history_of_the_library(library):
    assert find_member_rename(library, "L", "matmul", make_release(17)) == Rename("matmul", "gemm", (0, 1, 10))
    assert find_member_rename(TVM, "L", "matmul", ANY_RELEASE) is None
    assert library.format_release(make_release(17)) == "Tiles 0.1.17"


def test_imports_resolve_only_if_the_library_is_registered(library):
    text = "import tiles.language as L\nf = L.gemm\nL.gem(1, 2)\nL.gemm(1)\n"
    analysis = analyze_text(text, create_library_registry(TVM, library))
    assert analysis.globals["f"][0].path == "L.gemm"
    assert [diagnostic.summary for diagnostic in analysis.diagnostics] == [
        "L has no gem in any Tiles release; did you mean gemm?",
        "L.gemm is missing 1 argument: b",
    ]
    assert analyze_text(text, LIBRARIES).globals == {}


def test_duplicate_root_module_is_rejected(library):
    with pytest.raises(ValueError, match="the module tvm belongs to both TVM and Fork"):
        create_library_registry(TVM, Library("Fork", "tvm", library.table))
