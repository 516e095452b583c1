"""Operators of object detection."""

from collections.abc import Sequence

from ir_lsp.arith.expr import Expr, IntImm
from ir_lsp.arith.ops import get_const_int, mul
from ir_lsp.dialects.relax.operators.call import OperatorCall, TypeRule
from ir_lsp.dialects.relax.operators.checks import (
    make_dtype_set,
    require_dtype,
    require_equal,
    require_literal,
    require_provably_equal,
    require_rank,
    require_same_dtype,
    require_shape,
)
from ir_lsp.dialects.relax.operators.families.conv_pool import read_repeated_sizes
from ir_lsp.dialects.relax.operators.operands import Extent, Tensor
from ir_lsp.ir.relax_dimensions import ONE, make_dimension
from ir_lsp.ir.relax_types import TensorType, TupleType, Type

# For each attribute that indexes the fields of a box: its minimum, and the number of fields that start at it.
_BOX_FIELDS = {"score_index": (0, 1), "id_index": (-1, 1), "coord_start": (0, 4)}


def _make_output_type(source: Tensor, dtype: str | None, *sizes: Expr | None) -> TensorType:
    shape = tuple(size for size in sizes if size is not None)
    return TensorType(shape if len(shape) == len(sizes) else None, len(sizes), dtype, source.vdevice)


def _get_sizes(call: OperatorCall, tensor: Tensor, ndim: int) -> Sequence[Expr | None]:
    require_rank(call, tensor, ndim)
    return tensor.shape or [None] * ndim


def _check_fields(call: OperatorCall, boxes: Tensor, *parameters: str) -> None:
    length = None if boxes.shape is None else get_const_int(boxes.shape[2])
    for parameter in filter(call.arguments.is_known, parameters):
        (minimum, count), index = _BOX_FIELDS[parameter], call.attributes.read_integer(parameter)
        if length is not None and not minimum <= index <= length - count:
            call.attributes.raise_argument_error(
                parameter, f"from {minimum} to {length - count}, as {boxes.get_extent(2).description}", about=boxes
            )


def infer_get_valid_counts_type(call: OperatorCall) -> Type:
    data = call.read_tensor("data")
    batch, boxes, fields = _get_sizes(call, data, 3)
    _check_fields(call, data, "score_index", "id_index")
    selected_boxes = _make_output_type(data, data.dtype, batch, boxes, fields)
    return TupleType(
        (_make_output_type(data, "int32", batch), selected_boxes, _make_output_type(data, "int32", batch, boxes))
    )


def infer_nms_type(call: OperatorCall) -> Type:
    data, counts, indices = call.read_tensor("data"), call.read_tensor("valid_count"), call.read_tensor("indices")
    batch, boxes, fields = _get_sizes(call, data, 3)
    for ndim, tensor in enumerate((counts, indices), 1):
        require_rank(call, tensor, ndim)
        require_dtype(call, tensor, make_dtype_set("int32"))
        for axis in range(0 if data.shape is None or tensor.shape is None else ndim):
            require_provably_equal(
                call,
                "operands with the batch and box counts of its data",
                data.get_extent(axis),
                tensor.get_extent(axis),
            )
    _check_fields(call, data, *_BOX_FIELDS)
    selected_boxes = _make_output_type(data, data.dtype, batch, boxes, fields)
    if not call.attributes.read_bool("return_indices"):
        return selected_boxes
    results = _make_output_type(data, "int32", batch, boxes), _make_output_type(data, "int32", batch, ONE)
    is_soft = not call.attributes.is_omitted("soft_nms_sigma") and call.attributes.read_number("soft_nms_sigma") > 0
    return TupleType((selected_boxes, *results) if is_soft else results)


def infer_all_class_nms_type(call: OperatorCall) -> Type:
    parameters = ("boxes", "scores", "max_output_boxes_per_class", "iou_threshold", "score_threshold")
    boxes, scores, *_ = map(call.read_tensor, parameters)
    require_rank(call, boxes, 3, require_explicit=True)
    require_rank(call, scores, 3, require_explicit=True)
    (batch, count, _), classes = require_shape(call, boxes), require_shape(call, scores)[1]
    if call.attributes.read_string("output_format") == "onnx":
        total = mul(mul(batch, classes), count)
        return TupleType(
            (_make_output_type(boxes, "int64", total, make_dimension(3)), _make_output_type(boxes, "int64", ONE))
        )
    count_per_batch = mul(classes, count)
    indices = _make_output_type(boxes, "int64", batch, count_per_batch, make_dimension(2))
    return TupleType(
        (indices, _make_output_type(boxes, "float32", batch, count_per_batch), _make_output_type(boxes, "int64", batch))
    )


def _require_equal_numbers(call: OperatorCall, requirement: str, a: Extent, b: Extent) -> None:
    require_equal(call, requirement, a, b, tvm_checks=type(a.size) is IntImm and type(b.size) is IntImm)


def infer_multibox_transform_loc_type(call: OperatorCall) -> Type:
    scores, offsets, anchors = call.read_tensor("cls_pred"), call.read_tensor("loc_pred"), call.read_tensor("anchor")
    variances = call.attributes.read_value("variances")
    if isinstance(variances, tuple | list) and call.arguments.is_sequence("variances") and len(variances) != 4:
        call.attributes.raise_argument_error("variances", "a list of length 4", f"of length {len(variances)}")
    batch, classes, count = _get_sizes(call, scores, 3)
    for tensor, ndim in ((offsets, 2), (anchors, 3)):
        require_rank(call, tensor, ndim)
        require_same_dtype(call, scores, tensor)
    if offsets.shape is not None:
        require_literal(call, offsets.get_extent(1), "4 offsets for each anchor", lambda length: length % 4 == 0)
    if anchors.shape is not None:
        require_literal(call, anchors.get_extent(0), "anchors of shape (1, count, 4)", lambda length: length == 1)
        require_literal(call, anchors.get_extent(2), "anchors of shape (1, count, 4)", lambda length: length == 4)
    if count is not None and offsets.shape is not None:
        _require_equal_numbers(call, "one batch size", scores.get_extent(0), offsets.get_extent(0))
        coordinates = Extent(scores, mul(count, 4), "coordinates")
        _require_equal_numbers(call, "4 offsets for each anchor", coordinates, offsets.get_extent(1))
    if count is not None and anchors.shape is not None:
        _require_equal_numbers(call, "scores for each anchor", scores.get_extent(2), anchors.get_extent(1))
    boxes = _make_output_type(scores, scores.dtype, batch, count, make_dimension(4))
    return TupleType((boxes, _make_output_type(scores, scores.dtype, batch, classes, count)))


def _make_roi_rule(*layouts: str) -> TypeRule:
    def infer_roi_type(call: OperatorCall) -> Type:
        data, regions, pooled = (
            call.read_tensor("data"),
            call.read_tensor("rois"),
            read_repeated_sizes(call, "pooled_size", 2),
        )
        sizes, (count, _) = _get_sizes(call, data, 4), _get_sizes(call, regions, 2)
        layout = call.attributes.read_choice("layout", layouts)
        if call.arguments.has_parameter("mode") and call.arguments.is_known("mode"):
            call.attributes.read_choice("mode", ("avg", "max"))
        if regions.shape is not None:
            require_literal(call, regions.get_extent(1), "5 numbers for each region", lambda length: length == 5)
        result = dict(zip("NCHW", (count, sizes[layout.index("C")], *pooled), strict=True))
        return _make_output_type(data, data.dtype, *(result[axis] for axis in layout))

    return infer_roi_type


TYPE_RULES: dict[str, TypeRule] = {
    "vision.all_class_non_max_suppression": infer_all_class_nms_type,
    "vision.get_valid_counts": infer_get_valid_counts_type,
    "vision.multibox_transform_loc": infer_multibox_transform_loc_type,
    "vision.non_max_suppression": infer_nms_type,
    "vision.roi_align": _make_roi_rule("NCHW", "NHWC"),
    "vision.roi_pool": _make_roi_rule("NCHW"),
}
