"""The type rule of every operator, the entry point that applies one, and the `R.*` built-ins that call it."""

from collections.abc import Mapping
from functools import cache, partial

from ir_lsp.dialects.relax.operators.arguments import Arguments
from ir_lsp.dialects.relax.operators.call import OperatorCall
from ir_lsp.dialects.relax.operators.families import (
    attention,
    collectives,
    concat_split,
    conv_pool,
    creation,
    einsum,
    elementwise,
    gradient,
    image,
    indexing,
    matmul,
    normalization,
    quantization,
    reductions,
    reshaping,
    runtime,
    scatter,
    vision,
)
from ir_lsp.dialects.relax.operators.origin import CallOrigin, SyntaxOrigin
from ir_lsp.evaluate.api import get_api_value
from ir_lsp.evaluate.parameters import Parameters
from ir_lsp.evaluate.protocols import Builtin, CallContext, Evaluator, Value
from ir_lsp.ir import relax
from ir_lsp.libraries.api import Api

_FAMILIES = (
    attention, collectives, creation, einsum, elementwise, indexing, image, concat_split, matmul,
    normalization, quantization, reductions, reshaping, runtime, scatter, gradient, vision, conv_pool,
)  # fmt: skip
TYPE_RULES = {name: rule for family in _FAMILIES for name, rule in family.TYPE_RULES.items()}

_IMPURE_OPERATORS = frozenset(
    {
        "relax.assert_op",
        "relax.call_builtin_with_ctx",
        "relax.invoke_closure",
        "relax.memory.kill_storage",
        "relax.memory.kill_tensor",
        "relax.print",
        "relax.vm.call_tir_dyn",
        "relax.vm.kill_object",
    }
)


def is_impure(operator: str) -> bool:
    """Whether `operator`, a name in TVM's registry such as `relax.print`, has side effects."""
    return operator in _IMPURE_OPERATORS


def build_operator_call(
    ev: Evaluator,
    operator: str,
    operands: Mapping[str, Value],
    attributes: Mapping[str, Value],
    origin: CallOrigin,
    parameters: Parameters | None = None,
) -> relax.Node:
    """Check a call of `operator`, a key of `TYPE_RULES`, and return its node with the inferred type.

    `operands` and `attributes` are keyed by the parameter names of `R.<operator>`. The rule decides which parameters
    are operands, so a caller that does not know may pass every argument in `operands`. Omitted arguments have their
    defaults in `parameters`, which is by default the signature of `R.<operator>` in the candidate releases.

    Raise `DiagnosticError` if TVM rejects the call, and `UnknownResultError` if the result cannot be inferred.
    Warnings are reported to `ev.sink`.
    """
    values = {**attributes, **operands} if attributes else operands
    arguments = Arguments(values, parameters or _find_parameters(ev.api, operator))
    return OperatorCall(ev, operator, arguments, origin).apply_rule(TYPE_RULES[operator])


@cache
def _find_parameters(api: Api, operator: str) -> Parameters | None:
    symbol = api.find_symbol(f"R.{operator}")
    return None if symbol is None else get_api_value(symbol).parameters


def call_operator(name: str, call: CallContext) -> Value:
    """Evaluate `R.<name>`. Outside a function, the result is unknown: TVM types a call when it is emitted."""
    if call.ev.builders.get_current(object) is None:
        return call.escape_arguments(invalidate_containers=False)
    return build_operator_call(call.ev, name, call.arguments or call.keywords, {}, SyntaxOrigin(call), call.parameters)


BUILTINS: dict[str, Builtin] = {f"R.{name}": partial(call_operator, name) for name in TYPE_RULES}
