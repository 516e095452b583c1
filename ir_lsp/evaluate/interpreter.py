"""The base class of the statement interpreters for host code and script bodies."""

from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any, ClassVar

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.diagnostics.formatting import format_count
from ir_lsp.evaluate.expressions import evaluate_expr
from ir_lsp.evaluate.functions import Function
from ir_lsp.evaluate.protocols import UNKNOWN, Bind, Evaluator, Value
from ir_lsp.evaluate.python_builtins import find_python_builtin
from ir_lsp.evaluate.python_values import SCALAR_TYPES
from ir_lsp.evaluate.result_list import ResultList
from ir_lsp.source.span import LogicalLine, Span
from ir_lsp.syntax import tree
from ir_lsp.syntax.walk import collect_lines, find_identifiers


class ControlFlow(Enum):
    """The way in which a statement exits its suite."""

    BREAK = "break"
    CONTINUE = "continue"
    RETURN = "return"
    RAISE = "raise"


class Interpreter:
    """Executes a statement of class `X` with the method `visit_X`, or with `handle_unsupported` if there is none.

    A method may raise `DiagnosticError` or `UnknownResultError`. `ev.line` is the line of the statement until its
    body has run.
    """

    _visitors: ClassVar[dict[type[tree.Stmt], Callable[[Any, Any], ControlFlow | None]]]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        kinds = [kind for kind in vars(tree).values() if isinstance(kind, type) and issubclass(kind, tree.Stmt)]
        cls._visitors = {kind: getattr(cls, f"visit_{kind.__name__}", cls.handle_unsupported) for kind in kinds}

    def __init__(self, ev: Evaluator) -> None:
        self.ev = ev

    def run_suite(self, suite: tree.Suite) -> ControlFlow | None:
        for statement in suite:
            flow = self.execute_statement(statement)
            if flow is not None:
                return flow
        return None

    def execute_statement(self, statement: tree.Stmt) -> ControlFlow | None:
        ev = self.ev
        line = statement.line
        ev.move_to_line(line)
        ev.budget.count_step(line.offset)
        if line.has_syntax_error:
            self.invalidate_line(line)
        try:
            return self._visitors[type(statement)](self, statement)
        except (DiagnosticError, UnknownResultError) as failure:
            ev.report_failure(failure)
            self.recover_from_error(statement)
            return None

    def visit_Case(self, statement: tree.Case) -> ControlFlow | None:
        """Reached only under a header with a syntax error, which may have been intended as `match`."""
        for line in collect_lines(statement):
            self.invalidate_line(line)
        return None

    def handle_unsupported(self, statement: tree.Stmt) -> ControlFlow | None:
        raise NotImplementedError

    def recover_from_error(self, statement: tree.Stmt) -> None:
        """Make the effects of `statement` unknown after it raised one of the two exceptions."""

    def invalidate_line(self, line: LogicalLine) -> None:
        """Make unknown every name and value that `line`, which has a syntax error, may bind or modify."""
        self.ev.sink.count_error()
        for name in find_identifiers(line):
            entry = self.ev.find_binding(name)
            if entry is not None:
                self.ev.heap.escape_values(entry[0], invalidate_containers=False)
            elif find_python_builtin(name) is None:
                self.ev.invalidate_name(name)

    def visit_Pass(self, statement: tree.Pass) -> None:
        pass

    def handle_undefined_name(self, name: str, span: Span) -> Value:
        """Return the value of the unbound `name`, and report it if that is an error here."""
        return UNKNOWN

    def get_truthiness(self, value: Value) -> bool | None:
        """Return the truth of `value` for short-circuit evaluation, or None if both operands must be evaluated."""
        return self.ev.get_view(value).get_truthiness()

    def test_condition(self, value: Value, span: Span) -> bool | None:
        """Like `get_truthiness`, for the condition at `span`. It may report a diagnostic."""
        return self.get_truthiness(value)

    def apply_bool_op(self, op: str, left: Value, right: Value, span: Span) -> Value:
        """Return `left and right` or `left or right`, where the truth of `left` is unknown."""
        self.ev.heap.escape_values(left, right, invalidate_containers=False)
        return UNKNOWN

    def create_closure(self, node: tree.FunctionDef | tree.Lambda) -> Function:
        ev = self.ev
        defaults = {
            parameter.name: evaluate_expr(ev, parameter.default)
            for parameter in node.parameters
            if parameter.default is not None
        }
        return Function(ev, node, ev.line, defaults)

    def assign_target(self, target: tree.Expr, value: Value, bind: Bind) -> None:
        """Assign `value` to `target` with unpacking. `bind` is called for every name, even if unpacking fails."""
        ev, span = self.ev, self.ev.get_span(target)
        if isinstance(target, tree.Name):
            bind(target.id, value, span)
        elif isinstance(target, tree.Tuple | tree.List):
            for item, part in zip(target.items, self._unpack_values(target.items, value, span), strict=True):
                self.assign_target(item.value if isinstance(item, tree.Starred) else item, part, bind)
        elif isinstance(target, tree.Subscript):
            ev.get_view(evaluate_expr(ev, target.value)).set_item(ev, evaluate_expr(ev, target.index), value, span)
        elif isinstance(target, tree.Attribute):
            ev.get_view(evaluate_expr(ev, target.value)).set_attribute(ev, target.name, value, span)

    def _unpack_values(self, targets: Sequence[tree.Expr], value: Value, span: Span) -> Sequence[Value]:
        ev, count = self.ev, len(targets)
        elements = ev.get_view(value).get_elements(ev)
        star_index = next((index for index, target in enumerate(targets) if isinstance(target, tree.Starred)), None)
        if elements is not None and star_index is None and len(elements) == count:
            return elements
        if elements is not None and star_index is not None and len(elements) >= count - 1:
            end = len(elements) - (count - 1 - star_index)
            return [*elements[:star_index], ev.heap.track_container(list(elements[star_index:end])), *elements[end:]]
        diagnostic = (
            value.make_unpack_diagnostic(count, span)
            if isinstance(value, ResultList) and elements is not None
            else None
        )
        if (
            diagnostic is None
            and ev.interpreter is ev.script
            and (elements is not None or isinstance(value, SCALAR_TYPES))
        ):
            actual = ev.get_view(value).noun if elements is None else format_count(len(elements), "value")
            diagnostic = Diagnostic(
                rules.NAME_UNPACK, span, f"cannot unpack {actual} into {format_count(count, 'name')}"
            )
        if diagnostic is not None:
            ev.sink.report_diagnostic(diagnostic)
        return [UNKNOWN if index == star_index else ev.get_view(value).get_any_element(ev) for index in range(count)]
