"""TVM's dataflow patterns. They compare by identity, since a node that is used twice must match the same value."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ir_lsp.ir.relax_types import Type
from ir_lsp.source.span import Span


@dataclass(slots=True, eq=False)
class Pattern:
    """Immutable after the built-in that created it has returned."""

    origin: Span | None = field(default=None, kw_only=True)  # None in a built-in pattern

    @property
    def children(self) -> tuple[Pattern, ...]:
        return ()


@dataclass(slots=True, eq=False)
class Wildcard(Pattern):
    pass


@dataclass(slots=True, eq=False)
class Constant(Pattern):
    pass


@dataclass(slots=True, eq=False)
class Operator(Pattern):
    name: str  # such as `relax.nn.relu`


@dataclass(slots=True, eq=False)
class Variable(Pattern):
    """Matches only parameters, since the matcher resolves bindings first. An empty `name` matches any name."""

    name: str
    is_dataflow: bool = False


@dataclass(slots=True, eq=False)
class GlobalFunction(Pattern):
    name: str  # a substring of the function's name


@dataclass(slots=True, eq=False)
class ExternFunction(Pattern):
    name: str  # empty matches any name


@dataclass(slots=True, eq=False)
class ShapeValue(Pattern):
    sizes: tuple[int, ...]


@dataclass(slots=True, eq=False)
class Call(Pattern):
    callee: Pattern
    args: tuple[Pattern, ...]
    allows_extra_args: bool = False  # `varg_default_wildcard`

    @property
    def children(self) -> tuple[Pattern, ...]:
        return (self.callee, *self.args)


@dataclass(slots=True, eq=False)
class Tuple(Pattern):
    fields: tuple[Pattern, ...]
    is_ordered: bool = True

    @property
    def children(self) -> tuple[Pattern, ...]:
        return self.fields


@dataclass(slots=True, eq=False)
class BinaryPattern(Pattern):
    left: Pattern
    right: Pattern

    @property
    def children(self) -> tuple[Pattern, ...]:
        return self.left, self.right


@dataclass(slots=True, eq=False)
class Or(BinaryPattern):
    pass


@dataclass(slots=True, eq=False)
class And(BinaryPattern):
    pass


@dataclass(slots=True, eq=False)
class WrapperPattern(Pattern):
    inner: Pattern

    @property
    def children(self) -> tuple[Pattern, ...]:
        return (self.inner,)


@dataclass(slots=True, eq=False)
class Not(WrapperPattern):
    pass


@dataclass(slots=True, eq=False)
class TupleItem(WrapperPattern):
    index: int | None  # None matches any index


@dataclass(slots=True, eq=False)
class Constraint(WrapperPattern):
    """Matches a value that matches `inner` and has an additional property."""


@dataclass(slots=True, eq=False)
class HasDtype(Constraint):
    dtype: str


@dataclass(slots=True, eq=False)
class HasShape(Constraint):
    sizes: tuple[int, ...]


@dataclass(slots=True, eq=False)
class HasType(Constraint):
    type: Type


@dataclass(slots=True, eq=False)
class HasAttributes(Constraint):
    attributes: Mapping[str, object]


type Roles = Mapping[str, Pattern]  # TVM's annotation patterns: the names by which a backend looks up operands


@dataclass(slots=True, frozen=True)
class FusionPattern:
    """TVM's `FusionPattern`. A `name` or `pattern` that is None is unknown."""

    name: str | None
    pattern: Pattern | None
    roles: Roles
    origin: Span | None = None  # the innermost expression that contains the name


def get_backend_name(name: str) -> str:
    return name.partition(".")[0]


def make_call_pattern(operator: str, *args: Pattern, allows_extra_args: bool = False) -> Call:
    return Call(Operator(operator), args, allows_extra_args)


def count_uses(root: Pattern) -> dict[Pattern, int]:
    """Return the number of uses of each node that is reachable from `root`."""
    counts, pending = {root: 1}, [root]
    while pending:
        for child in pending.pop().children:
            if child not in counts:
                pending.append(child)
            counts[child] = counts.get(child, 0) + 1
    return counts
