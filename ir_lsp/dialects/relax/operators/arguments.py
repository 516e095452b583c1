"""The argument values of an operator call, by parameter name."""

from collections.abc import Mapping

from ir_lsp.dialects.relax.convert import is_sequence
from ir_lsp.evaluate.descriptions import is_known_argument
from ir_lsp.evaluate.parameters import REQUIRED, Parameters
from ir_lsp.evaluate.protocols import UNKNOWN, Value


class Arguments:
    """`arguments[name]` is the argument or its default. It is `UNKNOWN` if the release has no such parameter."""

    __slots__ = ("_has_signature", "_values", "defaults")

    def __init__(self, values: Mapping[str, Value], parameters: Parameters | None) -> None:
        """`parameters` is None if the signature is unknown. Every argument that is not in `values` is then unknown."""
        self._values, self._has_signature = values, parameters is not None
        self.defaults = {} if parameters is None else parameters.defaults

    def __getitem__(self, parameter: str) -> Value:
        return self.get_value(parameter, UNKNOWN)

    def get_value(self, parameter: str, fallback: Value = None) -> Value:
        """Return the argument or its default, or `fallback` if the release has no such parameter."""
        if parameter in self._values:
            return self._values[parameter]
        default = self.defaults.get(parameter, fallback) if self._has_signature else UNKNOWN
        return UNKNOWN if default is REQUIRED else default

    def get_item(self, parameter: str, item: int | None) -> Value:
        """Return the item at index `item` of a list or tuple argument. Otherwise return the whole argument."""
        value = self.get_value(parameter, UNKNOWN)
        return value[item] if item is not None and isinstance(value, tuple | list) else value

    def has_parameter(self, parameter: str) -> bool:
        return parameter in self.defaults

    def is_known(self, parameter: str) -> bool:
        """Whether the argument, or each item of a list or tuple argument, is known well enough to be rejected."""
        value = self.get_value(parameter)
        if isinstance(value, tuple | list):
            return all(map(is_known_argument, value))
        return type(value) is int or is_known_argument(value)

    def is_sequence(self, parameter: str) -> bool:
        return is_sequence(self[parameter])
