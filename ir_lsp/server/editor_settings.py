"""The settings that the editor supplies, for each workspace root."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from pygls.uris import to_fs_path

from ir_lsp.workspace.configuration import SECTION
from ir_lsp.workspace.settings import EDITOR_SETTINGS, PartialSettings, get_field_name, parse_settings


class EditorSettings:
    """`initializationOptions`, overlaid by the response to `workspace/configuration`, or else by pushed settings."""

    def __init__(self, root_uris: Iterable[str] = (), initialization_options: object = None) -> None:
        self._initial_table = _unwrap_section(initialization_options)
        self._pushed_table: object = None
        self._pulled_tables: dict[str | None, object] = {}  # by scope URI
        self._overrides_by_root: dict[Path | None, PartialSettings] = {}  # a cache
        self._root_uris: dict[Path, str] = {}
        self.update_roots(root_uris, ())

    @property
    def roots(self) -> list[Path]:
        return list(self._root_uris)

    @property
    def scope_uris(self) -> list[str | None]:
        """The scopes to request with `workspace/configuration`. None is for documents outside every root."""
        return [None, *self._root_uris.values()]

    def update_roots(self, added_uris: Iterable[str], removed_uris: Iterable[str]) -> None:
        for root in filter(None, map(convert_uri_to_path, removed_uris)):
            self._root_uris.pop(root, None)
        self._root_uris |= {path: uri for uri in added_uris if (path := convert_uri_to_path(uri))}
        self.clear_cache()

    def store_pushed(self, settings: object) -> None:
        """`settings` is that of `workspace/didChangeConfiguration`: our table, or one section for each server."""
        has_our_section = isinstance(settings, dict) and (SECTION in settings or _is_bare_table(settings))
        self._pushed_table = _unwrap_section(settings) if has_our_section else None
        self.clear_cache()

    def store_pulled(self, scope_uris: Sequence[str | None], tables: Sequence[object]) -> None:
        self._pulled_tables = dict(zip(scope_uris, tables, strict=False))
        self.clear_cache()

    def clear_cache(self) -> None:
        self._overrides_by_root.clear()

    def get_overrides(self, directory: Path | None) -> PartialSettings:
        """Return the settings of the innermost root that contains `directory`. Paths are relative to that root."""
        ancestors = (directory, *directory.parents) if directory else ()
        root = next((ancestor for ancestor in ancestors if ancestor in self._root_uris), None)
        if root not in self._overrides_by_root:
            pulled_table = self._pulled_tables.get(self._root_uris[root] if root else None)
            table = _merge_tables(self._initial_table, pulled_table or self._pushed_table)
            base_directory = root or next(iter(self._root_uris), None) or Path.cwd()
            self._overrides_by_root[root] = parse_settings(table or None, EDITOR_SETTINGS, base_directory)
        return self._overrides_by_root[root]


def convert_uri_to_path(uri: str) -> Path | None:
    path = to_fs_path(uri)
    return Path(path) if path and Path(path).is_absolute() else None


def _unwrap_section(settings: object) -> object:
    return settings.get(SECTION, settings) if isinstance(settings, dict) else settings


def _is_bare_table(settings: dict[str, object]) -> bool:
    """False for the sections of other servers, such as pyright's `{"python": {...}}`."""
    section_names = {key for key, value in settings.items() if isinstance(value, dict)} - {"severities"}
    return not section_names and any(map(get_field_name, settings))


def _merge_tables(base: object, overlay: object) -> object:
    return base | overlay if isinstance(base, dict) and isinstance(overlay, dict) else overlay or base
