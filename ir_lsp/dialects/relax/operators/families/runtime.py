"""Operators on shapes and storage, and operators with side effects."""

from collections.abc import Callable

from ir_lsp.arith.dtypes import parse_dtype
from ir_lsp.arith.expr import Expr
from ir_lsp.arith.ops import add, mul
from ir_lsp.diagnostics import rules
from ir_lsp.dialects.relax.operators import feature_gates
from ir_lsp.dialects.relax.operators.call import OperatorCall, TypeRule
from ir_lsp.dialects.relax.operators.checks import BOOL, require_rank, require_shape
from ir_lsp.dialects.relax.operators.families.indexing import get_static_size
from ir_lsp.dialects.relax.operators.operands import Operand, Tensor
from ir_lsp.evaluate.protocols import Value
from ir_lsp.ir import relax
from ir_lsp.ir.relax_dimensions import ZERO, can_prove, compute_element_count, make_dimension, simplify_dimension
from ir_lsp.ir.relax_printer import format_dimension, format_type
from ir_lsp.ir.relax_types import (
    ANY_RANK,
    OBJECT_TYPE,
    VOID,
    PrimType,
    Shape,
    ShapeType,
    TensorType,
    Type,
    make_tensor_type,
)


def infer_shape_of_type(call: OperatorCall) -> Type:
    data = call.read_tensor("expr")
    return ShapeType(data.shape, data.ndim)


def infer_size_type(call: OperatorCall) -> Type:
    call.read_tensor("expr")
    return make_tensor_type((), "int64")


def infer_tensor_to_shape_type(call: OperatorCall) -> Type:
    data = call.read_tensor("expr")
    require_rank(call, data, 1, require_explicit=True)
    shape = data.shape if data.type.shape_variable is None else require_shape(call, data)
    ndim = None if shape is None else get_static_size(shape[0])
    return ShapeType(None, ANY_RANK if ndim is None else ndim)


def infer_shape_to_tensor_type(call: OperatorCall) -> Type:
    shape = call.read_shape("expr", allow_python_value=False)
    return make_tensor_type((make_dimension(shape.ndim),), "int64") if shape.is_known else TensorType(None, 1, "int64")


def infer_print_type(call: OperatorCall) -> Type:
    call.read_converted_operand("format")
    call.read_operand_list("values")
    return VOID


def infer_assert_op_type(call: OperatorCall) -> Type:
    condition = call.read_operand("condition") if isinstance(call.arguments["condition"], relax.Node) else None
    if condition is None:
        call.read_scalar("condition")
        condition = Operand(call.operands[0], call.origin, "condition")
    type_ = condition.node.type
    is_scalar = isinstance(type_, PrimType) or (isinstance(type_, TensorType) and type_.ndim in (0, ANY_RANK))
    if condition.is_known and not (
        is_scalar and isinstance(type_, PrimType | TensorType) and BOOL.accepts_dtype(type_.dtype)
    ):
        call.reporter.raise_kind_error(condition, "a scalar of dtype bool")
    call.read_converted_operand("format")
    if not call.attributes.is_omitted("format_args"):
        call.read_operand_list("format_args")
    return VOID


def _make_fixed_type_rule(result: Type, *parameters: str) -> TypeRule:
    def infer_fixed_type(call: OperatorCall) -> Type:
        _read_operands(call, *parameters)
        return result

    return infer_fixed_type


def _read_operands(call: OperatorCall, *parameters: str) -> None:
    """Read those of `parameters` that the release has. TVM checks them only against their declared types."""
    for parameter in filter(call.arguments.has_parameter, parameters):
        _OPERAND_READERS.get(parameter, OperatorCall.read_converted_operand)(call, parameter)


def _read_dtype_operand(call: OperatorCall, parameter: str = "dtype") -> str | None:
    if isinstance(call.arguments[parameter], str):
        call.attributes.read_dtype(parameter)
    parsed = parse_dtype(call.read_string_operand(parameter))
    return parsed.name if parsed and parsed.kind != "void" else None


_OPERAND_READERS: dict[str, Callable[[OperatorCall, str], Value]] = {
    **dict.fromkeys(
        ("offset", "runtime_device_ind", "runtime_device_index", "virtual_device_index"), OperatorCall.read_scalar
    ),
    "dtype": _read_dtype_operand,
    "storage_scope": OperatorCall.read_string_operand,
}


def infer_builtin_alloc_tensor_type(call: OperatorCall) -> Type:
    shape = call.read_shape("shape", allow_python_value=False)
    if shape.is_known and shape.literal is None:
        call.reporter.raise_kind_error(shape, "a literal R.shape([...])")
    dtype = _read_dtype_operand(call)
    _read_operands(call, "runtime_device_index", "storage_scope")
    return shape.make_tensor_type(dtype)


def infer_memory_alloc_tensor_type(call: OperatorCall) -> Type:
    _read_operands(call, "storage", "offset")
    result = call.read_shape("shape", allow_python_value=False).make_tensor_type(_read_dtype_operand(call))
    _read_operands(call, "runtime_device_ind")
    return result


def infer_vm_alloc_tensor_type(call: OperatorCall) -> Type:
    _read_operands(call, "storage", "offset")
    shape, dtype = call.read_converted_operand("shape").node.type, _read_dtype_operand(call)
    _read_operands(call, "runtime_device_ind")
    values, ndim = (shape.values, shape.ndim) if isinstance(shape, ShapeType) else (None, ANY_RANK)
    return TensorType(values, ndim, dtype)


def _read_view_dtype(call: OperatorCall) -> str | None:
    """Read the dtype operand. Return None for a variable, whose value TVM resolves."""
    value = call.arguments["dtype"]
    if isinstance(value, relax.Node) and not isinstance(value, relax.StringImm) and value.type is OBJECT_TYPE:
        call.read_operand("dtype")
        return None
    return _read_dtype_operand(call)


def _is_absent(call: OperatorCall, parameter: str) -> bool:
    """Whether the operand is omitted, `R.null_value()`, or `R.tuple()`, which TVM prints for an omitted operand."""
    value = call.attributes.read_value(parameter)
    if isinstance(value, relax.Call) and value.callee == "relax.null_value":
        return True
    return value is None or (isinstance(value, relax.Node) and value.type == VOID)


def infer_view_type(call: OperatorCall) -> Type:
    data = call.read_tensor("data")
    target = None if _is_absent(call, "shape") else call.read_shape("shape")
    keeps_dtype = _is_absent(call, "dtype")
    dtype = data.dtype if keeps_dtype else _read_view_dtype(call)
    if call.attributes.read_value("dtype") is None and call.release.may_support(feature_gates.VIEW_DEFAULT_IS_CALL):
        call.operands.append(call.make_call("null_value", OBJECT_TYPE, ()))
    elif keeps_dtype and call.attributes.read_value("dtype") is not None:
        call.read_operand("dtype")
    offset = ZERO if _is_absent(call, "relative_byte_offset") else call.read_scalar("relative_byte_offset")
    if offset.dtype not in ("int64", None):
        call.attributes.raise_argument_error("relative_byte_offset", "an int64", offset.dtype or "")
    shape, ndim = (data.values, data.ndim) if target is None else (target.values, target.ndim)
    if shape is not None and data.values is not None:
        _check_view_size(call, data, shape, dtype, offset, keeps_dtype)
    elif target is None and call.arguments.is_known("dtype"):
        _check_view_size(call, data, None, dtype, offset, keeps_dtype)
    return TensorType(shape, ndim, dtype, data.vdevice)


def _get_element_size(dtype: str | None) -> int | None:
    parsed = parse_dtype(dtype or None)
    return None if parsed is None or parsed.scalable else (parsed.bits * parsed.lanes + 7) // 8


def _check_view_size(
    call: OperatorCall, data: Tensor, shape: Shape | None, dtype: str | None, offset: Expr, keeps_dtype: bool
) -> None:
    """Reject a view that exceeds `data`. `shape` is None if the view has the shape of `data`, and that is open."""
    old, new = _get_element_size(data.dtype), _get_element_size(dtype)
    if shape is None or data.values is None:
        if old is None or new is None or new <= old:
            return
        required, available, unit = make_dimension(new), make_dimension(old), "bytes for each element"
    elif old is not None and new is not None:
        required, available, unit = (
            add(mul(compute_element_count(shape), new), offset),
            mul(compute_element_count(data.values), old),
            "bytes",
        )
    elif keeps_dtype:
        required, available, unit = compute_element_count(shape), compute_element_count(data.values), "elements"
    else:
        return
    if can_prove(required, ">", available):
        required_text, available_text = (
            format_dimension(simplify_dimension(required)),
            format_dimension(simplify_dimension(available)),
        )
        actual = f"{data.name}, of type {format_type(data.type)}, holds {available_text}"
        summary = f"the view needs {required_text} {unit}, but {actual}"
        call.reporter.raise_error(rules.RELAX_VIEW_SIZE, summary, data)


TYPE_RULES: dict[str, TypeRule] = {
    "assert_op": infer_assert_op_type,
    "builtin.alloc_tensor": infer_builtin_alloc_tensor_type,
    "memory.alloc_storage": _make_fixed_type_rule(
        OBJECT_TYPE, "size", "virtual_device_index", "storage_scope", "dtype"
    ),
    "memory.alloc_tensor": infer_memory_alloc_tensor_type,
    "memory.ensure_zero_offset": lambda call: call.read_operand("data").node.type,
    "memory.kill_storage": _make_fixed_type_rule(VOID, "storage"),
    "memory.kill_tensor": _make_fixed_type_rule(VOID, "tensor"),
    "memory.view": infer_view_type,
    "null_value": _make_fixed_type_rule(OBJECT_TYPE),
    "print": infer_print_type,
    "shape_of": infer_shape_of_type,
    "shape_to_tensor": infer_shape_to_tensor_type,
    "size": infer_size_type,
    "tensor_to_shape": infer_tensor_to_shape_type,
    "vm.alloc_storage": _make_fixed_type_rule(OBJECT_TYPE, "shape", "runtime_device_index", "dtype", "storage_scope"),
    "vm.alloc_tensor": infer_vm_alloc_tensor_type,
    "vm.call_tir_dyn": _make_fixed_type_rule(VOID, "func", "args"),
    "vm.kill_object": _make_fixed_type_rule(VOID, "obj"),
}
