"""Imports and dotted names."""

import re

from ir_lsp.diagnostics.diagnostic import Edit
from ir_lsp.libraries.api import get_api
from ir_lsp.libraries.release import Version, format_version
from ir_lsp.libraries.renames import find_member_rename
from ir_lsp.libraries.tvm.history import UNLISTED_MEMBERS, UNLISTED_PACKAGES
from ir_lsp.libraries.tvm.library import TVM
from ir_lsp.migrate.plan import MigrationPlan, is_tvm_import, is_tvm_name, split_attributes
from ir_lsp.migrate.sites import Site
from ir_lsp.source.span import LogicalLine, Span
from ir_lsp.syntax import tree

COMMENTED_IMPORT = re.compile(r"^(\ufeff?# from tvm\.script import )tir(?= as T\b)", re.MULTILINE)
IMPORT_TVM = "import tvm\n"


class NoSuccessorError(Exception):
    """A name has no equivalent in the target release. The message states what removed or replaced it."""


def migrate_names(plan: MigrationPlan) -> None:
    if plan.provided_globals:
        _migrate_commented_import(plan)
    imported_names = dict.fromkeys([*plan.provided_globals, "tvm"])
    for site in plan.sites:
        if isinstance(site.node, tree.Import | tree.ImportFrom):
            if not _is_fallback_import(site):
                _migrate_import(plan, site, site.node)
            imported_names |= dict.fromkeys(alias.as_name or alias.name for alias in site.node.names)
    for site in plan.sites:
        is_outermost = site.parent is None or not isinstance(site.parent.node, tree.Attribute)
        if isinstance(site.node, tree.Attribute) and is_outermost:
            _migrate_attribute_chain(plan, site, list(imported_names))


def find_successor(plan: MigrationPlan, dotted: str) -> tuple[str, Version | None]:
    """Return the name of `dotted` in the target release and, if it differs, the first release that rejects `dotted`."""
    for package, version in UNLISTED_PACKAGES.items():
        if f"{dotted}.".startswith(f"{package}.") and plan.covers_version(version):
            return _find_unlisted_successor(dotted, package, version), version
    new_api, versions = get_api(TVM, plan.target), []
    old, new, *names = ["tvm", *dotted.split(".")]
    for name in names:
        old, owner = f"{old}.{name}", new_api.find_symbol(new)
        rename = (
            None if owner is None or owner.get_member(name) else find_member_rename(TVM, owner.path, name, plan.target)
        )
        if rename is None or rename.version > plan.target.oldest or plan.find_symbol(old) is None:
            new = f"{new}.{name}"
        elif rename.new is not None and rename.is_safe:
            new = rename.new if rename.is_move else f"{new}.{rename.new}"
            versions.append(rename.version)
        else:
            change = "was removed" if rename.new is None else f"was replaced by {rename.new}, which works differently,"
            raise NoSuccessorError(f"{name} {change} in {format_version(rename.version)}")
    return new, min(versions, default=None)


def _find_unlisted_successor(dotted: str, package: str, version: Version) -> str:
    if dotted == package:
        return "tvm.runtime"
    for rename in UNLISTED_MEMBERS:
        if rename.new and f"{dotted}.".startswith(f"{rename.old}."):
            return rename.new + dotted.removeprefix(rename.old)
    raise NoSuccessorError(f"{dotted} was removed in {format_version(version)}")


def _record_successor(plan: MigrationPlan, site: Site, span: Span, dotted: str) -> str | None:
    """Return the successor of `dotted`. If it has none, add a manual action at `span` and return None."""
    try:
        new, version = find_successor(plan, dotted)
    except NoSuccessorError as reason:
        plan.add_manual_action(span, str(reason))
        return None
    if version is not None:
        plan.outdated_sites.append((site, version))
    return new


def _find_imported_successor(plan: MigrationPlan, site: Site, name: tree.Name) -> str | None:
    """Return the dotted name that the imported `name` refers to at `site` after the migration."""
    dotted = plan.resolve_dotted_name(site, name)
    try:
        return dotted and find_successor(plan, dotted)[0]
    except NoSuccessorError:
        return None


def _migrate_commented_import(plan: MigrationPlan) -> None:
    """Convert the import of `tir` in the header comments of a printed module."""
    comment = COMMENTED_IMPORT.search(plan.analysis.text)
    if comment and get_api(TVM, plan.target).find_symbol("tvm.script.tirx"):
        plan.replace_text(Span(LogicalLine(plan.analysis.file, "tir", comment.end(1)), 0, len("tir")), "tirx")


def _is_fallback_import(site: Site) -> bool:
    """Whether `site` is in the `except` clause of a `try` that imports from TVM, and so targets another release."""
    handler, statement, *_ = *(item.node for item in site.iter_ancestors()), None, None
    if not isinstance(handler, tree.Handler) or not isinstance(statement, tree.Try):
        return False
    return any(map(is_tvm_import, statement.body))


def _migrate_import(plan: MigrationPlan, site: Site, node: tree.Import | tree.ImportFrom) -> None:
    module = "." * node.level + node.module + "." if isinstance(node, tree.ImportFrom) else ""
    new_names: list[str] = []
    for alias in node.names:
        old = module + alias.name
        new_names.append((is_tvm_name(old) and _record_successor(plan, site, site.get_span(alias), old)) or old)
    packages = [new.rpartition(".")[0] if module else "" for new in new_names]
    members = [new.removeprefix(f"{package}.") for new, package in zip(new_names, packages, strict=True)]
    # An alias preserves each local name, so its uses need no edit.
    texts = [
        member
        if alias.as_name is None and (not module or member == alias.name)
        else f"{member} as {alias.as_name or alias.name}"
        for alias, member in zip(node.names, members, strict=True)
    ]
    if len(set(packages)) > 1:
        groups = {
            package: [text for text, text_package in zip(texts, packages, strict=True) if text_package == package]
            for package in packages
        }
        keywords = "lazy from" if node.is_lazy else "from"
        statements = [f"{keywords} {package} import {', '.join(names)}" for package, names in groups.items()]
        return _replace_by_statements(plan, site, statements)
    if module and packages[0] != module[:-1]:
        start = site.line.text.index(module[:-1], node.start + len("from"))
        plan.replace_text(Span(site.line, start, start + len(module) - 1), packages[0])
    for alias, member, text in zip(node.names, members, texts, strict=True):
        if member != alias.name:
            plan.replace_text(site.get_span(alias), text)
    return None


def _replace_by_statements(plan: MigrationPlan, site: Site, statements: list[str]) -> None:
    if "#" in site.span.text:
        plan.add_manual_action(site.span, f"these names now come from different modules: {'; '.join(statements)}")
    else:
        plan.replace_text(site.span, ("\n" if site.parent is None else "; ").join(statements))


def _migrate_attribute_chain(plan: MigrationPlan, site: Site, imported_names: list[str]) -> None:
    root, suffix = split_attributes(site.node)
    if not isinstance(root, tree.Name):
        return
    old = plan.resolve_dotted_name(site, site.node)
    if old is None:
        _report_ambiguous_root(plan, site, root, suffix)
        return
    new_root = _find_imported_successor(plan, site, root)
    if new_root is None or get_api(TVM, plan.target).find_symbol(new_root) is None:
        return  # the import has a manual action, or the API table does not cover the module
    new = _record_successor(plan, site, site.span, old)
    if new is None or new == new_root + suffix:
        return
    if old in UNLISTED_PACKAGES:
        plan.add_manual_action(site.span, f"{old} was removed; its members moved to {new}, some under other names")
        return
    if new.startswith(f"{new_root}."):
        plan.replace_text(site.span, root.id + new.removeprefix(new_root))
        return
    prefixes = {name: _find_imported_successor(plan, site, tree.Name(0, 0, name)) or "" for name in imported_names}
    if candidates := [name for name, prefix in prefixes.items() if new.startswith(f"{prefix}.")]:
        name = max(candidates, key=lambda name: len(prefixes[name]))
        plan.replace_text(site.span, name + new.removeprefix(prefixes[name]))
    elif plan.scopes.resolve_name(site, "tvm").bindings:
        plan.add_manual_action(site.span, f"this is now {new}, but the name tvm is bound to something else here")
    else:
        _import_tvm(plan)
        plan.replace_text(site.span, new)


def _report_ambiguous_root(plan: MigrationPlan, site: Site, root: tree.Name, suffix: str) -> None:
    """Add a manual action if one of the several bindings of `root` is a TVM import under which `suffix` is outdated."""
    for imported in sorted(filter(is_tvm_name, filter(None, plan.get_imports(site, root)))):
        try:
            if find_successor(plan, imported + suffix)[0] == find_successor(plan, imported)[0] + suffix:
                continue
        except NoSuccessorError:
            pass
        plan.add_manual_action(
            site.span, f"{root.id} has several bindings; if it is {imported} here, {site.span.text} is outdated"
        )
        return


def _import_tvm(plan: MigrationPlan) -> None:
    """Insert `import tvm` once, before the top-level statement that contains the first import from TVM."""
    if any(edit.text == IMPORT_TVM for edit in plan.edits):
        return
    first = next((site for site in plan.sites if is_tvm_import(site.node)), plan.sites[0])
    outermost = [first, *first.iter_ancestors()][-1]
    decorators = getattr(outermost.node, "decorators", ())
    plan.edits.insert(0, Edit(Span(decorators[0].line if decorators else outermost.line, 0, 0), IMPORT_TVM))
