"""Helpers that analyze a program and read the values that it defines."""

from ir_lsp.evaluate.semantic_index import EntryKind
from ir_lsp.ir.regions import infer_access_regions
from ir_lsp.ir.tir import PrimFunc
from tests.documents import analyze_text

IMPORTS = "import tvm\nfrom typing import TypeVar\nfrom tvm.script import tirx as T\n"


def collect_definitions(analysis):
    return {entry.span.text: entry.value for entry in analysis.semantic_index if entry.kind is EntryKind.DEFINITION}


def parse_prim_func(script):
    """Return the function in `script` with inferred regions, or None if it is incomplete, as when it is ill-formed."""
    values = collect_definitions(analyze_text(f"{IMPORTS}{script}\n")).values()
    function = next((value for value in values if isinstance(value, PrimFunc)), None)
    return infer_access_regions(function) if function and function.is_complete else None
