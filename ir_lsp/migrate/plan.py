"""The state of one file's migration: name resolution, and the accumulated edits and manual actions."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from ir_lsp.analysis.file_analyzer import Analysis
from ir_lsp.diagnostics.diagnostic import Edit
from ir_lsp.diagnostics.formatting import format_count
from ir_lsp.evaluate.api import ApiValue
from ir_lsp.evaluate.protocols import Unknown, Value
from ir_lsp.evaluate.semantic_index import EntryKind
from ir_lsp.libraries.api import Symbol, get_api
from ir_lsp.libraries.release import FeatureGate, Version, VersionRange, format_version
from ir_lsp.libraries.tvm.library import TVM
from ir_lsp.migrate.scopes import Binding, Scopes
from ir_lsp.migrate.sites import Site, walk_sites
from ir_lsp.source.span import LogicalLine, Span
from ir_lsp.syntax import tree
from ir_lsp.syntax.tree import ParameterKind

PRIM_FUNC_DECORATORS = ("T.prim_func", "T.macro")


class ManualAction(NamedTuple):
    """A location that requires manual migration."""

    offset: int
    message: str


def format_manual_action_count(count: int) -> str:
    return f"{format_count(count, 'location requires', 'locations require')} manual migration"


class MigrationPlan:
    def __init__(
        self, analysis: Analysis, suite: tree.Suite, target: VersionRange, globals_: Mapping[str, str]
    ) -> None:
        """`globals_` has the dotted name of each global that TVM provides to a printed module."""
        self.analysis, self.source, self.target = analysis, analysis.release, target
        self.sites = list(walk_sites(suite))
        self.scopes = Scopes(self.sites)
        self.provided_globals = globals_
        self.edits: list[Edit] = []
        self.manual_actions: list[ManualAction] = []
        self.outdated_sites: list[tuple[Site, Version]] = []  # each converted name, with the release that removed it
        self.source_versions: dict[Site | None, VersionRange] = {
            None: self.source
        }  # by prim_func; None is all other code
        self.changes_semantics = False  # whether any edit compensates for a semantic change, as opposed to a rename
        self._values: dict[Span, list[Value]] = {}
        self._definitions: dict[Span, set[Span | None]] = {}
        for entry in analysis.semantic_index:
            if entry.kind in (EntryKind.DEFINITION, EntryKind.USE, EntryKind.RESULT):
                self._values.setdefault(entry.span, []).append(entry.value)
            if entry.kind is EntryKind.USE:
                self._definitions.setdefault(entry.span, set()).add(entry.definition)

    def covers_version(self, version: Version) -> bool:
        """Whether a change made in `version` lies after the source release and not after the target."""
        return self.source.newest < version <= self.target.oldest

    def is_newly_supported(self, gate: FeatureGate) -> bool:
        return self.source.cannot_support(gate) and self.target.supports(gate)

    def get_source_versions(self, site: Site) -> VersionRange:
        """Return the releases that the code at `site` may have been written for."""
        owners = (ancestor for ancestor in (site, *site.iter_ancestors()) if ancestor in self.source_versions)
        return self.source_versions[next(owners, None)]

    @contextmanager
    def record_semantic_change(self, gate: FeatureGate, site: Site) -> Iterator[None]:
        """Enclose edits and manual actions that apply only if `site` was written before `gate`.

        The syntax is the same on both sides of `gate`. They are discarded if the code at `site` is already migrated. If
        that is unknown, a manual action replaces the edits.
        """
        edit_count, action_count = len(self.edits), len(self.manual_actions)
        yield
        if (edit_count, action_count) == (len(self.edits), len(self.manual_actions)):
            return
        versions, edits = self.get_source_versions(site), self.edits[edit_count:]
        if versions.cannot_support(gate):
            self.changes_semantics = True
            return
        del self.edits[edit_count:]
        if versions.supports(gate):
            del self.manual_actions[action_count:]
        elif edits:
            change = " and ".join(f"`{edit.text.strip()}`" for edit in edits[:2])
            reason = (
                f"the semantics of this code changed in {format_version(gate.since)}, and it may already be converted"
            )
            self.add_manual_action(
                edits[0].span, f"{reason}: if it was written for an earlier release, it needs {change}"
            )

    def get_values(self, span: Span) -> Sequence[Value]:
        """Return the values of the expression or target at `span`, or none if it was not evaluated."""
        return self._values.get(span, ())

    def get_bindings(self, site: Site, name: tree.Name) -> list[Binding]:
        """Return the bindings that reach the use `name` in evaluation, or else all bindings of its variable."""
        bindings = self.scopes.resolve_name(site, name.id).bindings
        if len(bindings) < 2:
            return bindings
        definitions = self._definitions.get(site.get_span(name), ())
        is_known = not any(isinstance(value, Unknown) for value in self.get_values(site.get_span(name)))
        reaching = [
            binding for binding in bindings if any(_contains_span(binding.site.span, span) for span in definitions)
        ]
        # `tvm = None` after a failed import has no attribute to rename.
        return (is_known and reaching) or [binding for binding in bindings if not _is_none(binding.assigned_value)]

    def get_imports(self, site: Site, name: tree.Name) -> set[str | None]:
        """Return the dotted names that `name` may refer to. None represents a binding that is not an import."""
        imports = {binding.imported for binding in self.get_bindings(site, name)}
        return imports or {self.provided_globals.get(name.id)}

    def resolve_dotted_name(self, site: Site, node: tree.Node) -> str | None:
        """Return the name of `node` qualified from `tvm`, or None unless its root is bound only by that import."""
        root, suffix = split_attributes(node)
        imports = self.get_imports(site, root) if isinstance(root, tree.Name) else set()
        imported = imports.pop() if len(imports) == 1 else None
        return imported + suffix if imported and is_tvm_name(imported) else None

    def find_symbol(self, dotted: str) -> Symbol | None:
        """Look up `dotted` in the source release or, for a partly migrated file, in a later one."""
        return get_api(TVM, self.source).find_symbol(dotted) or get_api(
            TVM, VersionRange(self.source.oldest, TVM.table.newest)
        ).find_symbol(dotted)

    def resolve_symbol(self, site: Site, node: tree.Node) -> Symbol | None:
        """Return the API symbol that `node` refers to, by its import or else by its values."""
        dotted = self.resolve_dotted_name(site, node)
        if dotted is not None:
            return self.find_symbol(dotted)
        values = self.get_known_values(site, node)
        paths = {value.path if isinstance(value, ApiValue) else None for value in values}
        return self.find_symbol(path) if len(paths) == 1 and (path := paths.pop()) else None

    def get_known_values(self, site: Site, node: tree.Node) -> Sequence[object]:
        """Return every value of `node`, or none if any is unknown.

        Each host function is also evaluated once with unknown arguments; that one unknown value is ignored.
        """
        if isinstance(node, tree.Constant):
            return [node.value]
        values = self.get_values(site.get_span(node))
        known = [value for value in values if type(value) is not Unknown]
        unknown_count = len(values) - len(known)
        is_detached = unknown_count == 1 and any(
            isinstance(ancestor.node, tree.FunctionDef) for ancestor in site.iter_ancestors()
        )
        return known if unknown_count == 0 or is_detached else ()

    def resolve_callee(self, site: Site, node: tree.Node | None) -> str | None:
        """Return the canonical path of the callee if `node` is a call of a TVM function."""
        symbol = self.resolve_symbol(site, node.function) if isinstance(node, tree.Call) else None
        return None if symbol is None else symbol.path

    def get_decorator_path(self, site: Site, decorator: tree.Decorator) -> str | None:
        symbol = self.resolve_symbol(site, get_decorator_name(decorator))
        return None if symbol is None else symbol.path

    def bind_arguments(self, site: Site, call: tree.Call) -> dict[str, tree.Expr]:
        """Return the arguments of `call` by parameter name, without positional arguments from `*args` on."""
        symbol = self.resolve_symbol(site, call.function)
        arguments: dict[str, tree.Expr] = {}
        for parameter, argument in zip((symbol and symbol.signature) or (), call.args, strict=False):
            if parameter.kind > ParameterKind.ORDINARY or isinstance(argument, tree.Starred):
                break
            arguments[parameter.name] = argument
        return arguments | {keyword.name: keyword.value for keyword in call.keywords if keyword.name}

    def get_argument_values(self, site: Site, call: tree.Call, name: str) -> list[object]:
        """Return the values of the parameter `name` in `call`, or its default; none if any is unknown."""
        if (argument := self.bind_arguments(site, call).get(name)) is not None:
            return list(self.get_known_values(site, argument))
        symbol = None if has_unpacking(call) else self.resolve_symbol(site, call.function)
        return [parameter.default for parameter in (symbol and symbol.signature) or () if parameter.name == name]

    def replace_text(self, span: Span, text: str) -> None:
        if text != span.text:
            self.edits.append(Edit(span, text))

    def insert_text(self, line: LogicalLine, column: int, text: str) -> None:
        self.edits.append(Edit(Span(line, column, column), text))

    def add_manual_action(self, span: Span, message: str) -> None:
        self.manual_actions.append(ManualAction(span.get_offsets(self.analysis.file)[0], message))


def is_tvm_name(dotted: str) -> bool:
    return dotted.partition(".")[0] == "tvm"


def is_tvm_import(node: tree.Node) -> bool:
    if isinstance(node, tree.ImportFrom):
        return not node.level and is_tvm_name(node.module)
    return isinstance(node, tree.Import) and any(is_tvm_name(alias.name) for alias in node.names)


def split_attributes(node: tree.Node) -> tuple[tree.Node, str]:
    """Split `a.b.c` into the node `a` and the text `.b.c`."""
    suffix = ""
    while isinstance(node, tree.Attribute):
        suffix = f".{node.name}{suffix}"
        node = node.value
    return node, suffix


def get_decorator_name(decorator: tree.Decorator) -> tree.Expr:
    return decorator.value.function if isinstance(decorator.value, tree.Call) else decorator.value


def has_unpacking(call: tree.Call) -> bool:
    return any(isinstance(argument, tree.Starred) for argument in call.args) or not all(k.name for k in call.keywords)


def _contains_span(outer: Span, inner: Span | None) -> bool:
    return inner is not None and inner.line is outer.line and outer.start <= inner.start and inner.end <= outer.end


def _is_none(node: tree.Expr | None) -> bool:
    return isinstance(node, tree.Constant) and node.value is None
