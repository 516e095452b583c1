"""Checks a pattern passed to `FuseOpsByPattern` against the registered pattern of the same name."""

from bisect import bisect_left
from collections.abc import Sequence

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, RelatedLocation, quote_string
from ir_lsp.ir.dataflow_pattern import FusionPattern, Pattern
from ir_lsp.passes.codegen.alternatives import expand_alternatives
from ir_lsp.passes.codegen.best_match import find_best_match, find_matching_name
from ir_lsp.passes.codegen.matcher import Matcher
from ir_lsp.passes.codegen.mismatch_messages import describe_mismatch, get_mismatch_span
from ir_lsp.passes.codegen.name_checks import (
    NameLiteral,
    format_named_pattern,
    get_definition_locations,
    make_rename_fix,
)
from ir_lsp.passes.codegen.registry import PatternRegistry, format_candidates
from ir_lsp.passes.string_literals import find_string_literal
from ir_lsp.source.span import LogicalLine, Span


def locate_name_literal(name: str, origin: Span, pattern: Pattern, lines: Sequence[LogicalLine]) -> NameLiteral:
    """Return the span on which to report `name`: `origin`, unless the list of patterns is built before the call.

    In that case it is the first literal of `name` from the line of `pattern` on, other than a docstring or the value of
    a `Composite` attribute.
    """
    if find_string_literal(origin, name) is None and pattern.origin is not None:
        for line in lines[bisect_left(lines, pattern.origin.line.offset, key=lambda line: line.offset) :]:
            span = find_string_literal(line.span, name)
            if span and span.start > 0 and not find_string_literal(line.span, "Composite"):
                return NameLiteral(name, span)
    return NameLiteral(name, origin)


def create_alternative_matchers(pattern: Pattern) -> list[Matcher]:
    return [Matcher(function, constants_may_be_lifted=True) for function in expand_alternatives(pattern)]


def check_fusion(
    entry: FusionPattern, literal: NameLiteral, matchers: Sequence[Matcher], registry: PatternRegistry
) -> Diagnostic | None:
    """Return an error if no alternative matches, or a warning if only some do. May raise `UnknownResultError`."""
    results = [find_best_match(matcher, registry.lookup_registered(literal.name)) for matcher in matchers]
    failures = [(candidate, mismatch) for candidate, mismatch in results if mismatch is not None]
    if not failures:
        return None
    candidate, mismatch = failures[0]
    never_matches = len(failures) == len(results)
    matching_name = find_matching_name(matchers, registry, literal.name)
    summary = (
        f"{'' if never_matches else 'one alternative of '}{format_candidates((entry,))} is fused as "
        f"{format_named_pattern(literal, candidate)}: {describe_mismatch(mismatch)}"
    )
    location = RelatedLocation(get_mismatch_span(mismatch), "Pattern", "", "differs here")
    return Diagnostic(
        rules.CODEGEN_FUSED_PATTERN if never_matches else rules.CODEGEN_FUSED_PATTERN.to_warning(),
        literal.span,
        f"{summary}; it fits {quote_string(matching_name)}" if matching_name else summary,
        t"FuseOpsByPattern registers nothing. The backend matches each fused function against the pattern that is "
        t"registered under its name, and this {location} differs from that.",
        [location, *get_definition_locations(candidate, mismatch)],
        "use a name that fits, or register this pattern with register_patterns",
        make_rename_fix(literal, matching_name) if matching_name else None,
    )
