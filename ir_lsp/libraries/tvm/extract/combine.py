"""Merges the extracted names of all releases into the text of `api.tsv`."""

from collections.abc import Iterator
from itertools import groupby

from ir_lsp.libraries import api_table
from ir_lsp.libraries.release import Version
from ir_lsp.libraries.tvm.extract.probe_client import Sections

_HEADER = "# Made by `python -m ir_lsp.libraries.tvm.extract`; api_table.py describes the format. Do not edit."


def format_table(releases: dict[Version, Sections]) -> str:
    lines = [_HEADER]
    for key in sorted({key for sections in releases.values() for key in sections}):
        lines.append(f"[{key}]")
        for name in sorted({name for sections in releases.values() for name in sections.get(key, ())}):
            lines += (api_table.format_row(name, row) for row in _iter_rows(releases, key, name))
    return "\n".join(lines) + "\n"


def _iter_rows(releases: dict[Version, Sections], key: str, name: str) -> Iterator[api_table.ApiTableRow]:
    """Yield a row of `key.name` for each range of consecutive releases with equal entries, newest first."""
    for entry, run in groupby(sorted(releases, reverse=True), lambda version: releases[version].get(key, {}).get(name)):
        if entry:
            versions = list(run)
            yield api_table.ApiTableRow(versions[-1], versions[0], *entry)
