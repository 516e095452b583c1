"""Diagnostics for a member or keyword that the release lacks: it was renamed, removed or misspelled."""

import re

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, add_suggestion, make_replacement_fix
from ir_lsp.diagnostics.formatting import find_closest_name, is_typo
from ir_lsp.evaluate.protocols import CallContext
from ir_lsp.libraries.api import Symbol, get_api
from ir_lsp.libraries.library import Library
from ir_lsp.libraries.release import ANY_RELEASE, VersionRange, format_version
from ir_lsp.libraries.renames import Rename, find_keyword_rename, find_member_rename, list_member_renames
from ir_lsp.source.span import Span


def make_missing_member_diagnostic(owner: Symbol, name: str, span: Span, release: VersionRange) -> Diagnostic:
    """Return an error, or an information diagnostic if a build within `release` may have the member `name`."""
    library = owner.api.library
    summary_prefix = f"{owner.path} has no {name} in {library.format_release(release)}"
    rename, is_exact = find_member_rename(library, owner.path, name, release), get_api(library, release).is_exact
    if rename is not None and (is_exact or rename.version <= release.oldest):
        moved = _find_moved_member(library, summary_prefix, f"{owner.path}.{name}", span, release)
        return moved or _make_rename_diagnostic(summary_prefix, rename, span, release)
    intended_name = find_closest_name(name, [member for member in owner.list_members() if is_typo(name, member)])
    if is_exact or (intended_name and get_api(library, ANY_RELEASE).find_symbol(f"{owner.path}.{name}") is None):
        suggestion = intended_name or find_closest_name(name, owner.list_members())
        return add_suggestion(Diagnostic(rules.NAME_UNKNOWN_MEMBER, span, summary_prefix), suggestion, span)
    return Diagnostic(
        rules.NAME_UNRECOGNIZED,
        span,
        f"{owner.path}.{name} is not a known name in {library.format_release(release)}, so its uses are not checked",
        help="if the file is for a TVM release, and not for a fork or a development build, set tvm-version",
    )


def has_fork_keyword(library: Library, call: CallContext) -> bool:
    """Whether `call` passes keywords that its function has in no known release, none of which is a typo."""
    function = get_api(library, ANY_RELEASE).find_symbol(call.path)
    parameters = [parameter.name for parameter in function.signature or ()] if function else []
    keywords = call.keywords.keys() - parameters
    return bool(keywords) and not any(is_typo(keyword, parameter) for keyword in keywords for parameter in parameters)


def _find_moved_member(
    library: Library, summary_prefix: str, package: str, span: Span, release: VersionRange
) -> Diagnostic | None:
    """Return a diagnostic if the member read from the renamed `package` moved to a different package."""
    member = re.match(r"\.\w+", span.line.text[span.end :])
    old = package + member[0] if member else None
    renames = (*list_member_renames(library), *library.load_history().unlisted_members)
    rename = next(
        (candidate for candidate in renames if candidate.old == old and candidate.version <= release.oldest), None
    )
    if (
        member is None
        or rename is None
        or rename.new is None
        or get_api(library, release).find_symbol(rename.new) is None
    ):
        return None
    replacement = rename.new.removeprefix(package.rpartition(".")[0] + ".")
    return Diagnostic(
        rules.NAME_RENAMED,
        span,
        f"{summary_prefix}: {rename.old} became {rename.new} in {format_version(rename.version)}",
        help=f"write {replacement}, or convert the whole file with `ir-lsp migrate`",
        fix=make_replacement_fix(span._replace(end=span.end + len(member[0])), replacement),
    )


def find_outdated_keyword(library: Library, call: CallContext, release: VersionRange) -> Diagnostic | None:
    for name in call.keywords:
        rename, span = find_keyword_rename(library, call.path, name, release), call.find_keyword_span(name)
        if rename is not None and span is not None:
            return _make_rename_diagnostic(f"{call.callee_span.text} has no parameter {name}", rename, span, release)
    return None


def _make_rename_diagnostic(summary_prefix: str, rename: Rename, span: Span, release: VersionRange) -> Diagnostic:
    version = format_version(rename.version)
    if rename.new is None:
        return Diagnostic(rules.NAME_REMOVED, span, f"{summary_prefix}: it was removed in {version}")
    if rename.version <= release.oldest:
        replacement, history = (
            rename.new,
            f"it {'moved' if rename.is_move else 'was renamed'} to {rename.new} in {version}",
        )
        help_text = f"write {replacement}, or convert the whole file with `ir-lsp migrate`"
    else:
        replacement, history = rename.old, f"it is spelled {rename.old} before {version}"
        help_text = f"write {replacement}, or set tvmVersion to the release that this file is meant for"
    # Changing the import of `tir` changes the meaning of other names, which requires a full migration.
    is_step = rename.is_safe and rename.version <= release.oldest and rename.old != "tir"
    fix = None if rename.is_move else make_replacement_fix(span, replacement, is_step)
    return Diagnostic(rules.NAME_RENAMED, span, f"{summary_prefix}: {history}", help=help_text, fix=fix)
