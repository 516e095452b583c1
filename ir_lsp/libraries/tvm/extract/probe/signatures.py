"""Computes the effective signature of an imported TVM object, accounting for its decorators."""

import ast
import builtins
import functools
import inspect
import math
import re
from collections.abc import Callable
from inspect import Parameter
from types import FunctionType
from typing import NotRequired, TypedDict


class ProbedParameter(TypedDict):
    name: str
    kind: int  # as in `inspect`
    is_required: bool
    annotation: str
    default: NotRequired[object]  # only if it is a literal


ProbedSignature = tuple[ProbedParameter, ...]

_MAX_ANNOTATION_LENGTH = 48
_DTYPE = ProbedParameter(name="dtype", kind=Parameter.KEYWORD_ONLY, is_required=False, annotation="str")
_ARGS = ProbedParameter(name="args", kind=Parameter.VAR_POSITIONAL, is_required=False, annotation="")


def _add_ignored_dtype(inner: ProbedSignature) -> ProbedSignature:
    if any(parameter["name"] == "dtype" for parameter in inner):
        return inner
    return tuple(sorted((*inner, _DTYPE), key=lambda parameter: parameter["kind"]))


def _add_forwarded_dtype(inner: ProbedSignature) -> ProbedSignature:
    """The wrapper prepends a `dtype=` argument to the positional ones, so no position has a fixed parameter name."""
    keywords: list[ProbedParameter] = [
        {**parameter, "kind": Parameter.KEYWORD_ONLY, "is_required": False}
        if parameter["kind"] == Parameter.POSITIONAL_OR_KEYWORD
        else parameter
        for parameter in inner
        if parameter["kind"] not in (Parameter.POSITIONAL_ONLY, Parameter.VAR_POSITIONAL)
    ]
    return _add_ignored_dtype((_ARGS, *keywords))


def _forward_signature(inner: ProbedSignature) -> ProbedSignature:
    return inner


# How each decorator transforms the wrapped signature. For any other wrapper, its own signature is used.
_DECORATORS: dict[str, Callable[[ProbedSignature], ProbedSignature]] = {
    "_op_wrapper": _add_ignored_dtype,
    "_dtype_forward": _add_forwarded_dtype,
    "_ArgsConverter.convert": _forward_signature,
    "_sinfo_arg_wrapper": _forward_signature,
    "_ty_arg_wrapper": _forward_signature,
    "contextmanager": _forward_signature,
    "deprecated": _forward_signature,
    "type_checked": _forward_signature,
}


def get_call_signature(value: object, *, is_method: bool = False) -> ProbedSignature | None:
    """Return the signature of a call of `value`, or None if it is not callable or not implemented in Python."""
    if inspect.isfunction(value):
        signature = _get_function_signature(value)
        takes_self = is_method and signature and signature[0]["kind"] <= Parameter.POSITIONAL_OR_KEYWORD
        return signature[1:] if signature and takes_self else signature
    if inspect.ismethod(value):
        return get_call_signature(value.__func__, is_method=True)
    if isinstance(value, functools.partial):
        is_plain = inspect.isfunction(value.func) and not hasattr(value.func, "__wrapped__")
        return _get_declared_signature(value) if is_plain else None
    owner, name = (value, "__init__") if isinstance(value, type) else (type(value), "__call__")
    method = inspect.getattr_static(owner, name, None)
    is_defined_in_tvm = inspect.isfunction(method) and method.__globals__["__name__"].startswith("tvm.")
    return get_call_signature(method, is_method=True) if is_defined_in_tvm else None


def _get_function_signature(function: Callable[..., object]) -> ProbedSignature | None:
    adapt = _DECORATORS.get(function.__code__.co_qualname.partition(".<locals>")[0])
    if adapt is None or not hasattr(function, "__wrapped__"):
        return _get_declared_signature(function)
    inner = get_call_signature(function.__wrapped__)
    return None if inner is None else adapt(inner)


def _evaluate_deferred_annotations(function: Callable[..., object]) -> None:
    """Python 3.14 evaluates annotations late, when a module may have rebound `tuple` or `str`. Use the built-ins."""
    annotate = getattr(function, "__annotate__", None)
    if isinstance(annotate, FunctionType):
        namespace = annotate.__globals__ | vars(builtins)
        function.__annotations__ = FunctionType(annotate.__code__, namespace, closure=annotate.__closure__)(1)


def _get_declared_signature(function: Callable[..., object]) -> ProbedSignature:
    _evaluate_deferred_annotations(getattr(function, "func", function))
    return tuple(map(_describe_parameter, inspect.signature(function, follow_wrapped=False).parameters.values()))


def _describe_parameter(parameter: Parameter) -> ProbedParameter:
    is_variadic = parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
    description = ProbedParameter(
        name=parameter.name,
        kind=parameter.kind,
        is_required=parameter.default is parameter.empty and not is_variadic,
        annotation="" if parameter.annotation is parameter.empty else _format_annotation(parameter.annotation),
    )
    if _is_literal(parameter.default):
        description["default"] = parameter.default
    return description


def _is_literal(value: object) -> bool:
    if type(value) is tuple or type(value) is list:
        return all(map(_is_literal, value))
    return value is None or type(value) in (bool, int, str) or (type(value) is float and math.isfinite(value))


def _format_annotation(annotation: object) -> str:
    """Format `annotation` identically for all releases, without module names. A long union is truncated."""
    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    text = re.sub(r"\b(?:\w+\.)+(?=\w)", "", re.sub(r"ForwardRef\('([^']*)'\)", r"\1", text))
    try:
        text = _normalize_annotation(ast.parse(text, mode="eval").body)
    except SyntaxError:
        return ""
    while len(text) > _MAX_ANNOTATION_LENGTH:
        head, bar, _ = text.removesuffix(" | ...").rpartition(" | ")
        if not bar:
            return text.partition("[")[0]
        text = f"{head} | ..."
    return text if text.count("[") == text.count("]") and "=" not in text else text.partition("[")[0]


def _normalize_annotation(node: ast.expr) -> str:
    match node:
        case ast.Subscript(ast.Name("Optional"), inner):
            return f"{_normalize_annotation(inner)} | None"
        case ast.Subscript(ast.Name("Union"), ast.Tuple(items)):
            return " | ".join(map(_normalize_annotation, items))
        case ast.Subscript(generic, inner):
            return f"{_normalize_annotation(generic)}[{_normalize_annotation(inner)}]"
        case ast.BinOp(left, ast.BitOr(), right):
            return f"{_normalize_annotation(left)} | {_normalize_annotation(right)}"
        case ast.Tuple(items):
            return ", ".join(map(_normalize_annotation, items))
        case ast.Name("List" | "Dict" | "Tuple" | "Set" as name):
            return name.lower()
        case ast.Name("NoneType"):
            return "None"
    return ast.unparse(node)
