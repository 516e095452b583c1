"""Decides whether a file imports a registered library such as TVM, which is the condition for analyzing it."""

import unicodedata

from ir_lsp.libraries.registry import LibraryRegistry
from ir_lsp.syntax import tree
from ir_lsp.syntax.walk import find_identifiers, get_last_name, get_substatements, walk_nodes

_IMPORT_FUNCTIONS = ("import_module", "importorskip")


def may_import_library(text: str, libraries: LibraryRegistry) -> bool:
    """Return False only if `text` cannot import one of `libraries`. Unlike `has_library_import`, it needs no tree."""
    if any(map(text.__contains__, libraries)):
        return True
    return not text.isascii() and any(map(unicodedata.normalize("NFKC", text).__contains__, libraries))


def has_library_import(body: tree.Suite, libraries: LibraryRegistry) -> bool:
    """Whether a statement at any depth of `body` imports one of `libraries`, or has a syntax error and may do so."""
    pending = list(reversed(body))
    while pending:
        statement = pending.pop()
        if may_import_library(statement.line.text, libraries) and _is_library_import(statement, libraries):
            return True
        pending += reversed(get_substatements(statement))
    return False


def _is_library_import(statement: tree.Stmt, libraries: LibraryRegistry) -> bool:
    if statement.line.has_syntax_error:
        words = find_identifiers(statement.line)
        return not words.isdisjoint(libraries) and not words.isdisjoint(("from", "import"))
    return any(module.partition(".")[0] in libraries for module in _list_imported_modules(statement))


def _list_imported_modules(statement: tree.Stmt) -> list[str]:
    match statement:
        case tree.Import(names=aliases):
            return [alias.name for alias in aliases]
        case tree.ImportFrom(module=module, level=0):
            return [module]
        case tree.Assign(value=value):
            return list(filter(None, map(_find_dynamic_import, walk_nodes(value))))
    return []


def _find_dynamic_import(node: tree.Node) -> str | None:
    match node:
        case tree.Call(function=function, args=[tree.Constant(value=str(module)), *_]):
            return module if get_last_name(function) in _IMPORT_FUNCTIONS else None
    return None
