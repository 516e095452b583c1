"""Buffer declarations: `T.Buffer`, `T.match_buffer`, `T.decl_buffer` and allocations."""

from collections.abc import Sequence
from functools import partial

from ir_lsp.arith.analyzer import can_prove_equal
from ir_lsp.arith.dtypes import parse_dtype
from ir_lsp.arith.expr import Expr, IntImm, Opaque, Var, is_known
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, quote_string
from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.diagnostics.formatting import format_count
from ir_lsp.dialects.tir import feature_gates
from ir_lsp.dialects.tir.access import BufferSlice, convert_to_region, make_store
from ir_lsp.dialects.tir.blocks import find_directive_block
from ir_lsp.dialects.tir.builder import (
    AllocatingFrame,
    FunctionFrame,
    PrimFuncBuilder,
    find_builder,
    make_prefix_frame,
    with_builder,
)
from ir_lsp.dialects.tir.dimensions import evaluate_string_dimension
from ir_lsp.dialects.tir.formatting import get_declaration_locations
from ir_lsp.dialects.tir.operands import (
    convert_to_prim_expr,
    get_dtype_argument,
    get_scalar_argument,
    get_sequence_argument,
    get_string_argument,
    is_tvm_value,
    make_argument_error,
    require_integer,
)
from ir_lsp.dialects.tir.variables import UNNAMED, Pointer
from ir_lsp.evaluate import operations
from ir_lsp.evaluate.api import get_api_value
from ir_lsp.evaluate.descriptions import describe_value
from ir_lsp.evaluate.fingerprint import compute_fingerprint
from ir_lsp.evaluate.protocols import UNKNOWN, Builtin, CallContext, Value
from ir_lsp.ir.formatting import format_expr_short
from ir_lsp.ir.tir import Buffer, Declare, Load, MatchBuffer, Region
from ir_lsp.source.span import Span

SCOPED_ALLOCATIONS = {"alloc_shared": "shared", "smem": "shared", "alloc_local": "local"}
SCALAR_ALLOCATIONS = {"local_scalar": "local", "shared_scalar": "shared"}


def _parse_shape(call: CallContext, name: str = "shape") -> tuple[Expr, ...] | None:
    value = call[name]
    is_single = isinstance(value, Expr | int) or (isinstance(value, str) and call.path == "T.Buffer")
    sizes = [value] if is_single else get_sequence_argument(call, name, "a tuple of sizes")
    if sizes is None:
        return None
    return tuple(
        [
            size if isinstance(size, Expr) and size.dtype == "int64" else _parse_dimension(call, name, axis, size)
            for axis, size in enumerate(sizes)
        ]
    )


def _parse_dimension(call: CallContext, name: str, axis: int, value: Value) -> Expr:
    ev, span = call.ev, call.get_argument_span(name, axis)
    if isinstance(value, str) and call.path == "T.Buffer" and ev.release.may_support(feature_gates.STRING_DIMENSIONS):
        value = evaluate_string_dimension(ev, value, span)
    size = convert_to_prim_expr(ev, value, span, "a size")
    if _has_default_layout(call):
        require_integer(ev, size, span, "a size", rules.TIR_ARGUMENT)
    return size


def _has_default_layout(call: CallContext) -> bool:
    """Whether TVM computes a layout for the buffer, which requires integer sizes. It does without `s_tir=True`."""
    builder = find_builder(call.ev)
    has_layouts = builder is not None and builder.options.get("s_tir") is False
    return (
        has_layouts and call.ev.release.supports(feature_gates.TIRX_PARSER) and call.get_argument("layout") == "default"
    )


def _parse_strides(call: CallContext, index_dtype: str | None) -> tuple[Expr, ...]:
    if call.get_argument("strides") is None:
        return ()
    strides = get_sequence_argument(call, "strides", "a tuple")
    if strides is None:
        return (Opaque("strides", None, call.get_argument_span("strides")),)
    spans = [call.get_argument_span("strides", axis) for axis in range(len(strides))]
    return tuple(
        Var(stride, index_dtype, span)
        if isinstance(stride, str)
        else convert_to_prim_expr(call.ev, stride, span, "a stride")
        for stride, span in zip(strides, spans, strict=True)
    )


def _resolve_data_pointer(call: CallContext, scope: str | None) -> tuple[Var, str | None]:
    """Return the data pointer and the storage scope of a new buffer. `scope` applies if `call` has no `data`."""
    data = call.get_argument("data")
    if data is None:
        return Pointer(call.span, scope), scope
    if isinstance(data, Var) and data.dtype == "handle":
        return data, data.scope if isinstance(data, Pointer) else None
    if is_tvm_value(data) and not (isinstance(data, Expr) and data.dtype in ("handle", None)):
        raise make_argument_error(call, "data", "a pointer, such as A.data")
    call.ev.heap.escape_values(data)
    return Opaque(call.get_argument_span("data").text, "handle", call.get_argument_span("data")), None


def _create_buffer(
    call: CallContext, shape: tuple[Expr, ...] | None, dtype: str | None, default_scope: str = "global"
) -> Buffer:
    scope = get_string_argument(call, "scope") if "scope" in call.arguments else default_scope
    data, scope = _resolve_data_pointer(call, "global" if scope == "" else scope)
    buffer = Buffer(UNNAMED, shape, dtype, data, call.span, scope)
    if call.get_argument("data") is None and isinstance(data, Pointer):
        data.owner = buffer
    if len(call.arguments) > 2 or call.keywords:
        _set_buffer_layout(call, buffer)
    return buffer


def _set_buffer_layout(call: CallContext, buffer: Buffer) -> None:
    index_dtype = buffer.shape[0].dtype if buffer.shape else "int32"
    buffer.strides = _parse_strides(call, index_dtype if call.path == "T.match_buffer" else "int32")
    for name in ("align", "offset_factor"):
        value = call.get_argument(name, 0)
        if isinstance(value, float | str | tuple | Buffer | Var):
            raise make_argument_error(call, name, "a Python integer")
    factor = call.get_argument("offset_factor", 0)
    if call.get_argument("elem_offset") is not None:
        buffer.elem_offset = get_scalar_argument(call, "elem_offset")
    elif call.get_argument("byte_offset") is not None or not isinstance(factor, int):
        buffer.elem_offset = Opaque("elem_offset", None, call.span)
    elif factor:
        buffer.elem_offset = Var("elem_offset", index_dtype, call.get_argument_span("offset_factor"))


def _parse_buffer_declaration(call: CallContext, default_scope: str = "global") -> Buffer:
    return _create_buffer(call, _parse_shape(call), get_dtype_argument(call), default_scope)


def _evaluate_buffer_type(call: CallContext) -> Value:
    if call.ev.script is not None:
        return _parse_buffer_declaration(call)
    buffer = _parse_buffer_declaration(call)
    buffer.name = "buffer"
    return call.ev.cache.intern_value(call.span, compute_fingerprint(call.arguments), lambda: buffer)


def _evaluate_subscripted_buffer_type(call: CallContext) -> Value:
    """Evaluate the deprecated `T.Buffer[shape, dtype]`."""
    key, symbol = call.args[0], call.ev.api.find_symbol("T.Buffer")
    if symbol is None or (isinstance(key, tuple) and len(key) > 1 and not is_tvm_value(key[1])):
        return UNKNOWN
    has_dtype = isinstance(key, tuple) and (len(key) < 2 or isinstance(key[1], str))
    return operations.call_value(
        call.ev, get_api_value(symbol), key if isinstance(key, tuple) and has_dtype else [key], call.span
    )


def _match_buffer(call: CallContext, builder: PrimFuncBuilder) -> Value:
    source = call["param"]
    if isinstance(source, BufferSlice | Load):
        return _match_region(
            call, builder, convert_to_region(call.ev, source, call.get_argument_span("param"), "the source")
        )
    if is_tvm_value(source) and not isinstance(source, Var | Buffer):
        raise make_argument_error(call, "param", "a handle or a region of a buffer")
    if call["shape"] is None:
        if not is_tvm_value(source):
            raise UnknownResultError
        raise _make_missing_shape_error(call)
    buffer = _parse_buffer_declaration(call)
    if not isinstance(source, Var | Buffer):
        call.ev.heap.escape_values(buffer)
        return buffer
    if source not in builder.function.parameters or (
        isinstance(source, Buffer) and call.ev.release.cannot_support(feature_gates.BUFFERS_ARE_VARIABLES)
    ):
        raise make_argument_error(
            call, "param", "a handle that is a parameter of the function, or a region of a buffer"
        )
    dtype = parse_dtype(source.dtype if isinstance(source, Var) else None)
    if dtype is not None and dtype.bits != 64 and call.ev.release.supports(feature_gates.BUFFERS_ARE_VARIABLES):
        raise make_argument_error(call, "param", "a handle")
    try:
        frame = builder.require_direct_frame(FunctionFrame, call, "the function's body")
        if source in frame.matches:
            frame.displaced_buffers[frame.matches[source]] = call.get_argument_span("param")
        frame.matches[source] = buffer
    except (DiagnosticError, UnknownResultError) as error:
        call.ev.report_failure(error)
        call.ev.heap.escape_values(buffer)
    return buffer


def _make_missing_shape_error(call: CallContext) -> DiagnosticError:
    summary = f"{call.callee_span.text} needs a shape to match {describe_value(call['param'])}"
    return DiagnosticError(
        Diagnostic(rules.TIR_MATCH_BUFFER, call.span, summary, help="only a slice has a shape of its own")
    )


def _match_region(call: CallContext, builder: PrimFuncBuilder, region: Region) -> Buffer:
    if call["shape"] is not None:
        buffer = _parse_buffer_declaration(call)
    elif isinstance(call["param"], BufferSlice):
        buffer = _create_buffer(call, tuple(axis_range.extent for axis_range in region.ranges), region.buffer.dtype)
    else:
        raise _make_missing_shape_error(call)
    block = find_directive_block(call, builder)
    _require_same_scope_and_dtype(call, buffer, region.buffer)
    if buffer.shape is not None:
        _require_same_extents(call, buffer.shape, region)
    block.matches.append(MatchBuffer(buffer, region))
    return buffer


def _require_same_scope_and_dtype(call: CallContext, buffer: Buffer, source: Buffer) -> None:
    for name, match_value, source_value in (
        ("scope", buffer.scope, source.scope),
        ("dtype", buffer.dtype, source.dtype),
    ):
        if match_value and source_value and match_value != source_value:
            verb_phrase = "is given" if name in call.arguments else "has the default"
            expected, actual = quote_string(source_value), quote_string(match_value)
            summary = f"{source.display_name} has {name} {expected}, but its match {verb_phrase} {name} {actual}"
            help_text = f"write {name}={expected}"
            raise DiagnosticError(
                Diagnostic(
                    rules.TIR_MATCH_BUFFER,
                    call.get_argument_span(name),
                    summary,
                    locations=get_declaration_locations(source),
                    help=help_text,
                )
            )


def _require_same_extents(call: CallContext, shape: Sequence[Expr], region: Region) -> None:
    source, extents = region.buffer, [axis_range.extent for axis_range in region.ranges]
    omitted_count = len(extents) - len(shape)
    if omitted_count < 0:
        rank = format_count(len(extents), "dimension")
        summary = f"a region of {source.display_name} has {rank}, but its match has {len(shape)}"
        raise DiagnosticError(
            Diagnostic(
                rules.TIR_MATCH_BUFFER,
                call.get_argument_span("shape"),
                summary,
                locations=get_declaration_locations(source),
            )
        )
    for axis, extent in enumerate(extents):
        size = shape[axis - omitted_count] if axis >= omitted_count else IntImm(1)
        if isinstance(size, Var) or not is_known(size, extent) or can_prove_equal(size, extent):
            continue
        mismatch_text = (
            f"has size {format_expr_short(size)} there"
            if axis >= omitted_count
            else "leaves that dimension out, which needs 1"
        )
        summary = (
            f"the region spans {format_expr_short(extent)} along dimension {axis} of {source.display_name}, "
            f"but its match {mismatch_text}"
        )
        span = (
            call.get_argument_span("shape", axis - omitted_count)
            if axis >= omitted_count
            else call.get_argument_span("param")
        )
        raise DiagnosticError(
            Diagnostic(rules.TIR_MATCH_BUFFER, span, summary, locations=get_declaration_locations(source))
        )


def _allocate_in_block(call: CallContext, builder: PrimFuncBuilder) -> Value:
    buffer = _parse_buffer_declaration(call)
    builder.first_block = builder.first_block or call.span
    builder.has_block_allocation = True
    try:
        if call.ev.release.cannot_support(feature_gates.ALLOWS_NESTED_BLOCK_ALLOCATIONS):
            frame = builder.require_direct_frame(AllocatingFrame, call, "a block or the function's body")
        else:
            frame = builder.find_nearest_frame(AllocatingFrame) or builder.function
    except (DiagnosticError, UnknownResultError) as error:
        call.ev.report_failure(error)
        builder.emit_statement(Declare(call.span, buffer, allocates=True))
        return buffer
    frame.allocations.append(buffer)
    return buffer


def _allocate_scoped_buffer(scope: str, call: CallContext, builder: PrimFuncBuilder) -> Value:
    if call.ev.release.cannot_support(feature_gates.ALLOCATION_IS_STATEMENT):
        return _allocate_in_block(call, builder)
    buffer = _parse_buffer_declaration(call, scope)
    builder.emit_statement(Declare(call.span, buffer, allocates=True))
    return buffer


def allocate_buffer(
    builder: PrimFuncBuilder, shape: tuple[Expr, ...], dtype: str | None, scope: str | None, span: Span
) -> Buffer:
    buffer = Buffer(UNNAMED, shape, dtype, Pointer(span, scope), span, scope)
    builder.emit_statement(Declare(span, buffer, allocates=True))
    return buffer


class MutableScalar(Load):
    """A mutable local variable, represented as a load from a buffer of one element."""

    __slots__ = ()


def allocate_scalar(
    builder: PrimFuncBuilder, dtype: str | None, span: Span, scope: str | None = "local"
) -> MutableScalar:
    return MutableScalar(allocate_buffer(builder, (IntImm(1),), dtype, scope, span), (IntImm(0),), dtype, span)


def _allocate_scoped_scalar(scope: str | None, call: CallContext, builder: PrimFuncBuilder) -> Value:
    return allocate_scalar(builder, get_dtype_argument(call), call.span, scope or get_string_argument(call, "scope"))


def _allocate_memory(call: CallContext, builder: PrimFuncBuilder) -> Value:
    """Evaluate the legacy `T.allocate`, whose frame binds a data pointer."""
    get_sequence_argument(call, "extents", "a list of sizes")
    buffer = _create_buffer(call, _parse_shape(call, "extents"), get_dtype_argument(call))
    return make_prefix_frame(Declare(call.span, buffer, allocates=True), call.span, "allocation", buffer.data)


def _allocate_constant(call: CallContext, builder: PrimFuncBuilder) -> Value:
    """Evaluate `T.allocate_const`. The memory is initialized, so it is declared rather than allocated."""
    pointer = Pointer(call.span, "global")
    buffer = pointer.owner = Buffer(
        UNNAMED, _parse_shape(call, "extents"), get_dtype_argument(call), pointer, call.span
    )
    builder.escaped.add(pointer)
    return make_prefix_frame(Declare(call.span, buffer, allocates=False), call.span, "allocation", pointer)


def _declare_buffer(call: CallContext, builder: PrimFuncBuilder) -> Value:
    buffer = _parse_buffer_declaration(call)
    frame = make_prefix_frame(Declare(call.span, buffer, call["data"] is None), call.span, "declaration", buffer)
    return frame if call.ev.release.cannot_support(feature_gates.TIRX_PARSER) else builder.open_frame(frame)


def _emit_buffer_store(call: CallContext, builder: PrimFuncBuilder) -> None:
    if call.get_argument("predicate") is not None:
        raise UnknownResultError
    if is_tvm_value(call["buffer"]) and not isinstance(call["buffer"], Buffer):
        raise make_argument_error(call, "buffer", "a buffer")
    buffer = call.require_argument("buffer", Buffer)
    builder.emit_statement(
        make_store(call.ev, buffer, call["indices"], call["value"], call.span, call.get_argument_span("value"))
    )


BUILTINS: dict[str, Builtin] = {
    **dict.fromkeys(("T.Buffer", "T.buffer", "T.buffer_decl"), _evaluate_buffer_type),
    "T.Buffer[]": _evaluate_subscripted_buffer_type,
    "T.match_buffer": with_builder(_match_buffer),
    "T.alloc_buffer": with_builder(partial(_allocate_scoped_buffer, "global")),
    **{
        f"T.{name}": with_builder(partial(_allocate_scoped_buffer, scope)) for name, scope in SCOPED_ALLOCATIONS.items()
    },
    **{
        f"T.{name}": with_builder(partial(_allocate_scoped_scalar, scope)) for name, scope in SCALAR_ALLOCATIONS.items()
    },
    "T.alloc_scalar": with_builder(partial(_allocate_scoped_scalar, None)),
    "T.sblock_alloc_buffer": with_builder(_allocate_in_block),
    "T.allocate": with_builder(_allocate_memory),
    "T.allocate_const": with_builder(_allocate_constant),
    "T.decl_buffer": with_builder(_declare_buffer),
    "T.buffer_store": with_builder(_emit_buffer_store),
}
