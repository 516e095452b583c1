"""Blocks and their directives: axes, regions, the predicate, the init statement and attributes."""

from functools import partial

from ir_lsp.arith import ops
from ir_lsp.arith.analyzer import simplify_expr
from ir_lsp.arith.dtypes import parse_dtype
from ir_lsp.arith.expr import Expr, Opaque, Range, Var, is_known
from ir_lsp.arith.ops import make_range_from_extent
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, RelatedLocation, quote_string
from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.diagnostics.formatting import format_count
from ir_lsp.dialects.tir import feature_gates
from ir_lsp.dialects.tir.access import convert_to_region
from ir_lsp.dialects.tir.builder import AllocatingFrame, Frame, PrimFuncBuilder, with_builder
from ir_lsp.dialects.tir.formatting import get_declaration_locations
from ir_lsp.dialects.tir.operands import (
    build_or_report,
    convert_to_condition,
    convert_to_numeric_expr,
    get_annotations_argument,
    get_dtype_argument,
    get_scalar_argument,
    get_sequence_argument,
    get_string_argument,
    is_tvm_value,
    require_integer,
)
from ir_lsp.dialects.tir.variables import IterationVariable, LoopVariable, RemappedAxis
from ir_lsp.evaluate.descriptions import describe_value
from ir_lsp.evaluate.protocols import Builtin, CallContext, Value
from ir_lsp.evaluate.python_values import is_plain
from ir_lsp.ir.formatting import format_expr_short
from ir_lsp.ir.tir import Axis, AxisKind, Block, Body, MatchBuffer, Region
from ir_lsp.source.span import Span

BLOCK_DESCRIPTION = "a block"
REMAP_KINDS = {"S": AxisKind.SPATIAL, "R": AxisKind.REDUCE}


class BlockFrame(AllocatingFrame):
    noun = "a block"
    statement_kind = "block"

    def __init__(self, origin: Span, name: str) -> None:
        super().__init__(origin, name)
        self.axes: list[Axis] = []
        self.matches: list[MatchBuffer] = []
        self.regions: dict[str, tuple[Region, ...]] = {}  # by "reads" and "writes"
        self.predicate: Expr | None = None
        self.init: Body | None = None
        self._directive_spans: dict[str, Span] = {}

    @property
    def location(self) -> RelatedLocation:
        return RelatedLocation(
            self.origin, "Block", quote_string(self.name), "its declarations belong directly under this line"
        )

    def record_directive(self, directive: str, span: Span) -> None:
        """Record `directive` at `span`. Raise `DiagnosticError` if the block already has one."""
        if directive in self._directive_spans:
            first_location = RelatedLocation(self._directive_spans[directive], "Declaration", "", "the first one")
            raise DiagnosticError(
                Diagnostic(
                    rules.TIR_DUPLICATE,
                    span,
                    f"block {quote_string(self.name)} already has a {span.text}",
                    locations=[first_location],
                )
            )
        self._directive_spans[directive] = span

    def exit_frame(self, body: Body) -> Body:
        reads, writes = self.regions.get("reads"), self.regions.get("writes")
        parts = (self.init, self.predicate, tuple(self.allocations), tuple(self.matches), self.annotations)
        return (Block(self.origin, self.name, tuple(self.axes), body, reads, writes, *parts),)


class InitFrame(Frame):
    statement_kind = "init"

    def __init__(self, origin: Span, block: BlockFrame) -> None:
        super().__init__(origin)
        self._block = block

    def exit_frame(self, body: Body) -> Body:
        self._block.init = body
        return ()


def _require_direct_block(call: CallContext, builder: PrimFuncBuilder) -> BlockFrame:
    return builder.require_direct_frame(BlockFrame, call, BLOCK_DESCRIPTION)


def _require_nearest_block(call: CallContext, builder: PrimFuncBuilder) -> BlockFrame:
    return builder.require_nearest_frame(BlockFrame, call, BLOCK_DESCRIPTION)


def find_directive_block(call: CallContext, builder: PrimFuncBuilder) -> BlockFrame:
    """Return the block to which `T.init`, `T.where`, `T.reads`, `T.writes` or `T.match_buffer` applies."""
    is_direct = call.ev.release.supports(feature_gates.REQUIRES_DIRECT_BLOCK_DIRECTIVES)
    return _require_direct_block(call, builder) if is_direct else _require_nearest_block(call, builder)


def _create_block_frame(call: CallContext, builder: PrimFuncBuilder) -> Value:
    if isinstance(call["name"], list):
        raise UnknownResultError
    name = get_string_argument(call, "name")
    is_numbered = builder.macro_depth and call.ev.release.may_support(feature_gates.NUMBERS_MACRO_BLOCKS)
    if name is None or is_numbered or call["no_realize"] is not False:
        builder.is_complete = False
    if is_numbered:
        builder.macro_block = builder.macro_block or call.span
    builder.first_block = builder.first_block or call.span
    return BlockFrame(call.span, call.get_argument_span("name").text if name is None else name)


def _create_init_frame(call: CallContext, builder: PrimFuncBuilder) -> Value:
    block = find_directive_block(call, builder)
    block.record_directive("init", call.callee_span)
    return InitFrame(call.span, block)


def _set_block_predicate(call: CallContext, builder: PrimFuncBuilder) -> None:
    block, value = find_directive_block(call, builder), call["predicate"]
    block.record_directive("where", call.callee_span)
    is_flag = type(value) is int and value in (0, 1)
    block.predicate = (
        ops.to_expr(bool(value)) if is_flag else get_scalar_argument(call, "predicate", convert_to_condition)
    )


def _set_block_regions(access_kind: str, call: CallContext, builder: PrimFuncBuilder) -> None:
    ev, block = call.ev, find_directive_block(call, builder)
    block.record_directive(access_kind, call.callee_span)
    region_list = call.args[0] if len(call.args) == 1 and isinstance(call.args[0], tuple | list) else None
    regions = []
    for index, value in enumerate(call.args if region_list is None else region_list):
        span = call.get_argument_span(index) if region_list is None else call.get_argument_span(0, index)
        try:
            regions.append(convert_to_region(ev, value, span, f"an argument of T.{access_kind}"))
        except (DiagnosticError, UnknownResultError) as error:
            ev.report_failure(error)
    if len(regions) < len(call.args if region_list is None else region_list):
        raise UnknownResultError
    block.regions[access_kind] = tuple(regions)


def _add_block_attributes(call: CallContext, builder: PrimFuncBuilder) -> None:
    release = call.ev.release
    block = _require_nearest_block(call, builder)
    if release.cannot_support(feature_gates.MERGES_BLOCK_ATTRIBUTES):
        block.record_directive("attributes", call.callee_span)
    new_annotations = get_annotations_argument(call, "attrs")
    if new_annotations is None:
        raise UnknownResultError
    for key, value in new_annotations.items():
        old_value = block.annotations.get(key, value)
        if old_value != value and is_plain([old_value, value]) and not isinstance(old_value, dict):
            first_location = RelatedLocation(
                block.annotations.origins[key], "Attribute", quote_string(key), f"set to {old_value!r}"
            )
            raise DiagnosticError(
                Diagnostic(
                    rules.TIR_DUPLICATE,
                    new_annotations.origins[key],
                    f"{quote_string(key)} already has another value",
                    locations=[first_location],
                )
            )
        block.annotations.add_entry(key, value, new_annotations.origins[key])


def _parse_axis_domain(call: CallContext) -> Range:
    ev, value, span = call.ev, call["dom"], call.get_argument_span("dom")
    role = "the extent of an axis"
    if not isinstance(value, tuple | list):
        extent = require_integer(
            ev, convert_to_numeric_expr(ev, value, span, role), span, role, rules.TIR_AXIS, is_signed=True
        )
        return make_range_from_extent(extent)
    if len(value) < 2:
        raise DiagnosticError(
            Diagnostic(
                rules.TIR_AXIS, span, f"the domain of an axis is an extent or (start, stop), but this is {span.text}"
            )
        )
    start, stop = (convert_to_numeric_expr(ev, bound, span, "a bound of an axis") for bound in value[:2])
    extent = simplify_expr(build_or_report(span, lambda: ops.sub(stop, start)))
    return Range(start, require_integer(ev, extent, span, role, rules.TIR_AXIS, is_signed=True))


def _declare_axis(kind: AxisKind, call: CallContext, builder: PrimFuncBuilder) -> Value:
    domain, span = _parse_axis_domain(call), call.get_argument_span("binding")
    binding = get_scalar_argument(call, "binding", convert_to_numeric_expr)
    require_integer(call.ev, binding, span, "the value of an axis", rules.TIR_AXIS, is_signed=True)
    requested_dtype, extent_dtype = parse_dtype(get_dtype_argument(call)), parse_dtype(domain.extent.dtype)
    if requested_dtype and extent_dtype and (requested_dtype.kind != "int" or requested_dtype.bits > extent_dtype.bits):
        extent_text = format_expr_short(domain.extent)
        summary = f"the axis is {requested_dtype.name}, but its extent {extent_text} is {extent_dtype.name}"
        raise DiagnosticError(
            Diagnostic(
                rules.TIR_AXIS,
                call.get_argument_span("dom"),
                summary,
                locations=get_declaration_locations(domain.extent),
            )
        )
    var = IterationVariable(domain.extent.dtype, call.span, domain, f"{kind.value} axis")
    _require_direct_block(call, builder).axes.append(Axis(var, kind, domain, binding, call.span))
    return var


def _remap_axes(call: CallContext, builder: PrimFuncBuilder) -> Value:
    kinds, bindings = (
        get_string_argument(call, "kinds"),
        get_sequence_argument(call, "bindings", "a list of loop variables"),
    )
    if kinds is None or bindings is None:
        raise UnknownResultError
    if len(kinds) != len(bindings):
        axis_count_text = format_count(len(kinds), "axis", "axes")
        summary = (
            f"{quote_string(kinds)} names {axis_count_text}, but the list has {format_count(len(bindings), 'variable')}"
        )
        raise DiagnosticError(
            Diagnostic(
                rules.TIR_REMAP,
                call.get_argument_span("kinds"),
                summary,
                help="give one letter, S or R, for each loop variable",
            )
        )
    for letter in kinds:
        if letter not in REMAP_KINDS:
            summary = f"{quote_string(letter)} is not an axis kind: write S for spatial or R for reduce"
            raise DiagnosticError(Diagnostic(rules.TIR_REMAP, call.get_argument_span("kinds"), summary))
    domains = [_get_loop_domain(call, index, binding) for index, binding in enumerate(bindings)]
    block = _require_direct_block(call, builder)
    axes = []
    for letter, (binding, domain) in zip(kinds, domains, strict=True):
        kind = REMAP_KINDS[letter]
        axes.append(RemappedAxis(binding.dtype, call.span, domain, f"{kind.value} axis"))
        block.axes.append(Axis(axes[-1], kind, domain, binding, call.span))
    return axes[0] if len(axes) == 1 else tuple(axes)


def _get_loop_domain(call: CallContext, index: int, value: Value) -> tuple[Var, Range]:
    if isinstance(value, LoopVariable) and value.domain is not None:
        return value, value.domain
    span = call.get_argument_span("bindings", index)
    if not is_tvm_value(value) or (isinstance(value, Expr) and not is_known(value)):
        unknown = Opaque(span.text, None, span)
        return unknown, Range(Opaque("?", None, span), Opaque("?", None, span))
    summary = f"{call.callee_span.text} takes the variables of enclosing loops, but this is {describe_value(value)}"
    help_text = "bind anything else with T.axis.spatial(extent, value) or T.axis.reduce(extent, value)"
    raise DiagnosticError(
        Diagnostic(rules.TIR_REMAP, span, summary, locations=get_declaration_locations(value), help=help_text)
    )


BUILTINS: dict[str, Builtin] = {
    **dict.fromkeys(("T.block", "T.sblock"), with_builder(_create_block_frame)),
    **dict.fromkeys(("T.block_attr", "T.sblock_attr"), with_builder(_add_block_attributes)),
    **{f"T.axis.{kind.value}": with_builder(partial(_declare_axis, kind)) for kind in AxisKind},
    **{f"T.axis.{letter}": with_builder(partial(_declare_axis, kind)) for letter, kind in REMAP_KINDS.items()},
    **{
        f"T.{access_kind}": with_builder(partial(_set_block_regions, access_kind))
        for access_kind in ("reads", "writes")
    },
    "T.axis.remap": with_builder(_remap_axes),
    "T.init": with_builder(_create_init_frame),
    "T.where": with_builder(_set_block_predicate),
}
