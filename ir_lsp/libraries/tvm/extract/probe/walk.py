"""Traverses an imported TVM, and assigns each name its key in the API table."""

import importlib
import inspect
import pkgutil
import sys
from collections import deque
from pathlib import Path
from types import ModuleType
from typing import TypedDict

from .signatures import ProbedSignature, get_call_signature


class ProbedMember(TypedDict, total=False):
    link: str  # the key that defines the member, if it is defined elsewhere
    is_closed: bool  # it is a namespace, and all its members are listed
    signature: ProbedSignature | None


Sections = dict[str, dict[str, ProbedMember]]

# The top-level keys, with their dotted names in any release. If two namespaces contain one object, the earlier
# namespace defines its key.
_ROOTS = {
    "Schedule": ("tvm.s_tir.Schedule", "tvm.tir.Schedule"),
    "tvm.IRModule": ("tvm.IRModule",),
    "R": ("tvm.script.relax",),
    "T": ("tvm.script.tirx", "tvm.script.tir"),
    "I": ("tvm.script.ir",),
    "parser.R": ("tvm.script.parser.relax",),
    "parser.T": ("tvm.script.parser.tirx", "tvm.script.parser.tir"),
    "parser.I": ("tvm.script.parser.ir",),
    "builder.R": ("tvm.script.ir_builder.relax",),
    "builder.T": ("tvm.script.ir_builder.tirx", "tvm.script.ir_builder.tir"),
    "builder.I": ("tvm.script.ir_builder.ir",),
    "builder": ("tvm.script.ir_builder",),
    "dpl": ("tvm.relax.dpl",),
    "tir": ("tvm.tirx", "tvm.tir"),
    "s_tir": ("tvm.s_tir",),
    "relax": ("tvm.relax",),
    "tvm": ("tvm",),
    "tvm.ir": ("tvm.ir",),
}
_SCRIPT = ("T", "R", "I", "parser")
_COVERED_TREES = (
    "tvm.ir",
    "tvm.script",
    "tvm.relax.backend",
    "tvm.relax.dpl",
    "tvm.relax.op",
    "tvm.relax.script",
    "tvm.tirx.script",
    *(f"tvm.{package}.schedule" for package in ("tir", "s_tir")),
    *(f"tvm.{package}.transform" for package in ("tir", "tirx", "s_tir", "relax")),
)
_COVERED_MODULES = (
    *("tvm", "tvm.error", "tvm.relax", "tvm.relax.expr", "tvm.runtime", "tvm.s_tir", "tvm.target", "tvm.te"),
    *(f"tvm.{package}{module}" for package in ("tir", "tirx") for module in ("", ".expr", ".function", ".op", ".stmt")),
)
_UNCOVERED_PARTS = {"adreno", "core", "legalize_ops", "printer", "triton", "tuning_api", "type_relation"}
_CLOSED_CLASSES = ("Schedule", "T.axis", "builder.T.axis")
# The `__getattr__` of these modules resolves the registered dialects and the string constants in its code.
_DIALECT_PACKAGES = ("tvm.script", "tvm.script.parser", "tvm.script.ir_builder")
_MISSING = object()


def describe_tvm() -> Sections:
    return _ApiWalker().collect_sections()


def _is_within(name: str, *packages: str) -> bool:
    return f"{name}.".startswith(tuple(f"{package}." for package in packages))


def _load_object(dotted_name: str) -> object:
    """Return the object that `from a.b import c` binds, where `dotted_name` is `a.b.c`, or `_MISSING`."""
    owner, _, name = dotted_name.rpartition(".")
    if owner and (value := getattr(_load_object(owner), name, _MISSING)) is not _MISSING:
        return value
    try:
        return importlib.import_module(dotted_name)
    except ImportError as error:
        if not _is_within(dotted_name, error.name or ""):
            raise
        return _MISSING


def _is_covered(module: str) -> bool:
    if _UNCOVERED_PARTS.intersection(module.split(".")):
        return False
    return module in _COVERED_MODULES or _is_within(module, *_COVERED_TREES)


def _get_defining_module(value: object) -> str:
    """Return the name of the module that defines `value` or its class."""
    return value.__name__ if isinstance(value, ModuleType) else str(getattr(value, "__module__", ""))


def _get_module_members(module: ModuleType, is_fully_listed: bool) -> dict[str, object]:
    """Return the members of `module`, with all its submodules. Imported names are included if `is_fully_listed`."""
    members: dict[str, object] = {}
    for submodule in pkgutil.iter_modules(getattr(module, "__path__", ())):
        name = f"{module.__name__}.{submodule.name}"
        members[submodule.name] = _load_object(name) if _is_covered(name) and submodule.name[0] != "_" else _MISSING
    for directory in getattr(module, "__path__", ()):  # `pkgutil` omits namespace packages, such as `tvm.relax.ir`
        for path in Path(directory).glob("*/*.py"):
            members.setdefault(path.parent.name, _MISSING)
    names = list(vars(module))
    if module.__name__ in _DIALECT_PACKAGES and (hook := vars(module).get("__getattr__")):
        constants = [constant if type(constant) is tuple else (constant,) for constant in hook.__code__.co_consts]
        names += [name for group in constants for name in group if isinstance(name, str) and name.isidentifier()]
        names += sys.modules["tvm.script"]._DIALECT_REGISTRY
    for name in names:
        value = getattr(module, name, _MISSING)
        if value is not _MISSING and (is_fully_listed or _get_defining_module(value) == module.__name__):
            members[name] = value
    return members


def _get_class_members(key: str, cls: type) -> dict[str, object]:
    """Return all methods of `cls` if the analysis models its instances, and otherwise its static and class methods."""
    members = {name: getattr(cls, name, None) for name in dir(cls)}
    if key in _CLOSED_CLASSES:
        return members
    if key == "tvm.IRModule" or _is_within(cls.__module__, "tvm.relax.dpl"):
        return {name: value for name, value in members.items() if _is_within(_get_defining_module(value), "tvm")}
    return {name: getattr(cls, name) for name, raw in vars(cls).items() if isinstance(raw, staticmethod | classmethod)}


class _ApiWalker:
    def __init__(self) -> None:
        self._sections: Sections = {"": {}}
        self._roots = {
            key: value
            for key, dotted_names in _ROOTS.items()
            if (value := next((loaded for loaded in map(_load_object, dotted_names) if loaded is not _MISSING), None))
        }
        # Both keep a reference to each object, so that its `id` is not reused.
        self._fixed_keys: dict[int, tuple[str, object]] = {}
        self._first_keys: dict[tuple[int, str], tuple[str, object]] = {}
        self._queue: deque[tuple[str, object]] = deque()
        self._reexported_modules: list[tuple[str, str, ModuleType]] = []

    def collect_sections(self) -> Sections:
        for key, value in self._roots.items():
            if self._fixed_keys.setdefault(id(value), (key, value))[0] == key:
                self._sections[""][key] = self._define_member(key, value)
        while self._queue:
            key, owner = self._queue.popleft()
            members = sorted(self._get_members(key, owner).items(), key=lambda item: _get_inheritance_depth(item[1]))
            self._sections[key] = {
                name: self._describe_member(key, owner, name, value)
                for name, value in members
                if not name.startswith("_") or (key == "tvm" and not name.startswith("__"))
            }
        for key, name, module in self._reexported_modules:
            if id(module) in self._fixed_keys:
                self._sections[key][name] = {"link": self._fixed_keys[id(module)][0]}
        return {key: members for key, members in self._sections.items() if members}

    def _get_members(self, key: str, owner: object) -> dict[str, object]:
        if isinstance(owner, ModuleType):
            return _get_module_members(owner, self._is_fully_listed(key, owner))
        if isinstance(owner, type):
            return _get_class_members(key, owner)
        return {name: getattr(owner, name, None) for name in dir(owner)}

    def _is_fully_listed(self, key: str, module: ModuleType) -> bool:
        return key in _ROOTS or hasattr(module, "__path__") or key in ("R.dist", "T.tile", "tvm.transform")

    def _describe_member(self, owner_key: str, owner: object, name: str, value: object) -> ProbedMember:
        key = f"{owner_key}.{name}"
        if value is _MISSING:
            return {}
        if (defining_key := self._find_defining_key(owner_key, owner, name, value)) and defining_key != key:
            return {"link": defining_key}
        if key in _ROOTS:
            return self._sections[""][key]
        if isinstance(value, ModuleType):
            is_submodule = value.__name__ == f"{getattr(owner, '__name__', '')}.{name}"
            if not is_submodule and not (owner_key in ("R", "tvm") and name != "builder"):
                self._reexported_modules.append((owner_key, name, value))
                return {}
            if _is_covered(value.__name__):
                self._fixed_keys[id(value)] = key, value
        elif callable(value) and self._is_canonical_owner(owner_key, value):
            self._first_keys.setdefault((id(value), name), (key, value))
        is_method = isinstance(owner, type) and inspect.isfunction(inspect.getattr_static(owner, name))
        return self._define_member(key, value, is_method=is_method)

    def _find_defining_key(self, owner_key: str, owner: object, name: str, value: object) -> str | None:
        """Return the key that already defines `value`, or None if the member `name` of `owner` defines it."""
        if id(value) in self._fixed_keys:
            return self._fixed_keys[id(value)][0]
        script = owner_key.removeprefix("parser.")
        if script != owner_key and getattr(self._roots.get(script), name, _MISSING) is value:
            return f"{script}.{name}"
        is_operator = _is_within(_get_defining_module(value), "tvm.relax.op") and not _is_within(
            owner_key, "builder", *_SCRIPT
        )
        is_part_of_script = _is_within(owner_key, "builder", *_SCRIPT) and not isinstance(owner, ModuleType)
        keeps_names = owner_key in _ROOTS or owner_key.rpartition(".")[0] == "R" or is_part_of_script
        if keeps_names and not is_operator:
            return None
        return self._first_keys.get((id(value), name), (None,))[0]

    def _is_canonical_owner(self, owner_key: str, value: object) -> bool:
        """Whether aliases of `value` link to `owner_key`. Script and builder namespaces only re-export IR classes."""
        origin = _get_defining_module(value)
        if _is_within(owner_key, *_SCRIPT):
            return ".parser" in origin or _is_within(origin, "tvm.relax.op")
        return "builder" in origin or not _is_within(owner_key, "builder")

    def _define_member(self, key: str, value: object, *, is_method: bool = False) -> ProbedMember:
        if is_namespace := self._has_listed_members(key, value):
            self._queue.append((key, value))
        signature = (
            get_call_signature(value, is_method=is_method)
            if _is_within(_get_defining_module(getattr(value, "func", value)), "tvm")
            else None
        )
        return {"is_closed": is_namespace and self._is_closed(key, value), "signature": signature}

    def _has_listed_members(self, key: str, value: object) -> bool:
        if isinstance(value, ModuleType):
            return _is_covered(value.__name__)
        if not _is_within(_get_defining_module(value), "tvm"):
            return False
        return isinstance(value, type) or (
            type(value).__name__.endswith("Namespace") and _is_within(key, "T") and key.count(".") < 4
        )

    def _is_closed(self, key: str, value: object) -> bool:
        if not isinstance(value, ModuleType):
            return key in _CLOSED_CLASSES
        is_static = "__getattr__" not in vars(value) or value.__name__ in _DIALECT_PACKAGES
        return is_static and type(value) is ModuleType and self._is_fully_listed(key, value)


def _get_inheritance_depth(value: object) -> int:
    """Return a sort key that orders a base class before its subclasses."""
    return len(value.__mro__) if isinstance(value, type) else 0
