"""Buffer subscripts: loads, stores and regions."""

from collections.abc import Sequence

from ir_lsp.arith import ops
from ir_lsp.arith.analyzer import simplify_expr
from ir_lsp.arith.dtypes import make_vector_dtype, parse_dtype
from ir_lsp.arith.expr import Binary, Call, Expr, HostSymbol, IntImm, Opaque, Range, Var, is_known, walk_expr
from ir_lsp.arith.ops import make_range_from_extent
from ir_lsp.arith.printer import format_expr_tuple
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.diagnostics.formatting import format_count
from ir_lsp.dialects.tir import feature_gates
from ir_lsp.dialects.tir.formatting import describe_buffer, get_declaration_locations
from ir_lsp.dialects.tir.operands import (
    ExprConvertible,
    build_or_report,
    convert_to_numeric_expr,
    convert_to_prim_expr,
    is_tvm_value,
    require_integer,
)
from ir_lsp.dialects.tir.operators import evaluate_binary_op, evaluate_unary_op
from ir_lsp.evaluate.descriptions import describe_value
from ir_lsp.evaluate.protocols import UNKNOWN, UNSUPPORTED, Evaluator, Value
from ir_lsp.ir.formatting import format_expr_short
from ir_lsp.ir.tir import Buffer, Load, Region, Store
from ir_lsp.source.span import Span


class BufferSlice(ExprConvertible):
    """A subscript with a slice, `A[i, 0:4]`, or from TVM 0.25 on with fewer indices than dimensions."""

    noun = "a region of a buffer"

    def __init__(self, region: Region, span: Span, index_count: int) -> None:
        self.region, self.span, self._index_count = region, span, index_count

    def convert_to_expr(self, ev: Evaluator, role: str) -> Expr:
        buffer, span = self.region.buffer, self.span
        *leading, last = self.region.ranges
        is_vector = all(ops.get_const_int(axis_range.extent) in (1, None) for axis_range in leading)
        if self._index_count <= len(leading) and (
            ev.release.supports(feature_gates.SLICES_ARE_REGIONS) or not is_vector or type(last.extent) is Var
        ):
            raise _make_index_count_error(buffer, self._index_count, span)
        if ev.release.supports(feature_gates.SLICES_ARE_REGIONS):
            summary = f"{role} must be a number, but {span.text} is a region"
            help_text = "to read a vector, index with T.Ramp(start, 1, lanes)"
            raise DiagnosticError(
                Diagnostic(
                    rules.TIR_NOT_SCALAR, span, summary, locations=get_declaration_locations(buffer), help=help_text
                )
            )
        indices = [_make_vector_index(axis_range.min, 1, axis_range.extent, span) for axis_range in self.region.ranges]
        return make_load(buffer, _convert_indices(ev, buffer, indices, span), span)

    def apply_binary_op(self, ev: Evaluator, op: str, other: Value, span: Span, reflected: bool) -> Value | UNSUPPORTED:
        return (
            evaluate_binary_op(ev, op, other, self, span)
            if reflected
            else evaluate_binary_op(ev, op, self, other, span)
        )

    def get_item(self, ev: Evaluator, index: Value, span: Span) -> Value:
        """Subscripting a region returns a region, so `A[i][j]` is not a load."""
        self.mark_escaped(ev)
        return self if ev.release.supports(feature_gates.SLICES_ARE_REGIONS) else UNKNOWN

    def apply_unary_op(self, ev: Evaluator, op: str, span: Span) -> Value:
        return evaluate_unary_op(ev, op, self, span)

    def mark_escaped(self, ev: Evaluator) -> None:
        ev.heap.escape_values(self.region.buffer, *self.region.ranges)

    def describe_for_hover(self) -> str:
        extents = format_expr_tuple(axis_range.extent for axis_range in self.region.ranges)
        return f"region of shape {extents} in {self.region.buffer.display_name}: {describe_buffer(self.region.buffer)}"


def evaluate_subscript(ev: Evaluator, buffer: Buffer, index: Value, span: Span) -> Value:
    items = _unpack_index(buffer, index, span)
    has_slice = slice in map(type, items)
    rank = len(items if buffer.shape is None else buffer.shape)
    if len(items) > rank or (len(items) < rank and ev.release.cannot_support(feature_gates.PARTIAL_INDEXING)):
        raise _make_index_count_error(buffer, len(items), span)
    if not has_slice and len(items) == rank:
        return make_load(buffer, _convert_indices(ev, buffer, items, span), span)
    has_step = any(item.step is not None for item in items if isinstance(item, slice))
    if not has_step or len(items) < rank or ev.release.supports(feature_gates.SLICES_ARE_REGIONS):
        padded_items = [*items, *[slice(None)] * (rank - len(items))]
        ranges = tuple(_convert_range(ev, buffer, axis, item, span) for axis, item in enumerate(padded_items))
        return BufferSlice(Region(buffer, ranges, span), span, len(items))
    return make_load(buffer, _convert_indices(ev, buffer, items, span), span)


def _unpack_index(buffer: Buffer, index: Value, span: Span) -> Sequence[Value]:
    if isinstance(index, tuple | list):
        return index
    if buffer.shape is None or len(buffer.shape) == 1 or is_tvm_value(index):
        return (index,)
    return [Opaque(span.text, None, span) for _ in buffer.shape]  # the unknown index may be a tuple


def _convert_indices(ev: Evaluator, buffer: Buffer, items: Sequence[Value], span: Span) -> tuple[Expr, ...]:
    return tuple(
        [
            item
            if isinstance(item, Expr) and item.dtype in ops.INDEX_TYPES
            else _convert_index(ev, buffer, items, axis, span)
            for axis, item in enumerate(items)
        ]
    )


def _convert_index(ev: Evaluator, buffer: Buffer, items: Sequence[Value], axis: int, span: Span) -> Expr:
    item = items[axis]
    if isinstance(item, slice):
        start, extent = _convert_range(ev, buffer, axis, item, span)
        step = 1 if item.step is None else convert_to_numeric_expr(ev, item.step, span, "a step")
        index = _make_vector_index(
            start, step, build_or_report(span, lambda: simplify_expr(ops.ceildiv(extent, step))), span
        )
    else:
        index = convert_to_prim_expr(ev, item, span, f"an index of {buffer.display_name}")
    dtype = parse_dtype(index.dtype)
    if dtype is not None and dtype.is_vector and axis < len(items) - 1:
        summary = f"only the last index of {buffer.display_name} may be a vector, but index {axis} is {index.dtype}"
        raise DiagnosticError(Diagnostic(rules.TIR_LANES, span, summary, locations=get_declaration_locations(buffer)))
    return index


def _convert_range(ev: Evaluator, buffer: Buffer, axis: int, item: Value, span: Span) -> Range:
    role = f"an index of {buffer.display_name}"
    if not isinstance(item, slice):
        index = convert_to_prim_expr(ev, item, span, role)
        return Range(index, IntImm(1, index.dtype))
    size = Opaque("?", None, span) if buffer.shape is None else buffer.shape[axis]
    stop = size if item.stop is None else convert_to_numeric_expr(ev, item.stop, span, role)
    if item.start is None:
        return make_range_from_extent(stop)
    start = convert_to_numeric_expr(ev, item.start, span, role)
    extent = build_or_report(span, lambda: ops.sub(stop, start))
    return Range(start, simplify_expr(extent) if extent.operands else extent)


def _make_vector_index(start: Expr, step: Expr | int, lanes: Expr, span: Span) -> Expr:
    return start if ops.get_const_int(lanes) == 1 else make_ramp(start, ops.to_expr(step), lanes, span)


def make_ramp(base: Expr, stride: Expr, lanes: Expr, span: Span) -> Expr:
    dtype = infer_vector_dtype(base, lanes, span)
    step = build_or_report(span, lambda: ops.cast(base.dtype, stride), stride) if dtype else stride
    return Call("Ramp", (base, step, lanes), dtype, span)


def infer_vector_dtype(element: Expr, lanes: Expr, span: Span) -> str | None:
    """Return the dtype of a vector of `lanes` copies of the scalar `element`, or None if it is unknown."""
    dtype = parse_dtype(element.dtype)
    if dtype is not None and dtype.is_vector:
        raise DiagnosticError(
            Diagnostic(
                rules.TIR_LANES,
                span,
                f"a vector is made of scalars, but {format_expr_short(element)} is {element.dtype}",
            )
        )
    lane_count, is_scalable = ops.get_const_int(lanes), False
    if isinstance(lanes, Binary) and lanes.op == "*":
        for factor, other in ((lanes.a, lanes.b), (lanes.b, lanes.a)):
            if isinstance(other, Call) and other.op == "vscale":
                lane_count, is_scalable = ops.get_const_int(factor), True
    if lane_count is None and (not is_known(lanes) or (isinstance(lanes, Call) and lanes.op in ("vscale", "Cast"))):
        return None
    if lane_count is None or lane_count < 2:
        actual = format_expr_short(lanes)
        summary = f"a vector needs 2 or more lanes, a constant or a multiple of T.vscale(), but this has {actual}"
        raise DiagnosticError(Diagnostic(rules.TIR_LANES, span, summary, locations=get_declaration_locations(lanes)))
    return dtype and make_vector_dtype(dtype.element, lane_count, is_scalable)


def _make_index_count_error(buffer: Buffer, index_count: int, span: Span) -> DiagnosticError:
    rank = len(buffer.shape or ())
    expected, actual = format_count(rank, "dimension"), format_count(index_count, "index", "indices")
    summary = f"{buffer.display_name} has {expected}, but is given {actual}"
    is_chained = span.line.text[span.end :].startswith("[")
    help_text = (
        f"write {buffer.display_name}[()]"
        if rank == 0
        else f"write {buffer.display_name}[i, j], not [i][j]"
        if is_chained
        else ""
    )
    return DiagnosticError(
        Diagnostic(rules.TIR_INDEX_COUNT, span, summary, locations=get_declaration_locations(buffer), help=help_text)
    )


def make_load(buffer: Buffer, indices: tuple[Expr, ...], span: Span) -> Load:
    if not indices or indices[-1].dtype in ("int32", "int64"):
        return Load(buffer, indices, buffer.dtype, span)
    return Load(buffer, indices, _infer_access_dtype(buffer, indices[-1]), span)


def _infer_access_dtype(buffer: Buffer, last_index: Expr) -> str | None:
    element, index = parse_dtype(buffer.dtype), parse_dtype(last_index.dtype)
    if index is None:
        return None if any(map(_may_be_vector, walk_expr(last_index))) else buffer.dtype
    return element and make_vector_dtype(
        element.element, element.lanes * index.lanes, element.scalable or index.scalable
    )


def _may_be_vector(node: Expr) -> bool:
    if isinstance(node, Opaque):
        return not isinstance(node, HostSymbol)
    return (isinstance(node, Call) and node.op in ("Ramp", "Broadcast")) or "x" in (node.dtype or "")


def make_store(ev: Evaluator, buffer: Buffer, index: Value, value: Value, span: Span, value_span: Span) -> Store:
    """Build `buffer[index] = value`. `span` is that of the target. `value` is cast, but never broadcast."""
    items = _unpack_index(buffer, index, span)
    if buffer.shape is not None and len(items) != len(buffer.shape):
        raise _make_index_count_error(buffer, len(items), span)
    if any(isinstance(item, slice) and (item.start is None or item.stop is None) for item in items):
        raise DiagnosticError(
            Diagnostic(
                rules.TIR_INDEX_TYPE, span, f"a store to a slice of {buffer.display_name} needs both a start and a stop"
            )
        )
    indices = _convert_indices(ev, buffer, items, span)
    dtype = make_load(buffer, indices, span).dtype
    if isinstance(value, Expr) and value.dtype == dtype:
        return Store(span, buffer, indices, value)
    role = f"the value stored in {buffer.display_name}"
    stored_value = (convert_to_prim_expr if dtype in ("handle", None) else convert_to_numeric_expr)(
        ev, value, value_span, role
    )
    target_dtype, value_dtype = parse_dtype(dtype), parse_dtype(stored_value.dtype)
    if target_dtype is None or value_dtype is None:
        return Store(span, buffer, indices, stored_value)
    if (target_dtype.lanes, target_dtype.scalable) != (value_dtype.lanes, value_dtype.scalable):
        summary = f"cannot store {stored_value.dtype} in {span.text}, which is {dtype}: their lanes differ"
        help_text = (
            f"repeat the scalar with T.Broadcast(value, {target_dtype.lanes})" if not value_dtype.is_vector else ""
        )
        raise DiagnosticError(
            Diagnostic(
                rules.TIR_LANES, value_span, summary, locations=get_declaration_locations(buffer), help=help_text
            )
        )
    return Store(span, buffer, indices, build_or_report(value_span, lambda: ops.cast(dtype, stored_value), buffer))


def convert_to_region(ev: Evaluator, value: Value, span: Span, role: str) -> Region:
    """Convert an argument of `T.reads`, `T.writes` or `T.match_buffer`. `role` names it in errors."""
    if isinstance(value, BufferSlice):
        region = value.region
    elif isinstance(value, Load):
        ranges = tuple([Range(index, IntImm(1, index.dtype)) for index in value.operands])
        region = Region(value.buffer, ranges, value.origin)
    elif is_tvm_value(value):
        full_index = ", ".join(":" * len(value.shape or ())) or "()" if isinstance(value, Buffer) else ""
        help_text = f"write {span.text}[{full_index}] for the whole buffer" if full_index else ""
        summary = f"{role} must be an element or a slice of a buffer, but is {describe_value(value)}"
        raise DiagnosticError(
            Diagnostic(rules.TIR_REGION, span, summary, locations=get_declaration_locations(value), help=help_text)
        )
    else:
        raise UnknownResultError
    for start, extent in region.ranges:
        if start.dtype not in ops.INDEX_TYPES and ops.get_const_int(extent) == 1:
            is_lenient = isinstance(value, BufferSlice) and not ev.release.supports(
                feature_gates.POINTERS_ARE_NOT_SCALARS
            )
            if start.dtype == "handle" or not is_lenient:
                _require_scalar_index(ev, region.buffer, start, span)
    return region


def _require_scalar_index(ev: Evaluator, buffer: Buffer, index: Expr, span: Span) -> None:
    require_integer(ev, index, span, f"an index of a region of {buffer.display_name}", rules.TIR_INDEX_TYPE)
    dtype = parse_dtype(index.dtype)
    if dtype is not None and dtype.is_vector:
        summary = f"a region of {buffer.display_name} cannot have the vector {format_expr_short(index)} as an index"
        raise DiagnosticError(
            Diagnostic(
                rules.TIR_INDEX_TYPE, span, summary, locations=get_declaration_locations(buffer), help="write a slice"
            )
        )


def make_not_buffer_error(ev: Evaluator, value: Value, span: Span) -> DiagnosticError:
    is_handle = isinstance(value, Expr) and value.dtype == "handle"
    help_text = "declare a buffer over it first, with T.match_buffer or T.decl_buffer" if is_handle else ""
    summary = f"only a buffer can be indexed, but this is {describe_value(value)}"
    return DiagnosticError(
        Diagnostic(rules.TIR_NOT_BUFFER, span, summary, locations=get_declaration_locations(value), help=help_text)
    )
