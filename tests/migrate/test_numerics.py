"""Each operator computes the same numbers after a migration, or the migration lists it."""

import pytest

from tests.migrate.operator_cases import RELAX_EXPRESSIONS, TIR_EXPRESSIONS, make_relax_program, make_tir_program
from tests.migrate.test_migration import apply_migration
from tests.oracle.client import TVM, TVM_019

PROGRAMS = {
    **{f"tir: {expression}": make_tir_program(expression) for expression in TIR_EXPRESSIONS},
    **{f"relax: {expression}": make_relax_program(expression) for expression in RELAX_EXPRESSIONS},
}
# Listed, since the operator changed, although these operands give the same numbers.
LISTED_WITH_EQUAL_RESULT = {
    "tir: T.round(i)",
    "tir: T.round(T.float32(2.5))",
    "relax: R.round(i)",
    'relax: R.image.resize2d(b, (12, 12), method="nearest_neighbor")',
    *(
        f'relax: R.image.resize2d(b, (9, 4), method="nearest_neighbor", rounding_method="{method}")'
        for method in ("ceil", "round_prefer_floor", "round_prefer_ceil")
    ),
    'relax: R.nn.pad(x, [1, 1, 2, 0], pad_mode="edge")',
}


def compute_result(oracle, program):
    value, error = oracle.run(program)
    if error:
        raise error
    return value


@pytest.mark.oracle
@pytest.mark.parametrize("name", PROGRAMS)
def test_result_differs_exactly_where_listed(name):
    program, manual_actions = apply_migration(PROGRAMS[name])
    expected = pytest.approx(compute_result(TVM_019, PROGRAMS[name]), rel=2e-3, abs=1e-5, nan_ok=True)
    is_equal = compute_result(TVM, program) == expected
    assert (is_equal, bool(manual_actions)) == (
        (True, True) if name in LISTED_WITH_EQUAL_RESULT else (not manual_actions, not is_equal)
    )
