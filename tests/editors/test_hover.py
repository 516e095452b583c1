"""The hover of each diagnostic in docs/example.py. Screenshots are written to the test's temporary directory."""

from pathlib import Path

import pytest

from ir_lsp.diagnostics.message import render_diagnostic
from tests.documents import analyze_text

pytestmark = pytest.mark.editor

EXAMPLE = (Path(__file__).parents[2] / "docs/example.py").read_text()


def get_example_diagnostics():
    diagnostics = analyze_text(EXAMPLE).diagnostics
    assert len(diagnostics) == 3
    return diagnostics


def assert_each_part_appears_once(message, hover_text):
    location_roles = [label.partition(": ")[2] for _, label in message.related]
    for part in (message.code, message.summary, message.help, message.detail):
        assert hover_text.count(part) == 1, part
    for role in location_roles:
        assert hover_text.replace(message.summary, "").count(role) == location_roles.count(role), role


@pytest.mark.parametrize("theme", ["Dark", "Light"])
def test_vscode_shows_the_help_and_the_quick_fix_without_scrolling(vscode, theme, tmp_path):
    vscode.write_settings({"workbench.colorTheme": f"{theme} Modern"})
    vscode.open_file("example.py", EXAMPLE)
    vscode.wait_for(".squiggly-warning")
    vscode.wait_for(".monaco-workbench.vs-dark" if theme == "Dark" else ".monaco-workbench.vs")
    for diagnostic in get_example_diagnostics():
        message = render_diagnostic(diagnostic)
        vscode.read_hover(diagnostic.span.text, message.help)
        last_link = "Quick Fix" if diagnostic.fix else "View Problem"
        hover_text = vscode.wait_for(".monaco-hover", last_link)
        vscode.page.screenshot(path=tmp_path / f"{message.code}.png", animations="disabled")
        assert_each_part_appears_once(message, hover_text)
        assert hover_text.index(message.help) < hover_text.index(message.detail)
        assert vscode.is_visible_in_hover("Help:") and vscode.is_visible_in_hover(last_link)
        highlights = vscode.page.locator('.monaco-hover samp span[style*="background-color"]')
        assert highlights.count() == sum(len(excerpt.labels) for excerpt in message.excerpts)
        vscode.send_keys("Escape")


def test_neovim_shows_a_standalone_hover(neovim):
    neovim.open_file("example.py", EXAMPLE)
    neovim.wait_until(neovim.get_diagnostics)
    for diagnostic in get_example_diagnostics():
        assert_each_part_appears_once(render_diagnostic(diagnostic), neovim.read_hover(diagnostic.span.text))
        neovim.nvim.command("fclose")
