"""Migrates the recorded 0.19 cases, and runs them on the TVM 0.27 of the interpreter `TVM_PYTHON`.

python -m tests.migrate.conformance ../shared/conformance/tvm-0.19.jsonl.xz
"""

import json
import lzma
import sys
from collections import Counter

from ir_lsp.diagnostics.edits import apply_edits
from ir_lsp.libraries.tvm.versions import parse_release
from ir_lsp.migrate.migration import migrate_text
from tests.oracle.client import TVM


def classify_case(case):
    migration = migrate_text(case["text"], parse_release("0.19"), parse_release("0.27"))
    is_accepted = TVM.try_call("programs.is_accepted", apply_edits(case["text"], migration.edits)).value is True
    outcome = "same result" if is_accepted == case["accepted"] else "other result"
    return case["suite"], outcome, "listed" if migration.manual_actions else "not listed"


if __name__ == "__main__":
    with lzma.open(sys.argv[1], "rt") as lines:
        cases = (case for case in map(json.loads, lines) if case["suite"] in ("programs", "schedules"))
        counts = Counter(map(classify_case, cases))
    for row, count in sorted(counts.items()):
        print(*row, count, sep=", ")
