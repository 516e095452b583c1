import pytest

from tests.server.editor import Editor


@pytest.fixture(scope="session")
def editor(tmp_path_factory):
    """A server shared by all tests that do not change its settings."""
    editor = Editor(tmp_path_factory.mktemp("workspace"), {"tvmVersion": "0.27"})
    yield editor
    editor.stop_server()


@pytest.fixture
def new_editor(tmp_path):
    """Return a function that starts a separate server with `tmp_path` as its root."""
    editors = []

    def start_editor(options=None, encoding="utf-16", **keywords):
        editors.append(Editor(tmp_path, options, encoding, **keywords))
        return editors[-1]

    yield start_editor
    for editor in editors:
        editor.stop_server()
