"""The passes over a `PrimFunc`. A dialect calls `run_function_passes` on each function that it builds."""

from collections.abc import Callable, Iterable, Mapping

from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.ir.tir import PrimFunc
from ir_lsp.passes.access_collector import summarize_accesses
from ir_lsp.passes.axes import check_axis_kinds, check_axis_ranges
from ir_lsp.passes.bounds import check_bounds
from ir_lsp.passes.context import PassContext
from ir_lsp.passes.races import check_races
from ir_lsp.passes.undeclared_access import check_declared_regions
from ir_lsp.passes.uninitialized_read import check_uninitialized_reads

type FunctionPass = Callable[[PassContext], Iterable[Diagnostic]]

# In execution order. The diagnostics of these passes are valid for every TVM release.
FUNCTION_PASSES: frozendict[str, FunctionPass] = frozendict(
    axis_ranges=check_axis_ranges,
    bounds=check_bounds,  # after `axis_ranges`: skips an index that uses a reported axis
    uninitialized_reads=check_uninitialized_reads,
    races=check_races,
    axis_kinds=check_axis_kinds,  # after `races`: skips a block that has a reported race
    declared_regions=check_declared_regions,
)


def run_function_passes(function: PrimFunc, passes: Mapping[str, FunctionPass] = FUNCTION_PASSES) -> list[Diagnostic]:
    """Run `passes` in order on one shared access summary of `function`, and return their diagnostics."""
    context = PassContext(function, summarize_accesses(function))
    for run_pass in passes.values():
        context.diagnostics.extend(list(run_pass(context)))
    return context.diagnostics
