"""Evaluates import statements. The imported module, not the local name, determines the dialect."""

from itertools import chain, repeat

from ir_lsp.diagnostics.diagnostic import Edit
from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.evaluate.api import ApiValue, get_api_value
from ir_lsp.evaluate.exceptions import ALL_DIAGNOSTICS, NO_ERRORS, ErrorKind
from ir_lsp.evaluate.operations import read_attribute
from ir_lsp.evaluate.protocols import UNKNOWN, Evaluator, Value
from ir_lsp.evaluate.python_builtins import DEFERRED_ANNOTATIONS, NAMES
from ir_lsp.evaluate.scope import Entry
from ir_lsp.source.span import Span
from ir_lsp.syntax import tree
from ir_lsp.syntax.walk import find_name_spans

PRINTED_MODULE_NAMES = {
    "tvm": "tvm",
    "I": "I",
    "R": "R",
    "T": "T",
    "Tx": "tvm.script.tirx.tile",
    "Axis": "tvm.tirx.layout.Axis",
}


def get_printed_module_names(ev: Evaluator) -> dict[str, Entry]:
    """Return the names that TVM's parser predefines for a printed module."""
    symbols = {name: ev.api.find_symbol(path) for name, path in PRINTED_MODULE_NAMES.items()}
    values: dict[str, Value] = {
        name: UNKNOWN if symbol is None else get_api_value(symbol) for name, symbol in symbols.items()
    }
    values |= {"TypeVar": NAMES["typing.TypeVar"], "metadata": UNKNOWN, "annotations": DEFERRED_ANNOTATIONS}
    return {name: (value, None) for name, value in values.items()}


def run_import(ev: Evaluator, statement: tree.Import | tree.ImportFrom) -> None:
    """Bind the names of `statement`. Only an ImportError handler catches its errors, whatever their rules."""
    with ev.sink.catch_errors(ALL_DIAGNOSTICS if ErrorKind.IMPORT in ev.sink.caught_errors else NO_ERRORS):
        if isinstance(statement, tree.Import):
            _import_modules(ev, statement)
        else:
            _import_members(ev, statement)


def _import_modules(ev: Evaluator, statement: tree.Import) -> None:
    for alias in statement.names:
        spans = find_name_spans(ev.get_span(alias))
        module = _resolve_module(ev, alias.name, spans)
        package = alias.name.partition(".")[0]
        if alias.as_name is None:
            ev.bind_name(package, _resolve_module(ev, package, spans), spans[0])
        else:
            ev.bind_name(alias.as_name, module, spans[-1])


def _import_members(ev: Evaluator, statement: tree.ImportFrom) -> None:
    module = UNKNOWN if statement.level else _resolve_module(ev, statement.module, find_name_spans(statement.span)[1:])
    for alias in statement.names:
        spans = find_name_spans(ev.get_span(alias))
        span = spans[0]
        if alias.name != "*":
            ev.bind_name(alias.as_name or alias.name, _import_member(ev, module, alias, span), spans[-1])
            continue
        ev.scope.is_open = True
        if isinstance(module, ApiValue):
            for name in module.symbol.list_members():
                ev.scope.assign_entry(name, (read_attribute(ev, module, name, span), span))


def _import_member(ev: Evaluator, module: Value, alias: tree.Alias, span: Span) -> Value:
    try:
        return ev.get_view(module).get_attribute(ev, alias.name, span)
    except (DiagnosticError, UnknownResultError) as failure:
        if isinstance(failure, DiagnosticError) and (fix := failure.diagnostic.fix) and alias.as_name is None:
            # An alias keeps the other uses of the name valid.
            edits = [Edit(span, f"{edit.text} as {alias.name}") for edit in fix.edits]
            failure.diagnostic = failure.diagnostic._replace(fix=fix._replace(edits=edits))
        return ev.report_failure(failure)


def _resolve_module(ev: Evaluator, dotted: str, spans: list[Span]) -> Value:
    """Return the module named `dotted`. `spans` starts with the span of each component of the name."""
    package, *names = dotted.split(".")
    module: Value = get_api_value(ev.apis[package].root) if package in ev.apis else NAMES.get(package, UNKNOWN)
    for name, span in zip(
        names, chain(spans[1:], repeat(ev.line.span)), strict=False
    ):  # a line with a syntax error may have fewer spans
        module = read_attribute(ev, module, name, span)
    return module
