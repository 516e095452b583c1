"""Computes the child blocks of a scope block, and the dependencies between them."""

from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from itertools import groupby
from typing import NamedTuple

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.dialects.schedule.analysis.order import sort_nodes
from ir_lsp.dialects.schedule.buffer_index import Usage
from ir_lsp.dialects.schedule.error import LocationOfInterest, ScheduleError
from ir_lsp.dialects.schedule.state import Node, ScheduleState
from ir_lsp.dialects.schedule.step import Step
from ir_lsp.ir.tir import Block, Buffer, For
from ir_lsp.ir.walk import collect_child_blocks, get_accessed_regions, get_read_regions, get_write_regions


class DependencyKind(Enum):
    READ_AFTER_WRITE = "reads"
    WRITE_AFTER_WRITE = "writes again"
    WRITE_AFTER_READ = "overwrites"


class Dependency(NamedTuple):
    source: Block
    destination: Block
    kind: DependencyKind
    buffer: Buffer


class BlockScope(NamedTuple):
    blocks: Sequence[Block]
    writers: Mapping[Buffer, Sequence[Block]]  # a block is listed once for each region that it writes
    dependencies: Sequence[Dependency]
    by_destination: Mapping[Block, Sequence[Dependency]]


def get_block_scope(state: ScheduleState, scope: Block) -> BlockScope:
    """Traverse all of `scope`, once for each state. For a few buffers, `find_blocks` is cheaper."""
    return state.compute_cached(_build_block_scope, scope)


def _build_block_scope(_: ScheduleState, scope: Block) -> BlockScope:
    blocks = collect_child_blocks(scope.body)
    readers: dict[Buffer, list[Block]] = {}
    writers: dict[Buffer, list[Block]] = {}
    dependencies: list[Dependency] = []
    for block in blocks:
        reads, writes = get_read_regions(block), get_write_regions(block)
        for regions, users in ((reads, readers), (writes, writers)):
            for region in regions:
                users.setdefault(region.buffer, []).append(block)
        for regions, users, kind in (
            (reads, writers, DependencyKind.READ_AFTER_WRITE),
            (writes, writers, DependencyKind.WRITE_AFTER_WRITE),
            (writes, readers, DependencyKind.WRITE_AFTER_READ),
        ):
            dependencies += [
                Dependency(earlier, block, kind, region.buffer)
                for region in regions
                for earlier in users.get(region.buffer, ())
                if earlier is not block
            ]
    by_destination = {
        block: list(group) for block, group in groupby(dependencies, lambda dependency: dependency.destination)
    }
    return BlockScope(blocks, writers, dependencies, by_destination)


def require_scope(state: ScheduleState, node: Node) -> Block:
    """Return the innermost block that encloses `node`. Raise if `node` is the root block."""
    scope = state.get_scope(node)
    if scope is None:
        raise ScheduleError(
            rules.SCHEDULE_ROOT_BLOCK,
            t"{node} is the function's root block, and this step needs a block inside it",
            LocationOfInterest(node, "has no block around it"),
            help="name one of the blocks that get_child_blocks gives for it",
        )
    return scope


def find_blocks(state: ScheduleState, scope: Block, buffers: Iterable[Buffer], *usages: Usage) -> set[Block]:
    """Return the child blocks of `scope` that have one of `usages` of one of `buffers`."""
    scope = state.get_current(scope)
    users = (user for buffer in buffers for usage in usages for user in state.find_users(buffer, usage))
    return {user for user in users if isinstance(user, Block) and state.get_scope(user) is scope}


def find_writers(state: ScheduleState, scope: Block, buffer: Buffer) -> list[Block]:
    """Return the child blocks of `scope` that write `buffer`, in program order, once for each write region."""
    writers = sort_nodes(state, find_blocks(state, scope, (buffer,), Usage.WRITE))
    return [writer for writer in writers for region in get_write_regions(writer) if region.buffer is buffer]


def find_producers(state: ScheduleState, block: Block) -> list[Block]:
    """Return the earlier blocks in the scope of `block` that write a buffer that it accesses, in its region order."""
    block = state.get_current(block)
    buffers = [region.buffer for region in get_accessed_regions(block)]
    ordered = sort_nodes(state, find_blocks(state, require_scope(state, block), buffers, Usage.WRITE) | {block})
    writes = [
        (writer, region.buffer) for writer in ordered[: ordered.index(block)] for region in get_write_regions(writer)
    ]
    return list(
        dict.fromkeys(writer for buffer in buffers for writer, write_buffer in writes if write_buffer is buffer)
    )


def find_consumers(state: ScheduleState, block: Block) -> list[Block]:
    """Return the later blocks in the scope of `block` that read or write a buffer that it writes."""
    return find_later_users(state, block, Usage.READ, Usage.WRITE)


def find_later_users(state: ScheduleState, block: Block, *usages: Usage) -> list[Block]:
    """Return the later blocks in the scope of `block` with one of `usages` of its outputs, in program order."""
    block = state.get_current(block)
    buffers = [region.buffer for region in get_write_regions(block)]
    ordered = sort_nodes(state, find_blocks(state, require_scope(state, block), buffers, *usages) | {block})
    return ordered[ordered.index(block) + 1 :]


def get_output_buffers(block: Block, scope: Block) -> list[Buffer]:
    """Return the buffers that `block` writes and `scope` does not allocate. If there are any, it is an output block."""
    return [region.buffer for region in get_write_regions(block) if region.buffer not in scope.allocations]


def find_allocating_block(state: ScheduleState, block: Block, buffer: Buffer) -> Block | None:
    """Return `block` or its innermost ancestor that allocates `buffer`, or None."""
    path = (state.get_current(block), *state.iter_ancestors(block))
    return next((node for node in path if isinstance(node, Block) and buffer in node.allocations), None)


def remove_block(step: Step, block: Block) -> None:
    """Remove `block`, and the enclosing loops that contain nothing else."""
    node: Node = step.state.get_current(block)
    parent = step.state.get_parent(node)
    while isinstance(parent, For) and len(parent.body) == 1:
        node, parent = parent, step.state.get_parent(parent)
    if isinstance(parent, Block) and len(parent.body) == 1:
        raise ScheduleError(
            rules.SCHEDULE_ONLY_BLOCK,
            t"{block} is all that {parent} holds, and a block cannot be left empty",
            LocationOfInterest(block, "would be taken out"),
            LocationOfInterest(parent, "would be left empty"),
        )
    if parent is None or step.state.find_index(parent.body, node) is None:
        raise UnknownResultError
    step.replace(node)
