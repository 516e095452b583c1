import pytest

from ir_lsp.analysis.dialects import REGISTRATIONS, create_dialect_registry
from ir_lsp.evaluate.dialect import Dialect, DuplicateRegistrationError


@pytest.mark.parametrize("name", REGISTRATIONS)
def test_each_builtin_loads_its_dialect(name):
    load, _ = REGISTRATIONS[name]
    for path, builtin in load().builtins.items():
        assert create_dialect_registry().find_builtin(path) is builtin, path


def test_rejects_a_duplicate_name():
    with pytest.raises(DuplicateRegistrationError, match="tir is already registered"):
        create_dialect_registry().register_dialect("tir", lambda: Dialect({}), ())


def test_rejects_a_duplicate_builtin():
    registry = create_dialect_registry()
    registry.register_dialect("other", lambda: Dialect({"T.grid": print}), ("T",))
    with pytest.raises(DuplicateRegistrationError, match=r"other defines T\.grid"):
        registry.find_builtin("T.grid")
