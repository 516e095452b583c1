"""The record of a library's renames. Removals are not listed; they are derived from the API table."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ir_lsp.libraries.release import Version


class Rename(NamedTuple):
    old: str
    new: str | None
    """None if the name was removed."""
    version: Version
    """The first release with the new name."""
    is_safe: bool = True
    """Whether replacing one name with the other preserves the program's semantics."""
    is_move: bool = False
    """Whether the owner changed too, so that `old` and `new` are full dotted names and not members of one owner."""


class RenameHistory(NamedTuple):
    members: Sequence[Rename] = ()
    """Modules and members, as dotted names."""
    unlisted_members: Sequence[Rename] = ()
    """Members of packages that the API table does not list."""
    moves: Sequence[Rename] = ()
    """Pairs of packages: the members that `old` lost and `new` has in `version` moved under the same names."""
    keywords: Sequence[Rename] = ()
    """Each applies to the functions that lost the keyword `old` and gained `new` in `version`."""
    strings: Sequence[Rename] = ()
    """Names that are passed as string values."""
    renamed_packages: Mapping[str, str] = frozendict()
    """The new name of each package that was renamed as a whole and whose members were also renamed or moved."""
