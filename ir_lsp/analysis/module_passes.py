"""Registers and runs the passes that need the whole file, such as all of its registered patterns.

A planner selects the inputs of one pass from the observations of the evaluator. It imports the pass only if there is
an input. The output of each task is cached until its key changes.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from ir_lsp.evaluate.protocols import AbstractValue, Evaluator
from ir_lsp.evaluate.semantic_index import EntryKind
from ir_lsp.ir import relax, tir
from ir_lsp.ir.walk import collect_pragma_keys
from ir_lsp.passes.file_pass import HoverData, HoverEntry, PassCall, PassOutput
from ir_lsp.source.span import Span
from ir_lsp.syntax.parser import Tree
lazy from ir_lsp.analysis.copy_pipeline import infer_copy_pipeline
lazy from ir_lsp.passes.codegen.check import check_function_attributes, check_fused_pattern, find_fusions_to_check
lazy from ir_lsp.passes.codegen.registry import build_registry, may_import_patterns
lazy from ir_lsp.passes.copy.check import check_copy_regions


class EvaluatedFile(NamedTuple):
    ev: Evaluator
    text: str
    tree: Tree
    copy_pragmas: Sequence[str]  # the setting `copyPragmas`


class PassTask(NamedTuple):
    """The call `check(*arguments)`. Its output depends only on `arguments`, which are the cache key."""

    span: Span  # identifies the cache entry, and receives limit notices and internal errors
    check: Callable[..., Iterable[PassOutput]]
    arguments: tuple[object, ...]


class PassHover(AbstractValue):
    """Adapts the hover data of a pass to the semantic index."""

    def __init__(self, data: HoverData) -> None:
        self.data = data

    def describe_for_hover(self) -> str | None:
        return self.data.describe_for_hover()


def _plan_copy_pass(file: EvaluatedFile) -> Iterator[PassTask]:
    ev, candidates = file.ev, []
    for function in ev.sink.observations:
        if isinstance(function, tir.PrimFunc) and (origin := function.origin):
            collect_keys = partial(collect_pragma_keys, function.body)
            if keys := ev.cache.intern_value(origin, (collect_pragma_keys, function), collect_keys):
                candidates.append((origin, function, keys))
    if candidates and (pipeline := infer_copy_pipeline(ev, file.text, file.tree.body, file.copy_pragmas)):
        for origin, function, keys in candidates:
            if keys & pipeline.pragmas:
                yield PassTask(origin, check_copy_regions, (function, pipeline))


def _plan_codegen_pass(file: EvaluatedFile) -> Iterator[PassTask]:
    observations = file.ev.sink.observations
    functions = [
        (function.origin, function)
        for function in observations
        if isinstance(function, relax.Function) and function.origin
        if "Composite" in function.attributes or "Codegen" in function.attributes
    ]
    if not functions and not any(
        isinstance(call, PassCall) and call.name == "FuseOpsByPattern" for call in observations
    ):
        return
    registry = build_registry(observations, is_self_contained=not may_import_patterns(file.tree.body))
    for origin, function in functions:
        yield PassTask(origin, check_function_attributes, (function, registry))
    for origin, entry, literal in find_fusions_to_check(registry, file.tree.lines):
        yield PassTask(origin, check_fused_pattern, (entry, literal, registry))


MODULE_PASSES: frozendict[str, Callable[[EvaluatedFile], Iterable[PassTask]]] = frozendict(
    copy=_plan_copy_pass,
    codegen=_plan_codegen_pass,
)


def run_module_passes(ev: Evaluator, text: str, tree: Tree, copy_pragmas: Sequence[str]) -> None:
    """Run every pass of `MODULE_PASSES`, and record the output in `ev.sink`. Evaluation must have finished."""
    file = EvaluatedFile(ev, text, tree, copy_pragmas)
    for name in MODULE_PASSES if tree.lines else ():
        ev.catch_internal_errors(tree.lines[0].span, partial(_run_pass, file, name))


def _run_pass(file: EvaluatedFile, name: str) -> None:
    ev = file.ev
    for task in list(MODULE_PASSES[name](file)):
        compute = partial(ev.catch_internal_errors, task.span, partial(_run_task, ev, task))
        ev.cache.run_query((name, task.span), task.arguments, compute)


def _run_task(ev: Evaluator, task: PassTask) -> None:
    ev.move_to_line(task.span.line)
    for output in task.check(*task.arguments):
        if isinstance(output, HoverEntry):
            ev.sink.record_entry(output.span, EntryKind.RESULT, PassHover(output.data))
        else:
            ev.sink.report_diagnostic(output)
