"""The abstract value of a `Schedule`: it holds the state of each function, and runs the steps."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import NamedTuple, cast

from ir_lsp.arith.ops import OperandError
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, RelatedLocation, add_suggestion, quote_string
from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.diagnostics.formatting import find_closest_name, format_list
from ir_lsp.diagnostics.limit_notices import make_limit_notice
from ir_lsp.dialects.schedule.arguments import Arguments, get_step_name, iter_handle_arguments
from ir_lsp.dialects.schedule.error import ScheduleError
from ir_lsp.dialects.schedule.error_rendering import make_step_diagnostic
from ir_lsp.dialects.schedule.handle_list import HandleList, ResultOrigin
from ir_lsp.dialects.schedule.handles import Handle, HandleTable, UnknownHandle
from ir_lsp.dialects.schedule.limits import SizeLimitError
from ir_lsp.dialects.schedule.primitive_registry import PRIMITIVES, READ_ONLY_METHODS, EffectScope, Primitive
from ir_lsp.dialects.schedule.snapshot import Snapshot
from ir_lsp.dialects.schedule.state import Node, ScheduleState, StepOrigin
from ir_lsp.dialects.schedule.step import Step
from ir_lsp.dialects.schedule.taint import TaintSet, collect_affected_nodes, collect_query_candidates
from ir_lsp.evaluate.api import get_bound_method
from ir_lsp.evaluate.coverage import CheckedUnit, CoverageGap, ScheduleStep
from ir_lsp.evaluate.fingerprint import GetFingerprint
from ir_lsp.evaluate.ir_module_value import IRModuleValue
from ir_lsp.evaluate.protocols import UNKNOWN, AbstractValue, CallContext, Evaluator, Value
from ir_lsp.evaluate.python_values import is_plain
from ir_lsp.evaluate.semantic_index import EntryKind
from ir_lsp.ir.module import Module
from ir_lsp.ir.regions import collect_buffers, infer_access_regions
from ir_lsp.ir.relax import Function
from ir_lsp.ir.tir import Block, For, PrimFunc
from ir_lsp.source.span import Span

_ENTRY_ATTRIBUTES = ("tir.is_entry_func", "tirx.is_entry_func")
_UNCERTAIN_STEP = "runs under a condition or in a loop that is unknown"


type PrimitiveResult = Node | Value  # a list may contain nodes too


class FunctionState(NamedTuple):
    state: ScheduleState
    taint: TaintSet = TaintSet()


class Schedule(AbstractValue):
    noun = "a schedule"

    def __init__(self, call: CallContext, module: Module, enable_check: bool) -> None:
        self._created_at, self._module, self._enable_check = call.ev.heap.create_timestamp(), module, enable_check
        self._handle_tables: tuple[HandleTable, ...] = (HandleTable({}, {}),)
        self._initial_states: dict[str, ScheduleState | None] = call.ev.cache.intern_value(
            call.span, tuple(module.functions.items()), dict
        )
        self._function_states: dict[str, FunctionState | None] = {}  # None if the function has become unknown
        self._is_unknown = False
        self._working_on = _find_entry_function(module)  # "" if there is none, None if it is unknown
        self._unit = CheckedUnit("schedule", module.name, call.span)
        call.ev.sink.record_coverage(self._unit)

    def get_truthiness(self) -> bool:
        return True

    def get_attribute(self, ev: Evaluator, name: str, span: Span) -> Value:
        if name == "mod":
            return IRModuleValue(self._build_current_module(), ev.heap.create_timestamp())
        if name == "state":  # it allows direct mutation
            self.mark_escaped(ev)
        if name in ("func_working_on", "state", "trace"):
            return UNKNOWN
        if name not in READ_ONLY_METHODS and name not in PRIMITIVES and name not in ("copy", "work_on"):
            self._record_gap(ev, span, f"{name} is not a modeled method, so later steps are not checked")
        return get_bound_method(ev, None if name in READ_ONLY_METHODS else self, "Schedule", name, span)

    def mark_escaped(self, ev: Evaluator) -> None:
        ev.heap.record_mutation(self._created_at)
        self._record_gap(ev, ev.line.header, "it reaches code that is not analyzed, so later steps are not checked")
        self._is_unknown = True

    def _record_gap(self, ev: Evaluator, span: Span, reason: str, is_skipped: bool = False) -> None:
        if not self._is_unknown:
            ev.sink.record_coverage(CoverageGap(self._unit, span, reason, is_skipped))

    def _record_unknown_function(self, call: CallContext, name: str | None) -> None:
        """Record why a step is not checked on the function `name`, whose state is unknown."""
        function = self._module.functions.get(name or "")
        if not isinstance(function, PrimFunc):
            self._record_gap(call.ev, call.span, "the function that it schedules is unknown", not self._function_states)
        elif function.macro_block is None:
            self._record_gap(call.ev, call.span, f"{function.name} is only partly known")
        else:
            reason = f"{function.name} has blocks that a macro makes, and those cannot be scheduled yet"
            self._record_gap(call.ev, call.span, reason)
            location = RelatedLocation(function.macro_block, "Block", "", "made by a macro")
            call.ev.sink.report_diagnostic(make_limit_notice(self._unit.span, reason)._replace(locations=[location]))

    def get_fingerprint(self, fingerprint_part: GetFingerprint) -> object:
        return self._is_unknown or object()

    def describe_for_hover(self) -> str:
        return f"a schedule of {self._module.name}"

    def copy_schedule(self, call: CallContext) -> Schedule:
        other = copy(self)
        other._created_at, other._function_states = call.ev.heap.create_timestamp(), dict(self._function_states)
        table = self._handle_tables[-1]
        other._handle_tables += (HandleTable(table.names, {}),)
        self._handle_tables += (HandleTable(table.names, table.latest_states),)
        return other

    def work_on(self, call: CallContext) -> None:
        self._working_on, name = None, call["func_name"]
        if call.ev.heap.record_mutation(self._created_at) and isinstance(name, str):
            self._working_on = self._resolve_function_name(call, name)

    def run_primitive(self, call: CallContext, primitive: Primitive) -> Value:
        ev, is_query = call.ev, primitive.effect_scope is EffectScope.NONE
        is_certain = (
            ev.heap.is_created_in_branch(self._created_at) if is_query else ev.heap.record_mutation(self._created_at)
        )
        ev.sink.record_coverage(ScheduleStep(call.span))
        name = self._find_target_function(call, is_certain)
        function_state = None if name is None else self._get_function_state(name)
        if name is None or function_state is None:
            self._require_schedulable(call, name if is_certain else None)
            self._record_unknown_function(call, name)
            self._is_unknown |= name is None and not is_query
            return UNKNOWN
        state, taint = function_state
        arguments = Arguments(call, primitive.load_function(), state, self._handle_tables)
        nodes, snapshot = arguments.nodes, Snapshot(ev.release, state, is_query)
        ev.sink.record_entry(call.callee_span, EntryKind.RESULT, snapshot)
        try:
            if arguments.first_error:
                raise arguments.first_error
            if not arguments.is_known or taint.contains_any(nodes):
                raise UnknownResultError
            new_state, result = self._apply_primitive(call, primitive, state, arguments)
            results = result if isinstance(result, list) else [result]
            if (
                taint.contains_any(results)
                if is_query
                else not is_certain or taint.may_affect(state, primitive.effect_scope, nodes)
            ):
                raise UnknownResultError
        except ScheduleError as error:
            depends_on_taint = taint.may_cause(error, state, primitive.effect_scope, nodes)
            if is_certain and not depends_on_taint:
                ev.sink.report_diagnostic(
                    self._render_error(call, state, error, call.get_argument_span(error.argument, *error.argument_path))
                )
            reason = "fails, and later steps on its result are not checked" if is_certain else _UNCERTAIN_STEP
            self._record_gap(ev, call.span, f"{get_step_name(call)} {reason}")
            if not depends_on_taint and (
                ev.sink.expects_failure or primitive.effect_scope is EffectScope.NODE_ATTRIBUTES
            ):
                return UNKNOWN
        except SizeLimitError as limit:
            reason = f"{get_step_name(call)} was not followed, as {limit.reason}"
            self._record_gap(ev, call.span, reason)
            ev.sink.report_diagnostic(make_limit_notice(call.span, reason))
        except UnknownResultError, OperandError:  # the latter for a non-integer index or factor
            reason = "depends on a value that is unknown" if is_certain else _UNCERTAIN_STEP
            self._record_gap(ev, call.span, f"{get_step_name(call)} {reason}")
        else:
            self._function_states[name] = FunctionState(new_state, taint)
            self._handle_tables[-1].latest_states[name] = new_state
            if not taint.keys:
                snapshot.record_result(
                    new_state, [*nodes, *(item for item in results if isinstance(item, For | Block))]
                )
            return self._wrap_result(call, primitive, name, new_state, result, nodes)
        candidates = self._taint_step_outputs(name, function_state, primitive, arguments)
        return UnknownHandle(name, candidates) if primitive.may_return(For, Block) else UNKNOWN

    def _apply_primitive(
        self, call: CallContext, primitive: Primitive, state: ScheduleState, arguments: Arguments
    ) -> tuple[ScheduleState, PrimitiveResult]:
        ev, inputs = call.ev, (state, primitive, self._enable_check, arguments.positional, arguments.keywords)
        cached: list[tuple[ScheduleState, PrimitiveResult]] = ev.cache.intern_value(call.span, inputs, list)
        if cached:
            return cached[0]
        step = Step(state, StepOrigin(get_step_name(call), call.span), ev.release, self._enable_check, call)
        function = cast("Callable[..., PrimitiveResult]", primitive.load_function())
        try:
            result = function(step, *arguments.positional, **arguments.keywords)
        except Exception as error:  # after an internal error, later steps must not be checked against a stale state
            self._is_unknown |= not isinstance(error, ScheduleError | UnknownResultError | OperandError)
            raise
        cached += [(step.state, result)] * step.is_cacheable
        return step.state, result

    def _taint_step_outputs(
        self, name: str, function_state: FunctionState, primitive: Primitive, arguments: Arguments
    ) -> Sequence[Node]:
        """Taint the loops and blocks that `primitive` may modify. Return the nodes to which its results may refer."""
        state, taint = function_state
        if primitive.effect_scope is EffectScope.NONE:
            return (
                []
                if arguments.may_refer_to_any_node
                else collect_query_candidates(state, arguments.nodes, primitive.may_return(Block))
            )
        if arguments.may_refer_to_any_node or not arguments.nodes:
            self._function_states[name] = None
            return []
        changed = collect_affected_nodes(state, primitive.effect_scope, arguments.nodes, arguments.has_all_nodes)
        self._function_states[name] = FunctionState(state, taint.with_nodes(changed))
        return changed

    def _wrap_result(
        self,
        call: CallContext,
        primitive: Primitive,
        name: str,
        state: ScheduleState,
        result: PrimitiveResult,
        argument_nodes: Sequence[Node],
    ) -> Value:
        def wrap_item(item: PrimitiveResult) -> Value:
            return Handle(self._handle_tables[-1], name, state, item) if isinstance(item, For | Block) else item

        if not isinstance(result, list):
            return wrap_item(result)
        item_kind = "loop" if primitive.may_return(For) else "block" if primitive.may_return(Block) else "value"
        render_error, created_at = partial(self._render_error, call, state), call.ev.heap.create_timestamp()
        source = ResultOrigin(
            get_step_name(call),
            item_kind,
            state,
            argument_nodes,
            render_error,
            lambda: call.ev.heap.is_created_in_branch(created_at),
        )
        return call.ev.heap.track_container(HandleList([wrap_item(item) for item in result], source))

    def _render_error(self, call: CallContext, state: ScheduleState, error: ScheduleError, span: Span) -> Diagnostic:
        return make_step_diagnostic(error, span, state, self._handle_tables[0].names, call.ev.release)

    def _find_target_function(self, call: CallContext, is_certain: bool) -> str | None:
        """Return the name of the function that `call` schedules, or None if it is unknown."""
        functions = {handle.function for handle in iter_handle_arguments(call)}
        if functions:
            return functions.pop() if len(functions) == 1 else None
        first_argument, func_name = next(iter(call.arguments.values()), None), call.arguments.get("func_name")
        if not is_plain(first_argument) and len(self._module.functions) > 1:  # it may be a handle into any of them
            return None
        if func_name is not None:
            return self._resolve_function_name(call, func_name) if isinstance(func_name, str) and is_certain else None
        if self._working_on == "" and isinstance(first_argument, str) and is_certain and not self._is_unknown:
            self._working_on = None
            names = format_list(
                name for name, function in self._module.functions.items() if isinstance(function, PrimFunc)
            )
            description = f"has {names}, and none is main" if names else "has no TensorIR function"
            summary = (
                f"cannot tell where to look for {quote_string(first_argument)}: "
                f"module {self._module.name} {description}"
            )
            help = "call work_on first, or pass func_name" * bool(names)
            call.ev.sink.report_diagnostic(Diagnostic(rules.SCHEDULE_FUNCTION, call.span, summary, help=help))
        return self._working_on or None

    def _resolve_function_name(self, call: CallContext, name: str) -> str:
        functions = self._module.functions
        if name not in functions and self._module.is_complete:
            span, suggestion = call.get_argument_span("func_name"), find_closest_name(name, functions)
            summary = f"the schedule has no function named {quote_string(name)}"
            diagnostic = Diagnostic(rules.SCHEDULE_FUNCTION, span, summary, help=f"it has {format_list(functions)}")
            raise DiagnosticError(
                add_suggestion(
                    diagnostic, suggestion and quote_string(suggestion), span if span.text[0] in "\"'" else None
                )
            )
        span, function = call.get_argument_span("func_name"), functions.get(name)
        if function is not None and span.text[1:-1] == name:
            call.ev.sink.record_entry(
                Span(span.line, span.start + 1, span.end - 1), EntryKind.USE, None, function.origin
            )
        return name

    def _require_schedulable(self, call: CallContext, name: str | None) -> None:
        function = self._module.functions.get(name or "")
        if isinstance(function, Function) and isinstance(next(iter(call.arguments.values()), None), str):
            summary = f"{name} is a Relax function, and only a T.prim_func has blocks to schedule"
            location = RelatedLocation(function.origin, "Function", function.name, "is defined here")
            raise DiagnosticError(
                Diagnostic(rules.SCHEDULE_FUNCTION, call.get_argument_span("func_name"), summary, locations=[location])
            )

    def _get_function_state(self, name: str) -> FunctionState | None:
        if self._is_unknown:
            return None
        if name not in self._function_states:
            if name not in self._initial_states:
                self._initial_states[name] = _create_initial_state(self._module.functions.get(name))
            state = self._initial_states[name]
            self._function_states[name] = FunctionState(state) if state else None
        return self._function_states[name]

    def _build_current_module(self) -> Module:
        functions = dict(self._module.functions)
        for name, function in functions.items():
            if isinstance(function, PrimFunc) and (self._is_unknown or name in self._function_states):
                function_state = self._get_function_state(name)
                functions[name] = (
                    function_state.state.function if function_state and not function_state.taint.keys else None
                )
        return Module(self._module.name, self._module.origin, functions, self._module.is_complete)


def _create_initial_state(function: PrimFunc | Function | None) -> ScheduleState | None:
    if not isinstance(function, PrimFunc) or not function.is_complete:
        return None
    return (
        None
        if any(buffer.shape is None for buffer in collect_buffers(function))
        else ScheduleState.create_initial(infer_access_regions(function))
    )


def _find_entry_function(module: Module) -> str | None:
    """Return the function marked as the entry, else `main`, else the only one; "" if there is none, None if unknown."""
    prim_funcs = {name: function for name, function in module.functions.items() if isinstance(function, PrimFunc)}
    entry_names = [
        name for name, function in prim_funcs.items() if any(function.attributes.get(key) for key in _ENTRY_ATTRIBUTES)
    ]
    if entry_names or "main" in prim_funcs:
        return (entry_names or ["main"])[0] if len(entry_names) < 2 else None
    if (
        not module.is_complete
        or None in module.functions.values()
        or not all(f.is_complete for f in prim_funcs.values())
    ):
        return None
    return next(iter(prim_funcs)) if len(prim_funcs) == 1 else ""
