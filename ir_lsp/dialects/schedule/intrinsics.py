"""The built-ins `TensorIntrin.register` and `IndexMap.from_func`, and the registry of a file's tensor intrinsics."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, RelatedLocation, quote_string
from ir_lsp.diagnostics.errors import DiagnosticError
from ir_lsp.diagnostics.formatting import format_count
from ir_lsp.dialects.schedule.index_map import from_func
from ir_lsp.evaluate.dialect import Dialect
from ir_lsp.evaluate.protocols import CallContext, Evaluator
from ir_lsp.ir.tir import PrimFunc
from ir_lsp.source.span import Span


class Intrinsic(NamedTuple):
    """One call of `TensorIntrin.register`. A field that is None is unknown."""

    name: str | None
    description: PrimFunc | None
    implementation: PrimFunc | None
    span: Span
    created_at: int
    is_certain: bool  # it runs exactly once


_REGISTRIES: WeakKeyDictionary[Evaluator, list[Intrinsic]] = WeakKeyDictionary()


def lookup_intrinsic(ev: Evaluator, name: str) -> Intrinsic | None:
    """Return the registration of `name` that is certain to be in effect, or None.

    A registration in the standalone check of a function is visible only within that check.
    """
    visible = [
        intrinsic
        for intrinsic in _get_registry(ev)
        if intrinsic.name in (name, None)
        and (intrinsic.is_certain or ev.heap.is_created_in_branch(intrinsic.created_at))
    ]
    is_unambiguous = len(visible) == 1 or (bool(visible) and visible[-1].is_certain)
    return visible[-1] if is_unambiguous and visible[-1].name == name else None


def _get_registry(ev: Evaluator) -> list[Intrinsic]:
    # The query cache does not track the registry, so record a side effect to prevent reuse of the current query.
    ev.heap.record_mutation(0)
    return _REGISTRIES.setdefault(ev, [])


def _register_intrinsic(call: CallContext) -> None:
    ev, name, overrides = call.ev, call["name"], call["override"] is not False
    description, implementation = (
        function if isinstance(function, PrimFunc) else None for function in (call["desc"], call["impl"])
    )
    if description and implementation:
        _require_same_arity(call, description, implementation)
    name, is_certain = name if isinstance(name, str) else None, ev.heap.is_unconditional
    previous = lookup_intrinsic(ev, name) if name and is_certain and not overrides else None
    if name and previous and previous.is_certain:
        summary = f"the intrinsic {quote_string(name)} is already registered"
        location = RelatedLocation(previous.span, "Intrinsic", quote_string(name), "is registered here")
        help = "use another name, or pass override=True"
        raise DiagnosticError(
            Diagnostic(
                rules.SCHEDULE_INTRINSIC, call.get_argument_span("name"), summary, locations=[location], help=help
            )
        )
    if name or overrides:
        _get_registry(ev).append(
            Intrinsic(name, description, implementation, call.span, ev.heap.create_timestamp(), is_certain)
        )


def _require_same_arity(call: CallContext, description: PrimFunc, implementation: PrimFunc) -> None:
    functions = description, implementation
    if len(description.parameters) == len(implementation.parameters) or not all(
        function.is_complete for function in functions
    ):
        return
    arity_texts = [f"takes {format_count(len(function.parameters), 'parameter')}" for function in functions]
    raise DiagnosticError(
        Diagnostic(
            rules.SCHEDULE_INTRINSIC,
            call.get_argument_span("impl"),
            f"the description {arity_texts[0]}, but the implementation {arity_texts[1]}",
            locations=[
                RelatedLocation(f.origin, "Function", f.name, role)
                for f, role in zip(functions, arity_texts, strict=True)
            ],
            help="they are paired by position, so give both the same buffers in the same order",
        )
    )


DIALECT = Dialect({"tir.TensorIntrin.register": _register_intrinsic, "tir.IndexMap.from_func": from_func})
