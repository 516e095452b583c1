"""Signatures of a library's callables: their encoding in the API table, and merging them across releases."""

import json
from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from ir_lsp.syntax.tree import ParameterKind

OPAQUE_DEFAULT = sentinel("OPAQUE_DEFAULT")
"""Represents a default that is absent, is not a literal, or differs between the candidate releases."""


class Parameter(NamedTuple):
    name: str
    kind: ParameterKind
    is_required: bool
    default: object = OPAQUE_DEFAULT
    annotation: str = ""


type Signature = tuple[Parameter, ...]

AMBIGUOUS = "disputed"
"""The name of the variadic parameter that receives positional arguments whose meaning depends on the release."""

_KIND_PREFIXES = {
    ParameterKind.POSITIONAL_ONLY: "/",
    ParameterKind.VARIADIC: "*",
    ParameterKind.KEYWORD_ONLY: "@",
    ParameterKind.VARIADIC_KEYWORD: "**",
}
_KINDS = {prefix: kind for kind, prefix in _KIND_PREFIXES.items()}
VARIADIC = (ParameterKind.VARIADIC, ParameterKind.VARIADIC_KEYWORD)


def encode_parameter(parameter: Parameter) -> str:
    """Return `name:annotation=default`, prefixed by the kind unless it is ordinary. The default is JSON."""
    text = _KIND_PREFIXES.get(parameter.kind, "") + parameter.name
    if parameter.annotation:
        text += f":{parameter.annotation}"
    if parameter.is_required or parameter.kind in VARIADIC:
        return text
    return f"{text}={'...' if parameter.default is OPAQUE_DEFAULT else json.dumps(parameter.default)}"


def decode_parameter(text: str) -> Parameter:
    head, _, default = text.partition("=")
    prefixed_name, _, annotation = head.partition(":")
    name = prefixed_name.lstrip("/*@")
    kind = _KINDS.get(prefixed_name.removesuffix(name), ParameterKind.ORDINARY)
    value = OPAQUE_DEFAULT if default in ("", "...") else _convert_lists_to_tuples(json.loads(default))
    return Parameter(name, kind, not default and kind not in VARIADIC, value, annotation)


def _convert_lists_to_tuples(value: object) -> object:
    return tuple(map(_convert_lists_to_tuples, value)) if isinstance(value, list) else value


def merge_signatures(signatures: Sequence[Signature]) -> Signature:
    """Return a signature that accepts every call that any of `signatures`, which are newest first, accepts.

    A renamed parameter has its newest name, and its older names as keywords. From the first position whose meaning
    differs between releases, arguments bind to the variadic parameter `AMBIGUOUS`, and parameters are keyword-only.
    """
    if len(signatures) == 1:
        return signatures[0]
    positions, is_ambiguous = _find_common_positions(signatures)
    groups: dict[str | ParameterKind, list[Parameter]] = {name: [] for name in positions}
    for parameter in chain(*signatures):
        groups.setdefault(parameter.kind if parameter.kind in VARIADIC else parameter.name, []).append(parameter)
    if is_ambiguous:
        groups[ParameterKind.VARIADIC] = [Parameter(AMBIGUOUS, ParameterKind.VARIADIC, is_required=False)]
    merged = (_merge_parameters(group, len(signatures), positions) for group in groups.values())
    return tuple(sorted(merged, key=lambda parameter: parameter.kind))


def _find_common_positions(signatures: Sequence[Signature]) -> tuple[list[str], bool]:
    """Return the names of the leading positions that `signatures` agree on, and whether an ambiguous one follows."""
    positional = [[p.name for p in signature if p.kind <= ParameterKind.ORDINARY] for signature in signatures]
    names: list[str] = []
    for column in zip_longest(*positional):
        for signature, name in zip(signatures, column, strict=True):
            is_shifted = name is not None and any(p.name != name and p.name in column for p in signature)
            if is_shifted or (name is None and any(p.kind is ParameterKind.VARIADIC for p in signature)):
                return names, True
        names.append(next(filter(None, column)))
    return names, False


def _merge_parameters(group: list[Parameter], count: int, positions: list[str]) -> Parameter:
    newest = group[0]
    if newest.kind in VARIADIC:
        return newest
    kind = (
        max(min(p.kind, ParameterKind.ORDINARY) for p in group)
        if newest.name in positions
        else ParameterKind.KEYWORD_ONLY
    )
    return newest._replace(
        kind=kind,
        is_required=len(group) == count and all(p.is_required and p.kind is kind for p in group),
        default=newest.default if all(p.default == newest.default for p in group) else OPAQUE_DEFAULT,
    )
