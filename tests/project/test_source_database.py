import gc

import pytest

from ir_lsp.analysis.file_analyzer import FileAnalyzer
from ir_lsp.analysis.options import AnalysisOptions
from ir_lsp.project.source_database import SourceDatabase
from ir_lsp.source.span import LogicalLine
from tests.documents import make_source
from tests.samples import INVALID


def test_missing_file_is_interned_and_keeps_its_identity_once_it_exists():
    database = SourceDatabase()
    file = database.intern_file("a.py")
    with pytest.raises(LookupError, match=r"a\.py is missing"):
        database.parse_file(file)
    assert database.update_file("a.py", make_source("x = 1", "a.py")) is file is not database.intern_file("b.py")
    assert [(line.file, line.text) for line in database.parse_file(file).lines] == [(file, "x = 1")]


def test_each_file_has_its_own_incremental_parser():
    database = SourceDatabase()
    first, second = (database.update_file(name, make_source("x = 1\n", name)) for name in ("a.py", "b.py"))
    (first_line,), (second_line,) = database.parse_file(first).lines, database.parse_file(second).lines
    database.update_file("a.py", make_source("y = 2\nx = 1\n", "a.py"))
    assert database.parse_file(first).lines[1] is first_line
    assert (first_line.span.range, second_line.span.range) == ((first, 6, 11), (second, 0, 5))


def test_analyzers_of_one_file_share_its_tree():
    database = SourceDatabase()
    file = database.update_file("a.py", make_source(INVALID, "a.py"))
    first, second = (FileAnalyzer(AnalysisOptions(), database=database, name="a.py").analyze_file() for _ in range(2))
    assert first.tree is second.tree is database.parse_file(file)
    assert [diagnostic.span.line.file for diagnostic in first.diagnostics] == [file]


def test_closing_a_file_releases_its_text_and_lines():
    database = SourceDatabase()
    file = database.update_file("a.py", make_source("x = 1\n", "a.py"))

    def count_live_lines():
        return sum(type(instance) is LogicalLine and instance.file is file for instance in gc.get_objects())

    database.parse_file(file)
    assert count_live_lines() == 1
    database.close_file(file)
    assert count_live_lines() == 0
    with pytest.raises(LookupError):
        database.parse_file(file)
    assert database.intern_file("a.py") is file
