"""Finds the call and the argument at the cursor. It works on tokens, so the call may be incomplete."""

from dataclasses import dataclass, field

from ir_lsp.evaluate.api import ApiValue
from ir_lsp.evaluate.protocols import Value
from ir_lsp.ide.cursor import Cursor
from ir_lsp.libraries.api import Parameter
from ir_lsp.syntax.lexer import CLOSERS, Token, tokenize
from ir_lsp.syntax.tree import ParameterKind

# The API paths of scripts, schedules and patterns. The Python language server handles the rest of TVM.
SCRIPT_API_PREFIXES = ("T.", "R.", "I.", "Schedule", "dpl.")


@dataclass
class ActiveArgument:
    callee: Value
    position: int = 0
    keyword: str | None = None
    keywords: list[str] = field(default_factory=list)  # of the preceding arguments
    depth: int = 0  # of brackets opened inside the argument

    def find_parameter(self) -> Parameter | None:
        signature = self.callee.symbol.signature if isinstance(self.callee, ApiValue) else None
        if self.keyword is not None or self.keywords:
            return next((parameter for parameter in signature or () if parameter.name == self.keyword), None)
        positional = [parameter for parameter in signature or () if parameter.kind <= ParameterKind.VARIADIC]
        if self.position < len(positional):
            return positional[self.position]
        return next((parameter for parameter in positional if parameter.kind is ParameterKind.VARIADIC), None)


def is_script_api(value: Value) -> bool:
    return isinstance(value, ApiValue) and f"{value.path}.".startswith(SCRIPT_API_PREFIXES)


def tokenize_line_prefix(cursor: Cursor) -> list[Token]:
    return [] if cursor.line is None else tokenize(cursor.line.text[: cursor.offset - cursor.line.offset])[:-1]


def find_active_argument(cursor: Cursor, tokens: list[Token]) -> ActiveArgument | None:
    open_brackets: list[ActiveArgument | None] = []  # None for a bracket that does not start a call
    previous: Token = ("", "", 0, 0)
    for token in tokens:
        kind, innermost = token[0], open_brackets[-1] if open_brackets else None
        if kind in CLOSERS:
            is_call = kind == "(" and previous[0] in ("NAME", ")", "]")
            open_brackets.append(ActiveArgument(_find_callee(cursor, previous[3])) if is_call else None)
        elif kind in CLOSERS.values():
            del open_brackets[-1:]
        elif kind == "," and innermost is not None:
            innermost.keywords += filter(None, [innermost.keyword])
            innermost.position, innermost.keyword = innermost.position + 1, None
        elif kind == "=" and innermost is not None:
            innermost.keyword = previous[1]
        previous = token
    for depth, argument in enumerate(reversed(open_brackets)):
        if argument is not None:
            argument.depth = depth
            return argument
    return None


def _find_callee(cursor: Cursor, end: int) -> Value:
    values = cursor.get_values_ending_at(end)
    return values[0] if values else None
