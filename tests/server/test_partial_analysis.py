import ast

import pytest

from ir_lsp.server.partial_analysis import mask_functions_outside
from ir_lsp.source.line_index import LineIndex
from ir_lsp.source.source_text import make_script_source
from tests.samples import ATTENTION, make_large_module


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_masking_keeps_the_requested_function_and_all_offsets(ending):
    text = (ATTENTION + make_large_module() + "after = 1\n").replace("\n", ending)
    offset = text.index("layer_7(")
    masked = mask_functions_outside(make_script_source("a.py", LineIndex(text)), offset, offset).text
    assert (len(masked), masked.index("layer_7("), masked.index("after")) == (len(text), offset, text.index("after"))
    assert [node.name for node in ast.walk(ast.parse(masked)) if isinstance(node, ast.FunctionDef)] == ["layer_7"]


def test_no_partial_analysis_of_a_large_range():
    text = make_large_module()
    assert mask_functions_outside(make_script_source("a.py", LineIndex(text)), 0, len(text)) is None
