"""Operators that reduce, scan, sort or search along axes."""

from collections.abc import Sequence

from ir_lsp.arith.expr import is_known
from ir_lsp.arith.ops import get_const_int
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.dialects.relax.operators.call import OperatorCall, TypeRule
from ir_lsp.dialects.relax.operators.checks import (
    SIGNED,
    check_axis,
    get_float_dtypes,
    normalize_axes,
    normalize_axis,
    raise_extent_error,
    require_dtype,
    require_provably_equal,
    require_rank,
)
from ir_lsp.dialects.relax.operators.operands import Tensor
from ir_lsp.ir import relax
from ir_lsp.ir.relax_dimensions import (
    ONE,
    compute_element_count,
    is_one,
    make_dimension,
    make_unknown_dimension,
    replace_axis,
)
from ir_lsp.ir.relax_types import ANY_RANK, TensorType, TupleType, Type


def _infer_reduced_type(
    call: OperatorCall, data: Tensor, raw_axes: Sequence[int] | None, dtype: str | None
) -> TensorType:
    keepdims = call.attributes.read_bool("keepdims")
    if not data.has_rank and (keepdims or raw_axes is not None):
        return TensorType(None, ANY_RANK, dtype, data.vdevice)
    if raw_axes is None:
        return TensorType((ONE,) * data.ndim if keepdims else (), data.ndim if keepdims else 0, dtype, data.vdevice)
    axes = normalize_axes(call, "axis", raw_axes, data)
    ndim = data.ndim if keepdims else data.ndim - len(axes)
    if data.shape is None:
        return TensorType(None if ndim else (), ndim, dtype, data.vdevice)
    shape = tuple(ONE if axis in axes else size for axis, size in enumerate(data.shape) if keepdims or axis not in axes)
    return TensorType(shape, ndim, dtype, data.vdevice)


def _read_axes(call: OperatorCall) -> Sequence[int] | None:
    return None if call.attributes.is_omitted("axis") else call.attributes.read_integers("axis", allow_single=True)


def infer_statistical_type(call: OperatorCall) -> Type:
    data = call.read_tensor("x")
    return _infer_reduced_type(call, data, _read_axes(call), data.dtype)


def infer_median_type(call: OperatorCall) -> Type:
    data, axes = call.read_tensor("x"), _read_axes(call)
    if not data.is_known:
        raise UnknownResultError
    values = _infer_reduced_type(call, data, axes, data.dtype)
    has_indices = values.shape is None if data.shape is None else axes is not None and len(axes) <= 1
    return TupleType((values, _infer_reduced_type(call, data, axes, "int64"))) if has_indices else values


def infer_argmax_argmin_type(call: OperatorCall) -> Type:
    return _infer_reduced_type(
        call,
        call.read_tensor("x"),
        None if call.attributes.is_omitted("axis") else (call.attributes.read_integer("axis"),),
        "int64",
    )


def infer_scan_type(call: OperatorCall) -> Type:
    data = call.read_tensor("data")
    dtype = call.attributes.read_optional_dtype("dtype", data.dtype)
    if not call.arguments.is_known("axis"):
        raise UnknownResultError
    if not call.attributes.is_omitted("axis"):
        check_axis(call, "axis", data, tvm_checks=False)
        return data.with_dtype(dtype)
    if data.shape is None:
        return TensorType(None, data.ndim, dtype, data.vdevice)  # TVM keeps the rank, although the operator flattens
    return TensorType((compute_element_count(data.shape),), 1, dtype, data.vdevice)


def infer_sort_type(call: OperatorCall) -> Type:
    data = call.read_tensor("x")
    check_axis(call, "axis", data, tvm_checks=False)
    return data.type


def infer_argsort_type(call: OperatorCall) -> Type:
    data = call.read_tensor("data")
    check_axis(call, "axis", data, tvm_checks=False)
    return data.with_dtype(call.attributes.read_optional_dtype("dtype", data.dtype))


def infer_topk_type(call: OperatorCall) -> Type:
    data, raw_axis = call.read_tensor("data"), call.attributes.read_integer("axis")
    count = (
        call.attributes.read_integer("k")
        if call.arguments.is_known("k") and not isinstance(call.attributes.read_value("k"), relax.Constant)
        else None
    )
    shape = data.shape
    if shape is not None:
        axis = normalize_axis(call, "axis", raw_axis, data)
        length = get_const_int(shape[axis])
        if count is None or not is_known(shape[axis]):
            shape = replace_axis(shape, axis, make_unknown_dimension())
        elif count > 0 and (length is None or count < length):
            shape = replace_axis(shape, axis, make_dimension(count))
    values = TensorType(shape, data.ndim, data.dtype, data.vdevice)
    indices = TensorType(shape, data.ndim, call.attributes.read_optional_dtype("dtype", data.dtype), data.vdevice)
    results: dict[str, Type] = {"both": TupleType((values, indices)), "values": values, "indices": indices}
    return results[call.attributes.read_choice("ret_type", tuple(results))]


def infer_unique_type(call: OperatorCall) -> Type:
    data = call.read_tensor("x")
    call.read_scalar("sorted")
    output_flags = [get_const_int(call.read_scalar(f"return_{extra}")) for extra in ("index", "inverse", "counts")]
    axis = None if call.attributes.is_omitted("axis") else get_const_int(call.read_scalar("axis"))
    if axis is not None and data.has_rank:
        normalize_axis(call, "axis", axis, data)
    if None in output_flags or not call.arguments.is_known("axis"):
        raise UnknownResultError
    shape = (ONE,) if data.ndim == 0 else None
    values = TensorType(
        shape, 1 if shape or call.attributes.is_omitted("axis") else data.ndim, data.dtype, data.vdevice
    )
    extras = [TensorType(shape, 1, "int64", data.vdevice) for is_returned in output_flags if is_returned]
    return TupleType((values, *extras)) if extras else values


def infer_nonzero_type(call: OperatorCall) -> Type:
    return TensorType(None, 2, "int64", call.read_tensor("x").vdevice)


def infer_bucketize_type(call: OperatorCall) -> Type:
    data = call.read_tensor("input_tensor")
    require_rank(call, call.read_tensor("boundaries"), 1)
    return TensorType(
        data.shape, data.ndim, "int32" if call.attributes.read_bool("out_int32") else "int64", data.vdevice
    )


def infer_multinomial_type(call: OperatorCall) -> Type:
    tensors = weights, samples, rows = (
        call.read_tensor("prob"),
        call.read_tensor("uniform_sample"),
        call.read_tensor("sample_indices"),
    )
    dtype = call.attributes.read_dtype("dtype")
    require_dtype(call, weights, get_float_dtypes(call), require_explicit=True)
    require_dtype(call, samples, get_float_dtypes(call), require_explicit=True)
    require_dtype(call, rows, SIGNED, require_explicit=True)
    if not all(tensor.has_rank for tensor in tensors):
        return TensorType(None, ANY_RANK, dtype, weights.vdevice)
    for tensor in tensors:
        require_rank(call, tensor, 2)
    if weights.shape is None or samples.shape is None or rows.shape is None:
        return TensorType(None, 2, dtype, weights.vdevice)
    require_provably_equal(call, "one index for each sample", samples.get_extent(0), rows.get_extent(0))
    for extent in (samples.get_extent(1), rows.get_extent(1)):
        if not is_one(extent.size) and is_known(extent.size):
            raise_extent_error(call, extent, f"one column in its {extent.owner.parameter}")
    return TensorType((samples.shape[0], ONE), 2, dtype, weights.vdevice)


TYPE_RULES: dict[str, TypeRule] = {
    **dict.fromkeys(("max", "mean", "min", "prod", "std", "sum", "variance"), infer_statistical_type),
    "argmax": infer_argmax_argmin_type,
    "argmin": infer_argmax_argmin_type,
    "argsort": infer_argsort_type,
    "bucketize": infer_bucketize_type,
    "cumprod": infer_scan_type,
    "cumsum": infer_scan_type,
    "median": infer_median_type,
    "multinomial_from_uniform": infer_multinomial_type,
    "nonzero": infer_nonzero_type,
    "sort": infer_sort_type,
    "topk": infer_topk_type,
    "unique": infer_unique_type,
}
