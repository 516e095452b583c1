"""The description of a Python library whose API is modeled."""

from collections.abc import Callable, Mapping, Sequence

from ir_lsp.libraries.api_table import ApiTable
from ir_lsp.libraries.history import RenameHistory
from ir_lsp.libraries.release import MAX_VERSION, MIN_VERSION, VersionRange, format_version


class Library:
    """Static data about one library. Instances compare by identity, and are cache keys."""

    def __init__(
        self,
        name: str,
        root_module: str,
        table: ApiTable,
        *,
        load_history: Callable[[], RenameHistory] = RenameHistory,
        shared_paths: Mapping[str, str] = frozendict(),
        unlisted_modules: Sequence[str] = (),
    ) -> None:
        self.name = name
        """The name in messages."""
        self.root_module = root_module
        """The top-level module, which is also a top-level key of `table`."""
        self.table = table
        """The names, signatures and known versions."""
        self.load_history = load_history
        """Returns the renames. It is called only when a name does not resolve, so it may import lazily."""
        self.shared_paths = shared_paths
        """The canonical path prefix of each table key that has its own members but shares its path with another."""
        self.unlisted_modules = unlisted_modules
        """Other top-level modules of the library. Importing one counts as importing it; their names are unknown."""

    def format_release(self, release: VersionRange) -> str:
        """Return `TVM 0.27`, `TVM 0.24 or later`, `TVM 0.23 or earlier`, `TVM 0.24 to 0.25` or `any TVM release`."""
        oldest, newest = map(format_version, release)
        if release.oldest == MIN_VERSION:
            return f"any {self.name} release" if release.newest == MAX_VERSION else f"{self.name} {newest} or earlier"
        if release.newest == MAX_VERSION:
            return f"{self.name} {oldest} or later"
        return f"{self.name} {oldest}" if release.is_exact else f"{self.name} {oldest} to {newest}"
