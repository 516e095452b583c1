"""Message text: a literal `str`, or a t-string that interpolates the locations that it mentions."""

from collections.abc import Iterator
from string.templatelib import Template, convert
from typing import NamedTuple

from ir_lsp.source.span import Span


class RelatedLocation(NamedTuple):
    """A location of interest. With kind `Block`, name `"C"` and index 0, its label is `Block#0 "C": <role>`."""

    span: Span | None  # None if it is in no file; it is then listed in a note, and has no link
    kind: str
    name: str
    role: str

    @property
    def noun(self) -> str:
        """The phrase that represents it in a sentence: `block "C"`."""
        return f"{self.kind.lower()} {self.name}".strip()


type Text = str | Template
# A `Template` compares by identity, and its values may be mutable. This form is immutable and compares by value.
type TextParts = tuple[str | RelatedLocation, ...]


def iter_text_parts(text: Text | TextParts) -> Iterator[str | RelatedLocation]:
    """Yield the literal strings and the locations of `text`.

    A nested template is flattened. Any other interpolated value is formatted as in an f-string, and is literal text.
    """
    for part in [text] if isinstance(text, str) else text:
        if isinstance(part, str | RelatedLocation):
            yield part
        elif isinstance(part.value, RelatedLocation):
            yield part.value
        elif isinstance(part.value, Template):
            yield from iter_text_parts(part.value)
        else:
            yield format(convert(part.value, part.conversion), part.format_spec)


def format_text(text: Text, capitalizes_sentences: bool = False) -> str:
    """Return `text` with each location replaced by its noun.

    With `capitalizes_sentences`, a noun at the start of a line or of a sentence is capitalized.
    """
    result = ""
    for part in iter_text_parts(text):
        if isinstance(part, str):
            result += part
        elif capitalizes_sentences and (not result or result.endswith((". ", "\n"))):
            result += part.noun[:1].upper() + part.noun[1:]
        else:
            result += part.noun
    return result
