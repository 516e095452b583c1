import pytest
from lsprotocol import types

from ir_lsp.server.editor_settings import EditorSettings
from tests.samples import ATTENTION, INVALID, MATMUL_CODE, NAME_CODE


def send_configuration(editor, settings):
    editor.client.workspace_did_change_configuration(types.DidChangeConfigurationParams(settings))


def wait_for_next_diagnostics(editor, uri):
    previous = editor.get_last_published(uri)
    editor.wait_until(lambda: editor.get_last_published(uri) is not previous)
    return editor.wait_for_diagnostics(uri)


def test_editor_settings_apply_immediately(new_editor):
    editor = new_editor({"renderLevel": "none", "tvmVersoin": "0.27"})
    uri = editor.open_document(ATTENTION)
    assert [
        (diagnostic.message, diagnostic.related_information) for diagnostic in editor.wait_for_diagnostics(uri)
    ] == [(MATMUL_CODE, None)]

    send_configuration(editor, {"ir-lsp": {"renderLevel": None, "severities": {"relax": "warning"}}})
    (diagnostic,) = wait_for_next_diagnostics(editor, uri)
    assert (diagnostic.severity, len(diagnostic.related_information)) == (types.DiagnosticSeverity.Warning, 2)

    editor.client.set_configuration({"ignore": [MATMUL_CODE]}, section="ir-lsp")
    send_configuration(editor, None)
    assert wait_for_next_diagnostics(editor, uri) == []
    assert [params_sent.message for params_sent in editor.client.messages] == [
        'ir-lsp: editor settings: unknown setting "tvmVersoin"; did you mean "tvmVersion"?'
    ]


def test_pyproject_changes_apply_without_a_notification(editor):
    directory = editor.root / "project"
    directory.mkdir()
    (directory / "pyproject.toml").write_text('[tool.ir-lsp]\nexclude = ["generated/"]\n')
    uri = editor.open_document(INVALID, (directory / "generated/a.py").as_uri())
    assert editor.wait_for_codes(uri) == []
    (directory / "pyproject.toml").write_text("[tool.ir-lsp]\n")
    assert [diagnostic.code for diagnostic in wait_for_next_diagnostics(editor, uri)] == [NAME_CODE]
    editor.replace_text(uri, "missing)", f"missing)  # ir-lsp: ignore[{NAME_CODE}]")
    assert editor.wait_for_codes(uri) == []


def test_settings_are_requested_before_the_first_analysis(new_editor, tmp_path):
    editor = new_editor(sections={tmp_path: {"ignore": [NAME_CODE]}})
    uri = editor.open_document(INVALID)
    assert editor.wait_for_codes(uri) == []
    assert not any(params.diagnostics for params in editor.published)


def test_each_root_has_its_own_settings_and_base_directory(new_editor, tmp_path):
    first_root, second_root, added_root = tmp_path / "first", tmp_path / "second", tmp_path / "first/nested"
    editor = new_editor(sections={first_root: {"exclude": ["/a.py"]}, second_root: {"exclude": ["/b.py"]}})
    paths = [root / name for root in (first_root, second_root) for name in ("a.py", "b.py")]
    assert [editor.wait_for_codes(editor.open_document(INVALID, path.as_uri())) for path in paths] == [
        [],
        [NAME_CODE],
        [NAME_CODE],
        [],
    ]

    uri = editor.open_document(INVALID, (added_root / "c.py").as_uri())
    assert editor.wait_for_codes(uri) == [NAME_CODE]
    editor.client.set_configuration({"exclude": ["/c.py"]}, section="ir-lsp", scope_uri=added_root.as_uri())
    event = types.WorkspaceFoldersChangeEvent([types.WorkspaceFolder(added_root.as_uri(), "nested")], [])
    editor.client.workspace_did_change_workspace_folders(types.DidChangeWorkspaceFoldersParams(event))
    assert wait_for_next_diagnostics(editor, uri) == []


@pytest.mark.parametrize(
    ("settings", "expected_fields"),
    [
        ({"python": {"analysis": {}}, "pylsp": {"plugins": {}}}, set()),
        ({"python": {"analysis": {}}, "ir-lsp": {"hints": False}}, {"hints"}),
        ({"hints": False, "severities": {"name": "warning"}}, {"hints", "severities"}),
        (None, set()),
    ],
)
def test_the_sections_of_other_servers_are_ignored(settings, expected_fields):
    editor_settings = EditorSettings()
    editor_settings.store_pushed(settings)
    overrides = editor_settings.get_overrides(None)
    assert (set(overrides.values), overrides.problems) == (expected_fields, ())


def test_a_settings_problem_is_retracted_once_it_is_corrected(new_editor):
    editor = new_editor({"tvmVersion": "0."}, experimental={"settingsProblems": True})
    editor.wait_until(lambda: editor.settings_problems)
    assert "tvmVersion" in editor.settings_problems[0]
    send_configuration(editor, {"ir-lsp": {"tvmVersion": "0.27"}})
    editor.wait_until(lambda: not editor.settings_problems)
    assert editor.client.messages == []
