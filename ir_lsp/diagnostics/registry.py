"""The documentation of the rules. Each code has a section in a Markdown file of `rules/`."""

import re
from functools import cache
from pathlib import Path

RULES_DIRECTORY = Path(__file__).parent / "rules"

_HEADING = re.compile(r"^## ([a-z0-9]+(?:-[a-z0-9]+)+)$", re.MULTILINE)
_FENCE_FLAGS = re.compile(r"^(```(?:diff|python)) (.*)$", re.MULTILINE)

_PREFACE = """\
# Rules

An *error* means that TVM rejects the program. A *warning* means that TVM accepts it and it is demonstrably wrong.
In each example the `-` lines are incorrect, a comment gives part of the message, and the `+` lines are the fix.
`ir-lsp rule CODE` prints one rule; [Configuration](configuration.md) says how to turn one off.

<!-- Generated from ir_lsp/diagnostics/rules by `ir-lsp rule --all > docs/rules.md`. -->
"""


@cache
def load_rule_docs() -> dict[str, str]:
    """Return the Markdown documentation of each code, sorted by code."""
    docs_by_code: dict[str, str] = {}
    for path in RULES_DIRECTORY.glob("*.md"):
        _, *sections = _HEADING.split(path.read_text(encoding="utf-8"))
        docs_by_code.update(zip(sections[::2], sections[1::2], strict=True))
    return {code: _FENCE_FLAGS.sub(_strip_fence_flags, docs_by_code[code].strip()) for code in sorted(docs_by_code)}


def matches_selector(selector: str, code: str) -> bool:
    """Return whether `selector` is `code` or a whole-word prefix: `relax-matmul` matches `relax-matmul-batch`."""
    return f"{code}-".startswith(selector.removesuffix("-") + "-")


def render_rule_reference() -> str:
    """Return the contents of docs/rules.md."""
    families: dict[str, list[str]] = {}
    for code in load_rule_docs():
        families.setdefault(code.partition("-")[0], []).append(f"[{code}](#{code})")
    contents = "".join(f"| `{family}` | {', '.join(links)} |\n" for family, links in families.items())
    sections = [f"## {code}\n\n{text}\n" for code, text in load_rule_docs().items()]
    return "\n".join([_PREFACE, "| Family | Codes |\n|---|---|\n" + contents, *sections])


def _strip_fence_flags(fence: re.Match[str]) -> str:
    """Remove the test flags from an opening code fence. A release flag becomes a caption."""
    release = re.search(r"\d+\.\d+", fence[2])
    return f"With TVM {release[0]}:\n\n{fence[1]}" if release else fence[1]
