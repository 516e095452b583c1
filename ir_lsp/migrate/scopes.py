"""Python's lexical scoping, which also resolves names in code that evaluation does not reach."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ir_lsp.migrate.sites import Site
from ir_lsp.syntax import tree


class Binding(NamedTuple):
    site: Site  # a Name, Alias, Parameter, Handler or Declaration
    imported: str | None = None  # the dotted name, for an import

    @property
    def assigned_value(self) -> tree.Expr | None:
        """The right-hand side of `name = value`."""
        statement = self.site.parent.node if self.site.parent else None
        return statement.value if isinstance(statement, tree.Assign | tree.AnnAssign) else None


@dataclass(eq=False)
class Variable:
    bindings: list[Binding] = field(default_factory=list)
    uses: list[Site] = field(default_factory=list)


class Scopes:
    def __init__(self, sites: Iterable[Site]) -> None:
        self._variables: dict[tuple[Site | None, str], Variable] = {}
        self._scopes: dict[Site, Site | None] = {}
        uses: list[tuple[Site, str]] = []
        declarations: list[tuple[Site, str]] = []
        for site in sites:
            scope = self._scopes[site] = self._find_scope(site)
            bindings = list(_get_bindings(site))
            for name, binding in bindings:
                self._variables.setdefault((scope, name), Variable()).bindings.append(binding)
            if isinstance(site.node, tree.Name) and not bindings:
                uses.append((site, site.node.id))
            elif isinstance(site.node, tree.Declaration):
                declarations += [(site, name.id) for name in site.node.names]
        for site, name in declarations:
            self._merge_with_outer(site, name)
        for site, name in uses:
            self.resolve_name(site, name).uses.append(site)

    def resolve_name(self, site: Site, name: str) -> Variable:
        """The variable that `name` refers to at `site`. It has no bindings if it is a built-in or undefined."""
        innermost = scope = self._get_scope(site)
        while scope is not None:
            is_visible = scope is innermost or not isinstance(scope.node, tree.ClassDef)
            if is_visible and (scope, name) in self._variables:
                return self._variables[scope, name]
            scope = self._scopes[scope]
        return self._variables.setdefault((None, name), Variable())

    def _get_scope(self, site: Site) -> Site | None:
        return self._scopes[site] if site in self._scopes else self._find_scope(site)

    def _find_scope(self, site: Site) -> Site | None:
        """Return the scope of `site`.

        Decorators, annotations and defaults belong to the scope around their definition.
        """
        parent, node = site.parent, site.node
        if parent is None:
            return None
        match parent.node:
            case tree.Parameter() if parent.parent is not None:
                return self._get_scope(parent.parent)
            case tree.Lambda() | tree.Comprehension():
                return parent
            case tree.FunctionDef() | tree.ClassDef() if isinstance(node, tree.Stmt | tree.Parameter):
                return self._get_scope(parent) if isinstance(node, tree.Decorator) else parent
        return self._get_scope(parent)

    def _merge_with_outer(self, declaration: Site, name: str) -> None:
        """After `global` or `nonlocal`, a function's bindings of `name` are those of the outer variable."""
        scope = self._scopes[declaration]
        if scope is not None and (local := self._variables.pop((scope, name), None)):
            self.resolve_name(declaration, name).bindings.extend(local.bindings)


def _get_bindings(site: Site) -> Iterator[tuple[str, Binding]]:
    node, parent = site.node, site.parent.node if site.parent else None
    match node:
        case tree.Name() if _is_target(site):
            yield node.id, Binding(site)
        case tree.Parameter() | tree.Handler() if node.name:
            yield node.name, Binding(site)
        case tree.Alias() if isinstance(parent, tree.ImportFrom):
            yield node.as_name or node.name, Binding(site, f"{'.' * parent.level}{parent.module}.{node.name}")
        case tree.Alias():
            package = node.name.partition(".")[0]
            yield node.as_name or package, Binding(site, node.name if node.as_name else package)


def _is_target(site: Site) -> bool:
    while site.parent is not None and isinstance(site.parent.node, tree.Tuple | tree.List | tree.Starred):
        site = site.parent
    match site.parent and site.parent.node:
        case tree.Assign(targets=targets) | tree.Case(captures=targets):
            return site.node in targets
        case tree.FunctionDef(name=name) | tree.ClassDef(name=name) | tree.TypeAlias(name=name):
            return site.node is name
        case parent:
            return site.node is getattr(parent, "target", None)
