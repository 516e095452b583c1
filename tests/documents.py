"""Parses and analyzes a text as the server does."""

from ir_lsp.analysis.file_analyzer import FileAnalyzer
from ir_lsp.analysis.options import AnalysisOptions
from ir_lsp.libraries.tvm.versions import parse_release
from ir_lsp.source.file import File
from ir_lsp.source.line_index import LineIndex
from ir_lsp.source.source_text import make_script_source
from ir_lsp.source.span import LogicalLine, Span
from ir_lsp.syntax.parser import Parser


def make_source(text, name):
    return make_script_source(name, LineIndex(text))


def make_file(text, name="a.py"):
    return File(name, make_source(text, name))


def find_span(file, substring):
    """Return the span of the first occurrence of `substring` in `file`."""
    return Span(LogicalLine(file, substring, file.source.text.index(substring)), 0, len(substring))


def parse_text(text):
    return Parser(make_file(text)).parse_text(text)


def make_analyzer(version="0.27", pragmas=()):
    return FileAnalyzer(AnalysisOptions(parse_release(version), pragmas), builds_index=True)


def analyze_text(text, version="0.27", pragmas=()):
    return make_analyzer(version, pragmas).analyze_text(text)
