import pytest

from tests.editors.neovim import Neovim
from tests.editors.vscode import VSCode, launch_chromium, start_code_server


@pytest.fixture
def neovim(tmp_path):
    editor = Neovim(tmp_path)
    yield editor
    editor.stop_editor()


@pytest.fixture(scope="session")
def vscode_address(tmp_path_factory):
    with start_code_server(tmp_path_factory.mktemp("code-server")) as address:
        yield address


@pytest.fixture
def page(tmp_path):
    """A browser page whose final state is saved as `last.png`.

    Playwright is stopped after each test, because pynvim cannot run while it is active.
    """
    with launch_chromium() as browser:
        page = browser.new_page(viewport={"width": 1200, "height": 760})
        yield page
        page.screenshot(path=tmp_path / "last.png")


@pytest.fixture
def vscode(vscode_address, page, tmp_path):
    """A VS Code window with an empty directory as its workspace."""
    return VSCode(page, vscode_address, tmp_path)
