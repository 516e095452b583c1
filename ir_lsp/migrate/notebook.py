"""Migrates a file, including the notebook cells and magics that are masked for the analysis."""

import re
from collections.abc import Iterator

from ir_lsp.diagnostics.diagnostic import Edit
from ir_lsp.diagnostics.edits import transfer_edits
from ir_lsp.libraries.release import VersionRange
from ir_lsp.migrate.embedded import SCRIPT_IN_STRING
from ir_lsp.migrate.migration import Migration, migrate_text
from ir_lsp.migrate.plan import ManualAction
from ir_lsp.source.file import File
from ir_lsp.source.source_text import SourceText
from ir_lsp.source.span import LogicalLine, Span
from ir_lsp.syntax.parser import Parser

CELL_MAGIC = re.compile(r"\s*%%(?P<name>\w+)(?P<arguments>[^\r\n]*)")
PYTHON_FILE = re.compile(r"\.py['\"]?\s*$")
TVM_IMPORT = re.compile(r"\b(?:import|from) tvm\b")
# A line with a magic whose argument, after the options, is a Python statement. The `%` is optional at the line's start.
STATEMENT_MAGIC = re.compile(
    r"""(?:\A|(?<=[\r\n])) (?:[ \t]*+|[^\r\n]*?%) (?P<name>timeit|time|prun|debug) [ \t]++
        (?:(?:-r[ \t]*\d+ | -[nplsvbTD][ \t]*\S+ | -[\w-]+) [ \t]++)*+
        (?P<statement>(?:\\\r?\n|[^\r\n])++)""",
    re.VERBOSE,
)


def migrate_program(file: File, source: VersionRange, target: VersionRange) -> Migration:
    """Migrate `file`. A `%%writefile` cell for a Python file is migrated as that file.

    Any other masked cell that uses TVM, and each magic such as `%timeit` with outdated code, gets a manual action.
    """
    program = file.source
    migration = migrate_text(program.text, source, target)
    edits, manual_actions = transfer_edits(migration.edits, file), [*migration.manual_actions]
    for segment in program.segments:
        text = segment.lines.text
        magic = CELL_MAGIC.match(text)
        if segment.cell is None or magic is None or program.text[segment.start : segment.start + len(text)].strip():
            continue
        start, body = segment.start + magic.end(), text[magic.end() :]
        if magic["name"] in ("writefile", "file") and PYTHON_FILE.search(magic["arguments"]):
            cell, line = migrate_text(body, source, target), LogicalLine(file, body, start)
            edits += [Edit(Span(line, edit.span.range.start, edit.span.range.end), edit.text) for edit in cell.edits]
            manual_actions += [action._replace(offset=start + action.offset) for action in cell.manual_actions]
        elif TVM_IMPORT.search(body) or SCRIPT_IN_STRING.search(body):
            manual_actions.append(ManualAction(start, f"this %%{magic['name']} cell uses TVM, and is not converted"))
    manual_actions += _find_outdated_magics(program, source, target)
    return migration._replace(edits=edits, manual_actions=sorted(manual_actions))


def _find_outdated_magics(program: SourceText, source: VersionRange, target: VersionRange) -> Iterator[ManualAction]:
    """Migrate a copy of `program` with the statements of its magics unmasked, and report those that need a change."""
    text, magics = program.text, list(_iter_masked_magics(program))
    if not magics:
        return
    for start, magic in magics:
        prefix_length = magic.start("statement") - magic.start()
        masked_line = text[start : start + len(magic[0])]
        indent = masked_line.removesuffix(masked_line.lstrip()).rpartition("\f")[2] if masked_line.strip() else ""
        line = f"\f{indent}".rjust(prefix_length) + magic["statement"]  # indentation counts from the form feed
        text = text[:start] + line + text[start + len(line) :]
    migration = migrate_text(text, source, target)
    offsets = [edit.span.range.start for edit in migration.edits] + [offset for offset, _ in migration.manual_actions]
    for start, magic in magics:
        if any(start < offset <= start + len(magic[0]) for offset in offsets):
            yield ManualAction(start, f"this %{magic['name']} line uses an outdated TVM API, and is not converted")


def _iter_masked_magics(program: SourceText) -> Iterator[tuple[int, re.Match[str]]]:
    """Yield each match of `STATEMENT_MAGIC` whose statement is masked and parses, with its offset in `program`."""
    for segment in program.segments:
        masked_text = program.text[segment.start : segment.start + len(segment.lines.text)]
        if segment.cell is None or not masked_text.strip():
            continue
        for magic in STATEMENT_MAGIC.finditer(segment.lines.text):
            is_masked = not masked_text[slice(*magic.span("statement"))].strip()
            if is_masked and not Parser(File("<magic>")).parse_text(magic["statement"]).diagnostics:
                yield segment.start + magic.start(), magic
