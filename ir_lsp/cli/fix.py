"""`ir-lsp check --fix`."""

from collections.abc import Iterable, Sequence

from ir_lsp.cli.exit_status import ExitStatus
from ir_lsp.cli.file_rewriter import FileRewrite, rewrite_files
from ir_lsp.cli.inputs import InputFile
from ir_lsp.diagnostics.diagnostic import Diagnostic, Edit
from ir_lsp.source.file import File
from ir_lsp.workspace.check_file import CheckResult, check_file
lazy from ir_lsp.migrate.migration import find_safe_renames

_MAX_PASSES = 20  # applying a fix can expose another diagnostic


def apply_safe_fixes(files: Sequence[InputFile], is_diff: bool) -> ExitStatus:
    """Return `DIAGNOSTICS` if any of `files` changed, or with `is_diff` would change."""
    counts = rewrite_files(_apply_fixes, files, is_diff)
    return (
        ExitStatus.FAILED
        if counts.error_count
        else ExitStatus.DIAGNOSTICS
        if counts.changed_count
        else ExitStatus.CLEAN
    )


def _apply_fixes(rewrite: FileRewrite, is_diff: bool) -> Sequence[str]:
    file = rewrite.analyzer.file
    for _ in range(_MAX_PASSES):
        result = check_file(rewrite.analyzer, file.source, rewrite.file.settings)
        edits = _collect_safe_edits(result.diagnostics, file) or _get_migration_edits(result)
        if not edits:
            break
        rewrite.apply_edits(edits)
    return ()


def _get_migration_edits(result: CheckResult) -> Sequence[Edit]:
    """Return the API renames of the whole file, or none if any of their diagnostics is ignored."""
    if result.analysis is None:
        return ()
    total_count, reported_count = (
        sum(bool(diagnostic.fix and diagnostic.fix.is_migration_step) for diagnostic in diagnostics)
        for diagnostics in (result.analysis.diagnostics, result.diagnostics)
    )
    return find_safe_renames(result.analysis.file, result.analysis.release) if 0 < total_count == reported_count else ()


def _collect_safe_edits(diagnostics: Iterable[Diagnostic], file: File) -> list[Edit]:
    """Return the edits of the safe fixes. A fix that touches an earlier one is deferred to the next pass."""
    edits: list[Edit] = []
    last_end = -1
    for fix in (diagnostic.fix for diagnostic in diagnostics):
        if (
            fix is not None
            and fix.is_safe
            and fix.is_confined_to(file)
            and all(edit.span.range.start > last_end for edit in fix.edits)
        ):
            edits += fix.edits
            last_end = max(edit.span.range.end for edit in fix.edits)
    return edits
