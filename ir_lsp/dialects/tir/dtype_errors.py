"""The diagnostic for a string that is not a dtype. TensorIR and Relax share it."""

import re

from ir_lsp.arith.dtypes import suggest_dtype
from ir_lsp.diagnostics.diagnostic import Diagnostic, Edit, Fix, RelatedLocation, quote_string
from ir_lsp.diagnostics.errors import DiagnosticError
from ir_lsp.diagnostics.rule import Rule
from ir_lsp.evaluate.classes import Class
from ir_lsp.evaluate.protocols import Evaluator
from ir_lsp.source.span import Span
from ir_lsp.syntax.lexer import tokenize

_ALIAS = re.compile(r"\s*(?::[^=]*)?=\s*([\w.]+)\s*(?:#.*)?")  # what follows the target in `dtype = DTYPE`


def build_dtype_error(ev: Evaluator, span: Span, text: str, rule: Rule) -> DiagnosticError:
    """Return the error for `text`, the value of the expression at `span`.

    A misspelled constant is reported at its definition, so that all its uses yield one diagnostic.
    """
    suggestion = suggest_dtype(text)
    summary, definition = f"{quote_string(text)} is not a dtype", _find_definition(ev, span.text, text)
    if suggestion is None:  # the constant may be correct, and passed as the wrong argument
        locations = [RelatedLocation(definition, "Variable", definition.text, "defined here")] if definition else []
        help_text = 'write one such as "float32", "int8x4" or "bool"'
        return DiagnosticError(Diagnostic(rule, span, summary, locations=locations, help=help_text))
    locations = [RelatedLocation(span, "Use", span.text, "is passed as a dtype here")] if definition else []
    if definition is not None:
        span = _find_literal(definition, text) or definition
    fix = Fix(f"Change to {suggestion}", [Edit(span, quote_string(suggestion))]) if span.text[1:-1] == text else None
    summary += f"; did you mean {quote_string(suggestion)}?"
    return DiagnosticError(Diagnostic(rule, span, summary, locations=locations, fix=fix))


def _find_definition(ev: Evaluator, reference: str, text: str) -> Span | None:
    """Return the definition that binds `reference`, a `name` or `Class.name`, to `text`. Aliases are followed."""
    definitions: list[Span] = []
    while True:
        name, _, attribute = reference.partition(".")
        entry = ev.find_binding(name) if name.isidentifier() else None
        if entry is not None and attribute:
            entry = entry[0].all_members.get(attribute) if isinstance(entry[0], Class) else None
        value, definition = entry or (None, None)
        if value != text or definition is None or definition in definitions:
            break
        definitions.append(definition)
        alias = _ALIAS.fullmatch(definition.line.text, definition.end)
        reference = alias[1] if alias else ""
    return definitions[-1] if definitions else None


def _find_literal(definition: Span, text: str) -> Span | None:
    """Return the string literal with the value `text` after `definition` on its line, if there is exactly one."""
    literals = [
        Span(definition.line, start, end)
        for _, token, start, end in tokenize(definition.line.text)
        if start >= definition.end and token in (f'"{text}"', f"'{text}'")
    ]
    return literals[0] if len(literals) == 1 else None
