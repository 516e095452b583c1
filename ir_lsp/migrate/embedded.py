"""Scripts that a migration cannot edit: those in strings, and those whose `T` or `R` comes from another module."""

import re
import textwrap
from collections.abc import Callable

from ir_lsp.dialects.tir.feature_gates import TIRX_PARSER
from ir_lsp.migrate.plan import MigrationPlan, get_decorator_name, is_tvm_name, split_attributes
from ir_lsp.migrate.sites import Site
from ir_lsp.syntax import tree
from ir_lsp.syntax.decorator_options import has_option
from ir_lsp.syntax.walk import walk_nodes

SCRIPT_MARKER = re.compile(r"@[ \t]*[\w.]*\b(?:prim_func|ir_module|function|macro)\b")
SCRIPT_IN_STRING = re.compile(
    r"^[ \t]*@(?:[\w.]*\b(?:prim_func|ir_module)|R\.function|relax\.function)\b", re.MULTILINE
)
# The globals that `from_source` provides, as the header of a printed module.
SCRIPT_HEADER = "# from tvm.script import ir as I\n"
SCRIPT_PARSERS = ("tvm.script.from_source", "tvm.script.parse")
OTHER_FRONTENDS = ("tilelang",)


def report_embedded_scripts(plan: MigrationPlan, needs_migration: Callable[[str], bool]) -> None:
    """`needs_migration` returns whether a text has any edit or manual action."""
    for site in plan.sites:
        match node := site.node:
            case tree.Constant(value=str(text)) if SCRIPT_IN_STRING.search(text) and not _is_docstring(site):
                if _is_outdated_script(text, needs_migration):
                    plan.add_manual_action(
                        site.span, "this string contains a script, which is not converted: migrate it as a file"
                    )
            case tree.Call() if plan.resolve_callee(site, node) in SCRIPT_PARSERS and not _has_visible_source(
                plan, site, node
            ):
                plan.add_manual_action(site.span, "the script that this call parses is not known, and is not converted")
            case tree.Decorator() if site.parent is not None:
                _report_foreign_decorator(plan, site, node, site.parent.node)


def _is_docstring(site: Site) -> bool:
    return site.parent is not None and isinstance(site.parent.node, tree.ExprStmt)


def _is_outdated_script(text: str, needs_migration: Callable[[str], bool]) -> bool:
    """Whether the script `text` needs migration, given the globals that `from_source` provides.

    These include `T` under the name `tir`, which requires an additional import in the header.
    """
    uses_long_names = re.search(r"@(?:tir|relax|ir)\.", text) is not None
    return needs_migration(
        SCRIPT_HEADER + "from tvm.script import ir, relax, tir\n" * uses_long_names + textwrap.dedent(text)
    )


def _has_visible_source(plan: MigrationPlan, site: Site, call: tree.Call) -> bool:
    """Whether the script passed to `call` is a string in this file or the result of `.script()`."""
    match program := plan.bind_arguments(site, call).get("program"):
        case tree.Call(function=tree.Attribute(name="script")) | tree.JoinedStr():
            return True
        case None:
            return False
    return bool(plan.get_known_values(site, program))


def _report_foreign_decorator(
    plan: MigrationPlan, site: Site, decorator: tree.Decorator, definition: tree.Node
) -> None:
    name = get_decorator_name(decorator)
    root, suffix = split_attributes(name)
    if not isinstance(root, tree.Name) or plan.resolve_symbol(site, name) is not None:
        return
    imports = plan.get_imports(site, root)
    if all(
        imported and (is_tvm_name(imported) or imported.partition(".")[0] in OTHER_FRONTENDS) for imported in imports
    ):
        return
    attributes = (node.name for node in walk_nodes(definition) if isinstance(node, tree.Attribute))
    match (root.id + suffix).rpartition(".")[2]:
        case "prim_func":
            is_script = not (plan.is_newly_supported(TIRX_PARSER) and has_option(decorator, "s_tir"))
        case "macro":
            is_script = root.id in ("T", "R")
        case "function":
            is_script = root.id == "R" or "dataflow" in attributes
        case _:
            is_script = False
    if is_script:
        plan.add_manual_action(
            site.get_span(name),
            f"{root.id} is not imported from tvm in this file, so this function is not converted: import it from there",
        )
