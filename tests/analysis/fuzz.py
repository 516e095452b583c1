"""Coverage-guided fuzzing of the parser, the evaluator and the editor features. It needs `pip install atheris`.

python -m tests.analysis.fuzz -max_total_time=1200 -timeout=20
"""

import random
import sys
import tempfile
import zlib
from pathlib import Path

import atheris

atheris.instrument_imports(include=["ir_lsp"]).__enter__()  # for good, since dialects are imported late

from ir_lsp.analysis.options import AnalysisOptions  # noqa: E402
from ir_lsp.libraries.tvm.versions import parse_release  # noqa: E402
from tests.analysis.edits import apply_random_edit, check_edits, check_migration  # noqa: E402
from tests.markdown_cases import load_cases  # noqa: E402

OPTIONS = [AnalysisOptions(), AnalysisOptions(parse_release("0.19")), *[AnalysisOptions(parse_release("0.27"))] * 4]


def mutate_input(data, max_size, seed):
    """Most byte edits only break the syntax, so edits of words and lines are mixed in."""
    if seed % 4 == 0:
        return atheris.Mutate(data, max_size)
    return apply_random_edit(data.decode(errors="replace"), random.Random(seed)).encode()[:max_size]


def run_input(data):
    text, choice = data.decode(errors="replace"), zlib.crc32(data)
    check_edits(text, OPTIONS[choice % len(OPTIONS)], random.Random(choice), 1)
    if choice % 7 == 0:
        check_migration(text, "0.19", "0.27")


if __name__ == "__main__":
    corpus = Path(tempfile.mkdtemp())
    for number, case in enumerate(load_cases()):
        (corpus / str(number)).write_text(case.text, encoding="utf-8")
    sys.setrecursionlimit(15_000)
    atheris.Setup([*sys.argv, str(corpus)], run_input, custom_mutator=mutate_input)
    atheris.Fuzz()
