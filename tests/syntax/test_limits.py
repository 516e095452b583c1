"""Long code parses; code nested beyond Python's limits is rejected with one error."""

import pytest

from ir_lsp.syntax.walk import collect_lines, walk_nodes
from tests.documents import parse_text


def make_nested_blocks(count):
    return "".join(" " * depth + "if a:\n" for depth in range(count)) + " " * count + "pass\n"


def test_long_sum_parses():
    parsed = parse_text("x = " + " + ".join(["a"] * 3000))
    assert not parsed.diagnostics
    assert sum(1 for _ in walk_nodes(parsed.body[0])) == 2 + 3000 + 2999


def test_long_elif_chain_parses():
    (statement,) = parse_text("if a: pass\n" + "elif b: pass\n" * 3000).body
    assert len(collect_lines(statement)) == 3001


@pytest.mark.parametrize(
    "text", ["[" * 200 + "a" + "]" * 200 + " = b", make_nested_blocks(99)], ids=["brackets", "blocks"]
)
def test_nesting_up_to_the_limit_parses(text):
    assert not parse_text(text).diagnostics


TOO_DEEP = {
    "one bracket too many": "(" * 201 + ")" * 201,
    "closed brackets": "(" * 100_000 + ")" * 100_000,
    "open brackets": "[" * 100_000,
    "one bracket per line": "(\n" * 10_000,
    "operators": "-" * 20_000 + "a",
    "f-strings": 'f"{' * 10_000,
    "formats": 'f"' + "{a:" * 10_000,
    "blocks": make_nested_blocks(100),
    "many blocks": make_nested_blocks(1000),
}


@pytest.mark.parametrize("text", TOO_DEEP.values(), ids=TOO_DEEP)
def test_nesting_beyond_the_limit_gets_one_error(text):
    assert [diagnostic.code for diagnostic in parse_text(text).diagnostics] == ["syntax-too-deep"]
