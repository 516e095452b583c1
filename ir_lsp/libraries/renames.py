"""Finds the rename or removal that explains a name of an older or newer release than those in a version range."""

from collections.abc import Iterable, Iterator
from functools import cache, lru_cache

from ir_lsp.libraries.api import Symbol, get_api
from ir_lsp.libraries.history import Rename
from ir_lsp.libraries.library import Library
from ir_lsp.libraries.release import Version, VersionRange

__all__ = ["Rename", "find_keyword_rename", "find_member_rename", "find_string_rename", "list_member_renames"]


@cache
def list_member_renames(library: Library) -> tuple[Rename, ...]:
    """Return every rename of a module or a member, oldest first, in dotted names that `Api.find_symbol` accepts."""
    history = library.load_history()
    moved = [rename for move in history.moves for rename in _iter_moved_members(library, move)]
    return tuple(sorted([*history.members, *moved], key=lambda rename: rename.version))


@lru_cache(maxsize=1024)
def find_member_rename(library: Library, owner_path: str, name: str, release: VersionRange) -> Rename | None:
    """Return the rename or removal of `owner_path.name` that applies to every candidate of `release`.

    `name` is the result's `old` if `release` is newer, and its `new` if it is older. Successive renames are joined.
    """
    renames = list_member_renames(library)
    for rename in renames:
        previous = library.table.previous_versions[rename.version]
        if rename.version <= release.oldest and _is_member(library, rename.old, previous, owner_path, name):
            return _strip_common_owner(library, _follow_later_renames(library, rename, release))
    for rename in (*renames, *(move._replace(is_safe=False) for move in library.load_history().moves)):
        if release.newest < rename.version and _is_member(library, rename.new, rename.version, owner_path, name):
            combined = _follow_earlier_renames(library, rename, release)
            if get_api(library, release).find_symbol(combined.old):
                return _strip_common_owner(library, combined)
    return _find_removal(library, owner_path, name, release)


def find_keyword_rename(library: Library, function_path: str, keyword: str, release: VersionRange) -> Rename | None:
    """Like `find_member_rename`, for `keyword`. Return None if a candidate declares it; `**kwargs` does not count."""
    table = library.table
    declared = {version: _get_keywords(library, function_path, version) for version in table.versions}
    oldest, newest = map(table.clamp_version, release)
    if any(keyword in (names or ()) for version, names in declared.items() if oldest <= version <= newest):
        return None
    for rename in _iter_applicable_renames(library.load_history().keywords, keyword, release):
        before, after = declared[table.previous_versions[rename.version]] or set(), declared[rename.version] or set()
        if rename.old in before - after and rename.new in after - before:
            return rename
    for version, previous in reversed(table.previous_versions.items()):
        if version <= oldest and keyword in (declared[previous] or ()):
            return None if declared[version] is None else Rename(keyword, None, version, is_safe=False)
    return None


def find_string_rename(library: Library, text: str, release: VersionRange) -> Rename | None:
    """Like `find_member_rename`, for `text`: the name of a data type, an attribute key or a pass option."""
    rename = next(_iter_applicable_renames(library.load_history().strings, text, release), None)
    if rename is None:
        return None
    if text == rename.old:
        later = find_string_rename(library, rename.new or "", release)
        return _join_renames(rename, later) if later else rename
    earlier = find_string_rename(library, rename.old, release)
    return _join_renames(earlier, rename) if earlier else rename


def _iter_applicable_renames(renames: Iterable[Rename], name: str, release: VersionRange) -> Iterator[Rename]:
    """Yield the renames from `name` that precede all of `release`, and those to `name` that follow all of it."""
    for rename in renames:
        is_outdated = name == rename.old and rename.version <= release.oldest
        if is_outdated or (name == rename.new and release.newest < rename.version):
            yield rename


def _find_symbol(library: Library, dotted: str, version: Version) -> Symbol | None:
    return get_api(library, VersionRange(version, version)).find_symbol(dotted)


def _get_keywords(library: Library, function_path: str, version: Version) -> set[str] | None:
    function = _find_symbol(library, function_path, version)
    if function is None or function.signature is None:
        return None
    return {parameter.name for parameter in function.signature}


def _get_members(library: Library, dotted: str, version: Version) -> set[str]:
    owner = _find_symbol(library, dotted, version)
    return set(owner.list_members()) if owner else set()


def _update_package_name(library: Library, dotted: str) -> str:
    """Return `dotted` with the newest name of its package."""
    for old, new in library.load_history().renamed_packages.items():
        dotted = f"{dotted}.".replace(f"{old}.", f"{new}.")[:-1]
    return dotted


def _iter_moved_members(library: Library, move: Rename) -> Iterator[Rename]:
    before, after = library.table.previous_versions[move.version], move.version
    remaining = _get_members(library, _update_package_name(library, move.old), after)
    removed = _get_members(library, move.old, before) - remaining
    for name in sorted(removed & _get_members(library, move.new or "", after)):
        yield move._replace(old=f"{move.old}.{name}", new=f"{move.new}.{name}")


def _is_member(library: Library, dotted: str | None, version: Version, owner_path: str, name: str) -> bool:
    """Whether `dotted` is the member `name` of `owner_path` in `version`, defined there or inherited."""
    owner_name, _, last = (dotted or "").rpartition(".")
    if last != name:
        return False
    owner, member = _find_symbol(library, owner_name, version), _find_symbol(library, f"{owner_path}.{name}", version)
    return owner is not None and (owner.path == owner_path or (member is not None and member.path == dotted))


def _join_renames(first: Rename, second: Rename) -> Rename:
    return Rename(first.old, second.new, second.version, first.is_safe and second.is_safe)


def _follow_later_renames(library: Library, rename: Rename, release: VersionRange) -> Rename:
    first_version = rename.version
    for later in list_member_renames(library):
        if later.old == rename.new and rename.version < later.version <= release.oldest:
            rename = _join_renames(rename, later)
    is_removed = get_api(library, release).find_symbol(rename.new or "") is None
    return rename._replace(new=None, version=first_version, is_safe=False) if is_removed else rename


def _follow_earlier_renames(library: Library, rename: Rename, release: VersionRange) -> Rename:
    earliest = rename.version
    for earlier in reversed(list_member_renames(library)):
        if earlier.new == rename.old and release.newest < earlier.version < earliest:
            rename, earliest = _join_renames(earlier, rename), earlier.version
    for old, new in library.load_history().renamed_packages.items():
        if get_api(library, release).find_symbol(new) is None:
            rename = rename._replace(old=rename.old.replace(f"{new}.", f"{old}."))
    return rename


def _find_removal(library: Library, owner_path: str, name: str, release: VersionRange) -> Rename | None:
    """Return a removal only if the owner is closed, since any other owner may still have the member `name`."""
    dotted = f"{owner_path}.{name}"
    if get_api(library, release).find_symbol(dotted):
        return None
    for version, previous in reversed(library.table.previous_versions.items()):
        if version <= release.oldest and _find_symbol(library, dotted, previous):
            owner = _find_symbol(library, owner_path, version)
            return Rename(name, None, version, is_safe=False) if owner and owner.is_closed else None
    return None


def _strip_common_owner(library: Library, rename: Rename) -> Rename:
    """Make `old` and `new` relative to their common owner, so that one can replace the other; else set `is_move`."""
    owner, _, name = rename.old.rpartition(".")
    if rename.new is None:
        return rename._replace(old=name)
    for prefix in (f"{owner}.", f"{_update_package_name(library, owner)}."):
        if rename.new.startswith(prefix):
            return rename._replace(old=name, new=rename.new.removeprefix(prefix))
    return rename._replace(is_move=True)
