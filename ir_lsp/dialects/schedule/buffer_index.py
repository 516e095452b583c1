"""Indexes the loops and blocks that use each buffer, so that a step need not traverse the whole function."""

from collections.abc import Hashable, Iterator, Mapping
from enum import Enum
from typing import Any

from ir_lsp.arith.expr import Var, walk_expr
from ir_lsp.dialects.schedule.persistent_map import PersistentMap
from ir_lsp.ir.tir import Block, Buffer, For, Load, Stmt, Store
from ir_lsp.ir.walk import (
    get_accessed_regions,
    get_direct_expressions,
    get_read_regions,
    get_write_regions,
    walk_statements,
)


class Usage(Enum):
    READ = "read"  # a block declares a read region
    REPEATED_READ = "repeated read"  # it declares several
    WRITE = "write"  # a block declares a write region
    ELEMENT = "element"  # a load or a store
    OPAQUE = "opaque"  # the data pointer, or the source of a `T.match_buffer`


type Use = tuple[Buffer | Var, Usage]  # an opaque use is keyed by the data pointer
type Updates = Mapping[Hashable, For | Block | None]  # each changed node by its key; None for one that was removed


class BufferIndex:
    """Immutable. Updates are applied on the first query, so steps that make no query do not pay for them."""

    __slots__ = ("_previous", "_updates", "_users", "_uses")

    def __init__(self, updates: Updates, previous: BufferIndex | None = None) -> None:
        self._updates, self._previous = updates, previous
        self._uses: PersistentMap[Hashable, frozenset[Use]] = _EMPTY
        self._users: PersistentMap[Hashable, frozenset[Hashable]] = _EMPTY

    def find_users(self, buffer: Buffer, usage: Usage) -> frozenset[Hashable]:
        """Return the keys of the nodes with `usage` of `buffer`. A statement counts for its innermost loop or block."""
        if self._updates or self._previous:
            self._apply_updates()
        return self._users.get((buffer.data if usage is Usage.OPAQUE else buffer, usage)) or frozenset()

    def _apply_updates(self) -> None:
        base, updates = self, dict(self._updates)
        while base._previous is not None:
            base = base._previous
            for key, node in base._updates.items():
                updates.setdefault(key, node)
        uses = {key: frozenset(_collect_uses(node) if node else ()) for key, node in updates.items()}
        toggled: dict[Use, set[Hashable]] = {}
        for key, new_uses in uses.items():
            for use in new_uses.symmetric_difference(base._uses.get(key) or ()):
                toggled.setdefault(use, set()).add(key)
        users: dict[Hashable, frozenset[Hashable]] = {
            use: (base._users.get(use) or frozenset()) ^ keys for use, keys in toggled.items()
        }
        self._uses, self._users = base._uses.with_updates(uses), base._users.with_updates(users)
        self._updates, self._previous = {}, None


_EMPTY: PersistentMap[Hashable, frozenset[Any]] = PersistentMap({})


def _is_plain_statement(stmt: Stmt) -> bool:
    return not isinstance(stmt, For | Block)


def _collect_uses(node: For | Block) -> Iterator[Use]:
    direct_statements = [node, *filter(_is_plain_statement, walk_statements(node.body, _is_plain_statement))]
    if isinstance(node, Block):
        read_buffers = [region.buffer for region in get_read_regions(node)]
        yield from ((buffer, Usage.READ) for buffer in read_buffers)
        yield from ((buffer, Usage.REPEATED_READ) for buffer in read_buffers if read_buffers.count(buffer) > 1)
        yield from ((region.buffer, Usage.WRITE) for region in get_write_regions(node))
        direct_statements += walk_statements(node.init or ())  # the loops and blocks of an init have no keys
    for stmt in direct_statements:
        if isinstance(stmt, Store):
            yield stmt.buffer, Usage.ELEMENT
        elif isinstance(stmt, Block):
            yield from ((match.source.buffer.data, Usage.OPAQUE) for match in stmt.matches)
            if stmt is not node:
                yield from ((region.buffer, Usage.ELEMENT) for region in get_accessed_regions(stmt))
        for expr in walk_expr(*get_direct_expressions(stmt)):
            if isinstance(expr, Load):
                yield expr.buffer, Usage.ELEMENT
            elif isinstance(expr, Var) and expr.dtype == "handle":
                yield expr, Usage.OPAQUE
