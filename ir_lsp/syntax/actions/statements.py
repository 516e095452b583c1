"""Actions for statements and whole lines. Lines with equal text share a result, so it holds no `LogicalLine`."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ir_lsp.diagnostics import rules
from ir_lsp.syntax import tree
from ir_lsp.syntax.actions import expressions
from ir_lsp.syntax.actions.targets import SINGLE_TARGETS, find_invalid_target, make_target_error, replace_invalid_target
from ir_lsp.syntax.errors import ParseError, SemanticActionError
from ir_lsp.syntax.tree import Expr, Name, Parameter

# A simple statement: its node class, start, end, and the fields after `line`.
type StatementSpec = tuple[Callable[..., tree.Stmt], int, int, tuple[object, ...]]


class Header(NamedTuple):
    """A decorator, or a clause of a compound statement up to its colon."""

    keyword: str
    start: int
    end: int
    fields: Mapping[str, object]  # the fields of its node, by name


class ParsedLine(NamedTuple):
    header: Header | None
    statement_specs: Sequence[StatementSpec]  # with a header, the body that follows the colon
    error: ParseError | None = None


def build_simple_line(start: int, end: int, statement_specs: list[StatementSpec]) -> ParsedLine:
    return ParsedLine(None, statement_specs)


def build_header_line(
    start: int, end: int, header: Header, statement_specs: list[StatementSpec] | None = None
) -> ParsedLine:
    return ParsedLine(header, statement_specs or ())


def _make_statement_action(node_class: Callable[..., tree.Stmt]) -> Callable[..., StatementSpec]:
    return lambda start, end, *fields: (node_class, start, end, fields)


build_expression_statement = _make_statement_action(tree.ExprStmt)
build_return = _make_statement_action(tree.Return)
build_pass = _make_statement_action(tree.Pass)
build_break = _make_statement_action(tree.Break)
build_continue = _make_statement_action(tree.Continue)
build_assert = _make_statement_action(tree.Assert)
build_declaration = _make_statement_action(tree.Declaration)
build_alias = tree.Alias


def build_assign(start: int, end: int, targets: list[Expr], value: Expr) -> StatementSpec:
    for target in targets:
        if invalid_target := find_invalid_target(target):
            raise make_target_error(
                invalid_target, (tree.Assign, start, end, (list(map(replace_invalid_target, targets)), value))
            )
    return tree.Assign, start, end, (targets, value)


def _build_single_target_statement(
    node_class: Callable[..., tree.Stmt], verb: str, start: int, end: int, target: Expr, *fields: object
) -> StatementSpec:
    if not isinstance(target, SINGLE_TARGETS):
        raise make_target_error(
            target, (node_class, start, end, (tree.Missing(target.start, target.end), *fields)), verb
        )
    return node_class, start, end, (target, *fields)


def build_augmented_assign(start: int, end: int, target: Expr, op: str, value: Expr) -> StatementSpec:
    return _build_single_target_statement(tree.AugAssign, "update", start, end, target, op[:-1], value)


def build_annotated_assign(start: int, end: int, target: Expr, annotation: Expr, value: Expr | None) -> StatementSpec:
    return _build_single_target_statement(tree.AnnAssign, "annotate", start, end, target, annotation, value)


def build_delete(start: int, end: int, targets: list[Expr]) -> StatementSpec:
    for target in targets:
        if invalid_target := find_invalid_target(target, allows_star=False):
            raise make_target_error(invalid_target, (tree.Delete, start, end, ([],)), "delete")
    return tree.Delete, start, end, (targets,)


def build_raise(start: int, end: int, exception: Expr | None, cause: Expr | None = None) -> StatementSpec:
    return tree.Raise, start, end, (exception, cause)


def build_type_alias(
    start: int, end: int, name: Name, type_parameters: list[Parameter] | None, value: Expr
) -> StatementSpec:
    return tree.TypeAlias, start, end, (name, type_parameters or (), value)


def build_wildcard_alias(start: int, end: int) -> list[tree.Alias]:
    return [tree.Alias(start, end, "*", None)]


def build_import(start: int, end: int, lazy_keyword: str | None, names: list[tree.Alias]) -> StatementSpec:
    return tree.Import, start, end, (names, bool(lazy_keyword))


def build_import_from(
    start: int, end: int, lazy_keyword: str | None, source: str, names: list[tree.Alias]
) -> StatementSpec:
    module = source.lstrip(".")
    statement_spec = tree.ImportFrom, start, end, (module, names, len(source) - len(module), bool(lazy_keyword))
    if lazy_keyword and source == "__future__":
        keyword = tree.Node(start, start + len(lazy_keyword))
        raise SemanticActionError(
            rules.SYNTAX_UNEXPECTED_TOKEN, keyword, "an import from `__future__` cannot be `lazy`", statement_spec
        )
    return statement_spec


def build_decorator(start: int, end: int, value: Expr) -> Header:
    return Header("@", start, end, {"value": value})


def build_conditional_header(start: int, end: int, keyword: str, test: Expr) -> Header:
    return Header(keyword, start, end, {"test": test})


def build_bare_header(start: int, end: int, keyword: str) -> Header:
    return Header(keyword, start, end, {})


def build_for_header(start: int, end: int, is_async: str | None, target: Expr, iterable: Expr) -> Header:
    header = Header(
        "for", start, end, {"target": replace_invalid_target(target), "iterable": iterable, "is_async": bool(is_async)}
    )
    if invalid_target := find_invalid_target(target):
        raise make_target_error(invalid_target, header)
    return header


def build_with_item(start: int, end: int, context: Expr, target: Expr | None) -> tree.WithItem:
    if target and (invalid_target := find_invalid_target(target)):
        raise make_target_error(invalid_target, tree.WithItem(start, end, context, replace_invalid_target(target)))
    return tree.WithItem(start, end, context, target)


def build_with_header(start: int, end: int, is_async: str | None, items: list[tree.WithItem]) -> Header:
    return Header("with", start, end, {"items": items, "is_async": bool(is_async)})


def build_function_header(
    start: int,
    end: int,
    is_async: str | None,
    name: Name,
    type_parameters: list[Parameter] | None,
    parameters: list[Parameter] | None,
    returns: Expr | None,
) -> Header:
    signature = {"type_parameters": type_parameters or (), "parameters": parameters or (), "returns": returns}
    return Header("def", start, end, {"name": name, "is_async": bool(is_async), **signature})


def build_class_header(
    start: int,
    end: int,
    name: Name,
    type_parameters: list[Parameter] | None,
    arguments: list[Expr | tree.Keyword] | None,
) -> Header:
    fields: dict[str, object] = {"name": name, "type_parameters": type_parameters or (), "bases": (), "keywords": ()}
    header = Header("class", start, end, fields)
    try:
        call = expressions.build_call(start, end, name, arguments or ())
    except SemanticActionError as error:
        error.recovery_value = header
        raise
    fields.update(bases=call.args, keywords=call.keywords)
    return header


def build_except_header(
    start: int, end: int, star: str | None = None, exception_type: Expr | None = None, name: str | None = None
) -> Header:
    return Header("except", start, end, {"type": exception_type, "name": name, "is_group": bool(star)})


def build_match_header(start: int, end: int, subject: Expr) -> Header:
    return Header("match", start, end, {"subject": subject})


def build_case_header(start: int, end: int, names: list[Name], guard: Expr | None) -> Header:
    return Header("case", start, end, {"captures": names, "guard": guard})
