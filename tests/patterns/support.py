"""Helpers for the tests of the copy and codegen passes."""

from ir_lsp.analysis.file_analyzer import DIALECTS
from ir_lsp.evaluate.semantic_index import EntryKind

IMPORTS = """\
import tvm
from tvm.relax.backend.pattern_registry import register_patterns
from tvm.relax.dpl import *
from tvm.script import ir as I, relax as R, tirx as T
"""


def get_codes(analysis):
    return [diagnostic.code for diagnostic in analysis.diagnostics]


def get_hover_text(analysis, source_text):
    """Return the hover text of the expression `source_text`, or None."""
    entries = (
        entry for entry in analysis.semantic_index if entry.kind is EntryKind.RESULT and entry.span.text == source_text
    )
    return next((DIALECTS.get_view(entry.value).describe_for_hover() for entry in entries), None)
