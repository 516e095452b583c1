"""Completion, a quick fix, inlay hints and signature help in each editor."""

import pytest

from tests.samples import ATTENTION, ATTENTION_FIXED, TRANSPOSED

pytestmark = pytest.mark.editor

HINT = ': R.Tensor((2, 10, 10), "float32")'


def test_neovim_fixes_hints_and_completes(neovim):
    neovim.open_file("attention.py", ATTENTION)
    neovim.wait_until(neovim.get_diagnostics)
    neovim.move_to("matmul(q")
    neovim.run_lua("vim.lsp.buf.code_action({ apply = true })")
    neovim.wait_until(lambda: neovim.get_text() == ATTENTION_FIXED and not neovim.get_diagnostics())

    neovim.run_lua("vim.lsp.inlay_hint.enable()")
    neovim.wait_until(
        lambda: HINT in [h["inlay_hint"]["label"] for h in neovim.run_lua("return vim.lsp.inlay_hint.get({bufnr=0})")]
    )

    neovim.move_to("weights =")
    neovim.send_keys("Ologs = R.nn.log_so<C-x><C-o>")
    neovim.wait_until(lambda: "logs = R.nn.log_softmax" in neovim.get_text())


def test_vscode_fixes_hints_and_completes(vscode):
    vscode.open_file("attention.py", ATTENTION)
    vscode.wait_for(".squiggly-error")
    vscode.move_cursor("matmul(q")
    vscode.run_command("Auto Fix")
    vscode.wait_for(".view-line", TRANSPOSED)
    vscode.wait_until_gone(".squiggly-error")

    vscode.wait_for(".view-line", "scores" + HINT)

    vscode.send_keys("End", "Enter")
    vscode.type_text("logs = R.nn.log_so")
    vscode.wait_for(".suggest-widget .monaco-list-row", "log_softmax")
    vscode.send_keys("Enter")
    vscode.type_text("(")
    vscode.wait_for(".parameter-hints-widget .parameter.active", "data")
    vscode.type_text("scores, ")
    vscode.wait_for(".parameter-hints-widget .parameter.active", "axis")
