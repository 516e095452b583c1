"""Random edits, and the invariants that must hold after each."""

import ast
import re
from contextlib import suppress
from itertools import pairwise

from ir_lsp.analysis.file_analyzer import FileAnalyzer
from ir_lsp.diagnostics.edits import apply_edits
from ir_lsp.diagnostics.message import render_diagnostic
from ir_lsp.ide.completion import compute_completions
from ir_lsp.ide.cursor import Cursor
from ir_lsp.ide.hover import compute_hover
from ir_lsp.ide.inlay_hints import compute_inlay_hints
from ir_lsp.ide.navigation import find_definitions, resolve_symbol
from ir_lsp.ide.outline import build_outline
from ir_lsp.ide.rename import RenameError, compute_rename_edits
from ir_lsp.ide.scheduled_ir import get_scheduled_ir
from ir_lsp.ide.signature_help import compute_signature_help
from ir_lsp.libraries.tvm.versions import parse_release
from ir_lsp.migrate.migration import migrate_text
from tests.documents import parse_text

WORD = re.compile(r'"[^"\n]*"|\w+')
UNUSUAL_EXPRESSIONS = (
    "None",
    "0",
    "-1",
    "1.5",
    "True",
    '""',
    "()",
    "[]",
    "{}",
    "[1, 2]",
    "(None,)",
    "10**20",
    "T",
    "R.Tensor",
)
UNUSUAL_EXPRESSIONS += (
    "unknown",
    "unknown()",
    "*unknown",
    "lambda i: i",
    "T.int64()",
    "T.float32(1)",
    "R.const(1)",
    "...",
)
UNUSUAL_EXPRESSIONS += (
    "[[1]]",
    "[unknown]",
    "{1: 2}",
    '{"a": []}',
    "1e999",
    "2**63",
    'b"x"',
    '"float32x4"',
    '"handle"',
    "1j",
)
UNUSUAL_EXPRESSIONS += (
    "T.int32(0)",
    "T.bool(1)",
    "T.Broadcast(1, 4)",
    "R.shape([])",
    "R.tuple()",
    "range(0)",
    "slice(1)",
)
UNUSUAL_EXPRESSIONS += ("lambda: 0", "lambda *i: i", "*[]")
USE_TEMPLATES = (
    "[{}]",
    "({},)",
    "{}[0]",
    "{}[:]",
    "{}()",
    "*{}",
    "-{}",
    "{} * 0",
    "{} // 0",
    "{} + 1",
    "{} < 1",
    "{}, {}",
)
USE_TEMPLATES += ("{}.shape", "{} if unknown else 1", "{} * unknown", "{} % 3", "({})")


def replace_random_expression(text, random):
    """Replace an expression with an unusual one, another from `text`, a use of itself, or nothing."""
    lines = text.encode().splitlines(keepends=True)
    try:
        nodes = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Call | ast.Subscript | ast.Tuple)]
    except SyntaxError, ValueError:
        return text
    parts = [
        part
        for node in nodes
        for child in ast.iter_child_nodes(node)
        if isinstance(part := child.value if isinstance(child, ast.keyword) else child, ast.expr)
        and part.lineno == part.end_lineno
        and part is not getattr(node, "func", None)
    ]
    if not parts:
        return text
    part, other = random.choices(parts, k=2)
    old, new = (lines[node.lineno - 1][node.col_offset : node.end_col_offset] for node in (part, other))
    use = random.choice(USE_TEMPLATES).encode().replace(b"{}", old)
    new = random.choices([random.choice(UNUSUAL_EXPRESSIONS).encode(), new, use, b""], [6, 6, 5, 1])[0]
    line = lines[part.lineno - 1]
    lines[part.lineno - 1] = line[: part.col_offset] + new + line[part.end_col_offset :]
    return b"".join(lines).decode(errors="replace")


def apply_random_edit(text, random):
    if random.random() < 0.5 and (changed := replace_random_expression(text, random)) != text:
        return changed
    lines = text.splitlines(keepends=True) or [""]
    line, offset = random.randrange(len(lines)), random.randint(0, len(text))
    words = list(WORD.finditer(text))
    kind = random.random()
    if kind < 0.6 and words:
        word = random.choice(words)
        other = random.choice(UNUSUAL_EXPRESSIONS) if kind < 0.25 else random.choice(words)[0]
        return text[: word.start()] + other + text[word.end() :]
    if kind < 0.7:
        return "".join(lines[:line] + lines[line + 1 :])
    if kind < 0.8:
        return "".join([*lines[:line], random.choice(lines), *lines[line:]])
    if kind < 0.9:
        return text[:offset] + text[offset + random.randint(1, 8) :]
    return text[:offset] + random.choice("()[],.:=\"' \n1x") + text[offset:]


def collect_visible_results(analysis):
    """Return the diagnostics and inlay hints as plain data."""

    def get_range(span):
        return span and span.range[1:]

    messages = [render_diagnostic(diagnostic) for diagnostic in analysis.diagnostics]
    return [
        (
            message.code,
            get_range(message.span),
            message.summary,
            message.detail,
            message.help,
            [(get_range(span), label) for span, label in message.related],
        )
        for message in messages
    ], compute_inlay_hints(analysis, 0, len(analysis.text))


def assert_spans_in_text(text, spans):
    """A span on a line that is no longer in the text is outside too."""
    for span in filter(None, spans):
        start, end = span.range[1:]
        assert 0 <= start <= end <= len(text) and text[start:end] == span.text, (span, text)


def assert_applicable(text, edits):
    assert_spans_in_text(text, [edit.span for edit in edits])
    assert all(a[1] <= b[0] for a, b in pairwise(sorted(edit.span.range[1:] for edit in edits))), (edits, text)


def assert_valid_diagnostics(analysis):
    for diagnostic in analysis.diagnostics:
        assert diagnostic.code != "analysis-internal-error" and "too deeply" not in diagnostic.summary, analysis.text
        edits = diagnostic.fix.edits if diagnostic.fix else ()
        assert_spans_in_text(analysis.text, [diagnostic.span, *(item.span for item in (*diagnostic.locations, *edits))])
        render_diagnostic(diagnostic)


def assert_equals_fresh_analysis(analysis, options):
    """Assert that `analysis` equals an uncached analysis, with and without the semantic index."""
    text, actual = analysis.text, collect_visible_results(analysis)
    assert actual == collect_visible_results(FileAnalyzer(options, builds_index=True).analyze_text(text)), text
    assert actual[0] == collect_visible_results(FileAnalyzer(options).analyze_text(text))[0], text


def run_all_ide_queries(analysis, offset):
    cursor = Cursor(analysis, offset)
    for feature in (compute_completions, compute_signature_help, compute_hover, resolve_symbol):
        feature(cursor)
    assert_spans_in_text(analysis.text, find_definitions(cursor))
    with suppress(RenameError):
        assert_applicable(analysis.text, compute_rename_edits(cursor, "renamed") or ())
    build_outline(analysis)
    get_scheduled_ir(analysis, offset)


def check_migration(text, source, target):
    edits, notes, *_ = migrate_text(text, parse_release(source), parse_release(target))
    assert_applicable(text, edits)
    assert all(0 <= note.offset <= len(text) for note in notes), text
    assert not edits or not parse_text(apply_edits(text, edits)).diagnostics, text


def check_edits(text, options, random, count):
    """Apply `count` random edits, and compare one long-lived analyzer with fresh ones after each."""
    document, original = FileAnalyzer(options, builds_index=True), text
    assert_valid_diagnostics(document.analyze_text(text))
    for _ in range(count):
        text = apply_random_edit(original if random.random() < 0.4 else text, random)
        analysis = document.analyze_text(text)
        assert_valid_diagnostics(analysis)
        run_all_ide_queries(analysis, random.randint(0, len(text)))
        assert_equals_fresh_analysis(analysis, options)
