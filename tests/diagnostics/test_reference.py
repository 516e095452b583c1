import re
from pathlib import Path

from ir_lsp.diagnostics.registry import load_rule_docs, render_rule_reference

ROOT = Path(__file__).parents[2]
CODE = re.compile(r'"((?:analysis|codegen|copy|name|relax|schedule|syntax|tir)(?:-[a-z0-9]+)+)"')


def test_rule_reference_is_up_to_date():
    assert (ROOT / "docs/rules.md").read_text(encoding="utf-8") == render_rule_reference(), (
        "run: ir-lsp rule --all > docs/rules.md"
    )


def test_documented_codes_match_the_source():
    sources = (path.read_text(encoding="utf-8") for path in (ROOT / "ir_lsp").rglob("*.py"))
    assert {code for source in sources for code in CODE.findall(source)} == set(load_rule_docs())
