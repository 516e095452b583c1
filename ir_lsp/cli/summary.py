"""The summary of `ir-lsp check`: diagnostic counts, coverage, and the TVM releases that were assumed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import Enum
from typing import NamedTuple

from ir_lsp.analysis.coverage import compute_coverage
from ir_lsp.analysis.options import AnalysisOptions
from ir_lsp.diagnostics.formatting import abbreviate_source, format_count, format_list
from ir_lsp.diagnostics.message import escape_control_characters
from ir_lsp.diagnostics.rule import Severity
from ir_lsp.diagnostics.snippet import format_location
from ir_lsp.evaluate.coverage import CoverageGap
from ir_lsp.libraries.tvm.library import TVM
from ir_lsp.workspace.check_file import CheckResult

_SEVERITY_NOUNS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.INFORMATION: "notice"}
_INFERRED_SOURCE = "the API names in the code, as no release is set or installed"


class FileStatus(Enum):
    HAS_DIAGNOSTICS = "with errors or warnings"
    CLEAN = "clean"
    INCOMPLETE = "not fully checked"
    NOTHING_TO_CHECK = "with nothing to check"


class FileSummary(NamedTuple):
    status: FileStatus
    severities: Sequence[Severity]
    release: tuple[str, str] | None  # the release and its source; None if the file does not import TVM
    gap_lines: Sequence[str]  # one for each function or schedule that was skipped or only partly checked


def summarize_file(result: CheckResult, options: AnalysisOptions) -> FileSummary:
    analysis, severities = result.analysis, [diagnostic.severity for diagnostic in result.diagnostics]
    if analysis is None:
        return FileSummary(FileStatus.INCOMPLETE, severities, None, ())
    coverage = compute_coverage(analysis)
    if any(severity is not Severity.INFORMATION for severity in severities):
        status = FileStatus.HAS_DIAGNOSTICS
    elif coverage.gaps or severities:
        status = FileStatus.INCOMPLETE
    else:
        status = FileStatus.CLEAN if coverage.unit_count else FileStatus.NOTHING_TO_CHECK
    release = (TVM.format_release(analysis.release), options.release_source or _INFERRED_SOURCE)
    gap_lines = [_format_gap(gap) for gap in coverage.gaps]
    return FileSummary(status, severities, release if analysis.tree.body else None, gap_lines)


def _format_gap(gap: CoverageGap) -> str:
    unit, extent = gap.unit, "skipped" if gap.is_skipped else "partly checked"
    subject = f"{unit.kind} {abbreviate_source(unit.name)}"
    return (
        f"{format_location(gap.span.locate_range())}: {extent}: {escape_control_characters(f'{subject}: {gap.reason}')}"
    )


def format_summary(files: Sequence[FileSummary], is_verbose: bool) -> Iterator[str]:
    if is_verbose:
        yield from (line for file in files for line in file.gap_lines)
    status_counts = Counter(file.status for file in files)
    severity_counts = Counter(severity for file in files for severity in file.severities)
    checked_count = len(files) - status_counts[FileStatus.NOTHING_TO_CHECK]
    totals = format_list(
        format_count(count, noun) for key, noun in _SEVERITY_NOUNS.items() if (count := severity_counts[key])
    )
    if not checked_count:
        yield f"Found no TVMScript to check in {format_count(len(files), 'file')}."
    elif totals or not status_counts[FileStatus.INCOMPLETE]:
        yield f"Found {totals or 'no faults'} in {format_count(checked_count, 'file')}."
    else:
        yield f"Found no faults in the checked parts of {format_count(checked_count, 'file')}."
    if len(status_counts) > 1 or status_counts[FileStatus.INCOMPLETE]:
        counts = [f"{count} {status.value}" for status in FileStatus if (count := status_counts[status])]
        yield f"Files: {', '.join(counts)}."
    if not is_verbose and any(file.gap_lines for file in files if file.status is FileStatus.INCOMPLETE):
        yield "--verbose lists what was not checked, and why."
    yield from _format_releases(Counter(file.release for file in files if file.release))


def _format_releases(file_counts: Counter[tuple[str, str]]) -> Iterator[str]:
    releases_by_source: dict[str, list[str]] = {}
    for (release, source), count in file_counts.most_common():
        suffix = f" ({format_count(count, 'file')})" if len(file_counts) > 1 else ""
        releases_by_source.setdefault(source, []).append(release + suffix)
    for source, releases in releases_by_source.items():
        yield f"Checked against {format_list(releases)}, from {escape_control_characters(source)}."
