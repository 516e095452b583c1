"""Drives VS Code (code-server, in Chromium) with the packaged extension."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import urlencode

from tests.executable import IR_LSP

EXTENSION = Path(__file__).parents[2] / "editors/vscode"
TIMEOUT_MILLISECONDS = 60_000

_OFFLINE_FLAGS = ["--auth=none", "--disable-telemetry", "--disable-update-check", "--disable-proxy"]
_BROWSER_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
_ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
# Other built-in extensions send telemetry regardless of the flags.
_BUILT_IN_EXTENSIONS = ["ipynb", "python", "theme-defaults", "theme-seti"]
_SETTINGS = {
    "telemetry.telemetryLevel": "off",
    "security.workspace.trust.startupPrompt": "never",
    "workbench.startupEditor": "none",
    "workbench.colorTheme": "Default Dark Modern",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "chat.disableAIFeatures": True,
    "editor.minimap.enabled": False,
    "editor.autoClosingBrackets": "never",
    "editor.autoClosingQuotes": "never",
    "editor.quickSuggestions": {"other": "off"},
    "editor.acceptSuggestionOnCommitCharacter": False,
    "extensions.ignoreRecommendations": True,
    "files.autoSave": "off",
    "files.hotExit": "off",
}

# Returns the coordinates of the first character of `substring`, which may extend over several <span> elements.
_LOCATE_TEXT_SCRIPT = """substring => {
  for (const line of document.querySelectorAll(".view-line")) {
    let index = line.textContent.replaceAll("\\u00a0", " ").indexOf(substring);
    const nodes = document.createTreeWalker(line, NodeFilter.SHOW_TEXT);
    while (index >= 0 && nodes.nextNode()) {
      if (index < nodes.currentNode.length) {
        const range = new Range();
        range.setStart(nodes.currentNode, index);
        range.setEnd(nodes.currentNode, index + 1);
        const box = range.getBoundingClientRect();
        return [box.x + box.width / 4, box.y + box.height / 2];
      }
      index -= nodes.currentNode.length;
    }
  }
}"""


@cache
def _build_extension():
    subprocess.run(["npm", "run", "--silent", "package"], cwd=EXTENSION, check=True)
    return EXTENSION / "ir-lsp.vsix"


def _find_code_server_prefix():
    """The conda environment that contains code-server. The command on `PATH` may be a symbolic link into it."""
    launcher = Path(shutil.which("code-server")).resolve()
    return next(directory for directory in launcher.parents if (directory / "conda-meta").is_dir())


@contextmanager
def start_code_server(home, trusts_workspaces=True, mock_extensions=()):
    """Install the extension, start code-server on a loopback port, and yield its address."""
    prefix = _find_code_server_prefix()
    # conda-forge's launcher joins all arguments into one, so Node.js is run directly.
    command = [prefix / "bin/node", prefix / "share/code-server/out/node/entry.js", f"--config={home}/config.yaml"]
    for name in _BUILT_IN_EXTENSIONS:
        shutil.copytree(prefix / "share/code-server/lib/vscode/extensions" / name, home / "built-in" / name)
    for directory in mock_extensions:
        shutil.copytree(directory, home / "built-in" / directory.name)
    command += [f"--user-data-dir={home}", f"--extensions-dir={home}/extensions", *_OFFLINE_FLAGS]
    command += [f"--builtin-extensions-dir={home}/built-in"]
    path = os.path.dirname(IR_LSP) + os.pathsep + os.environ["PATH"]
    environment = {**os.environ, "HOME": str(home), "PATH": path, "EXTENSIONS_GALLERY": "{}"}
    environment["VSCODE_CLI"] = "1"  # otherwise code-server reads PATH from a login shell
    for scope in ("User", "Machine"):
        (home / scope).mkdir()
        (home / scope / "settings.json").write_text(json.dumps(_SETTINGS))
    subprocess.run([*command, "--install-extension", _build_extension()], env=environment, check=True)
    command += ["--bind-addr=127.0.0.1:0", *["--disable-workspace-trust"] * trusts_workspaces]
    log = home / "log.txt"
    with (
        log.open("w") as sink,
        subprocess.Popen(command, env=environment, stdout=sink, start_new_session=True) as server,
    ):
        try:
            while not (listening := re.search(r"listening on http://(127\.0\.0\.1:\d+)", log.read_text())):
                assert server.poll() is None, log.read_text()
                time.sleep(0.1)
            yield listening[1]
        finally:
            os.killpg(server.pid, signal.SIGKILL)


@contextmanager
def launch_chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=[*_BROWSER_FLAGS, _ONLY_LOOPBACK]
        )


class VSCode:
    """A VS Code window whose workspace is `directory`."""

    def __init__(self, page, address, directory):
        self.page, self.address, self.directory = page, address, directory
        page.set_default_timeout(TIMEOUT_MILLISECONDS)

    def open_file(self, name, text, workspace_file=None):
        (self.directory / name).write_text(text)
        payload = json.dumps([["openFile", f"vscode-remote://{self.address}{self.directory / name}"]])
        workspace = {"workspace": workspace_file} if workspace_file else {"folder": self.directory}
        self.page.goto(f"http://{self.address}/?{urlencode({**workspace, 'payload': payload})}")
        self.wait_for(".view-line")
        if name.endswith(".ipynb"):  # it opens as JSON, because the extensions are not loaded yet
            self.run_command("View: Reopen Editor With...")
            self.select_item("Jupyter Notebook")

    def write_settings(self, settings):
        (self.directory / ".vscode").mkdir(exist_ok=True)
        (self.directory / ".vscode/settings.json").write_text(json.dumps(settings))

    def wait_for(self, selector, text=None):
        """Wait for a visible element that matches `selector` and contains `text`, and return its text."""
        element = self.page.locator(selector, has_text=text).filter(visible=True).first
        element.wait_for()
        return element.inner_text().replace("\xa0", " ")

    def wait_until_gone(self, selector, text=None):
        self.page.locator(selector, has_text=text).first.wait_for(state="detached")

    def run_command(self, title):
        self.page.keyboard.press("F1")
        self.page.locator(".quick-input-box input").fill(f">{title}")
        self.select_item(title)

    def select_item(self, title):
        """Select the item `title` in the open quick pick."""
        self.page.locator(".quick-input-list .monaco-list-row", has_text=title).first.click()

    def move_cursor(self, substring):
        """Move the cursor to the start of `substring`."""
        self.page.mouse.click(*self._locate_text(substring))

    def read_hover(self, substring, expected):
        """Hover over `substring`, wait until the hover contains `expected`, and return its text."""
        self.page.mouse.move(0, 0)
        self.page.mouse.move(*self._locate_text(substring), steps=3)
        return self.wait_for(".monaco-hover", expected)

    def is_visible_in_hover(self, text):
        """Whether the element with `text` is inside the hover's box without scrolling."""
        hover = self.page.locator(".monaco-hover").filter(visible=True).first
        outer, inner = hover.bounding_box(), hover.locator("p, a", has_text=text).first.bounding_box()
        return outer["y"] <= inner["y"] and inner["y"] + inner["height"] <= outer["y"] + outer["height"] + 1

    def type_text(self, text):
        self.page.keyboard.type(text, delay=20)

    def send_keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def _locate_text(self, substring):
        return self.page.wait_for_function(_LOCATE_TEXT_SCRIPT, arg=substring).json_value()
