"""One-line summaries of common names in TVM's API."""

import tomllib
from functools import cache
from pathlib import Path


@cache
def load_summaries() -> dict[str, str]:
    """Return the summaries by canonical path. A key in the TOML file may list several paths."""
    entries = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {path: summary for paths, summary in entries.items() for path in paths.split()}


def get_summary(path: str) -> str:
    return load_summaries().get(path, "")
