"""Reports lost assignments: in a branch or a loop, assigning to an immutable variable only shadows it."""

from collections.abc import Iterator, Mapping, Sequence

from ir_lsp.arith.expr import Var, walk_expr
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, RelatedLocation
from ir_lsp.dialects.tir.uses import find_name_uses
from ir_lsp.ir.tir import Bind, Block, Body, For, If, Stmt, While
from ir_lsp.ir.walk import get_children, get_direct_expressions, walk_statements
from ir_lsp.source.span import Span

# A statement's parent, the parent's body that contains it, and its index in that body.
type StatementPosition = tuple[Stmt | None, Body, int]


def check_lost_assignments(body: Body, shadowed_variables: Mapping[Stmt, Var]) -> Iterator[Diagnostic]:
    """Report each assignment in `shadowed_variables` after whose scope the shadowed variable is used again."""
    return _check_body(None, body, [], shadowed_variables)


def _check_body(
    parent: Stmt | None, body: Body, path: list[StatementPosition], shadowed_variables: Mapping[Stmt, Var]
) -> Iterator[Diagnostic]:
    for index, statement in enumerate(body):
        statement_path = [*path, (parent, body, index)]
        if statement in shadowed_variables:
            yield from _check_assignment(statement, shadowed_variables[statement], statement_path)
        for inner in _get_child_bodies(statement):
            yield from _check_body(statement, inner, statement_path, shadowed_variables)


def _get_child_bodies(statement: Stmt) -> Sequence[Body]:
    return (statement.body, statement.orelse) if isinstance(statement, If) else (get_children(statement),)


def _iterate_successors(var: Var, path: list[StatementPosition]) -> Iterator[Stmt]:
    """Yield the statements that may run after the last statement of `path`, until `var` is bound again."""
    for parent, body, index in reversed(path):
        yield from body[index + 1 :]
        if any(isinstance(statement, Bind) and statement.var is var for statement in body[:index]) or _is_defined_by(
            parent, var
        ):
            return
        if isinstance(parent, For | While):
            yield parent


def _is_defined_by(statement: Stmt | None, var: Var) -> bool:
    if isinstance(statement, Block):
        return any(axis.var is var for axis in statement.axes)
    return isinstance(statement, For) and statement.var is var


def _find_stale_use(var: Var, path: list[StatementPosition]) -> Span | None:
    for statement in (
        descendant for successor in _iterate_successors(var, path) for descendant in walk_statements((successor,))
    ):
        for root in get_direct_expressions(statement):
            if any(node is var for node in walk_expr(root)):
                return next(iter(find_name_uses(var.name, root, statement.origin)), None)
    return None


def _check_assignment(assignment: Stmt, var: Var, path: list[StatementPosition]) -> Iterator[Diagnostic]:
    use = _find_stale_use(var, path)
    if use is None or assignment.origin is None:
        return
    yield Diagnostic(
        rules.TIR_LOST_ASSIGNMENT,
        assignment.origin,
        f"this value of {var.display_name} is lost: it goes to a new {var.display_name} that ends with this scope",
        locations=[
            RelatedLocation(var.origin, "Variable", var.name, "defined here, and never changed"),
            RelatedLocation(use, "Use", var.name, "this reads the old value"),
        ],
        help="choose the value with T.if_then_else, or keep it in a buffer of one element",
    )
