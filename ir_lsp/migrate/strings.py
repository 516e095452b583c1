"""Strings that name a data type, an attribute key, a pass option or an operator."""

import re

from ir_lsp.diagnostics.diagnostic import quote_string
from ir_lsp.libraries.release import FeatureGate, format_version
from ir_lsp.libraries.renames import find_string_rename
from ir_lsp.libraries.tvm.history import DTYPES
from ir_lsp.libraries.tvm.library import TVM
from ir_lsp.migrate.plan import MigrationPlan
from ir_lsp.migrate.receivers import is_tvm_object
from ir_lsp.migrate.sites import Site
from ir_lsp.syntax import tree

TIRX_NAMESPACE = FeatureGate(since=(0, 24))
TIR_PREFIXED = re.compile(r"tir\.[\w.]+")
MAX_ALIAS_DEPTH = 4

# Parameters of TVM's functions that take a key or an operator's name, or a dictionary with such keys.
KEY_PARAMETERS = frozenset({"attrs", "annotations", "config", "attr_key", "ann_key", "op_name", "op"})
# Where the API table has no signature, or `*args` hides it: the position of the argument, by function or method.
DTYPE_POSITIONS = {"astype": 0, "DataType": 0, "call_intrin": 0, "call_extern": 0, "call_pure_extern": 0, "empty": 1}
KEY_POSITIONS = {"call_intrin": 1, "with_attr": 0, "without_attr": 0, "with_attrs": 0, "annotate": 1, "unannotate": 1}


def migrate_strings(plan: MigrationPlan) -> None:
    for site in plan.sites:
        if not isinstance(site.node, tree.Constant) or not isinstance(text := site.node.value, str):
            continue
        is_prefixed = TIR_PREFIXED.fullmatch(text) is not None
        is_candidate = is_prefixed or text in DTYPES or text.startswith("tirx.")
        rename = find_string_rename(TVM, text, plan.target) if is_candidate else None
        if rename and rename.new and rename.old == text and rename.version > plan.source.newest:
            if text in site.span.text and _is_passed_to_tvm(plan, site, is_dtype=text in DTYPES):
                plan.outdated_sites.append((site, rename.version))
                plan.replace_text(site.span, site.span.text.replace(text, rename.new))
            else:
                plan.add_manual_action(
                    site.span, f"if TVM reads {quote_string(text)}, write {quote_string(rename.new)}"
                )
        elif is_prefixed and plan.is_newly_supported(TIRX_NAMESPACE):
            version = format_version(TIRX_NAMESPACE.since)
            plan.add_manual_action(
                site.span,
                f"if TVM reads {quote_string(text)}, look up its new name: the prefix tir was removed in {version}",
            )


def _is_passed_to_tvm(plan: MigrationPlan, site: Site, is_dtype: bool, depth: int = 0) -> bool:
    """Whether every use of the value at `site` passes it to TVM, as a dtype if `is_dtype` and else as a key."""
    parent = site.parent
    if parent is None or depth > MAX_ALIAS_DEPTH:
        return False
    match node := parent.node:
        case tree.Dict() if not is_dtype and site.node in node.keys:
            return _is_passed_to_tvm(plan, parent, is_dtype, depth)
        case tree.IfExp() if site.node is not node.test:
            return _is_passed_to_tvm(plan, parent, is_dtype, depth)
        case tree.Assign(targets=[tree.Name(id=name)]) | tree.AnnAssign(target=tree.Name(id=name)):
            is_class_attribute = parent.parent is not None and isinstance(parent.parent.node, tree.ClassDef)
            uses = () if is_class_attribute else plan.scopes.resolve_name(parent, name).uses
            return bool(uses) and all(_is_passed_to_tvm(plan, use, is_dtype, depth + 1) for use in uses)
        case tree.Subscript(value=tree.Attribute(name="attrs" | "annotations") as owner) if not is_dtype:
            return is_tvm_object(plan, parent, owner) is True
        case tree.Keyword() if parent.parent is not None and isinstance(call := parent.parent.node, tree.Call):
            return _is_tvm_argument(plan, site, call, is_dtype)
        case tree.Call():
            return _is_tvm_argument(plan, site, node, is_dtype)
    return False


def _is_tvm_argument(plan: MigrationPlan, site: Site, call: tree.Call, is_dtype: bool) -> bool:
    function = call.function
    path = plan.resolve_callee(site, call) or plan.resolve_dotted_name(site, function)
    if path is None and isinstance(function, tree.Attribute) and is_tvm_object(plan, site, function.value):
        path = function.name
    if path is None:
        return False
    position = (DTYPE_POSITIONS if is_dtype else KEY_POSITIONS).get(path.rpartition(".")[2])
    symbol = plan.resolve_symbol(site, function)
    if is_dtype and [parameter.name for parameter in (symbol and symbol.signature) or ()][:2] == ["args", "dtype"]:
        position = 0  # a wrapper such as `T.reinterpret`, which takes `dtype` first or by keyword
    if position is not None and site.node in call.args[position : position + 1]:
        return True
    names = (name for name, argument in plan.bind_arguments(site, call).items() if argument is site.node)
    return any(name.endswith("dtype") if is_dtype else name in KEY_PARAMETERS for name in names)
