"""Limits past which a value is unknown. docs/limits.md documents them."""

MAX_STEPS = 10_000  # statements and iterations under one outermost call or loop
MAX_CALL_DEPTH = 40
MAX_ITERATIONS = 512  # a longer host loop is evaluated once, with an unknown variable
MAX_LENGTH = 10_000  # of a computed string or container
MAX_INTEGER_BITS = 256
MAX_NODES = 30_000  # of a named expression. Names share subtrees, so `x = x + x` doubles what a check must visit
MAX_NAME_SUGGESTIONS = 20  # undefined names in one function that get a "did you mean"
MAX_FINGERPRINT_NAMES = 500  # a result that depends on a function that reaches more outer names is not reused

BUDGET_DESCRIPTION = f"evaluation stops at {MAX_CALL_DEPTH} nested calls, or {MAX_STEPS:,} steps under one call or loop"
ITERATIONS_DESCRIPTION = (
    f"the loop has more than {MAX_ITERATIONS} iterations, so the variables that it assigns are unknown"
)
VALUE_SIZE_DESCRIPTION = f"the value has more than {MAX_LENGTH:,} items or {MAX_INTEGER_BITS} bits, so it is unknown"
