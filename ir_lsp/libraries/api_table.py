"""The table of a library's extracted names: its file format, and a reader that parses one namespace at a time.

Each namespace is a section, `[key]`, with one row for each member and range of releases:

    name <tab> since-until <tab> flags <tab> parameter <tab> parameter ...
    name <tab> since-until <tab> >key

`since` and `until` are versions with any number of parts, such as `0.27` or `0.1.17`. A row of the first form defines
the key `section.name`; a row of the second form links to the key that defines the member. The section `[]` defines
the top-level keys. The first line of the file is a comment.
"""

from collections.abc import Sequence
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ir_lsp.libraries.release import Version, format_version

LINK = ">"
CLOSED = "closed"
CALLABLE = "()"


class ApiTableRow(NamedTuple):
    since: Version
    until: Version
    flags: str
    """`CLOSED`, `CALLABLE`, both or neither; or `LINK` and a key."""
    parameters: str


class ApiTable:
    def __init__(self, path: Path, versions: Sequence[Version]) -> None:
        """`versions` are the releases that the file at `path` covers, oldest first. The file is read on first use."""
        self.path, self.versions = path, versions
        self.oldest, self.newest = versions[0], versions[-1]
        self.previous_versions = {version: previous for previous, version in pairwise(versions)}
        self._sections: dict[str, dict[str, list[str]]] = {}

    def clamp_version(self, version: Version) -> Version:
        """Return the newest covered release that is not after `version`, or else the oldest covered release."""
        return next((covered for covered in reversed(self.versions) if covered <= version), self.oldest)

    def get_section(self, key: str) -> dict[str, list[str]]:
        """Return the unparsed rows of each member of the namespace `key`, newest first."""
        if key not in self._sections:
            rows: dict[str, list[str]] = {}
            for line in self._section_texts.get(key, "").splitlines():
                name, _, rest = line.partition("\t")
                rows.setdefault(name, []).append(rest)
            self._sections[key] = rows
        return self._sections[key]

    @cached_property
    def _section_texts(self) -> dict[str, str]:
        return dict(part.split("]\n", 1) for part in self.path.read_text("ascii").split("\n[")[1:])


def format_row(name: str, row: ApiTableRow) -> str:
    releases = f"{format_version(row.since)}-{format_version(row.until)}"
    return f"{name}\t{releases}\t{row.flags}\t{row.parameters}".rstrip("\t")


def parse_row(text: str) -> ApiTableRow:
    """Parse `text`, the columns of a row after its name."""
    releases, flags, parameters, *_ = (*text.split("\t", 2), "", "")
    return ApiTableRow(*_parse_releases(releases), flags, parameters)


@cache
def _parse_releases(text: str) -> tuple[Version, Version]:
    since, until = (tuple(map(int, version.split("."))) for version in text.split("-"))
    return since, until
