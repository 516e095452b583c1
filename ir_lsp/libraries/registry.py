"""The libraries whose imports are resolved. A library is added by listing it in `LIBRARIES`."""

from collections.abc import Mapping

from ir_lsp.libraries.library import Library
from ir_lsp.libraries.tvm.library import TVM

type LibraryRegistry = Mapping[str, Library]  # by top-level module


def create_library_registry(*libraries: Library) -> LibraryRegistry:
    """Index `libraries` by each of their top-level modules. Raise `ValueError` if two have one in common."""
    registry: dict[str, Library] = {}
    for library in libraries:
        for module in (library.root_module, *library.unlisted_modules):
            if module in registry:
                raise ValueError(f"the module {module} belongs to both {registry[module].name} and {library.name}")
            registry[module] = library
    return frozendict(registry)


LIBRARIES = create_library_registry(TVM)
