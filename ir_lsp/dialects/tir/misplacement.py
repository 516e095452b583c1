"""The help for a declaration that is not directly in its block or function."""

from ir_lsp.diagnostics.formatting import format_list
from ir_lsp.evaluate.scope import Scope
from ir_lsp.source.span import LogicalLine
from ir_lsp.syntax.walk import find_identifiers


def find_names_defined_since(scope: Scope, line: LogicalLine, first_line: LogicalLine) -> list[str]:
    """Return the names on `line` that are defined on `first_line` or between the two lines."""
    definitions = {name: entry[1] for name in sorted(find_identifiers(line)) if (entry := scope.find_entry(name))}
    return [
        name
        for name, definition in definitions.items()
        if definition is not None and first_line.offset <= definition.line.offset < line.offset
    ]


def suggest_placement(obstacle: str, dependencies: list[str], is_in_block: bool, can_hoist_loop: bool) -> str:
    """`obstacle` is the kind of the intervening statement, and `dependencies` are the used names that it scopes."""
    if not dependencies:
        return f"move it above the {obstacle}"
    names = format_list(dependencies)
    if can_hoist_loop:
        return f"it uses {names}, so move the loop outside the block: the block becomes the loop's body"
    if is_in_block and obstacle == "loop":
        return f"it uses {names}, so open another block inside the loop, and declare it there"
    return f"rewrite it without {names}, and move it above the {obstacle}"
