"""Formats patterns, such as `nn.relu(add(matmul(lhs, rhs), bias))`."""

from collections.abc import Iterable

from ir_lsp.diagnostics.diagnostic import quote_string
from ir_lsp.diagnostics.formatting import format_tuple
from ir_lsp.ir import dataflow_pattern as p
from ir_lsp.ir.relax_printer import format_type

_MAX_PRINTED_NODES = 80  # with shared nodes, the text can be exponentially long


def format_pattern(pattern: p.Pattern, roles: p.Roles | None = None) -> str:
    """Format `pattern`. A wildcard is its name in `roles`, otherwise `_`, with a number if it is used repeatedly."""
    return _PatternPrinter(pattern, roles or {}).format_node(pattern)


def format_operator(name: str) -> str:
    return _quote_unless_identifier(name.removeprefix("relax."))


def format_constant(value: object) -> str:
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(format_constant, value))}]"
    return quote_string(value) if isinstance(value, str) else str(value)


def format_constraint(constraint: p.Constraint) -> str:
    match constraint:
        case p.HasDtype():
            return f"dtype {quote_string(constraint.dtype)}"
        case p.HasShape():
            return f"shape {constraint.sizes}"
        case p.HasType():
            return f"type {format_type(constraint.type)}"
    assert isinstance(constraint, p.HasAttributes)
    return ", ".join(
        f"{_quote_unless_identifier(key)}={format_constant(value)}" for key, value in constraint.attributes.items()
    )


def _quote_unless_identifier(text: str) -> str:
    return text if text.replace(".", "_").isidentifier() else quote_string(text)


class _PatternPrinter:
    def __init__(self, root: p.Pattern, roles: p.Roles) -> None:
        shared = [part for part, count in p.count_uses(root).items() if count > 1 and isinstance(part, p.Wildcard)]
        self._names: dict[p.Pattern, str] = {part: f"_{number}" for number, part in enumerate(shared, 1)}
        self._names |= {part: _quote_unless_identifier(role) for role, part in roles.items()}
        self._remaining_nodes = _MAX_PRINTED_NODES

    def format_node(self, pattern: p.Pattern) -> str:
        self._remaining_nodes -= 1
        if self._remaining_nodes < 0:
            return "..."
        match pattern:
            case p.Call():
                ellipsis = [", ..." if pattern.args else "..."] * pattern.allows_extra_args
                return (
                    f"{self._format_operand(pattern.callee)}({self._format_patterns(pattern.args)}{''.join(ellipsis)})"
                )
            case p.Tuple():
                fields = format_tuple(map(self.format_node, pattern.fields))
                return fields if pattern.is_ordered else f"unordered{fields}"
            case p.BinaryPattern():
                sides = (
                    self.format_node(side) if type(side) is type(pattern) else self._format_operand(side)
                    for side in pattern.children
                )
                return (" | " if isinstance(pattern, p.Or) else " & ").join(sides)
            case p.Not():
                return f"~{self._format_operand(pattern.inner)}"
            case p.TupleItem():
                return f"{self._format_operand(pattern.inner)}[{'_' if pattern.index is None else pattern.index}]"
            case p.Constraint():
                return f"{self._format_operand(pattern.inner)}<{format_constraint(pattern)}>"
        return self._format_leaf(pattern)

    def _format_leaf(self, pattern: p.Pattern) -> str:
        match pattern:
            case p.Operator():
                return format_operator(pattern.name)
            case p.Constant():
                return "const"
            case p.ShapeValue():
                return f"shape{pattern.sizes}"
            case p.Variable():
                return _format_named_leaf("dataflow_var" if pattern.is_dataflow else "var", pattern.name)
            case p.GlobalFunction():
                return _format_named_leaf("global", pattern.name)
            case p.ExternFunction():
                return _format_named_leaf("extern", pattern.name)
        return self._names.get(pattern, "_")

    def _format_operand(self, pattern: p.Pattern) -> str:
        text = self.format_node(pattern)
        return f"({text})" if isinstance(pattern, p.BinaryPattern | p.Not) else text

    def _format_patterns(self, patterns: Iterable[p.Pattern]) -> str:
        return ", ".join(map(self.format_node, patterns))


def _format_named_leaf(kind: str, name: str) -> str:
    return f"{kind}<{quote_string(name)}>" if name else kind
