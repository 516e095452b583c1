"""Infers the releases that each prim_func of a partly migrated file was written for.

This is needed because `T.alloc_buffer` and `v = A[i]` changed their semantics but not their syntax.
"""

from ir_lsp.dialects.tir.feature_gates import TIRX_PARSER
from ir_lsp.libraries.api import get_api
from ir_lsp.libraries.release import Version, VersionRange
from ir_lsp.libraries.renames import find_keyword_rename, find_member_rename
from ir_lsp.libraries.tvm.library import TVM
from ir_lsp.migrate.plan import PRIM_FUNC_DECORATORS, MigrationPlan
from ir_lsp.migrate.sites import Site
from ir_lsp.syntax import tree
from ir_lsp.syntax.decorator_options import has_option


def uses_newer_api(plan: MigrationPlan) -> bool:
    """Whether the file uses a name or a keyword that the source release does not have yet."""
    return any(_is_newer_api_use(plan, site) for site in plan.sites)


def _is_newer_api_use(plan: MigrationPlan, site: Site) -> bool:
    match node := site.node:
        case tree.Decorator():
            return plan.source.cannot_support(TIRX_PARSER) and has_option(node, "s_tir")
        case tree.Keyword(name=str(name)) if site.parent and (path := plan.resolve_callee(site, site.parent.node)):
            rename = find_keyword_rename(TVM, path, name, plan.source)
            return rename is not None and rename.version > plan.source.newest
        case tree.Name() | tree.Attribute() if dotted := plan.resolve_dotted_name(site, node):
            return _is_newer_name(plan.source, dotted)
    return False


def _is_newer_name(source: VersionRange, dotted: str) -> bool:
    owner = get_api(TVM, source).root
    for name in dotted.split(".")[1:]:
        member = owner.get_member(name)
        if member is None:
            rename = find_member_rename(TVM, owner.path, name, source)
            is_added = (
                owner.is_closed
                and get_api(TVM, VersionRange(TVM.table.newest, TVM.table.newest)).find_symbol(dotted) is not None
            )
            return rename.version > source.newest if rename else is_added
        owner = member
    return False


def infer_source_versions(plan: MigrationPlan, is_partly_converted: bool, is_source_assumed: bool) -> None:
    """Fill `plan.source_versions` from `plan.outdated_sites`.

    `is_source_assumed` means that the user specified no source release.
    """
    if not is_partly_converted and not is_source_assumed:
        return
    oldest, target = plan.source.oldest, plan.target.newest
    decorators = {
        site.parent: site.node
        for site in plan.sites
        if isinstance(site.node, tree.Decorator) and site.parent is not None
        if plan.get_decorator_path(site, site.node) in PRIM_FUNC_DECORATORS
    }
    converted = {function for function, decorator in decorators.items() if has_option(decorator, "s_tir")}
    first_removals: dict[Site | None, Version] = {}  # by prim_func, the first release that rejects one of its names
    for site, version in plan.outdated_sites:
        function = next((ancestor for ancestor in site.iter_ancestors() if ancestor in decorators), None)
        first_removals[function] = min(version, first_removals.get(function, version))

    def get_release_before(versions: list[Version]) -> VersionRange:
        candidates = [
            candidate
            for candidate in TVM.table.versions
            if oldest <= candidate <= target and all(candidate < v for v in versions)
        ]
        return VersionRange(oldest, max(candidates, default=oldest))

    # In a partly migrated file, an outdated name in host code may be an error in new code, so it is ignored.
    evidence = [
        version for function, version in first_removals.items() if function is not None or not is_partly_converted
    ]
    whole_file = get_release_before([] if converted else evidence)
    plan.source_versions[None] = whole_file if first_removals or not is_partly_converted else plan.target
    for function, decorator in decorators.items():
        removal_versions = [first_removals[function]] if function in first_removals else []
        if function in converted:
            is_mixed = any(version <= TIRX_PARSER.since for version in removal_versions)
            release = VersionRange(oldest if is_mixed else max(oldest, TIRX_PARSER.since), target)
        elif (
            converted
            and not removal_versions
            and plan.get_decorator_path(function.make_child(decorator), decorator) == "T.macro"
        ):
            release = plan.source_versions[None]
        else:
            release = min(whole_file, get_release_before(removal_versions))
        plan.source_versions[function] = release
