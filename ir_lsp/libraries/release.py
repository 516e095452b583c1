"""Versions of a library, ranges of them, and gates for the behaviors that differ between releases."""

from typing import NamedTuple

type Version = tuple[int, ...]
"""Compared lexicographically. All versions of one library have the same number of parts, two or more."""

MIN_VERSION: Version = (0, 0)
MAX_VERSION: Version = (999, 0)


class FeatureGate(NamedTuple):
    """A behavior of the releases from `since` to `until`, both included."""

    since: Version = MIN_VERSION
    until: Version = MAX_VERSION


class VersionRange(NamedTuple):
    """The candidate releases of a file, both ends included: the configured one, or all that its API usage allows."""

    oldest: Version
    newest: Version

    @property
    def is_exact(self) -> bool:
        return self.oldest == self.newest

    def supports(self, gate: FeatureGate) -> bool:
        """Whether every candidate release has the behavior of `gate`."""
        return gate.since <= self.oldest and self.newest <= gate.until

    def may_support(self, gate: FeatureGate) -> bool:
        """Whether at least one candidate release has the behavior of `gate`."""
        return gate.since <= self.newest and self.oldest <= gate.until

    def cannot_support(self, gate: FeatureGate) -> bool:
        """Whether no candidate release has the behavior of `gate`: the negation of `may_support`."""
        return self.newest < gate.since or gate.until < self.oldest


ANY_RELEASE = VersionRange(MIN_VERSION, MAX_VERSION)


def format_version(version: Version) -> str:
    return ".".join(map(str, version))
