"""Relax IR. Nodes are immutable once their function is built, and compare by identity.

Calls stay nested as in the source, whereas TVM's normalizer binds each call to a variable.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from ir_lsp.arith.expr import Expr, Var
from ir_lsp.ir.relax_types import FuncType, Shape, Type
from ir_lsp.ir.tir import Buffer
from ir_lsp.source.span import Span


@dataclass(slots=True, eq=False)
class Node:
    type: Type
    origin: Span | None


@dataclass(slots=True, eq=False)
class Variable(Node):
    """`origin` is the definition of the variable, not a use."""

    name: str
    is_dataflow: bool = False  # bound in a dataflow block, whether or not it is an output


@dataclass(slots=True, eq=False)
class GlobalVariable(Node):
    """A reference to a function of the module. The type of a prim_func is derived from `parameters`."""

    name: str
    parameters: tuple[Variable, ...] | tuple[Buffer | Var, ...]


@dataclass(slots=True, eq=False)
class ExternFunction(Node):
    name: str


@dataclass(slots=True, eq=False)
class Constant(Node):
    value: object = None  # the number or nested list, or None if unknown


@dataclass(slots=True, eq=False)
class ShapeValue(Node):
    values: Shape


@dataclass(slots=True, eq=False)
class PrimValue(Node):
    value: Expr


@dataclass(slots=True, eq=False)
class StringImm(Node):
    """`R.str` or `R.dtype`."""

    value: str


@dataclass(slots=True, eq=False)
class Tuple(Node):
    fields: tuple[Node, ...]


@dataclass(slots=True, eq=False)
class TupleItem(Node):
    tuple: Node
    index: int


@dataclass(slots=True, eq=False)
class Call(Node):
    callee: str | Node  # TVM's operator name, such as `relax.nn.relu`, or a function value
    args: tuple[Node, ...]  # the same arguments, in the same order, as in TVM's call node
    attributes: Mapping[str, object]


@dataclass(slots=True, eq=False)
class UnknownExpr(Node):
    """An expression that has an error or could not be analyzed."""


@dataclass(slots=True, eq=False)
class Binding:
    variable: Variable
    value: Node
    is_match_cast: bool = False


@dataclass(slots=True, eq=False)
class Sequence(Node):
    bindings: tuple[Binding, ...]
    result: Node


@dataclass(slots=True, eq=False)
class If(Node):
    condition: Node
    then: Sequence
    orelse: Sequence


@dataclass(slots=True, eq=False)
class Attribute:
    value: object
    origin: Span | None


@dataclass(slots=True, eq=False)
class Function(Node):
    type: FuncType
    name: str
    parameters: tuple[Variable, ...]
    body: Sequence
    attributes: Mapping[str, Attribute]
    is_complete: bool  # it contains no error and no `UnknownExpr`
