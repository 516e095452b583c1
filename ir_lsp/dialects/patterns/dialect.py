"""The built-ins that name dataflow patterns. They record their arguments for the codegen pass."""

from ir_lsp.dialects.patterns import dpl
from ir_lsp.evaluate.dialect import Dialect
from ir_lsp.evaluate.protocols import UNKNOWN, AbstractValue, CallContext, Evaluator, Value
from ir_lsp.ir.dataflow_pattern import FusionPattern, Pattern
from ir_lsp.passes.codegen.printer import format_pattern
from ir_lsp.passes.codegen.registry import PatternRegistration
from ir_lsp.passes.file_pass import PassCall
from ir_lsp.source.span import Span


class RegisteredPatterns(AbstractValue):
    """The result of a query of TVM's pattern registry. Registering or fusing it defines no new name."""

    def get_fingerprint(self, fingerprint_part: object) -> object:
        return RegisteredPatterns

    def get_item(self, ev: Evaluator, index: Value, span: Span) -> Value:
        return self

    def get_any_element(self, ev: Evaluator) -> Value:
        return self


class FusionPatternView(AbstractValue):
    noun = "a fusion pattern"

    def __init__(self, entry: FusionPattern) -> None:
        self.entry = entry

    def get_attribute(self, ev: Evaluator, name: str, span: Span) -> Value:
        return {"name": self.entry.name, "pattern": self.entry.pattern}.get(name) or UNKNOWN

    def describe_for_hover(self) -> str | None:
        return format_pattern(self.entry.pattern, self.entry.roles) if self.entry.pattern else None


def _make_fusion_pattern(
    origin: Span, name: Value = None, pattern: Value = None, roles: Value = None, *checks: Value
) -> FusionPattern:
    known_pattern = pattern if isinstance(pattern, Pattern) else None
    return FusionPattern(name if isinstance(name, str) else None, known_pattern, dpl.extract_roles(roles), origin)


def _evaluate_fusion_pattern(call: CallContext) -> FusionPattern:
    return _make_fusion_pattern(
        call.get_argument_span("name"), call["name"], call["pattern"], call["annotation_patterns"]
    )


def _record_patterns(call: CallContext, is_registered: bool) -> None:
    ev, patterns = call.ev, call["patterns"]
    entries = tuple(
        item
        if isinstance(item, FusionPattern)
        else _make_fusion_pattern(call.get_argument_span("patterns", index, 0), *_get_tuple_fields(item))
        for index, item in enumerate(patterns if isinstance(patterns, tuple | list) else [patterns])
        if not isinstance(item, RegisteredPatterns)
    )
    ev.sink.add_observation(
        PatternRegistration(call.span, entries, is_registered, ev.heap.is_unconditional, ev.is_in_followed_call)
    )


def _get_tuple_fields(item: Value) -> tuple[Value, ...]:
    return item if isinstance(item, tuple) else ()


def _record_fusion(call: CallContext) -> Value:
    _record_patterns(call, is_registered=False)
    call.ev.sink.add_observation(PassCall("FuseOpsByPattern"))
    return UNKNOWN


def _record_codegen_run(call: CallContext) -> Value:
    call.ev.sink.add_observation(PassCall("RunCodegen"))
    return UNKNOWN


DIALECT = Dialect(
    {
        **dpl.BUILTINS,
        "relax.transform.FusionPattern": _evaluate_fusion_pattern,
        "relax.transform.FuseOpsByPattern": _record_fusion,
        "relax.transform.RunCodegen": _record_codegen_run,
        "relax.backend.pattern_registry.register_patterns": lambda call: _record_patterns(call, is_registered=True),
        "relax.backend.get_pattern": lambda call: RegisteredPatterns(),
        "relax.backend.get_patterns_with_prefix": lambda call: RegisteredPatterns(),
    },
    {Pattern: dpl.PatternView, FusionPattern: FusionPatternView},
)
