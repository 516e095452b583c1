import sys

# Sufficient for the deepest trees in the tests. The executable sets its own limit in `ir_lsp.cli.recursion_limit`.
sys.setrecursionlimit(15_000)
