import pytest

from ir_lsp.diagnostics.diagnostic import Edit
from ir_lsp.source.file import File
from ir_lsp.source.line_index import LineIndex
from ir_lsp.source.span import LogicalLine, Span
from ir_lsp.workspace.file_reader import FileAccessError, decode_source
from ir_lsp.workspace.file_writer import apply_edits_to_bytes
from ir_lsp.workspace.notebook import Cell, join_notebook_cells
from tests.samples import make_notebook


def join_cells(*cells):
    return join_notebook_cells(Cell("n.ipynb", number, LineIndex(cell)) for number, cell in enumerate(cells, 1))


@pytest.mark.parametrize(
    ("cell", "python"),
    [
        ("%pip install (tvm\nx = 1", "0                \nx = 1"),
        ("if a:\r\n    !ls\r\n", "if a:\r\n    0  \r\n"),
        ("!echo a \\\n  b\nx", "0        \n   \nx"),
        ("pip install a", "0            "),
        ("files = !ls", "files = _  "),
        ("%time x = f(\n% 2)", "0;    x = f(\n% 2)"),
        ("R.matmul??", "0         "),
        ("%%bash\nls (", "      \n    "),
        ("%%time\nx = 1", "      \nx = 1"),
    ],
)
def test_magics_are_masked_with_offsets_preserved(cell, python):
    assert join_cells(cell).text == python + "\n"


@pytest.mark.parametrize(
    "cell",
    ["x = (a\n     % b\n     != c)", 'x = """\n%a\n!b\n"""', "x = a \\\n  % b", "x = a % b  # why?", "cd = ls != 1"],
)
def test_python_code_is_not_masked(cell):
    assert join_cells(cell).text == cell + "\n"


def test_run_may_bind_any_name():
    assert join_cells("%run a.py").text == "0        \nfrom _ import *\n"


def test_offsets_map_back_to_cells():
    joined = join_cells("%run a.py", "", "a = 1\nb = value")
    start = joined.text.index("value")
    part, *coordinates = joined.locate_range(start, len(joined.text))
    assert (part.cell, coordinates) == (3, [1, 4, 1, 9])


def test_multi_line_edit_of_an_indented_cell_is_rejected():
    data = make_notebook("  x = 1").encode()
    file = File("n.ipynb", decode_source(data, "n.ipynb"))
    with pytest.raises(FileAccessError, match="cell 1 needs a multi-line edit"):
        apply_edits_to_bytes(data, file, [Edit(Span(LogicalLine(file, file.source.text, 0), 7, 7), "\ny = 2")])
