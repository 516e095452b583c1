"""Selects the pattern or the composite name that best matches a function."""

from collections.abc import Iterable

from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.ir import dataflow_pattern as p
from ir_lsp.passes.codegen.matcher import Matcher, Mismatch, is_computed
from ir_lsp.passes.codegen.registry import Candidates, PatternRegistry


def find_best_match(matcher: Matcher, candidates: Candidates) -> tuple[p.FusionPattern, Mismatch | None]:
    """Return the first match, or the candidate that matched the most operators. May raise `UnknownResultError`."""
    failures: list[tuple[p.FusionPattern, Mismatch]] = []
    for candidate in candidates:
        if candidate.pattern is None:
            raise UnknownResultError
        mismatch = matcher.find_mismatch(candidate.pattern)
        if mismatch is None:
            return candidate, None
        failures.append((candidate, mismatch))
    return max(failures, key=lambda failure: failure[1].matched_operator_count)


def matches_whole_function(matcher: Matcher, candidates: Candidates) -> bool:
    """Return whether a candidate is proven to match with no wildcard bound to a call."""
    try:
        if not candidates or find_best_match(matcher, candidates)[1] is not None:
            return False
    except UnknownResultError:
        return False
    matched_calls = {
        subject for part, (subject, _) in matcher.matched.items() if isinstance(part, p.Call | p.TupleItem)
    }
    return all(subject in matched_calls or not is_computed(subject) for subject, _ in matcher.matched.values())


def find_matching_name(matchers: Iterable[Matcher], registry: PatternRegistry, name: str) -> str | None:
    """Return another name of the backend of `name` whose pattern matches the whole function of every matcher."""
    other_names = [other_name for other_name in registry.list_names(p.get_backend_name(name)) if other_name != name]
    for matcher in matchers:
        other_names = [
            other_name
            for other_name in other_names
            if matches_whole_function(
                matcher, registry.lookup_registered(other_name) or _get_fused_candidates(registry, other_name)
            )
        ]
    return next(iter(other_names), None)


def _get_fused_candidates(registry: PatternRegistry, name: str) -> Candidates:
    """Return the patterns fused under `name`, unless its backend has a registry, in which the lookup would fail."""
    return () if registry.has_patterns(p.get_backend_name(name)) else registry.fused.get(name, ())
