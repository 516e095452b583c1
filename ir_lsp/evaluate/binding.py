"""Binds the arguments of a call to parameters, with Python's errors."""

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, add_suggestion
from ir_lsp.diagnostics.errors import DiagnosticError
from ir_lsp.diagnostics.formatting import find_closest_name, format_count, format_list
from ir_lsp.evaluate.parameters import Parameters
from ir_lsp.evaluate.protocols import CallContext, Value


def bind_arguments(parameters: Parameters, call: CallContext) -> None:
    """Set `call.arguments` and `call.parameters`. Raise `DiagnosticError` where Python raises TypeError."""
    arguments = dict(zip(parameters.positional, call.args, strict=False))
    if parameters.variadic is not None:
        arguments[parameters.variadic] = tuple(call.args[len(parameters.positional) :])
    elif len(call.args) > len(parameters.positional):
        raise _make_arity_error(parameters, call)
    extra_keywords: dict[str, Value] = {}
    for name, value in call.keywords.items():
        if name not in parameters.by_keyword:
            if parameters.variadic_keyword is None:
                raise _make_keyword_error(parameters, call, name)
            extra_keywords[name] = value
        elif name in arguments:
            summary = f"{call.callee_span.text} is given {name} twice, by position and by keyword"
            raise DiagnosticError(Diagnostic(rules.NAME_ARGUMENTS, call.find_keyword_span(name) or call.span, summary))
        else:
            arguments[name] = value
    if parameters.variadic_keyword is not None:
        arguments[parameters.variadic_keyword] = extra_keywords
    for name in parameters.required:
        if name not in arguments:
            missing = [name for name in parameters.required if name not in arguments]
            summary = (
                f"{call.callee_span.text} is missing {format_count(len(missing), 'argument')}: {format_list(missing)}"
            )
            raise DiagnosticError(Diagnostic(rules.NAME_ARGUMENTS, call.span, summary))
    call.parameters, call.arguments = parameters, arguments


def _make_arity_error(parameters: Parameters, call: CallContext) -> DiagnosticError:
    max_count = len(parameters.positional)
    expected = f"at most {format_count(max_count, 'positional argument')} ({', '.join(parameters.positional)})"
    expected = expected if max_count else "no positional argument"
    summary = f"{call.callee_span.text} takes {expected}, but is given {len(call.args)}"
    return DiagnosticError(Diagnostic(rules.NAME_ARGUMENTS, call.get_argument_span(max_count), summary))


def _make_keyword_error(parameters: Parameters, call: CallContext, name: str) -> DiagnosticError:
    span = call.find_keyword_span(name)
    summary = f"{call.callee_span.text} has no parameter {name}"
    help_text = f"its parameters are {format_list(parameters.by_keyword)}" if parameters.by_keyword else ""
    diagnostic = Diagnostic(rules.NAME_UNKNOWN_KEYWORD, span or call.span, summary, help=help_text)
    unused = [other for other in parameters.by_keyword if other not in call.keywords]
    return DiagnosticError(add_suggestion(diagnostic, find_closest_name(name, unused), span))
