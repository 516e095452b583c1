"""Formats a mismatch: the expected pattern, the use site and the actual value."""

from ir_lsp.diagnostics.diagnostic import quote_string
from ir_lsp.diagnostics.formatting import format_count, format_list
from ir_lsp.ir import dataflow_pattern as p
from ir_lsp.ir import relax
from ir_lsp.ir.relax_printer import format_shape, format_type
from ir_lsp.passes.codegen.matcher import Mismatch, Subject, UseSite, accepts_argument_count, is_computed
from ir_lsp.passes.codegen.printer import format_constant, format_constraint, format_operator, format_pattern
from ir_lsp.source.span import Span


def get_mismatch_span(mismatch: Mismatch) -> Span | None:
    """Return the span of the mismatched value if it is computed, otherwise that of the node that uses it."""
    actual, use_site = mismatch.actual, mismatch.use_site
    if isinstance(actual, relax.Node) and is_computed(actual) and mismatch.previous_match is None and actual.origin:
        return actual.origin
    if use_site is None:
        return actual.origin if isinstance(actual, relax.Tuple) else None
    return use_site.user.origin


def describe_mismatch(mismatch: Mismatch) -> str:
    actual, position_text = mismatch.actual, describe_use_site(mismatch.use_site)
    if mismatch.previous_match is not None:
        previous_text, actual_text = describe_subject(mismatch.previous_match), describe_subject(actual)
        qualifier = "another " * (actual_text == previous_text)
        expected = f"the same value {position_text} as it matched before, {previous_text}"
        return f"expected {expected}, found {qualifier}{actual_text}"
    first = mismatch.expected[0]
    if isinstance(actual, relax.Call) and isinstance(first, p.Call) and _has_wrong_argument_count(first, actual):
        count = format_count(len(first.args), "argument") + " or more" * first.allows_extra_args
        return f"expected {describe_subject(actual)} with {count} {position_text}, found it with {len(actual.args)}"
    expected = format_list(dict.fromkeys(map(_describe_expected, mismatch.expected)), "or")
    actual_text = describe_subject(actual) + _describe_actual_property(actual, first)
    return f"expected {expected} {position_text}, found {actual_text}"


def _has_wrong_argument_count(pattern: p.Call, call: relax.Call) -> bool:
    return call.callee in _collect_operator_names(pattern.callee) and not accepts_argument_count(
        pattern, len(call.args)
    )


def _collect_operator_names(callee: p.Pattern) -> list[str]:
    return [part.name for part in p.count_uses(callee) if isinstance(part, p.Operator)]


def describe_use_site(use_site: UseSite | None) -> str:
    if use_site is None:
        return "as the result"
    if isinstance(use_site.user, relax.TupleItem):
        return f"as the tuple of item {use_site.user.index}"
    if use_site.position is None:
        return f"as the operand of {describe_subject(use_site.user)}"
    if isinstance(use_site.user, relax.Tuple):
        return f"as item {use_site.position} of the tuple"
    return f"as operand {use_site.position + 1} of {describe_subject(use_site.user)}"


def describe_subject(subject: Subject) -> str:
    match subject:
        case str():
            return format_operator(subject)
        case relax.Call(callee=str(operator)):
            return format_operator(operator)
        case relax.Call():
            return f"a call of {describe_subject(subject.callee)}"
        case relax.Variable():
            return f"the variable {subject.name}" if subject.name else "a wildcard"
        case relax.GlobalVariable() | relax.Function():
            return f"the function {subject.name}"
        case relax.ExternFunction():
            return f"the packed function {quote_string(subject.name)}"
        case relax.Tuple():
            return f"a tuple of {format_count(len(subject.fields), 'item')}"
        case relax.TupleItem():
            return f"item {subject.index} of a tuple"
        case relax.ShapeValue():
            return f"the shape {format_shape(subject.values)}"
        case relax.If():
            return "an if"
    return "a constant" if isinstance(subject, relax.Constant) else "a primitive value"


def _describe_expected(pattern: p.Pattern) -> str:
    match pattern:
        case p.Call(callee=p.Wildcard()):
            return f"a call with {format_count(len(pattern.args), 'argument')}"
        case p.Call():
            return format_pattern(pattern.callee).replace(" | ", " or ")
        case p.Constant():
            return "a constant"
        case p.Tuple(is_ordered=True):
            return f"a tuple of {format_count(len(pattern.fields), 'item')}"
        case p.TupleItem():
            return f"{'an item' if pattern.index is None else f'item {pattern.index}'} of a tuple"
        case p.Not():
            return f"anything but {format_pattern(pattern.inner)}"
        case p.Constraint():
            return f"a value with {format_constraint(pattern)}"
        case p.Variable(name="", is_dataflow=False):
            return "a parameter"
    return format_pattern(pattern)


def _describe_actual_property(actual: Subject, expected: p.Pattern) -> str:
    if isinstance(actual, str) or not isinstance(expected, p.Constraint):
        return ""
    if not isinstance(expected, p.HasAttributes):
        return f" of type {format_type(actual.type)}"
    attributes = actual.attributes if isinstance(actual, relax.Call) else {}
    known_keys = [key for key in expected.attributes if isinstance(attributes.get(key), int | str | tuple)]
    return " with " + (", ".join(f"{key}={format_constant(attributes[key])}" for key in known_keys) or "no attributes")
