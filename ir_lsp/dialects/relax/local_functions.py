"""Functions defined inside a Relax function."""

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.dialects.relax import devices
from ir_lsp.dialects.relax.bindings import assign_name
from ir_lsp.dialects.relax.builder import Builder
from ir_lsp.dialects.relax.convert import convert_to_node
from ir_lsp.dialects.relax.formatting import format_type_short
from ir_lsp.evaluate.api import ApiValue
from ir_lsp.evaluate.expressions import evaluate_expr
from ir_lsp.evaluate.functions import Function
from ir_lsp.evaluate.operations import dispatch_call
from ir_lsp.evaluate.protocols import UNKNOWN, CallContext
from ir_lsp.evaluate.script import ScriptDecorator, ScriptInterpreter
from ir_lsp.ir import relax
from ir_lsp.ir.relax_type_compatibility import BaseCheckResult, match_types
from ir_lsp.ir.relax_types import VOID, FuncType
from ir_lsp.source.span import Span
from ir_lsp.syntax import tree

OPTION = "is_local"


def is_recursive(node: tree.FunctionDef) -> bool:
    """Whether `node` calls itself. Like TVM, this detects only a call that is the whole value of a statement."""
    pending = list(node.body)
    for statement in pending:
        if isinstance(statement, tree.With | tree.If):
            pending += [*statement.body, *(statement.orelse if isinstance(statement, tree.If) else ())]
        elif isinstance(statement, tree.Assign | tree.AnnAssign | tree.Return | tree.ExprStmt):
            value = statement.value
            callee = value.function if isinstance(value, tree.Call) else None
            if isinstance(callee, tree.Name) and callee.id == node.name.id:
                return True
    return False


def define_local_function(script: ScriptInterpreter, builder: Builder, node: tree.FunctionDef) -> None:
    ev, name, span = builder.ev, node.name.id, builder.ev.get_span(node.name)
    try:
        built = _build_function(builder, _evaluate_decorator(script, node, span), node, span)
    except (DiagnosticError, UnknownResultError) as failure:
        built = convert_to_node(ev.report_failure(failure), span)
    ev.move_to_line(node.line)
    assign_name(builder, name, span, built, span)


def _evaluate_decorator(script: ScriptInterpreter, node: tree.FunctionDef, span: Span) -> ScriptDecorator:
    """Return the decorator of `node`, with the options that it inherits from the enclosing function `script`."""
    ev = script.ev
    if not node.decorators:
        summary = f"the local function {node.name.id} needs the decorator @R.function"
        raise DiagnosticError(Diagnostic(rules.RELAX_LOCAL_FUNCTION, span, summary))
    decorator_node = node.decorators[-1]
    ev.move_to_line(decorator_node.line)
    decorator = evaluate_expr(ev, decorator_node.value)
    if isinstance(decorator, ApiValue) and decorator.path in ("R.function", "T.prim_func"):
        decorator = dispatch_call(decorator, CallContext(ev, ev.get_span(decorator_node.value), (), {}))
    if not isinstance(decorator, ScriptDecorator) or decorator_node.line.has_syntax_error:
        raise UnknownResultError
    if decorator.script is not type(script):
        summary = f"the prim_func {node.name.id} cannot be defined inside a Relax function"
        raise DiagnosticError(
            Diagnostic(rules.RELAX_LOCAL_FUNCTION, span, summary, help="make it a member of the module")
        )
    pure = decorator.options.get("pure")
    return ScriptDecorator(
        decorator.script, {**script.options, "pure": pure, "private": True, OPTION: True, devices.OPTION: None}
    )


def _build_function(builder: Builder, decorator: ScriptDecorator, node: tree.FunctionDef, span: Span) -> relax.Node:
    ev, name = builder.ev, node.name.id
    function = Function(ev, node, node.line, {})
    declaration = decorator.declare_function(ev, function)
    if declaration is None or not isinstance(declaration.signature, relax.Function):
        raise UnknownResultError
    declared = declaration.signature.type
    assumed = None
    if is_recursive(node):
        assumed = FuncType(declared.parameters, VOID if node.returns is None else declared.result, True)
        is_typed = node.returns is not None and not node.line.has_syntax_error
        self_reference = (
            ev.cache.intern_value(span, assumed, lambda: relax.Variable(assumed, span, name)) if is_typed else UNKNOWN
        )
        ev.scope.entries[name] = (self_reference, span)
    built = decorator.define_function(ev, function, declaration)
    if not isinstance(built, relax.Function) or node.line.has_syntax_error:
        raise UnknownResultError
    if assumed is not None:
        _check_recursive_type(builder, node, built)
    return built


def _check_recursive_type(builder: Builder, node: tree.FunctionDef, built: relax.Function) -> None:
    """Check `built` against the type that TVM assumes for a recursive function: pure, with the annotated result."""
    assert built.origin is not None
    if built.type.is_pure is False:
        summary = f"the local function {built.name} calls itself, which TVM allows only for a pure one"
        help_ = "make it a function of the module"
    elif node.returns is None and match_types(VOID, built.type.result).check_result > BaseCheckResult.UNKNOWN:
        summary = f"the local function {built.name} calls itself, so it needs a return annotation"
        help_ = f"without one, TVM takes it to return {format_type_short(VOID)}"
    else:
        return
    builder.report_ill_formed(Diagnostic(rules.RELAX_LOCAL_FUNCTION, built.origin, summary, help=help_))
    raise UnknownResultError
