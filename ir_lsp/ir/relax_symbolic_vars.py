"""Collects and substitutes the symbolic dimensions of Relax types."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from ir_lsp.arith.expr import Expr, Opaque, Var, collect_variables, is_known, substitute_variables
from ir_lsp.ir.relax_dimensions import simplify_dimension
from ir_lsp.ir.relax_printer import UNKNOWN
from ir_lsp.ir.relax_types import UNKNOWN_TYPE, FuncType, PrimType, ShapeType, TensorType, TupleType, Type


def iterate_leaf_types(*types: Type) -> Iterator[Type]:
    """Yield `types`, with tuples flattened."""
    for type_ in types:
        if isinstance(type_, TupleType):
            yield from iterate_leaf_types(*type_.fields)
        else:
            yield type_


def _get_leaf_dimensions(type_: Type) -> tuple[Expr, ...] | None:
    if isinstance(type_, TensorType):
        return type_.shape
    if isinstance(type_, ShapeType):
        return type_.values
    return (type_.value,) if isinstance(type_, PrimType) and type_.value is not None else None


def _replace_dimensions(type_: Type, values: tuple[Expr, ...] | None) -> Type:
    if isinstance(type_, TensorType):
        return TensorType(values, type_.ndim, type_.dtype, type_.vdevice)
    if isinstance(type_, ShapeType):
        return ShapeType(values, type_.ndim)
    if isinstance(type_, PrimType):
        return PrimType(type_.dtype or values[0].dtype, values[0]) if values else PrimType(type_.dtype)
    return type_


def collect_dimensions(*types: Type) -> list[Expr]:
    """Return the dimensions of `types`. Function types are excluded, as their symbols have a separate scope."""
    return [dimension for leaf in iterate_leaf_types(*types) for dimension in _get_leaf_dimensions(leaf) or ()]


def collect_defined_symbols(*types: Type) -> frozenset[Var]:
    """Return the symbols that matching `types` defines: those that are a whole dimension."""
    return frozenset(dimension for dimension in collect_dimensions(*types) if type(dimension) is Var)


def is_fully_known(type_: Type) -> bool:
    """Whether `type_` has no unknown part, and so equals the type in TVM."""
    return is_known(*collect_dimensions(type_)) and all(map(_is_leaf_fully_known, iterate_leaf_types(type_)))


def _is_leaf_fully_known(type_: Type) -> bool:
    if isinstance(type_, TensorType):
        return type_.dtype is not None and type_.vdevice != UNKNOWN
    if isinstance(type_, FuncType):
        return type_.is_pure is not None and all(map(is_fully_known, (*(type_.parameters or ()), type_.result)))
    return type_.dtype is not None if isinstance(type_, PrimType) else type_ is not UNKNOWN_TYPE


def discard_partial_types(type_: Type) -> Type:
    """Return the annotation `type_` with each underspecified leaf unknown, as TVM may infer a more precise type."""
    if isinstance(type_, TupleType):
        return TupleType(tuple(map(discard_partial_types, type_.fields)))
    if isinstance(type_, TensorType):
        return type_ if type_.shape is not None and type_.dtype != "" else UNKNOWN_TYPE
    return type_ if isinstance(type_, PrimType) or _get_leaf_dimensions(type_) is not None else UNKNOWN_TYPE


def map_dimensions(type_: Type, transform: Callable[[Expr], Expr]) -> Type:
    if isinstance(type_, TupleType):
        return TupleType(tuple([map_dimensions(field, transform) for field in type_.fields]))
    if isinstance(type_, FuncType):
        parameters = type_.parameters and tuple(
            [map_dimensions(parameter, transform) for parameter in type_.parameters]
        )
        return FuncType(parameters, map_dimensions(type_.result, transform), type_.is_pure)
    values = _get_leaf_dimensions(type_)
    return _replace_dimensions(type_, tuple(map(transform, values))) if values else type_


def substitute_symbols(type_: Type, values: Mapping[Var, Expr]) -> Type:
    """Replace the symbols of `type_` with `values`. A shape that has any other symbol keeps only its rank."""
    if isinstance(type_, TupleType):
        return TupleType(tuple([substitute_symbols(field, values) for field in type_.fields]))
    dimensions = _get_leaf_dimensions(type_)
    if dimensions is None or any(
        symbol not in values and not isinstance(symbol, Opaque) for symbol in collect_variables(*dimensions)
    ):
        return _replace_dimensions(type_, None)
    return _replace_dimensions(type_, tuple([_substitute_dimension(dimension, values) for dimension in dimensions]))


def _substitute_dimension(dimension: Expr, values: Mapping[Var, Expr]) -> Expr:
    result = substitute_variables(dimension, values)
    return dimension if result is dimension else simplify_dimension(result)


def discard_undefined_symbols(type_: Type, defined: Iterable[Var]) -> Type:
    return substitute_symbols(type_, {symbol: symbol for symbol in defined})
