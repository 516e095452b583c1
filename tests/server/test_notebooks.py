import textwrap

import pytest
from lsprotocol import types

from tests.ide.programs import GEMM
from tests.samples import IMPORT, NAME_CODE, make_function


def create_cells(*uris):
    return [types.NotebookCell(types.NotebookCellKind.Code, uri) for uri in uris]


def test_cells_are_one_program_through_edits_and_moves(editor):
    uri = editor.create_uri(".ipynb")
    imports, body, helper = (f"vscode-notebook-cell:{uri[7:]}#{name}" for name in "abc")

    def send_change(**changes):
        event = types.NotebookDocumentChangeEvent(cells=types.NotebookDocumentCellChanges(**changes))
        identifier = types.VersionedNotebookDocumentIdentifier(2, uri)
        editor.client.notebook_document_did_change(types.DidChangeNotebookDocumentParams(identifier, event))

    def replace_cells(start, count, uris, **texts):
        array = types.NotebookCellArrayChange(start, count, create_cells(*uris))
        send_change(structure=types.NotebookDocumentCellChangeStructure(array, **texts))

    def wait_for(codes):
        editor.wait_until(
            lambda: [diagnostic.code for diagnostic in editor.get_last_published(body).diagnostics] == codes
        )

    assert editor.capabilities.notebook_document_sync
    items = [
        editor.create_item(imports, "%pip install apache-tvm\n" + IMPORT),
        editor.create_item(body, make_function()),
    ]
    notebook = types.NotebookDocument(uri, "jupyter-notebook", 1, create_cells(imports, body))
    editor.client.notebook_document_did_open(types.DidOpenNotebookDocumentParams(notebook, items))
    assert editor.wait_for_codes(imports) == []
    assert [diagnostic.range for diagnostic in editor.wait_for_diagnostics(body)] == [
        editor.find_range(body, "missing")
    ]
    assert NAME_CODE in editor.request_hover(body, "missing")

    replace_cells(1, 0, [helper], did_open=[editor.create_item(helper, "missing = R.const(1.0)")])
    wait_for([])
    replace_cells(1, 2, [body, helper])
    wait_for([NAME_CODE])
    send_change(
        text_content=[types.NotebookDocumentCellContentChanges(*editor.create_change(body, "missing", "absent"))]
    )
    assert "absent" in editor.wait_for_diagnostics(body)[0].message

    closing = types.DidCloseNotebookDocumentParams(types.NotebookDocumentIdentifier(uri), [])
    editor.client.notebook_document_did_close(closing)
    wait_for([])


def test_cell_numbers_count_markdown_cells(editor):
    (selector,) = editor.capabilities.notebook_document_sync.notebook_selector
    assert selector.cells is None  # so the client sends every cell
    uri = editor.create_uri(".ipynb")
    title, module, schedule = (f"vscode-notebook-cell:{uri[7:]}#{name}" for name in "abc")
    module_text, schedule_text = GEMM.split("\n\n\nsch = ")
    items = [
        types.TextDocumentItem(title, "markdown", 1, "# Title"),
        editor.create_item(module, module_text),
        editor.create_item(schedule, f"sch = {schedule_text}sch.parallel(depth)\n"),
    ]
    notebook_cells = [types.NotebookCell(types.NotebookCellKind.Markup, title), *create_cells(module, schedule)]
    notebook = types.NotebookDocument(uri, "jupyter-notebook", 1, notebook_cells)
    editor.client.notebook_document_did_open(types.DidOpenNotebookDocumentParams(notebook, items))
    assert "cell 2:" in editor.request_hover(schedule, "parallel")
    step = editor.run_request(
        "ir-lsp/scheduledIR", types.TextDocumentPositionParams(**editor.make_position_params(schedule, "sch.split"))
    )
    assert step.title.endswith(".ipynb:cell 3:5")


def test_a_notebook_without_python_cells_has_no_diagnostics(editor):
    uri = editor.create_uri(".ipynb")
    cell_uri = f"vscode-notebook-cell:{uri[7:]}#a"
    item = editor.create_item(cell_uri, IMPORT + make_function())
    item.language_id = "julia"
    notebook = types.NotebookDocument(uri, "jupyter-notebook", 1, create_cells(cell_uri))
    editor.client.notebook_document_did_open(types.DidOpenNotebookDocumentParams(notebook, [item]))
    assert editor.wait_for_codes(cell_uri) == []
    assert editor.request_hover(cell_uri, "missing") is None


MISSING_OUTPUT = """\
@R.function
def main(x: R.Tensor((4,), "float32")):
    with R.dataflow():
        y = R.exp(x)
    return y
"""


@pytest.mark.parametrize(
    ("prefix", "text", "expected_count"),
    [
        ("", MISSING_OUTPUT, 1),
        ("  ", MISSING_OUTPUT, 0),
        (">>> ", MISSING_OUTPUT, 0),
        ("  ", MISSING_OUTPUT.replace("R.exp(x)", "R.sigmod(x)\n        R.output(y)"), 1),
    ],
)
def test_multi_line_fix_is_not_offered_in_a_cell_with_a_line_prefix(editor, prefix, text, expected_count):
    uri = editor.create_uri(".ipynb")
    cell_uri = f"vscode-notebook-cell:{uri[7:]}#a"
    item = editor.create_item(cell_uri, textwrap.indent(IMPORT + text, prefix))
    notebook = types.NotebookDocument(uri, "jupyter-notebook", 1, create_cells(cell_uri))
    editor.client.notebook_document_did_open(types.DidOpenNotebookDocumentParams(notebook, [item]))
    (diagnostic,) = editor.wait_for_diagnostics(cell_uri)
    identifier = types.TextDocumentIdentifier(cell_uri)
    params = types.CodeActionParams(identifier, diagnostic.range, types.CodeActionContext([]))
    assert len(editor.run_request(types.TEXT_DOCUMENT_CODE_ACTION, params)) == expected_count
