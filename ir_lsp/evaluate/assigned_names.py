"""The names that host statements may bind, computed from the syntax tree."""

from collections.abc import Iterator

from ir_lsp.syntax import tree
from ir_lsp.syntax.walk import collect_lines, walk_nodes


def collect_assigned_names(suite: tree.Suite) -> list[str]:
    """Return a superset of the names that `suite` assigns."""
    targets: list[tree.Node] = []
    for node in (node for statement in suite for node in walk_nodes(statement)):
        if isinstance(node, tree.Assign):
            targets += node.targets
        elif isinstance(node, tree.AugAssign | tree.AnnAssign | tree.For | tree.NamedExpr | tree.WithItem):
            targets += filter(None, [node.target])
        elif isinstance(node, tree.FunctionDef | tree.ClassDef):
            targets.append(node.name)
        elif isinstance(node, tree.Alias):
            targets.append(tree.Name(node.start, node.end, node.as_name or node.name.partition(".")[0]))
    return list(dict.fromkeys(name for target in targets for name in _iterate_target_names(target)))


def _iterate_target_names(target: tree.Node) -> Iterator[str]:
    if isinstance(target, tree.Name):
        yield target.id
    elif isinstance(target, tree.Starred):
        yield from _iterate_target_names(target.value)
    elif isinstance(target, tree.Tuple | tree.List):
        for item in target.items:
            yield from _iterate_target_names(item)


def collect_outer_names(body: tree.Suite) -> list[str]:
    """Return the names of enclosing scopes that `body` may rebind through `global` or `nonlocal`."""
    lines = (line for statement in body for line in collect_lines(statement))
    if not any("global" in line.text or "nonlocal" in line.text for line in lines):
        return []
    nodes = (node for statement in body for node in walk_nodes(statement))
    declared = {name.id for node in nodes if isinstance(node, tree.Declaration) for name in node.names}
    return [name for name in collect_assigned_names(body) if name in declared]
