"""Checks that TVM can resolve the variables of enclosing Python functions that a signature uses."""

from collections.abc import Container, Iterable

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, RelatedLocation
from ir_lsp.dialects.relax import feature_gates
from ir_lsp.evaluate.protocols import Evaluator
from ir_lsp.evaluate.python_builtins import find_python_builtin
from ir_lsp.syntax import tree
from ir_lsp.syntax.walk import collect_lines, find_identifiers, walk_nodes


def check_module_captures(ev: Evaluator, node: tree.ClassDef, names: Container[str]) -> None:
    """Run `check_captures` on the Relax functions `names` of the module `node`, whose scope is current."""
    is_postponed = ev.find_binding("annotations") is not None
    if len(list(ev.scope.iterate_chain())) <= 3 or (
        is_postponed and ev.release.may_support(feature_gates.MODULES_SEARCH_THE_STACK)
    ):
        return
    functions = [statement for statement in node.body if isinstance(statement, tree.FunctionDef)]
    used_names = _collect_body_names(functions)
    for function in functions:
        if function.name.id in names:
            check_captures(ev, function, used_names)


def _collect_body_names(functions: Iterable[tree.FunctionDef]) -> frozenset[str]:
    lines = (line for function in functions for statement in function.body for line in collect_lines(statement))
    return frozenset[str]().union(*map(find_identifiers, lines))


def check_captures(ev: Evaluator, node: tree.FunctionDef, used_names: frozenset[str] | None = None) -> None:
    """Report the first variable of an enclosing function that the signature of `node` uses and its body does not.

    TVM re-evaluates the annotations with only the globals and the closure. In a module, the closures of all functions
    count, and `used_names` holds the names in their bodies.
    """
    _, *enclosing, module, provided = ev.scope.iterate_chain()
    if not enclosing or enclosing[0].is_class or module.is_open or node.line.has_syntax_error:
        return
    annotations = [child for child in (*(parameter.annotation for parameter in node.parameters), node.returns) if child]
    used_names = _collect_body_names([node]) if used_names is None else used_names
    for name in (
        child for annotation in annotations for child in walk_nodes(annotation) if isinstance(child, tree.Name)
    ):
        entry = next((scope.entries[name.id] for scope in enclosing if name.id in scope.entries), None)
        if entry is None or name.id in used_names or find_python_builtin(name.id) is not None:
            continue
        ev.heap.record_side_effect()  # the result depends on a global that the variable shadows
        if name.id in module.entries or name.id in provided.entries or not node.body:
            continue
        variable = RelatedLocation(entry[1], "Variable", name.id, "local to the enclosing function")
        ev.sink.report_diagnostic(
            Diagnostic(
                rules.RELAX_UNCAPTURED,
                node.get_span(name),
                f"TVM cannot see {name.id} here: it is a local variable that only the signature of {node.name.id} uses",
                t"A Python closure captures only the variables that its body uses, and TVM looks for {variable} there.",
                help=f"use {name.id} in the body, outside an annotation, or make it a global",
            )
        )
        return
