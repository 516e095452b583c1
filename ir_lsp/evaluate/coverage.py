"""Observations that record which functions and schedules were checked, and where a check was incomplete."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.diagnostics.limit_notices import make_limit_notice
from ir_lsp.ir import relax, tir
from ir_lsp.source.span import Span

type UnitKind = Literal["function", "macro", "schedule", "builder"]


@dataclass(slots=True, eq=False)
class CheckedUnit:
    """One evaluation of a script function, a macro or a schedule. All evaluations of one definition share `span`."""

    kind: UnitKind
    name: str
    span: Span
    function: tir.PrimFunc | relax.Function | None = None


class CoverageGap(NamedTuple):
    """Part of `unit` was not checked, from `span` on. With `is_skipped`, none of it was."""

    unit: CheckedUnit
    span: Span
    reason: str
    is_skipped: bool = False


class ScheduleStep(NamedTuple):
    """The call at `span` was evaluated as a step of a schedule."""

    span: Span


class LimitHit(NamedTuple):
    """Evaluation reached a limit at `span`, and continued with an unknown value."""

    span: Span
    description: str
    is_call_budget: bool = False


def resolve_limit_hits(observations: list[object]) -> Sequence[Diagnostic]:
    """Remove every `LimitHit` from `observations`, and return a notice for each that may have ended a check.

    A hit may have ended a check if a unit after it has only incomplete evaluations after it. Any other hit, such as
    that of a training loop, concerns plain Python only.
    """
    if LimitHit not in map(type, observations):
        return ()
    notices: list[Diagnostic] = []
    incomplete_units = {observation.unit for observation in observations if isinstance(observation, CoverageGap)}
    complete_spans: set[Span] = set()
    incomplete_spans: set[Span] = set()
    for observation in reversed(observations):
        match observation:
            case CheckedUnit(span=span) if observation not in incomplete_units:
                complete_spans.add(span)
                incomplete_spans.discard(span)
            case CoverageGap(unit=unit) if unit.span not in complete_spans:
                incomplete_spans.add(unit.span)
            case LimitHit(span, description) if incomplete_spans:
                notices.append(make_limit_notice(span, description))
    observations[:] = [observation for observation in observations if not isinstance(observation, LimitHit)]
    return notices[::-1]
