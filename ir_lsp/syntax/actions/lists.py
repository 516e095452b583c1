"""Generic actions that build lists, join tokens or forward a value."""


def forward_value[Item](start: int, end: int, value: Item) -> Item:
    return value


def make_none(start: int, end: int) -> None:
    return None


def make_empty_list(start: int, end: int, *dropped: object) -> list[object]:
    return []


def start_list[Item](start: int, end: int, item: Item) -> list[Item]:
    return [item]


def collect_items[Item](start: int, end: int, *items: Item) -> list[Item]:
    return list(items)


def append_item[Item](start: int, end: int, items: list[Item], item: Item) -> list[Item]:
    items.append(item)
    return items


def extend_list[Item](start: int, end: int, items: list[Item], others: list[Item]) -> list[Item]:
    items += others
    return items


def append_optional_item[Item](start: int, end: int, items: list[Item], last: Item | None) -> list[Item]:
    """`last` is None after a trailing comma."""
    if last is not None:
        items.append(last)
    return items


def concatenate_tokens(start: int, end: int, *texts: str) -> str:
    return "".join(texts)


def join_words(start: int, end: int, *words: str) -> str:
    return " ".join(words)
