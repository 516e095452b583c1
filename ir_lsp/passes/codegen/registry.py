"""Maps each composite name to its patterns: those of the file, and those of TVM's backends."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ir_lsp.ir.dataflow_pattern import FusionPattern, get_backend_name
from ir_lsp.passes.codegen.backends import BACKENDS, UNMODELED_BACKENDS, get_builtin_patterns
from ir_lsp.passes.codegen.printer import format_pattern
from ir_lsp.passes.file_pass import PassCall
from ir_lsp.source.span import Span
from ir_lsp.syntax import tree

type Candidates = tuple[FusionPattern, ...]  # a function may match any of them

_MODULES_WITHOUT_PATTERNS = sys.stdlib_module_names | {"tvm", "tvm_ffi", "numpy", "pytest", "torch"}


@dataclass(slots=True, frozen=True)
class PatternRegistration:
    """The observation of one call of `register_patterns` or `FuseOpsByPattern`."""

    span: Span
    entries: tuple[FusionPattern, ...]
    is_registered: bool  # False for `FuseOpsByPattern`
    is_certain: bool  # the call is unconditional
    is_in_followed_call: bool  # the enclosing function runs for a call, not for its standalone check


@dataclass(slots=True)
class PatternRegistry:
    is_self_contained: bool  # the file imports no module that may register more patterns
    registered: dict[str, Candidates] = field(default_factory=dict)  # by `register_patterns` in the file
    replaced: dict[str, Candidates] = field(default_factory=dict)  # by a later registration of the name
    fused: dict[str, Candidates] = field(default_factory=dict)  # by `FuseOpsByPattern`
    registers_unknown_name: bool = False
    fuses_unknown_name: bool = False
    runs_codegen: bool = False

    def lookup_registered(self, name: str) -> Candidates:
        """Return the patterns that a backend may find under `name`."""
        if name in self.registered:
            return self.registered[name]
        return (
            (FusionPattern(name, None, {}),)
            if self.registers_unknown_name
            else get_builtin_patterns(get_backend_name(name)).get(name, ())
        )

    def resolve_name(self, name: str) -> Candidates:
        """Return the registered patterns of `name` or, if there are none, those that the file fuses under it."""
        return (
            self.lookup_registered(name)
            or self.fused.get(name, ()) + (FusionPattern(name, None, {}),) * self.fuses_unknown_name
        )

    def list_names(self, backend: str) -> list[str]:
        file_names = (name for name in (*self.registered, *self.fused) if get_backend_name(name) == backend)
        return list(dict.fromkeys([*get_builtin_patterns(backend), *file_names]))

    def has_patterns(self, backend: str) -> bool:
        """Return whether `backend` is one of `BACKENDS`, or a custom backend for which the file registers patterns."""
        is_defined_in_file = backend not in UNMODELED_BACKENDS and any(
            get_backend_name(name) == backend for name in self.registered
        )
        return is_defined_in_file or backend in BACKENDS

    def is_backend_complete(self, name: str) -> bool:
        """Return whether all patterns of the backend of the composite `name` are known."""
        backend = get_backend_name(name)
        return backend in BACKENDS or (self.is_self_contained and self.has_patterns(backend))

    def _add_registered(self, registration: PatternRegistration) -> None:
        if any(entry.name is None for entry in registration.entries):
            self.registers_unknown_name = True
            self.registered.clear()
        is_final = registration.is_certain and not self.runs_codegen
        for name, entries in _group_by_name(registration.entries).items():
            *earlier, last = entries
            previous_candidates = self.lookup_registered(name)
            self.registered[name] = (last,) if is_final else (*previous_candidates, last)
            self.replaced[name] = (*self.replaced.get(name, ()), *(previous_candidates if is_final else ()), *earlier)

    def _add_fused(self, registration: PatternRegistration) -> None:
        self.fuses_unknown_name |= any(entry.name is None for entry in registration.entries)
        for name, entries in _group_by_name(registration.entries).items():
            self.fused[name] = (*self.fused.get(name, ()), *entries)


def _group_by_name(entries: Iterable[FusionPattern]) -> Mapping[str, list[FusionPattern]]:
    groups: dict[str, list[FusionPattern]] = {}
    for entry in entries:
        if entry.name is not None:
            groups.setdefault(entry.name, []).append(entry)
    return groups


def may_import_patterns(body: tree.Suite) -> bool:
    """Return whether a statement of `body` imports a module that may register patterns."""
    for statement in body:
        match statement:
            case tree.ImportFrom(level=0):
                modules = [statement.module]
            case tree.ImportFrom():
                return True
            case tree.Import():
                modules = [alias.name for alias in statement.names]
            case _:
                continue
        if any(module.partition(".")[0] not in _MODULES_WITHOUT_PATTERNS for module in modules):
            return True
    return False


def build_registry(observations: Sequence[object], is_self_contained: bool) -> PatternRegistry:
    """Replay `observations`. In a function that the file calls, ignore those from its standalone check."""
    called_spans = {
        observation.span
        for observation in observations
        if isinstance(observation, PatternRegistration) and observation.is_in_followed_call
    }
    registry = PatternRegistry(is_self_contained)
    for observation in observations:
        if isinstance(observation, PassCall) and observation.name == "RunCodegen":
            registry.runs_codegen = True
        elif isinstance(observation, PatternRegistration) and (
            observation.is_in_followed_call or observation.span not in called_spans
        ):
            (registry._add_registered if observation.is_registered else registry._add_fused)(observation)
    return registry


def format_candidates(candidates: Candidates) -> str:
    return " or ".join(
        dict.fromkeys(
            format_pattern(candidate.pattern, candidate.roles) for candidate in candidates if candidate.pattern
        )
    )


def list_composite_names(observations: Sequence[object]) -> dict[str, str]:
    """Return the formatted pattern of each composite name, or an empty string. The file's own names come first."""
    registry = build_registry(observations, is_self_contained=False)
    names = [
        *registry.registered,
        *registry.fused,
        *(name for backend in BACKENDS for name in get_builtin_patterns(backend)),
    ]
    return {name: format_candidates(registry.resolve_name(name)) for name in names}
