"""Reports a composite name that its backend does not register, or that belongs to another backend than `Codegen`."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, Edit, Fix, RelatedLocation, quote_string
from ir_lsp.diagnostics.formatting import find_closest_name, format_list
from ir_lsp.ir import relax
from ir_lsp.ir.dataflow_pattern import FusionPattern, get_backend_name
from ir_lsp.passes.codegen.backends import UNMODELED_BACKENDS
from ir_lsp.passes.codegen.best_match import find_matching_name, matches_whole_function
from ir_lsp.passes.codegen.matcher import Matcher, Mismatch
from ir_lsp.passes.codegen.registry import PatternRegistry, format_candidates
from ir_lsp.source.span import Span

_MAX_LISTED_NAMES = 10


class NameLiteral(NamedTuple):
    """A composite or backend name, and the span of the expression that evaluates to it."""

    name: str
    span: Span


def get_name_attribute(function: relax.Function, key: str) -> NameLiteral | None:
    attribute = function.attributes.get(key)
    if attribute is None or attribute.origin is None or not isinstance(attribute.value, str):
        return None
    return NameLiteral(attribute.value, attribute.origin)


def format_named_pattern(literal: NameLiteral, candidate: FusionPattern) -> str:
    return f"{quote_string(literal.name)}, which is {format_candidates((candidate,))}"


def make_rename_fix(literal: NameLiteral, name: str) -> Fix | None:
    span = literal.span
    if span.text[1:-1] != literal.name or quote_string(name) != f'"{name}"' or span.text[0] in name:
        return None
    return Fix(f"Change to {quote_string(name)}", [Edit(Span(span.line, span.start + 1, span.end - 1), name)])


def get_definition_locations(candidate: FusionPattern, mismatch: Mismatch) -> list[RelatedLocation]:
    """Return the locations of the pattern, of its mismatched node and of its name, at most one for each line."""
    if candidate.pattern is None or candidate.origin is None:
        return []
    locations = [
        RelatedLocation(candidate.pattern.origin, "Pattern", "", "defined here"),
        RelatedLocation(mismatch.expected[0].origin, "Pattern", "", "the part that does not match"),
        RelatedLocation(candidate.origin, "Pattern", "", "named here"),
    ]
    by_line = {location.span.line: location for location in reversed(locations) if location.span}
    return [location for location in locations if location in by_line.values()]


def make_unknown_name_diagnostic(
    literal: NameLiteral, registry: PatternRegistry, matchers: Sequence[Matcher]
) -> Diagnostic:
    """`matchers` hold the known functions with that name. A suggested fix must match all of them."""
    backend = get_backend_name(literal.name)
    names = [name for name in registry.list_names(backend) if registry.lookup_registered(name)]
    closest_name = find_closest_name(literal.name.removeprefix(backend), [name.removeprefix(backend) for name in names])
    closest_name = closest_name and backend + closest_name
    matching_name = find_matching_name(matchers, registry, literal.name) if matchers else None
    if closest_name and all(
        matches_whole_function(matcher, registry.lookup_registered(closest_name)) for matcher in matchers
    ):
        matching_name = closest_name
    summary = f"the backend {quote_string(backend)} has no pattern {quote_string(literal.name)}"
    if closest_name == matching_name and closest_name:
        summary += f"; did you mean {quote_string(closest_name)}?"
    elif closest_name:
        closest_pattern = format_candidates(registry.lookup_registered(closest_name)) or "an unknown pattern"
        summary += f"; the nearest is {quote_string(closest_name)}, which is {closest_pattern}"
    if matching_name and matching_name != closest_name:
        summary += f"; it fits {quote_string(matching_name)}"
    help_ = f"its patterns are {format_list(map(quote_string, names))}" if len(names) <= _MAX_LISTED_NAMES else ""
    detail = "A backend looks the name up among the patterns given to register_patterns."
    return Diagnostic(
        rules.CODEGEN_UNKNOWN_PATTERN,
        literal.span,
        summary,
        detail,
        (),
        help_,
        make_rename_fix(literal, matching_name) if matching_name else None,
    )


def check_backend(function: relax.Function, codegen: NameLiteral, registry: PatternRegistry) -> Iterator[Diagnostic]:
    """Check that each composite function defined in `function` belongs to the backend `codegen`."""
    local_functions = (binding.value for binding in function.body.bindings if isinstance(binding.value, relax.Function))
    literals = [literal for composite in local_functions if (literal := get_name_attribute(composite, "Composite"))]
    backends = {get_backend_name(literal.name) for literal in literals}
    is_known_backend = codegen.name in UNMODELED_BACKENDS or registry.has_patterns(codegen.name)
    for literal in literals:
        backend = get_backend_name(literal.name)
        is_known_pattern = "." in literal.name and any(
            candidate.pattern for candidate in registry.resolve_name(literal.name)
        )
        if (
            backend == codegen.name
            or not is_known_pattern
            or not (is_known_backend or find_closest_name(codegen.name, [backend]))
        ):
            continue
        summary = (
            f"{function.name} goes to the backend {quote_string(codegen.name)}, "
            f"but {quote_string(literal.name)} is a pattern of {quote_string(backend)}"
        )
        if codegen.name in backends:  # other composites match `Codegen`, so report this one
            span, location, fix = (
                literal.span,
                RelatedLocation(codegen.span, "Codegen", quote_string(codegen.name), "set here"),
                None,
            )
        else:
            span, location = (
                codegen.span,
                RelatedLocation(literal.span, "Composite", quote_string(literal.name), "used here"),
            )
            fix = make_rename_fix(codegen, backend) if len(backends) == 1 else None
        help_ = "a composite's name starts with the backend that compiles it"
        yield Diagnostic(rules.CODEGEN_BACKEND_MISMATCH, span, summary, "", [location], help_, fix)
