"""Scalar expressions: TVM's `PrimExpr`.

Nodes are immutable. Variables compare by identity; other nodes compare structurally, ignoring `origin`. These
constructors do not fold constants. A dtype of None is unknown to the analysis.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from operator import is_
from typing import NamedTuple

from ir_lsp.source.span import Span

COMPARISONS = frozenset({"<", "<=", ">", ">=", "==", "!="})
LOGICAL = frozenset({"and", "or"})


class Expr:
    __slots__ = ("_hash", "dtype", "operands", "origin")

    dtype: str | None
    operands: tuple[Expr, ...]
    origin: Span | None
    size = 1  # the node count, with a shared node counted at each use; the cost of a traversal
    _hash: int

    @property
    def label(self) -> Hashable:
        """The data that distinguishes nodes with the same class, dtype and operands."""
        return None

    def with_operands(self, operands: tuple[Expr, ...]) -> Expr:
        return self

    def __eq__(self, other: object) -> bool:
        if self is other:
            return True
        if not isinstance(other, Expr) or type(self) is not type(other):
            return False
        return self.label == other.label and self.dtype == other.dtype and self.operands == other.operands

    def __hash__(self) -> int:
        try:
            return self._hash
        except AttributeError:
            self._hash = hash((self.label, self.operands))
            return self._hash

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.label!r}, {self.dtype}, {list(self.operands)})"


class Var(Expr):
    """A variable. `origin` is its definition, not a use."""

    __slots__ = ("name",)
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __init__(self, name: str, dtype: str | None = "int32", origin: Span | None = None) -> None:
        self.name, self.dtype, self.operands, self.origin = name, dtype, (), origin

    def __repr__(self) -> str:
        return self.name

    @property
    def display_name(self) -> str:
        return format_display_name(self.name, self.origin)


class Opaque(Var):
    """A value unknown to the analysis. In TVM it may be a constant or any other expression.

    A proof that holds for every integer holds for it, but a failed proof does not imply that TVM's proof fails.
    """

    __slots__ = ()


class HostSymbol(Opaque):
    """An unknown value computed by host code. Unlike other `Opaque` values, it is loop-invariant."""

    __slots__ = ()


class IntImm(Expr):
    __slots__ = ("value",)

    def __init__(self, value: int, dtype: str | None = "int32", origin: Span | None = None) -> None:
        self.value, self.dtype, self.operands, self.origin = value, dtype, (), origin

    @property
    def label(self) -> Hashable:
        return self.value


class FloatImm(Expr):
    __slots__ = ("value",)

    def __init__(self, value: float, dtype: str | None = "float32", origin: Span | None = None) -> None:
        self.value, self.dtype, self.operands, self.origin = value, dtype, (), origin

    @property
    def label(self) -> Hashable:
        return self.value


class StringImm(Expr):
    __slots__ = ("value",)

    def __init__(self, value: str, origin: Span | None = None) -> None:
        self.value, self.dtype, self.operands, self.origin = value, "handle", (), origin

    @property
    def label(self) -> Hashable:
        return self.value


class Binary(Expr):
    """`op` is `+`, `-`, `*`, `min`, `max`, a division, or in `COMPARISONS` or `LOGICAL`.

    `//` and `%` round down. `/` and `truncmod` are TVM's Div and Mod, which round integers toward zero.
    """

    __slots__ = ("a", "b", "op", "size")

    def __init__(self, op: str, a: Expr, b: Expr, dtype: str | None, origin: Span | None = None) -> None:
        self.op, self.a, self.b, self.size = op, a, b, a.size + b.size + 1
        self.dtype, self.operands, self.origin = dtype, (a, b), origin

    @property
    def label(self) -> Hashable:
        return self.op

    def with_operands(self, operands: tuple[Expr, ...]) -> Expr:
        return Binary(self.op, operands[0], operands[1], self.dtype, self.origin)


class Call(Expr):
    """Any other operation. `op` is its TVMScript name without the `T.` prefix.

    TVM has node types for `Not(a)`, `Cast(a)`, `Select(condition, a, b)`, `Ramp(base, stride, lanes)`, `Broadcast(a,
    lanes)`, `Shuffle(...)` and `Let(var, value, body)`. The others are intrinsics, such as `if_then_else`, `exp` and
    `shift_left`.
    """

    __slots__ = ("op", "size")

    def __init__(self, op: str, operands: tuple[Expr, ...], dtype: str | None, origin: Span | None = None) -> None:
        self.op, self.dtype, self.operands, self.origin = op, dtype, operands, origin
        self.size = compute_tree_size(operands)

    @property
    def label(self) -> Hashable:
        return self.op

    def with_operands(self, operands: tuple[Expr, ...]) -> Expr:
        return Call(self.op, operands, self.dtype, self.origin)


class Range(NamedTuple):
    min: Expr
    extent: Expr


def format_display_name(name: str, origin: Span | None) -> str:
    """Return `name` or, for a variable or buffer that was never assigned to a name, the call at `origin`."""
    return name or (" ".join(origin.text.split()) if origin else "")


def compute_tree_size(operands: tuple[Expr, ...]) -> int:
    return sum([operand.size for operand in operands], 1)


def walk_expr(*roots: Expr) -> Iterator[Expr]:
    """Yield every node of `roots` in pre-order."""
    pending = list(reversed(roots))
    while pending:
        node = pending.pop()
        yield node
        if node.operands:
            pending.extend(node.operands[::-1])


def collect_variables(*roots: Expr) -> list[Var]:
    """Return the distinct variables of `roots` in order of appearance."""
    return list(dict.fromkeys(node for node in walk_expr(*roots) if isinstance(node, Var)))


def is_known(*roots: Expr) -> bool:
    """Return True if `roots` contain no `Opaque` value, so that they are exactly the expressions that TVM builds."""
    return not any(isinstance(node, Opaque) for node in walk_expr(*roots))


def may_vary(node: Expr) -> bool:
    """Return True if `node` is an unknown value that may differ between loop iterations."""
    return isinstance(node, Opaque) and not isinstance(node, HostSymbol)


def rewrite_expr(expr: Expr, transform: Callable[[Expr], Expr]) -> Expr:
    """Apply `transform` to every node in post-order. Unchanged subtrees are shared with `expr`."""
    if expr.operands:
        operands = tuple([rewrite_expr(operand, transform) for operand in expr.operands])
        if not are_identical(operands, expr.operands):
            expr = expr.with_operands(operands)
    return transform(expr)


def substitute_variables(expr: Expr, values: Mapping[Var, Expr]) -> Expr:
    return rewrite_expr(expr, lambda node: values.get(node, node) if isinstance(node, Var) else node)


def are_identical(left: Sequence[object], right: Sequence[object]) -> bool:
    return len(left) == len(right) and all(map(is_, left, right, strict=False))
