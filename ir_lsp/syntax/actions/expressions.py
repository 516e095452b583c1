"""Actions for operators, calls and displays."""

from collections.abc import Sequence
from typing import Any

from ir_lsp.diagnostics import rules
from ir_lsp.syntax import tree
from ir_lsp.syntax.actions.lists import append_optional_item
from ir_lsp.syntax.actions.targets import find_invalid_target, make_target_error, replace_invalid_target
from ir_lsp.syntax.errors import SemanticActionError
from ir_lsp.syntax.tree import Expr, Generator, Keyword

build_name = tree.Name
build_missing = tree.Missing
build_attribute = tree.Attribute
build_subscript = tree.Subscript
build_slice = tree.Slice
build_starred = tree.Starred
build_unary_op = tree.UnaryOp
build_await = tree.AwaitOrYield
build_named_expression = tree.NamedExpr


def build_binary_op(start: int, end: int, left: Expr, op: str, right: Expr) -> Expr:
    return tree.BinOp(start, end, op, left, right)


def build_disjunction(start: int, end: int, values: list[Expr]) -> Expr:
    return tree.BoolOp(start, end, "or", values)


def build_conjunction(start: int, end: int, values: list[Expr]) -> Expr:
    return tree.BoolOp(start, end, "and", values)


def append_comparison(start: int, end: int, chain: list[str | Expr], op: str, operand: Expr) -> list[str | Expr]:
    chain += op, operand
    return chain


def build_comparison(start: int, end: int, left: Expr, chain: list[Any]) -> Expr:
    """In `chain`, operators and operands alternate."""
    return tree.Compare(start, end, left, chain[::2], chain[1::2])


def build_conditional(start: int, end: int, body: Expr, test: Expr, orelse: Expr) -> Expr:
    return tree.IfExp(start, end, test, body, orelse)


def build_lambda(start: int, end: int, parameters: list[tree.Parameter] | None, body: Expr) -> Expr:
    return tree.Lambda(start, end, parameters or (), body)


def build_yield(start: int, end: int, value: Expr | None) -> Expr:
    return tree.AwaitOrYield(start, end, "yield", value)


def build_yield_from(start: int, end: int, value: Expr) -> Expr:
    return tree.AwaitOrYield(start, end, "yield from", value)


def build_keyword(start: int, end: int, name: tree.Name, value: Expr) -> Keyword:
    return Keyword(start, end, name.id, value)


def build_unpacked_keywords(start: int, end: int, value: Expr) -> Keyword:
    return Keyword(start, end, None, value)


def build_short_call(start: int, end: int, function: Expr, argument: Expr | None) -> Expr:
    return tree.Call(start, end, function, () if argument is None else (argument,), ())


def build_positional_call(start: int, end: int, function: Expr, args: list[Expr], last: Expr | None) -> Expr:
    return tree.Call(start, end, function, append_optional_item(start, end, args, last), ())


def build_call(start: int, end: int, function: Expr, arguments: Sequence[Expr | Keyword]) -> tree.Call:
    args: list[Expr] = []
    keywords: list[Keyword] = []
    node = tree.Call(start, end, function, args, keywords)
    order_error = None
    has_mapping = False
    for argument in arguments:
        if isinstance(argument, Keyword):
            keywords.append(argument)
            has_mapping = has_mapping or argument.name is None
            continue
        args.append(argument)
        if keywords and not order_error and (has_mapping or not isinstance(argument, tree.Starred)):
            predecessor = "a `**` argument" if has_mapping else f"the keyword argument `{keywords[-1].name}`"
            order_error = SemanticActionError(
                rules.SYNTAX_ARGUMENT_ORDER, argument, f"a positional argument cannot follow {predecessor}", node
            )
    if order_error:
        raise order_error
    return node


def build_tuple(start: int, end: int, items: list[Expr] | None = None, last: Expr | None = None) -> Expr:
    return tree.Tuple(start, end, append_optional_item(start, end, items or [], last))


def build_singleton_tuple(start: int, end: int, item: Expr) -> Expr:
    return tree.Tuple(start, end, [item])


def build_short_list(start: int, end: int, item: Expr | None) -> Expr:
    return build_list(start, end, [], item)


def build_list(start: int, end: int, items: list[Expr], last: Expr | None) -> Expr:
    return tree.List(start, end, append_optional_item(start, end, items, last))


def build_singleton_set(start: int, end: int, item: Expr) -> Expr:
    return tree.Set(start, end, [item])


def build_set(start: int, end: int, items: list[Expr], last: Expr | None) -> Expr:
    return tree.Set(start, end, append_optional_item(start, end, items, last))


def build_unpacked_entry(start: int, end: int, value: Expr) -> tuple[None, Expr]:
    return None, value


def build_dict(start: int, end: int, entries: Sequence[tuple[Expr | None, Expr]] = ()) -> Expr:
    return tree.Dict(start, end, [key for key, _ in entries], [value for _, value in entries])


def build_for_clause(
    start: int, end: int, is_async: str | None, target: Expr, iterable: Expr, conditions: list[Expr] | None
) -> Generator:
    node = Generator(start, end, replace_invalid_target(target), iterable, conditions or (), bool(is_async))
    if invalid_target := find_invalid_target(target):
        raise make_target_error(invalid_target, node)
    return node


def build_generator_expression(start: int, end: int, element: Expr, clauses: list[Generator]) -> Expr:
    return tree.Comprehension(start, end, "generator", element, None, clauses)


def build_list_comprehension(start: int, end: int, element: Expr, clauses: list[Generator]) -> Expr:
    return tree.Comprehension(start, end, "list", element, None, clauses)


def build_set_comprehension(start: int, end: int, element: Expr, clauses: list[Generator]) -> Expr:
    return tree.Comprehension(start, end, "set", element, None, clauses)


def build_dict_comprehension(start: int, end: int, key: Expr, value: Expr, clauses: list[Generator]) -> Expr:
    return tree.Comprehension(start, end, "dict", key, value, clauses)


def build_unpacking_dict_comprehension(start: int, end: int, mapping: Expr, clauses: list[Generator]) -> Expr:
    return tree.Comprehension(start, end, "dict", mapping, None, clauses)
