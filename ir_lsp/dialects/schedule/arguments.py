"""Converts the arguments of a call according to the parameter annotations of its primitive.

| Annotation | Accepts |
|---|---|
| `For` | a loop's handle; the primitive receives the current version of the loop |
| `Block` | a block's handle or, except in `Block | For`, its name |
| `Expr` | an integer or a scalar expression; an unknown one is `Opaque` |
| `int`, `float`, `str`, `bool`, `None`, `ComputeLocation` | a value of that type |
| `list[X]`, `tuple[X, Y]` | a list or a tuple of them |
| a class of `AbstractValue`, such as `Function` | an instance, unconverted |
| `object` | any value, unconverted |
| a union | the first alternative that matches |
"""

from collections.abc import Callable, Iterator
from functools import cache
from inspect import Parameter, signature
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

from ir_lsp.arith.expr import Expr, IntImm
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.formatting import format_list
from ir_lsp.dialects.schedule.error import LocationOfInterest, ScheduleError, describe_node
from ir_lsp.dialects.schedule.handles import Handle, HandleTable, UnknownHandle
from ir_lsp.dialects.schedule.primitive_registry import contains_type
from ir_lsp.dialects.schedule.primitives.lookup import require_block_by_name
from ir_lsp.dialects.schedule.state import ChangeKind, Node, ScheduleState
from ir_lsp.evaluate.protocols import CallContext, Unknown, Value, is_invalidated
from ir_lsp.ir.tir import Block, For

_TYPE_DESCRIPTIONS: dict[object, str] = {
    For: "a loop",
    Block: "a block",
    Expr: "an integer",
    int: "an integer",
    float: "a number",
    str: "a string",
    bool: "a bool",
    NoneType: "None",
    list: "a list",
    tuple: "a tuple",
}
_ACCEPTED_TYPES: dict[object, type | UnionType] = {
    Expr: int | Expr,
    float: int | float,
    bool: int,
    list: list | tuple,
    tuple: list | tuple,
}


@cache
def get_primitive_parameters(primitive: Callable[..., object]) -> list[Parameter]:
    return list(signature(primitive).parameters.values())[1:]


def get_step_name(call: CallContext) -> str:
    return call.path.rpartition(".")[2]


def iter_handle_arguments(call: CallContext) -> Iterator[Handle | UnknownHandle]:
    for argument in (*call.args, *call.keywords.values()):
        for value in argument if isinstance(argument, list | tuple) else (argument,):
            if isinstance(value, Handle | UnknownHandle):
                yield value


class Arguments:
    """The converted arguments of one step. Conversion continues after an error, to collect all affected nodes."""

    def __init__(
        self,
        call: CallContext,
        primitive: Callable[..., object],
        state: ScheduleState,
        handle_tables: tuple[HandleTable, ...],
    ) -> None:
        self._call, self._state, self._handle_tables = call, state, handle_tables
        self.positional: list[object] = []
        self.keywords: dict[str, object] = {}
        self.nodes: list[Node] = []  # the resolved loops and blocks, and the candidates of each `UnknownHandle`
        self.first_error: ScheduleError | None = None
        self.is_known = True
        self.has_all_nodes = True  # every loop or block argument was resolved
        self.may_refer_to_any_node = False  # an unresolved argument has no candidates
        for parameter in get_primitive_parameters(primitive):
            name, annotation = parameter.name, parameter.annotation
            value = call.arguments.get(name, parameter.default)
            if parameter.kind is Parameter.VAR_POSITIONAL and isinstance(value, tuple):
                self.positional = [
                    self._read_argument(item, annotation, name, (index,)) for index, item in enumerate(value)
                ]
            elif value is Parameter.empty:
                self.is_known, self.may_refer_to_any_node = False, True
            else:
                self.keywords[name] = self._read_argument(value, annotation, name, ())

    def _read_argument(self, value: Value, annotation: Any, name: str, path: tuple[int, ...]) -> object:
        try:
            return self._convert_argument(value, annotation, name, path)
        except ScheduleError as error:
            error.argument, error.argument_path = name, path
            self.first_error = self.first_error or error
            self.has_all_nodes &= not contains_type(annotation, For, Block)
            return None

    def _convert_argument(self, value: Value, annotation: Any, name: str, path: tuple[int, ...]) -> object:
        alternatives = get_args(annotation) if isinstance(annotation, UnionType) else (annotation,)
        if isinstance(value, Handle) and type(value.node) in alternatives:
            return self._record_node(self._resolve_handle(value))
        if isinstance(value, str) and Block in alternatives and For not in alternatives:
            return self._record_node(require_block_by_name(self._state, value, name))
        if isinstance(value, Unknown) and Expr in alternatives:
            return value.to_expr(self._call.get_argument_span(name, *path))
        for alternative in alternatives:
            container = get_origin(alternative) or alternative
            if not isinstance(value, _ACCEPTED_TYPES.get(container, container)) or (
                is_invalidated(value) and alternative is not object
            ):
                continue
            if container in (list, tuple) and isinstance(value, list | tuple):
                item_annotations = get_args(alternative) * (len(value) if container is list else 1)
                if len(item_annotations) == len(value):
                    pairs = enumerate(zip(value, item_annotations, strict=True))
                    return container(
                        self._read_argument(item, inner, name, (*path, index)) for index, (item, inner) in pairs
                    )
            elif container not in (For, Block):
                return IntImm(int(value)) if alternative is Expr and isinstance(value, int) else value
        if isinstance(value, Handle | int | float | str | list | tuple | None) and not is_invalidated(value):
            raise self._make_type_error(value, alternatives, name, path)
        self._record_unknown(value, annotation)
        return None

    def _record_node(self, node: Node) -> Node:
        self.nodes.append(node)
        return node

    def _record_unknown(self, value: Value, annotation: object) -> None:
        self.is_known = False
        if contains_type(annotation, For, Block):
            self.has_all_nodes = False
            candidates = (
                [node for node in value.candidates if node in self._state and contains_type(annotation, type(node))]
                if isinstance(value, UnknownHandle)
                else []
            )
            self.nodes += map(self._state.get_current, candidates)
            self.may_refer_to_any_node |= not candidates

    def _resolve_handle(self, handle: Handle) -> Node:
        node, state = handle.node, self._state
        if handle.table not in self._handle_tables:
            raise ScheduleError(
                rules.SCHEDULE_FOREIGN_HANDLE,
                f"this handle on {describe_node(node)} belongs to another schedule",
                help="look it up again in this schedule",
            )
        if node in state:
            return state.get_current(node)
        step_origin = state.get_history(node)[ChangeKind.REMOVED]
        is_replaced = isinstance(node, For) and step_origin.primitive in ("split", "fuse", "merge", "loop_partition")
        raise ScheduleError(
            rules.SCHEDULE_STALE_HANDLE,
            t"{node} no longer exists: {step_origin.primitive} {'replaced' if is_replaced else 'removed'} it",
            LocationOfInterest(node, "is gone"),
            LocationOfInterest(step_origin, "consumed it"),
            help=f"use what {step_origin.primitive} returned"
            if is_replaced
            else f"take this step before the {step_origin.primitive}"
            + ", or call get_loops again" * isinstance(node, For),
        )

    def _make_type_error(
        self, value: Value, alternatives: tuple[object, ...], name: str, path: tuple[int, ...]
    ) -> ScheduleError:
        containers = [get_origin(alternative) or alternative for alternative in alternatives]
        expected = (
            format_list(
                dict.fromkeys(_TYPE_DESCRIPTIONS[item] for item in containers if item in _TYPE_DESCRIPTIONS), "or"
            )
            or "a function"
        )
        actual = describe_node(value.node) if isinstance(value, Handle) else self._call.ev.get_view(value).noun
        is_variadic = self._call.parameters is not None and name == self._call.parameters.variadic
        help = ""
        if is_variadic and isinstance(value, list | tuple):
            help = "spread the list with a star"
        elif isinstance(value, list) and any(
            isinstance(item, Handle) and type(item.node) in alternatives for item in value
        ):
            help = "pick one of its items, as with [0]"
        elif For in alternatives and isinstance(value, Handle | str):
            help = "get_loops gives the loops of a block"
        parameter_text = f"each of {name}" if path else name
        summary = f"{get_step_name(self._call)} takes {expected} for {parameter_text}, but is given {actual}"
        return ScheduleError(rules.SCHEDULE_ARGUMENT_TYPE, summary, help=help)
