"""A diagnostic in one file, whose related location and fix are in another."""

import json

import pytest
from lsprotocol import types

from ir_lsp.analysis.file_analyzer import FileAnalyzer
from ir_lsp.analysis.options import AnalysisOptions
from ir_lsp.cli.fix import _collect_safe_edits
from ir_lsp.cli.formats import FORMATS, FormattedDiagnostic
from ir_lsp.diagnostics import rules, terminal
from ir_lsp.diagnostics.diagnostic import Diagnostic, Edit, Fix, RelatedLocation
from ir_lsp.diagnostics.edits import apply_edits, transfer_edits
from ir_lsp.diagnostics.message import RenderLevel, render_diagnostic
from ir_lsp.project.source_database import SourceDatabase
from ir_lsp.server.capabilities import read_capabilities
from ir_lsp.server.client import convert_diagnostic
from ir_lsp.server.document_snapshot import DocumentSnapshot
from ir_lsp.server.hover import handle_hover
from ir_lsp.source.file import FileMismatchError
from ir_lsp.workspace.file_writer import apply_edits_to_bytes
from ir_lsp.workspace.settings import Settings
from tests.documents import find_span, make_source

MODEL_TEXT = "import layers\ny = layers.project(x)\n"
LAYERS_TEXT = "# Layers.\r\n\r\ndef project(x, weight):\r\n    pass\r\n"
DATABASE = SourceDatabase()
MODEL = DATABASE.update_file("model.py", make_source(MODEL_TEXT, "model.py"))
LAYERS = DATABASE.update_file("layers.py", make_source(LAYERS_TEXT, "layers.py"))
PARAMETER = RelatedLocation(find_span(LAYERS, "weight"), "Parameter", "weight", "has no default")
FIX = Fix("Add a default", [Edit(PARAMETER.span, "weight=None\n")], is_safe=True)
DIAGNOSTIC = Diagnostic(rules.NAME_ARGUMENTS, find_span(MODEL, "project(x)"), t"{PARAMETER} is missing", fix=FIX)
PARAMETER_RANGE = types.Range(types.Position(2, 15), types.Position(2, 21))


def make_snapshot(markdown_hover=False):
    analysis = FileAnalyzer(AnalysisOptions(), database=DATABASE, name=MODEL.name).analyze_file()
    capabilities = read_capabilities(types.ClientCapabilities())._replace(markdown_hover=markdown_hover)
    source = MODEL.source
    return DocumentSnapshot(analysis, [DIAGNOSTIC], Settings(), source, source.segments[0], "utf-16", capabilities)


def test_terminal_output_shows_each_line_from_its_own_file():
    assert terminal.render_full(render_diagnostic(DIAGNOSTIC)).splitlines() == [
        "error[name-arguments]: parameter weight is missing",
        " --> model.py:2:12",
        "2 | y = layers.project(x)",
        "  |            ^^^^^^^^^^",
        " --> layers.py:3:16",
        "3 | def project(x, weight):",
        "  |                ------ Parameter#0 weight: has no default",
        "  = help: Add a default",
    ]


def test_json_names_the_path_of_a_foreign_location():
    formatted = FormattedDiagnostic(render_diagnostic(DIAGNOSTIC), FIX)
    record = json.loads(FORMATS["json"](formatted, terminal.apply_no_style))
    assert (record["path"], record["start"]) == ("model.py", {"line": 2, "column": 12})
    for location in (record["related"][0], record["fix"]["edits"][0]):
        assert (location["path"], location["start"]) == ("layers.py", {"line": 3, "column": 16})


@pytest.mark.parametrize("is_markdown", [False, True])
def test_hover_names_the_foreign_file_and_line(is_markdown):
    params = types.HoverParams(types.TextDocumentIdentifier(MODEL.name), types.Position(1, 12))
    lines = handle_hover.function(make_snapshot(is_markdown), params).contents.value.splitlines()
    assert "layers.py:3:16" in lines[lines.index("3 | def project(x, weight):") - 1]


def test_related_information_is_located_in_the_foreign_file():
    (related,) = convert_diagnostic(DIAGNOSTIC, RenderLevel.DETAIL, "utf-16").related_information
    assert related.location == types.Location("layers.py", PARAMETER_RANGE)


def test_quick_fix_edits_the_foreign_file_with_its_line_ending():
    changes = make_snapshot().create_workspace_edit(FIX.edits).changes
    assert changes == {"layers.py": [types.TextEdit(PARAMETER_RANGE, "weight=None\r\n")]}


def test_fix_applies_to_its_own_file():
    assert apply_edits(LAYERS_TEXT, FIX.edits) == LAYERS_TEXT.replace("weight", "weight=None\n")
    assert _collect_safe_edits([DIAGNOSTIC], LAYERS) == FIX.edits


def test_fix_command_skips_a_foreign_fix():
    assert _collect_safe_edits([DIAGNOSTIC], MODEL) == []


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: apply_edits(MODEL_TEXT, FIX.edits),
        lambda: apply_edits(MODEL_TEXT, [Edit(DIAGNOSTIC.span, "x"), *FIX.edits]),
        lambda: apply_edits_to_bytes(MODEL_TEXT.encode(), MODEL, FIX.edits),
        lambda: transfer_edits(FIX.edits, MODEL),
        lambda: make_snapshot().get_span_range(PARAMETER.span),
    ],
    ids=["text", "mixed files", "bytes", "transfer", "range"],
)
def test_foreign_span_cannot_be_mapped_into_the_file(misuse):
    with pytest.raises(FileMismatchError, match=r"layers\.py"):
        misuse()
