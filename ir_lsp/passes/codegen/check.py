"""The entry points of the codegen pass."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.ir import relax
from ir_lsp.ir.dataflow_pattern import FusionPattern
from ir_lsp.passes.codegen.composite import CompositeHoverInfo, check_composite
from ir_lsp.passes.codegen.fusion import check_fusion, create_alternative_matchers, locate_name_literal
from ir_lsp.passes.codegen.name_checks import (
    NameLiteral,
    check_backend,
    get_name_attribute,
    make_unknown_name_diagnostic,
)
from ir_lsp.passes.codegen.registry import PatternRegistry
from ir_lsp.passes.file_pass import HoverEntry, PassOutput
from ir_lsp.source.span import LogicalLine, Span


def check_function_attributes(function: relax.Function, registry: PatternRegistry) -> Iterator[PassOutput]:
    """Check `function` against its `Codegen` and `Composite` attributes."""
    if codegen := get_name_attribute(function, "Codegen"):
        yield from check_backend(function, codegen, registry)
    if composite := get_name_attribute(function, "Composite"):
        yield HoverEntry(composite.span, CompositeHoverInfo(registry.resolve_name(composite.name)))
        with suppress(UnknownResultError):
            if diagnostic := check_composite(function, composite, registry):
                yield diagnostic


def find_fusions_to_check(
    registry: PatternRegistry, lines: Sequence[LogicalLine]
) -> Iterator[tuple[Span, FusionPattern, NameLiteral]]:
    """Yield the origin, entry and name of each fused pattern that differs from what its backend looks up."""
    for name, entries in registry.fused.items():
        candidates = registry.lookup_registered(name)
        # Fusion accepts an unregistered name: only codegen looks it up.
        if candidates or (registry.runs_codegen and registry.is_backend_complete(name)):
            for entry in entries:
                pattern, origin = entry.pattern, entry.origin
                if pattern and origin and all(candidate.pattern is not pattern for candidate in candidates):
                    yield origin, entry, locate_name_literal(name, origin, pattern, lines)


def check_fused_pattern(entry: FusionPattern, literal: NameLiteral, registry: PatternRegistry) -> Iterator[Diagnostic]:
    """Check a result of `find_fusions_to_check`."""
    assert entry.pattern is not None
    with suppress(UnknownResultError):
        matchers = create_alternative_matchers(entry.pattern)
        if not registry.lookup_registered(literal.name):
            yield make_unknown_name_diagnostic(literal, registry, matchers)
        elif diagnostic := check_fusion(entry, literal, matchers, registry):
            yield diagnostic
