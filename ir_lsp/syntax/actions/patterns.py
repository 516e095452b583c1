"""Actions for the patterns of `case`. The value of a pattern is the list of names that it binds."""

from ir_lsp.diagnostics import rules
from ir_lsp.syntax.errors import SemanticActionError
from ir_lsp.syntax.tree import Constant, Expr, Name, Node


def merge_captures(start: int, end: int, names: list[Name] | None = None, *others: list[Name] | None) -> list[Name]:
    names = names or []
    for other in others:
        names += other or ()
    return names


def build_capture(start: int, end: int, name: Name) -> list[Name]:
    return [] if name.id in ("_", "") else [name]


def append_capture(start: int, end: int, names: list[Name] | None, name: Name) -> list[Name]:
    bound = merge_captures(start, end, names, build_capture(start, end, name))
    if name.id == "_":
        raise SemanticActionError(
            rules.SYNTAX_INVALID_TARGET, name, "cannot bind `_` in a pattern: expected another name", bound
        )
    return bound


def merge_argument_captures(start: int, end: int, name: object, *arguments: list[Name]) -> list[Name]:
    return merge_captures(start, end, *arguments)


def _is_imaginary(number: Expr) -> bool:
    return isinstance(number, Constant) and isinstance(number.value, complex)


def check_complex_pattern(start: int, end: int, real: Expr, imaginary: Expr) -> list[Name]:
    if _is_imaginary(real) or not _is_imaginary(imaginary):
        summary = "a sum in a pattern must be a complex number, such as `1 + 2j`"
        raise SemanticActionError(rules.SYNTAX_INVALID_LITERAL, Node(start, end), summary, [])
    return []
