"""How a dialect is registered: a table of built-ins, and views of its IR nodes. See also `script.py`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ir_lsp.evaluate.protocols import UNKNOWN, AbstractValue, Builtin, Value

type View = Callable[[Any], AbstractValue]


class Dialect(NamedTuple):
    builtins: Mapping[str, Builtin]  # by canonical path: `T.grid` for the call, `T.Buffer[]` for the subscript
    views: Mapping[type, View] = frozendict()  # by class, subclasses included


class DuplicateRegistrationError(Exception):
    """Two dialects have the same name, or define the same built-in or view."""


class DialectRegistry:
    """Loads each dialect when a file first uses it, as importing all of them takes longer than checking a kernel."""

    def __init__(self, views: Mapping[type, View]) -> None:
        self._loaders: dict[str, Callable[[], Dialect] | None] = {}  # None once the dialect is loaded
        self._names_by_namespace: dict[str, list[str]] = {}
        self._builtins: dict[str, Builtin] = {}
        self._resolved_paths: set[str] = set()
        self._views = dict(views)

    def register_dialect(self, name: str, load: Callable[[], Dialect], namespaces: Sequence[str]) -> None:
        """Call `load` at the first use of a canonical path that is in `namespaces`, or is a member of one."""
        if name in self._loaders:
            raise DuplicateRegistrationError(f"the dialect {name} is already registered")
        self._loaders[name] = load
        for namespace in namespaces:
            self._names_by_namespace.setdefault(namespace, []).append(name)

    def find_builtin(self, path: str) -> Builtin | None:
        if path not in self._resolved_paths:
            namespace = path.removesuffix("[]")
            while namespace:
                for name in self._names_by_namespace.get(namespace, ()):
                    self._load_dialect(name)
                namespace = namespace.rpartition(".")[0]
            self._resolved_paths.add(path)
        return self._builtins.get(path)

    def get_view(self, value: Value) -> AbstractValue:
        if isinstance(value, AbstractValue):
            return value
        for base in type(value).__mro__:
            view = self._views.get(base)
            if view is not None:
                return view(value)
        return UNKNOWN

    def _load_dialect(self, name: str) -> None:
        if (load := self._loaders[name]) is None:
            return
        builtins, views = load()
        if duplicates := [*(builtins.keys() & self._builtins.keys()), *(views.keys() & self._views.keys())]:
            raise DuplicateRegistrationError(f"the dialect {name} defines {duplicates[0]}, which is already defined")
        self._builtins |= builtins
        self._views |= views
        self._loaders[name] = None
