"""The builder of one Relax function. It needs no syntax tree, so script bodies and host code can both drive it.

Its owner pushes it on `ev.builders`, where the built-ins find it. The operations that also check the IR are functions
that take a builder: `emit_binding` in `bindings.py`, `close_dataflow_block` in `dataflow.py`, and `emit_return` and
`finish_function` in `function.py`.
"""

from collections.abc import Iterable
from typing import NamedTuple

from ir_lsp.arith.expr import Var
from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.evaluate.protocols import CallContext, Evaluator, Value
from ir_lsp.ir import relax
from ir_lsp.ir.relax_symbolic_vars import collect_defined_symbols
from ir_lsp.ir.relax_type_compatibility import TypeMatch
from ir_lsp.source.span import Span


class FunctionOptions(NamedTuple):
    is_pure: bool | None = True  # None if it is unknown
    is_private: bool = False
    is_in_module: bool = False
    checks_well_formed: bool = True
    device_kinds: tuple[str, ...] | None = None  # of the module's virtual devices; None if they are unknown


class BuilderState(NamedTuple):
    """Every input of a statement other than the names that it reads. It is the key of the statement cache."""

    dataflow: Span | None = None  # the header of the enclosing dataflow block
    output: Span | None = None  # the `R.output` call that has ended that block
    defined: frozenset[Var] = frozenset()  # symbolic dimensions that a parameter or an `R.match_cast` defines
    unbound: frozenset[Var] = frozenset()  # symbolic dimensions that are declared, and certainly not defined


class ImpureCall(NamedTuple):
    """A call with side effects, outside any dataflow block."""

    span: Span
    callee: relax.Node | str


class ReturnValue(NamedTuple):
    value: relax.Node
    span: Span


class Attribute(NamedTuple):
    key: str
    value: Value
    span: Span


class Output(NamedTuple):
    """A call of `R.output`, with the value and the span of each argument."""

    span: Span
    arguments: list[tuple[Value, Span]]


class UnknownStatement(NamedTuple):
    """A statement whose effect is unknown. Each flag disables the checks that such an effect would invalidate."""

    may_return: bool = False
    may_set_attributes: bool = False


class AnnotationMismatch(NamedTuple):
    """A value that contradicts its annotation. `span` is that of the diagnostic."""

    span: Span
    value: relax.Node
    match: TypeMatch


type Item = relax.Binding | AnnotationMismatch | ImpureCall | ReturnValue | Attribute | Output | UnknownStatement


class OpenBlock(NamedTuple):
    outer_state: BuilderState
    start_index: int  # in `Builder.items`


class Builder:
    """A `ReplayableBuilder`: every modification replaces `state` or appends to `items`."""

    def __init__(self, ev: Evaluator, options: FunctionOptions, created_at: int | None = None) -> None:
        """Host code passes a heap timestamp as `created_at`. A script passes None: its statement cache tracks it."""
        self.ev, self.options, self._created_at = ev, options, created_at
        self.state = BuilderState()
        self.items: list[Item] = []
        # The `R.call_tir` calls without a diagnostic, keyed by the identities of the callee and of the types.
        self.verified_calls: dict[tuple[int, ...], Value] = {}

    def define_parameters(self, parameters: Iterable[relax.Variable]) -> None:
        """Begin the body, in which the symbolic dimensions of `parameters` are defined."""
        self.state = BuilderState(defined=collect_defined_symbols(*[parameter.type for parameter in parameters]))

    def record_mutation(self) -> None:
        """Record that a built-in is about to modify the builder.

        If host code may run it any number of times, the function becomes incomplete and `UnknownResultError` is raised.
        """
        if self._created_at is not None and not self.ev.heap.record_mutation(self._created_at):
            self.record_unknown_statement(may_return=True, may_set_attributes=True)
            raise UnknownResultError

    def record_unknown_statement(self, *, may_return: bool = False, may_set_attributes: bool = False) -> None:
        self.items.append(UnknownStatement(may_return, may_set_attributes))

    def report_ill_formed(self, diagnostic: Diagnostic) -> None:
        """Report `diagnostic` if TVM runs its well-formedness check, which alone detects the error."""
        if self.options.checks_well_formed:
            self.ev.sink.report_diagnostic(diagnostic)

    def open_block(self, dataflow: Span | None = None) -> OpenBlock:
        """Begin a nested block. `dataflow` is its header if it is a dataflow block."""
        block = OpenBlock(self.state, len(self.items))
        self.state = self.state._replace(dataflow=dataflow, output=None)
        return block

    def close_block(self, block: OpenBlock, *consumed: type[Item]) -> list[Item]:
        """End `block` and return all its items. Those of the classes `consumed` are removed from the function."""
        outer, items = block.outer_state, self.items[block.start_index :]
        self.state = self.state._replace(dataflow=outer.dataflow, output=outer.output)
        self.items[block.start_index :] = [item for item in items if type(item) not in consumed]
        return items


def get_builder(call: CallContext) -> Builder:
    """Return the current builder. Raise `UnknownResultError` if no Relax function is being built."""
    builder = call.ev.builders.get_current(Builder)
    if builder is None:
        raise UnknownResultError
    return builder


def get_mutable_builder(call: CallContext) -> Builder:
    """Like `get_builder`, for a built-in that modifies the builder."""
    builder = get_builder(call)
    builder.record_mutation()
    return builder
