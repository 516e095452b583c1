"""Annotations that only TVM's parser can evaluate, in a file without `from __future__ import annotations`.

They fail on every Python: before 3.14 at the `def`, and from 3.14 when TVM's decorator reads `__annotations__`.
"""

from collections.abc import Iterator, Sequence

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.evaluate.functions import Function
from ir_lsp.evaluate.protocols import Evaluator
from ir_lsp.evaluate.python_builtins import DEFERRED_ANNOTATIONS, TypeVar, find_python_builtin
from ir_lsp.syntax import tree
from ir_lsp.syntax.walk import get_children


def check_eager_annotations(ev: Evaluator, function: Function, node: tree.FunctionDef) -> Diagnostic | None:
    ev.cache.dependencies.names.add("annotations")
    if (function.scope.find_entry("annotations") or (None,))[0] is DEFERRED_ANNOTATIONS:
        return None
    for part, reason in _find_failing_parts(ev, function, node):
        return Diagnostic(
            rules.NAME_EAGER_ANNOTATION,
            node.get_span(part),
            f"Python evaluates this annotation before TVM parses it, and fails: {reason}",
            help="start the file with `from __future__ import annotations`",
        )
    return None


def _find_failing_parts(ev: Evaluator, function: Function, node: tree.FunctionDef) -> Iterator[tuple[tree.Node, str]]:
    parameters = {parameter.name for parameter in node.parameters}
    declared = {parameter.name for parameter in node.type_parameters}
    is_open = function.scope.may_hold_any_name()

    def is_type_variable(part: tree.Expr) -> bool:
        if not isinstance(part, tree.Name):
            return False
        return part.id in declared or isinstance((function.scope.find_entry(part.id) or (None,))[0], TypeVar)

    annotations = filter(None, [*(parameter.annotation for parameter in node.parameters), node.returns])
    for part in (part for annotation in annotations for part in _walk_evaluated(annotation)):
        if isinstance(part, tree.Name) and part.id in parameters - declared:
            if function.scope.find_entry(part.id) is None and find_python_builtin(part.id) is None:
                ev.cache.dependencies.undefined_names.add(part.id)
                if not is_open:
                    yield part, f"the parameter {part.id} is not defined there"
        elif isinstance(part, tree.BinOp) and part.op != "|" and any(map(is_type_variable, (part.left, part.right))):
            yield part, f"a TypeVar has no operator {part.op}"
        for size in _get_buffer_sizes(part):
            if is_type_variable(size) or (isinstance(size, tree.Constant) and isinstance(size.value, str)):
                yield size, "a buffer's size can be neither a TypeVar nor a string there"


def _walk_evaluated(annotation: tree.Expr) -> Iterator[tree.Node]:
    """Yield the nodes of `annotation` that Python evaluates unconditionally, and in the scope of the `def`."""
    pending: list[tree.Node] = [annotation]
    while pending:
        node = pending.pop()
        yield node
        match node:
            case tree.Comprehension(generators=[first_clause, *_]):
                pending.append(first_clause.iterable)
            case tree.IfExp(test=first_operand) | tree.BoolOp(values=[first_operand, *_]):
                pending.append(first_operand)
            case tree.Lambda():
                pass
            case _:
                pending += reversed(get_children(node))


def _get_buffer_sizes(node: tree.Node) -> Sequence[tree.Expr]:
    match node:
        case tree.Call(function=tree.Attribute(name="Buffer"), args=[tree.Tuple() | tree.List() as shape, *_]):
            return shape.items
    return ()
