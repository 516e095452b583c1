from ir_lsp.syntax.parser import parse_expression
from ir_lsp.syntax.walk import collect_lines, find_identifiers, get_children, walk_nodes
from tests.documents import parse_text
from tests.syntax.samples import KERNEL
from tests.syntax.tree_formatting import format_node


def test_children_are_nodes_only():
    assert format_node(get_children(parse_expression("{a: b, **c}"))) == "[a, b, c]"
    assert format_node(get_children(parse_expression("a < b"))) == "[a, b]"


def test_walk_visits_parents_first():
    kinds = [type(node).__name__ for node in walk_nodes(parse_expression("f(a + 1, k=b)"))]
    assert kinds == ["Call", "Name", "BinOp", "Name", "Constant", "Keyword", "Name"]


def test_collected_lines_are_in_document_order():
    parsed = parse_text(KERNEL + "if a: b; c\n")
    lines = [line for statement in parsed.body for line in collect_lines(statement)]
    assert lines == [line for line in parsed.lines if line.text not in ("else:", "finally:")]


def test_identifiers_include_words_in_strings():
    (line,) = parse_text('ﬁ = R.Tensor(("n + m_1", 4))').lines
    assert find_identifiers(line) == {"fi", "R", "Tensor", "n", "m_1"}


def test_an_expression_has_offsets_into_its_text():
    node = parse_expression(" n + 1")
    assert (format_node(node), node.start, node.end) == ("BinOp('+', n, Constant(1))", 1, 6)


def test_parse_expression_returns_none_for_invalid_text():
    assert [parse_expression(text) for text in ("", "n +", "n = 1", "f(k=1, a)", "'", "(" * 300)] == [None] * 6
