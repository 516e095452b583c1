"""The builder of a PrimFunc. As in TVM's IRBuilder, it is a stack of open frames that each collect statements.

A driver creates a `PrimFuncBuilder`, pushes it on `ev.builders`, evaluates code that calls the `T.*` built-ins, and
passes the builder to `finalize_function`. The driver is either the script interpreter or a value of host code.
"""

from collections.abc import Callable
from typing import NamedTuple

from ir_lsp.arith.expr import IntImm, Var
from ir_lsp.arith.ops import get_const_int
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, RelatedLocation
from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.dialects.tir.misplacement import find_names_defined_since, suggest_placement
from ir_lsp.evaluate.protocols import (
    UNKNOWN,
    AbstractValue,
    Builtin,
    CallContext,
    Evaluator,
    ScriptOptions,
    Semantics,
    Value,
)
from ir_lsp.ir.annotations import AnnotationDict
from ir_lsp.ir.tir import Body, Buffer, Evaluate, Stmt, UnknownStmt
from ir_lsp.source.span import Span

# Statements that open a frame for the rest of their suite, without an indented body.
UNINDENTED_STATEMENT_KINDS = frozenset({"assignment", "assertion", "declaration", "allocation"})


class Frame(AbstractValue):
    """The result of `T.sblock`, `T.serial`, `T.attr` and similar built-ins.

    `with` and `for` open it for their body. In a script, an expression statement or an assignment opens it until the
    enclosing frame closes.
    """

    noun = "a scope"
    statement_kind = "statement"  # names the frame in `tir-misplaced` messages

    def __init__(self, origin: Span) -> None:
        self.origin = origin

    def enter_frame(self, builder: PrimFuncBuilder) -> Value:
        """Return the value to bind to the target of `with` or `for`, or the frame itself if it has none."""
        return self

    def exit_frame(self, body: Body) -> Body:
        """Return the statements to append to the enclosing frame, given the `body` that this frame collected."""
        return body

    def enter_context(self, ev: Evaluator) -> Value:
        builder = find_builder(ev)
        return UNKNOWN if builder is None else builder.enter_host_frame(self)

    def exit_context(self, ev: Evaluator) -> None:
        if builder := find_builder(ev):
            builder.exit_host_frame()

    def mark_escaped(self, ev: Evaluator) -> None:
        if builder := find_builder(ev):
            builder.emit_unknown_statement()

    def get_truthiness(self) -> bool:
        return True


class StatelessFrame(Frame):
    """A frame whose only effect is to apply `wrap_body` to its body. Its target is bound to `value`."""

    def __init__(
        self, origin: Span, statement_kind: str, wrap_body: Callable[[Body], Body], value: Value = None
    ) -> None:
        super().__init__(origin)
        self.statement_kind, self._wrap_body, self._value = statement_kind, wrap_body, value

    def enter_frame(self, builder: PrimFuncBuilder) -> Value:
        return self if self._value is None else self._value

    def exit_frame(self, body: Body) -> Body:
        return self._wrap_body(body)


def make_prefix_frame(statement: Stmt, origin: Span, statement_kind: str, value: Value = None) -> Frame:
    """Return a frame that prepends `statement` to its body: a construct that is nested in TVM, and flat in our IR."""
    return StatelessFrame(origin, statement_kind, lambda body: (statement, *body), value)


class UnknownFrame(Frame):
    """Represents an unknown construct, which may be a block, a loop, or no frame at all."""

    def enter_frame(self, builder: PrimFuncBuilder) -> Value:
        builder.is_complete = False
        return UNKNOWN

    def exit_frame(self, body: Body) -> Body:
        return (UnknownStmt(self.origin, body),)


class AllocatingFrame(Frame):
    """A function or a block: the frames that own allocations and annotations."""

    def __init__(self, origin: Span, name: str) -> None:
        super().__init__(origin)
        self.name = name
        self.allocations: list[Buffer] = []
        self.annotations = AnnotationDict[Value]()

    @property
    def location(self) -> RelatedLocation:
        raise NotImplementedError


class FunctionFrame(AllocatingFrame):
    """The outermost frame. A driver may append to `parameters` until the function is finalized."""

    def __init__(self, origin: Span, name: str) -> None:
        super().__init__(origin, name)
        self.parameters: list[Buffer | Var] = []
        self.matches: dict[Buffer | Var, Buffer] = {}  # by parameter
        # Buffers whose parameter a later `T.match_buffer` matches again, with the span of that call's argument.
        self.displaced_buffers: dict[Buffer, Span] = {}

    @property
    def location(self) -> RelatedLocation:
        return RelatedLocation(self.origin, "Function", self.name, "its top level is directly under this line")


type ScopeLevels = tuple[str, str]  # the outer and the inner level of the GPU execution hierarchy


class ScopeExtent(NamedTuple):
    """The number of instances of the inner level per outer level, such as threads per warp."""

    levels: ScopeLevels
    extent: int
    origins: tuple[Span, ...]  # the declarations from which it is derived


class PrimFuncBuilder:
    def __init__(
        self, ev: Evaluator, function: FunctionFrame, options: ScriptOptions, script: Semantics | None = None
    ) -> None:
        """`options` has the flags of `T.prim_func`: `private`, `check_well_formed` and `s_tir`.

        `script` is the interpreter of the TVMScript body, or None if host code drives the builder.
        """
        self.ev, self.function, self.options, self._script = ev, function, options, script
        self._created_at = ev.heap.create_timestamp()
        # A script function has its own error count, which includes the errors of its signature.
        self._initial_error_count = ev.sink.error_count if script is None else 0
        self.frames: list[Frame] = [function]
        self._bodies: list[list[Stmt]] = [[]]  # parallel to `frames`
        self._host_frame_depths: list[int] = []  # `len(frames)` before each open host `with`
        self.scalar_parameters: dict[str, str] | None = None  # dtypes by name, only while a signature is evaluated
        self.is_complete = True  # no statement or frame is unknown
        self.escaped: set[Var | Buffer] = set()  # passed to unanalyzed code, which may have defined them
        self.rebindings: dict[Stmt, Var] = {}  # the outer variable that each assignment shadows
        self.uses_pointers = False
        self.may_define_anything = False  # after a syntax error, an undefined name or an unknown thread variable
        self.kernel_count = 0
        self.scope_extents: list[ScopeExtent] = []
        self.first_block: Span | None = None  # the first block or block allocation
        self.has_block_allocation = False
        self.macro_depth = 0
        self.macro_block: Span | None = None  # see `PrimFunc.macro_block`

    @property
    def has_errors(self) -> bool:
        return self.ev.sink.error_count > self._initial_error_count

    def _record_mutation(self) -> bool:
        """Record that the current code modifies the builder. Return True if that code is certain to run once."""
        ev = self.ev
        if self._script is None:
            return ev.heap.record_mutation(self._created_at)
        return not ev.heap.is_conditional or ev.interpreter is self._script

    # Statements

    def emit_statement(self, statement: Stmt) -> None:
        """Append `statement` to the innermost frame, wrapped in an `UnknownStmt` if it may not be emitted."""
        if not self._record_mutation():
            self.is_complete, statement = False, UnknownStmt(statement.origin, (statement,))
        self._bodies[-1].append(statement)

    def emit_unknown_statement(self) -> None:
        """Record that the current source statement has an unknown effect on the function."""
        self._record_mutation()
        self.is_complete, body = False, self._bodies[-1]
        if not (body and isinstance(body[-1], UnknownStmt)):
            body.append(UnknownStmt(self.ev.line.span))

    # Opening and closing frames

    def open_frame(self, frame: Frame) -> Value:
        value = frame.enter_frame(self)
        self.frames.append(frame)
        self._bodies.append([])
        return value

    def close_frames(self, depth: int) -> None:
        """Close the innermost frames until `depth` frames remain."""
        while len(self.frames) > depth:
            frame, body = self.frames.pop(), self._bodies.pop()
            self._bodies[-1] += frame.exit_frame(_remove_no_ops(body))

    def enter_host_frame(self, frame: Frame) -> Value:
        """Open `frame` for a `with` statement of host code, and return the value of its target.

        In a helper that a script calls, the frame is unknown, and stays open until the end of the script's suite.
        """
        if self._script is not None:
            return self.open_frame(UnknownFrame(frame.origin))
        self._host_frame_depths.append(len(self.frames))
        is_known = self._record_mutation() and frame not in self.frames
        return self.open_frame(frame if is_known else UnknownFrame(frame.origin))

    def exit_host_frame(self) -> None:
        if self._script is None:
            self.close_frames(self._host_frame_depths.pop())

    def finish_body(self) -> Body:
        """Close every frame but the function's, and return its body, which is never empty."""
        self.close_frames(1)
        return _remove_no_ops(self._bodies[0]) or (Evaluate(self.function.origin, IntImm(0)),)

    # Finding frames

    def find_nearest_frame[F: Frame](self, kind: type[F]) -> F | None:
        """Return the innermost open frame of `kind`. Raise `UnknownResultError` if an unknown frame may be one."""
        frame = next((frame for frame in reversed(self.frames) if isinstance(frame, kind | UnknownFrame)), None)
        if isinstance(frame, UnknownFrame) or not self._record_mutation():
            self.emit_unknown_statement()
            raise UnknownResultError
        return frame

    def require_nearest_frame[F: Frame](self, kind: type[F], call: CallContext, description: str) -> F:
        """Return the innermost open frame of `kind`, which `call` requires. `description` names it in the error."""
        if (frame := self.find_nearest_frame(kind)) is None:
            summary = f"{call.callee_span.text} must be directly in {description}, but none encloses it"
            raise DiagnosticError(Diagnostic(rules.TIR_MISPLACED, call.callee_span, summary))
        return frame

    def require_direct_frame[F: AllocatingFrame](self, kind: type[F], call: CallContext, description: str) -> F:
        """Like `require_nearest_frame`, and also reject `call` if another frame is open inside that frame."""
        innermost_frame = self.frames[-1]
        if isinstance(innermost_frame, kind) and self._record_mutation():
            return innermost_frame
        owner = self.require_nearest_frame(kind, call, description)
        index = self.frames.index(owner)
        obstacle, span = self.frames[index + 1], call.callee_span
        noun = obstacle.statement_kind
        relation = "after" if noun in UNINDENTED_STATEMENT_KINDS else "inside"
        summary = f"{span.text} must be directly in {description}, but is {relation} {_add_article(noun)}"
        location = RelatedLocation(obstacle.origin, "Statement", "", f"this {noun} opens a scope in between")
        help_text = self._suggest_placement(index, is_axis=call.path.startswith("T.axis."))
        raise DiagnosticError(
            Diagnostic(rules.TIR_MISPLACED, span, summary, locations=[owner.location, location], help=help_text)
        )

    def _suggest_placement(self, index: int, is_axis: bool) -> str:
        """Return the help for the current statement, which must be directly in `self.frames[index]`."""
        scope, (owner, obstacle, *inner) = self.ev.scope, self.frames[index:]
        dependencies = find_names_defined_since(scope, self.ev.line, obstacle.origin.line)
        can_hoist_loop = (
            is_axis
            and not self._bodies[index]
            and all(
                frame.statement_kind == "loop"
                and not find_names_defined_since(scope, frame.origin.line, owner.origin.line)
                for frame in (obstacle, *inner)
            )
        )
        return suggest_placement(obstacle.statement_kind, dependencies, owner is not self.function, can_hoist_loop)


def _add_article(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"


def _remove_no_ops(statements: list[Stmt]) -> Body:
    """Drop each `T.evaluate(0)` from a sequence, as TVM does. A nonempty sequence keeps at least one statement."""
    if len(statements) < 2:
        return tuple(statements)
    remaining = [node for node in statements if not (type(node) is Evaluate and get_const_int(node.value) == 0)]
    return tuple(remaining or statements[:1])


def find_builder(ev: Evaluator) -> PrimFuncBuilder | None:
    """Return the innermost open builder, or None if there is none or it belongs to another dialect."""
    return ev.builders.get_current(PrimFuncBuilder)


def with_builder(builtin: Callable[[CallContext, PrimFuncBuilder], Value]) -> Builtin:
    """Adapt a `builtin` that modifies the current builder. If no builder is open, the call is unknown.

    If `builtin` fails, its arguments escape, so that what it would have defined is not reported as undefined.
    """

    def call_builtin(call: CallContext) -> Value:
        if (builder := find_builder(call.ev)) is None:
            call.escape_arguments(invalidate_containers=False)
            raise UnknownResultError
        try:
            return builtin(call, builder)
        except DiagnosticError, UnknownResultError:
            call.escape_arguments(invalidate_containers=False)
            builder.emit_unknown_statement()
            raise

    return call_builtin
