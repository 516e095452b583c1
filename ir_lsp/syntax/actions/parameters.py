"""Actions for the parameters of functions, lambdas and generics. They check the order, which the grammar does not."""

from collections.abc import Iterator, Sequence

from ir_lsp.diagnostics import rules
from ir_lsp.syntax.errors import SemanticActionError
from ir_lsp.syntax.tree import Expr, Name, Parameter, ParameterKind

_SEPARATORS = {"/": ParameterKind.POSITIONAL_ONLY, "*": ParameterKind.VARIADIC}
_STARRED = {"*": ParameterKind.VARIADIC, "**": ParameterKind.VARIADIC_KEYWORD}


def build_parameter(start: int, end: int, name: Name, annotation: Expr | None, default: Expr | None) -> Parameter:
    return Parameter(name.start, name.end, name.id, ParameterKind.ORDINARY, annotation, default)


def build_lambda_parameter(start: int, end: int, name: Name, default: Expr | None) -> Parameter:
    return build_parameter(start, end, name, None, default)


def build_variadic_parameter(start: int, end: int, stars: str, name: Name, annotation: Expr | None = None) -> Parameter:
    return Parameter(name.start, name.end, name.id, _STARRED[stars], annotation, None)


def build_variadic_type_parameter(start: int, end: int, stars: str, name: Name, default: Expr | None) -> Parameter:
    return Parameter(name.start, name.end, name.id, _STARRED[stars], None, default)


def build_separator(start: int, end: int, text: str) -> Parameter:
    """Return a placeholder for a bare `/` or `*`, which `build_parameters` removes."""
    return Parameter(start, end, text, _SEPARATORS[text], None, None)


def build_parameters(start: int, end: int, parameters: list[Parameter]) -> list[Parameter]:
    violation = next(_iter_order_violations(parameters), None)
    slash_index = next((index for index, parameter in enumerate(parameters) if parameter.name == "/"), 0)
    after_star = False
    for index, parameter in enumerate(parameters):
        if parameter.kind is ParameterKind.ORDINARY and (after_star or index < slash_index):
            parameter.kind = ParameterKind.KEYWORD_ONLY if after_star else ParameterKind.POSITIONAL_ONLY
        after_star = after_star or parameter.kind is ParameterKind.VARIADIC
    named = [parameter for parameter in parameters if parameter.name not in _SEPARATORS]
    if violation:
        raise SemanticActionError(rules.SYNTAX_PARAMETER_ORDER, *violation, named)
    return named


def _iter_order_violations(parameters: Sequence[Parameter]) -> Iterator[tuple[Parameter, str]]:
    star = slash = defaulted = None
    for index, parameter in enumerate(parameters):
        following = parameters[index + 1] if index + 1 < len(parameters) else None
        if parameter.kind is ParameterKind.VARIADIC_KEYWORD:
            if following:
                yield following, f"no parameter can follow `**{parameter.name}`"
        elif parameter.kind is ParameterKind.VARIADIC:
            if star:
                yield parameter, "only one parameter can have a `*`"
            if parameter.name == "*" and not (following and following.kind is ParameterKind.ORDINARY):
                yield parameter, "expected a named parameter after the bare `*`"
            star = parameter
        elif parameter.name == "/":
            if star or slash or not index:
                yield parameter, "`/` can appear once, after a parameter and before any `*`"
            slash = parameter
        elif parameter.default:
            defaulted = parameter
        elif defaulted and not star:
            yield (
                parameter,
                f"parameter `{parameter.name}` needs a default, because `{defaulted.name}` before it has one",
            )
