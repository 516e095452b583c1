"""Plans a migration, and checks its result against the target release."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from ir_lsp.analysis.file_analyzer import Analysis, FileAnalyzer
from ir_lsp.analysis.options import AnalysisOptions
from ir_lsp.diagnostics.diagnostic import Diagnostic, Edit
from ir_lsp.diagnostics.edits import apply_edits, transfer_edits
from ir_lsp.diagnostics.message import render_diagnostic
from ir_lsp.diagnostics.rule import Severity
from ir_lsp.libraries.api import get_api
from ir_lsp.libraries.release import Version, VersionRange, format_version
from ir_lsp.libraries.tvm.library import TVM
from ir_lsp.libraries.tvm.printed_module import is_printed_module
from ir_lsp.migrate.arguments import migrate_arguments, migrate_keywords
from ir_lsp.migrate.attributes import migrate_attributes
from ir_lsp.migrate.embedded import SCRIPT_MARKER, report_embedded_scripts
from ir_lsp.migrate.names import migrate_names
from ir_lsp.migrate.numerics import report_numeric_changes
from ir_lsp.migrate.plan import ManualAction, MigrationPlan
from ir_lsp.migrate.prim_funcs import migrate_prim_funcs
from ir_lsp.migrate.source_versions import infer_source_versions, uses_newer_api
from ir_lsp.migrate.strings import migrate_strings
from ir_lsp.project.source_database import SourceDatabase
from ir_lsp.source.file import File
from ir_lsp.syntax.parser import Parser


class Migration(NamedTuple):
    edits: Sequence[Edit]  # `migrate_text` returns edits of a private copy of the text: see `transfer_edits`
    manual_actions: Sequence[ManualAction]  # sorted, with offsets into the original text
    source: Version  # the oldest release that the file may have been written for
    changes_semantics: bool = False  # whether any edit compensates for a semantic change, as opposed to a rename


def migrate_text(text: str, source: VersionRange | None, target: VersionRange) -> Migration:
    """Migrate `text` to `target`. If `source` is None, it is inferred from the API names in `text`."""
    is_source_assumed, source = source is None, source or VersionRange(TVM.table.oldest, TVM.table.oldest)
    if "tvm" not in text and not SCRIPT_MARKER.search(text):
        return Migration((), (), source.oldest)
    database = SourceDatabase()
    analysis = FileAnalyzer(AnalysisOptions(source), builds_index=True, database=database).analyze_text(text)
    parsed = database.parse_file(analysis.file)  # host code alone is migrated too
    if parsed.diagnostics:
        return Migration(
            (), [ManualAction(parsed.diagnostics[0].span.range.start, "fix this syntax error first")], source.oldest
        )
    plan = MigrationPlan(analysis, parsed.body, target, _get_printed_globals(source) if is_printed_module(text) else {})
    if is_partly_converted := uses_newer_api(plan):
        options = AnalysisOptions(source, api_release=VersionRange(source.oldest, TVM.table.newest))
        analysis = FileAnalyzer(options, builds_index=True, database=database).analyze_text(text)
        plan = MigrationPlan(analysis, parsed.body, target, plan.provided_globals)

    for run_rename_pass in (migrate_names, migrate_attributes, migrate_keywords, migrate_strings):
        run_rename_pass(plan)
    infer_source_versions(plan, is_partly_converted, is_source_assumed)
    migrate_arguments(plan)
    handled_offsets = {span.range.start for span in migrate_prim_funcs(plan)}
    report_numeric_changes(plan)
    report_embedded_scripts(plan, lambda script: any(migrate_text(script, source, target)[:2]))

    if syntax_errors := Parser(File("<migrated>")).parse_text(apply_edits(text, plan.edits)).diagnostics:
        first_line = syntax_errors[0].span.line.text.partition("\n")[0]
        message = f"this file is unchanged, because converting it would produce invalid syntax: {first_line}"
        return Migration((), [ManualAction(0, message)], source.oldest)
    manual_actions = [action for action in plan.manual_actions if action.offset not in handled_offsets]
    if plan.edits or not is_partly_converted:
        manual_actions += _find_new_errors(analysis, plan.edits, target, manual_actions)
    oldest = min(release.oldest for release in plan.source_versions.values())
    return Migration(plan.edits, sorted(set(manual_actions)), oldest, plan.changes_semantics)


def find_safe_renames(file: File, release: VersionRange) -> Sequence[Edit]:
    """Return the edits that migrate `text` to `release`, or none unless all are renames and no manual action remains.

    Otherwise a rename could make a file run in which other code, such as `v = A[i]`, has changed its semantics.
    """
    versions = sorted({TVM.table.clamp_version(version) for version in release})
    migrations = [migrate_text(file.source.text, None, VersionRange(version, version)) for version in versions]
    return (
        ()
        if any(migration.manual_actions or migration.changes_semantics for migration in migrations)
        else transfer_edits(migrations[0].edits, file)
    )


def _get_printed_globals(source: VersionRange) -> dict[str, str]:
    tensorir = "tvm.script.tirx" if get_api(TVM, source).find_symbol("tvm.script.tirx") else "tvm.script.tir"
    return {"tvm": "tvm", "I": "tvm.script.ir", "R": "tvm.script.relax", "T": tensorir}


def _find_new_errors(
    before: Analysis, edits: Sequence[Edit], target: VersionRange, manual_actions: Sequence[ManualAction]
) -> Iterator[ManualAction]:
    """Yield a manual action for each error that `target` reports after `edits`.

    Skip lines that had an error with the same code in `before`, or that are already in `manual_actions`.
    """
    ordered = sorted(edits, key=lambda edit: edit.span.range)
    length_deltas = list(accumulate((len(text) - len(span.text) for span, text in ordered), initial=0))
    ends = [edit.span.range.end + delta for edit, delta in zip(ordered, length_deltas[1:], strict=True)]
    starts = [line.offset for line in before.tree.lines]

    def filter_errors(diagnostics: Sequence[Diagnostic]) -> Iterator[Diagnostic]:
        return (diagnostic for diagnostic in diagnostics if diagnostic.severity is Severity.ERROR)

    existing_errors = {
        (bisect_right(starts, error.span.range.start), error.code) for error in filter_errors(before.diagnostics)
    }
    reported_lines = {bisect_right(starts, action.offset) for action in manual_actions}
    for error in filter_errors(
        FileAnalyzer(AnalysisOptions(target)).analyze_text(apply_edits(before.text, edits)).diagnostics
    ):
        offset = error.span.range.start - length_deltas[bisect_right(ends, error.span.range.start)]
        line = bisect_right(starts, offset)
        if line not in reported_lines and (line, error.code) not in existing_errors:
            yield ManualAction(
                offset, f"TVM {format_version(target.newest)} rejects this: {render_diagnostic(error).summary}"
            )
