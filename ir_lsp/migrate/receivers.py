"""Determines whether the receiver of an attribute access is a TVM object."""

from ir_lsp.arith.expr import Expr
from ir_lsp.dialects.schedule.schedule import Schedule
from ir_lsp.evaluate.classes import Instance
from ir_lsp.evaluate.ir_module_value import IRModuleValue
from ir_lsp.ir import relax, tir
from ir_lsp.ir.module import Module
from ir_lsp.migrate.plan import MigrationPlan
from ir_lsp.migrate.scopes import Binding
from ir_lsp.migrate.sites import Site
from ir_lsp.syntax import tree
from ir_lsp.syntax.tree import ParameterKind

TVM_VALUE_TYPES = (relax.Node, Expr, tir.Buffer, tir.PrimFunc, Module, IRModuleValue, Schedule)
# Canonical paths of the classes and functions that return only TVM's objects.
CONSTRUCTOR_PREFIXES = ("R.", "T.", "relax.", "tir.", "dpl.", "Schedule.", "tvm.IRModule.", "tvm.te.", "tvm.nd.")
MAX_DEPTH = 8  # of aliases and attributes


def is_tvm_object(plan: MigrationPlan, site: Site, node: tree.Expr, depth: int = 0) -> bool | None:
    """Classify `node` by its values, or else by the constructor or annotation of its variable; None if unknown."""
    results = {_classify_value(value) for value in plan.get_known_values(site, node)}
    if results - {None} or depth == MAX_DEPTH:
        return results.pop() if len(results) == 1 else None
    match node:
        case tree.Call(function=function) if _is_constructor(plan, site, function):
            return True
        case tree.Attribute(value=owner) | tree.Subscript(value=owner) | tree.Call(function=owner):
            # Fields, items and method results of a TVM object are TVM objects. Those of others are unknown.
            return is_tvm_object(plan, site, owner, depth + 1) or None
        case tree.Name():
            results = {_classify_binding(plan, binding, depth) for binding in plan.get_bindings(site, node)}
    return results.pop() if len(results) == 1 else None


def _classify_value(value: object) -> bool | None:
    if isinstance(value, TVM_VALUE_TYPES):
        return True
    return False if isinstance(value, Instance) else None


def _is_constructor(plan: MigrationPlan, site: Site, node: tree.Expr) -> bool:
    symbol = plan.resolve_symbol(site, node)
    path = symbol.path if symbol else plan.resolve_dotted_name(site, node)
    return path is not None and f"{path}.".startswith(CONSTRUCTOR_PREFIXES)


def _classify_binding(plan: MigrationPlan, binding: Binding, depth: int) -> bool | None:
    site, node = binding.site, binding.site.node
    if (value := binding.assigned_value) is not None:
        return is_tvm_object(plan, site, value, depth + 1)
    if not isinstance(node, tree.Parameter) or node.kind in (ParameterKind.VARIADIC, ParameterKind.VARIADIC_KEYWORD):
        return None
    if node.annotation is not None:
        annotation = node.annotation.function if isinstance(node.annotation, tree.Call) else node.annotation
        return _is_constructor(plan, site.make_child(annotation), annotation) or None
    return False if _is_self_of_plain_class(site) else None


def _is_self_of_plain_class(parameter: Site) -> bool:
    method, owner, *_ = *(ancestor.node for ancestor in parameter.iter_ancestors()), None, None
    if not isinstance(method, tree.FunctionDef) or not isinstance(owner, tree.ClassDef):
        return False
    return parameter.node in method.parameters[:1] and not (method.decorators or owner.bases)
