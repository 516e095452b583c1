"""`T.cta_id`, `T.warp_id`, `T.lane_id` and others: the index of one GPU execution level within an outer level."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import combinations

from ir_lsp.arith.expr import IntImm, Range
from ir_lsp.arith.ops import get_const_int
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, RelatedLocation
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.dialects.tir.builder import (
    PrimFuncBuilder,
    ScopeExtent,
    ScopeLevels,
    StatelessFrame,
    UnknownFrame,
    with_builder,
)
from ir_lsp.dialects.tir.operands import (
    convert_to_numeric_expr,
    get_dtype_argument,
    get_sequence_argument,
    make_argument_error,
)
from ir_lsp.dialects.tir.variables import IterationVariable
from ir_lsp.evaluate.protocols import Builtin, CallContext, Value
from ir_lsp.ir.tir import Attr

LEVELS_BY_FUNCTION: dict[str, ScopeLevels] = {
    "cluster_id": ("kernel", "cluster"),
    "cta_id": ("kernel", "cta"),
    "cta_id_in_cluster": ("cluster", "cta"),
    "warpgroup_id": ("cta", "warpgroup"),
    "warp_id": ("cta", "warp"),
    "warp_id_in_wg": ("warpgroup", "warp"),
    "lane_id": ("warp", "thread"),
    "thread_id": ("cta", "thread"),
    "thread_id_in_wg": ("warpgroup", "thread"),
}
VALID_LEVELS = frozenset(LEVELS_BY_FUNCTION.values())
DEVICE_ENTRY = "tirx.device_entry"
WARP_SIZE = 32


def _declare_scope_id(levels: ScopeLevels, call: CallContext, builder: PrimFuncBuilder) -> Value:
    dtype = get_dtype_argument(call) if "dtype" in call.arguments else "int32"
    arguments = [None] if call["extents"] is None else get_sequence_argument(call, "extents", "a list")
    if not arguments:
        raise UnknownResultError
    if len(arguments) > 1 and levels[1] in ("warp", "warpgroup"):
        raise make_argument_error(call, "extents", "a list of one extent")
    preferred = call.get_argument("preferred")
    is_verified = builder.options.get("check_well_formed")
    if is_verified and isinstance(preferred, tuple | list) and len(preferred) != len(arguments):
        raise make_argument_error(call, "preferred", f"as long as the {len(arguments)} extents")
    span, role = call.get_argument_span("extents"), "index of a {1} in its {0}".format(*levels)
    extents = [
        None if extent is None else convert_to_numeric_expr(call.ev, extent, span, "an extent") for extent in arguments
    ]
    domains = [None if extent is None else Range(IntImm(0, dtype), extent) for extent in extents]
    indices = [IterationVariable(dtype, call.span, domain, role) for domain in domains]
    builder.escaped.update(indices)
    builder.emit_unknown_statement()  # the following statements run once per index
    sizes = [None if extent is None else get_const_int(extent) for extent in extents]
    if builder.kernel_count and all(sizes) and not any(isinstance(extent, UnknownFrame) for extent in builder.frames):
        builder.scope_extents.append(ScopeExtent(levels, math.prod(filter(None, sizes)), (call.span,)))
    return indices[0] if len(indices) == 1 else tuple(indices)


def _open_device_entry(call: CallContext, builder: PrimFuncBuilder) -> None:
    builder.kernel_count += 1
    builder.open_frame(
        StatelessFrame(call.span, "attribute", lambda body: (Attr(call.span, 0, DEVICE_ENTRY, IntImm(1), body),))
    )


def check_scope_extents(declared: list[ScopeExtent]) -> Iterator[Diagnostic]:
    """Report the first contradiction among the `declared` extents and the extents that they imply."""
    extents_by_levels: dict[ScopeLevels, ScopeExtent] = {}
    pending = list(declared)
    for scope_extent in pending:
        first = extents_by_levels.setdefault(scope_extent.levels, scope_extent)
        if first.extent != scope_extent.extent:
            yield _make_extent_diagnostic(
                f"{_describe_scope_extent(first)}, but also {scope_extent.extent}", first, scope_extent
            )
            return
        if first is not scope_extent:
            continue
        for a, b in combinations(extents_by_levels.values(), 2):
            for whole, part in ((a, b), (b, a)) if scope_extent in (a, b) else ():
                rest = _subtract_levels(whole.levels, part.levels)
                if rest is not None and whole.extent % part.extent:
                    whole_text, part_text = _describe_scope_extent(whole), _describe_scope_extent(part)
                    summary = f"{whole_text}, which is not a multiple of {part.extent}: {part_text}"
                    yield _make_extent_diagnostic(summary, whole, part)
                    return
                if rest is not None:
                    pending.append(ScopeExtent(rest, whole.extent // part.extent, whole.origins + part.origins))
                if whole.levels[1] == part.levels[0] and (joined := (whole.levels[0], part.levels[1])) in VALID_LEVELS:
                    pending.append(ScopeExtent(joined, whole.extent * part.extent, whole.origins + part.origins))
    threads = extents_by_levels.get(("cta", "thread"))
    if (
        threads
        and threads.extent % WARP_SIZE
        and any("warp" in levels or levels[1] == "warpgroup" for levels in extents_by_levels)
    ):
        yield _make_extent_diagnostic(
            f"{_describe_scope_extent(threads)}, which is not a multiple of the warp size {WARP_SIZE}", threads
        )


def _subtract_levels(whole: ScopeLevels, part: ScopeLevels) -> ScopeLevels | None:
    """Return the levels of `whole` that remain without `part`, or None unless `part` is at one end of `whole`."""
    rest = (part[1], whole[1]) if whole[0] == part[0] else (whole[0], part[0]) if whole[1] == part[1] else None
    return rest if rest in VALID_LEVELS else None


def _describe_scope_extent(scope_extent: ScopeExtent) -> str:
    return f"a {scope_extent.levels[0]} has {scope_extent.extent} {scope_extent.levels[1]}s"


def _make_extent_diagnostic(summary: str, *scope_extents: ScopeExtent) -> Diagnostic:
    origins = sorted(
        {origin for scope_extent in scope_extents for origin in scope_extent.origins}, key=lambda span: span.range
    )
    locations = [
        RelatedLocation(origin, "Index", "", "its extent contributes to this count") for origin in origins[:-1]
    ]
    return Diagnostic(rules.TIR_THREAD, origins[-1], summary, locations=locations)


BUILTINS: dict[str, Builtin] = {
    **{f"T.{name}": with_builder(partial(_declare_scope_id, levels)) for name, levels in LEVELS_BY_FUNCTION.items()},
    "T.device_entry": with_builder(_open_device_entry),
}
