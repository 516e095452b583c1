"""The edits that preserve the semantics of a prim_func."""

from contextlib import nullcontext

from ir_lsp.arith.expr import Expr, Var
from ir_lsp.arith.ops import get_const_int
from ir_lsp.dialects.tir.access import BufferSlice
from ir_lsp.dialects.tir.feature_gates import (
    ALLOCATION_IS_STATEMENT,
    BUFFERS_NEED_DECLARING,
    SLICES_ARE_REGIONS,
    TIRX_PARSER,
)
from ir_lsp.evaluate.api import get_name_span
from ir_lsp.evaluate.protocols import Unknown, Value
from ir_lsp.libraries.release import FeatureGate
from ir_lsp.libraries.tvm.api_paths import BLOCK_BUILDERS
from ir_lsp.migrate import feature_gates
from ir_lsp.migrate.plan import PRIM_FUNC_DECORATORS, MigrationPlan, get_decorator_name
from ir_lsp.migrate.sites import Site
from ir_lsp.source.span import Span
from ir_lsp.syntax import tree
from ir_lsp.syntax.decorator_options import has_option, make_option_edit

REGION_CONSUMERS = ("T.reads", "T.writes", "T.match_buffer", "T.realize")


def migrate_prim_funcs(plan: MigrationPlan) -> set[Span]:
    """Return the spans of removed API names that were converted here, and so need no manual action."""
    handled_spans: set[Span] = set()
    blocks = (site for site in plan.sites if plan.resolve_callee(site, site.node) in BLOCK_BUILDERS)
    with_blocks = {owner for site in blocks for owner in site.iter_ancestors()}
    for site in plan.sites:
        node = site.node
        if isinstance(node, tree.Decorator) and plan.is_newly_supported(TIRX_PARSER):
            _migrate_decorator(plan, site, node, site.parent in with_blocks)
        elif isinstance(node, tree.Call) and plan.resolve_callee(site, node) == "T.alloc_buffer":
            if not (site.parent and isinstance(site.parent.node, tree.Attribute) and site.parent.node.name == "data"):
                _rename_callee(plan, site, node, "sblock_alloc_buffer", ALLOCATION_IS_STATEMENT)
        elif (
            isinstance(node, tree.Call)
            and plan.resolve_callee(site, node) == "T.prim_func"
            and plan.is_newly_supported(TIRX_PARSER)
        ):
            _report_undecorated_prim_func(plan, site, node)
        elif isinstance(node, tree.Assign | tree.AugAssign | tree.AnnAssign) and (
            tir_alias := _find_tir_alias(plan, site)
        ):
            handled_spans |= _migrate_declaration(plan, site, node)
            if isinstance(node, tree.AnnAssign):
                _report_pointer_cast(plan, site, node)
            if plan.is_newly_supported(TIRX_PARSER):
                with plan.record_semantic_change(TIRX_PARSER, site):
                    _migrate_binding(plan, site, node, tir_alias)
        elif isinstance(node, tree.Subscript) and plan.is_newly_supported(SLICES_ARE_REGIONS):
            with plan.record_semantic_change(SLICES_ARE_REGIONS, site):
                _migrate_vector_load(plan, site, node)
        elif isinstance(node, tree.Call) and plan.is_newly_supported(feature_gates.ACCESSES_HAVE_NO_PREDICATE):
            _report_predicate(plan, site, node)
    return handled_spans


def _find_tir_alias(plan: MigrationPlan, site: Site) -> str | None:
    """Return the local name of the namespace `T`, from the decorator of the prim_func or macro around `site`."""
    function = next(
        (ancestor for ancestor in site.iter_ancestors() if isinstance(ancestor.node, tree.FunctionDef)), None
    )
    if function is None or not isinstance(function.node, tree.FunctionDef):
        return None
    for decorator in function.node.decorators:
        decorator_site, name = function.make_child(decorator), get_decorator_name(decorator)
        if plan.get_decorator_path(decorator_site, decorator) in PRIM_FUNC_DECORATORS:
            return decorator_site.get_span(name.value).text if isinstance(name, tree.Attribute) else "T"
    return None


def _migrate_decorator(plan: MigrationPlan, site: Site, decorator: tree.Decorator, has_blocks: bool) -> None:
    """Add `s_tir=True`. Without it, the function is parsed as another dialect, even if it has no block."""
    if plan.get_decorator_path(site, decorator) != "T.prim_func" or has_option(decorator, "s_tir"):
        return
    with nullcontext() if has_blocks else plan.record_semantic_change(TIRX_PARSER, site):
        plan.edits.append(make_option_edit(decorator, "s_tir", "True"))


def _report_undecorated_prim_func(plan: MigrationPlan, site: Site, call: tree.Call) -> None:
    """The body of `f` in `T.prim_func(f)` is not known to be script, so its assignments are not converted."""
    if call.args and not any(keyword.name == "s_tir" for keyword in call.keywords):
        plan.add_manual_action(
            site.span, "this function needs s_tir=True, and T.let on its scalars: write @T.prim_func above it"
        )


def _rename_callee(plan: MigrationPlan, site: Site, call: tree.Call, name: str, gate: FeatureGate) -> None:
    if plan.is_newly_supported(gate):
        with plan.record_semantic_change(gate, site):
            _replace_callee(plan, site, call, name)


def _replace_callee(plan: MigrationPlan, site: Site, call: tree.Call, name: str) -> None:
    if isinstance(call.function, tree.Attribute):
        plan.replace_text(get_name_span(site.get_span(call.function), call.function.name), name)
    else:
        plan.add_manual_action(site.get_span(call.function), f"replace this with T.{name} to preserve its semantics")


def _migrate_declaration(
    plan: MigrationPlan, site: Site, node: tree.Assign | tree.AugAssign | tree.AnnAssign
) -> set[Span]:
    call, path = node.value, plan.resolve_callee(site, node.value)
    if not isinstance(call, tree.Call):
        return set()
    if path == "T.Buffer" and any(keyword.name == "data" for keyword in call.keywords):
        _rename_callee(plan, site, call, "decl_buffer", BUFFERS_NEED_DECLARING)
    is_plain = len(call.args) <= 3 and all(
        keyword.name in ("dtype", "scope", "annotations") for keyword in call.keywords
    )
    if path != "T.allocate" or not is_plain or not plan.is_newly_supported(ALLOCATION_IS_STATEMENT):
        return set()
    plan.changes_semantics = True
    _replace_callee(plan, site, call, "alloc_buffer")
    for scope in call.args[2:]:
        plan.insert_text(site.line, scope.start, "scope=")
    plan.insert_text(site.line, call.end, ".data")  # `T.allocate` returned the pointer
    return {site.get_span(call.function)}


def _migrate_binding(
    plan: MigrationPlan, site: Site, node: tree.Assign | tree.AugAssign | tree.AnnAssign, tir_alias: str
) -> None:
    """Add `T.let`. An assignment used to bind an immutable variable, and now stores to a mutable scalar."""
    if isinstance(node, tree.AnnAssign):
        annotation = node.annotation.value if isinstance(node.annotation, tree.Subscript) else node.annotation
        if not ((symbol := plan.resolve_symbol(site, annotation)) and symbol.path == "T.let"):
            plan.insert_text(site.line, node.annotation.start, f"{tir_alias}.let[")
            plan.insert_text(site.line, node.annotation.end, "]")
        return
    target = node.target if isinstance(node, tree.AugAssign) else node.targets[0]
    names = target.items if isinstance(target, tree.Tuple | tree.List) else [target]
    sources = node.value.items if isinstance(node.value, tree.Tuple) and target not in names else [node.value]
    results = {_is_scalar_binding(plan, site, name, source) for name in names for source in sources}
    if results <= {False}:
        return
    is_alias_imported = tir_alias != "T" or plan.resolve_dotted_name(site, tree.Name(0, 0, tir_alias)) is not None
    if results != {True} or not isinstance(target, tree.Name) or not is_alias_imported:
        advice = (
            f"if it binds a scalar, write `name: {tir_alias}.let = value`, "
            "or the name becomes a mutable scalar in memory"
        )
        plan.add_manual_action(site.get_span(target), f"this assignment's semantics may have changed: {advice}")
    elif isinstance(node, tree.AugAssign):
        between = Span(site.line, target.end, site.line.text.index("=", target.end) + 1)
        rest = Span(site.line, between.end, node.end)
        plan.replace_text(between, f": {tir_alias}.let = {target.id} {node.op}")
        plan.insert_text(site.line, rest.end - len(rest.text.lstrip()), "(")
        plan.insert_text(site.line, node.end, ")")
    else:
        plan.insert_text(site.line, target.end, f": {tir_alias}.let")


def _is_scalar_binding(plan: MigrationPlan, site: Site, target: tree.Expr, source: tree.Expr) -> bool | None:
    """Whether `target = source` binds a scalar variable; None if unknown."""
    path = plan.resolve_callee(site, source) or ""
    is_declaration = isinstance(source, tree.Call) and not source.args and path.startswith("T.")
    if not isinstance(target, tree.Name) or is_declaration or path.startswith(("T.axis.", "T.meta_var", "T.alloc")):
        return False
    if isinstance(source, tree.Attribute) and plan.resolve_callee(site, source.value) == "T.alloc_buffer":
        return False  # a converted `T.allocate`
    values = [value for value in plan.get_values(site.get_span(target)) if not isinstance(value, Unknown)]
    if not values and isinstance(source, tree.BinOp | tree.UnaryOp | tree.Compare):
        return True
    if not values:
        return False if path.endswith(("_buffer", "Buffer", "_thread")) else None
    is_constructor = path.endswith(("_thread", ".Var", ".var", ".SizeVar", ".handle"))
    return not is_constructor and all(isinstance(value, Var) for value in values)


def _migrate_vector_load(plan: MigrationPlan, site: Site, node: tree.Subscript) -> None:
    """Convert the value `A[i : i + 4]`, which used to be a vector load and is now a region, to use `T.Ramp`."""
    index = node.index.items[-1] if isinstance(node.index, tree.Tuple) and node.index.items else node.index
    tir_alias = _find_tir_alias(plan, site)
    if tir_alias is None or not isinstance(index, tree.Slice) or _is_region_or_target(plan, site):
        return
    values = plan.get_values(site.span)
    lanes = {_get_lane_count(value) for value in values}
    if len(lanes) != 1 or None in lanes or index.lower is None or index.upper is None:
        plan.add_manual_action(
            site.get_span(index), f"a slice no longer loads a vector: write {tir_alias}.Ramp(start, step, lanes)"
        )
        return
    step = "1" if index.step is None else site.get_span(index.step).text
    plan.insert_text(site.line, index.start, f"{tir_alias}.Ramp(")
    plan.replace_text(
        Span(site.line, site.line.text.index(":", index.lower.end), index.end), f", {step}, {lanes.pop()})"
    )


def _is_region_or_target(plan: MigrationPlan, site: Site) -> bool:
    parent = site.parent.node if site.parent else None
    if isinstance(parent, tree.Assign) and site.node in parent.targets:
        return True
    if isinstance(site.node, tree.Subscript):
        owners = plan.get_values(site.get_span(site.node.value))
        if owners and all(isinstance(owner, tuple | list | str) for owner in owners):
            return True
    return any(plan.resolve_callee(ancestor, ancestor.node) in REGION_CONSUMERS for ancestor in site.iter_ancestors())


def _get_lane_count(value: Value) -> int | None:
    if isinstance(value, BufferSlice):
        return get_const_int(value.region.ranges[-1].extent)
    ramp = value.operands[-1] if isinstance(value, Expr) and value.operands else None
    return get_const_int(ramp.operands[-1]) if ramp is not None and ramp.label == "Ramp" else None


def _report_predicate(plan: MigrationPlan, site: Site, call: tree.Call) -> None:
    if isinstance(call.function, tree.Attribute) and call.function.name in ("vload", "vstore"):
        for keyword in (keyword for keyword in call.keywords if keyword.name == "predicate"):
            plan.add_manual_action(site.get_span(keyword), f"{call.function.name} no longer takes a predicate")


def _report_pointer_cast(plan: MigrationPlan, site: Site, node: tree.AnnAssign) -> None:
    """Report a pointer whose annotation differs from the element type. A binding used to cast it implicitly."""
    annotation, value = node.annotation, node.value
    if not (
        isinstance(annotation, tree.Call)
        and isinstance(value, tree.Call)
        and plan.is_newly_supported(feature_gates.POINTERS_ARE_TYPED)
    ):
        return
    if (plan.resolve_callee(site, annotation), plan.resolve_callee(site, value)) != ("T.handle", "T.address_of"):
        return
    declared = {argument.value for argument in annotation.args[:1] if isinstance(argument, tree.Constant)}
    actual = {
        load.dtype
        for argument_node in value.args
        for load in plan.get_values(site.get_span(argument_node))
        if isinstance(load, Expr)
    }
    if declared and declared != actual:
        plan.add_manual_action(
            site.get_span(annotation), "a pointer must now be declared with the type of the element that it points to"
        )
