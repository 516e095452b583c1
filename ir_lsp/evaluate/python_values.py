"""Python's constants and containers. Operations are executed only on fully known data, within the size limits."""

import operator
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.evaluate import limits
from ir_lsp.evaluate.dialect import View
from ir_lsp.evaluate.protocols import (
    UNKNOWN,
    UNSUPPORTED,
    AbstractValue,
    CallContext,
    Evaluator,
    Unknown,
    Value,
    is_invalidated,
)
from ir_lsp.source.span import Span

SCALAR_TYPES = (int, float, str, bytes, complex, type(None), type(Ellipsis))
TYPE_NOUNS: dict[type, str] = {
    bool: "a bool",
    int: "an integer",
    float: "a float",
    complex: "a complex number",
    str: "a string",
    bytes: "a bytes object",
    type(None): "None",
    type(Ellipsis): "an ellipsis",
    tuple: "a tuple",
    list: "a list",
    dict: "a dictionary",
    frozenset: "a set",
    range: "a range",
    slice: "a slice",
}
BINARY_OPERATORS: dict[str, Callable[[Any, Any], Value]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "@": operator.matmul,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
UNARY_OPERATORS: dict[str, Callable[[Any], Value]] = {"-": operator.neg, "+": operator.pos, "~": operator.invert}
# Methods that only read. Each needs plain arguments, and all but a dictionary's need a plain receiver.
PURE_METHODS: dict[type, frozenset[str]] = {
    str: frozenset(
        "count endswith find format isdigit join lower lstrip partition removeprefix removesuffix "  # noqa: SIM905
        "replace rsplit rstrip split startswith strip upper".split()
    ),
    int: frozenset({"bit_length"}),
    tuple: frozenset({"count", "index"}),
    list: frozenset({"count", "index", "copy"}),
    dict: frozenset({"copy", "get", "items", "keys", "values"}),
}
MUTATING_METHODS: dict[type, frozenset[str]] = {
    list: frozenset({"append", "clear", "extend", "insert", "pop", "reverse"}),
    dict: frozenset({"clear", "pop", "setdefault", "update"}),
}
# A format string with a very large width, or with attribute or index access.
UNSAFE_FORMAT = re.compile(r"\d{4}|\*|\{[^}:]*[.\[]|\{[^}]*\{")


def is_plain(value: Value) -> bool:
    """Whether `value` is fully known Python data within the size limit."""
    if isinstance(value, (int, float)):
        return True
    pending, visited = [value], 0
    while pending:
        part = pending.pop()
        if isinstance(part, tuple | list | frozenset):
            pending += part
        elif isinstance(part, dict):
            pending += part.items()
        elif isinstance(part, slice):
            pending += (part.start, part.stop, part.step)
        elif not isinstance(part, SCALAR_TYPES):
            return False
        visited += 1 + (len(part) // 64 if isinstance(part, str | bytes) else 0)
        if visited + len(pending) > limits.MAX_LENGTH:
            return False
    return True


def is_small(items: Sequence[Value]) -> bool:
    """Whether `items`, including nested tuples and lists, is within the size limit."""
    count, pending = 0, [items]
    while pending and count <= limits.MAX_LENGTH:
        items = pending.pop()
        count += len(items)
        pending += [item for item in items if isinstance(item, (tuple, list))]
    return count <= limits.MAX_LENGTH


def apply_size_limit(ev: Evaluator, span: Span, value: Value) -> Value:
    if isinstance(value, int):
        is_too_large = value.bit_length() > limits.MAX_INTEGER_BITS
    else:
        is_too_large = isinstance(value, str | bytes | tuple | list | dict) and len(value) > limits.MAX_LENGTH
    return ev.record_limit_hit(span, limits.VALUE_SIZE_DESCRIPTION) if is_too_large else value


def run_python_operation(ev: Evaluator, span: Span, operation: Callable[..., Value], *operands: object) -> Value:
    """Return `operation(*operands)`. If it raises, that is an error in a script body, and unknown in host code."""
    try:
        return apply_size_limit(ev, span, operation(*operands))
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        if ev.interpreter is not ev.script or isinstance(error, OverflowError):
            raise UnknownResultError from error
        reason = f"there is no key {error}" if isinstance(error, KeyError) else str(error)
        raise DiagnosticError(
            Diagnostic(rules.NAME_OPERATION, span, f"Python cannot evaluate this: {reason}")
        ) from error


def _is_too_large(op: str, a: Value, b: Value) -> bool:
    if op == "%":
        return isinstance(a, bytes) or (isinstance(a, str) and UNSAFE_FORMAT.search(a) is not None)
    if op in ("**", "<<"):
        return isinstance(b, int) and b > limits.MAX_INTEGER_BITS
    if op == "*" and isinstance(a, int):
        a, b = b, a
    return op == "*" and isinstance(a, Sequence) and isinstance(b, int) and len(a) * b > limits.MAX_LENGTH


class PythonValue(AbstractValue):
    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value

    @property
    def noun(self) -> str:  # type: ignore[override]
        return TYPE_NOUNS[self._kind]

    @property
    def _kind(self) -> type:
        return next(kind for kind in TYPE_NOUNS if isinstance(self.value, kind))

    def apply_binary_op(self, ev: Evaluator, op: str, other: Value, span: Span, reflected: bool) -> Value | UNSUPPORTED:
        if reflected or op not in BINARY_OPERATORS or not isinstance(ev.get_view(other), PythonValue):
            return UNSUPPORTED
        is_sequence_op = op in ("+", "*") and (isinstance(self.value, tuple | list) or isinstance(other, tuple | list))
        if _is_too_large(op, self.value, other):
            return ev.record_limit_hit(span, limits.VALUE_SIZE_DESCRIPTION)
        if not (is_sequence_op or (is_plain(self.value) and is_plain(other))):
            return UNKNOWN
        result = run_python_operation(ev, span, BINARY_OPERATORS[op], self.value, other)
        return ev.heap.track_container(result) if isinstance(result, list | dict) else result

    def apply_unary_op(self, ev: Evaluator, op: str, span: Span) -> Value:
        return not self.value if op == "not" else run_python_operation(ev, span, UNARY_OPERATORS[op], self.value)

    def get_truthiness(self) -> bool | None:
        return None if is_invalidated(self.value) else bool(self.value)

    def get_elements(self, ev: Evaluator) -> Sequence[Value] | None:
        value = self.value
        if not isinstance(value, tuple | list | dict | str | range) or is_invalidated(value):
            return None
        if isinstance(value, range) and value[limits.MAX_LENGTH :]:
            ev.record_limit_hit(ev.line.header, limits.VALUE_SIZE_DESCRIPTION)
            return None
        return list(value)

    def get_any_element(self, ev: Evaluator) -> Value:
        ev.heap.escape_values(self.value, invalidate_containers=False)
        return UNKNOWN

    def get_item(self, ev: Evaluator, index: Value, span: Span) -> Value:
        if not is_plain(index) or (isinstance(self.value, dict) and not is_plain(list(self.value))):
            if isinstance(self.value, tuple | list) and ev.heap.is_certain:
                ev.get_view(index).check_python_index(ev, span)
            ev.heap.escape_values(self.value, invalidate_containers=False)
            return UNKNOWN
        return run_python_operation(ev, span, operator.getitem, self.value, index)

    def set_item(self, ev: Evaluator, index: Value, value: Value, span: Span) -> None:
        if is_plain(index) and not isinstance(index, slice) and ev.heap.record_container_mutation(self.value):
            run_python_operation(ev, span, operator.setitem, self.value, index, value)
        else:
            ev.heap.escape_values(self.value, value)

    def get_attribute(self, ev: Evaluator, name: str, span: Span) -> Value:
        kind = self._kind
        if name in PURE_METHODS.get(kind, ()) or name in MUTATING_METHODS.get(kind, ()):
            return PythonMethod(self.value, name, name in MUTATING_METHODS.get(kind, ()))
        if ev.interpreter is ev.script and not hasattr(kind, name) and kind not in (frozenset, list):
            raise DiagnosticError(
                Diagnostic(rules.NAME_OPERATION, span, f"this is {self.noun}, which has no attribute {name}")
            )
        ev.heap.escape_values(self.value)
        return UNKNOWN

    def handle_call(self, call: CallContext) -> Value:
        if call.ev.interpreter is not call.ev.script:
            return UNKNOWN
        callee = call.callee_span
        raise DiagnosticError(
            Diagnostic(rules.NAME_OPERATION, callee, f"{callee.text} is {self.noun}, and cannot be called")
        )

    def describe_for_hover(self) -> str | None:
        return repr(self.value) if is_plain(self.value) else None


class PythonMethod(AbstractValue):
    """A method of a string or container."""

    __slots__ = ("is_mutating", "name", "receiver")

    noun = "a method"

    def __init__(self, receiver: Any, name: str, is_mutating: bool) -> None:
        self.receiver, self.name, self.is_mutating = receiver, name, is_mutating

    def handle_call(self, call: CallContext) -> Value:
        ev = call.ev
        if not self._can_run(call) or (self.is_mutating and not ev.heap.record_container_mutation(self.receiver)):
            ev.heap.escape_values(self.receiver, invalidate_containers=self.is_mutating)
            return call.escape_arguments(invalidate_containers=self.is_mutating)
        method = getattr(self.receiver, self.name)
        result = run_python_operation(ev, call.span, lambda: method(*call.args, **call.keywords))
        if self.is_mutating and len(self.receiver) > limits.MAX_LENGTH:
            ev.record_limit_hit(call.span, limits.VALUE_SIZE_DESCRIPTION)
            self.mark_escaped(ev)
        if self.name in ("items", "keys", "values") and isinstance(result, Iterable):
            return list(result)
        return ev.heap.track_container(result) if self.name in ("copy", "split", "rsplit") else result

    def _can_run(self, call: CallContext) -> bool:
        receiver, args = self.receiver, call.args
        if not call.is_exact or is_invalidated(receiver):
            return False
        if self.name in ("append", "copy", "items", "keys", "values"):
            return True
        if self.name in ("extend", "update"):
            return all(isinstance(arg, tuple | list | dict) for arg in args)
        if not isinstance(receiver, dict) and not self.is_mutating:
            is_unsafe = self.name == "format" and UNSAFE_FORMAT.search(receiver)
            return not is_unsafe and is_plain([receiver, args, call.keywords])
        return is_plain(tuple(args[:1])) and (isinstance(receiver, list) or is_plain(list(receiver)))

    def mark_escaped(self, ev: Evaluator) -> None:
        ev.heap.escape_values(self.receiver)


def format_field(value: Value, conversion: str, spec: Value) -> str | Unknown:
    """Return the text of one f-string field."""
    if not is_plain(value) or not isinstance(spec, str) or UNSAFE_FORMAT.search(spec):
        return UNKNOWN
    try:
        return format({"r": repr, "a": ascii, "s": str}[conversion](value) if conversion else value, spec)
    except TypeError, ValueError, OverflowError:
        return UNKNOWN


VIEWS: dict[type, View] = dict.fromkeys(TYPE_NOUNS, PythonValue)
