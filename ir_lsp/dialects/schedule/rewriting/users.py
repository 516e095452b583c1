"""Rewriting only the parts of a scope that use a buffer."""

from collections.abc import Callable, Collection

from ir_lsp.dialects.schedule.buffer_index import Usage
from ir_lsp.dialects.schedule.state import Node
from ir_lsp.dialects.schedule.step import Step
from ir_lsp.ir.rewrite import replace_fields
from ir_lsp.ir.tir import Block, Body, Buffer

_MAX_SUBTREES = 64  # each replacement copies the body around it; with more, one pass over the scope is faster


def rewrite_users(step: Step, scope: Block, buffer: Buffer, rewrite_body: Callable[[Body], Body]) -> None:
    """`rewrite_nodes` for a `rewrite_body` that affects only the statements that use `buffer`."""
    state, scope = step.state, step.state.get_current(scope)
    if any(scope in state.find_users(buffer, usage) for usage in (Usage.ELEMENT, Usage.OPAQUE)):
        step.replace(scope, replace_fields(scope, body=rewrite_body(scope.body)))
    else:
        rewrite_nodes(step, scope, {user for usage in Usage for user in state.find_users(buffer, usage)}, rewrite_body)


def rewrite_nodes(step: Step, scope: Block, nodes: Collection[Node], rewrite_body: Callable[[Body], Body]) -> None:
    """Apply `rewrite_body` to the body of `scope`, visiting only the subtrees that contain `nodes`.

    `rewrite_body` must affect only `nodes` and their descendants, and must not depend on the loops around the child
    blocks of `scope`.
    """
    state, scope = step.state, step.state.get_current(scope)
    subtrees: set[Node] = set()
    for node in nodes:
        path = [node, *state.iter_ancestors(node)]
        if scope in path[1:]:
            inside = reversed(path[: path.index(scope)])
            subtrees.add(next(ancestor for ancestor in inside if isinstance(ancestor, Block) or ancestor in nodes))
    if len(subtrees) > _MAX_SUBTREES:
        step.replace(scope, replace_fields(scope, body=rewrite_body(scope.body)))
        return
    for subtree in subtrees:
        if (changed := rewrite_body((subtree,))) != (subtree,):
            step.replace(subtree, *changed)
