"""Loads programs and their expected diagnostics from Markdown code blocks. docs/development.md has the format."""

import re
from pathlib import Path
from typing import NamedTuple

from ir_lsp.analysis.file_analyzer import FileAnalyzer
from ir_lsp.analysis.options import AnalysisOptions
from ir_lsp.diagnostics.registry import RULES_DIRECTORY
from ir_lsp.libraries.tvm.versions import parse_release

BLOCK = re.compile(r"^#+ ([^\n]*)$|^```(diff|python)([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
MARK = re.compile(r"  # (?:(error|warning|information): \[([a-z0-9-]+)\] ?(.*?)|related)(?=  # |$)")
FILE_SEPARATOR = re.compile(r"^# file: (\S+)\n", re.MULTILINE)
UNDERLINE_ROW = re.compile(r" *[~^][ ~^]*")
PRELUDE = "import tvm\nfrom tvm.script import ir as I, relax as R, {tir} as T\n"


class ExpectedDiagnostic(NamedTuple):
    line: int
    severity: str
    code: str
    summary_fragment: str


class Underline(NamedTuple):
    """`marker` is `^` for the span of a diagnostic and `~` for a related location. Columns are 0-based."""

    marker: str
    line: int
    column: int
    end_column: int


class CaseFile(NamedTuple):
    """One file of a case, without its marks. Line numbers are 1-based, and include the prelude."""

    name: str
    text: str
    expected: list
    related_lines: set
    underlines: set


class Case(NamedTuple):
    name: str
    version: str  # or "auto"
    files: list  # the last is the entry point
    uses_oracle: bool

    @property
    def text(self):
        """The text of the entry point."""
        return self.files[-1].text

    @property
    def expected(self):
        return [expected for file in self.files for expected in file.expected]

    @property
    def options(self):
        return AnalysisOptions(None if self.version == "auto" else parse_release(self.version))


def parse_file(name, marked_text, version):
    if not re.search(r"import tvm|from tvm", marked_text):
        marked_text = PRELUDE.format(tir="tir" if version < "0.24" else "tirx") + marked_text
    lines, underlines = [], set()
    for line in marked_text.splitlines():
        if UNDERLINE_ROW.fullmatch(line):
            underlines |= {Underline(run[0][0], len(lines), *run.span()) for run in re.finditer(r"\^+|~+", line)}
        else:
            lines.append(line)
    marks = [(number, mark) for number, line in enumerate(lines, 1) for mark in MARK.finditer(line)]
    return CaseFile(
        name,
        "".join(MARK.sub("", line) + "\n" for line in lines),
        [ExpectedDiagnostic(number, *mark.groups()) for number, mark in marks if mark[1]],
        {number for number, mark in marks if not mark[1]},
        underlines,
    )


def parse_case(name, flags, lines):
    version = next((flag for flag in flags if flag != "no-oracle"), "0.27")
    unnamed_text, *sections = FILE_SEPARATOR.split("".join(line + "\n" for line in lines))
    assert not (sections and unnamed_text.strip()), f"{name} has code before its first `# file:` line"
    texts = dict(zip(sections[::2], sections[1::2], strict=True)) or {"main.py": unnamed_text}
    files = [parse_file(file_name, text, version) for file_name, text in texts.items()]
    return Case(name, version, files, "no-oracle" not in flags)


def iter_cases(path):
    heading = ""
    for block in BLOCK.finditer(path.read_text(encoding="utf-8")):
        if block[1]:
            heading = re.sub(r"\W+", "-", block[1].lower()).strip("-")
            continue
        name, flags, lines = f"{path.stem}/{heading}", block[3].split(), block[4].splitlines()
        if block[2] == "python":
            yield parse_case(name, flags, lines)
            continue
        invalid_case = parse_case(name, flags, [line[1:] for line in lines if not line.startswith("+")])
        assert invalid_case.expected, f"{name} marks no diagnostic"
        yield invalid_case
        fixed_case = parse_case(f"{name}/fixed", flags, [line[1:] for line in lines if not line.startswith("-")])
        yield fixed_case._replace(files=[_remove_related_marks(file) for file in fixed_case.files])


def _remove_related_marks(file):
    underlines = {underline for underline in file.underlines if underline.marker == "^"}
    return file._replace(related_lines=set(), underlines=underlines)


def load_cases():
    paths = [*RULES_DIRECTORY.glob("*.md"), *Path(__file__).with_name("cases").glob("*.md")]
    return [case for path in sorted(paths) for case in iter_cases(path)]


def collect_diagnostics(text, options):
    return FileAnalyzer(options).analyze_text(text).diagnostics


def get_line_number(span):
    return span.locate_range().line + 1


def make_underline(marker, span):
    """Return the underline of `span`: it covers only the first line, and at least one column."""
    _, line, column, *_ = span.locate_range()
    return Underline(marker, line + 1, column, column + max(len(span.text.partition("\n")[0]), 1))
