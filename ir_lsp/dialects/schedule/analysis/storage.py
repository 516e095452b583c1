"""Storage scopes and thread axes. TVM matches both by prefix."""

from collections.abc import Mapping
from typing import NamedTuple

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import quote_string
from ir_lsp.diagnostics.formatting import find_closest_name, format_list
from ir_lsp.dialects.schedule.error import ScheduleError
from ir_lsp.dialects.schedule.feature_gates import ALWAYS, NEWER_TARGETS
from ir_lsp.libraries.release import FeatureGate, VersionRange

_COMMON_SCOPES = ("global", "shared", "warp", "local")  # widest first
_SCOPES: Mapping[str, FeatureGate] = {
    **dict.fromkeys(_COMMON_SCOPES, ALWAYS),
    **dict.fromkeys(("wmma.matrix_a", "wmma.matrix_b", "wmma.accumulator"), ALWAYS),
    **dict.fromkeys(("m16n8k8.matrixA", "m16n8k8.matrixB", "m16n8k8.matrixC"), ALWAYS),
    **dict.fromkeys(("texture", "amx.tmm", "metal.simdgroup"), ALWAYS),
    **dict.fromkeys(("trn.sbuf", "trn.psum", "metal.cooperative_tensor"), NEWER_TARGETS),
}


class _ThreadFamily(NamedTuple):
    rank: int  # the threads share memory whose index in `_COMMON_SCOPES` is from 1 to `rank`
    feature_gate: FeatureGate = ALWAYS


_THREADS = {
    "blockIdx.": _ThreadFamily(0),
    "threadIdx.": _ThreadFamily(1),
    "vthread": _ThreadFamily(1),
    "cthread": _ThreadFamily(1),
    "clusterCtaIdx.": _ThreadFamily(2, NEWER_TARGETS),
    "preferredClusterCtaIdx.": _ThreadFamily(3, NEWER_TARGETS),
}
_COMMON_THREADS = ("blockIdx.", "threadIdx.", "vthread.")


def list_storage_scopes(release: VersionRange) -> list[str]:
    """Return the storage scopes that `release` may support. TVM accepts each with any suffix."""
    return [*(name for name, feature_gate in _SCOPES.items() if release.may_support(feature_gate)), "shared.dyn"]


def list_thread_axes() -> list[str]:
    return [family + axis for family in _COMMON_THREADS for axis in "xyz"]


def require_storage_scope(scope: str, release: VersionRange) -> None:
    known_scopes = list_storage_scopes(release)
    if not scope or scope.startswith(tuple(known_scopes)):
        return
    suggestion = find_closest_name(scope, known_scopes)
    common = format_list(map(quote_string, _COMMON_SCOPES), "or")
    raise ScheduleError(
        rules.SCHEDULE_STORAGE_SCOPE,
        f"{quote_string(scope)} is not a storage scope",
        help=f"did you mean {quote_string(suggestion)}?"
        if suggestion
        else f"use {common}, or a scope of the target's matrix unit",
        argument="storage_scope",
        replacement=quote_string(suggestion) if suggestion else "",
    )


def require_thread_axis(thread: str, release: VersionRange) -> None:
    if thread.startswith(tuple(name for name, family in _THREADS.items() if release.may_support(family.feature_gate))):
        return
    suggestion = find_closest_name(thread, [axis for axis in list_thread_axes() if axis[-1] == thread[-1:].lower()])
    families = format_list((quote_string(family + "x") for family in _COMMON_THREADS), "or")
    raise ScheduleError(
        rules.SCHEDULE_THREAD_AXIS,
        f"{quote_string(thread)} is not a thread axis",
        help=f"did you mean {quote_string(suggestion)}?" if suggestion else f"use {families}, or the same with y or z",
        argument="thread_axis",
        replacement=quote_string(suggestion) if suggestion else "",
    )


def is_shared_between(scope: str, thread: str) -> bool:
    """Return whether the threads of the axis `thread` share one instance of on-chip memory in `scope`."""
    if scope.startswith("warp"):
        return thread.startswith("threadIdx.x")
    rank = next((rank for rank, name in enumerate(_COMMON_SCOPES) if (scope or "global").startswith(name)), None)
    family = next((family for name, family in _THREADS.items() if thread.startswith(name)), None)
    return rank is not None and family is not None and 0 < rank <= family.rank
