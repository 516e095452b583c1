"""The input and output types of the passes that run after a whole file has been evaluated."""

from typing import NamedTuple, Protocol

from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.source.span import Span


class PassCall(NamedTuple):
    """The observation that the file creates the TVM pass `name`."""

    name: str
    pragma_key: object = None  # of `InjectCopyIntrin`; it is unknown unless it is a string


class HoverData(Protocol):
    def describe_for_hover(self) -> str | None:
        """Return plain text. It is called only when the hover is shown."""


class HoverEntry(NamedTuple):
    span: Span
    data: HoverData


type PassOutput = Diagnostic | HoverEntry
