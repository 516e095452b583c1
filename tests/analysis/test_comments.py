"""No comment changes a result, whatever code it resembles."""

import io
import random
import tokenize

import pytest

from ir_lsp.analysis.file_analyzer import FileAnalyzer
from ir_lsp.diagnostics.message import render_diagnostic
from tests.markdown_cases import load_cases

COMMENT = (
    "  # yield; super(); global x; return; ClassVar; R.func_attr; module_attrs; assertRaises; Simplify(); "
    "FlattenBuffer(); add_lower_pass; InjectCopyIntrin('dma_copy'); FuseOpsByPattern; import tir as T; T.block(); "
    "s_tir=True; out_sinfo=; TypeVar('n'); n = m = i = x = A = sch"
)
CASES = [case for case in load_cases() if not any(mark.code.startswith("syntax-") for mark in case.expected)]
SAMPLE = random.Random(0).sample(CASES, 400)


def add_comments(text):
    """Append `COMMENT` to every physical line that can hold a comment."""
    lines = text.split("\n")
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.type in (tokenize.NEWLINE, tokenize.NL) and token.line.split("#")[0].strip():
            lines[token.start[0] - 1] += COMMENT
    return "\n".join(lines)


def collect_results(text, options):
    analysis = FileAnalyzer(options).analyze_text(text)
    messages = map(render_diagnostic, analysis.diagnostics)
    return analysis.release, [(message.code, message.span.locate_range()[1:3], message.summary) for message in messages]


@pytest.mark.parametrize("case", SAMPLE, ids=[case.name for case in SAMPLE])
def test_comments_do_not_change_diagnostics(case):
    assert collect_results(add_comments(case.text), case.options) == collect_results(case.text, case.options)
