"""Validates assignment targets, which the grammar parses as arbitrary expressions."""

from ir_lsp.diagnostics import rules
from ir_lsp.syntax import tree
from ir_lsp.syntax.errors import SemanticActionError
from ir_lsp.syntax.tree import Expr

SINGLE_TARGETS = (tree.Name, tree.Attribute, tree.Subscript, tree.Missing)
_DESCRIPTIONS = {
    tree.Call: "a call",
    tree.Constant: "a literal",
    tree.JoinedStr: "an f-string",
    tree.Compare: "a comparison",
    tree.Tuple: "a tuple",
    tree.List: "a list",
    tree.Starred: "a starred expression",
}


def find_invalid_target(target: Expr, allows_star: bool = True) -> Expr | None:
    """Return the first subexpression of `target` that cannot be assigned to, or None."""
    if isinstance(target, SINGLE_TARGETS):
        return None
    if isinstance(target, tree.Starred) and allows_star:
        return find_invalid_target(target.value)
    if isinstance(target, tree.Tuple | tree.List):
        return next(filter(None, (find_invalid_target(item, allows_star) for item in target.items)), None)
    return target


def replace_invalid_target(target: Expr) -> Expr:
    """Return `target` if it is valid, and otherwise a `Missing` node with its range."""
    return tree.Missing(target.start, target.end) if find_invalid_target(target) else target


def make_target_error(invalid_target: Expr, recovery_value: object, verb: str = "assign to") -> SemanticActionError:
    description = _DESCRIPTIONS.get(type(invalid_target), "this expression")
    summary = f"cannot {verb} {description}: expected a name, an attribute or a subscript"
    return SemanticActionError(rules.SYNTAX_INVALID_TARGET, invalid_target, summary, recovery_value)
