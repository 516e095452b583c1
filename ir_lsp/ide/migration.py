"""The action that converts a whole file to the release in use."""

from collections.abc import Sequence

from ir_lsp.analysis.file_analyzer import Analysis
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, Fix
from ir_lsp.diagnostics.edits import apply_edits, transfer_edits
from ir_lsp.libraries.release import VersionRange, format_version
from ir_lsp.libraries.tvm.library import TVM
lazy from ir_lsp.migrate.migration import migrate_text  # loads every dialect
lazy from ir_lsp.migrate.plan import format_manual_action_count

OUTDATED_CODES = (rules.NAME_RENAMED.code, rules.NAME_REMOVED.code)


def is_outdated(diagnostic: Diagnostic) -> bool:
    """Whether `diagnostic` reports an API name or an option of another release."""
    return diagnostic.code in OUTDATED_CODES or (diagnostic.fix is not None and diagnostic.fix.is_migration_step)


def create_migration_fix(analysis: Analysis, diagnostics: Sequence[Diagnostic]) -> Fix | None:
    """Return a migration to the oldest candidate release if any of `diagnostics` reports outdated code."""
    if not any(map(is_outdated, diagnostics)):
        return None
    text, target = analysis.text, TVM.table.clamp_version(analysis.release.oldest)
    edits, manual_actions, source, _ = migrate_text(text, None, VersionRange(target, target))
    if not manual_actions and any(
        diagnostic.fix
        and diagnostic.fix.is_confined_to(analysis.file)
        and apply_edits(text, diagnostic.fix.edits) == apply_edits(text, edits)
        for diagnostic in diagnostics
    ):
        return None  # the diagnostic's own fix already performs the whole migration
    title = f"Migrate this file from TVM {format_version(source)} to {format_version(target)}"
    if manual_actions:
        title += f" ({format_manual_action_count(len(manual_actions))}; `ir-lsp migrate --diff` lists them)"
    return Fix(title, transfer_edits(edits, analysis.file)) if edits else None
