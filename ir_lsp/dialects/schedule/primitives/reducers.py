"""Matching of a reduction block against TVM's registered commutative reducers."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ir_lsp.arith.counterexample import can_be_false
from ir_lsp.arith.dtypes import get_value_range
from ir_lsp.arith.expr import Binary, Call, Expr, FloatImm, IntImm, Var, is_known, substitute_variables, walk_expr
from ir_lsp.arith.ops import make_binary_op, make_const
from ir_lsp.arith.printer import format_expr
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.diagnostics.formatting import format_count, format_list
from ir_lsp.dialects.schedule.error import LocationOfInterest, ScheduleError, format_access, require_known
from ir_lsp.dialects.schedule.rewriting.node_builders import make_load
from ir_lsp.ir.tir import Bind, Block, Stmt, Store

type _IdentityFactory = Callable[[str | None], Expr]  # returns the identity element for a dtype


class Reducer(NamedTuple):
    """In the patterns `results`, `_LHS_VARS` represent the accumulators and `_RHS_VARS` the values to accumulate."""

    results: tuple[Expr, ...]
    identities: tuple[_IdentityFactory, ...]

    def combine_operands(self, old: Sequence[Expr], new: Sequence[Expr]) -> list[Expr]:
        values = dict(zip(_LHS_VARS, old, strict=False)) | dict(zip(_RHS_VARS, new, strict=False))
        return [_infer_dtypes(substitute_variables(result, values)) for result in self.results]


class Reduction(NamedTuple):
    reducer: Reducer
    updates: Sequence[Store]
    init_values: Sequence[Expr]  # the initial value of each accumulator
    operands: Sequence[Expr]  # the right operand of each update


_LHS_VARS, _RHS_VARS = (Var("x0", None), Var("x1", None)), (Var("y0", None), Var("y1", None))


def _infer_dtypes(expr: Expr) -> Expr:
    """Return the instantiated pattern `expr` with each missing dtype inferred from its operands."""
    if expr.dtype is not None:
        return expr
    operands = tuple(map(_infer_dtypes, expr.operands))
    if isinstance(expr, Binary):
        return make_binary_op(expr.op, operands[0], operands[1])
    return Call("Select", operands, operands[1].dtype)


def _make_constant_identity(value: int) -> _IdentityFactory:
    return lambda dtype: make_const(value, dtype)


def _make_limit_identity(limit_index: int) -> _IdentityFactory:
    def make_identity(dtype: str | None) -> Expr:
        limits = get_value_range(dtype)
        if not limits:
            raise UnknownResultError
        return make_const(limits[limit_index], dtype)

    return make_identity


def _iter_reducers() -> Iterator[Reducer]:
    def make_binary(op: str, index: int) -> Expr:
        return Binary(op, _LHS_VARS[index], _RHS_VARS[index], None)

    def make_select(condition: Expr, index: int) -> Expr:
        return Call("Select", (condition, _LHS_VARS[index], _RHS_VARS[index]), None)

    min_value, max_value = _make_limit_identity(0), _make_limit_identity(1)
    for op, identity in (
        ("+", _make_constant_identity(0)),
        ("*", _make_constant_identity(1)),
        ("min", max_value),
        ("max", min_value),
    ):
        yield Reducer((make_binary(op, 0),), (identity,))
    yield Reducer((make_binary("+", 0), make_binary("+", 1)), (_make_constant_identity(0), _make_constant_identity(0)))
    # Argmax and argmin, without and with tie-breaking on the index.
    for op, value_identity in ((">", min_value), ("<", max_value)):
        strict_comparison, weak_comparison = make_binary(op, 1), make_binary(f"{op}=", 1)
        tie_breaking_comparison = Binary(
            "or", strict_comparison, Binary("and", make_binary("==", 1), make_binary("<", 0), None), None
        )
        yield Reducer(
            (make_select(weak_comparison, 0), make_select(weak_comparison, 1)),
            (_make_constant_identity(-1), value_identity),
        )
        yield Reducer(
            (make_select(tie_breaking_comparison, 0), make_select(strict_comparison, 1)),
            (_make_constant_identity(-1), value_identity),
        )


def match_reduction(block: Block) -> Reduction:
    inits = _extract_init_stores(block)
    updates = _extract_update_stores(block, len(inits))
    _require_same_indices(block, inits, updates)
    init_by_buffer = {store.buffer: store for store in inits}
    if uninitialized := next((store for store in updates if store.buffer not in init_by_buffer), None):
        reason = f"it updates {uninitialized.buffer.name}, which its T.init() does not set"
        raise _make_body_error(block, reason, uninitialized)
    init_values, values = [init_by_buffer[store.buffer].value for store in updates], [store.value for store in updates]
    accumulators = [make_load(store.buffer, store.indices) for store in updates]
    if any(node.dtype is None for node in walk_expr(*init_values, *values)) or not is_known(*init_values):
        raise UnknownResultError
    for reducer in _iter_reducers():
        captures: dict[Expr, Expr] = dict(zip(_LHS_VARS, accumulators, strict=False))
        if len(values) == len(reducer.results) and _match_patterns(reducer.results, values, captures):
            for store, init_value, identity in zip(updates, init_values, reducer.identities, strict=True):
                _require_identity(block, init_by_buffer[store.buffer], identity(init_value.dtype))
            return Reduction(reducer, updates, init_values, [captures[var] for var in _RHS_VARS[: len(values)]])
    require_known(*values)
    raise _make_unknown_reducer_error(block, updates)


def _match_patterns(patterns: Sequence[Expr], exprs: Sequence[Expr], captures: dict[Expr, Expr]) -> bool:
    for pattern, expr in zip(patterns, exprs, strict=True):
        if isinstance(pattern, Var):
            if captures.setdefault(pattern, expr) != expr:
                return False
        elif pattern.label != expr.label or not _match_patterns(pattern.operands, expr.operands, captures):
            return False
    return True


def _require_identity(block: Block, init: Store, identity: Expr) -> None:
    if init.value == identity:
        return
    name, is_small = init.buffer.name, isinstance(identity, IntImm | FloatImm) and abs(identity.value) <= 1
    sign = "max" if isinstance(identity, IntImm | FloatImm) and identity.value > 0 else "min"
    expected = format_expr(identity) if is_small else f'T.{sign}_value("{identity.dtype}")'
    raise ScheduleError(
        rules.SCHEDULE_RFACTOR_REDUCER,
        t"cannot rfactor {block}: {name} starts at {format_expr(init.value)}, "
        t"but its update needs it to start at {expected}",
        LocationOfInterest(block, "must start from the identity of its operation"),
        LocationOfInterest(init, f"sets {format_expr(init.value)}"),
        detail="Every partial result starts from that value, so it must be one that changes nothing.",
        help=f"start at {expected}, and bring in any other value in a later block",
    )


def _make_unknown_reducer_error(block: Block, updates: Sequence[Store]) -> ScheduleError:
    store, value = updates[0], updates[0].value
    target = format_access(store.buffer, store.indices)
    if len(updates) > 1:
        reason = f"its {len(updates)} updates are not two sums, an argmax or an argmin"
        help = "for argmax and argmin, bind the index first and the value second, each with T.Select"
    elif value.label in ("+", "*", "min", "max") and value.operands[1] == make_load(store.buffer, store.indices):
        reason, help = f"{target} is the second operand of its update, and must be the first", "swap the two operands"
    else:
        reason = f"its update is not {target} combined with one other value by +, *, T.min or T.max"
        help = f"write it as {target} + (...), with all else inside the brackets" * (value.label in ("+", "-"))
    locations = (
        LocationOfInterest(block, "must use a reducer that TVM knows"),
        LocationOfInterest(store, "is the update"),
    )
    return ScheduleError(rules.SCHEDULE_RFACTOR_REDUCER, t"cannot rfactor {block}: {reason}", *locations, help=help)


def _make_body_error(block: Block, reason: str, stmt: Stmt, help: str = "") -> ScheduleError:
    return ScheduleError(
        rules.SCHEDULE_RFACTOR_BODY,
        t"cannot rfactor {block}: {reason}",
        LocationOfInterest(block, "must set and update the same element of each accumulator"),
        LocationOfInterest(stmt, "does not fit"),
        help=help,
    )


def _extract_init_stores(block: Block) -> list[Store]:
    if not block.init:
        raise UnknownResultError
    inits: list[Store] = []
    for stmt in block.init:
        if not isinstance(stmt, Store):
            raise _make_body_error(block, "its T.init() holds something other than stores", stmt)
        if any(stmt.buffer is earlier.buffer for earlier in inits):
            raise _make_body_error(block, f"its T.init() sets {stmt.buffer.name} twice", stmt)
        inits.append(stmt)
    return inits


def _extract_update_stores(block: Block, count: int) -> list[Store]:
    """Return the `count` updates of `block` in binding order, with each bound value substituted.

    The body must be one store, or one binding for each accumulator followed by one store of each.
    """
    body, init_clause = block.body, f"its T.init() sets {format_count(count, 'buffer')}"
    if count == len(body) == 1 and isinstance(body[0], Store):
        return [body[0]]
    help = "make the body one store" if count == 1 else "bind each new value with T.let first, then store each"
    values = {stmt.var: stmt.value for stmt in body if isinstance(stmt, Bind)}
    if len(values) != count or not all(isinstance(stmt, Bind) for stmt in body[:count]):
        shape = "is not a single store" if count == 1 else f"does not start by binding exactly {count} values"
        raise _make_body_error(block, f"{init_clause}, but its body {shape}", body[0] if body else block, help)
    if len(body) != 2 * count:
        actual = format_count(len(body) - count, "statement")
        raise _make_body_error(block, f"{init_clause}, but it has {actual} after its bindings", body[-1], help)
    updates: dict[Var, Store] = {}
    for stmt in body[count:]:
        if not isinstance(stmt, Store) or not isinstance(stmt.value, Var) or stmt.value not in values:
            names = format_list((var.name for var in values), "or")
            raise _make_body_error(block, f"after its bindings, each statement must store just {names}", stmt, help)
        if stmt.value in updates:
            raise _make_body_error(block, f"it stores {stmt.value.name} twice", stmt)
        if any(stmt.buffer is earlier.buffer for earlier in updates.values()):
            raise _make_body_error(block, f"it updates {stmt.buffer.name} twice", stmt)
        updates[stmt.value] = Store(stmt.origin, stmt.buffer, stmt.indices, values[stmt.value])
    return [updates[var] for var in values]


def _require_same_indices(block: Block, inits: Sequence[Store], updates: Sequence[Store]) -> None:
    domains = block.get_domains()

    def can_differ(left: Sequence[Expr], right: Sequence[Expr]) -> bool:
        tests = (make_binary_op("==", a, b) for a, b in zip(left, right, strict=False) if a != b)
        return len(left) != len(right) or any(can_be_false(test, domains) for test in tests)

    first = updates[0]
    for store in updates:
        if can_differ(store.buffer.shape or (), first.buffer.shape or ()):
            raise _make_body_error(block, f"{first.buffer.name} and {store.buffer.name} differ in shape", store)
    for store in (*inits, *updates):
        if can_differ(store.indices, first.indices):
            accesses = (format_access(access.buffer, access.indices) for access in (store, first))
            raise _make_body_error(block, f"it writes {format_list(accesses)}, whose indices differ", store)
