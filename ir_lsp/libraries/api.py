"""The names and signatures that a library has in at least one release of a version range."""

from collections.abc import Container, Iterable
from functools import cache, cached_property

from ir_lsp.libraries.api_table import CALLABLE, CLOSED, LINK, ApiTableRow, parse_row
from ir_lsp.libraries.library import Library
from ir_lsp.libraries.release import VersionRange
from ir_lsp.libraries.signature import (
    AMBIGUOUS,
    OPAQUE_DEFAULT,
    Parameter,
    Signature,
    decode_parameter,
    merge_signatures,
)

__all__ = ["AMBIGUOUS", "OPAQUE_DEFAULT", "Api", "Parameter", "Signature", "Symbol", "get_api"]


def _replace_prefix(dotted: str, old: str, new: str) -> str | None:
    return new + dotted.removeprefix(old) if f"{dotted}.".startswith(f"{old}.") else None


class Symbol:
    """A module, class, function or constant of a library. Its canonical `path` is independent of the import path."""

    def __init__(self, api: Api, keys: tuple[str, ...]) -> None:
        self.api = api
        self._keys = keys  # newest first; several only if the candidate releases define it under different keys
        self._members: dict[str, Symbol | None] = {}
        shared = (_replace_prefix(keys[0], key, path) for key, path in api.library.shared_paths.items())
        self.path: str = next(filter(None, shared), keys[0])

    def __repr__(self) -> str:
        return f"Symbol({self.path})"

    @cached_property
    def signature(self) -> Signature | None:
        """The parameters, without `self`. None if the symbol is not callable or its signature is unknown."""
        rows = self._get_definitions()
        if not rows or not all(CALLABLE in row.flags for row in rows) or self._may_be_unlisted(rows):
            return None
        texts = dict.fromkeys(row.parameters for row in rows)
        return merge_signatures([tuple(decode_parameter(part) for part in text.split("\t") if part) for text in texts])

    @cached_property
    def is_closed(self) -> bool:
        """Whether a name that `get_member` does not find is certain not to exist."""
        return self.api.is_exact and self.has_known_members

    @cached_property
    def has_known_members(self) -> bool:
        """Whether the table lists all members of the symbol in each candidate release that it covers."""
        rows = self._get_definitions()
        return bool(rows) and all(CLOSED in row.flags for row in rows)

    def get_member(self, name: str) -> Symbol | None:
        if name not in self._members:
            self._members[name] = self._find_member(name)
        return self._members[name]

    def list_members(self) -> Iterable[str]:
        """Return the names of the public members."""
        return dict.fromkeys(
            name
            for key in self._keys
            for name in self.api.library.table.get_section(key)
            if not name.startswith("_") and self.api._get_rows(key, name)
        )

    def _find_member(self, name: str) -> Symbol | None:
        keys = [
            row.flags.removeprefix(LINK) if row.flags.startswith(LINK) else f"{key}.{name}"
            for key in self._keys
            for row in self.api._get_rows(key, name)
        ]
        if not keys and name.startswith("_") and name not in self.api.library.table.get_section(self._keys[0]):
            keys = [f"{self._keys[0]}.{name}"]  # The table omits private names, so any may exist.
        return self.api._get_symbol(*dict.fromkeys(keys)) if keys else None

    def _may_be_unlisted(self, rows: list[ApiTableRow]) -> bool:
        """Whether a candidate release outside `rows` defines the owner without listing its members."""
        owner_keys = filter(None, (key.rpartition(".")[0] for key in self._keys if key not in self._top_level_keys))
        return any(
            CLOSED not in owner.flags and all(row.until < owner.since or owner.until < row.since for row in rows)
            for key in owner_keys
            for owner in self.api._get_symbol(key)._get_definitions()
        )

    @property
    def _top_level_keys(self) -> Container[str]:
        return self.api.library.table.get_section("")

    def _get_definitions(self) -> list[ApiTableRow]:
        members = (("", key) if key in self._top_level_keys else key.rsplit(".", 1) for key in self._keys)
        return [row for owner, name in members for row in self.api._get_rows(owner, name) if LINK not in row.flags]


class Api:
    """The union of the APIs of `library` over `release`. Versions outside the table are clamped to it."""

    def __init__(self, library: Library, release: VersionRange) -> None:
        self.library, self.release = library, release
        self._oldest, self._newest = map(library.table.clamp_version, release)
        self._symbols: dict[tuple[str, ...], Symbol] = {}
        self.is_exact: bool = release.is_exact and release.oldest == self._oldest
        """Whether `release` is a single release that the table covers. If not, a name that is not found may exist."""
        self.root: Symbol = self._get_symbol(library.root_module)

    def find_symbol(self, path: str) -> Symbol | None:
        """Resolve `path`: a canonical path (`T.axis.remap`), or a dotted name that starts with the root module."""
        shared_keys = (_replace_prefix(path, shared, key) for key, shared in self.library.shared_paths.items())
        return next(filter(None, map(self._resolve_key, [path, *filter(None, shared_keys)])), None)

    def _resolve_key(self, key: str) -> Symbol | None:
        if self._get_rows("", key):
            return self._get_symbol(key)
        owner_key, _, name = key.rpartition(".")
        owner = self._resolve_key(owner_key) if owner_key else None
        return owner.get_member(name) if owner else None

    def _get_rows(self, key: str, name: str) -> list[ApiTableRow]:
        rows = map(parse_row, self.library.table.get_section(key).get(name, ()))
        return [row for row in rows if row.since <= self._newest and self._oldest <= row.until]

    def _get_symbol(self, *keys: str) -> Symbol:
        if keys not in self._symbols:
            self._symbols[keys] = Symbol(self, keys)
        return self._symbols[keys]


@cache
def get_api(library: Library, release: VersionRange) -> Api:
    return Api(library, release)
