"""Analyzes successive versions of one file, and reuses the results that an edit did not affect."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ir_lsp.analysis.dialects import create_dialect_registry
from ir_lsp.analysis.library_imports import has_library_import, may_import_library
from ir_lsp.analysis.module_passes import run_module_passes
from ir_lsp.analysis.options import AnalysisOptions
from ir_lsp.diagnostics.diagnostic import Diagnostic, Edit
from ir_lsp.diagnostics.limit_notices import LIMIT_LISTENER
from ir_lsp.evaluate.budget import Checkpoint
from ir_lsp.evaluate.evaluator import FileEvaluator
from ir_lsp.evaluate.imports import get_printed_module_names
from ir_lsp.evaluate.memo import MemoTable
from ir_lsp.evaluate.scope import Entry
from ir_lsp.evaluate.semantic_index import SemanticEntry, SemanticIndex
from ir_lsp.libraries.api import get_api
from ir_lsp.libraries.registry import LIBRARIES, LibraryRegistry
from ir_lsp.libraries.release import ANY_RELEASE, VersionRange
from ir_lsp.libraries.tvm.detect import infer_version_range
from ir_lsp.libraries.tvm.library import TVM
from ir_lsp.libraries.tvm.printed_module import is_printed_module
from ir_lsp.project.source_database import SourceDatabase
from ir_lsp.source.file import File
from ir_lsp.source.line_index import LineIndex
from ir_lsp.source.source_text import SourceText, make_script_source
from ir_lsp.syntax.parser import Tree

_EMPTY_TREE = Tree((), (), ())
DIALECTS = create_dialect_registry()


class Analysis(NamedTuple):
    """The result for one version of a file. Its spans are valid until the next version is analyzed."""

    file: File
    text: str
    release: VersionRange
    diagnostics: Sequence[Diagnostic]
    semantic_index: SemanticIndex
    tree: Tree  # empty where the text does not import TVM
    globals: Mapping[str, Entry]
    observations: Sequence[object] = ()  # every finished script function, and the observations of built-ins

    def get_entries_between(self, start: int, end: int) -> list[SemanticEntry]:
        """Return the index entries of every logical line that overlaps the offsets `start` to `end`."""
        lines = self.tree.lines
        first, last = (bisect_right(lines, offset, key=lambda line: line.offset) for offset in (start, end))
        return self.semantic_index.get_entries(*lines[max(first - 1, 0) : last])

    def get_entries_mentioning(self, word: str) -> list[SemanticEntry]:
        return self.semantic_index.get_entries(*(line for line in self.tree.lines if word in line.text))


class FileAnalyzer:
    def __init__(
        self,
        options: AnalysisOptions,
        builds_index: bool = False,
        libraries: LibraryRegistry = LIBRARIES,
        *,
        database: SourceDatabase | None = None,
        name: str = "<text>",
    ) -> None:
        """With `builds_index`, record the semantic index for editor features, and cache results for the next edit.

        The file is the one called `name` in `database`. Without `database`, it is visible to this analyzer only.
        """
        self._options = options
        self._builds_index = builds_index
        self._libraries = libraries
        self._database = database or SourceDatabase()
        self.file = self._database.intern_file(name)
        self._memo_table = MemoTable()
        self._release: VersionRange | None = None

    def set_source(self, source: SourceText) -> None:
        self._database.update_file(self.file.name, source)

    def discard_caches(self) -> None:
        """Discard the parser and the cached results, which an internal error may have left inconsistent."""
        self._database.discard_parser(self.file)
        self._memo_table = MemoTable()

    def analyze_text(self, text: str, checkpoint: Checkpoint = lambda offset: None) -> Analysis:
        """Make `text` the current text of the file, and analyze it."""
        self.set_source(make_script_source(self.file.name, LineIndex(text)))
        return self.analyze_file(checkpoint)

    def analyze_file(self, checkpoint: Checkpoint = lambda offset: None) -> Analysis:
        file, text = self.file, self.file.source.text
        libraries = self._libraries
        tree = (
            self._database.parse_file(file, lambda: checkpoint(0))
            if may_import_library(text, libraries)
            else _EMPTY_TREE
        )
        if not (is_printed_module(text) or has_library_import(tree.body, libraries)):
            return Analysis(file, text, self._options.release or ANY_RELEASE, (), SemanticIndex(), _EMPTY_TREE, {})
        release = self._options.release or infer_version_range(text, tree)
        if release != self._release:
            self._release, self._memo_table = release, MemoTable()

        index = SemanticIndex()
        memo_table, recorded_index = (self._memo_table, index) if self._builds_index else (None, None)
        api_releases = {TVM: self._options.api_release or release}
        apis = {
            library.root_module: get_api(library, api_releases.get(library, ANY_RELEASE))
            for library in libraries.values()
        }
        ev = FileEvaluator(file, release, apis, DIALECTS, memo_table, recorded_index, checkpoint)
        predefined = get_printed_module_names(ev) if is_printed_module(text) else {}
        self._memo_table.begin_run()
        with LIMIT_LISTENER.set(ev.report_limit):
            ev.run_module(tree.body, predefined)
            run_module_passes(ev, text, tree, self._options.copy_pragmas)
        self._memo_table.finish_run()
        diagnostics = [
            _indent_fix(diagnostic)
            for diagnostic in _deduplicate_diagnostics([*tree.diagnostics, *ev.sink.get_diagnostics()])
        ]
        return Analysis(
            file, text, release, diagnostics, index, tree, predefined | ev.scope.entries, ev.sink.observations
        )


def _deduplicate_diagnostics(diagnostics: Sequence[Diagnostic]) -> list[Diagnostic]:
    """Return `diagnostics` in document order. Of those with the same span and code, keep the first."""
    first = {(diagnostic.span, diagnostic.code): diagnostic for diagnostic in reversed(diagnostics)}
    # The dialects have different codes for the same error, such as a misspelt dtype constant.
    first = {(diagnostic.span, diagnostic.summary): diagnostic for diagnostic in first.values()}
    return sorted(first.values(), key=lambda diagnostic: (diagnostic.span.range, diagnostic.code))


def _indent_fix(diagnostic: Diagnostic) -> Diagnostic:
    """Indent the inserted lines of the fix. A logical line omits its indentation, to keep caches valid."""
    fix = diagnostic.fix
    if fix is None or not fix.needs_indentation:
        return diagnostic
    edits = []
    for span, new_text in fix.edits:
        text = span.line.file.source.text
        start = end = span.line.offset
        while start > 0 and text[start - 1] in " \t":
            start -= 1
        edits.append(Edit(span, new_text.replace("\n", "\n" + text[start:end])))
    return diagnostic._replace(fix=fix._replace(edits=edits, needs_indentation=False))
