"""How Relax functions differ between releases. For the operators, see `relax/operators/feature_gates.py`."""

from ir_lsp.libraries.release import FeatureGate

SCALARS_ARE_VARIABLES = FeatureGate(since=(0, 26))  # `k = n + 1` binds a new variable; earlier, `k` is an alias
PRIM_VALUES_ARE_DIMENSIONS = FeatureGate(since=(0, 26))  # earlier, a shape cannot contain an `R.prim_value`
STRINGS_HAVE_A_TYPE = FeatureGate(since=(0, 27))  # earlier, `R.str` has the type `R.Object`
OBJECTS_REJECT_INDEXING = FeatureGate(since=(0, 27))  # earlier, `y: R.Tensor = anything[0]` is accepted
MODULES_SEARCH_THE_STACK = FeatureGate(since=(0, 24))  # to resolve names in postponed annotations
