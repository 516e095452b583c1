"""Keywords, positions and defaults in calls of TVM's functions."""

import re
from collections.abc import Iterator
from functools import cache

from ir_lsp.evaluate.classes import Class
from ir_lsp.evaluate.functions import Function
from ir_lsp.libraries.api import OPAQUE_DEFAULT, Parameter, Signature, get_api
from ir_lsp.libraries.release import FeatureGate, Version, VersionRange, format_version
from ir_lsp.libraries.renames import find_keyword_rename
from ir_lsp.libraries.tvm import history
from ir_lsp.libraries.tvm.library import TVM
from ir_lsp.migrate import feature_gates
from ir_lsp.migrate.plan import MigrationPlan, has_unpacking
from ir_lsp.migrate.sites import Site
from ir_lsp.source.span import Span
from ir_lsp.syntax import tree
from ir_lsp.syntax.tree import ParameterKind
from ir_lsp.syntax.walk import find_name_spans

# A size variable only told the prover that it is not negative.
PROVER_HINT_KEYWORDS = frozenset({"is_size_var"})
CLOSING_PARENTHESES = re.compile(r"(?:(?:\s|#.*\n)*\))+")  # around the last argument
TVM_SPECIFIC_KEYWORDS = frozenset({"out_sinfo", "sinfo_args", "ret_struct_info"})


def migrate_keywords(plan: MigrationPlan) -> None:
    for site, call, path in _find_calls(plan):
        if (signature := _get_signature(path, plan.source.oldest)) and _get_signature(path, plan.target.oldest):
            _migrate_keywords(plan, site, call, path, signature)
    for site in plan.sites:
        if isinstance(site.node, tree.Call) and plan.resolve_callee(site, site.node) is None:
            _report_unresolved_keywords(plan, site, site.node)


def migrate_arguments(plan: MigrationPlan) -> None:
    """Convert the positions, defaults and values that the target release accepts with different semantics."""
    for site, call, path in _find_calls(plan):
        oldest = plan.get_source_versions(site).oldest
        old, new = _get_signature(path, oldest), _get_signature(path, plan.target.oldest)
        if not old or not new:
            continue
        if old != new:
            change = next(
                version for version in TVM.table.versions if version > oldest and _get_signature(path, version) != old
            )
            with plan.record_semantic_change(FeatureGate(since=change), site):
                _migrate_positions(plan, site, call, path, old, new)
                _migrate_defaults(plan, site, call, path, old, new)
        if path.startswith("R.") and plan.is_newly_supported(feature_gates.VOID_IS_DTYPE):
            with plan.record_semantic_change(feature_gates.VOID_IS_DTYPE, site):
                _migrate_void(plan, site, call)


def _find_calls(plan: MigrationPlan) -> Iterator[tuple[Site, tree.Call, str]]:
    for site in plan.sites:
        if isinstance(site.node, tree.Call) and (path := plan.resolve_callee(site, site.node)):
            yield site, site.node, path


@cache
def _get_signature(path: str, version: Version) -> Signature | None:
    symbol = get_api(TVM, VersionRange(version, version)).find_symbol(path)
    return None if symbol is None else symbol.signature


def _report_unresolved_keywords(plan: MigrationPlan, site: Site, call: tree.Call) -> None:
    if any(isinstance(value, Function | Class) for value in plan.get_values(site.get_span(call.function))):
        return
    for keyword in call.keywords:
        for rename in history.KEYWORDS:
            is_in_range = plan.covers_version(rename.version)
            if is_in_range and keyword.name == rename.old and keyword.name in TVM_SPECIFIC_KEYWORDS:
                callee = site.get_span(call.function).text
                plan.add_manual_action(
                    site.get_span(keyword), f"if {callee} belongs to TVM, write {rename.new} for {rename.old}"
                )


def _migrate_keywords(plan: MigrationPlan, site: Site, call: tree.Call, path: str, signature: Signature) -> None:
    parameters = {parameter.name: parameter for parameter in signature}
    for keyword in call.keywords:
        if keyword.name not in parameters:
            continue
        rename = find_keyword_rename(TVM, path, keyword.name, plan.target)
        if rename is None:
            continue
        if rename.new is not None:
            plan.outdated_sites.append((site, rename.version))
            plan.replace_text(find_name_spans(site.get_span(keyword))[0], rename.new)
        elif keyword.name in PROVER_HINT_KEYWORDS or _is_default_value(keyword.value, parameters[keyword.name]):
            _remove_keyword(plan, site, call, keyword)
        else:
            plan.add_manual_action(
                site.get_span(keyword),
                f"{path} has no parameter {keyword.name} since {format_version(rename.version)}",
            )


def _migrate_positions(
    plan: MigrationPlan, site: Site, call: tree.Call, path: str, old: Signature, new: Signature
) -> None:
    """Pass arguments by keyword, from the first position that binds different parameters in `old` and `new`."""
    before, after = ([p.name for p in signature if p.kind <= ParameterKind.ORDINARY] for signature in (old, new))
    if any(parameter.kind is ParameterKind.VARIADIC for parameter in (*old, *new)):
        return
    shifted: list[tuple[tree.Expr, str]] = []
    for position, (argument, name) in enumerate(zip(call.args, before, strict=False)):
        rename = find_keyword_rename(TVM, path, name, plan.target)
        name = rename.new if rename and rename.new else name
        new_name = after[position] if position < len(after) else None
        if shifted or (new_name != name and (new_name is None or new_name in before or name in after)):
            shifted.append((argument, name))
    new_names = {parameter.name for parameter in new}
    removed = [(argument, name) for argument, name in shifted if name not in new_names]
    if removed:
        argument, name = removed[0]
        plan.add_manual_action(
            site.get_span(argument), f"{path} no longer has the parameter {name}, which this argument was for"
        )
    elif shifted and (len(call.args) > len(before) or any(isinstance(operand, tree.Starred) for operand in call.args)):
        plan.add_manual_action(site.get_span(call.function), f"the order of the parameters of {path} has changed")
    else:
        for argument, name in shifted:
            plan.insert_text(site.line, argument.start, f"{name}=")


def _migrate_defaults(
    plan: MigrationPlan, site: Site, call: tree.Call, path: str, old: Signature, new: Signature
) -> None:
    """Pass the default from `old` explicitly for each omitted argument whose default differs in `new`."""
    defaults = {parameter.name: parameter.default for parameter in new if not parameter.is_required}
    arguments = plan.bind_arguments(site, call)
    for parameter in old:
        name, default = parameter.name, parameter.default
        is_literal = all(isinstance(item, int | float) for item in (default, defaults.get(name)))
        if parameter.is_required or name in arguments or not is_literal or default == defaults[name]:
            continue
        if name == "cubic_alpha" and plan.get_argument_values(site, call, "method") in (
            ["linear"],
            ["nearest_neighbor"],
        ):
            continue
        if has_unpacking(call) or not arguments:
            message = f"the default of {name} in {path} changed from {default} to {defaults[name]}"
            plan.add_manual_action(site.get_span(call.function), message)
        else:
            last = max(item.end for item in (*call.args, *call.keywords))
            parentheses = CLOSING_PARENTHESES.match(site.line.text, last, call.end - 1)
            plan.insert_text(site.line, parentheses.end() if parentheses else last, f", {name}={default!r}")


def _migrate_void(plan: MigrationPlan, site: Site, call: tree.Call) -> None:
    """Replace the dtype "void" with None. In Relax, it used to mean an unspecified dtype."""
    for name, argument in plan.bind_arguments(site, call).items():
        values = plan.get_known_values(site, argument) if name.endswith("dtype") else ()
        if not any(isinstance(value, str) and value in ("void", "") for value in values):
            continue
        if isinstance(argument, tree.Constant):
            plan.replace_text(site.get_span(argument), "None")
        else:
            plan.add_manual_action(
                site.get_span(argument), f'{name} is "void" here, which no longer means absent: pass None'
            )


def _is_default_value(value: tree.Expr, parameter: Parameter) -> bool:
    if isinstance(value, tree.List | tree.Tuple):
        return not value.items and parameter.default in (None, ())
    return (
        isinstance(value, tree.Constant)
        and parameter.default is not OPAQUE_DEFAULT
        and value.value == parameter.default
    )


def _remove_keyword(plan: MigrationPlan, site: Site, call: tree.Call, keyword: tree.Keyword) -> None:
    """Remove `keyword` and its preceding comma. Add a manual action if it is the first of several arguments."""
    text = site.line.text
    before = text[: keyword.start].rstrip()
    if before.endswith(","):
        plan.replace_text(Span(site.line, len(before) - 1, keyword.end), "")
    elif len(call.args) + len(call.keywords) == 1 and text[keyword.end :].lstrip().startswith(")"):
        plan.replace_text(site.get_span(keyword), "")
    else:
        plan.add_manual_action(site.get_span(keyword), f"remove {keyword.name}, which no longer exists")
