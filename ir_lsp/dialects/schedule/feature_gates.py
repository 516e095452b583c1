"""The differences in schedules between TVM releases."""

from ir_lsp.libraries.release import FeatureGate

ALWAYS = FeatureGate()
SBLOCK_NAMES = FeatureGate(since=(0, 24))  # `get_sblock` and `T.sblock`
NEWER_TARGETS = FeatureGate(since=(0, 25))  # cluster thread axes, and the scopes of Trainium and Metal's tensors
INIT_LOOPS_KEEP_ANNOTATIONS = FeatureGate(since=(0, 23))  # in `decompose_reduction`
DECOMPOSES_ANY_PREDICATE = FeatureGate(since=(0, 27))
CACHES_UNDER_NESTED_PREDICATES = FeatureGate(since=(0, 24))  # an inner block's predicate narrows the cached region
