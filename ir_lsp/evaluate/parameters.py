"""A signature, arranged for binding arguments."""

from collections.abc import Mapping, Sequence
from typing import Any

from ir_lsp.syntax.tree import ParameterKind

REQUIRED = sentinel("REQUIRED")  # the default of a parameter that has none


class Parameters:
    __slots__ = ("by_keyword", "defaults", "positional", "required", "variadic", "variadic_keyword")

    def __init__(self, parameters: Sequence[tuple[str, ParameterKind, Any]]) -> None:
        def select_names(*kinds: ParameterKind) -> list[str]:
            return [name for name, kind, _ in parameters if kind in kinds]

        self.positional = select_names(ParameterKind.POSITIONAL_ONLY, ParameterKind.ORDINARY)
        self.by_keyword = select_names(ParameterKind.ORDINARY, ParameterKind.KEYWORD_ONLY)
        self.variadic = next(iter(select_names(ParameterKind.VARIADIC)), None)
        self.variadic_keyword = next(iter(select_names(ParameterKind.VARIADIC_KEYWORD)), None)
        self.defaults = {name: default for name, _, default in parameters}
        self.required = [
            name
            for name, default in self.defaults.items()
            if default is REQUIRED and name not in (self.variadic, self.variadic_keyword)
        ]

    @classmethod
    def create_ordinary(cls, defaults: Mapping[str, object]) -> Parameters:
        return cls([(name, ParameterKind.ORDINARY, default) for name, default in defaults.items()])
