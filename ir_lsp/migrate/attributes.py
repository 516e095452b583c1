"""Attributes and methods of values, as opposed to dotted names from an import."""

from ir_lsp.arith.expr import Expr
from ir_lsp.dialects.tir.feature_gates import SCALARS_HAVE_DTYPE
from ir_lsp.evaluate.api import ApiValue, get_name_span
from ir_lsp.libraries.api import get_api
from ir_lsp.libraries.history import Rename
from ir_lsp.libraries.release import format_version
from ir_lsp.libraries.renames import find_member_rename
from ir_lsp.libraries.tvm.history import ATTRIBUTES
from ir_lsp.libraries.tvm.library import TVM
from ir_lsp.migrate.plan import MigrationPlan, is_tvm_import
from ir_lsp.migrate.receivers import is_tvm_object
from ir_lsp.migrate.sites import Site
from ir_lsp.syntax import tree

REFLECTION_BUILTINS = ("getattr", "hasattr", "setattr")


def migrate_attributes(plan: MigrationPlan) -> None:
    if not plan.provided_globals and not any(is_tvm_import(site.node) for site in plan.sites):
        return
    renames = {rename.old: rename for rename in ATTRIBUTES if plan.covers_version(rename.version)}
    for site in plan.sites:
        match node := site.node:
            case tree.Attribute() if plan.resolve_dotted_name(site, node) is None:
                if node.name in renames:
                    _migrate_object_attribute(plan, site, node, renames[node.name])
                elif node.name == "dtype":
                    _migrate_scalar_dtype(plan, site, node)
                else:
                    _migrate_alias_member(plan, site, node)
            case tree.Call(function=tree.Name(id=builtin), args=[owner, tree.Constant(value=str(name)), *_]):
                if builtin in REFLECTION_BUILTINS and name in renames and is_tvm_object(plan, site, owner) is not False:
                    _report_unresolved_receiver(plan, site, owner, renames[name])


def _migrate_object_attribute(plan: MigrationPlan, site: Site, node: tree.Attribute, rename: Rename) -> None:
    is_tvm_receiver = is_tvm_object(plan, site, node.value)
    if is_tvm_receiver and rename.new:
        plan.outdated_sites.append((site, rename.version))
        plan.replace_text(get_name_span(site.span, node.name), rename.new)
    elif is_tvm_receiver is None:
        _report_unresolved_receiver(plan, site, node.value, rename)


def _report_unresolved_receiver(plan: MigrationPlan, site: Site, receiver: tree.Expr, rename: Rename) -> None:
    span = site.get_span(receiver)
    plan.add_manual_action(
        span._replace(start=span.end), f"if {span.text} belongs to TVM, write {rename.new} for {rename.old}"
    )


def _migrate_scalar_dtype(plan: MigrationPlan, site: Site, node: tree.Attribute) -> None:
    values = plan.get_known_values(site, node.value)
    is_in_range = plan.source.supports(SCALARS_HAVE_DTYPE) and plan.target.cannot_support(SCALARS_HAVE_DTYPE)
    if is_in_range and values and all(isinstance(value, Expr) and value.dtype for value in values):
        plan.replace_text(get_name_span(site.span, node.name), "ty.dtype")


def _migrate_alias_member(plan: MigrationPlan, site: Site, node: tree.Attribute) -> None:
    """Convert an attribute such as `X.block`, where the variable `X` evaluates to a TVM module."""
    is_api_value = any(isinstance(value, ApiValue) for value in plan.get_values(site.get_span(node.value)))
    owner = plan.resolve_symbol(site, node.value) if is_api_value else None
    successor = owner and get_api(TVM, plan.target).find_symbol(owner.path)
    if owner is None or successor is None or not owner.get_member(node.name) or successor.get_member(node.name):
        return
    rename, span = find_member_rename(TVM, owner.path, node.name, plan.target), get_name_span(site.span, node.name)
    if rename is None:
        return
    if rename.new and rename.is_safe and not rename.is_move:
        plan.outdated_sites.append((site, rename.version))
        plan.replace_text(span, rename.new)
    else:
        change = f"was replaced by {rename.new}" if rename.new else "was removed"
        plan.add_manual_action(span, f"{node.name} {change} in {format_version(rename.version)}")
