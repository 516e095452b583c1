"""Tracks the part of a function that is unknown after a step that failed or has an unknown result.

Such a step leaves the state unchanged, and taints the loops and blocks that it may have modified. A later step that
involves a tainted node reports nothing, and propagates the taint. Other steps are checked normally.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ir_lsp.diagnostics import rules
from ir_lsp.dialects.schedule.analysis.order import sort_nodes
from ir_lsp.dialects.schedule.buffer_index import Usage
from ir_lsp.dialects.schedule.error import ScheduleError
from ir_lsp.dialects.schedule.primitive_registry import EffectScope
from ir_lsp.dialects.schedule.state import Key, Node, ScheduleState, collect_nodes, get_key
from ir_lsp.ir.tir import Block, Buffer, For
from ir_lsp.ir.walk import collect_blocks, get_accessed_regions

# Errors that depend on only part of the effect scope of their step.
_ARGUMENT_RULES = (rules.SCHEDULE_ARGUMENT_TYPE, rules.SCHEDULE_FACTOR_INFERRED, rules.SCHEDULE_STORAGE_SCOPE)
_BLOCK_NAME_RULES = (rules.SCHEDULE_BLOCK_MISSING, rules.SCHEDULE_BLOCK_AMBIGUOUS)
_BLOCK_RULES = (
    rules.SCHEDULE_BUFFER_INDEX,
    rules.SCHEDULE_BUFFER_NAME,
    rules.SCHEDULE_OUTPUT_BLOCK,
    rules.SCHEDULE_ROOT_BLOCK,
)


class TaintSet(NamedTuple):
    keys: frozenset[Key] = frozenset()
    has_blocks: bool = False  # if so, blocks may exist that are missing from the state

    def contains_any(self, values: Iterable[object]) -> bool:
        return bool(self.keys) and any(
            isinstance(value, For | Block) and get_key(value) in self.keys for value in values
        )

    def may_affect(self, state: ScheduleState, effect_scope: EffectScope, nodes: Sequence[Node]) -> bool:
        """Return whether the result of a step with `effect_scope` on `nodes` may depend on a tainted node."""
        if not self.keys or effect_scope not in (EffectScope.DEPENDENT_BLOCKS, EffectScope.DEPENDENT_NESTS):
            return self.contains_any(nodes)
        involved = collect_affected_nodes(state, effect_scope, nodes)
        return self.contains_any(
            node for node in involved if effect_scope is EffectScope.DEPENDENT_NESTS or isinstance(node, Block)
        )

    def may_cause(
        self, error: ScheduleError, state: ScheduleState, effect_scope: EffectScope, nodes: Sequence[Node]
    ) -> bool:
        if error.rule in _BLOCK_NAME_RULES:
            return self.has_blocks
        if error.rule in _ARGUMENT_RULES:
            return False
        effect_scope = (
            EffectScope.DEPENDENT_BLOCKS
            if error.rule in _BLOCK_RULES and effect_scope is EffectScope.DEPENDENT_NESTS
            else effect_scope
        )
        return self.may_affect(state, effect_scope, nodes) or self.contains_any(
            location.subject for location in error.locations
        )

    def with_nodes(self, nodes: Sequence[Node]) -> TaintSet:
        has_blocks = self.has_blocks or any(isinstance(node, Block) for node in nodes)
        return TaintSet(self.keys.union(map(get_key, nodes)), has_blocks)


def collect_affected_nodes(
    state: ScheduleState, effect_scope: EffectScope, nodes: Sequence[Node], is_complete: bool = True
) -> list[Node]:
    """Return the nodes that a step on `nodes` may modify. Unless `is_complete`, some arguments are missing."""
    if effect_scope is EffectScope.NONE:
        return []
    if effect_scope in (EffectScope.DEPENDENT_BLOCKS, EffectScope.DEPENDENT_NESTS):
        return _collect_connected_nodes(state, nodes)
    if len(nodes) > 1 and not is_complete:
        return [node for node in collect_nodes(_get_nest_roots(state, nodes)) if isinstance(node, For) or node in nodes]
    between = [
        loop
        for node in nodes
        for loop in state.get_loops_above(node)
        if any(state.is_ancestor(outer, loop) for outer in nodes)
    ]
    return [*nodes, *between]


def collect_query_candidates(state: ScheduleState, nodes: Sequence[Node], follows_buffers: bool) -> list[Node]:
    """Return the nodes that a query on `nodes` may return. With `follows_buffers`, that includes dependent nests."""
    return _collect_connected_nodes(state, nodes) if follows_buffers else collect_nodes(_get_nest_roots(state, nodes))


def _get_nest_roots(state: ScheduleState, nodes: Iterable[Node]) -> tuple[Node, ...]:
    return tuple(dict.fromkeys(map(state.get_nest_root, nodes)))


def _collect_connected_nodes(state: ScheduleState, nodes: Sequence[Node]) -> list[Node]:
    nest_roots = _get_nest_roots(state, nodes)
    blocks = [block for node in nodes for block in collect_blocks((node,))]
    buffers = _collect_buffers(blocks)
    usages = Usage.READ, Usage.WRITE
    users = (user for buffer in buffers for usage in usages for user in state.find_users(buffer, usage))
    other_roots = sort_nodes(
        state, {state.get_nest_root(user) for user in users if state.get_parent(user)}.difference(nest_roots)
    )
    return collect_nodes((*nest_roots, *other_roots))


def _collect_buffers(blocks: Iterable[Block]) -> set[Buffer]:
    return {region.buffer for block in blocks for region in get_accessed_regions(block)}
