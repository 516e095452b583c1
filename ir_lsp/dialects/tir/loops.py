"""Loop constructors: `T.serial`, `T.grid`, `T.thread_binding` and the other loop kinds."""

from collections.abc import Sequence
from functools import partial

from ir_lsp.arith import ops
from ir_lsp.arith.analyzer import simplify_expr
from ir_lsp.arith.dtypes import parse_dtype
from ir_lsp.arith.expr import Expr, IntImm, Range
from ir_lsp.arith.ops import make_range_from_extent
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.diagnostics.errors import DiagnosticError
from ir_lsp.dialects.tir import feature_gates
from ir_lsp.dialects.tir.builder import Frame, PrimFuncBuilder, with_builder
from ir_lsp.dialects.tir.formatting import get_declaration_locations
from ir_lsp.dialects.tir.operands import (
    build_or_report,
    convert_to_numeric_expr,
    get_annotations_argument,
    get_dtype_argument,
    get_string_argument,
    is_tvm_value,
)
from ir_lsp.dialects.tir.variables import LoopVariable
from ir_lsp.evaluate.descriptions import describe_value
from ir_lsp.evaluate.protocols import Builtin, CallContext, Value
from ir_lsp.ir.annotations import AnnotationDict
from ir_lsp.ir.formatting import format_expr_short
from ir_lsp.ir.tir import Body, For, LoopKind
from ir_lsp.source.span import Span


class LoopFrame(Frame):
    """One loop, or the nest of a `T.grid`."""

    noun = "a loop"
    statement_kind = "loop"

    def __init__(self, origin: Span, loops: Sequence[For]) -> None:
        super().__init__(origin)
        self.loops = loops  # outermost first, each without its body

    def enter_frame(self, builder: PrimFuncBuilder) -> Value:
        return self.loops[0].var if len(self.loops) == 1 else tuple([loop.var for loop in self.loops])

    def exit_frame(self, body: Body) -> Body:
        for loop in reversed(self.loops):
            loop.body, body = body, (loop,)
        return body


def _create_loop(span: Span, domain: Range, dtype: str | None, kind: LoopKind, thread: str | None = None) -> For:
    role = f"loop bound to {thread}" if thread else f"{kind.value} loop"
    return For(span, LoopVariable(dtype, span, domain, role), domain, (), kind, thread)


def _convert_loop_bound(call: CallContext, value: Value, argument: str | int, casts_bounds: bool = False) -> Expr:
    if isinstance(value, Expr) and value.dtype in ops.INDEX_TYPES:
        return value
    span = call.get_argument_span(argument)
    bound = convert_to_numeric_expr(call.ev, value, span, "the bound of a loop")
    dtype = parse_dtype(bound.dtype)
    if dtype is None or (dtype.is_integer and not dtype.is_vector):
        return bound
    if (casts_bounds or dtype.kind == "bool") and not dtype.is_vector:
        return build_or_report(span, lambda: ops.cast(f"int{max(dtype.bits, 32)}", bound))
    summary = f"the bound of a loop must be an integer, but is {describe_value(bound)}"
    raise DiagnosticError(Diagnostic(rules.TIR_LOOP, span, summary, locations=get_declaration_locations(bound)))


def _parse_loop_domain(call: CallContext, stop_value: Value, casts_bounds: bool) -> Range:
    if stop_value is None:
        zero_has_extent_dtype = isinstance(call["start"], Expr) and call.callee_span.text != "range"
        stop = _convert_loop_bound(call, call["start"], "start", casts_bounds and not zero_has_extent_dtype)
        return make_range_from_extent(stop)
    start, stop = (
        _convert_loop_bound(call, call["start"], "start", casts_bounds),
        _convert_loop_bound(call, stop_value, "stop", casts_bounds),
    )
    first, last = build_or_report(call.span, lambda: ops.match_types(start, stop), start, stop)
    if not casts_bounds and first is not start and not isinstance(start, IntImm):
        summary = (
            f"the loop starts at {format_expr_short(start)}, which is {start.dtype}, but its end makes it {first.dtype}"
        )
        raise DiagnosticError(
            Diagnostic(
                rules.TIR_LOOP,
                call.get_argument_span("start"),
                summary,
                locations=get_declaration_locations(start, stop),
                help="cast the start",
            )
        )
    extent = last if ops.get_const_int(first) == 0 else simplify_expr(ops.sub(last, first))
    return Range(first, extent)


def _create_loop_frame(kind: LoopKind, call: CallContext, builder: PrimFuncBuilder) -> Value:
    stop, thread = call["stop"], None
    if kind is LoopKind.THREAD_BINDING:
        stop, thread = _parse_thread_binding(call)
        builder.is_complete &= thread is not None
    casts_bounds = kind is not LoopKind.THREAD_BINDING and call.ev.release.may_support(feature_gates.CASTS_LOOP_BOUNDS)
    domain = _cast_domain(call, _parse_loop_domain(call, stop, casts_bounds))
    loop = _create_loop(call.span, domain, domain.extent.dtype, kind, thread)
    if call.get_argument("step") is not None:
        step = _convert_loop_bound(call, call["step"], "step", casts_bounds)
        loop.step = None if ops.get_const_int(step) == 1 else step
    if call.get_argument("annotations") is not None or call.get_argument("unroll") is not None:
        _annotate_loop(call, builder, loop)
    return LoopFrame(call.span, [loop])


def _cast_domain(call: CallContext, domain: Range) -> Range:
    if call.get_argument("dtype") is None:
        return domain
    dtype = get_dtype_argument(call)
    return build_or_report(call.span, lambda: Range(ops.cast(dtype, domain.min), ops.cast(dtype, domain.extent)))


def _parse_thread_binding(call: CallContext) -> tuple[Value, str | None]:
    """Return the `stop` value and the thread tag of `T.thread_binding`. The tag may be passed as `stop`."""
    if call["thread"] is not None:
        return call["stop"], get_string_argument(call, "thread")
    if isinstance(call["stop"], str):
        return None, call.require_argument("stop", str)
    if not is_tvm_value(call["stop"]):
        return None, None
    raise DiagnosticError(
        Diagnostic(
            rules.TIR_LOOP, call.span, f"{call.callee_span.text} needs a thread", help='add thread="threadIdx.x"'
        )
    )


def _annotate_loop(call: CallContext, builder: PrimFuncBuilder, loop: For) -> None:
    annotations = (
        AnnotationDict[Value]() if call["annotations"] is None else get_annotations_argument(call, "annotations")
    )
    if annotations is None:
        builder.is_complete = False
        return
    unroll = call.get_argument("unroll")
    if unroll is not None:
        annotations.add_entry(
            "disable_unroll" if unroll is False else "pragma_unroll", unroll or True, call.get_argument_span("unroll")
        )
    loop.annotations = annotations


def _create_grid_frame(call: CallContext, builder: PrimFuncBuilder) -> Value:
    if not call.args:
        raise DiagnosticError(
            Diagnostic(rules.TIR_LOOP, call.span, f"{call.callee_span.text} needs at least one extent")
        )
    loops = []
    for index, value in enumerate(call.args):
        if isinstance(value, tuple) and len(value) == 2 and call.ev.release.may_support(feature_gates.TIRX_PARSER):
            domain = Range(_convert_loop_bound(call, value[0], index), _convert_loop_bound(call, value[1], index))
        else:
            extent = _convert_loop_bound(call, value, index)
            domain = make_range_from_extent(extent)
        domain = _cast_domain(call, domain)
        loops.append(_create_loop(call.span, domain, domain.extent.dtype, LoopKind.SERIAL))
    return LoopFrame(call.span, loops)


BUILTINS: dict[str, Builtin] = {
    **{f"T.{kind.value}": with_builder(partial(_create_loop_frame, kind)) for kind in LoopKind},
    "T.grid": with_builder(_create_grid_frame),
}
