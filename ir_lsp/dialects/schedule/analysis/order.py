"""Computes the program order of selected loops and blocks without traversing the rest of the function."""

from collections.abc import Collection

from ir_lsp.dialects.schedule.state import Node, ScheduleState, iter_child_nodes


def sort_nodes[SomeNode: Node](state: ScheduleState, nodes: Collection[SomeNode]) -> list[SomeNode]:
    """Return `nodes` in program order, in which a parent precedes its children."""
    if len(nodes) < 2:
        return list(nodes)

    def get_path(node: Node) -> list[tuple[int, int]]:
        path = (node, *state.iter_ancestors(node))
        return [state.compute_cached(_locate_in_parent, ancestor) for ancestor in reversed(path)]

    return sorted(nodes, key=get_path)


def find_position(state: ScheduleState, ancestor: Node, node: Node) -> int:
    """Return the index of the statement of `ancestor.body` that is or contains `node`. Both must be current."""
    path = [node, *state.iter_ancestors(node)]
    return state.compute_cached(_locate_in_parent, path[path.index(ancestor) - 1])[0]


def _locate_in_parent(state: ScheduleState, node: Node) -> tuple[int, int]:
    """Return the index of the statement that contains `node`, which may be an `if`, and the index of `node` in it."""
    body = (state.get_parent(node) or state.function).body
    if (index := state.find_index(body, node)) is not None:
        return index, 0
    return next(
        (index, inner_index)
        for index, stmt in enumerate(body)
        for inner_index, child in enumerate(iter_child_nodes((stmt,)))
        if child is node
    )
