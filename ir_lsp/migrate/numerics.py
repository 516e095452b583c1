"""Operators whose results changed under the same name. `tests/migrate/test_numerics.py` measures them."""

from collections.abc import Mapping
from typing import NamedTuple

from ir_lsp.libraries.release import FeatureGate, format_version
from ir_lsp.migrate.plan import MigrationPlan
from ir_lsp.migrate.sites import Site
from ir_lsp.syntax import tree


class NumericChange(NamedTuple):
    paths: tuple[str, ...]  # canonical, or dotted for a module that the API table does not cover
    gate: FeatureGate
    description: str
    unaffected: Mapping[str, tuple[str, ...]] = (
        frozendict()
    )  # by parameter, the values for which the result is unchanged


TIES_TO_EVEN = FeatureGate(since=(0, 24))
NUMERIC_CHANGES = (
    NumericChange(
        ("T.round", "tir.round", "R.round", "tvm.topi.round", "R.quantize", "tvm.topi.nn.simulated_quantize"),
        TIES_TO_EVEN,
        "rounds halves to even, and no longer away from zero: 2.5 gives 2, not 3",
    ),
    NumericChange(
        ("R.image.resize2d",),
        TIES_TO_EVEN,
        'selects other pixels with method="nearest_neighbor", unless rounding_method is "floor"',
        {"method": ("linear", "cubic"), "rounding_method": ("floor",)},
    ),
    NumericChange(
        ("R.nn.pad",),
        FeatureGate(since=(0, 21)),
        "applies pad_mode, where it used to pad with a constant in every mode",
        {"pad_mode": ("constant",)},
    ),
    NumericChange(
        tuple(f"tvm.topi.image.resize{rank}d" for rank in (1, 2, 3)),
        TIES_TO_EVEN,
        "rounds halves to even when it selects the nearest pixel, and from 0.21 on bicubic_alpha defaults to -0.75",
    ),
)
CHANGES_BY_PATH = {path: change for change in NUMERIC_CHANGES for path in change.paths}


def report_numeric_changes(plan: MigrationPlan) -> None:
    """Add a manual action for each use of a changed operator, including as a value: `bb.emit_te(topi.round, x)`."""
    for site in plan.sites:
        if not isinstance(site.node, tree.Name | tree.Attribute):
            continue
        symbol = plan.resolve_symbol(site, site.node)
        change = CHANGES_BY_PATH.get(symbol.path if symbol else plan.resolve_dotted_name(site, site.node) or "")
        if change and plan.is_newly_supported(change.gate) and not _is_unaffected(plan, site, change):
            with plan.record_semantic_change(change.gate, site):
                plan.add_manual_action(
                    site.span, f"from {format_version(change.gate.since)} on, {site.span.text} {change.description}"
                )


def _is_unaffected(plan: MigrationPlan, site: Site, change: NumericChange) -> bool:
    call = site.parent and site.parent.node
    if not isinstance(call, tree.Call) or call.function is not site.node:
        return False
    values = {name: plan.get_argument_values(site, call, name) for name in change.unaffected}
    return any(
        candidates and all(value in change.unaffected[name] for value in candidates)
        for name, candidates in values.items()
    )
