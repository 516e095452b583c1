"""Conversion of a `ScheduleError` to a `Diagnostic` on the user's source, and printing of loop nests."""

from collections.abc import Iterable, Mapping, Sequence
from string.templatelib import Interpolation, Template
from typing import NamedTuple

from ir_lsp.diagnostics.diagnostic import (
    MAX_RELATED_LOCATIONS,
    Diagnostic,
    Excerpt,
    ExcerptLabel,
    RelatedLocation,
    make_replacement_fix,
    quote_string,
)
from ir_lsp.diagnostics.formatting import format_list
from ir_lsp.diagnostics.text import Text
from ir_lsp.dialects.schedule.error import LocationOfInterest, ScheduleError
from ir_lsp.dialects.schedule.feature_gates import SBLOCK_NAMES
from ir_lsp.dialects.schedule.state import ChangeKind, Key, Node, ScheduleState, StepOrigin, get_key, iter_child_nodes
from ir_lsp.ir.printer import CLASSIC, CURRENT, PrinterConfig, PrintResult, get_statement_kind, print_statements
from ir_lsp.ir.tir import Axis, Block, Buffer, For, Stmt, Store
from ir_lsp.libraries.release import VersionRange
from ir_lsp.source.span import Span


class HandleBinding(NamedTuple):
    """The first Python variable to which a handle was assigned."""

    name: str
    span: Span


def get_printer_config(versions: VersionRange) -> PrinterConfig:
    return CLASSIC if versions.cannot_support(SBLOCK_NAMES) else CURRENT


def print_loop_nests(state: ScheduleState, nodes: Iterable[Node], versions: VersionRange) -> PrintResult:
    """Print the complete loop nests that contain `nodes`, in program order."""
    nests = {state.get_nest_root(node) for node in nodes if node in state}
    inner = [
        nest for root in iter_child_nodes(state.function.body) for nest in iter_child_nodes(root.body) if nest in nests
    ]
    return print_statements(tuple(inner or nests), get_printer_config(versions))


def make_step_diagnostic(
    error: ScheduleError,
    span: Span,
    state: ScheduleState,
    bindings: Mapping[Key, HandleBinding],
    versions: VersionRange,
) -> Diagnostic:
    """Resolve the IR nodes of `error` to locations in the source.

    `span` is the span of `error.argument`, and `state` is the state before the step. Locations beyond
    `MAX_RELATED_LOCATIONS` lose their spans.
    """
    locations = [_make_related_location(location, state, bindings) for location in error.locations]
    locations[MAX_RELATED_LOCATIONS:] = [location._replace(span=None) for location in locations[MAX_RELATED_LOCATIONS:]]
    is_literal = span.text[0] in "\"'-0123456789"
    fix = make_replacement_fix(span, error.replacement) if error.replacement and is_literal else None
    excerpts = _make_excerpts(error.locations, locations, state, versions)
    # By identity, since an `Axis` is a tuple that compares by value.
    related = {id(subject): location for (subject, _), location in zip(error.locations, locations, strict=True)}
    summary, detail, help = (_resolve_subjects(text, related) for text in (error.summary, error.detail, error.help))
    return Diagnostic(error.rule, span, summary, detail, locations, help, fix, excerpts)


def _resolve_subjects(text: Text, related: Mapping[int, RelatedLocation]) -> Text:
    """Replace each subject that `text` interpolates with its location. `related` is keyed by the subject's `id`."""

    def resolve_value(value: object) -> object:
        match value:
            case Template():
                return _resolve_subjects(value, related)
            case [Stmt(), *_]:
                return format_list(related[id(subject)].noun for subject in value)
            case Stmt() | Axis() | Buffer() | StepOrigin():
                return related[id(value)]
        return value

    if isinstance(text, str):
        return text
    parts = (
        part
        if isinstance(part, str)
        else Interpolation(resolve_value(part.value), part.expression, part.conversion, part.format_spec)
        for part in text
    )
    return Template(*parts)


def _make_related_location(
    location: LocationOfInterest, state: ScheduleState, bindings: Mapping[Key, HandleBinding]
) -> RelatedLocation:
    subject, label = location
    match subject:
        case For() | Block():
            return _make_node_location(subject, label, state, bindings)
        case StepOrigin():
            return RelatedLocation(subject.span, "Step", subject.primitive, label)
        case Axis():
            return RelatedLocation(subject.var.origin or subject.origin, "Axis", subject.var.name, label)
        case Buffer():
            return RelatedLocation(subject.origin, "Buffer", subject.name, label)
        case Store():
            return RelatedLocation(subject.origin, "Store", f"to {subject.buffer.name}", label)
    return RelatedLocation(subject.origin, "Statement", get_statement_kind(subject), label)


def _make_node_location(
    node: Node, label: str, state: ScheduleState, bindings: Mapping[Key, HandleBinding]
) -> RelatedLocation:
    """Locate a node of the original function at its definition, and any other node at the step that created it."""
    if isinstance(node, For):
        location = RelatedLocation(node.var.origin or node.origin, "Loop", node.var.name, label)
    else:
        location = RelatedLocation(node.origin or state.function.origin, "Block", quote_string(node.name), label)
    creator, binding = state.get_history(node).get(ChangeKind.CREATED), bindings.get(get_key(node))
    if creator is None:
        return location
    span, name = creator.span, location.name
    if binding and span and binding.span.line is span.line:
        span = binding.span
    if binding and isinstance(node, For):
        name = binding.name
    alias = f" as {location.name}" * (name != location.name)
    return RelatedLocation(span, location.kind, name, f"{label} (made by {creator.primitive}{alias})")


def _make_excerpts(
    locations: Sequence[LocationOfInterest],
    related: Sequence[RelatedLocation],
    state: ScheduleState,
    versions: VersionRange,
) -> list[Excerpt]:
    subjects: dict[int, Stmt] = {}
    for index, (subject, _) in enumerate(locations):
        if isinstance(subject, For | Block) and subject in state:
            subjects[index] = state.get_current(subject)
        elif isinstance(subject, Stmt):
            subjects[index] = subject
    text, positions = print_loop_nests(
        state, (stmt for stmt in subjects.values() if isinstance(stmt, For | Block)), versions
    )
    labels = [
        ExcerptLabel(*positions[subject], t"{related[index]} {locations[index].label}")
        for index, subject in subjects.items()
        if subject in positions
    ]
    return [Excerpt("the loop nest before this step", text, labels)] if labels else []
