"""Limits the checks after a statement that failed or has a syntax error, so that it causes no further diagnostic."""

from collections.abc import Iterable, Iterator

from ir_lsp.dialects.relax.builder import Builder
from ir_lsp.evaluate.assigned_names import collect_assigned_names
from ir_lsp.source.span import LogicalLine
from ir_lsp.syntax import tree
from ir_lsp.syntax.walk import collect_lines, find_identifiers, walk_nodes


def record_unparsed_line(builder: Builder, line: LogicalLine) -> None:
    """Record that the effect of `line`, of which only the tokens are reliable, is unknown."""
    names, unbound = find_identifiers(line), builder.state.unbound
    builder.record_unknown_statement(may_return=True, may_set_attributes=_may_set_attributes(names))
    if "match_cast" in names or any(symbol.name in names for symbol in unbound):
        builder.state = builder.state._replace(unbound=frozenset())


def record_failed_statement(builder: Builder, statement: tree.Stmt) -> None:
    """Record that the effect of `statement` is unknown. Invalidate its undefined names and the names it reassigns."""
    ev, nodes = builder.ev, list(walk_nodes(statement))
    tokens = {name for line in collect_lines(statement) if line.has_syntax_error for name in find_identifiers(line)}
    names = tokens | {node.id for node in nodes if isinstance(node, tree.Name)}
    attribute_names = (node.name for node in nodes if isinstance(node, tree.Attribute))
    builder.record_unknown_statement(
        may_return="return" in tokens or any(isinstance(node, tree.Return) for node in nodes),
        may_set_attributes=_may_set_attributes([*names, *attribute_names]),
    )
    if isinstance(statement, tree.ExprStmt):
        return
    undefined = [name for name in names.union(collect_assigned_names([statement])) if ev.find_binding(name) is None]
    for name in sorted({*undefined, *_iterate_reassigned_names(nodes)}):
        ev.invalidate_name(name)


def _may_set_attributes(names: Iterable[str]) -> bool:
    """Whether one of `names` suggests a call of `R.func_attr`: directly, misspelled, or through a helper."""
    return any("attr" in name for name in names)


def _iterate_reassigned_names(nodes: Iterable[tree.Node]) -> Iterator[str]:
    for node in nodes:
        match node:
            case tree.Assign(targets=[tree.Name(id=name), *_]) | tree.AugAssign(target=tree.Name(id=name)):
                yield name
