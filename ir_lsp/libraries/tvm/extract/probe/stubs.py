"""Stubs that allow importing TVM's Python source without its native library or its third-party packages."""

import sys
from collections.abc import Iterator, Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Self

_STUBBED_PACKAGES = ("tvm_ffi", "tvm._ffi", "tvm.ffi", "tvm.base", "tvm.libinfo", "tvm.topi.cpp", "tvm.relay")
_THIRD_PARTY = ("attr", "cloudpickle", "decorator", "psutil", "scipy", "tornado")


class _StubType(type):
    def __new__(mcs, name: str, bases: tuple[type, ...], members: dict[str, object], **options: object) -> type:
        members.pop("__slots__", None)
        return super().__new__(mcs, name, bases, members)

    def __getattr__(cls, name: str) -> object:
        if name.startswith("__") or cls.__module__.startswith("tvm."):
            raise AttributeError(name)
        return _make_stub(name)


class _Stub(metaclass=_StubType):
    """Usable as a base class, as a function, as a decorator with or without arguments, and as any result."""

    def __new__(cls, *args: object, **kwargs: object) -> Self:
        return super().__new__(cls)

    def __init__(self, *args: object, **kwargs: object) -> None:
        pass

    __init_handle_by_constructor__ = __init__
    handle = id_ = is_ = same_as = None  # members of the native base class in at least one release

    def __call__(self, *args: object, **kwargs: object) -> object:
        return args[0] if args and _is_definition(args[0]) else _Stub()

    def __getattr__(self, name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        return _make_stub(name)

    def __getitem__(self, key: object) -> object:
        return _Stub()

    def __setitem__(self, key: object, value: object) -> None:
        pass

    def __fspath__(self) -> str:
        return "stub"

    def __iter__(self) -> Iterator[object]:
        return iter(())

    def __instancecheck__(self, instance: object) -> bool:
        return False

    def __class_getitem__(cls, item: object) -> type:
        return cls


def _is_definition(value: object) -> bool:
    return callable(value) and not isinstance(value, _Stub)


def _fill_with_stubs(namespace: str, module: str | None = None) -> None:
    """Replace TVM's function that adds the native functions of `namespace` to `module`."""
    vars(sys.modules[module or namespace])["__getattr__"] = _StubModule(namespace).__getattr__


def _make_stub(name: str) -> object:
    if name in ("_init_api", "init_ffi_api"):
        return _fill_with_stubs
    if (name.lstrip("_")[0].isupper() and not name.isupper()) or name == "dtype":
        return _StubType(name, (_Stub,), {"__module__": __name__})
    return _Stub()


class _StubModule(ModuleType):
    def __getattr__(self, name: str) -> object:
        if name.startswith("__") and name != "__version__":
            raise AttributeError(name)
        setattr(self, name, False if name == "_RUNTIME_ONLY" else _make_stub(name))
        return getattr(self, name)


class _Finder(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        is_stubbed = f"{name}.".startswith(tuple(f"{package}." for package in _STUBBED_PACKAGES + _THIRD_PARTY))
        return ModuleSpec(name, self, is_package=True) if is_stubbed else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _StubModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass


def install_source_importer(directory: str) -> None:
    """Make `import tvm` load the package in `directory`."""
    sys.path.insert(0, directory)
    sys.meta_path.insert(0, _Finder())
