"""Models TVM's `IndexMap`, which is built by evaluating the user's function on symbolic variables."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.expr import Expr, IntImm, Range, Var, collect_variables, is_known, substitute_variables
from ir_lsp.arith.int_set import evaluate_set
from ir_lsp.arith.iter_map.detect import IterMap, detect_iter_map
from ir_lsp.arith.iter_map.expr import IterMapLevel
from ir_lsp.arith.iter_map.inverse import invert_iter_map
from ir_lsp.arith.ops import FALSE, get_const_int, make_range_from_extent, to_expr
from ir_lsp.arith.polynomial import ONE, Polynomial
from ir_lsp.arith.printer import format_expr
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.diagnostics.formatting import format_list
from ir_lsp.diagnostics.limit_notices import notify_limit
from ir_lsp.dialects.schedule.error import ScheduleError
from ir_lsp.evaluate import limits
from ir_lsp.evaluate.fingerprint import GetFingerprint
from ir_lsp.evaluate.functions import Function
from ir_lsp.evaluate.operations import dispatch_call, read_container
from ir_lsp.evaluate.protocols import AbstractValue, CallContext
from ir_lsp.source.span import Span
from ir_lsp.syntax.tree import ParameterKind


class Inverse(NamedTuple):
    map: IndexMap
    padding: Expr  # a predicate on the inputs of `map`: true for an index that maps to no original element


class IndexMap(AbstractValue):
    noun = "an index map"

    def __init__(
        self, inputs: Sequence[Var], outputs: Sequence[Expr], explicit_inverse: IndexMap | None = None
    ) -> None:
        self.inputs, self.outputs, self.explicit_inverse = inputs, outputs, explicit_inverse

    def get_truthiness(self) -> bool:
        return True

    def describe_for_hover(self) -> str:
        return f"({', '.join(var.name for var in self.inputs)}) -> ({', '.join(map(format_expr, self.outputs))})"

    def get_fingerprint(self, fingerprint_part: GetFingerprint) -> object:
        return self.describe_for_hover(), [expr.dtype for expr in self.outputs], fingerprint_part(self.explicit_inverse)

    def map_indices(self, indices: Sequence[Expr]) -> list[Expr]:
        values, analyzer = dict(zip(self.inputs, indices, strict=True)), Analyzer()
        return [
            analyzer.to_expr(analyzer.to_polynomial(substitute_variables(expr, values)), _get_widest_dtype(indices))
            for expr in self.outputs
        ]

    def map_shape(self, shape: Sequence[Expr]) -> list[Expr]:
        domains, analyzer = self._get_input_domains(shape), Analyzer()
        ranges: list[tuple[Polynomial, Polynomial]] = []
        if iter_map := self._detect_iter_map(shape, IterMapLevel.NO_CHECK):
            for splits, base in iter_map.indices:
                ranges.append((base, splits[0].extent * splits[0].scale if splits else ONE))
        else:
            for low, high in (evaluate_set(expr, domains, analyzer) for expr in self.outputs):
                if low is None or high is None:
                    raise UnknownResultError
                ranges.append((low, high - low + 1))
        for output, (start, _) in zip(self.outputs, ranges, strict=True):
            if start != 0:
                raise make_index_map_error(
                    f"the new index {format_expr(output)} starts at {start!r}, and must start at 0"
                )
        return [analyzer.to_expr(extent, _get_widest_dtype(shape)) for _, extent in ranges]

    def compute_inverse(self, shape: Sequence[Expr], level: IterMapLevel, origin: Span | None) -> Inverse:
        if self.explicit_inverse:
            if len(self.explicit_inverse.inputs) != len(self.outputs) or len(self.explicit_inverse.outputs) != len(
                shape
            ):
                raise UnknownResultError
            return Inverse(self.explicit_inverse, FALSE)
        dtype, iter_map = _get_widest_dtype(shape), self._detect_iter_map(shape, level)
        names = [expr.name if isinstance(expr, Var) else f"axis{index}" for index, expr in enumerate(self.outputs)]
        new_vars = [Var(name, dtype, origin) for name in names]
        inverse_bindings = invert_iter_map(iter_map, new_vars) if iter_map else None
        unit_bindings = {
            var: IntImm(0, dtype) for var, size in zip(self.inputs, shape, strict=True) if get_const_int(size) == 1
        }
        if (
            iter_map is None
            or inverse_bindings is None
            or any(var not in inverse_bindings and var not in unit_bindings for var in self.inputs)
        ):
            raise self._make_not_invertible_error(
                shape, level, leaves_gaps=iter_map is not None and inverse_bindings is None
            )
        inverse_bindings, analyzer = unit_bindings | inverse_bindings, Analyzer()
        inverse = IndexMap(new_vars, [analyzer.simplify_expr(inverse_bindings[var]) for var in self.inputs])
        return Inverse(inverse, substitute_variables(iter_map.make_padding_predicate(dtype), inverse_bindings))

    def _get_input_domains(self, shape: Sequence[Expr]) -> dict[Var, Range]:
        return {var: make_range_from_extent(size) for var, size in zip(self.inputs, shape, strict=True)}

    def _detect_iter_map(self, shape: Sequence[Expr], level: IterMapLevel) -> IterMap | None:
        has_trivial_outputs = all(not expr.operands for expr in self.outputs)
        dropped = [size for var, size in zip(self.inputs, shape, strict=True) if var not in self.outputs]
        if not is_known(*self.outputs, *(dropped if has_trivial_outputs else shape)):  # an unknown extent may be 1
            raise UnknownResultError
        return detect_iter_map(self.outputs, self._get_input_domains(shape), None, level, simplify_trivial=False)

    def _make_not_invertible_error(
        self, shape: Sequence[Expr], level: IterMapLevel, leaves_gaps: bool
    ) -> ScheduleError:
        used_vars, sizes, help = collect_variables(*self.outputs), ", ".join(map(format_expr, shape)), ""
        unused = [(var, size) for var, size in zip(self.inputs, shape, strict=True) if var not in used_vars]
        if dropped_names := [var.name for var, size in unused if get_const_int(size) != 1]:
            reason, help = f"it drops {format_list(dropped_names)}", "use every parameter in the results"
        elif leaves_gaps:
            reason, help = "it has a stride, which leaves gaps", "add a smaller index to the multiple, to fill them"
        elif level is IterMapLevel.BIJECTIVE and self._is_padded(shape):
            reason, help = f"it does not divide the extents ({sizes}) evenly", "pad the block with pad_einsum first"
        else:
            reason = f"over the extents ({sizes}), its results are not independent splits and fusions of its parameters"
        return make_index_map_error(f"TVM cannot invert the map {self.describe_for_hover()}: {reason}", help)

    def _is_padded(self, shape: Sequence[Expr]) -> bool:
        iter_map = self._detect_iter_map(shape, IterMapLevel.NO_CHECK)
        return iter_map is not None and bool(iter_map.paddings)


def make_index_map_error(summary: str, help: str = "", argument: str = "index_map") -> ScheduleError:
    return ScheduleError(rules.SCHEDULE_INDEX_MAP, summary, help=help, argument=argument)


def _get_widest_dtype(exprs: Sequence[Expr]) -> str | None:
    dtypes = {expr.dtype for expr in exprs}
    return None if None in dtypes else "int64" if "int64" in dtypes else "int32"


def trace_index_map(
    call: CallContext, function: Function, rank: int | None, dtype: str | None, argument: str
) -> IndexMap:
    """Evaluate `function` on variables of `dtype`. Errors refer to the parameter `argument`.

    `rank` is the total number of indices, which determines the length of `*args`; None if TVM does not know it.
    """
    make_error = partial(make_index_map_error, argument=argument)
    args: list[Var] = []
    keywords: dict[str, Var] = {}
    parameters = function.node.parameters
    for parameter in parameters:
        name, span = parameter.name, Span(function.line, parameter.start, parameter.end)
        if parameter.kind is ParameterKind.KEYWORD_ONLY:
            keywords[name] = Var(name, dtype, span)
        elif parameter.kind is ParameterKind.VARIADIC_KEYWORD:
            raise make_error(f"an index map cannot take **{name}")
        elif parameter.kind is not ParameterKind.VARIADIC:
            args.append(Var(name, dtype, span))
        elif rank is None:
            raise make_error(f"TVM does not know here how many indices *{name} stands for", "name each index")
        else:
            args += [Var(f"{name}_{index}", dtype, span) for index in range(rank - len(parameters) + 1)]
    result = read_container(
        dispatch_call(function, CallContext(call.ev, call.get_argument_span(argument), args, {**keywords}))
    )
    if isinstance(result, int | float):
        result = to_expr(result)
    outputs = result if isinstance(result, list | tuple) else [result]
    for output in outputs:
        if isinstance(output, int | float):
            summary = f"the map gives the Python number {output} among its results, and TVM takes only expressions"
            raise make_error(summary, f"write T.{dtype or 'int32'}({output})")
    exprs = [output for output in outputs if isinstance(output, Expr)]
    if len(exprs) < len(outputs):
        raise UnknownResultError
    return IndexMap([*args, *keywords.values()], exprs)


def from_func(call: CallContext) -> IndexMap:
    """The built-in `IndexMap.from_func`."""
    rank, inverse, dtype = call["ndim"], call["inverse_index_map"], call.require_argument("index_dtype", str)
    if not isinstance(rank, int | None) or not isinstance(inverse, Function | IndexMap | None):
        raise UnknownResultError
    if rank is not None and rank > limits.MAX_LENGTH:
        notify_limit(f"the rank is above {limits.MAX_LENGTH:,}")
        raise UnknownResultError
    try:
        forward = trace_index_map(
            call, call.require_argument("mapping_function", Function), rank, dtype, "mapping_function"
        )
        if isinstance(inverse, Function):
            inverse = trace_index_map(call, inverse, None, "int64", "inverse_index_map")
    except ScheduleError as error:
        raise DiagnosticError(
            Diagnostic(error.rule, call.get_argument_span(error.argument), error.summary, help=error.help)
        ) from None
    return IndexMap(forward.inputs, forward.outputs, inverse)
