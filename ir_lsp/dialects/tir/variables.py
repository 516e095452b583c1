"""TensorIR's kinds of variable, and the meta variable."""

from collections.abc import Sequence

from ir_lsp.arith.expr import Range, Var
from ir_lsp.evaluate.fingerprint import GetFingerprint
from ir_lsp.evaluate.protocols import AbstractValue, Evaluator, Value
from ir_lsp.ir.tir import Buffer
from ir_lsp.source.span import Span

UNNAMED = ""  # the name of a variable or buffer before its first assignment


class IterationVariable(Var):
    """A loop variable, a block axis or a thread index. `role` describes it in hovers and related locations."""

    __slots__ = ("domain", "role")

    def __init__(self, dtype: str | None, origin: Span, domain: Range | None, role: str) -> None:
        super().__init__(UNNAMED, dtype, origin)
        self.domain, self.role = domain, role


class LoopVariable(IterationVariable):
    __slots__ = ()


class RemappedAxis(IterationVariable):
    """An axis of `T.axis.remap`, whose domain is that of a loop variable."""

    __slots__ = ()


class ThreadIndex(IterationVariable):
    """A thread variable. The first `T.launch_thread` sets `domain` and `launch`."""

    __slots__ = ("launch", "tag")

    def __init__(self, dtype: str | None, origin: Span, tag: str | None) -> None:
        super().__init__(dtype, origin, None, f"index of {tag or 'a thread'}")
        self.tag = tag
        self.launch: Span | None = None


class Pointer(Var):
    """A handle, or the data pointer of a buffer."""

    __slots__ = ("owner", "scope")

    def __init__(self, origin: Span, scope: str | None) -> None:
        super().__init__(UNNAMED, "handle", origin)
        self.scope = scope
        self.owner: Buffer | None = None  # the buffer whose data pointer it was created as


def assign_name(value: Value, name: str, span: Span) -> None:
    """Give each unnamed variable or buffer in `value` the `name` and `span` of the target that it is assigned to."""
    if isinstance(value, tuple | list):
        for index, element in enumerate(value):
            assign_name(element, f"{name}_{index}", span)
    elif isinstance(value, Var | Buffer) and value.name == UNNAMED:
        value.name, value.origin = name, span
        if isinstance(value, Buffer | Pointer):
            assign_name(value.data if isinstance(value, Buffer) else value.owner, name, span)


class MetaVariable(AbstractValue):
    """`T.meta_var(value)`. Assigning it binds the name to `value`, and emits no statement."""

    noun = "a T.meta_var, which can only be assigned to a name"

    def __init__(self, value: Value) -> None:
        self.value = value

    def get_elements(self, ev: Evaluator) -> Sequence[Value] | None:
        elements = ev.get_view(self.value).get_elements(ev)
        return None if elements is None else [MetaVariable(element) for element in elements]

    def mark_escaped(self, ev: Evaluator) -> None:
        ev.heap.escape_values(self.value, invalidate_containers=False)

    def get_fingerprint(self, fingerprint_part: GetFingerprint) -> object:
        return MetaVariable, fingerprint_part(self.value)
