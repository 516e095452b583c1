"""Formats Relax types as TVMScript."""

from ir_lsp.arith.expr import Expr, Opaque, walk_expr
from ir_lsp.arith.printer import format_expr
from ir_lsp.diagnostics.formatting import format_tuple
from ir_lsp.ir.relax import Variable
from ir_lsp.ir.relax_types import (
    ANY_RANK,
    FuncType,
    ObjectType,
    PrimType,
    Shape,
    ShapeType,
    TensorType,
    TupleType,
    Type,
)

UNKNOWN = "?"  # unknown to the analysis, as opposed to unspecified in TVM


def format_type(type_: Type) -> str:
    """Return text such as `R.Tensor((n, 64), "float32")`."""
    match type_:
        case TensorType():
            return _format_tensor_type(type_)
        case ShapeType(values=None, ndim=ndim):
            return "R.Shape" if ndim == ANY_RANK else f"R.Shape(ndim={ndim})"
        case ShapeType(values=tuple(values)):
            return f"R.Shape([{', '.join(map(format_dimension, values))}])"
        case PrimType(value=Expr() as value):
            return f"R.Prim(value={format_dimension(value)})"
        case PrimType(dtype=dtype):
            return f"R.Prim({_format_dtype(dtype)})"
        case TupleType(fields=fields):
            return f"R.Tuple({', '.join(map(format_type, fields))})"
        case FuncType():
            return _format_func_type(type_)
        case ObjectType():
            return "R.Object"
    return UNKNOWN


def format_shape(shape: Shape) -> str:
    """Return text such as `(n, 64)`."""
    return format_tuple(map(format_dimension, shape))


def format_dimension(dimension: Expr) -> str:
    is_nameless = any(isinstance(node, Opaque) and node.name in ("", UNKNOWN) for node in walk_expr(dimension))
    return UNKNOWN if is_nameless else format_expr(dimension)


def _format_dtype(dtype: str | None) -> str:
    return UNKNOWN if dtype is None else f'"{dtype}"'


def _format_tensor_type(tensor: TensorType) -> str:
    parts = []
    if isinstance(tensor.shape_variable, Variable):
        parts.append(tensor.shape_variable.name)
    elif tensor.shape is not None:
        parts.append(format_shape(tensor.shape))
    has_shape = bool(parts)
    if tensor.dtype != "":
        parts.append(_format_dtype(tensor.dtype) if has_shape else f"dtype={_format_dtype(tensor.dtype)}")
    if not has_shape and tensor.ndim != ANY_RANK:
        parts.append(f"ndim={tensor.ndim}")
    if tensor.vdevice is not None:
        parts.append(f'vdevice="{tensor.vdevice}"')
    return f"R.Tensor({', '.join(parts)})" if parts else "R.Tensor"


def _format_func_type(function: FuncType) -> str:
    parameters = "..." if function.parameters is None else format_tuple(map(format_type, function.parameters))
    purity = ", purity=False" if function.is_pure is False else ""
    return f"R.Callable({parameters}, {format_type(function.result)}{purity})"
