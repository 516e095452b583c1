import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ir_lsp.source.line_index import LineIndex

TEXTS = st.text("a\r\n\f\u2028😀", max_size=8)


def test_only_pythons_line_endings_end_a_line():
    lines = LineIndex("a\r\nb\rc\nd\fe\u2028f")
    assert [lines.get_line_text(line) for line in range(4)] == ["a", "b", "c", "d\fe\u2028f"]
    assert lines.get_position(len(lines.text)) == (3, 5)
    assert lines.line_ending == "\r\n"


@pytest.mark.parametrize(("encoding", "column"), [("utf-8", 7), ("utf-16", 4), ("utf-32", 3)])
def test_columns_are_counted_in_the_encoding(encoding, column):
    lines = LineIndex("first\né😀 x")
    assert lines.get_position(9, encoding) == (1, column)
    assert lines.get_offset(1, column, encoding) == 9


def test_out_of_range_positions_are_clamped():
    lines = LineIndex("a😀\r\ncd")
    assert [lines.get_offset(0, 99), lines.get_offset(9, 0), lines.get_offset(0, 2, "utf-16")] == [2, 6, 1]
    assert [lines.get_position(-1), lines.get_position(3), lines.get_position(99)] == [(0, 0), (0, 2), (1, 2)]


def test_lone_surrogate_is_one_code_unit():
    lines = LineIndex("\ud83dxy")
    assert lines.get_offset(0, 2, "utf-16") == 2
    assert lines.get_position(2, "utf-16") == (0, 2)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(TEXTS, TEXTS, TEXTS, TEXTS)
def test_incremental_index_equals_rebuilt_index(before, removed, after, inserted):
    edited = LineIndex(before + removed + after).replace_range(len(before), len(before + removed), inserted)
    rebuilt = LineIndex(before + inserted + after)
    assert edited.text == rebuilt.text
    assert [edited.get_offset(line, 0) for line in range(26)] == [rebuilt.get_offset(line, 0) for line in range(26)]
