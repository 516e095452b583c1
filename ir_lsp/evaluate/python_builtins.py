"""Models of Python's built-in functions, and of the library functions that affect the meaning of scripts."""

import builtins
import itertools
import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

from ir_lsp.arith.expr import IntImm
from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.evaluate import classes, limits, numpy_values
from ir_lsp.evaluate.api import ApiValue, get_api_value
from ir_lsp.evaluate.exceptions import ALL_DIAGNOSTICS, ErrorKind, get_caught_kinds
from ir_lsp.evaluate.fingerprint import GetFingerprint
from ir_lsp.evaluate.functions import Partial
from ir_lsp.evaluate.operations import apply_binary_op, call_value
from ir_lsp.evaluate.protocols import UNKNOWN, AbstractValue, Builtin, CallContext, Evaluator, Value
from ir_lsp.evaluate.python_values import PythonValue, is_plain, run_python_operation
from ir_lsp.source.span import Span
from ir_lsp.syntax import tree


class PythonName(AbstractValue):
    """A modeled module or function outside TVM, identified by its dotted name."""

    __slots__ = ("path",)

    noun = "a Python function"

    def __init__(self, path: str) -> None:
        self.path = path

    def get_attribute(self, ev: Evaluator, name: str, span: Span) -> Value:
        return NAMES.get(f"{self.path}.{name}", UNKNOWN)

    def handle_call(self, call: CallContext) -> Value:
        function = FUNCTIONS.get(self.path)
        return function(call) if function is not None and call.is_exact else call.escape_arguments()

    def get_truthiness(self) -> bool:
        return True


class TypeVariable(NamedTuple):
    name: str
    origin: Span
    is_constrained: bool  # it has a bound or constraints


class TypeVar(AbstractValue):
    """`TypeVar("n")`, which names a symbolic dimension in a signature."""

    __slots__ = ("variable",)

    noun = "a TypeVar"

    def __init__(self, variable: TypeVariable) -> None:
        self.variable = variable

    def get_fingerprint(self, fingerprint_part: GetFingerprint) -> object:
        return self.variable


class ExpectedFailure(AbstractValue):
    """`pytest.raises(...)` or `contextlib.suppress(...)`."""

    __slots__ = ("kinds",)

    def __init__(self, kinds: ErrorKind) -> None:
        self.kinds = kinds


def _make_suppress_context(call: CallContext) -> ExpectedFailure:
    exception_types = None if call.node is None else tree.Tuple(0, 0, call.node.args)
    return ExpectedFailure(get_caught_kinds(exception_types, call.ev.scope))


def _import_module(call: CallContext) -> Value:
    """Evaluate `importlib.import_module(name)` or `pytest.importorskip(name)`, which tolerate a missing module."""
    name = call.args[0] if call.args else None
    api = call.ev.apis.get(name.partition(".")[0]) if isinstance(name, str) else None
    symbol = None if api is None else api.find_symbol(str(name))
    return UNKNOWN if symbol is None else get_api_value(symbol)


def _create_type_var(call: CallContext) -> Value:
    if not call.args or not isinstance(call.args[0], str):
        return UNKNOWN
    return TypeVar(TypeVariable(call.args[0], call.span, len(call.args) > 1 or "bound" in call.keywords))


def _wrap_plain_function(function: Callable[..., Value]) -> Builtin:
    def run_builtin(call: CallContext) -> Value:
        if function is int and len(call.args) == 1 and isinstance(call.args[0], IntImm):
            return call.args[0].value
        if not is_plain([call.args, call.keywords]):
            for argument in call.args:
                call.ev.get_view(argument).check_python_argument(call, function.__name__)
            return call.escape_arguments(invalidate_containers=False) if "key" in call.keywords else UNKNOWN
        return run_python_operation(call.ev, call.span, lambda: function(*call.args, **call.keywords))

    return run_builtin


def _require_elements(call: CallContext, value: Value) -> Sequence[Value]:
    elements = call.ev.get_view(value).get_elements(call.ev)
    if elements is None:
        call.escape_arguments(invalidate_containers=False)
        raise UnknownResultError
    return elements


def _wrap_sequence_function(function: Callable[..., Value]) -> Builtin:
    """Return a built-in for `function`, which rearranges the items of its arguments without inspecting them."""

    def run_builtin(call: CallContext) -> Value:
        if call.keywords.keys() - {"strict"}:
            return call.escape_arguments(invalidate_containers=False)
        return call.ev.heap.track_container(
            run_python_operation(call.ev, call.span, function, *(_require_elements(call, arg) for arg in call.args))
        )

    return run_builtin


def _evaluate_enumerate(call: CallContext) -> Value:
    start = call.args[1] if len(call.args) > 1 else call.keywords.get("start", 0)
    if not call.args or not isinstance(start, int):
        return call.escape_arguments(invalidate_containers=False)
    return list(enumerate(_require_elements(call, call.args[0]), start))


def _make_fold_builtin(op: str, start: int) -> Builtin:
    def run_builtin(call: CallContext) -> Value:
        if not call.args:
            return UNKNOWN
        result = call.args[1] if len(call.args) > 1 else call.keywords.get("start", start)
        for element in _require_elements(call, call.args[0]):
            result = apply_binary_op(call.ev, op, result, element, call.span)
            if result is UNKNOWN:
                return call.escape_arguments(invalidate_containers=False)
        return result

    return run_builtin


def _compute_product(*columns: Sequence[Value]) -> Value:
    """One row more than the limit allows is enough for `run_python_operation` to record the limit."""
    return list(itertools.islice(itertools.product(*columns), limits.MAX_LENGTH + 1))


def _concatenate_iterables(call: CallContext, parts: Sequence[Value]) -> Value:
    columns = [_require_elements(call, part) for part in parts]
    if sum(map(len, columns)) > limits.MAX_LENGTH:
        call.ev.record_limit_hit(call.span, limits.VALUE_SIZE_DESCRIPTION)
        return call.escape_arguments()
    return call.ev.heap.track_container([element for column in columns for element in column])


def _apply_callback(call: CallContext, *args: Value) -> Value:
    """Call the first argument of `call` with `args`. This counts as one step of the budget."""
    call.ev.budget.count_step(call.ev.line.offset)
    if call.ev.budget.is_exhausted:
        call.ev.record_limit_hit(call.span, limits.BUDGET_DESCRIPTION)
        call.escape_arguments()
        raise UnknownResultError
    return call_value(call.ev, call.args[0], args, call.span)


def _evaluate_map(call: CallContext) -> Value:
    rows = zip(*(_require_elements(call, arg) for arg in call.args[1:]), strict=False)
    with call.ev.budget.enter_call():
        return call.ev.heap.track_container([_apply_callback(call, *row) for row in rows])


def _evaluate_reduce(call: CallContext) -> Value:
    elements = [*call.args[2:], *_require_elements(call, call.args[1])] if len(call.args) > 1 else []
    if not elements or call.keywords:
        return call.escape_arguments()
    with call.ev.budget.enter_call():
        return reduce(lambda a, b: _apply_callback(call, a, b), elements)


def _make_operator_builtin(op: str) -> Builtin:
    return lambda call: (
        apply_binary_op(call.ev, op, call.args[0], call.args[1], call.span) if len(call.args) == 2 else UNKNOWN
    )


def _evaluate_numpy_prod(call: CallContext) -> Value:
    match call.args:
        case [[*sizes]] if sizes and not call.keywords and all(type(size) is int for size in sizes):
            return _make_fold_builtin("*", 1)(call)
    return UNKNOWN


def _make_numeric_builtin(name: str) -> Builtin:
    """Return a built-in with an unknown result, which only checks that its arguments can be Python numbers."""

    def run_builtin(call: CallContext) -> Value:
        for argument in call.args:
            call.ev.get_view(argument).check_python_argument(call, name)
        return UNKNOWN

    return run_builtin


def _evaluate_getattr(call: CallContext) -> Value:
    match call.args:
        case [AbstractValue() as owner, str(name)] if call.ev.script is None or isinstance(
            owner, ApiValue | classes.Instance
        ):
            try:
                return owner.get_attribute(call.ev, name, call.span)
            except DiagnosticError:  # its span would be that of a name that is not in the source
                return UNKNOWN
    return call.escape_arguments()


def _apply_cache_decorator(call: CallContext) -> Value:
    """Evaluate `@lru_cache` or `@lru_cache(maxsize=...)`."""
    function = call.args[0] if call.args else None
    return _CachedFunction(function, [], {}) if isinstance(function, AbstractValue) else NAMES["functools.cache"]


class _CachedFunction(Partial):
    __slots__ = ()

    def handle_call(self, call: CallContext) -> Value:
        result = super().handle_call(call)
        call.ev.heap.escape_values(result)  # later calls share it
        return result


def _evaluate_copy(call: CallContext) -> Value:
    """Evaluate `copy.copy` or `copy.deepcopy` on a flat container, where the two are equivalent."""
    match call.args:
        case [list() | dict() as container] if is_plain(container):
            parts = container.values() if isinstance(container, dict) else container
            if not any(isinstance(part, list | dict | tuple) for part in parts):
                return call.ev.heap.track_container(container.copy())
    return call.escape_arguments()


def _evaluate_dict(call: CallContext) -> Value:
    if not call.args:
        return call.ev.heap.track_container(dict(call.keywords))
    if len(call.args) == 1 and isinstance(call.args[0], dict):
        return call.ev.heap.track_container(call.args[0] | call.keywords)
    pairs = _require_elements(call, call.args[0])
    if all(isinstance(pair, tuple) and len(pair) == 2 and isinstance(pair[0], int | str) for pair in pairs):
        return call.ev.heap.track_container(
            run_python_operation(call.ev, call.span, lambda pairs: dict(pairs, **call.keywords), pairs)
        )
    return call.escape_arguments(invalidate_containers=False)


def _evaluate_len(call: CallContext) -> Value:
    elements = call.ev.get_view(call.args[0]).get_elements(call.ev) if len(call.args) == 1 else None
    return _make_numeric_builtin("len")(call) if elements is None else len(elements)


def _evaluate_isinstance(call: CallContext) -> Value:
    if len(call.args) != 2 or not isinstance(call.ev.get_view(call.args[0]), PythonValue):
        return UNKNOWN
    value, class_info = call.args
    kinds = class_info if isinstance(class_info, tuple) else (class_info,)
    names = [kind.path if isinstance(kind, PythonName) else "" for kind in kinds]
    if isinstance(value, list) or not all(name in CLASSES for name in names):  # iterators are represented as lists too
        return UNKNOWN
    return isinstance(value, tuple(CLASSES[name] for name in names))


CLASSES: dict[str, type] = {kind.__name__: kind for kind in (bool, int, float, str, tuple, list, dict)}
FUNCTIONS: dict[str, Builtin] = {
    **{
        f.__name__: _wrap_plain_function(f)
        for f in (abs, all, any, bool, divmod, float, int, max, min, range, sorted, str)
    },
    **{f"math.{f.__name__}": _wrap_plain_function(f) for f in (math.ceil, math.floor, math.gcd, math.log2, math.sqrt)},
    "dict": _evaluate_dict,
    "enumerate": _evaluate_enumerate,
    "isinstance": _evaluate_isinstance,
    "len": _evaluate_len,
    "list": _wrap_sequence_function(list),
    "tuple": _wrap_sequence_function(tuple),
    "reversed": _wrap_sequence_function(lambda items: items[::-1]),
    "zip": _wrap_sequence_function(lambda *columns: list(zip(*columns, strict=False))),
    "sum": _make_fold_builtin("+", 0),
    "math.prod": _make_fold_builtin("*", 1),
    "pow": _make_operator_builtin("**"),
    "numpy.prod": _evaluate_numpy_prod,
    **{
        f"{module}.{name}": _make_numeric_builtin(name)
        for module in ("math", "numpy")
        for name in ("exp", "log", "tanh")
    },
    "numpy.sqrt": _make_numeric_builtin("sqrt"),
    "getattr": _evaluate_getattr,
    "map": _evaluate_map,
    "functools.cache": _apply_cache_decorator,
    "functools.lru_cache": _apply_cache_decorator,
    "functools.wraps": lambda call: NAMES["typing.final"],
    "typing.final": lambda call: call.args[0] if call.args else UNKNOWN,  # an identity decorator
    "copy.copy": _evaluate_copy,
    "copy.deepcopy": _evaluate_copy,
    "functools.partial": lambda call: Partial(call.args[0], call.args[1:], call.keywords) if call.args else UNKNOWN,
    "functools.reduce": _evaluate_reduce,
    "itertools.chain": lambda call: _concatenate_iterables(call, call.args),
    "itertools.chain.from_iterable": lambda call: (
        _concatenate_iterables(call, _require_elements(call, call.args[0])) if call.args else UNKNOWN
    ),
    "itertools.product": _wrap_sequence_function(_compute_product),
    "operator.add": _make_operator_builtin("+"),
    "operator.mul": _make_operator_builtin("*"),
    **dict.fromkeys(("print", "logging.debug", "logging.info", "logging.warning"), lambda call: None),
    "logging.getLogger": lambda call: NAMES["logging"],
    **numpy_values.FUNCTIONS,
    **classes.FUNCTIONS,
    "typing.TypeVar": _create_type_var,
    "typing_extensions.TypeVar": _create_type_var,
    "pytest.raises": lambda call: ExpectedFailure(ALL_DIAGNOSTICS),
    "contextlib.suppress": _make_suppress_context,
    **dict.fromkeys(("importlib.import_module", "pytest.importorskip"), _import_module),
}
DEFERRED_ANNOTATIONS = PythonName("__future__.annotations")
NAMES: dict[str, Value] = {
    "__future__": PythonName("__future__"),
    DEFERRED_ANNOTATIONS.path: DEFERRED_ANNOTATIONS,
    **{name: PythonName(name) for path in FUNCTIONS for name in (path, path.rpartition(".")[0]) if name},
    **numpy_values.CONSTANTS,
    "math.pi": math.pi,
}
# Bound in every module, and by IPython.
IMPLICIT_NAMES = frozenset({"__annotations__", "__builtins__", "__file__", "__path__", "display", "get_ipython"})


def find_python_builtin(name: str) -> Value | None:
    """Return the value of the built-in or implicit `name`, or None if there is none."""
    if name in FUNCTIONS:
        return NAMES[name]
    return UNKNOWN if hasattr(builtins, name) or name in IMPLICIT_NAMES else None
