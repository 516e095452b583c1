"""The structure that every check produces, and that the renderers consume."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypedDict, Unpack, final

from ir_lsp.diagnostics.rule import Rule, Severity
from ir_lsp.diagnostics.text import RelatedLocation as RelatedLocation
from ir_lsp.diagnostics.text import Text, TextParts, format_text, iter_text_parts
from ir_lsp.source.file import File
from ir_lsp.source.span import Span

MAX_RELATED_LOCATIONS = 8  # more are hard to read


class ExcerptLabel(NamedTuple):
    """An underlined range of `Excerpt.text`. A location in `label` is rendered with its index: `Block#0 "C"`."""

    start: int
    end: int
    label: Text | TextParts


class Excerpt(NamedTuple):
    """Printed IR that is in no file, such as a loop nest between two schedule steps."""

    title: str
    text: str
    labels: Sequence[ExcerptLabel] = ()


class Edit(NamedTuple):
    span: Span
    text: str  # each "\n" is written as the file's line ending


class Fix(NamedTuple):
    title: str
    edits: Sequence[Edit]
    is_safe: bool = False  # it preserves the program's semantics, so `--fix` applies it without review
    needs_indentation: bool = False  # `FileAnalyzer` indents each inserted line like the edited line
    is_migration_step: bool = False  # it is safe only if the rest of the file needs no other conversion

    def is_confined_to(self, file: File) -> bool:
        return all(edit.span.line.file is file for edit in self.edits)


class _DiagnosticFields(TypedDict, total=False):
    rule: Rule
    span: Span
    summary: Text
    detail: Text
    locations: Sequence[RelatedLocation]
    help: Text
    fix: Fix | None
    excerpts: Sequence[Excerpt]


@final
@dataclass(init=False, slots=True, unsafe_hash=True)
class Diagnostic:
    """One error, warning or notice. It is never mutated: `_replace` returns a modified copy.

    There is one way to build an error. Construct a `Diagnostic`; pass it to the diagnostic sink to continue the
    evaluation, or raise it as a `DiagnosticError` to abandon the current expression or statement:

        block = RelatedLocation(origin, "Block", quote_string(name), "reduces over vk")
        raise DiagnosticError(Diagnostic(rules.SCHEDULE_AXIS_KIND, span, t"cannot bind {name}: {block} reduces"))

    `summary` is one self-contained line that names the operands, the expected value and the actual value.

    `summary`, `detail`, `help` and the labels of `excerpts` accept a `str` or a t-string. An interpolated
    `RelatedLocation` is rendered as its noun, `block "C"`. Every other value and every `str` is literal text, so a
    user's string is never substituted. The constructor formats `summary`, `detail` and `help`, so the attributes are
    plain strings that can be compared and concatenated, and that do not change if `locations` is replaced.

    `locations` determines the order and the indices of the labels. An interpolated location that it lacks is appended.
    """

    rule: Rule
    span: Span
    summary: str
    detail: str
    locations: Sequence[RelatedLocation]
    help: str
    fix: Fix | None
    excerpts: Sequence[Excerpt]

    def __init__(
        self,
        rule: Rule,
        span: Span,
        summary: Text,
        detail: Text = "",
        locations: Sequence[RelatedLocation] = (),
        help: Text = "",
        fix: Fix | None = None,
        excerpts: Sequence[Excerpt] = (),
    ) -> None:
        self.rule, self.span, self.fix = rule, span, fix
        self.summary, self.help = format_text(summary), format_text(help)
        self.detail = format_text(detail, capitalizes_sentences=True)
        self.excerpts = tuple(map(_freeze_excerpt, excerpts))
        texts = [summary, detail, help, *(label.label for excerpt in self.excerpts for label in excerpt.labels)]
        mentioned = (part for text in texts for part in iter_text_parts(text) if isinstance(part, RelatedLocation))
        self.locations = (*locations, *(location for location in dict.fromkeys(mentioned) if location not in locations))

    def _replace(self, **changes: Unpack[_DiagnosticFields]) -> Diagnostic:
        return replace(self, **changes)  # type: ignore[arg-type]  # mypy checks the fields, not `__init__`

    @property
    def code(self) -> str:
        return self.rule.code

    @property
    def severity(self) -> Severity:
        return self.rule.severity


def _freeze_excerpt(excerpt: Excerpt) -> Excerpt:
    labels = (ExcerptLabel(start, end, tuple(iter_text_parts(label))) for start, end, label in excerpt.labels)
    return excerpt._replace(labels=tuple(labels))


def quote_string(text: str) -> str:
    """Return a user's string as a double-quoted, single-line literal."""
    return json.dumps(text, ensure_ascii=False)


def make_replacement_fix(span: Span | None, text: str | None, is_migration_step: bool = False) -> Fix | None:
    """Return the fix that replaces `span` with `text`, or None if either is None."""
    if span is None or text is None:
        return None
    return Fix(f"Change to {text}", [Edit(span, text)], is_migration_step=is_migration_step)


def add_suggestion(diagnostic: Diagnostic, name: str | None, span: Span | None) -> Diagnostic:
    """Append "did you mean `name`?" to the summary, with a fix that replaces `span`. No-op if `name` is None."""
    if name is None:
        return diagnostic
    return diagnostic._replace(
        summary=f"{diagnostic.summary}; did you mean {name}?", fix=make_replacement_fix(span, name)
    )
