"""The state of a function between two steps: its IR, an index of its loops and blocks, and their change history."""

from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from enum import Enum
from typing import Any, NamedTuple

from ir_lsp.arith.expr import Var
from ir_lsp.dialects.schedule.buffer_index import BufferIndex, Usage
from ir_lsp.dialects.schedule.persistent_map import PersistentMap
from ir_lsp.ir.rewrite import map_bodies, map_items
from ir_lsp.ir.tir import Block, Body, Buffer, For, PrimFunc, Stmt
from ir_lsp.ir.walk import get_children
from ir_lsp.source.span import Span

Node = For | Block
type Key = Hashable
type NameIndex = PersistentMap[str, tuple[Key, ...]]


def get_key(node: Node) -> Key:
    """Return the identity of `node`. It is preserved by every rewrite across which TVM's handles remain valid."""
    return node.var if isinstance(node, For) else node.identity


class StepOrigin(NamedTuple):
    """The primitive and the call of one step."""

    primitive: str
    span: Span | None


class ChangeKind(Enum):
    """The kinds of change that a step can make to a loop or block."""

    CREATED = "created"
    REMOVED = "removed"
    MOVED = "moved"
    KIND = "kind"
    ANNOTATIONS = "annotations"
    INIT = "init"  # the init was added or removed
    NAME = "name"
    ACCESSES = "accesses"  # the list of read or written buffers changed


class BlockInfoFlag(Enum):
    """The flags of TVM's `BlockInfo`. TVM recomputes one only if a primitive requests it, so it may be stale."""

    AFFINE = "affine bindings"
    REGION_COVER = "its producers cover what it reads"
    STAGE_PIPELINE = "its scope is a stage pipeline"


class NodeInfo(NamedTuple):
    node: Node
    parent: Key | None
    history: Mapping[ChangeKind, StepOrigin]  # the last step that made each change
    flag_states: Mapping[BlockInfoFlag, ScheduleState]  # where TVM last computed each flag; a missing flag is true
    rank: int  # a hint for `find_index`: ranks are mostly ascending within a body


class ScheduleState:
    """Immutable. Methods accept any version of a loop or block, and return the versions in this state."""

    __slots__ = ("_buffers", "_entries", "_memo", "_names", "function")

    def __init__(
        self, function: PrimFunc, entries: PersistentMap[Key, NodeInfo], names: NameIndex, buffers: BufferIndex
    ) -> None:
        self.function, self._entries, self._names, self._buffers = function, entries, names, buffers
        self._memo: dict[Hashable, Any] = {}

    @staticmethod
    def create_initial(function: PrimFunc) -> ScheduleState:
        """Return the state of `function` before the first step."""
        flag_states: dict[BlockInfoFlag, ScheduleState] = {}
        nodes = enumerate(_iter_descendants(function.body, None))
        entries = {get_key(node): NodeInfo(node, parent, {}, flag_states, rank) for rank, (node, parent) in nodes}
        buffers = BufferIndex({key: entry.node for key, entry in entries.items()})
        state = ScheduleState(function, PersistentMap(entries), _update_name_index(PersistentMap({}), entries), buffers)
        flag_states.update(dict.fromkeys(BlockInfoFlag, state))
        return state

    def find_entry(self, key: Key) -> NodeInfo | None:
        """Return the entry for `key`, even if its node was removed."""
        return self._entries.get(key)

    def __contains__(self, node: Node) -> bool:
        entry = self._entries.get(get_key(node))
        return entry is not None and ChangeKind.REMOVED not in entry.history

    def get_current[SomeNode: Node](self, node: SomeNode) -> SomeNode:
        current = self._entries[get_key(node)].node
        assert isinstance(current, type(node))
        return current

    def get_loop(self, var: Var) -> For:
        current = self._entries[var].node
        assert isinstance(current, For)
        return current

    def find_blocks_ever_named(self, name: str) -> list[Block]:
        """Return the blocks whose current or former name is `name`, including removed ones."""
        nodes = [self._entries[key].node for key in self._names.get(name) or ()]
        return [node for node in nodes if isinstance(node, Block)]

    def find_users(self, buffer: Buffer, usage: Usage) -> list[Node]:
        """Return the nodes with `usage` of `buffer`, unordered. A statement counts for its innermost loop or block."""
        return [self._entries[key].node for key in self._buffers.find_users(buffer, usage)]

    def count_users(self, buffer: Buffer, usage: Usage) -> int:
        return len(self._buffers.find_users(buffer, usage))

    def get_history(self, node: Node) -> Mapping[ChangeKind, StepOrigin]:
        entry = self._entries.get(get_key(node))
        return entry.history if entry else {}

    def get_flag_state(self, block: Block, flag: BlockInfoFlag) -> ScheduleState | None:
        return self._entries[block.identity].flag_states.get(flag)

    def get_parent(self, node: Node) -> Node | None:
        """Return the innermost loop or block that encloses `node`."""
        parent = self._entries[get_key(node)].parent
        return None if parent is None else self._entries[parent].node

    def iter_ancestors(self, node: Node) -> Iterator[Node]:
        """Yield the loops and blocks that enclose `node`, innermost first."""
        entry = self._entries[get_key(node)]
        while entry.parent is not None:
            entry = self._entries[entry.parent]
            yield entry.node

    def is_ancestor(self, outer: Node, inner: Node) -> bool:
        key = get_key(outer)
        return any(get_key(ancestor) is key for ancestor in self.iter_ancestors(inner))

    def find_common_ancestor(self, nodes: Iterable[Node]) -> Node | None:
        """Return the innermost loop or block that is or encloses each of `nodes`."""
        first, *others = [[self.get_current(node), *self.iter_ancestors(node)] for node in nodes]
        return next((node for node in first if all(node in path for path in others)), None)

    def get_loops_above(self, node: Node) -> list[For]:
        """Return the loops between `node` and its scope block, outermost first."""
        loops = []
        for ancestor in self.iter_ancestors(node):
            if isinstance(ancestor, Block):
                break
            loops.append(ancestor)
        return loops[::-1]

    def get_scope(self, node: Node) -> Block | None:
        """Return the innermost block that encloses `node`."""
        return next((ancestor for ancestor in self.iter_ancestors(node) if isinstance(ancestor, Block)), None)

    def get_nest_root(self, node: Node) -> Node:
        """Return the outermost loop or block below the root block that is or encloses `node`."""
        path = [self.get_current(node), *self.iter_ancestors(node)]
        return path[-2] if len(path) > 1 and isinstance(path[-1], Block) else path[-1]

    def find_index(self, body: Body, node: Node) -> int | None:
        """Return `body.index(node)` by binary search, or None. `body` and `node` must be current."""
        estimate = bisect_left(body, self._get_rank(node), key=self._get_rank)
        for start in (estimate, 0):
            with suppress(ValueError):
                return body.index(node, start)
        return None

    def _get_rank(self, stmt: Stmt) -> int:
        return self._entries[get_key(stmt)].rank if isinstance(stmt, For | Block) else 0

    def compute_cached[SomeNode: Node, Result](
        self, compute: Callable[[ScheduleState, SomeNode], Result], node: SomeNode
    ) -> Result:
        """Return `compute(self, node)`, memoized in this state."""
        key = compute, get_key(node)
        if key not in self._memo:
            self._memo[key] = compute(self, self.get_current(node))
        result: Result = self._memo[key]
        return result

    def replace_node(self, old: Node, new: Body, step_origin: StepOrigin) -> ScheduleState:
        """Replace `old` with `new`. Record that `step_origin` created each new key, and removed each missing one."""
        old, parent, _, _, rank = self._entries[get_key(old)]
        changes: dict[Key, NodeInfo] = {}
        self._index_nodes(new, parent, rank, step_origin, changes)
        self._mark_removed((old,), step_origin, changes)
        stale_keys = [*changes, *([parent] if parent is not None and _has_plain_statement(new) else [])]
        return self._rebuild_ancestors(parent, old, new, changes, stale_keys)

    def insert_statements(self, parent: Node, position: int, new: Body, step_origin: StepOrigin) -> ScheduleState:
        """Insert `new` at `position` in the body of `parent`. Unlike `replace_node`, visit no other statement."""
        key, parent = get_key(parent), self.get_current(parent)
        changes: dict[Key, NodeInfo] = {}
        rank = self._get_rank(parent.body[max(position - 1, 0)]) if parent.body else 0
        self._index_nodes(new, key, rank, step_origin, changes)
        stale_keys = [*changes, *([key] if _has_plain_statement(new) else [])]
        body = _replace_slice(parent.body, position, position, new)
        return self._update_node(replace(parent, body=body), changes, stale_keys)

    def set_allocations(self, block: Block, allocations: tuple[Buffer, ...]) -> ScheduleState:
        """Replace the allocations of `block`. Unlike `replace_node`, do not visit its body."""
        return self._update_node(replace(self.get_current(block), allocations=allocations), {}, [])

    def _update_node(self, node: Node, changes: dict[Key, NodeInfo], stale_keys: list[Key]) -> ScheduleState:
        entry = self._entries[get_key(node)]
        changes[get_key(node)] = entry._replace(node=node)
        return self._rebuild_ancestors(entry.parent, entry.node, (node,), changes, stale_keys)

    def _rebuild_ancestors(
        self, parent: Key | None, old: Node, new: Body, changes: dict[Key, NodeInfo], stale_keys: list[Key]
    ) -> ScheduleState:
        """Rebuild the path from `parent` to the root with `new` in place of `old`, whose entries are in `changes`.

        `stale_keys` are the nodes whose buffer uses must be indexed again.
        """
        while parent is not None:
            entry = self._entries[parent]
            rebuilt = replace(entry.node, body=self._replace_in_body(entry.node.body, old, new))
            changes[parent] = entry._replace(node=rebuilt)
            old, new, parent = entry.node, (rebuilt,), entry.parent
        function = replace(self.function, body=self._replace_in_body(self.function.body, old, new))
        updates = {key: None if ChangeKind.REMOVED in changes[key].history else changes[key].node for key in stale_keys}
        buffers = BufferIndex(updates, self._buffers)
        return ScheduleState(
            function, self._entries.with_updates(changes), _update_name_index(self._names, changes), buffers
        )

    def _replace_in_body(self, body: Body, old: Node, new: Body) -> Body:
        position = 0 if body == (old,) else self.find_index(body, old)
        if position is not None:
            return _replace_slice(body, position, position + 1, new)

        def replace_in_statement(stmt: Stmt) -> Stmt:
            is_node = isinstance(stmt, For | Block)
            return stmt if is_node else map_bodies(stmt, lambda inner: self._replace_in_body(inner, old, new))

        return map_items(body, replace_in_statement)

    def with_parameters(self, parameters: tuple[Buffer | Var, ...]) -> ScheduleState:
        return ScheduleState(replace(self.function, parameters=parameters), self._entries, self._names, self._buffers)

    def record_change(self, nodes: Iterable[Node], change: ChangeKind, step_origin: StepOrigin) -> ScheduleState:
        return self._update_entries(nodes, lambda entry: entry._replace(history={**entry.history, change: step_origin}))

    def recompute_flags(self, blocks: Iterable[Block], *flags: BlockInfoFlag) -> ScheduleState:
        """Record that TVM recomputes `flags` of `blocks` from this state. They are evaluated on demand."""
        flag_states = dict.fromkeys(flags, self)
        return self._update_entries(
            blocks, lambda entry: entry._replace(flag_states={**entry.flag_states, **flag_states})
        )

    def recompute_affine_flag(self, block: Block) -> ScheduleState:
        """Like `recompute_flags` for `AFFINE`, but retain only `block` and its loops instead of the whole state."""
        path: list[Node] = [*self.get_loops_above(block), self.get_current(block)]
        entries = {key: self._entries[key]._replace(flag_states={}) for key in map(get_key, path)}
        entries[get_key(path[0])] = entries[get_key(path[0])]._replace(parent=None)
        nest = ScheduleState(
            replace(self.function, body=(path[0],)), PersistentMap(entries), PersistentMap({}), BufferIndex({})
        )
        return self._update_entries(
            (block,), lambda old: old._replace(flag_states={**old.flag_states, BlockInfoFlag.AFFINE: nest})
        )

    def assume_flags(self, blocks: Iterable[Block], *flags: BlockInfoFlag) -> ScheduleState:
        """Record that TVM sets `flags` of `blocks` to true without a check, as it does for a new block."""

        def drop_flag_states(entry: NodeInfo) -> NodeInfo:
            return entry._replace(
                flag_states={flag: state for flag, state in entry.flag_states.items() if flag not in flags}
            )

        return self._update_entries(blocks, drop_flag_states)

    def _update_entries(self, nodes: Iterable[Node], update: Callable[[NodeInfo], NodeInfo]) -> ScheduleState:
        changes = {key: update(self._entries[key]) for key in map(get_key, nodes)}
        return ScheduleState(self.function, self._entries.with_updates(changes), self._names, self._buffers)

    def _index_nodes(
        self, body: Body, parent: Key | None, rank: int, step_origin: StepOrigin, changes: dict[Key, NodeInfo]
    ) -> None:
        for node in iter_child_nodes(body):
            key = get_key(node)
            old_entry = self._entries.get(key)
            if old_entry is None:
                changes[key] = NodeInfo(node, parent, {ChangeKind.CREATED: step_origin}, {}, rank)
            elif old_entry.node is node and ChangeKind.REMOVED not in old_entry.history:
                changes[key] = old_entry if old_entry.parent is parent else old_entry._replace(parent=parent)
                continue
            else:
                history = {**old_entry.history, **dict.fromkeys(_detect_changes(old_entry.node, node), step_origin)}
                history.pop(ChangeKind.REMOVED, None)
                changes[key] = NodeInfo(node, parent, history, old_entry.flag_states, old_entry.rank)
            self._index_nodes(node.body, key, changes[key].rank, step_origin, changes)

    def _mark_removed(self, body: Body, step_origin: StepOrigin, changes: dict[Key, NodeInfo]) -> None:
        for node in iter_child_nodes(body):
            key = get_key(node)
            new_entry = changes.get(key)
            if new_entry is None:
                entry = self._entries[key]
                changes[key] = entry._replace(
                    history={**entry.history, ChangeKind.REMOVED: step_origin}, flag_states={}
                )
            elif new_entry.node is node:
                if new_entry is self._entries[key]:
                    del changes[key]
                continue
            self._mark_removed(node.body, step_origin, changes)


def iter_child_nodes(body: Body) -> Iterator[Node]:
    """Yield the outermost loops and blocks of `body`."""
    for stmt in body:
        if isinstance(stmt, For | Block):
            yield stmt
        else:
            yield from iter_child_nodes(get_children(stmt))


def collect_nodes(body: Body) -> list[Node]:
    """Return every loop and block to which a handle can refer, in pre-order. That excludes those in an `init`."""
    return [node for node, _ in _iter_descendants(body, None)]


def _iter_descendants(body: Body, parent: Key | None) -> Iterator[tuple[Node, Key | None]]:
    pending = [(node, parent) for node in iter_child_nodes(body)][::-1]
    while pending:
        node, parent = pending.pop()
        yield node, parent
        key = get_key(node)
        pending += [(child, key) for child in iter_child_nodes(node.body)][::-1]


def _update_name_index(names: NameIndex, entries: Mapping[Key, NodeInfo]) -> NameIndex:
    added: dict[str, tuple[Key, ...]] = {}
    for key, entry in entries.items():
        if isinstance(entry.node, Block):
            keys = added.get(entry.node.name) or names.get(entry.node.name) or ()
            if key not in keys:
                added[entry.node.name] = (*keys, key)
    return names.with_updates(added) if added else names


def _replace_slice(body: Body, start: int, stop: int, new: Body) -> Body:
    statements = list(body)
    statements[start:stop] = new
    return tuple(statements)


def _has_plain_statement(body: Body) -> bool:
    return not all(isinstance(stmt, For | Block) for stmt in body)


def _detect_changes(old: Node, new: Node) -> Iterator[ChangeKind]:
    if old.annotations.keys() != new.annotations.keys():
        yield ChangeKind.ANNOTATIONS
    if isinstance(old, For) and isinstance(new, For) and (old.kind, old.thread) != (new.kind, new.thread):
        yield ChangeKind.KIND
    if isinstance(old, Block) and isinstance(new, Block):
        if (old.init is None) != (new.init is None):
            yield ChangeKind.INIT
        if old.name != new.name:
            yield ChangeKind.NAME
        if _list_accessed_buffers(old) != _list_accessed_buffers(new):
            yield ChangeKind.ACCESSES


def _list_accessed_buffers(block: Block) -> list[list[Buffer]]:
    return [[region.buffer for region in regions or ()] for regions in (block.reads, block.writes)]
