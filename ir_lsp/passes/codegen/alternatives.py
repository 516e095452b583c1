"""Expands a pattern into the functions that fusing it can create: one for each combination of `Or` branches."""

from collections.abc import Iterator, Sequence
from itertools import islice

from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.diagnostics.limit_notices import notify_limit
from ir_lsp.ir import dataflow_pattern as p
from ir_lsp.ir import relax
from ir_lsp.ir.relax_types import UNKNOWN_TYPE, FuncType
from ir_lsp.passes.codegen.matcher import Subject

type SubjectsByPattern = dict[p.Pattern, Subject]  # a pattern that is used twice is one value

_MAX_ALTERNATIVES = 64
_MAX_PATTERN_NODES = 200


def expand_alternatives(pattern: p.Pattern) -> list[relax.Function]:
    """Return untyped functions whose nodes have the origins of `pattern`. Raise `UnknownResultError` at a limit."""
    if len(p.count_uses(pattern)) > _MAX_PATTERN_NODES:
        notify_limit(f"the pattern has more than {_MAX_PATTERN_NODES} nodes")
        raise UnknownResultError
    results = [
        _convert_to_node(subjects[pattern])
        for subjects in islice(_enumerate_alternatives([pattern], {}), _MAX_ALTERNATIVES + 1)
    ]
    if len(results) > _MAX_ALTERNATIVES:
        notify_limit(f"the pattern has more than {_MAX_ALTERNATIVES} alternatives")
        raise UnknownResultError
    bodies = (relax.Sequence(UNKNOWN_TYPE, None, (), result) for result in results)
    return [
        relax.Function(FuncType((), UNKNOWN_TYPE, None), None, "", (), body, {}, is_complete=True) for body in bodies
    ]


def _enumerate_alternatives(patterns: Sequence[p.Pattern], subjects: SubjectsByPattern) -> Iterator[SubjectsByPattern]:
    if not patterns:
        yield subjects
        return
    first, *rest = patterns
    if first in subjects:
        yield from _enumerate_alternatives(rest, subjects)
        return
    for parts in ([side] for side in first.children) if isinstance(first, p.Or) else [list(first.children)]:
        for inner in _enumerate_alternatives(parts, subjects):
            yield from _enumerate_alternatives(
                rest, inner | {first: _instantiate_pattern(first, [inner[part] for part in parts])}
            )


def _instantiate_pattern(pattern: p.Pattern, parts: list[Subject]) -> Subject:
    origin = pattern.origin
    match pattern:
        case p.Or() | p.Constraint():
            return parts[0]
        case p.Operator():
            return pattern.name
        case p.Wildcard() | p.Variable():
            return relax.Variable(UNKNOWN_TYPE, origin, "")
        case p.Constant():
            return relax.Constant(UNKNOWN_TYPE, origin)
        case p.Call(allows_extra_args=False) if isinstance(parts[0], str):
            return relax.Call(UNKNOWN_TYPE, origin, parts[0], tuple(map(_convert_to_node, parts[1:])), {})
        case p.Tuple(is_ordered=True):
            return relax.Tuple(UNKNOWN_TYPE, origin, tuple(map(_convert_to_node, parts)))
        case p.TupleItem(index=int(index)):
            return relax.TupleItem(UNKNOWN_TYPE, origin, _convert_to_node(parts[0]), index)
    return relax.UnknownExpr(UNKNOWN_TYPE, origin)


def _convert_to_node(subject: Subject) -> relax.Node:
    return relax.UnknownExpr(UNKNOWN_TYPE, None) if isinstance(subject, str) else subject
