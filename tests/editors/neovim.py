"""Drives a headless Neovim that has the plugin from editors/neovim."""

import os
import time
from contextlib import suppress
from pathlib import Path

from tests.executable import IR_LSP

PLUGIN = Path(__file__).parents[2] / "editors/neovim"
TIMEOUT_SECONDS = 60


class Neovim:
    def __init__(self, directory, init=f"vim.opt.runtimepath:append([[{PLUGIN}]])"):
        """`init` is the content of init.lua. `stdpath("config")` is `directory`/config/nvim."""
        import pynvim

        self.directory = directory
        (directory / "init.lua").write_text(init)
        homes = [f"XDG_{kind}_HOME={directory / kind.lower()}" for kind in ("CONFIG", "DATA", "STATE", "CACHE")]
        path = f"PATH={os.path.dirname(IR_LSP)}{os.pathsep}{os.environ['PATH']}"
        command = ["env", *homes, path, "nvim", "--embed", "--headless", "-n", "-u", str(directory / "init.lua")]
        self.nvim = pynvim.attach("child", argv=command)

    def stop_editor(self):
        with suppress(EOFError):  # Neovim exits before it responds
            self.nvim.quit()
        self.nvim.close()

    def open_file(self, name, text):
        (self.directory / name).write_text(text)
        self.nvim.command(f"edit {self.nvim.funcs.fnameescape(str(self.directory / name))}")
        self.wait_until(lambda: self.run_lua("return #vim.lsp.get_clients({ bufnr = 0 }) > 0"))

    def run_lua(self, code, *arguments):
        return self.nvim.exec_lua(code, *arguments)

    def send_keys(self, keys):
        """Type `keys`, in which special keys are written as in `<Esc>`."""
        self.nvim.input(keys)

    def move_to(self, substring):
        self.nvim.funcs.cursor(1, 1)
        assert self.nvim.funcs.search("\\V" + substring, "c")

    def get_text(self):
        return "\n".join(self.nvim.current.buffer[:]) + "\n"

    def get_diagnostics(self):
        return self.run_lua("return vim.diagnostic.get(0)")

    def read_other_windows(self):
        """Return the text of every window except the current one, such as a hover or the scheduled IR."""
        current = self.nvim.current.window
        return ["\n".join(window.buffer[:]) for window in self.nvim.windows if window != current]

    def read_hover(self, substring):
        self.move_to(substring)
        self.send_keys("K")
        return self.wait_until(self.read_other_windows)[0]

    def wait_until(self, predicate):
        """Poll `predicate` and return its first truthy result. Fail after `TIMEOUT_SECONDS`."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not (result := predicate()):
            assert time.monotonic() < deadline, self.nvim.command_output("messages")
            time.sleep(0.05)
        return result
