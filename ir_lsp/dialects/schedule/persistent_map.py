"""An immutable mapping whose updated copies share most of their entries."""

from collections.abc import Mapping


class PersistentMap[Key, Item]:
    """A shared base and an overlay of updates, which is merged once its size is about the square root of the base's."""

    __slots__ = ("_base", "_recent")

    def __init__(self, base: dict[Key, Item], recent: dict[Key, Item] | None = None) -> None:
        self._base, self._recent = base, recent or {}

    def get(self, key: Key) -> Item | None:
        return self._recent[key] if key in self._recent else self._base.get(key)

    def __getitem__(self, key: Key) -> Item:
        return self._recent[key] if key in self._recent else self._base[key]

    def with_updates(self, changes: Mapping[Key, Item]) -> PersistentMap[Key, Item]:
        recent = {**self._recent, **changes}
        if len(recent) ** 2 > 16 * len(self._base):
            return PersistentMap(self._base | recent)
        return PersistentMap(self._base, recent)
