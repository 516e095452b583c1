"""The feature gates that only migration uses. The dialects define the others."""

from ir_lsp.dialects.relax.operators.feature_gates import VOID_IS_ABSENT
from ir_lsp.libraries.release import FeatureGate

VOID_IS_DTYPE = FeatureGate(since=(0, VOID_IS_ABSENT.until[1] + 1))
POINTERS_ARE_TYPED = FeatureGate(since=(0, 26))
ACCESSES_HAVE_NO_PREDICATE = FeatureGate(since=(0, 27))
