"""The types of Relax values: TVM's `StructInfo`, or `Type` from 0.26.

A property that is *unspecified* in TVM, such as the shape of `R.Tensor(ndim=2)`, is an input to the type rules. A
property that is *unknown* to the analysis is `UNKNOWN_TYPE`, an `Opaque` dimension or a dtype of None, and suppresses
every diagnostic that depends on it.
"""

from dataclasses import dataclass

from ir_lsp.arith.expr import Expr

ANY_DTYPE = ""  # TVM's "void"
ANY_RANK = -1

type Shape = tuple[Expr, ...]


class Type:
    """Types are immutable and compare structurally."""

    __slots__ = ()


class UnknownType(Type):
    __slots__ = ()


class ObjectType(Type):
    """`R.Object`, or `R.Any`."""

    __slots__ = ()


UNKNOWN_TYPE = UnknownType()
OBJECT_TYPE = ObjectType()


@dataclass(slots=True, unsafe_hash=True)
class TensorType(Type):
    shape: Shape | None  # None if unspecified in TVM
    ndim: int
    dtype: str | None
    vdevice: str | None = None  # None if unspecified in TVM
    shape_variable: object = None  # the Relax variable used as the shape, as in `R.Tensor(s, "float32")`


@dataclass(slots=True, unsafe_hash=True)
class ShapeType(Type):
    values: Shape | None
    ndim: int


@dataclass(slots=True, unsafe_hash=True)
class PrimType(Type):
    dtype: str | None
    value: Expr | None = None


@dataclass(slots=True, unsafe_hash=True)
class TupleType(Type):
    fields: tuple[Type, ...]


@dataclass(slots=True, unsafe_hash=True)
class FuncType(Type):
    parameters: tuple[Type, ...] | None  # None for an opaque function
    result: Type
    is_pure: bool | None  # None if unknown to the analysis


VOID = TupleType(())  # the type of a call that returns no value


def make_tensor_type(shape: Shape, dtype: str | None, vdevice: str | None = None) -> TensorType:
    return TensorType(shape, len(shape), dtype, vdevice)
