"""The feature gates that several packages use. A gate that one package uses is in that package's `feature_gates.py`."""

from ir_lsp.libraries.release import FeatureGate

BOOL_IS_UNSIGNED = FeatureGate(until=(0, 22))  # it is `uint1`, and is accepted as an integer dtype
CONDITIONAL_EXPRESSIONS = FeatureGate(since=(0, 22))  # earlier, Python evaluates `a if c else b`, and takes `a`
TYPE_VARIABLES = FeatureGate(since=(0, 27))  # `n = TypeVar("n")` and `def f[n]`
