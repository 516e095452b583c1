"""Sampling primitives. A result is known if `decision` is specified, as it is in a printed trace."""

from math import prod

from ir_lsp.arith.expr import is_known
from ir_lsp.arith.ops import get_const_int
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.diagnostics.formatting import format_count
from ir_lsp.dialects.schedule.error import ScheduleError
from ir_lsp.dialects.schedule.step import Step
from ir_lsp.evaluate.protocols import UNKNOWN, Unknown
from ir_lsp.ir.tir import For

type Factors = list[int | Unknown | None]


def sample_categorical(
    step: Step, candidates: list[int], probs: list[float], decision: int | None = None
) -> int | Unknown:
    count = format_count(len(candidates), "candidate")
    if len(candidates) != len(probs):
        probability_count = format_count(len(probs), "probability", "probabilities")
        raise ScheduleError(
            rules.SCHEDULE_SAMPLE,
            f"{count} need as many probabilities, but are given {probability_count}",
            argument="probs",
        )
    if decision is None:
        return candidates[0] if len(set(candidates)) == 1 else UNKNOWN
    if not 0 <= decision < len(candidates):
        raise ScheduleError(
            rules.SCHEDULE_SAMPLE,
            f"the decision is a position among {count}, counted from 0, but is {decision}",
            help=f"{decision} is at position {candidates.index(decision)}" if decision in candidates else "",
            argument="decision",
        )
    return candidates[decision]


def sample_perfect_tile(
    step: Step, loop: For, n: int, max_innermost_factor: int = 16, decision: list[int] | None = None
) -> Factors:
    extent = _get_constant_extent(loop, n)
    if extent is None:
        return [None, *[1] * (n - 1)]
    if decision is not None:
        return _fit_factors_to_extent(_validate_decision(decision), extent)
    if n < 2 and max_innermost_factor != -1:
        raise ScheduleError(rules.SCHEDULE_SAMPLE, f"a tiling has at least 2 factors, but n is {n}", argument="n")
    return [UNKNOWN] * n


def sample_partitioned_tile(
    step: Step,
    loop: For,
    n: int,
    partition_pos: int = 0,
    innerpart_factor: int = 1,
    decision: list[int] | None = None,
) -> Factors:
    extent = _get_constant_extent(loop, n)
    if innerpart_factor < 1 or not 0 <= partition_pos < n:
        raise UnknownResultError
    if extent is None or extent % innerpart_factor:
        return [-1, *[1] * (n - 1)]
    if decision is None:
        return [UNKNOWN] * n
    if prod(_validate_decision(decision)[partition_pos:]) % innerpart_factor == 0:
        return _fit_factors_to_extent(decision, extent)
    factors: Factors = [extent // innerpart_factor, *[1] * (n - 1)]
    factors[partition_pos] = innerpart_factor
    return factors


def _get_constant_extent(loop: For, n: int) -> int | None:
    if not is_known(loop.domain.extent) or not 0 < n <= 64:
        raise UnknownResultError
    return get_const_int(loop.domain.extent)


def _validate_decision(decision: list[int]) -> list[int]:
    if len(decision) < 2:
        summary = f"a tiling has at least 2 factors, but the decision has {len(decision)}"
        raise ScheduleError(rules.SCHEDULE_SAMPLE, summary, argument="decision")
    if min(decision[1:]) < 1:
        raise UnknownResultError
    return decision


def _fit_factors_to_extent(decision: list[int], extent: int) -> Factors:
    """Adjust `decision` to a perfect tiling of `extent`.

    From the innermost factor outward, a factor that does not divide the remaining extent is replaced with it.
    """
    factors: Factors = []
    for requested in reversed(decision[1:]):
        factor = max(extent, 1) if extent % requested else requested
        factors.append(factor)
        extent //= factor
    return [extent, *reversed(factors)]
