"""The scheduled IR pane: its title, its updates after edits, and its text for a step that fails."""

import pytest

from tests.ide.programs import GEMM
from tests.samples import make_notebook

pytestmark = pytest.mark.editor

MODULE_CELL, _, STEPS = GEMM.partition("\n\n\nsch = ")
SCHEDULE_CELL = f"sch = {STEPS}"
PANE = ".editor-group-container:not(.active)"


def test_neovim_pane_follows_edits(neovim):
    def wait_for_pane(expected_text, line_number):
        title_command = "return vim.wo[vim.fn.win_getid(2)].winbar"
        neovim.wait_until(lambda: expected_text in "".join(neovim.read_other_windows()))
        neovim.wait_until(lambda: neovim.run_lua(title_command) == f"after sch.split, gemm.py:{line_number}")

    neovim.open_file("gemm.py", GEMM)
    neovim.move_to("sch.split")
    neovim.nvim.command("IrLspScheduledIR")
    wait_for_pane("T.grid(8, 8, 16, 32)", 38)
    neovim.send_keys("O# a comment<Esc>j:s/8]/4]/<CR>")
    wait_for_pane("T.grid(16, 4, 16, 32)", 39)
    neovim.send_keys("ccouter, inner = sch.split(rows, factors=[2, 2])<Esc>")
    wait_for_pane("# This step fails:", 39)


def test_vscode_pane_follows_edits(vscode):
    vscode.open_file("gemm.py", GEMM)
    vscode.move_cursor("SIZE = 64")
    vscode.send_keys("Control+End")
    vscode.move_cursor("8])")
    vscode.run_command("ir-lsp: Show Scheduled IR")
    vscode.wait_for(f"{PANE} .view-line", "T.grid(8, 8, 16, 32)")
    vscode.wait_for(".tab", "after sch.split, gemm.py:38")

    vscode.send_keys("Delete", "4")
    vscode.wait_for(f"{PANE} .view-line", "T.grid(16, 4, 16, 32)")
    vscode.send_keys("Home", "Enter")
    vscode.wait_for(".tab", "after sch.split, gemm.py:39")
    vscode.wait_until_gone(".tab", "gemm.py:38")
    vscode.send_keys("End", "ArrowLeft", "ArrowLeft")
    vscode.type_text(", None")
    vscode.wait_for(f"{PANE} .view-line", "# This step fails:")


def test_vscode_pane_follows_edits_in_a_notebook(vscode):
    vscode.page.set_viewport_size({"width": 1600, "height": 1200})
    vscode.open_file("lesson.ipynb", make_notebook("# Title", MODULE_CELL, SCHEDULE_CELL))
    vscode.wait_for(".view-line", "y: R.Tensor")  # an inlay hint, so the server has the notebook
    vscode.move_cursor("8])")
    vscode.run_command("ir-lsp: Show Scheduled IR")
    vscode.wait_for(".tab", "after sch.split, lesson.ipynb:cell 3:5")
    vscode.wait_for(".view-line", "T.grid(8, 8, 16, 32)")
    vscode.move_cursor("SIZE = 64")
    vscode.send_keys("End", "Backspace", "Backspace", "3", "2")
    vscode.wait_for(".view-line", "T.grid(4, 8, 16, 32)")
