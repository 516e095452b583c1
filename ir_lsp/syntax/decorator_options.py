"""Inspects and edits the keyword arguments of a decorator."""

from ir_lsp.diagnostics.diagnostic import Edit
from ir_lsp.source.span import Span
from ir_lsp.syntax import tree


def make_option_edit(decorator: tree.Decorator, name: str, value: str) -> Edit:
    """Return the edit that sets `name=value` on `decorator`, for which `accepts_options` must be true."""
    line, expression = decorator.line, decorator.value
    if not isinstance(expression, tree.Call):
        return Edit(Span(line, expression.end, expression.end), f"({name}={value})")
    for keyword in expression.keywords:
        if keyword.name == name:
            return Edit(decorator.get_span(keyword.value), value)
    end = expression.keywords[-1].end if expression.keywords else expression.end - 1
    return Edit(Span(line, end, end), f"{', ' if expression.keywords else ''}{name}={value}")


def has_option(decorator: tree.Decorator, name: str) -> bool:
    return isinstance(decorator.value, tree.Call) and any(keyword.name == name for keyword in decorator.value.keywords)


def accepts_options(decorator: tree.Decorator) -> bool:
    """Return whether `decorator` is `@a.b`, or a call without positional arguments.

    A bare name is excluded, because it may be an alias of a decorator that already has options.
    """
    expression = decorator.value
    return isinstance(expression, tree.Attribute) or (isinstance(expression, tree.Call) and not expression.args)
