"""Python's operators on abstract values. A failed operation is reported, and its result is unknown."""

from collections.abc import Sequence

from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.evaluate.protocols import UNKNOWN, UNSUPPORTED, CallContext, Evaluator, Unknown, Value, is_invalidated
from ir_lsp.evaluate.python_values import PythonValue, is_plain
from ir_lsp.source.span import Span


def apply_binary_op(ev: Evaluator, op: str, a: Value, b: Value, span: Span) -> Value:
    try:
        result = ev.get_view(a).apply_binary_op(ev, op, b, span, False)
        if result is UNSUPPORTED:
            result = ev.get_view(b).apply_binary_op(ev, op, a, span, True)
    except (DiagnosticError, UnknownResultError) as failure:
        return ev.report_failure(failure)
    if result is UNSUPPORTED:
        ev.heap.escape_values(a, b, invalidate_containers=False)
        return UNKNOWN
    return result


def apply_unary_op(ev: Evaluator, op: str, operand: Value, span: Span) -> Value:
    view = ev.get_view(operand)
    if op == "not" and (truth := view.get_truthiness()) is not None:
        return not truth
    try:
        return view.apply_unary_op(ev, op, span)
    except (DiagnosticError, UnknownResultError) as failure:
        return ev.report_failure(failure)


def apply_comparison(ev: Evaluator, op: str, a: Value, b: Value, span: Span) -> Value:
    if op in ("is", "is not"):
        return _make_test_result(_is_identical(ev, a, b), op == "is")
    if op in ("in", "not in"):
        return _make_test_result(_is_member(a, b), op == "in")
    return apply_binary_op(ev, op, a, b, span)


def _make_test_result(holds: bool | None, expected: bool) -> Value:
    return UNKNOWN if holds is None else holds == expected


def _is_identical(ev: Evaluator, a: Value, b: Value) -> bool | None:
    if any(isinstance(view, Unknown) and view.get_truthiness() is None for view in map(ev.get_view, (a, b))):
        return None
    if a is None or b is None:
        return a is b
    are_native = isinstance(ev.get_view(a), PythonValue) and isinstance(ev.get_view(b), PythonValue)
    return a is b if are_native and (isinstance(a, bool) or isinstance(b, bool)) else None


def _is_member(item: Value, container: Value) -> bool | None:
    if isinstance(container, str):
        return item in container if isinstance(item, str) else None
    if not isinstance(container, tuple | list | dict | frozenset):
        return None
    members = list(container)
    return item in members if is_plain(item) and is_plain(members) else None


def read_attribute(ev: Evaluator, owner: Value, name: str, span: Span) -> Value:
    try:
        return read_container(ev.get_view(owner).get_attribute(ev, name, span))
    except (DiagnosticError, UnknownResultError) as failure:
        return ev.report_failure(failure)


def read_item(ev: Evaluator, owner: Value, index: Value, span: Span) -> Value:
    try:
        return read_container(ev.get_view(owner).get_item(ev, index, span))
    except (DiagnosticError, UnknownResultError) as failure:
        return ev.report_failure(failure)


def dispatch_call(callee: Value, call: CallContext) -> Value:
    try:
        return call.ev.get_view(callee).handle_call(call)
    except (DiagnosticError, UnknownResultError) as failure:
        return call.ev.report_failure(failure)


def call_value(ev: Evaluator, callee: Value, args: Sequence[Value], span: Span) -> Value:
    """Call `callee` with `args` that have no syntax, as when a built-in calls a lambda."""
    return dispatch_call(callee, CallContext(ev, span, args, {}))


def read_container(value: Value) -> Value:
    """Return `value`, or `UNKNOWN` if it is a container that was invalidated."""
    return UNKNOWN if isinstance(value, list | dict) and is_invalidated(value) else value
