"""Parses TVM's version numbers. A release is identified by its major and minor version."""

import re

from ir_lsp.libraries.release import VersionRange

_VERSION = r"v?(\d{1,2})\.(\d{1,3})(?:\.(\d{1,9}))?(?:\.?(?:a|b|rc)\d+)?(?:\.post\d+)?(\.dev\d*)?(?:\+[\w.-]+)?"


def parse_release(text: str) -> VersionRange:
    """Return the release of the version number `text`, or raise `ValueError`.

    A development build yields the range from the preceding release to its own.
    """
    match = re.fullmatch(_VERSION, text.strip(), re.ASCII)
    if not match:
        raise ValueError(f'{text!r} is not a TVM version: expected one such as "0.27" or "0.19.0"')
    major, minor = int(match[1]), int(match[2])
    is_development_build = match[4] and minor and not int(match[3] or 0) and ".post" not in text
    return VersionRange((major, minor - 1 if is_development_build else minor), (major, minor))
