"""Evaluates the signature of a prim_func."""

from dataclasses import replace

from ir_lsp.arith.expr import Opaque, Var
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.dialects.tir.assignment import instantiate_annotation
from ir_lsp.dialects.tir.builder import PrimFuncBuilder
from ir_lsp.dialects.tir.dimensions import bind_type_variables
from ir_lsp.dialects.tir.formatting import get_declaration_locations
from ir_lsp.dialects.tir.operands import is_tvm_value
from ir_lsp.dialects.tir.scalars import CONSTRUCTORS
from ir_lsp.dialects.tir.variables import UNNAMED, Pointer, assign_name
from ir_lsp.evaluate.descriptions import describe_value
from ir_lsp.evaluate.expressions import evaluate_expr
from ir_lsp.evaluate.protocols import UNKNOWN, Evaluator
from ir_lsp.evaluate.python_builtins import PythonName
from ir_lsp.ir.tir import Buffer, PrimFunc
from ir_lsp.syntax import tree
from ir_lsp.syntax.tree import ParameterKind

PARAMETER_TYPES = "T.Buffer(shape, dtype), T.handle, or a scalar type such as T.int32"


def read_signature(builder: PrimFuncBuilder, node: tree.FunctionDef) -> PrimFunc:
    """Bind the parameters and the size variables of their shapes. Return the function without its body."""
    ev = builder.ev
    builder.scalar_parameters = {
        declaration.name: CONSTRUCTORS[declaration.annotation.name]
        for declaration in node.parameters
        if isinstance(declaration.annotation, tree.Attribute) and declaration.annotation.name in CONSTRUCTORS
    }
    bind_type_variables(ev, node)
    parameters: list[Buffer | Var] = []
    for declaration in node.parameters:
        span = ev.get_span(declaration)
        try:
            if any(earlier.name == declaration.name for earlier in node.parameters[: len(parameters)]):
                raise DiagnosticError(
                    Diagnostic(rules.TIR_REDEFINED, span, f"there is already a parameter {declaration.name}")
                )
            parameter = _evaluate_parameter(ev, declaration)
        except (DiagnosticError, UnknownResultError) as error:
            ev.bind_name(declaration.name, ev.report_failure(error), span)
            parameters.append(Opaque(declaration.name, None, span))
        else:
            ev.bind_name(declaration.name, parameter, span)
            parameters.append(parameter)
    if node.returns is not None:
        _check_return_annotation(ev, node.returns)
    has_unknown_parameter = any(
        isinstance(parameter, Opaque) or (isinstance(parameter, Buffer) and parameter.shape is None)
        for parameter in parameters
    )
    is_complete = builder.is_complete and not has_unknown_parameter
    return PrimFunc(node.name.id, builder.function.origin, tuple(parameters), (), {}, is_complete)


def _evaluate_parameter(ev: Evaluator, node: tree.Parameter) -> Buffer | Var:
    name, span = node.name, ev.get_span(node)
    if node.kind is not ParameterKind.ORDINARY or ev.line.has_syntax_error:
        raise UnknownResultError
    if node.annotation is None:
        raise DiagnosticError(
            Diagnostic(
                rules.TIR_PARAMETER,
                span,
                f"the parameter {name} has no type",
                help=f"annotate it with {PARAMETER_TYPES}",
            )
        )
    annotation = ev.get_span(node.annotation)
    value = instantiate_annotation(ev, evaluate_expr(ev, node.annotation), annotation)
    if isinstance(value, Buffer) and value.name != UNNAMED:  # created in host code, so other parameters may share it
        value = replace(value, name=UNNAMED, data=Pointer(span, value.scope))
    if isinstance(value, Buffer | Var):
        assign_name(value, name, span)
        return _unify_with_size_variable(ev, name, value)
    if not (is_tvm_value(value) or isinstance(value, PythonName)):
        raise UnknownResultError
    summary = f"the type of {name} must be {PARAMETER_TYPES}, but is {describe_value(value)}"
    raise DiagnosticError(Diagnostic(rules.TIR_PARAMETER, annotation, summary))


def _unify_with_size_variable(ev: Evaluator, name: str, parameter: Buffer | Var) -> Buffer | Var:
    """Return the size variable `name` if an earlier shape has defined it, and otherwise `parameter`."""
    size, _ = ev.scope.entries.get(name, (UNKNOWN, None))
    if not isinstance(size, Var) or parameter.origin is None:
        return parameter
    if isinstance(parameter, Buffer) or size.dtype != parameter.dtype:
        summary = f"{name} is already a size of type {size.dtype}, so it cannot be {describe_value(parameter)}"
        raise DiagnosticError(
            Diagnostic(rules.TIR_PARAMETER, parameter.origin, summary, locations=get_declaration_locations(size))
        )
    return size


def _check_return_annotation(ev: Evaluator, node: tree.Expr) -> None:
    if isinstance(evaluate_expr(ev, node), PythonName):
        summary = f"the result type must be one of TVM's, such as T.int32, but is Python's {ev.get_span(node).text}"
        ev.sink.report_diagnostic(Diagnostic(rules.TIR_PARAMETER, ev.get_span(node), summary))
