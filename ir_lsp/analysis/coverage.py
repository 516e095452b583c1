"""Lists the functions and schedules of an analyzed file that were skipped or only partly checked."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ir_lsp.analysis.file_analyzer import Analysis
from ir_lsp.evaluate.coverage import CheckedUnit, CoverageGap, ScheduleStep, UnitKind
from ir_lsp.ir import relax
from ir_lsp.source.span import Span
from ir_lsp.syntax import tree
from ir_lsp.syntax.walk import get_children, get_last_name, get_substatements, walk_nodes
lazy from ir_lsp.ir.relax_symbolic_vars import is_fully_known

# The last name of a decorator that marks a function as script, whatever module it is read from.
_DECORATOR_KINDS: dict[str, UnitKind] = {
    "function": "function",
    "inline": "macro",
    "jit": "function",
    "macro": "macro",
    "prim_func": "function",
}
_UNEVALUATED_REASONS: dict[UnitKind, str] = {
    "function": "it is unreachable, or its decorator is unresolved or, like T.jit, not supported",
    "macro": "no checked function calls it",
    "schedule": "the code is unreachable, or the schedule is unknown",
    "builder": "the IR that it builds is not analyzed",
}
# Called names that show a schedule, or a way to build IR that is not analyzed.
_CALL_KINDS: dict[str, UnitKind] = {
    **dict.fromkeys(("get_block", "get_child_blocks", "get_loops", "get_sblock"), "schedule"),
    **dict.fromkeys(("BlockBuilder", "IRBuilder", "create_prim_func", "from_source", "placeholder"), "builder"),
}
_NN_PACKAGE = "tvm.relax.frontend.nn"


class Coverage(NamedTuple):
    unit_count: int  # functions, macros, schedules and builders
    gaps: Sequence[CoverageGap]  # the first gap of each incomplete unit, in document order


def compute_coverage(analysis: Analysis) -> Coverage:
    """A definition counts as fully checked if any one of its evaluations is, as with a factory that the file calls."""
    gaps: dict[CheckedUnit, CoverageGap] = {}
    units: dict[Span, list[CheckedUnit]] = {}
    step_spans: set[Span] = set()
    for observation in analysis.observations:
        if isinstance(observation, CheckedUnit):
            units.setdefault(observation.span, []).append(observation)
        elif isinstance(observation, CoverageGap):
            gaps.setdefault(observation.unit, observation)
        elif isinstance(observation, ScheduleStep):
            step_spans.add(observation.span)
    first_gaps: list[CoverageGap] = []
    for evaluations in units.values():
        unit_gaps = [gaps.get(unit) or _find_untyped_binding(unit) for unit in evaluations]
        if all(unit_gaps):
            first_gaps += filter(None, unit_gaps[:1])
    unevaluated = list(_find_unevaluated_units(analysis.tree.body, {*units, *step_spans}))
    return Coverage(
        len(units) + len(unevaluated), sorted([*first_gaps, *unevaluated], key=lambda gap: gap.unit.span.range)
    )


def _find_untyped_binding(unit: CheckedUnit) -> CoverageGap | None:
    bindings = unit.function.body.bindings if isinstance(unit.function, relax.Function) else ()
    # Most bindings share their type object with others, so only the first variable of each is inspected.
    first_variables: dict[int, relax.Variable] = {}
    for binding in bindings:
        first_variables.setdefault(id(binding.variable.type), binding.variable)
    for variable in first_variables.values():
        if not is_fully_known(variable.type):
            return CoverageGap(unit, variable.origin or unit.span, f"the type of {variable.name} is not fully known")
    return None


def _find_unevaluated_units(suite: tree.Suite, evaluated_spans: set[Span]) -> Iterator[CoverageGap]:
    """Yield each script function under `suite` that was not evaluated, and each other unit once per function."""
    pending, reported_units = list(reversed(suite)), set[tuple[UnitKind, str]]()
    while pending:
        statement = pending.pop()
        if not isinstance(statement, tree.FunctionDef):
            pending += reversed(get_substatements(statement))
            for unit in _find_units_in_header(statement):
                if unit.span not in evaluated_spans and (unit.kind, unit.name) not in reported_units:
                    reported_units.add((unit.kind, unit.name))
                    yield _make_skipped_gap(unit)
        elif (span := statement.get_span(statement.name)) not in evaluated_spans:
            if kind := next(filter(None, map(_get_decorator_kind, statement.decorators)), None):
                yield _make_skipped_gap(CheckedUnit(kind, statement.name.id, span))
            else:
                yield from _find_unevaluated_units(statement.body, evaluated_spans)


def _make_skipped_gap(unit: CheckedUnit) -> CoverageGap:
    return CoverageGap(unit, unit.span, _UNEVALUATED_REASONS[unit.kind], is_skipped=True)


def _get_decorator_kind(decorator: tree.Decorator) -> UnitKind | None:
    callee = decorator.value.function if isinstance(decorator.value, tree.Call) else decorator.value
    return _DECORATOR_KINDS.get(get_last_name(callee))


def _find_units_in_header(statement: tree.Stmt) -> Iterator[CheckedUnit]:
    """Yield the schedules and builders that `statement` uses outside its nested statements."""
    if isinstance(statement, tree.Import | tree.ImportFrom):
        prefix = f"{statement.module}." if isinstance(statement, tree.ImportFrom) else ""
        if any(f"{prefix}{alias.name}.".startswith(f"{_NN_PACKAGE}.") for alias in statement.names):
            yield CheckedUnit("builder", _NN_PACKAGE, statement.span)
    elif any(name in statement.line.text for name in _CALL_KINDS):
        for node in (
            node for child in get_children(statement) if not isinstance(child, tree.Stmt) for node in walk_nodes(child)
        ):
            if isinstance(node, tree.Call) and (kind := _CALL_KINDS.get(get_last_name(node.function))):
                function = node.function
                subject = function.value if kind == "schedule" and isinstance(function, tree.Attribute) else function
                yield CheckedUnit(kind, statement.get_span(subject).text, statement.get_span(node))
