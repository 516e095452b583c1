"""Finds the textual occurrences of a name in code and strings, and classifies what they can refer to."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from ir_lsp.analysis.file_analyzer import Analysis
from ir_lsp.evaluate.api import ApiValue, get_name_span
from ir_lsp.evaluate.semantic_index import EntryKind
from ir_lsp.ide.block_names import BLOCK_PARAMETERS
from ir_lsp.ide.cursor import Cursor
from ir_lsp.libraries.api import get_api
from ir_lsp.libraries.tvm.library import TVM
from ir_lsp.migrate.sites import Site
from ir_lsp.source.span import Span
from ir_lsp.syntax import tree
from ir_lsp.syntax.walk import find_name_spans, get_children, get_substatements

# Attributes of a Relax function whose keys or items are the names of its symbolic dimensions.
DIMENSION_ATTRIBUTES = frozenset({"tir_var_upper_bound", "tir_var_lower_bound", "tir_non_negative_var"})
# Parameters of TVM's functions whose strings come from a fixed set.
ENUM_PARAMETERS = re.compile(r"\w*(?:dtype|layout|scope|method|mode)|kinds|thread|thread_axis|subscripts")
DIMENSION_EXPRESSION = re.compile(r"(?!.*\w +\w)[\w +\-*/%(),.]*[+\-*/%(][\w +\-*/%(),.]*")
# Methods of a virtual machine that take a function's parameters as keywords.
KEYWORD_METHODS = ("set_input", "save_function")


class MentionKind(Enum):
    NAME = auto()
    ATTRIBUTE = auto()
    KEYWORD = auto()
    STRING = auto()  # the whole string
    DERIVED = auto()  # `X_shared`, as a schedule derives it from `X`
    EXPRESSION = auto()  # `"n * 2"`


class Mention(NamedTuple):
    site: Site
    span: Span  # of the name; for a derived name, of the whole text of the string
    kind: MentionKind


def find_mentions(analysis: Analysis, name: str) -> Iterator[Mention]:
    """Yield the occurrences of `name` in document order, excluding docstrings and comments."""
    statements = [*reversed(analysis.tree.body)]
    while statements:
        statement = statements.pop()
        statements += reversed([*getattr(statement, "decorators", ()), *get_substatements(statement)])
        pending = [Site(statement, statement.line, None)] if name in statement.line.text else []
        while pending:
            site = pending.pop()
            yield from _iter_node_mentions(site, name)
            pending += (
                site.make_child(child) for child in get_children(site.node)[::-1] if not isinstance(child, tree.Stmt)
            )


def _iter_node_mentions(site: Site, name: str) -> Iterator[Mention]:
    match node := site.node:
        case tree.Name(id=identifier) | tree.Parameter(name=identifier) if identifier == name:
            yield Mention(site, site.span, MentionKind.NAME)
        case tree.Alias() | tree.Handler() if name == (getattr(node, "as_name", None) or node.name):
            yield Mention(site, find_name_spans(site.span)[-1], MentionKind.NAME)
        case tree.Attribute(name=identifier) if identifier == name:
            yield Mention(site, get_name_span(site.span, name), MentionKind.ATTRIBUTE)
        case tree.Keyword(name=identifier) if identifier == name:
            yield Mention(site, find_name_spans(site.span)[0], MentionKind.KEYWORD)
        case tree.Constant(value=str(text)) if not (site.parent and isinstance(site.parent.node, tree.ExprStmt)):
            start = site.line.text.find(text, node.start + (site.span.text[:1] in "\"'"), node.end)
            content_span = site.span if start < 0 else Span(site.line, start, start + len(text))
            if text == name:
                yield Mention(site, content_span, MentionKind.STRING)
            elif text.startswith(f"{name}_"):
                yield Mention(site, content_span, MentionKind.DERIVED)
            elif DIMENSION_EXPRESSION.fullmatch(text):
                words = (span for span in find_name_spans(content_span) if span.text == name)
                yield from (Mention(site, span, MentionKind.EXPRESSION) for span in words)


def is_dimension_key(analysis: Analysis, mention: Mention) -> bool:
    """Whether `mention` is `"n"` in `R.func_attr({"tir_var_upper_bound": {"n": 1024}})` or a similar attribute."""
    collection, attributes, call, *_ = *mention.site.iter_ancestors(), None, None, None
    if mention.kind is not MentionKind.STRING or collection is None or attributes is None or call is None:
        return False
    if not isinstance(attributes.node, tree.Dict) or collection.node not in attributes.node.values:
        return False
    key = attributes.node.keys[attributes.node.values.index(collection.node)]
    is_attribute = isinstance(key, tree.Constant) and key.value in DIMENSION_ATTRIBUTES
    callee = _get_callee(analysis, call)
    return is_attribute and callee is not None and callee.path == "R.func_attr" and mention.span.text.isidentifier()


def is_enum_argument(analysis: Analysis, mention: Mention) -> bool:
    """Whether `mention` is an argument such as a dtype or a storage scope, which cannot name a symbol."""
    call, parameter = _get_argument_slot(mention)
    callee = call and _get_callee(analysis, call)
    if callee is None or callee.parameters is None:
        return False
    if isinstance(parameter, int):
        parameter = next(iter(callee.parameters.positional[parameter:]), "")
    return ENUM_PARAMETERS.fullmatch(parameter) is not None


def is_block_argument(analysis: Analysis, mention: Mention) -> bool:
    """Whether `mention` is the block argument of a method named like a schedule primitive, evaluated or not."""
    call, parameter = _get_argument_slot(mention)
    function = call.node.function if call and isinstance(call.node, tree.Call) else None
    is_step = isinstance(function, tree.Attribute) and get_api(TVM, analysis.release).find_symbol(
        f"Schedule.{function.name}"
    )
    return bool(is_step) and (parameter == 0 or parameter in BLOCK_PARAMETERS)


def is_imported_member(analysis: Analysis, mention: Mention) -> bool:
    """Whether `mention` is an attribute of a TVM namespace or an imported module, as in `R.nn.relu`."""
    node = mention.site.node
    while isinstance(node, tree.Attribute):
        node = node.value
    span = mention.site.get_span(node)
    uses = [
        entry
        for entry in analysis.semantic_index.get_entries(span.line)
        if entry.span == span and entry.kind is EntryKind.USE
    ]
    bindings = [(entry.value, entry.definition) for entry in uses]
    return bool(bindings) and all(
        (isinstance(value, ApiValue) and value.receiver is None)
        or (definition is not None and _is_in_import(analysis, definition))
        for value, definition in bindings
    )


def _is_in_import(analysis: Analysis, definition: Span) -> bool:
    """Whether `definition` is part of an import statement of the analyzed file."""
    return any(
        isinstance(statement, tree.Import | tree.ImportFrom)
        and statement.line is definition.line
        and statement.start <= definition.start < statement.end
        for statement in Cursor(analysis, definition.range.start).statements
    )


def is_vm_keyword(mention: Mention) -> bool:
    call = mention.site.parent and mention.site.parent.node
    function = call.function if isinstance(call, tree.Call) else None
    return isinstance(function, tree.Attribute) and function.name in KEYWORD_METHODS


def _get_argument_slot(mention: Mention) -> tuple[Site | None, str | int]:
    """Return the call of which `mention` is an argument, and the argument's keyword or position."""
    parent = mention.site.parent
    if parent is not None and isinstance(parent.node, tree.Keyword):
        return parent.parent, parent.node.name or ""
    if parent is not None and isinstance(parent.node, tree.Call) and mention.site.node in parent.node.args:
        return parent, parent.node.args.index(mention.site.node)
    return None, ""


def _get_callee(analysis: Analysis, call: Site) -> ApiValue | None:
    span = call.get_span(call.node.function) if isinstance(call.node, tree.Call) else None
    values = (entry.value for entry in analysis.semantic_index.get_entries(call.line) if entry.span == span)
    return next((value for value in values if isinstance(value, ApiValue)), None)
