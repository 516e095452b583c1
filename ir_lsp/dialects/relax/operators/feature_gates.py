"""How the operators differ between releases."""

from ir_lsp.libraries.release import FeatureGate

BFLOAT_IS_FLOAT = FeatureGate(since=(0, 20))
BOOL_ALLOWS_MIXED_DTYPES = FeatureGate(since=(0, 22))  # a bool operand combines with an operand of any dtype
OPEN_DTYPE_IS_ACCEPTED = FeatureGate(since=(0, 26))  # earlier, some operators reject a tensor with no dtype
VOID_IS_ABSENT = FeatureGate(until=(0, 25))  # later, "void" is a dtype like any other
PRIM_EXPRS_ARE_OPERANDS = FeatureGate(since=(0, 26))  # earlier, only inside `R.prim_value`
ATTRIBUTES_TAKE_INT_IMM = FeatureGate(until=(0, 24))  # `T.int64(1)` in place of a Python int

SPLIT_ALWAYS_RETURNS_TUPLE = FeatureGate(until=(0, 19))
SCATTER_CHECKS_FIRST_AXIS = FeatureGate(until=(0, 19))  # regardless of the axis that it splits
VIEW_DEFAULT_IS_CALL = FeatureGate(since=(0, 26))  # an omitted dtype becomes `R.null_value()`
PAD_VALUE_IS_OPERAND = FeatureGate(until=(0, 19))
SQUEEZE_SKIPS_NON_UNIT_AXES = FeatureGate(since=(0, 23))
POOL_DROPS_EMPTY_WINDOW = FeatureGate(since=(0, 23))
QUANTIZE_IS_LENIENT = FeatureGate(since=(0, 24))  # more dtypes of zero point, and parameters of shape (1,)
QUANTIZE_TAKES_SCALARS = FeatureGate(since=(0, 26))
GRIDS_MAY_BE_3D = FeatureGate(since=(0, 26))
GRID_HAS_COORDINATES_FIRST = FeatureGate(since=(0, 26))

MODULO_OPERATOR = FeatureGate(since=(0, 23))
TENSOR_FIELDS = FeatureGate(until=(0, 25))  # `x.shape[0]`, `x.ndim`
STRUCT_INFO = FeatureGate(until=(0, 25))  # `x.struct_info`, later `x.ty`
