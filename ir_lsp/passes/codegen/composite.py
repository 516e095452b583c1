"""Checks a function with a `Composite` attribute against the pattern of that name."""

from dataclasses import dataclass

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, RelatedLocation, quote_string
from ir_lsp.ir import relax
from ir_lsp.ir.dataflow_pattern import FusionPattern, get_backend_name
from ir_lsp.passes.codegen.backends import PARAMETER_ROLES
from ir_lsp.passes.codegen.best_match import find_best_match, find_matching_name, matches_whole_function
from ir_lsp.passes.codegen.matcher import Matcher, Mismatch, is_computed
from ir_lsp.passes.codegen.mismatch_messages import (
    describe_mismatch,
    describe_subject,
    describe_use_site,
    get_mismatch_span,
)
from ir_lsp.passes.codegen.name_checks import (
    NameLiteral,
    format_named_pattern,
    get_definition_locations,
    make_rename_fix,
    make_unknown_name_diagnostic,
)
from ir_lsp.passes.codegen.registry import Candidates, PatternRegistry, format_candidates


@dataclass(slots=True, eq=False)
class CompositeHoverInfo:
    """The hover data of a composite name."""

    candidates: Candidates

    def describe_for_hover(self) -> str | None:
        return format_candidates(self.candidates) or None


def check_composite(function: relax.Function, literal: NameLiteral, registry: PatternRegistry) -> Diagnostic | None:
    """Check `function`, whose `Composite` attribute is `literal`. May raise `UnknownResultError`."""
    is_registered = bool(registry.lookup_registered(literal.name))
    matcher = Matcher(function, constants_may_be_lifted=not is_registered)
    candidates = registry.resolve_name(literal.name)
    if not candidates:
        matchers = [Matcher(function)] if function.is_complete else []
        return (
            make_unknown_name_diagnostic(literal, registry, matchers)
            if registry.is_backend_complete(literal.name)
            else None
        )
    # Fusion adds one result for each intermediate value that is used outside the function.
    if not function.is_complete or (not is_registered and isinstance(matcher.result, relax.Tuple)):
        return None
    candidate, mismatch = find_best_match(matcher, candidates)
    if mismatch is None:
        diagnostic = _check_parameter_roles(function, literal, candidate, matcher) if candidate.origin is None else None
    else:
        diagnostic = _make_mismatch_diagnostic(function, literal, candidate, mismatch)
        if matches_whole_function(matcher, registry.replaced.get(literal.name, ())):
            note = "it matches an earlier pattern of that name, but a backend looks up only the last one registered"
            return diagnostic._replace(help=f"{note}: join the two with |, or give each a name of its own")
    matching_name = diagnostic and find_matching_name([matcher], registry, literal.name)
    if diagnostic is None or matching_name is None:
        return diagnostic
    return diagnostic._replace(
        summary=f"{diagnostic.summary}; it fits {quote_string(matching_name)}",
        fix=make_rename_fix(literal, matching_name),
    )


def _make_name_location(literal: NameLiteral, candidate: FusionPattern) -> RelatedLocation:
    return RelatedLocation(
        literal.span, "Composite", quote_string(literal.name), f"stands for {format_candidates((candidate,))}"
    )


def _make_mismatch_diagnostic(
    function: relax.Function, literal: NameLiteral, candidate: FusionPattern, mismatch: Mismatch
) -> Diagnostic:
    span = get_mismatch_span(mismatch)
    help_ = "compute what the pattern describes and move the rest to the caller, or name a pattern that fits"
    for binding in function.body.bindings:
        if binding.is_match_cast and binding.variable is mismatch.actual:
            span, help_ = binding.variable.origin, "a pattern does not look through R.match_cast"
    name_location = _make_name_location(literal, candidate)
    return Diagnostic(
        rules.CODEGEN_PATTERN_MISMATCH,
        span or function.origin or literal.span,
        f"{function.name} does not match {format_named_pattern(literal, candidate)}: {describe_mismatch(mismatch)}",
        t"The backend matches the pattern of {name_location} against the function, from its result back, "
        t"to find the operands.",
        [name_location, *get_definition_locations(candidate, mismatch)],
        help_,
    )


def _check_parameter_roles(
    function: relax.Function, literal: NameLiteral, candidate: FusionPattern, matcher: Matcher
) -> Diagnostic | None:
    for role in PARAMETER_ROLES:
        value, use_site = matcher.matched[candidate.roles[role]] if role in candidate.roles else ("", None)
        if isinstance(value, relax.Node) and is_computed(value):
            name_location, backend = _make_name_location(literal, candidate), get_backend_name(literal.name)
            return Diagnostic(
                rules.CODEGEN_OPERAND_NOT_PARAMETER,
                value.origin or literal.span,
                f"{function.name} does more than {format_named_pattern(literal, candidate)}: expected a "
                f"parameter for {role} {describe_use_site(use_site)}, found {describe_subject(value)}",
                t"The pattern of {name_location} matches, but {backend} takes {role} from the parameters.",
                help="compute it in the caller, and pass it in",
            )
    return None
