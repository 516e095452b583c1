"""The settings that affect an analysis."""

from typing import NamedTuple

from ir_lsp.libraries.release import VersionRange


class AnalysisOptions(NamedTuple):
    release: VersionRange | None = None  # None: inferred from the API names in the file
    copy_pragmas: tuple[str, ...] = ()
    release_source: str = ""  # such as "--tvm-version" or "apache-tvm 0.27.0 in .venv"; empty if `release` is None
    api_release: VersionRange | None = None  # the releases whose names resolve, if more than those of `release`
