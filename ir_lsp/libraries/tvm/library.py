"""The `Library` for Apache TVM."""

from pathlib import Path

from ir_lsp.libraries.api_table import ApiTable
from ir_lsp.libraries.library import Library
lazy from ir_lsp.libraries.tvm.history import HISTORY

TVM = Library(
    "TVM",
    "tvm",
    ApiTable(Path(__file__).with_name("api.tsv"), [(0, minor) for minor in range(19, 28)]),
    load_history=lambda: HISTORY,
    shared_paths={"s_tir": "tir", "parser.T": "T", "parser.R": "R", "parser.I": "I"},
    unlisted_modules=("tvm_tirx",),  # in builds after 0.27
)
