"""The syntax tree. It follows Python's `ast`, with offsets relative to the logical line.

Nodes are never mutated. Lines with the same text share their expression nodes, so only a statement refers to its
`LogicalLine`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import cast, dataclass_transform

from ir_lsp.source.span import LogicalLine, Span


class ParameterKind(IntEnum):
    """How an argument is bound to a parameter, in declaration order. The values are those of `inspect`."""

    POSITIONAL_ONLY = 0
    ORDINARY = 1
    VARIADIC = 2
    KEYWORD_ONLY = 3
    VARIADIC_KEYWORD = 4


@dataclass_transform(eq_default=False)
def _define_node[NodeClass: type](cls: NodeClass) -> NodeClass:
    """Make `cls` a dataclass without a generated `__repr__` or docstring, which would add to the start-up time."""
    cls.__doc__ = cls.__doc__ or cls.__name__
    return cast(NodeClass, dataclass(slots=True, eq=False, repr=False)(cls))


@_define_node
class Node:
    start: int
    end: int

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={getattr(self, name)!r}" for name in self.__match_args__)
        return f"{type(self).__name__}({values})"


class Expr(Node):
    __slots__ = ()


class Missing(Expr):
    """The placeholder that error recovery inserts for a missing expression."""

    __slots__ = ()


@_define_node
class Name(Expr):
    id: str


@_define_node
class Constant(Expr):
    """A number, string (adjacent ones joined), bytes, `None`, `True`, `False` or `...`."""

    value: object


@_define_node
class FormattedValue(Expr):
    """A `{...}` field. `conversion` is `r`, `s`, `a` or empty."""

    value: Expr
    conversion: str
    spec: JoinedStr | None


@_define_node
class JoinedStr(Expr):
    """An f-string or t-string."""

    parts: Sequence[Constant | FormattedValue]
    is_template: bool


@_define_node
class Attribute(Expr):
    """`name` is at the end of the node's range. It is empty after a trailing dot on a line with a syntax error."""

    value: Expr
    name: str


@_define_node
class Subscript(Expr):
    value: Expr
    index: Expr


@_define_node
class Slice(Expr):
    lower: Expr | None
    upper: Expr | None
    step: Expr | None


@_define_node
class Starred(Expr):
    value: Expr


@_define_node
class Keyword(Node):
    """`name=value`, or `**value`. `name` is at the start of the node's range."""

    name: str | None
    value: Expr


@_define_node
class Call(Expr):
    function: Expr
    args: Sequence[Expr]
    keywords: Sequence[Keyword]


@_define_node
class BinOp(Expr):
    """`op` is the operator's source text."""

    op: str
    left: Expr
    right: Expr


@_define_node
class UnaryOp(Expr):
    op: str
    operand: Expr


@_define_node
class BoolOp(Expr):
    op: str
    values: Sequence[Expr]


@_define_node
class Compare(Expr):
    """`ops` holds the operators' source text; `not in` and `is not` have exactly one space."""

    left: Expr
    ops: Sequence[str]
    comparators: Sequence[Expr]


@_define_node
class IfExp(Expr):
    test: Expr
    body: Expr
    orelse: Expr


@_define_node
class NamedExpr(Expr):
    target: Name
    value: Expr


@_define_node
class Tuple(Expr):
    items: Sequence[Expr]


@_define_node
class List(Expr):
    items: Sequence[Expr]


@_define_node
class Set(Expr):
    items: Sequence[Expr]


@_define_node
class Dict(Expr):
    """The key of `**value` is None."""

    keys: Sequence[Expr | None]
    values: Sequence[Expr]


@_define_node
class Generator(Node):
    """One `for` clause of a comprehension."""

    target: Expr
    iterable: Expr
    conditions: Sequence[Expr]
    is_async: bool


@_define_node
class Comprehension(Expr):
    """`kind` is `list`, `set`, `generator` or `dict`, whose `element` is the key.

    `[*a for ...]` has a `Starred` element. `{**a for ...}` has the mapping as `element`, and no `value`.
    """

    kind: str
    element: Expr
    value: Expr | None
    generators: Sequence[Generator]


@_define_node
class Parameter(Node):
    """A parameter, or a type parameter whose bound is `annotation`. The node's range covers only the name."""

    name: str
    kind: ParameterKind
    annotation: Expr | None
    default: Expr | None


@_define_node
class Lambda(Expr):
    parameters: Sequence[Parameter]
    body: Expr


@_define_node
class AwaitOrYield(Expr):
    """`await`, `yield` or `yield from`."""

    keyword: str
    value: Expr | None


@_define_node
class Stmt(Node):
    """The span of a compound statement is its header, without the colon."""

    line: LogicalLine

    @property
    def span(self) -> Span:
        return Span(self.line, self.start, self.end)

    def get_span(self, node: Node) -> Span:
        """Return the span of `node`, which must be on this statement's line."""
        return Span(self.line, node.start, node.end)


type Suite = Sequence[Stmt]


@_define_node
class Invalid(Stmt):
    """A line that error recovery could not repair. `body` holds the statements indented under it."""

    body: Suite


@_define_node
class ExprStmt(Stmt):
    value: Expr


@_define_node
class Assign(Stmt):
    targets: Sequence[Expr]
    value: Expr


@_define_node
class AugAssign(Stmt):
    """`op` excludes the `=`."""

    target: Expr
    op: str
    value: Expr


@_define_node
class AnnAssign(Stmt):
    target: Expr
    annotation: Expr
    value: Expr | None


@_define_node
class Return(Stmt):
    value: Expr | None


@_define_node
class Delete(Stmt):
    targets: Sequence[Expr]


class Pass(Stmt):
    __slots__ = ()


class Break(Stmt):
    __slots__ = ()


class Continue(Stmt):
    __slots__ = ()


@_define_node
class Raise(Stmt):
    exception: Expr | None
    cause: Expr | None


@_define_node
class Assert(Stmt):
    test: Expr
    message: Expr | None


@_define_node
class Declaration(Stmt):
    """`global` or `nonlocal`."""

    keyword: str
    names: Sequence[Name]


@_define_node
class TypeAlias(Stmt):
    name: Name
    type_parameters: Sequence[Parameter]
    value: Expr


@_define_node
class Alias(Node):
    """`a.b as c`, or `*`."""

    name: str
    as_name: str | None


@_define_node
class Import(Stmt):
    names: Sequence[Alias]
    is_lazy: bool


@_define_node
class ImportFrom(Stmt):
    module: str
    names: Sequence[Alias]
    level: int
    is_lazy: bool


@_define_node
class If(Stmt):
    """An `elif` is an `If` that is the only statement of `orelse`."""

    test: Expr
    body: Suite
    orelse: Suite


@_define_node
class While(Stmt):
    test: Expr
    body: Suite
    orelse: Suite


@_define_node
class For(Stmt):
    target: Expr
    iterable: Expr
    body: Suite
    orelse: Suite
    is_async: bool


@_define_node
class WithItem(Node):
    context: Expr
    target: Expr | None


@_define_node
class With(Stmt):
    items: Sequence[WithItem]
    body: Suite
    is_async: bool


@_define_node
class Handler(Stmt):
    """An `except` clause."""

    type: Expr | None
    name: str | None
    body: Suite
    is_group: bool


@_define_node
class Try(Stmt):
    body: Suite
    handlers: Sequence[Handler]
    orelse: Suite
    finalbody: Suite


@_define_node
class Case(Stmt):
    """A `case` clause. Only the names that its pattern binds are kept."""

    captures: Sequence[Name]
    guard: Expr | None
    body: Suite


@_define_node
class Match(Stmt):
    subject: Expr
    cases: Sequence[Case]


@_define_node
class Decorator(Stmt):
    value: Expr


@_define_node
class FunctionDef(Stmt):
    """`line` is the line of `def`, not of the first decorator."""

    name: Name
    decorators: Sequence[Decorator]
    type_parameters: Sequence[Parameter]
    parameters: Sequence[Parameter]
    returns: Expr | None
    body: Suite
    is_async: bool


@_define_node
class ClassDef(Stmt):
    name: Name
    decorators: Sequence[Decorator]
    type_parameters: Sequence[Parameter]
    bases: Sequence[Expr]
    keywords: Sequence[Keyword]
    body: Suite
