"""Evaluates expressions in host code and in script bodies."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.evaluate import limits, operations
from ir_lsp.evaluate.protocols import UNKNOWN, CallContext, Evaluator, Unknown, Value, is_invalidated
from ir_lsp.evaluate.python_builtins import find_python_builtin
from ir_lsp.evaluate.python_values import apply_size_limit, format_field, is_plain, is_small
from ir_lsp.evaluate.scope import Scope
from ir_lsp.evaluate.semantic_index import EntryKind, SemanticEntry
from ir_lsp.source.span import Span
from ir_lsp.syntax import tree


def evaluate_expr(ev: Evaluator, node: tree.Expr) -> Value:
    """Return the value of `node` in the current statement. A failed subexpression is reported and is unknown."""
    return EVALUATORS[type(node)](ev, node)


def resolve_name(ev: Evaluator, name: str, span: Span) -> Value:
    """Return the value of `name`, and record its use at `span`."""
    entry = ev.find_binding(name)
    if entry is None:
        value = find_python_builtin(name)
        return ev.interpreter.handle_undefined_name(name, span) if value is None else value
    ev.sink.record_entry(span, EntryKind.USE, *entry)
    return operations.read_container(entry[0])


def _evaluate_name(ev: Evaluator, node: tree.Name) -> Value:
    """A fast path of `resolve_name` that creates the span only if it is needed. A third of all nodes are names."""
    entry = ev.scope.find_entry(node.id)
    if entry is None:
        return resolve_name(ev, node.id, ev.get_span(node))
    ev.cache.dependencies.names.add(node.id)
    value: Value = entry[0]
    if (index := ev.sink.index) is not None:
        index.add_entry(SemanticEntry(ev.get_span(node), EntryKind.USE, value, entry[1]))
    if isinstance(value, (list, dict)) and is_invalidated(value):
        value = UNKNOWN
    if type(value) is Unknown:
        _record_unknown(ev, ev.get_span(node))
    return value


def _record_unknown(ev: Evaluator, span: Span) -> None:
    if ev.interpreter is ev.script:
        ev.sink.record_unknown(span)


def _record_result(ev: Evaluator, span: Span, value: Value) -> Value:
    if type(value) is Unknown:
        _record_unknown(ev, span)
    if (index := ev.sink.index) is not None:
        index.add_entry(SemanticEntry(span, EntryKind.RESULT, value))
    return value


def _evaluate_attribute(ev: Evaluator, node: tree.Attribute) -> Value:
    owner = EVALUATORS[type(node.value)](ev, node.value)
    span = ev.get_span(node)
    return _record_result(ev, span, operations.read_attribute(ev, owner, node.name, span))


def _evaluate_subscript(ev: Evaluator, node: tree.Subscript) -> Value:
    owner, index = evaluate_expr(ev, node.value), evaluate_expr(ev, node.index)
    span = ev.get_span(node)
    return _record_result(ev, span, operations.read_item(ev, owner, index, span))


def _evaluate_slice(ev: Evaluator, node: tree.Slice) -> Value:
    return slice(*(None if part is None else evaluate_expr(ev, part) for part in (node.lower, node.upper, node.step)))


def _evaluate_items(ev: Evaluator, nodes: Sequence[tree.Expr]) -> tuple[list[Value], bool]:
    """Return the values of `nodes` with starred items expanded, and whether every starred item was known."""
    values: list[Value] = []
    is_exact = True
    for node in nodes:
        if type(node) is not tree.Starred:
            values.append(EVALUATORS[type(node)](ev, node))
            continue
        starred = evaluate_expr(ev, node.value)
        elements = ev.get_view(starred).get_elements(ev)
        is_exact = is_exact and elements is not None
        values += [starred] if elements is None else elements
    return values, is_exact


def _evaluate_display(ev: Evaluator, nodes: Sequence[tree.Expr]) -> list[Value] | None:
    values, is_exact = _evaluate_items(ev, nodes)
    if is_exact and is_small(values):
        return values
    if is_exact:
        ev.record_limit_hit(Span(ev.line, nodes[0].start, nodes[-1].end), limits.VALUE_SIZE_DESCRIPTION)
    ev.heap.escape_values(values)
    return None


def _evaluate_tuple(ev: Evaluator, node: tree.Tuple | tree.Set) -> Value:
    values = _evaluate_display(ev, node.items)
    return UNKNOWN if values is None else tuple(values)


def _evaluate_list(ev: Evaluator, node: tree.List) -> Value:
    values = _evaluate_display(ev, node.items)
    return UNKNOWN if values is None else ev.heap.track_container(values)


def _evaluate_set(ev: Evaluator, node: tree.Set) -> Value:
    ev.heap.escape_values(_evaluate_display(ev, node.items))
    return UNKNOWN


def _evaluate_entry(ev: Evaluator, key: tree.Expr | None, value_node: tree.Expr) -> list[tuple[Value, Value]]:
    """Return the pairs of `key: value`, or of `**value` if `key` is None. An unknown mapping has an unknown key."""
    if key is not None:
        return [(evaluate_expr(ev, key), evaluate_expr(ev, value_node))]
    value = evaluate_expr(ev, value_node)
    return list(value.items()) if isinstance(value, dict) else [(UNKNOWN, value)]


def _evaluate_dict(ev: Evaluator, node: tree.Dict) -> Value:
    entries = zip(node.keys, node.values, strict=True)
    return _build_dict(ev, [pair for key, value in entries for pair in _evaluate_entry(ev, key, value)])


def _build_dict(ev: Evaluator, pairs: Sequence[Any]) -> Value:
    if all(isinstance(key, str | int) for key, _ in pairs):
        return ev.heap.track_container(dict(pairs))
    ev.heap.escape_values(pairs)
    return UNKNOWN


def _evaluate_call(ev: Evaluator, node: tree.Call) -> Value:
    callee = EVALUATORS[type(node.function)](ev, node.function)
    args, is_exact = _evaluate_items(ev, node.args)
    keywords: dict[str, Value] = {}
    for keyword in node.keywords:
        value = EVALUATORS[type(keyword.value)](ev, keyword.value)
        if keyword.name is not None:
            keywords[keyword.name] = value
        elif isinstance(value, dict) and all(isinstance(key, str) for key in value):
            keywords.update(value)
        else:
            ev.heap.escape_values(value)
            is_exact = False
    call = CallContext(ev, ev.get_span(node), args, keywords, node, is_exact)
    if ev.line.has_syntax_error:  # error recovery may have invented arguments
        ev.heap.escape_values(callee)
        return call.escape_arguments()
    return _record_result(ev, call.span, operations.dispatch_call(callee, call))


def _evaluate_binary_op(ev: Evaluator, node: tree.BinOp) -> Value:
    left, right = EVALUATORS[type(node.left)](ev, node.left), EVALUATORS[type(node.right)](ev, node.right)
    return operations.apply_binary_op(ev, node.op, left, right, ev.get_span(node))


def _evaluate_unary_op(ev: Evaluator, node: tree.UnaryOp) -> Value:
    return operations.apply_unary_op(ev, node.op, evaluate_expr(ev, node.operand), ev.get_span(node))


def _evaluate_short_circuit(ev: Evaluator, op: str, operands: Iterator[tuple[Value, Span]]) -> Value:
    """Evaluate `and` or `or`. `operands` lazily yields each value with the span of the expression up to it."""
    result, _ = next(operands)
    while True:
        truth = ev.interpreter.get_truthiness(result)
        if truth is (op == "or"):
            return result
        if truth is None:
            with ev.heap.enter_unknown_branch():
                next_operand = next(operands, None)
        else:
            next_operand = next(operands, None)
        if next_operand is None:
            return result
        operand, span = next_operand
        result = operand if truth is not None else ev.interpreter.apply_bool_op(op, result, operand, span)


def _evaluate_bool_op(ev: Evaluator, node: tree.BoolOp) -> Value:
    ends = [*(value.end for value in node.values[:-1]), node.end]
    spans = (Span(ev.line, node.start, end) for end in ends)
    return _evaluate_short_circuit(
        ev, node.op, zip((evaluate_expr(ev, value) for value in node.values), spans, strict=True)
    )


def _evaluate_comparison(ev: Evaluator, node: tree.Compare) -> Value:
    def iterate_comparisons() -> Iterator[tuple[Value, Span]]:
        left, span = evaluate_expr(ev, node.left), ev.get_span(node)
        for op, comparator in zip(node.ops, node.comparators, strict=True):
            is_test = op in ("in", "not in")  # sets are tracked only as the right operand of `in`
            right = (
                _evaluate_tuple(ev, comparator)
                if is_test and isinstance(comparator, tree.Set)
                else evaluate_expr(ev, comparator)
            )
            yield operations.apply_comparison(ev, op, left, right, span), span
            left = right

    return (
        next(iterate_comparisons())[0]
        if len(node.ops) == 1
        else _evaluate_short_circuit(ev, "and", iterate_comparisons())
    )


def _evaluate_conditional(ev: Evaluator, node: tree.IfExp) -> Value:
    test = evaluate_expr(ev, node.test)
    truth = ev.interpreter.test_condition(test, ev.get_span(node.test))
    if truth is not None:
        return evaluate_expr(ev, node.body if truth else node.orelse)
    with ev.heap.enter_unknown_branch():
        then, orelse = evaluate_expr(ev, node.body), evaluate_expr(ev, node.orelse)
    try:
        return ev.get_view(test).select_branch(ev, then, orelse, ev.get_span(node))
    except (DiagnosticError, UnknownResultError) as failure:
        return ev.report_failure(failure)


def _evaluate_named_expr(ev: Evaluator, node: tree.NamedExpr) -> Value:
    value = evaluate_expr(ev, node.value)
    ev.heap.record_side_effect()
    ev.bind_name(node.target.id, value, ev.get_span(node.target))
    return value


def _evaluate_fstring(ev: Evaluator, node: tree.JoinedStr) -> Value:
    parts = [evaluate_expr(ev, part) for part in node.parts]
    if node.is_template or not is_plain(parts):
        return UNKNOWN
    return apply_size_limit(ev, ev.get_span(node), "".join(map(str, parts)))


def _evaluate_formatted_value(ev: Evaluator, node: tree.FormattedValue) -> Value:
    return format_field(
        evaluate_expr(ev, node.value), node.conversion, "" if node.spec is None else _evaluate_fstring(ev, node.spec)
    )


def _evaluate_comprehension(ev: Evaluator, node: tree.Comprehension) -> Value:
    results: list[Value] = []
    with ev.enter_scope(Scope(ev.scope)), ev.budget.enter_call():
        is_exact = _run_clauses(ev, node, 0, results)
    if not is_exact or node.kind == "set":
        ev.heap.escape_values(results)
        return UNKNOWN
    return _build_dict(ev, results) if node.kind == "dict" else ev.heap.track_container(results)


def _append_elements(ev: Evaluator, node: tree.Comprehension, results: list[Value]) -> bool:
    """Append the results of one iteration. Return False if it unpacks an unknown iterable or too many elements."""
    previous_count, is_exact = len(results), True
    if node.kind == "dict":
        key, value = (None, node.element) if node.value is None else (node.element, node.value)
        results += _evaluate_entry(ev, key, value)
    else:
        elements, is_exact = _evaluate_items(ev, [node.element])
        results += elements
    return is_exact and (
        len(results) <= previous_count + 1 or apply_size_limit(ev, ev.get_span(node), results) is results
    )


def _run_clauses(ev: Evaluator, node: tree.Comprehension, level: int, results: list[Value]) -> bool:
    """Run the clauses from index `level` on. Return whether `results` is known to be complete."""
    if level == len(node.generators):
        return _append_elements(ev, node, results)
    clause = node.generators[level]

    def run_iteration(element: Value) -> bool:
        ev.budget.count_step(ev.line.offset)
        ev.interpreter.assign_target(clause.target, element, ev.bind_name)
        for condition in clause.conditions:
            truth = ev.get_view(evaluate_expr(ev, condition)).get_truthiness()
            if not truth:
                return truth is False
        return _run_clauses(ev, node, level + 1, results)

    iterable = evaluate_expr(ev, clause.iterable)
    elements = ev.get_view(iterable).get_elements(ev)
    if elements is not None and all(not ev.budget.is_exhausted and run_iteration(element) for element in elements):
        return True
    if elements is not None and ev.budget.is_exhausted:
        ev.record_limit_hit(ev.get_span(node), limits.BUDGET_DESCRIPTION)
    with ev.heap.enter_unknown_branch():
        ev.interpreter.assign_target(clause.target, ev.get_view(iterable).get_any_element(ev), ev.bind_name)
        for condition in clause.conditions:
            evaluate_expr(ev, condition)
        _run_clauses(ev, node, level + 1, results)
    return False


def _evaluate_as_unknown(ev: Evaluator, node: tree.Starred | tree.AwaitOrYield) -> Value:
    if node.value is not None:
        ev.heap.escape_values(evaluate_expr(ev, node.value))
    return UNKNOWN


EVALUATORS: dict[type[tree.Expr], Callable[[Evaluator, Any], Value]] = {
    tree.Missing: lambda ev, node: UNKNOWN,
    tree.Constant: lambda ev, node: node.value,
    tree.Name: _evaluate_name,
    tree.Attribute: _evaluate_attribute,
    tree.Subscript: _evaluate_subscript,
    tree.Slice: _evaluate_slice,
    tree.Tuple: _evaluate_tuple,
    tree.List: _evaluate_list,
    tree.Set: _evaluate_set,
    tree.Dict: _evaluate_dict,
    tree.Call: _evaluate_call,
    tree.BinOp: _evaluate_binary_op,
    tree.UnaryOp: _evaluate_unary_op,
    tree.BoolOp: _evaluate_bool_op,
    tree.Compare: _evaluate_comparison,
    tree.IfExp: _evaluate_conditional,
    tree.NamedExpr: _evaluate_named_expr,
    tree.JoinedStr: _evaluate_fstring,
    tree.FormattedValue: _evaluate_formatted_value,
    tree.Comprehension: _evaluate_comprehension,
    tree.Lambda: lambda ev, node: ev.interpreter.create_closure(node),
    tree.Starred: _evaluate_as_unknown,
    tree.AwaitOrYield: _evaluate_as_unknown,
}
