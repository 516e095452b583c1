"""Matches an actual Relax type against an expected type, and computes the join of two types."""

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from ir_lsp.arith.conditions import is_integer
from ir_lsp.arith.expr import Expr, IntImm, Var, is_known
from ir_lsp.diagnostics.formatting import format_count
from ir_lsp.ir.relax_dimensions import are_equal, can_differ, can_prove, make_unknown_dimension
from ir_lsp.ir.relax_printer import UNKNOWN, format_dimension
from ir_lsp.ir.relax_symbolic_vars import collect_defined_symbols, is_fully_known
from ir_lsp.ir.relax_types import (
    ANY_DTYPE,
    ANY_RANK,
    OBJECT_TYPE,
    UNKNOWN_TYPE,
    FuncType,
    ObjectType,
    PrimType,
    Shape,
    ShapeType,
    TensorType,
    TupleType,
    Type,
)

_TYPE_DESCRIPTIONS: dict[type[Type], str] = {
    TensorType: "a tensor",
    ShapeType: "a shape",
    PrimType: "a primitive value",
    TupleType: "a tuple",
    FuncType: "a function",
}


class BaseCheckResult(IntEnum):
    """Ordered by severity. A compound type has the maximum of its parts, and each caller has its own threshold."""

    PASS = 0
    UNKNOWN = 1  # TVM's result is unknown to the analysis
    UNPROVEN = 2  # TVM cannot prove the shapes equal
    DISPROVEN = 3  # `UNPROVEN` in TVM, but the shapes are never equal
    UNDERSPECIFIED = 4  # the actual type omits a kind, rank or dtype that the expected type specifies
    CONFLICT = 5  # TVM proves that no value has both types


class TypeMatch(NamedTuple):
    check_result: BaseCheckResult
    reason: str = ""  # a clause about the value, such as "its rank is 2, not 3"
    is_dtype_conflict: bool = False
    axis: int | None = None  # the axis whose dimensions differ

    @property
    def is_impossible(self) -> bool:
        return self.check_result in (BaseCheckResult.DISPROVEN, BaseCheckResult.CONFLICT)


_PASS, _UNKNOWN = TypeMatch(BaseCheckResult.PASS), TypeMatch(BaseCheckResult.UNKNOWN)


def _select_worst_match(matches: Iterable[TypeMatch]) -> TypeMatch:
    return max(matches, key=lambda match: match.check_result, default=_PASS)


def match_types(expected: Type, actual: Type) -> TypeMatch:
    return _PASS if expected is actual else TypeMatcher(None).match_types(expected, actual)


class TypeMatcher:
    """With `symbol_values`, the expected type is a parameter: each symbol is bound to the first matching value."""

    def __init__(self, symbol_values: dict[Var, Expr] | None) -> None:
        self._symbol_values = symbol_values

    def match_types(self, expected: Type, actual: Type) -> TypeMatch:
        if isinstance(expected, ObjectType):
            return _PASS
        if expected is UNKNOWN_TYPE or actual is UNKNOWN_TYPE:
            if self._symbol_values is not None:
                self._symbol_values |= {
                    symbol: make_unknown_dimension()
                    for symbol in collect_defined_symbols(expected).difference(self._symbol_values)
                }
            return _UNKNOWN
        match expected, actual:
            case TensorType() as a, TensorType() as b:
                return self._match_tensors(a, b)
            case ShapeType() as a, ShapeType() as b:
                return _match_ranks(a.ndim, b.ndim) or self._match_shapes(a.values, b.values)
            case PrimType() as a, PrimType() as b:
                return _select_worst_match((_match_dtypes(a.dtype, b.dtype), self._match_prim_values(a.value, b.value)))
            case TupleType() as a, TupleType() as b:
                return self._match_pairwise(a.fields, b.fields, "item")
            case FuncType() as a, FuncType() as b:
                return self._match_functions(a, b)
            case _, ObjectType():
                return TypeMatch(
                    BaseCheckResult.UNDERSPECIFIED, f"it is not known to be {_TYPE_DESCRIPTIONS[type(expected)]}"
                )
        return TypeMatch(
            BaseCheckResult.CONFLICT,
            f"it is {_TYPE_DESCRIPTIONS[type(actual)]}, not {_TYPE_DESCRIPTIONS[type(expected)]}",
        )

    def _match_tensors(self, expected: TensorType, actual: TensorType) -> TypeMatch:
        """As in TVM, the first mismatch among dtype, rank and device determines the result."""
        dtype = _PASS if expected.dtype == ANY_DTYPE else _match_dtypes(expected.dtype, actual.dtype)
        if dtype.check_result > BaseCheckResult.UNKNOWN:
            return dtype
        rest = _match_ranks(expected.ndim, actual.ndim) or _match_devices(expected.vdevice, actual.vdevice)
        if rest is None and expected.shape_variable is not None:
            rest = _PASS if expected.shape_variable is actual.shape_variable else _UNKNOWN
        return _select_worst_match((dtype, rest or self._match_shapes(expected.shape, actual.shape)))

    def _match_shapes(self, expected: Shape | None, actual: Shape | None) -> TypeMatch:
        if expected is None:
            return _PASS
        if actual is None:
            return TypeMatch(BaseCheckResult.UNPROVEN, "its dimensions are not known")
        pairs = enumerate(zip(expected, actual, strict=True))
        return _select_worst_match([self._match_dimensions(a, b, axis) for axis, (a, b) in pairs])

    def _match_prim_values(self, expected: Expr | None, actual: Expr | None) -> TypeMatch:
        if expected is None:
            return _PASS
        if actual is None or not (is_integer(expected) and is_integer(actual)):
            return _PASS if expected == actual else _UNKNOWN
        return self._match_dimensions(expected, actual, None)

    def _match_dimensions(self, expected: Expr, actual: Expr, axis: int | None) -> TypeMatch:
        if self._symbol_values is not None and type(expected) is Var:
            self._symbol_values.setdefault(expected, actual)
            return _PASS
        if are_equal(expected, actual):
            return _PASS
        if type(expected) is IntImm and type(actual) is IntImm:
            check_result = BaseCheckResult.CONFLICT
        elif self._symbol_values is None and can_prove(expected, "!=", actual):
            check_result = BaseCheckResult.DISPROVEN
        elif is_known(expected, actual) and can_differ(expected, actual):
            check_result = BaseCheckResult.UNPROVEN
        else:
            return _UNKNOWN
        part = "value" if axis is None else f"axis {axis}"
        return TypeMatch(
            check_result, f"its {part} is {format_dimension(actual)}, not {format_dimension(expected)}", axis=axis
        )

    def _match_pairwise(self, expected: tuple[Type, ...], actual: tuple[Type, ...], noun: str) -> TypeMatch:
        if len(expected) != len(actual):
            return TypeMatch(BaseCheckResult.CONFLICT, f"it has {format_count(len(actual), noun)}, not {len(expected)}")
        matches = list(map(self.match_types, expected, actual, strict=False))
        worst = _select_worst_match(matches)
        return (
            TypeMatch(worst.check_result, f"at {noun} {matches.index(worst)}, {worst.reason}")
            if worst.reason
            else worst
        )

    def _match_functions(self, expected: FuncType, actual: FuncType) -> TypeMatch:
        if expected.is_pure and actual.is_pure is False:
            return TypeMatch(BaseCheckResult.CONFLICT, "it is impure")
        if expected == actual:
            return _PASS
        parts = [self.match_types(expected.result, actual.result)]
        if expected.parameters is not None:
            if actual.parameters is None:
                return _UNKNOWN
            parameters = TypeMatcher(None)._match_pairwise(expected.parameters, actual.parameters, "parameter")
            parts.append(
                parameters if parameters.check_result in (BaseCheckResult.PASS, BaseCheckResult.CONFLICT) else _UNKNOWN
            )
        worst = _select_worst_match(parts)
        # The symbols of two function types are unrelated, so a comparison of their dimensions proves nothing.
        is_dimension_result = worst.check_result in (BaseCheckResult.UNPROVEN, BaseCheckResult.DISPROVEN)
        return _UNKNOWN if is_dimension_result else worst


def _match_dtypes(expected: str | None, actual: str | None) -> TypeMatch:
    if expected is None or actual is None:
        return _UNKNOWN
    if expected == actual:
        return _PASS
    if actual == ANY_DTYPE:
        return TypeMatch(BaseCheckResult.UNDERSPECIFIED, f"its dtype is not known to be {expected}")
    return TypeMatch(BaseCheckResult.CONFLICT, f"its dtype is {actual}, not {expected}", is_dtype_conflict=True)


def _match_ranks(expected: int, actual: int) -> TypeMatch | None:
    if expected in (actual, ANY_RANK):
        return None
    if actual == ANY_RANK:
        return TypeMatch(BaseCheckResult.UNDERSPECIFIED, f"its rank is not known to be {expected}")
    return TypeMatch(BaseCheckResult.CONFLICT, f"its rank is {actual}, not {expected}")


def _match_devices(expected: str | None, actual: str | None) -> TypeMatch | None:
    if expected is None or expected == actual or UNKNOWN in (expected, actual):
        return None
    if actual is None:
        return TypeMatch(BaseCheckResult.UNDERSPECIFIED, f"it is not known to be on {expected}")
    return TypeMatch(BaseCheckResult.CONFLICT, f"it is on {actual}, not {expected}")


def join_types(a: Type, b: Type) -> Type:
    """Return the least upper bound of `a` and `b`."""
    if a == b:
        return a
    if isinstance(a, TupleType) and isinstance(b, TupleType) and len(a.fields) == len(b.fields):
        return TupleType(tuple(map(join_types, a.fields, b.fields, strict=False)))
    if not (is_fully_known(a) and is_fully_known(b)):
        return UNKNOWN_TYPE
    if isinstance(a, TensorType) and isinstance(b, TensorType):
        return TensorType(
            _join_shapes(a.shape, b.shape),
            a.ndim if a.ndim == b.ndim else ANY_RANK,
            a.dtype if a.dtype == b.dtype else ANY_DTYPE,
            a.vdevice if a.vdevice == b.vdevice else None,
        )
    if isinstance(a, ShapeType) and isinstance(b, ShapeType):
        return ShapeType(_join_shapes(a.values, b.values), a.ndim if a.ndim == b.ndim else ANY_RANK)
    if isinstance(a, PrimType) and isinstance(b, PrimType) and a.dtype == b.dtype:
        return PrimType(a.dtype)
    return UNKNOWN_TYPE if isinstance(a, FuncType) and isinstance(b, FuncType) else OBJECT_TYPE


def _join_shapes(a: Shape | None, b: Shape | None) -> Shape | None:
    return (
        a if a is not None and b is not None and len(a) == len(b) and all(map(are_equal, a, b, strict=False)) else None
    )
