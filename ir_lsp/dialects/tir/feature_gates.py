"""How TensorIR's parser, builder and verifier differ between releases."""

from ir_lsp.libraries.release import FeatureGate

MERGES_BLOCK_ATTRIBUTES = FeatureGate(since=(0, 21))
CONSTANT_WHILE = FeatureGate(since=(0, 22))
BREAK_AND_CONTINUE = FeatureGate(since=(0, 22))
RANGE_STEP = FeatureGate(since=(0, 23))
NUMBERS_MACRO_BLOCKS = FeatureGate(since=(0, 23))  # the block "b" of a macro's second expansion is "b_1"
BINDING_OPENS_SCOPE = FeatureGate(until=(0, 23))
ALLOCATION_IS_STATEMENT = FeatureGate(since=(0, 24))  # `T.alloc_buffer` does not belong to a block
BUFFERS_NEED_DECLARING = FeatureGate(since=(0, 24))
ASSERT_KINDS = FeatureGate(since=(0, 24))
# The parser of TIRx: a name holds a mutable scalar, `if` on a Python bool has no scope, blocks need `s_tir=True`.
TIRX_PARSER = FeatureGate(since=(0, 25))
# Earlier, `T.init`, `T.where`, `T.reads`, `T.writes` and `T.match_buffer` apply to the nearest block, at any depth.
REQUIRES_DIRECT_BLOCK_DIRECTIVES = FeatureGate(since=(0, 25))
ALLOWS_NESTED_BLOCK_ALLOCATIONS = FeatureGate(since=(0, 25))  # a block's allocations may be nested in its loops
BUFFERS_ARE_VARIABLES = FeatureGate(since=(0, 26))
POINTERS_ARE_NOT_SCALARS = FeatureGate(since=(0, 26))  # the same holds for strings
STRING_DIMENSIONS = FeatureGate(since=(0, 26))
COMPOUND_SIZES_DEFINE_VARIABLES = FeatureGate(since=(0, 26))  # a matched buffer's size `n + 1` defines `n`
CASTS_LOOP_BOUNDS = FeatureGate(since=(0, 27))
PARTIAL_INDEXING = FeatureGate(since=(0, 25))  # a subscript with too few indices is a region
SLICES_ARE_REGIONS = FeatureGate(since=(0, 27))  # a slice is never a vector load
# Once Relax's parser is loaded, which any import may do, `<`, `<=`, `>` and `>=` convert their operands.
ORDERINGS_MAY_PROMOTE = FeatureGate(since=(0, 26))
SCALARS_HAVE_DTYPE = FeatureGate(until=(0, 25))  # later releases have `x.ty.dtype`
CHECKS_FLOAT_ARGUMENTS = FeatureGate(since=(0, 24))
