"""The state that the passes over one function share."""

from dataclasses import dataclass, field

from ir_lsp.arith.expr import Var
from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.ir.tir import PrimFunc
from ir_lsp.passes.access_collector import AccessSummary


@dataclass(frozen=True, slots=True)
class PassContext:
    """A pass reads the results of earlier passes so that one error gets one diagnostic."""

    function: PrimFunc
    summary: AccessSummary
    diagnostics: list[Diagnostic] = field(default_factory=list)  # of the passes that have finished
    out_of_range_axes: set[Var] = field(default_factory=set)  # the axes reported by `check_axis_ranges`
