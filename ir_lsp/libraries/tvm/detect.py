"""Infers the candidate TVM releases of a file from its imports, attributes and keywords."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from ir_lsp.libraries.node_search import NodeSearch
from ir_lsp.libraries.release import ANY_RELEASE, MAX_VERSION, MIN_VERSION, FeatureGate, VersionRange
from ir_lsp.libraries.tvm.feature_gates import TYPE_VARIABLES
from ir_lsp.libraries.tvm.library import TVM
from ir_lsp.libraries.tvm.printed_module import find_printed_imports
from ir_lsp.syntax import tree
from ir_lsp.syntax.parser import Tree
from ir_lsp.syntax.walk import get_last_name, walk_nodes

type _Aliases = Mapping[str, str]  # the dotted name of each name that is imported from TVM
type _Predicate = Callable[[tree.Expr, _Aliases], bool]

_CLASSIC = FeatureGate(until=(0, 23))
_CURRENT = FeatureGate(since=(0, 24))
_SEPARATE_TIRX_PACKAGE = FeatureGate(since=(0, 28))
_IMPORT_RANGES = {_CLASSIC: VersionRange(MIN_VERSION, _CURRENT.since), _CURRENT: VersionRange(*_CURRENT)}
_PRINTED_ALIASES = {"T": "tvm.script.tir", "R": "tvm.script.relax"}  # defined even if the header omits them


class _Import(NamedTuple):
    module: str  # the dotted name of what is imported
    alias: str | None


class _Usage(NamedTuple):
    """A node of `kind` for one of `names` implies `gate`, if `predicate` holds for its owner or its keyword value."""

    gate: FeatureGate
    kind: type[tree.Node]
    names: tuple[str, ...]
    predicate: _Predicate = lambda node, aliases: True


def _resolve_name(node: tree.Expr, aliases: _Aliases) -> str:
    """Return the dotted name of `node` if it is an attribute chain on a name from TVM, else an empty string."""
    names = []
    while isinstance(node, tree.Attribute):
        names.append(node.name)
        node = node.value
    root = aliases.get(node.id) if isinstance(node, tree.Name) else None
    return ".".join([root, *reversed(names)]) if root else ""


def _make_module_predicate(*modules: str) -> _Predicate:
    """Return a predicate for a name from TVM whose dotted name ends with one of `modules`."""
    return lambda node, aliases: _resolve_name(node, aliases).rpartition(".")[2] in modules


_is_tensorir = _make_module_predicate("tir", "tirx", "script")


def _is_relax(node: tree.Expr, aliases: _Aliases) -> bool:
    """Whether `node` is the script namespace `R`."""
    dotted = _resolve_name(node, aliases)
    return dotted.startswith("tvm.script.") and dotted.endswith(".relax")


def _is_relax_type(node: tree.Expr, aliases: _Aliases) -> bool:
    """Whether `node` is a type such as `R.Tensor(...)`, or a list or tuple that starts with one."""
    if isinstance(node, tree.Tuple | tree.List) and node.items:
        node = node.items[0]
    if isinstance(node, tree.Call):
        node = node.function
    return isinstance(node, tree.Attribute) and _is_relax(node.value, aliases)


def _is_true(node: tree.Expr, aliases: _Aliases) -> bool:
    return isinstance(node, tree.Constant) and node.value is True


_TIRX_ATTRIBUTE = _Usage(_CURRENT, tree.Attribute, ("tirx",), _make_module_predicate("tvm", "script"))
_USAGES = (
    _Usage(FeatureGate(until=(0, 19)), tree.Call, ("InjectCopyIntrin",), _make_module_predicate("transform")),
    _Usage(_CLASSIC, tree.Call, ("block", "LetStmt", "allocate"), _is_tensorir),
    _Usage(_CLASSIC, tree.Call, ("Schedule",), _make_module_predicate("tir")),
    _Usage(_CLASSIC, tree.Call, ("get_block",), lambda node, aliases: get_last_name(node) == "sch"),
    _Usage(FeatureGate(until=(0, 25)), tree.Keyword, ("out_sinfo", "sinfo_args", "is_size_var")),
    _Usage(_CURRENT, tree.Attribute, ("sblock", "sblock_attr", "sblock_alloc_buffer"), _is_tensorir),
    _Usage(_CURRENT, tree.Call, ("get_sblock",)),
    _Usage(_CURRENT, tree.Attribute, ("s_tir",), _make_module_predicate("tvm")),
    _Usage(FeatureGate(since=(0, 25)), tree.Keyword, ("s_tir",), _is_true),
    _Usage(FeatureGate(since=(0, 25)), tree.Subscript, ("let",), _is_tensorir),
    _Usage(FeatureGate(since=(0, 26)), tree.Keyword, ("out_ty", "ty_args"), _is_relax_type),
    _Usage(FeatureGate(since=(0, 26)), tree.Attribute, ("Any",), _is_relax),
)


def infer_version_range(text: str, syntax_tree: Tree) -> VersionRange:
    """Return the releases that have every API that `syntax_tree`, the tree of `text`, uses near its two ends."""
    search = NodeSearch(text, syntax_tree)
    imports = [_Import(module, name) for name, module in find_printed_imports(text)]
    aliases = {TVM.root_module: TVM.root_module, **(_PRINTED_ALIASES if imports else {})}
    imports += _iter_imports(search)
    aliases |= {alias: module for module, alias in imports if alias}

    import_gates = {gate for imported in imports if (gate := _get_tensorir_gate(imported))}
    if _CURRENT not in import_gates and _has_usage(search, aliases, _TIRX_ATTRIBUTE):
        import_gates.add(_CURRENT)
    gates = set(import_gates)
    for usage in _USAGES:
        if usage.gate not in gates and _has_usage(search, aliases, usage):
            gates.add(usage.gate)
    if any("s_tir" in module.split(".") for module, _ in imports):
        gates.add(_CURRENT)
    if any(module.partition(".")[0] == "tvm_tirx" for module, _ in imports):
        gates.add(_SEPARATE_TIRX_PACKAGE)
    if _has_type_variable_shapes(search):
        gates.add(TYPE_VARIABLES)
    return _intersect_gates(gates, import_gates)


def _intersect_gates(gates: set[FeatureGate], import_gates: set[FeatureGate]) -> VersionRange:
    """Return the releases that have all of `gates`. If there are none, its subset `import_gates` decides."""
    oldest = max((gate.since for gate in gates), default=MIN_VERSION)
    newest = min((gate.until for gate in gates), default=MAX_VERSION)
    if import_gates == {_CLASSIC} and oldest > _CURRENT.since:  # no build has both, so the import is outdated
        return VersionRange(oldest, MAX_VERSION)
    if oldest <= newest:
        return VersionRange(oldest, newest)
    # Every build with `tirx` rejects the classic names. Some builds with `tir` accepted the new names.
    return _IMPORT_RANGES[next(iter(import_gates))] if len(import_gates) == 1 else ANY_RELEASE


def _iter_imports(search: NodeSearch) -> Iterator[_Import]:
    """Yield the imports from TVM. `alias` is the name that is bound to `module`, so it is None for `import a.b`."""
    for statement in search.iter_statements("import"):
        match statement:
            case tree.Import(names=names):
                imports = [_Import(alias.name, alias.as_name) for alias in names]
            case tree.ImportFrom(module=package, names=names, level=0):
                imports = [_Import(f"{package}.{alias.name}", alias.as_name or alias.name) for alias in names]
            case _:
                continue
        roots = (TVM.root_module, *TVM.unlisted_modules)
        yield from (imported for imported in imports if imported.module.partition(".")[0] in roots)


def _get_tensorir_gate(imported: _Import) -> FeatureGate | None:
    """Return `_CURRENT` for an import from `tirx`, and `_CLASSIC` for one of the `tir` script namespace."""
    names = imported.module.split(".")
    if "tirx" in names:
        return _CURRENT
    is_aliased = names[-1] == "tir" and imported.alias not in (None, "tir")
    return _CLASSIC if is_aliased or names[1:3] == ["script", "tir"] else None


def _has_usage(search: NodeSearch, aliases: _Aliases, usage: _Usage) -> bool:
    operands = (_get_operand(node) for name in usage.names for node in search.iter_nodes(usage.kind, name))
    return any(operand is not None and usage.predicate(operand, aliases) for operand in operands)


def _get_operand(node: tree.Node) -> tree.Expr | None:
    """Return `x` for `name=x`, `x.name`, `x.name(...)` or `x.name[...]`."""
    match node:
        case (
            tree.Keyword(value=operand)
            | tree.Attribute(value=operand)
            | tree.Call(function=tree.Attribute(value=operand))
            | tree.Subscript(value=tree.Attribute(value=operand))
        ):
            return operand
    return None


def _has_type_variable_shapes(search: NodeSearch) -> bool:
    """Whether a shape uses a name from `TypeVar("n")` or `def f[n]`. Host code has other uses for both."""
    names: set[object] = {
        call.args[0].value
        for call in search.iter_nodes(tree.Call, "TypeVar")
        if call.args and isinstance(call.args[0], tree.Constant)
    }
    for statement in search.iter_statements("def", substring="["):
        if isinstance(statement, tree.FunctionDef):
            names.update(parameter.name for parameter in statement.type_parameters)
    shapes = (
        call.args[0]
        for constructor in ("Tensor", "Buffer", "Shape")
        for call in search.iter_nodes(tree.Call, constructor)
        if call.args and isinstance(call.args[0], tree.Tuple | tree.List) and _get_operand(call)
    )
    return bool(names) and any(
        isinstance(node, tree.Name) and node.id in names for shape in shapes for node in walk_nodes(shape)
    )
