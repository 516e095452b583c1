"""A module of functions: TVM's `IRModule`."""

from collections.abc import Mapping
from dataclasses import dataclass

from ir_lsp.ir.relax import Function
from ir_lsp.ir.tir import PrimFunc
from ir_lsp.source.span import Span


@dataclass(slots=True, eq=False)
class Module:
    name: str
    origin: Span | None
    functions: Mapping[str, PrimFunc | Function | None]  # None for a function that could not be analyzed
    is_complete: bool  # `functions` lists every function of the module
