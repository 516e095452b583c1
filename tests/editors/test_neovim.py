import shutil

import pytest

from tests.editors.neovim import PLUGIN, Neovim
from tests.samples import ATTENTION, ATTENTION_FIXED, INVALID, MATMUL_CODE, TRANSPOSED

pytestmark = pytest.mark.editor


def test_matmul_error_is_shown_explained_and_cleared(neovim):
    neovim.open_file("attention.py", ATTENTION)
    (diagnostic,) = neovim.wait_until(neovim.get_diagnostics)
    assert (diagnostic["code"], diagnostic["lnum"], diagnostic["col"], diagnostic["end_col"]) == (
        MATMUL_CODE,
        13,
        17,
        31,
    )
    related = diagnostic["user_data"]["lsp"]["relatedInformation"]
    assert [information["location"]["range"]["start"]["line"] for information in related] == [9, 10]
    hover = neovim.read_hover("matmul(q")
    assert diagnostic["message"] in hover and "Tensor#1 k" in hover and TRANSPOSED in hover
    neovim.move_to("k)")
    neovim.send_keys(f"s{TRANSPOSED}<Esc>")
    neovim.wait_until(lambda: neovim.get_text() == ATTENTION_FIXED and not neovim.get_diagnostics())


def test_standalone_lsp_config_applies_settings(tmp_path):
    shutil.copytree(PLUGIN / "lsp", tmp_path / "config/nvim/lsp")
    settings = '{ settings = { ["ir-lsp"] = { severities = { name = "warning" } } } }'
    neovim = Neovim(tmp_path, f'vim.lsp.config("ir_lsp", {settings}) vim.lsp.enable("ir_lsp")')
    try:
        line = "    y = R.add(x if 'é😀' else x, missing)"
        neovim.open_file("a.py", INVALID.replace("    y = R.add(x, missing)", line))
        (diagnostic,) = neovim.wait_until(
            lambda: [diagnostic for diagnostic in neovim.get_diagnostics() if diagnostic["severity"] == 2]
        )
        assert line.encode()[diagnostic["col"] : diagnostic["end_col"]] == b"missing"
    finally:
        neovim.stop_editor()
