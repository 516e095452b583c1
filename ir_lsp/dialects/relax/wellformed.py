"""The rules that TVM reports only as "not well-formed": purity, and symbolic dimensions without a value."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from ir_lsp.arith.expr import Expr, Var, collect_variables
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, Fix, RelatedLocation, quote_string
from ir_lsp.dialects.relax import feature_gates
from ir_lsp.dialects.relax.builder import Attribute, Builder, ImpureCall
from ir_lsp.dialects.relax.operators.operands import format_source_name
from ir_lsp.dialects.relax.operators.registry import is_impure
from ir_lsp.dialects.relax.prim_func_types import is_prim_func
from ir_lsp.ir import relax
from ir_lsp.ir.relax_symbolic_vars import collect_dimensions
from ir_lsp.ir.relax_types import FuncType, Type
from ir_lsp.source.span import Span
from ir_lsp.syntax.lexer import tokenize

FORCE_PURE = "relax.force_pure"
_MAX_RELATED_CALLS = 4
_PURE_VARIANTS = {"call_packed": "call_pure_packed", "invoke_closure": "invoke_pure_closure"}


def get_children(node: relax.Node) -> Sequence[relax.Node]:
    """Return the operands of `node`. Bodies are excluded: their statements are checked when they are executed."""
    if type(node) is relax.Call:
        return node.args if isinstance(node.callee, str) else (node.callee, *node.args)
    if type(node) is relax.Tuple:
        return node.fields
    return (node.tuple,) if type(node) is relax.TupleItem else ()


def check_value(builder: Builder, value: relax.Node, span: Span, *types: Type) -> None:
    """Record the impure calls of a bound or returned `value`, and report undefined symbols in it and in `types`."""
    if not builder.options.checks_well_formed:
        return
    nodes = [value]
    for node in nodes:
        if type(node) is not relax.Variable:
            nodes += get_children(node)
            if type(node) is relax.Call and _has_effects(node.callee):
                _record_impure_call(builder, ImpureCall(node.origin or span, node.callee))
    state = builder.state
    if not state.unbound:
        return
    if type(value) is relax.Call and not builder.ev.release.supports(feature_gates.SCALARS_ARE_VARIABLES):
        nodes = [node for node in nodes if type(node) is not relax.PrimValue]  # TVM does not check these operands
    used = [
        symbol
        for symbol in collect_variables(*collect_dimensions(*types), *_iterate_scalars(nodes))
        if symbol in state.unbound
    ]
    for symbol in used:
        statement = span.line.span
        builder.report_ill_formed(
            make_undefined_dimension_diagnostic(symbol, statement, "no parameter or earlier R.match_cast gives it one")
        )
    if used:
        builder.state = state._replace(unbound=state.unbound.difference(used))


def _iterate_scalars(nodes: Sequence[relax.Node]) -> Iterator[Expr]:
    for node in nodes:
        if isinstance(node, relax.PrimValue):
            yield node.value
        elif isinstance(node, relax.Call | relax.ShapeValue):
            yield from collect_dimensions(node.type)


def make_undefined_dimension_diagnostic(symbol: Var, statement_span: Span, reason: str) -> Diagnostic:
    """Return the diagnostic for the first use of `symbol` in `statement_span`."""
    declaration = RelatedLocation(symbol.origin, "Dimension", symbol.name, "declared here")
    return Diagnostic(
        rules.RELAX_UNDEFINED_DIMENSION,
        _find_first_use(symbol.name, statement_span) or statement_span,
        f"the symbolic dimension {symbol.name} has no value: {reason}",
        t"A symbol gets its value where it is a whole dimension in the type of a parameter or of an R.match_cast. "
        t"Declaring {declaration} gives it none, so the function is not well-formed.",
    )


def _find_first_use(name: str, span: Span) -> Span | None:
    """Return the first token or word of a string in `span` that is `name`, and is no attribute, keyword or target."""
    tokens = tokenize(span.line.text)
    for (_, previous, _, _), (_, text, start, _), (_, following, _, _) in zip(
        [tokens[-1], *tokens], tokens, tokens[1:], strict=False
    ):
        word = re.search(rf"(?<![\w.]){re.escape(name)}\b", text)
        is_use = text != name or (previous != "." and following != "=")
        if word and is_use and span.start <= start < span.end:
            return Span(span.line, start + word.start(), start + word.end())
    return None


def _has_effects(callee: relax.Node | str) -> bool:
    if isinstance(callee, str):
        return is_impure(callee)
    return isinstance(callee.type, FuncType) and callee.type.is_pure is False


def _get_callee_name(call: ImpureCall) -> str:
    return format_source_name(call.span, "this call(").partition("(")[0]


def _get_callee_locations(call: ImpureCall) -> list[RelatedLocation]:
    callee = call.callee
    if not isinstance(callee, relax.GlobalVariable | relax.Variable):
        return []
    return [RelatedLocation(callee.origin, "Function", callee.name, "is impure")]


def _suggest_pure_variant(call: ImpureCall) -> str:
    """Return the clause of a help text that names a pure alternative to `call`, or an empty string."""
    name, callee = _get_callee_name(call).rpartition(".")[2], call.callee
    if name in _PURE_VARIANTS:
        return f"; if it has no effects, use R.{_PURE_VARIANTS[name]}"
    return (
        "; or call the prim_func through R.call_tir" if isinstance(callee, relax.Node) and is_prim_func(callee) else ""
    )


def _record_impure_call(builder: Builder, call: ImpureCall) -> None:
    """Report `call` if it is in a dataflow block. Otherwise keep it for `check_purity`."""
    if builder.state.dataflow is None:
        builder.items.append(call)
        return
    block = RelatedLocation(builder.state.dataflow, "Block", "R.dataflow()", "allows no effects")
    builder.report_ill_formed(
        Diagnostic(
            rules.RELAX_IMPURE_IN_DATAFLOW,
            call.span,
            f"{_get_callee_name(call)} is impure, but a dataflow block may hold only pure calls",
            t"Passes reorder and drop the bindings of {block}, "
            t"so TVM finds a function with such a call not well-formed.",
            [block, *_get_callee_locations(call)],
            f"move the call out of the block{_suggest_pure_variant(call)}",
        )
    )


def check_purity(
    builder: Builder,
    function: RelatedLocation,
    calls: Sequence[ImpureCall],
    attributes: Mapping[str, Attribute],
    make_impure_fix: Callable[[], Fix | None],
) -> None:
    """Report the first of `calls` if `function` is pure, and `relax.force_pure` if it is declared impure."""
    name, is_pure, forced = function.name, builder.options.is_pure, attributes.get(FORCE_PURE)
    is_forced = forced is not None and builder.ev.get_view(forced.value).get_truthiness()
    if forced is not None and is_forced and is_pure is False:
        summary = f"{name} has the attribute {quote_string(FORCE_PURE)}, but is declared with pure=False"
        locations = [function._replace(role="declared impure")]
        builder.report_ill_formed(
            Diagnostic(rules.RELAX_ATTRIBUTE, forced.span, summary, "", locations, "remove one of the two")
        )
    if not calls or not is_pure or is_forced is not False:
        return
    first, *others = calls[:_MAX_RELATED_CALLS]
    other_locations = [RelatedLocation(call.span, "Call", _get_callee_name(call), "also impure") for call in others]
    builder.report_ill_formed(
        Diagnostic(
            rules.RELAX_IMPURE_CALL,
            first.span,
            f"{_get_callee_name(first)} is impure, but {name} is a pure function",
            t"{function} is pure by default, and TVM finds a pure function with such a call not well-formed.",
            [function, *_get_callee_locations(first), *other_locations],
            f"declare {name} with @R.function(pure=False){_suggest_pure_variant(first)}",
            make_impure_fix(),
        )
    )
