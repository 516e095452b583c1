"""Quick fixes, and the scheduled IR."""

from lsprotocol import types

from ir_lsp.diagnostics.message import escape_control_characters
from ir_lsp.ide.migration import create_migration_fix, is_outdated
from ir_lsp.ide.scheduled_ir import describe_step
from ir_lsp.server.document_snapshot import DocumentSnapshot, get_file_name
from ir_lsp.server.request_handler import declare_handler
from ir_lsp.workspace.file_writer import can_apply_edit

APPLY_EDIT_COMMAND = "ir-lsp.applyEdit"  # for clients without code action literals; the argument is a `WorkspaceEdit`


@declare_handler(
    types.TEXT_DOCUMENT_CODE_ACTION,
    types.CodeActionOptions([types.CodeActionKind.QuickFix]),
    allows_partial_analysis=True,
)
def handle_code_action(
    snapshot: DocumentSnapshot, params: types.CodeActionParams
) -> list[types.CodeAction] | list[types.Command]:
    start, end = snapshot.get_offset(params.range.start), snapshot.get_offset(params.range.end)
    diagnostics = [
        diagnostic
        for diagnostic in snapshot.diagnostics
        if (offsets := diagnostic.span.get_offsets(snapshot.analysis.file))[0] <= end and start <= offsets[1]
    ]
    # Renaming a single name leaves the file partly migrated, so the migration is first and preferred.
    migration = create_migration_fix(snapshot.analysis, diagnostics)
    outdated = [diagnostic for diagnostic in diagnostics if migration and is_outdated(diagnostic)]
    candidates = [
        (migration, outdated, True),
        *((diagnostic.fix, [diagnostic], diagnostic not in outdated) for diagnostic in diagnostics),
    ]
    actions = [
        types.CodeAction(
            escape_control_characters(fix.title),
            types.CodeActionKind.QuickFix,
            [
                published
                for published in params.context.diagnostics
                if any(published.range == snapshot.get_span_range(diagnostic.span) for diagnostic in fixed)
            ],
            is_preferred=is_preferred,
            edit=snapshot.create_workspace_edit(fix.edits),
        )
        for fix, fixed, is_preferred in candidates
        if fix is not None and all(map(can_apply_edit, fix.edits))
    ]
    if snapshot.capabilities.code_action_literals:
        return actions
    return [
        types.Command(title=action.title, command=APPLY_EDIT_COMMAND, arguments=[action.edit]) for action in actions
    ]


@declare_handler("ir-lsp/scheduledIR")
def handle_scheduled_ir(snapshot: DocumentSnapshot, params: types.TextDocumentPositionParams) -> dict[str, str] | None:
    step = describe_step(snapshot.analysis, snapshot.get_offset(params.position))
    if step is None:
        return None
    segment, line, *_ = step.span.locate_range()
    file_name = get_file_name(segment.name) + ("" if segment.cell is None else f":cell {segment.cell}")
    return {"title": f"after {escape_control_characters(step.span.text)}, {file_name}:{line + 1}", "text": step.text}
