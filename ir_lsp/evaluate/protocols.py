"""The mutually recursive interfaces of evaluation: values, calls, interpreters and the evaluator.

A `Value` is a Python constant or container, which represents itself; an `AbstractValue`, which defines its own
behavior; or an IR node, for which a dialect registers an `AbstractValue` as its view.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import AbstractContextManager
from types import EllipsisType
from typing import Any, Protocol

from ir_lsp.arith.expr import Binary, Expr, IntImm, Opaque
from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.evaluate.budget import Budget
from ir_lsp.evaluate.builder_stack import BuilderStack
from ir_lsp.evaluate.fingerprint import Fingerprinted, GetFingerprint
from ir_lsp.evaluate.heap import Heap
from ir_lsp.evaluate.parameters import REQUIRED, Parameters
from ir_lsp.evaluate.query_cache import QueryCache
from ir_lsp.evaluate.scope import Scope
from ir_lsp.evaluate.sink import DiagnosticSink
from ir_lsp.ir import relax, tir
from ir_lsp.ir.relax_types import Type
from ir_lsp.libraries.api import Api
from ir_lsp.libraries.release import VersionRange
from ir_lsp.source.span import LogicalLine, Span
from ir_lsp.syntax import tree
from ir_lsp.syntax.walk import find_name_spans
lazy from ir_lsp.ir.dataflow_pattern import FusionPattern, Pattern

type PythonConstant = int | float | complex | str | bytes | range | slice | EllipsisType | None
type PythonContainer = tuple[Any, ...] | list[Any] | dict[Any, Any] | frozenset[Any]
type IRValue = Expr | tir.Buffer | tir.Region | tir.PrimFunc | relax.Node | Type | Pattern | FusionPattern
type Value = PythonConstant | PythonContainer | IRValue | AbstractValue

type Builtin = Callable[[CallContext], Value]
type Bind = Callable[[str, Value, Span], None]
type ScriptOptions = Mapping[str, Hashable]  # of a script decorator: `private`, `check_well_formed`...

UNSUPPORTED = sentinel("UNSUPPORTED")  # an operand leaves a binary operator to the other operand


class AbstractValue(Fingerprinted):
    """Defines how a value responds to each Python operation. By default the value escapes and the result is unknown.

    A method with a `span` or `call` parameter may raise `DiagnosticError` or `UnknownResultError`.
    """

    __slots__ = ()

    noun = "an object"  # for messages: "expected a buffer, found ..."

    def get_attribute(self, ev: Evaluator, name: str, span: Span) -> Value:
        self.mark_escaped(ev)
        return UNKNOWN

    def set_attribute(self, ev: Evaluator, name: str, value: Value, span: Span) -> None:
        ev.heap.escape_values(self, value)

    def get_item(self, ev: Evaluator, index: Value, span: Span) -> Value:
        self.mark_escaped(ev)
        return UNKNOWN

    def set_item(self, ev: Evaluator, index: Value, value: Value, span: Span) -> None:
        ev.heap.escape_values(self, value)

    def handle_call(self, call: CallContext) -> Value:
        self.mark_escaped(call.ev)
        return call.escape_arguments()

    def apply_binary_op(self, ev: Evaluator, op: str, other: Value, span: Span, reflected: bool) -> Value | UNSUPPORTED:
        """Return `self op other`, or `other op self` if `reflected`. `UNSUPPORTED` defers to the other operand.

        `op` is an arithmetic or comparison operator, or in a script body `and` or `or`.
        """
        return UNSUPPORTED

    def apply_unary_op(self, ev: Evaluator, op: str, span: Span) -> Value:
        """`op` is `-`, `+`, `~` or `not`."""
        return UNKNOWN

    def select_branch(self, ev: Evaluator, then: Value, orelse: Value, span: Span) -> Value:
        """Return `then if self else orelse`, where `get_truthiness` returned None."""
        ev.heap.escape_values(then, orelse)
        return UNKNOWN

    def get_truthiness(self) -> bool | None:
        return None

    def get_elements(self, ev: Evaluator) -> Sequence[Value] | None:
        """Return the items that iteration yields, or None if they are unknown."""
        return None

    def get_any_element(self, ev: Evaluator) -> Value:
        """Return a value that represents every item, for use when `get_elements` returned None."""
        self.mark_escaped(ev)
        return UNKNOWN

    def enter_context(self, ev: Evaluator) -> Value:
        """Return the value that a host `with` statement binds."""
        self.mark_escaped(ev)
        return UNKNOWN

    def exit_context(self, ev: Evaluator) -> None:
        """Called when the host `with` statement that entered this value ends, however it ends."""

    def bind_to_name(self, ev: Evaluator, name: str, span: Span) -> Value:
        """Return the value to store when host code assigns this one to `name`."""
        return self

    def check_python_argument(self, call: CallContext, name: str) -> None:
        """Check this value as an argument of the Python function `name`, such as `max`, that requires a number."""

    def check_python_condition(self, ev: Evaluator, span: Span) -> None:
        """Check this value as a condition in host code that is certain to run. It may report, but must not raise."""

    def check_python_index(self, ev: Evaluator, span: Span) -> None:
        """Check this value as an index into a list, tuple or array, in code that is certain to run."""

    def mark_escaped(self, ev: Evaluator) -> None:
        """Invalidate whatever unanalyzed code could modify through a reference to this value."""

    def describe_for_hover(self) -> str | None:
        """Return plain text for a hover, or None."""
        return None


class Unknown(AbstractValue):
    """A value that is not statically known. Once bound to a name, it is the same symbol at every use."""

    __slots__ = ("formula",)

    noun = "an unknown value"

    def __init__(self, formula: Expr | None = None) -> None:
        self.formula = formula

    def to_expr(self, span: Span | None = None) -> Expr:
        """Return the value as a scalar expression whose dtype is None."""
        return self.formula or Opaque(span.text if span else "?", None, span)

    def apply_binary_op(self, ev: Evaluator, op: str, other: Value, span: Span, reflected: bool) -> Value | UNSUPPORTED:
        operand = other.formula if isinstance(other, Unknown) else IntImm(other, None) if type(other) is int else None
        if self.formula is None or operand is None or op not in ("+", "-", "*", "//", "%"):
            return UNSUPPORTED
        a, b = (operand, self.formula) if reflected else (self.formula, operand)
        return Unknown(Binary(op, a, b, None, span))

    def get_fingerprint(self, fingerprint_part: GetFingerprint) -> object:
        return self if self.formula is None else fingerprint_part(self.formula)


UNKNOWN = Unknown()
INVALIDATED = Unknown()  # the only item of a list or dictionary that unanalyzed code may have modified


def is_invalidated(value: Value) -> bool:
    if type(value) is dict:
        return INVALIDATED in value
    return isinstance(value, list) and len(value) > 0 and value[0] is INVALIDATED


class CallContext:
    """One call. `call["axis"]` is the argument for a parameter, or its default. A `*args` parameter holds a tuple."""

    __slots__ = (
        "args",
        "arguments",
        "ev",
        "is_exact",
        "keywords",
        "node",
        "parameters",
        "path",
        "receiver",
        "span",
    )

    def __init__(
        self,
        ev: Evaluator,
        span: Span,
        args: Sequence[Value],
        keywords: dict[str, Value],
        node: tree.Call | None = None,
        is_exact: bool = True,
    ) -> None:
        self.ev, self.span, self.node = ev, span, node
        self.args, self.keywords = args, keywords  # as written, with stars expanded
        self.is_exact = is_exact  # False if a starred argument is unknown; every parameter is then unknown
        self.path = ""  # the canonical name of the built-in
        self.receiver: Value = None  # the object of a method call
        self.parameters: Parameters | None = None
        self.arguments: dict[str, Value] = {}  # the explicit arguments, by parameter name

    def __getitem__(self, name: str) -> Value:
        return self.get_argument(name, UNKNOWN)

    def get_argument(self, name: str, fallback: Value = None) -> Value:
        """Return the argument or default for `name`, or `fallback` if the release has no such parameter."""
        if name in self.arguments:
            return self.arguments[name]
        if self.parameters is None:
            return self.keywords.get(name, UNKNOWN)
        default = self.parameters.defaults.get(name, fallback)
        return UNKNOWN if default is REQUIRED else default

    def require_argument[T](self, name: str, kind: type[T]) -> T:
        """Return the argument for `name`. Raise `UnknownResultError` unless it is an instance of `kind`."""
        value = self[name]
        if not isinstance(value, kind):
            raise UnknownResultError
        return value

    @property
    def callee_span(self) -> Span:
        return self.span if self.node is None else self._get_node_span(self.node.function)

    def find_argument_node(self, argument: str | int, *path: int) -> tree.Expr | None:
        """Return the syntax of `argument`, a name or a position. `path` indexes nested list and tuple displays."""
        if self.node is None:
            return None
        node = next((keyword.value for keyword in self.node.keywords if keyword.name == argument), None)
        if isinstance(argument, int):
            node = _find_item_node(self.node.args, argument)
        elif node is None and self.parameters is not None:
            positional = self.parameters.positional
            if argument in positional:
                node = _find_item_node(self.node.args, positional.index(argument))
            elif argument == self.parameters.variadic and path:
                node, path = _find_item_node(self.node.args, len(positional) + path[0]), path[1:]
        for index in path:
            if not isinstance(node, tree.Tuple | tree.List):
                break
            node = _find_item_node(node.items, index) or node
        return node

    def get_argument_span(self, argument: str | int, *path: int) -> Span:
        """Return the span of the node that `find_argument_node` finds, or else of the whole call."""
        node = self.find_argument_node(argument, *path)
        return self.span if node is None else self._get_node_span(node)

    def find_keyword_span(self, name: str) -> Span | None:
        keywords = () if self.node is None else self.node.keywords
        return next(
            (find_name_spans(self._get_node_span(keyword))[0] for keyword in keywords if keyword.name == name), None
        )

    def escape_arguments(self, invalidate_containers: bool = True) -> Unknown:
        self.ev.heap.escape_values(
            self.receiver, *self.args, *self.keywords.values(), invalidate_containers=invalidate_containers
        )
        return UNKNOWN

    def _get_node_span(self, node: tree.Node) -> Span:
        return Span(self.span.line, node.start, node.end)


def _find_item_node(nodes: Sequence[tree.Expr], index: int) -> tree.Expr | None:
    """Return the node of item `index`, or the first starred node before it."""
    for position, node in enumerate(nodes):
        if position == index or isinstance(node, tree.Starred):
            return node
    return None


class Semantics(Protocol):
    """What differs between host code and each kind of script body. `Interpreter` documents the methods."""

    def execute_statement(self, statement: tree.Stmt) -> object: ...
    def handle_undefined_name(self, name: str, span: Span) -> Value: ...
    def get_truthiness(self, value: Value) -> bool | None: ...
    def test_condition(self, value: Value, span: Span) -> bool | None: ...
    def apply_bool_op(self, op: str, left: Value, right: Value, span: Span) -> Value: ...
    def create_closure(self, node: tree.FunctionDef | tree.Lambda) -> AbstractValue: ...
    def assign_target(self, target: tree.Expr, value: Value, bind: Bind) -> None: ...


class ScriptSemantics(Semantics, Protocol):
    @property
    def options(self) -> ScriptOptions: ...


class Evaluator(Protocol):
    """One analysis of one file, as values and dialects see it. Only its methods change its state."""

    @property
    def release(self) -> VersionRange: ...
    @property
    def api(self) -> Api:
        """The API of TVM."""

    @property
    def apis(self) -> Mapping[str, Api]:
        """The API of each registered library, by root module."""

    @property
    def sink(self) -> DiagnosticSink: ...
    @property
    def heap(self) -> Heap: ...
    @property
    def cache(self) -> QueryCache: ...
    @property
    def budget(self) -> Budget: ...
    @property
    def builders(self) -> BuilderStack: ...

    # The current position

    @property
    def line(self) -> LogicalLine:
        """The line of the current statement."""

    @property
    def scope(self) -> Scope: ...

    @property
    def interpreter(self) -> Semantics:
        """The semantics of the current statement."""

    @property
    def script(self) -> ScriptSemantics | None:
        """The script function that is being built, also while it calls a host function."""

    @property
    def is_in_followed_call(self) -> bool:
        """Whether a host function is running for a call, as opposed to being checked on its own."""

    def get_span(self, node: tree.Node) -> Span:
        """Return the span of a node of the current statement."""

    def move_to_line(self, line: LogicalLine) -> None: ...

    def enter_scope(self, scope: Scope) -> AbstractContextManager[None]:
        """Evaluate code in `scope`."""

    def enter_frame(self, interpreter: Semantics, scope: Scope, line: LogicalLine) -> AbstractContextManager[None]:
        """Evaluate code that is defined elsewhere, such as a function body, and then restore the position."""

    def enter_script(self, script: ScriptSemantics, scope: Scope, line: LogicalLine) -> AbstractContextManager[None]:
        """Like `enter_frame`, and also make `script` the function that is being built."""

    def run_function(self, function: Any, arguments: Mapping[str, Value]) -> Value:
        """Run the body of a host `Function` with `arguments` by parameter name, and return its result."""

    # Names

    def bind_name(self, name: str, value: Value, span: Span) -> None:
        """Bind `name` in the innermost scope. An unknown `value` becomes a symbol of that name."""

    def invalidate_name(self, name: str) -> None:
        """Make `name` unknown in the innermost scope."""

    def get_symbol(self, name: str, span: Span) -> Unknown:
        """Return the unknown value that is named `name` at `span`."""

    def find_binding(self, name: str) -> tuple[Value, Span | None] | None:
        """Return the value of `name` and its definition. The current query then depends on it."""

    # Dialects

    def get_view(self, value: Value) -> AbstractValue:
        """Return the object that defines the behavior of `value`."""

    def find_builtin(self, path: str) -> Builtin | None: ...

    # Failures

    def report_failure(self, failure: DiagnosticError | UnknownResultError) -> Unknown:
        """Report the diagnostic of `failure` if it has one, and return the value of the failed expression."""

    def record_limit_hit(self, span: Span, description: str, is_call_budget: bool = False) -> Unknown:
        """Record that a limit made the value at `span` unknown. It is reported if a later check is incomplete."""

    def catch_internal_errors[T](self, span: Span, compute: Callable[[], T]) -> T | None:
        """Return `compute()`. After an internal error, report that the code at `span` is unchecked, and return None."""
