"""An incremental parse reuses unchanged lines and statements, and equals a full parse."""

import gc
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ir_lsp.source.file import File
from ir_lsp.source.span import REMOVED
from ir_lsp.syntax import line_reader, tree
from ir_lsp.syntax.parser import Parser
from ir_lsp.syntax.walk import collect_lines, walk_nodes
from tests.documents import parse_text
from tests.syntax.samples import CONTINUED, KERNEL
from tests.syntax.tree_formatting import assert_spans_in_bounds, format_node, make_snapshot

FRAGMENTS = [
    *"()[]{}\"'\\#:,.=@ \t\f\r\nxé\ufeff",
    *[
        '"""',
        "'''",
        'f"{',
        "\r\n",
        "\\\n",
        "\n    ",
        "    ",
        "else:",
        "\nelse:\n",
        "try:",
        "if a:\n",
        "\n@d\n",
        "case ",
    ],
    "",
]


def collect_statements(parsed):
    return [node for statement in parsed.body for node in walk_nodes(statement) if isinstance(node, tree.Stmt)]


def make_statement_key(statement):
    return format_node(statement), statement.start, tuple(collect_lines(statement))


def check_edits(text, edits):
    parser = Parser(File("a.py"))
    before = parser.parse_text(text)
    for position, removed, inserted in edits:
        position %= len(text) + 1
        text = text[:position] + inserted + text[position + removed :]
        old = {make_statement_key(statement): statement for statement in collect_statements(before)}
        after = parser.parse_text(text)
        assert make_snapshot(after) == make_snapshot(parse_text(text))
        assert_spans_in_bounds(after, text)
        assert all((line.offset == REMOVED) != (line in after.lines) for line in before.lines)
        if not (before.diagnostics or after.diagnostics):
            assert all(
                old.get(make_statement_key(statement), statement) is statement
                for statement in collect_statements(after)
            )
        before = after


def generate_edits(rng, count):
    return [(rng.randrange(10_000), rng.choice([0, 0, 0, 1, 2, 40]), rng.choice(FRAGMENTS)) for _ in range(count)]


@pytest.mark.parametrize("seed", range(8))
def test_random_edits_match_a_full_parse(seed):
    check_edits([KERNEL, CONTINUED][seed % 2], generate_edits(random.Random(seed), 15))


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 300), st.integers(0, 5), st.sampled_from(FRAGMENTS) | st.text(max_size=3))))
def test_generated_edits_match_a_full_parse(edits):
    check_edits(CONTINUED, edits)


def test_typing_a_line_keeps_every_other_line_and_statement():
    parser = Parser(File("a.py"))
    first = parser.parse_text(KERNEL)
    offset = KERNEL.index("            R.output")
    enclosing = ("class Module", "def main", "with R.dataflow")
    kept = [statement for statement in collect_statements(first) if not statement.line.text.startswith(enclosing)]
    typed = 'z = R.add(y, R.const([1], "int32"))'
    for size in range(len(typed) + 1):
        parsed = parser.parse_text(f"{KERNEL[:offset]}            {typed[:size]}\n{KERNEL[offset:]}")
        assert set(first.lines) <= set(parsed.lines)
        assert set(kept) <= set(collect_statements(parsed))


def test_a_comment_or_blank_line_changes_no_statement():
    parser = Parser(File("a.py"))
    before = parser.parse_text(KERNEL)
    after = parser.parse_text(KERNEL.replace("        return y", "\n  # why\n        return y"))
    assert after.body == before.body
    assert after.lines == before.lines


def test_line_with_a_common_prefix_does_not_replace_its_neighbor():
    parser = Parser(File("a.py"))
    first, second = parser.parse_text("x = 1\nx = 3\n").lines
    lines = parser.parse_text("x = 1\nx = 2\nx = 3\n").lines
    assert (lines[0], lines[2]) == (first, second)
    assert parser.parse_text("x = 1\nx = 3\n").lines == [first, second]
    assert lines[1].offset == REMOVED


def test_closing_a_bracket_far_below_joins_the_lines():
    parser = Parser(File("a.py"))
    assert len(parser.parse_text("x = f(\na\n+ b\n+ c\n").lines) == 4
    assert len(parser.parse_text("x = f(\na\n+ b\n+ c\n)").lines) == 1


def test_an_edit_lexes_only_its_own_line(monkeypatch):
    text = "def f():\n" + "".join(f"    x{number} = g({number})\n" for number in range(500))
    parser = Parser(File("a.py"))
    parser.parse_text(text)
    read = []
    original = line_reader.LineReader.read_line
    monkeypatch.setattr(line_reader.LineReader, "read_line", lambda *args: read.append(args[-1]) or original(*args))
    parser.parse_text(text.replace("g(250)", "g(250, "))
    assert read == ["x250 = g(250, "]


def test_a_cancelled_parse_changes_nothing():
    parser = Parser(File("a.py"))
    before = parser.parse_text(KERNEL)
    expected = make_snapshot(before)
    longer = "".join(f"x{number} = 1\n" for number in range(1000)) + KERNEL
    calls = []

    def cancel_at_third_checkpoint():
        calls.append(None)
        if len(calls) == 3:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        parser.parse_text(longer, cancel_at_third_checkpoint)
    assert make_snapshot(before) == expected
    after = parser.parse_text(longer)
    assert make_snapshot(after) == make_snapshot(parse_text(longer))
    assert after.body[1000:] == before.body


def test_removed_lines_are_evicted_from_the_cache():
    parser = Parser(File("a.py"))
    for number in range(3000):
        parser.parse_text(f"forgettable('{number:0200}'{')' * (number % 2)}\n")
    alive = [instance for instance in gc.get_objects() if type(instance) is tree.Name and instance.id == "forgettable"]
    assert 0 < len(alive) < 300


def test_lines_between_two_edits_are_reused():
    parser = Parser(File("a.py"))
    before = parser.parse_text(KERNEL)
    after = parser.parse_text(
        KERNEL.replace("import tvm\n", "import os\nimport sys\n").replace("return sch", "return 1")
    )
    assert [line.text for line in before.lines if line.offset == REMOVED] == ["import tvm", "return sch"]
    assert before.body[3] in after.body
