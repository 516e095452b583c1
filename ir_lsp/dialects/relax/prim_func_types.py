"""The Relax function type of a prim_func."""

from ir_lsp.arith.expr import Var
from ir_lsp.ir import relax, tir
from ir_lsp.ir.relax_types import OBJECT_TYPE, UNKNOWN_TYPE, FuncType, PrimType, Type, make_tensor_type
from ir_lsp.ir.walk import walk_statements


def infer_prim_func_type(function: tir.PrimFunc) -> FuncType:
    """Return a type that is impure if `function` stores to a parameter. The IR does not record the result type."""
    writes_parameter = any(
        isinstance(statement, tir.Store) and statement.buffer in function.parameters
        for statement in walk_statements(function.body)
    )
    return FuncType(
        tuple(map(_get_parameter_type, function.parameters)), UNKNOWN_TYPE, False if writes_parameter else None
    )


def _get_parameter_type(parameter: tir.Buffer | Var) -> Type:
    if isinstance(parameter, tir.Buffer):
        return UNKNOWN_TYPE if parameter.shape is None else make_tensor_type(parameter.shape, parameter.dtype)
    if parameter.dtype is None:
        return UNKNOWN_TYPE
    return OBJECT_TYPE if parameter.dtype == "handle" else PrimType(parameter.dtype)


def is_prim_func(function: relax.Node) -> bool:
    parameters = function.parameters if isinstance(function, relax.GlobalVariable) else ()
    return bool(parameters) and not isinstance(parameters[0], relax.Variable)
