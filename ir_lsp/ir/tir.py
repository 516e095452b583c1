"""TensorIR. Nodes are immutable once their function is built, and compare by identity."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from ir_lsp.arith.expr import Expr, Range, Var, compute_tree_size, format_display_name
from ir_lsp.source.span import Span

type Annotations = Mapping[str, object]

PRAGMA_PREFIX = "pragma_"  # of an attribute or annotation key


@dataclass(slots=True, eq=False)
class Buffer:
    """A `shape`, `dtype` or `scope` of None is unknown to the analysis."""

    name: str
    shape: tuple[Expr, ...] | None
    dtype: str | None
    data: Var  # buffers with the same data pointer are aliases
    origin: Span | None
    scope: str | None = "global"
    strides: tuple[Expr, ...] = ()
    elem_offset: Expr | None = None  # None if the buffer has no offset

    @property
    def display_name(self) -> str:
        return format_display_name(self.name, self.origin)


class Load(Expr):
    """`buffer[indices]`. The indices are its operands."""

    __slots__ = ("buffer", "size")

    def __init__(self, buffer: Buffer, indices: tuple[Expr, ...], dtype: str | None, origin: Span | None) -> None:
        self.buffer, self.dtype, self.operands, self.origin = buffer, dtype, indices, origin
        self.size = compute_tree_size(indices)

    @property
    def label(self) -> Hashable:
        return self.buffer

    def with_operands(self, operands: tuple[Expr, ...]) -> Expr:
        return Load(self.buffer, operands, self.dtype, self.origin)


class Region(NamedTuple):
    buffer: Buffer
    ranges: tuple[Range, ...]
    origin: Span | None = None


class MatchBuffer(NamedTuple):
    buffer: Buffer
    source: Region


class LoopKind(Enum):
    SERIAL = "serial"
    PARALLEL = "parallel"
    VECTORIZED = "vectorized"
    UNROLLED = "unroll"
    THREAD_BINDING = "thread_binding"


class AxisKind(Enum):
    SPATIAL = "spatial"
    REDUCE = "reduce"
    SCAN = "scan"
    OPAQUE = "opaque"


class Axis(NamedTuple):
    """A block iterator (TVM's `IterVar`) and its binding."""

    var: Var
    kind: AxisKind
    domain: Range
    binding: Expr
    origin: Span | None


@dataclass(slots=True, eq=False)
class Stmt:
    origin: Span | None  # the source text, or the schedule step that created the statement


type Body = tuple[Stmt, ...]


@dataclass(slots=True, eq=False)
class For(Stmt):
    """`origin` is the call in the loop header. `var.origin` is the name of the loop variable."""

    var: Var
    domain: Range
    body: Body
    kind: LoopKind = LoopKind.SERIAL
    thread: str | None = None
    annotations: Annotations = field(default_factory=dict)
    step: Expr | None = None


@dataclass(slots=True, eq=False)
class Block(Stmt):
    """TVM's `BlockRealize` and `Block` combined. `reads` and `writes` are None if the source omits them."""

    name: str
    axes: tuple[Axis, ...]
    body: Body
    reads: tuple[Region, ...] | None = None
    writes: tuple[Region, ...] | None = None
    init: Body | None = None
    predicate: Expr | None = None
    allocations: tuple[Buffer, ...] = ()
    matches: tuple[MatchBuffer, ...] = ()
    annotations: Annotations = field(default_factory=dict)
    identity: Hashable = field(default_factory=object)  # preserved by rewrites, like the `var` of a loop

    def get_bindings(self) -> dict[Var, Expr]:
        return {axis.var: axis.binding for axis in self.axes}

    def get_domains(self) -> dict[Var, Range]:
        return {axis.var: axis.domain for axis in self.axes}


@dataclass(slots=True, eq=False)
class Store(Stmt):
    """`origin` is the assignment target, `buffer[indices]`."""

    buffer: Buffer
    indices: tuple[Expr, ...]
    value: Expr


@dataclass(slots=True, eq=False)
class If(Stmt):
    condition: Expr
    body: Body
    orelse: Body = ()


@dataclass(slots=True, eq=False)
class While(Stmt):
    condition: Expr
    body: Body


@dataclass(slots=True, eq=False)
class Bind(Stmt):
    """Binds `var` to `value` for the rest of the enclosing body."""

    var: Var
    value: Expr


@dataclass(slots=True, eq=False)
class Declare(Stmt):
    """Declares `buffer` for the rest of the enclosing body: an allocation, or an alias of `buffer.data`."""

    buffer: Buffer
    allocates: bool


@dataclass(slots=True, eq=False)
class Attr(Stmt):
    """`T.attr`. For `T.launch_thread`, `key` is `thread_extent`, `node` is a `Var`, and `thread` is set."""

    node: object
    key: str
    value: Expr
    body: Body
    thread: str | None = None


@dataclass(slots=True, eq=False)
class Assert(Stmt):
    condition: Expr


@dataclass(slots=True, eq=False)
class Evaluate(Stmt):
    value: Expr


@dataclass(slots=True, eq=False)
class Jump(Stmt):
    keyword: str  # break, continue or return
    value: Expr | None = None


@dataclass(slots=True, eq=False)
class UnknownStmt(Stmt):
    """Code that has an error or could not be analyzed. It may have any effect, and run `body` any number of times."""

    body: Body = ()


@dataclass(slots=True, eq=False)
class PrimFunc:
    """As in TVM, a `body` with blocks or block allocations is one block, named `root` if it is implicit."""

    name: str
    origin: Span | None
    parameters: tuple[Buffer | Var, ...]  # a matched handle is replaced by its buffer
    body: Body
    attributes: Annotations
    is_complete: bool  # it contains no error and no `UnknownStmt`; it may contain `Opaque` values
    macro_block: Span | None = None  # the first block created by a macro; TVM adds a suffix to such blocks' names
