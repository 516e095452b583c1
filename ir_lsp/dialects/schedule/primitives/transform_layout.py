"""`transform_layout`: apply an index map to the shape and the accesses of a buffer."""

from dataclasses import replace

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.counterexample import can_be_false
from ir_lsp.arith.dtypes import parse_dtype
from ir_lsp.arith.expr import Expr, Var, walk_expr
from ir_lsp.arith.iter_map.expr import IterMapLevel
from ir_lsp.arith.ops import get_const_int, logical_not, make_const, make_range_from_extent, to_expr
from ir_lsp.arith.printer import format_expr, format_expr_tuple
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.diagnostics.formatting import format_count, format_list
from ir_lsp.diagnostics.text import Text
from ir_lsp.dialects.schedule.analysis.scopes import find_allocating_block, require_scope
from ir_lsp.dialects.schedule.error import LocationOfInterest, ScheduleError
from ir_lsp.dialects.schedule.index_map import IndexMap, Inverse
from ir_lsp.dialects.schedule.primitives.layout_arguments import (
    BufferSelector,
    convert_to_index_map,
    resolve_buffer_selector,
)
from ir_lsp.dialects.schedule.primitives.layout_padding import PaddingPlanner
from ir_lsp.dialects.schedule.rewriting.ranges import Indices
from ir_lsp.dialects.schedule.rewriting.relayout import AccessContext, rewrite_accesses, update_buffer_declarations
from ir_lsp.dialects.schedule.state import ScheduleState
from ir_lsp.dialects.schedule.step import Step
from ir_lsp.evaluate.functions import Function
from ir_lsp.ir.tir import Block, Buffer, Load


def transform_layout(
    step: Step,
    block: Block,
    buffer: BufferSelector,
    index_map: Function | IndexMap,
    pad_value: object = None,
    assume_injective_transform: bool = False,
) -> None:
    state = step.state
    old = resolve_buffer_selector(state, block, buffer).buffer
    shape = old.shape or ()
    forward = convert_to_index_map(step, block, index_map, len(shape), "index_map")
    _require_rank(old, forward)
    if old in state.function.parameters:
        _require_uniform_index_dtype(old)
    _require_not_matched_buffer(state, block, old)
    pad_map = None if pad_value is None else _convert_pad_value(step, block, old, pad_value, len(forward.outputs))
    owner = find_allocating_block(state, block, old)
    scope = owner or _require_root_scope(state, block, old)
    if assume_injective_transform and pad_map:
        raise _make_pad_value_error(
            "pad_value needs the inverse of the map, which assume_injective_transform=True skips"
        )
    inverse = None if assume_injective_transform else forward.compute_inverse(shape, IterMapLevel.NO_CHECK, step.span)
    new = replace(old, shape=tuple(forward.map_shape(shape)))
    padded = scope
    if inverse and _has_padding(inverse, new, pad_map is not None):
        if pad_map is None:
            raise _make_missing_pad_value_error(old, new, forward)
        padded = PaddingPlanner(step, old, new, inverse, pad_map).apply_padding(scope)

    def rewrite_access(accessed: Buffer, indices: Indices, context: AccessContext) -> tuple[Buffer, Indices]:
        return (
            (new, context.simplify_indices(tuple(forward.map_indices(indices))))
            if accessed is old
            else (accessed, indices)
        )

    step.replace(
        scope, rewrite_accesses(padded, rewrite_access, lambda inner: update_buffer_declarations(inner, old, new))
    )
    if owner is None:
        step.state = step.state.with_parameters(
            tuple(new if parameter is old else parameter for parameter in state.function.parameters)
        )


def _require_rank(buffer: Buffer, index_map: IndexMap) -> None:
    rank = len(buffer.shape or ())
    if len(index_map.inputs) != rank:
        raise ScheduleError(
            rules.SCHEDULE_MAP_ARITY,
            t"the map takes {format_count(len(index_map.inputs), 'index', 'indices')}, "
            t"but {buffer} has {format_count(rank, 'axis', 'axes')}",
            LocationOfInterest(buffer, f"has shape {format_expr_tuple(buffer.shape or ())} at this step"),
            help="give the map one parameter for each axis of the buffer",
            argument="index_map",
        )


def _require_uniform_index_dtype(buffer: Buffer) -> None:
    dtypes = list(dict.fromkeys(size.dtype for size in buffer.shape or () if size.dtype))
    if len(dtypes) > 1:
        raise ScheduleError(
            rules.SCHEDULE_LAYOUT_TYPES,
            t"cannot change the layout of {buffer}: its shape mixes {format_list(dtypes)}",
            LocationOfInterest(buffer, "must have dimensions of one type"),
            help="a Python integer is int32: write it as T.int64(...) beside an int64 dimension",
            argument="buffer",
        )


def _require_not_matched_buffer(state: ScheduleState, block: Block, buffer: Buffer) -> None:
    for ancestor in (block, *state.iter_ancestors(block)):
        if isinstance(ancestor, Block) and (source := dict(ancestor.matches).get(buffer)):
            raise ScheduleError(
                rules.SCHEDULE_LAYOUT_VIEW,
                t"cannot change the layout of {buffer}: it is a view of part of {source.buffer.name}",
                LocationOfInterest(buffer, "is made by T.match_buffer"),
                LocationOfInterest(ancestor, "matches it"),
                help=f"change the layout of {source.buffer.name} itself",
                argument="buffer",
            )


def _require_root_scope(state: ScheduleState, block: Block, buffer: Buffer) -> Block:
    """Return the scope of `block`. It must be the root, or TVM cannot find the function that owns `buffer`."""
    scope = require_scope(state, block)
    if state.get_parent(scope) is not None:
        raise ScheduleError(
            rules.SCHEDULE_LAYOUT_SCOPE,
            t"cannot change the layout of {buffer} through {block}: it lies inside {scope}, "
            t"and no block allocates the buffer",
            LocationOfInterest(block, "is not directly in the function's root block"),
            LocationOfInterest(scope, "is around it"),
            LocationOfInterest(buffer, "belongs to the whole function"),
            help="name the buffer through the outermost block that uses it",
            argument="block",
        )
    return scope


def _make_pad_value_error(
    summary: Text, *locations: LocationOfInterest, help: str = "", replacement: str = ""
) -> ScheduleError:
    return ScheduleError(
        rules.SCHEDULE_PAD_VALUE, summary, *locations, help=help, argument="pad_value", replacement=replacement
    )


def _convert_pad_value(step: Step, block: Block, buffer: Buffer, pad_value: object, rank: int) -> IndexMap:
    """Return `pad_value` as a map from `rank` transformed indices to a value of the dtype of `buffer`."""
    dtype = parse_dtype(buffer.dtype)
    if dtype is None or isinstance(pad_value, bool):
        raise UnknownResultError
    if isinstance(pad_value, Function | IndexMap):
        pad_map = convert_to_index_map(step, block, pad_value, rank, "pad_value")
    elif isinstance(pad_value, int | float | Expr):
        is_converted = (
            isinstance(pad_value, int) if dtype.is_integer else isinstance(pad_value, float) and dtype.is_float
        )
        value = (
            make_const(pad_value, buffer.dtype)
            if is_converted and not isinstance(pad_value, Expr)
            else to_expr(pad_value)
        )
        pad_map = IndexMap([Var("index", None) for _ in range(rank)], [value])
    else:
        raise UnknownResultError
    if len(pad_map.outputs) != 1:
        raise _make_pad_value_error(f"pad_value must give one value, but gives {len(pad_map.outputs)}")
    (value,) = pad_map.outputs
    if value.dtype is None:
        raise UnknownResultError
    if value.dtype != buffer.dtype:
        replacement = repr(float(pad_value)) if isinstance(pad_value, int) and dtype.is_float else ""
        raise _make_pad_value_error(
            t"the pad value {format_expr(value)} is {value.dtype}, but {buffer} holds {buffer.dtype}",
            LocationOfInterest(buffer, f"holds {buffer.dtype}"),
            help=f"write {replacement}" if replacement else f"write it as T.{buffer.dtype}(...)",
            replacement=replacement,
        )
    if foreign_load := next(
        (node for node in walk_expr(value) if isinstance(node, Load) and node.buffer is not buffer), None
    ):
        raise _make_pad_value_error(
            f"the pad value may load only from {buffer.name}, but loads {format_expr(foreign_load)}"
        )
    return pad_map


def _has_padding(inverse: Inverse, new: Buffer, has_pad_value: bool) -> bool:
    if get_const_int(inverse.padding) == 0:
        return False
    domains = dict(zip(inverse.map.inputs, map(make_range_from_extent, new.shape or ()), strict=True))
    if can_be_false(logical_not(inverse.padding), domains):
        return True
    is_static = all(get_const_int(size) is not None for size in new.shape or ())
    if has_pad_value and not (is_static and Analyzer(domains).evaluate_condition(inverse.padding) is False):
        raise UnknownResultError  # TVM adds a fill block unless it can prove that there is no padding
    return False


def _make_missing_pad_value_error(old: Buffer, new: Buffer, index_map: IndexMap) -> ScheduleError:
    return ScheduleError(
        rules.SCHEDULE_LAYOUT_PADDING,
        t"the map {index_map.describe_for_hover()} takes {old} from shape {format_expr_tuple(old.shape or ())} "
        t"to {format_expr_tuple(new.shape or ())}, which has room for more elements, and there is no pad_value",
        LocationOfInterest(old, f"has shape {format_expr_tuple(old.shape or ())}"),
        help="pass pad_value, or use factors that divide the shape",
        argument="index_map",
    )
