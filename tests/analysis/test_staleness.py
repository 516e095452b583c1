"""Edits outside a cached function that must invalidate it."""

from textwrap import dedent

import pytest

from ir_lsp.analysis.file_analyzer import FileAnalyzer
from ir_lsp.analysis.options import AnalysisOptions
from ir_lsp.libraries.tvm.versions import parse_release
from tests.analysis.edits import assert_equals_fresh_analysis

PRELUDE = "import tvm\nfrom tvm.script import ir as I, relax as R, tirx as T\n"

# A program, and two successive replacements for EDIT.
EDITS = {
    "a list of one unknown is passed to unknown code": (
        """
        index = [other()]
        EDIT
        @T.prim_func
        def kernel(A: T.Buffer((8, 8), "float32")):
            A[tuple(index)] = 1.0
        """,
        "pass",
        "other(index)",
    ),
    "a host function makes a macro of an outer one": (
        """
        def make():
            return T.inline(body)
        def body(A):
            T.no_such_thing()
        EDIT
        """,
        "x = 1",
        "x = 2",
    ),
    "a host function makes a dataclass of an outer class": (
        """
        from dataclasses import dataclass
        class Config:
            rank: int = 1
        def convert():
            dataclass(Config)
        def make():
            rank = Config(2).rank
            @T.prim_func
            def kernel(A: T.Buffer((8,) * rank, "float32")):
                A[0] = 1.0
        EDIT
        """,
        "x = 1",
        "x = 2",
    ),
    "a name appears in the closure of a macro": (
        """
        def make():
            EDIT = 1
            @T.inline
            def fill(A):
                A[0] = valeu
            return fill
        fill = make()
        @T.prim_func
        def kernel(A: T.Buffer((8,), "float32")):
            fill(A)
        """,
        "value",
        "other",
    ),
    "a star import may define a name in an annotation": (
        """
        EDIT
        @T.prim_func
        def kernel(n: T.int32, A: T.Buffer((n,), "float32")):
            A[0] = 1.0
        """,
        "pass",
        "from sizes import *",
    ),
}


@pytest.mark.parametrize(("program", "first", "second"), EDITS.values(), ids=EDITS)
def test_the_result_is_that_of_a_fresh_analysis(program, first, second):
    options = AnalysisOptions(parse_release("0.27"))
    document = FileAnalyzer(options, builds_index=True)
    for edit in (first, second, first):
        assert_equals_fresh_analysis(document.analyze_text(PRELUDE + dedent(program).replace("EDIT", edit)), options)
