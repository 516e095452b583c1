"""The source locations and names that the diagnostics of an operator call refer to."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from ir_lsp.evaluate.protocols import CallContext
from ir_lsp.source.span import Span
from ir_lsp.syntax import tree


class CallOrigin(Protocol):
    """`item` is the index of an item of a list or tuple argument, or None for the whole argument."""

    @property
    def span(self) -> Span:
        """The span of the whole call."""

    @property
    def namespace(self) -> str | None:
        """The source text that denotes `R`. With None, no fix inserts a call of another operator."""

    def find_argument_span(self, parameter: str, item: int | None = None) -> Span | None:
        """Return the span whose text is exactly the argument, if there is one."""

    def get_argument_span(self, parameter: str, item: int | None = None) -> Span:
        """Return the narrowest known span that contains the argument."""

    def find_argument_name(self, parameter: str) -> str | None:
        """Return the name that messages use for the argument in place of its source text."""


class ExplicitOrigin(NamedTuple):
    """The origin of a call that is not written as `R.<operator>(...)`, such as one that a library function makes."""

    span: Span
    argument_spans: Mapping[str, Span] = frozendict()
    argument_names: Mapping[str, str] = frozendict()
    namespace: str | None = None

    def find_argument_span(self, parameter: str, item: int | None = None) -> Span | None:
        return self.argument_spans.get(parameter) if item is None else None

    def get_argument_span(self, parameter: str, item: int | None = None) -> Span:
        return self.argument_spans.get(parameter, self.span)

    def find_argument_name(self, parameter: str) -> str | None:
        return self.argument_names.get(parameter)


class SyntaxOrigin:
    """The origin of a source-level call. Its spans are computed from the syntax tree on demand."""

    __slots__ = ("_call", "span")

    def __init__(self, call: CallContext) -> None:
        self._call, self.span = call, call.span

    @property
    def namespace(self) -> str | None:
        return self._call.callee_span.text.rpartition(".")[0] or None

    def find_argument_span(self, parameter: str, item: int | None = None) -> Span | None:
        node = self._call.find_argument_node(parameter)
        if item is not None:
            node = self._call.find_argument_node(parameter, item) if isinstance(node, tree.Tuple | tree.List) else None
        return None if node is None or isinstance(node, tree.Starred) else Span(self.span.line, node.start, node.end)

    def get_argument_span(self, parameter: str, item: int | None = None) -> Span:
        return self._call.get_argument_span(parameter, *(() if item is None else (item,)))

    def find_argument_name(self, parameter: str) -> str | None:
        return None
