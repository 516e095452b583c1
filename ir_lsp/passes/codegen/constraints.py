"""Checks the dtype, shape, type and attribute constraints of patterns. Each check may raise `UnknownResultError`."""

from collections.abc import Mapping

from ir_lsp.arith.analyzer import simplify_expr
from ir_lsp.arith.dtypes import parse_dtype
from ir_lsp.arith.expr import is_known
from ir_lsp.arith.ops import get_const_int
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.ir import dataflow_pattern as p
from ir_lsp.ir import relax
from ir_lsp.ir.relax_type_compatibility import BaseCheckResult, match_types
from ir_lsp.ir.relax_types import UNKNOWN_TYPE, Shape, TensorType


def matches_constraint(subject: relax.Node | str, constraint: p.Constraint) -> bool:
    if isinstance(subject, str | relax.Function):
        raise UnknownResultError
    if isinstance(constraint, p.HasAttributes):
        return isinstance(subject, relax.Call) and _matches_attributes(subject.attributes, constraint.attributes)
    type_ = subject.type
    if type_ is UNKNOWN_TYPE:
        raise UnknownResultError
    if isinstance(constraint, p.HasType):
        result = match_types(constraint.type, type_)
        if result.check_result is not BaseCheckResult.PASS and not result.is_impossible:
            raise UnknownResultError
        return result.check_result is BaseCheckResult.PASS
    if not isinstance(type_, TensorType):
        return False
    if isinstance(constraint, p.HasShape):
        return type_.shape is not None and matches_shape(type_.shape, constraint.sizes)
    assert isinstance(constraint, p.HasDtype)
    expected = parse_dtype(constraint.dtype)
    if not type_.dtype or expected is None:
        raise UnknownResultError
    return type_.dtype == expected.name


def matches_shape(shape: Shape, sizes: tuple[int, ...]) -> bool:
    if len(shape) != len(sizes):
        return False
    mismatched_sizes = [
        actual for actual, size in zip(shape, sizes, strict=True) if get_const_int(simplify_expr(actual)) != size
    ]
    if mismatched_sizes and not any(map(is_known, mismatched_sizes)):
        raise UnknownResultError
    return not mismatched_sizes


def _matches_attributes(actual: Mapping[str, object], expected: Mapping[str, object]) -> bool:
    results = [
        None if "dtype" in key else _compare_attribute_values(actual.get(key), value) for key, value in expected.items()
    ]
    if False not in results and (None in results or not results):
        raise UnknownResultError
    return all(results)


def _compare_attribute_values(actual: object, expected: object) -> bool | None:
    """Return whether the values are equal, or None if their types differ: TVM converts attributes and adds defaults."""
    if isinstance(actual, tuple | list) and isinstance(expected, tuple | list) and len(actual) == len(expected):
        items = list(map(_compare_attribute_values, actual, expected, strict=False))
        return None if None in items else all(items)
    return actual == expected if type(actual) is type(expected) and isinstance(actual, int | str) else None
