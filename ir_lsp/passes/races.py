"""Checks for iterations of a concurrent loop that write different values to the same element."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

from ir_lsp.arith.analyzer import Analyzer
from ir_lsp.arith.conditions import CONDITIONALS, is_integer
from ir_lsp.arith.expr import Binary, Call, Expr, Opaque, Var, collect_variables
from ir_lsp.arith.fourier_motzkin import Constraint, Disjunction, make_comparison, map_polynomials
from ir_lsp.arith.ops import get_const_int
from ir_lsp.arith.polynomial import ONE, Polynomial, make_atom_polynomial
from ir_lsp.arith.solver import Point
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, RelatedLocation
from ir_lsp.ir.tir import AxisKind, Buffer, Load, LoopKind
from ir_lsp.ir.walk import contains_load
from ir_lsp.passes.access_collector import Access, AccessSummary
from ir_lsp.passes.context import PassContext
from ir_lsp.passes.formatting import format_assignments, format_element, make_buffer_location
from ir_lsp.passes.iteration_query import IterationQuery, collect_size_variables, find_iteration
from ir_lsp.passes.path_condition import Loop, PathCondition, PathConstraint, is_analyzable

_CONCURRENT = {
    LoopKind.PARALLEL: "parallel",
    LoopKind.VECTORIZED: "vectorized",
    LoopKind.THREAD_BINDING: "thread-bound",
}
_INJECTIVE = ("+", "-", "*", "Cast")  # a change in one operand changes the result, for most values of the other
_MAX_STORES, _MAX_PAIRED_STORES = 64, 8


class _Write(NamedTuple):
    access: Access
    indices: list[Polynomial]
    value: Expr


def check_races(context: PassContext) -> Iterator[Diagnostic]:
    """Report the first race on each buffer."""
    summary = context.summary
    if not summary.has_concurrency:
        return
    stores: dict[tuple[Buffer, PathCondition], list[Access]] = defaultdict(list)
    for access in summary.accesses:
        if access.value is not None and not access.in_init and access.origin and access.is_analyzable:
            for path in access.path.iter_ancestors():
                if path.loop and path.loop.kind in _CONCURRENT and get_const_int(path.loop.domain.extent) != 1:
                    stores[access.buffer, path].append(access)
    reported = set()
    for (buffer, path), accesses in stores.items():
        diagnostic = None if buffer in reported else _IterationPair(summary, path).find_first_race(accesses)
        if diagnostic:
            reported.add(buffer)
            yield diagnostic


class _IterationPair:
    """Two iterations of one concurrent loop."""

    def __init__(self, summary: AccessSummary, path: PathCondition) -> None:
        assert path.loop is not None
        self._summary, self._path, self._loop = summary, path, path.loop
        self._is_thread = (self._loop.thread or "").startswith("threadIdx")

    def find_first_race(self, stores: list[Access]) -> Diagnostic | None:
        buffer, resolve = stores[0].buffer, self._summary.definitions.resolve_expr
        if self._is_indexed_by_loop_variable(stores) or not self._is_shared(buffer):
            return None
        writes = [
            _Write(store, [store.path.to_polynomial(index) for index in store.indices], resolve(store.value))
            for store in stores[:_MAX_STORES]
            if store.value and not self._is_thread_reduction(store)
        ]
        if self._loop.thread and not any(map(self._depends_on_iteration, writes)):
            return None  # identical stores by all threads are a common idiom
        # Explicit barriers, and those that TVM inserts for shared memory, synchronize the threads of a block.
        is_synchronized = self._is_thread and (self._summary.has_barrier or buffer.scope != "global")
        pairs = [(write, write) for write in writes]
        if not is_synchronized and len(writes) <= _MAX_PAIRED_STORES:
            pairs += [(a, b) for a, b in product(writes, writes) if a is not b and len(a.indices) == len(b.indices)]
        return next(filter(None, (self._find_race(a, b, is_synchronized) for a, b in pairs)), None)

    def _is_indexed_by_loop_variable(self, stores: list[Access]) -> bool:
        """Fast path: return True if all `stores` have the loop variable as the index of the same dimension."""
        resolve, var = self._summary.definitions.resolve_expr, self._loop.var
        columns = zip(*(store.indices for store in stores), strict=False)
        return any(all(resolve(index) is var for index in column) for column in columns)

    def _is_shared(self, buffer: Buffer) -> bool:
        """Return True if all iterations are known to access the same instance of `buffer`."""
        if buffer.scope is None or buffer in self._summary.views:
            return False
        if self._is_thread and buffer.scope.startswith("shared"):
            return True
        if self._loop.kind is LoopKind.THREAD_BINDING and buffer.scope != "global":
            return False
        allocation = self._summary.allocations.get(buffer)
        if allocation is None:
            return True
        if allocation.site is None:
            return self._path not in allocation.path.iter_ancestors()
        # TVM moves a block's allocation into the innermost loop that encloses all its uses.
        return any(self._path not in use.path.iter_ancestors() for use in self._summary.get_accesses(buffer))

    def _is_thread_reduction(self, store: Access) -> bool:
        """Return True if a reduce axis around `store` is bound to `threadIdx`: TVM emits a cross-thread reduction."""
        site, resolve = store.site if self._is_thread else None, self._summary.definitions.resolve_expr
        while site:
            reduced = (resolve(axis.var) for axis in site.block.axes if axis.kind is AxisKind.REDUCE)
            if self._loop.var in collect_variables(*reduced):
                return True
            site = site.parent
        return False

    def _depends_on_iteration(self, write: _Write) -> bool:
        var = self._loop.var
        return (
            var in collect_variables(write.value)
            or _is_read_modify_write(write, write.value)
            or any(var in index.get_variables() for index in write.indices)
            or any(
                var in path_constraint.variables and path_constraint.loop is not var
                for path_constraint in write.access.path.get_constraints()
            )
        )

    def _find_race(self, first: _Write, second: _Write, is_synchronized: bool) -> Diagnostic | None:
        """Find a race between `first` and `second` in a later iteration, whose inner loop variables are renamed."""
        if not all(map(is_analyzable, (*first.indices, *second.indices))):
            return None
        loops = second.access.path.get_loops()
        inner = loops[len(self._path.get_loops()) - 1 :]
        second_variables = {loop.var: Var(loop.var.name) for loop in inner if loop.thread or not is_synchronized}
        rename = partial(
            Analyzer().substitute_variables,
            values={var: make_atom_polynomial(second_var) for var, second_var in second_variables.items()},
        )
        shared = (a for a, b in zip(first.indices, second.indices, strict=True) if a == b)
        if first.access.path is second.access.path and any(
            self._is_injective_index(index, second_variables, first) for index in shared
        ):
            return None
        difference = self._make_difference_constraint(first, second, rename)
        if not difference.cases:
            return None
        var = self._loop.var
        goal: list[Constraint] = [make_atom_polynomial(second_variables[var]) - make_atom_polynomial(var) - 1]
        for a, b in zip(first.indices, second.indices, strict=True):
            goal += make_comparison("==", a, rename(b))
        path_constraints = list(first.access.path.get_constraints())
        for constraints, used, loop in second.access.path.get_constraints():
            renamed = frozenset(second_variables.get(variable, variable) for variable in used)
            path_constraints.append(
                PathConstraint(
                    constraints and map_polynomials(constraints, rename),
                    renamed,
                    loop and second_variables.get(loop, loop),
                )
            )
        iterators = [*(loop.var for loop in (*first.access.path.get_loops(), *loops)), *second_variables.values()]
        large_sizes = collect_size_variables([var], path_constraints, iterators)
        point = find_iteration(
            IterationQuery(
                (*goal, difference), list(dict.fromkeys(path_constraints)), iterators, large_sizes=large_sizes
            )
        )
        return None if point is None else _make_diagnostic(self._loop, first, second, second_variables, point)

    def _is_injective_index(self, index: Polynomial, varying: Collection[Var], write: _Write) -> bool:
        """Return True if `index` determines the loop variable, as a mixed-radix number determines each digit."""
        lower_digits_range: float = 0
        is_digit = False
        for monomial, factor in sorted(index.terms.items(), key=lambda term: abs(term[1])):
            term = Polynomial({monomial: factor})
            if any(var in varying for var in term.get_variables()):
                is_digit |= monomial == (self._loop.var,)
                if is_digit and abs(factor) <= lower_digits_range:
                    return False
                low, high = write.access.path.analyzer.compute_interval(term)
                lower_digits_range += high - low
        return is_digit

    def _make_difference_constraint(self, first: _Write, second: _Write, rename: partial[Polynomial]) -> Disjunction:
        """Return a disjunction in which each case implies that `first` and `second` store different values."""
        if _is_read_modify_write(first, first.value) or _is_read_modify_write(second, second.value):
            return Disjunction(((ONE,),))
        converters = first.access.path.to_polynomial, second.access.path.to_polynomial
        cases = []
        for a, b in self._iter_operand_pairs(first.value, second.value):
            if a is None or b is None:
                return Disjunction(((ONE,),))
            left, right = converters[0](a), converters[1](b)
            if is_analyzable(left) and is_analyzable(right):
                cases.append(make_comparison("!=", left, rename(right)))
        return Disjunction(tuple(cases))

    def _iter_operand_pairs(
        self, a: Expr, b: Expr, is_injective: bool = True
    ) -> Iterator[tuple[Expr | None, Expr | None]]:
        """Yield integer pairs such that `a` and `b` differ if any pair does, or `(None, None)` if they must differ."""
        if isinstance(a, Load) and isinstance(b, Load) and a.buffer is b.buffer:
            if a.buffer.scope == "global" or self._is_shared(a.buffer):
                yield from zip(a.operands, b.operands, strict=False)
        elif _is_arithmetic(a) and _is_arithmetic(b):
            yield from [(a, b)] * is_injective
        elif (type(a), a.label, len(a.operands)) != (type(b), b.label, len(b.operands)):
            yield from [(None, None)] * (is_injective and self._is_input_expr(a) and self._is_input_expr(b))
        elif isinstance(a, Call) and a.op in CONDITIONALS:
            yield from self._iter_operand_pairs(a.operands[0], b.operands[0], False)
        else:
            is_injective &= isinstance(a, Binary | Call) and a.op in _INJECTIVE
            for left, right in zip(a.operands, b.operands, strict=True):
                yield from self._iter_operand_pairs(left, right, is_injective)

    def _is_input_expr(self, value: Expr) -> bool:
        """Return True if `value` applies only `_INJECTIVE` operators to constants, variables and parameter loads."""
        if isinstance(value, Load):
            return value.buffer not in self._summary.allocations and value.buffer not in self._summary.views
        if isinstance(value, Binary | Call):
            return value.op in _INJECTIVE and all(map(self._is_input_expr, value.operands))
        return not isinstance(value, Opaque)


def _is_arithmetic(expr: Expr) -> bool:
    return is_integer(expr) and not contains_load(expr)


def _is_read_modify_write(write: _Write, value: Expr) -> bool:
    """Return True if `value` is an arithmetic function of the previous value of the element that `write` stores."""
    if not isinstance(value, Binary) or value.op not in ("+", "-", "*", "/"):
        return False
    to_polynomial = write.access.path.to_polynomial
    for operand in value.operands:
        is_same_buffer = isinstance(operand, Load) and operand.buffer is write.access.buffer
        if (is_same_buffer and list(map(to_polynomial, operand.operands)) == write.indices) or _is_read_modify_write(
            write, operand
        ):
            return True
    return False


def _make_diagnostic(
    loop: Loop, first: _Write, second: _Write, second_variables: dict[Var, Var], point: Point
) -> Diagnostic:
    assert second.access.origin is not None
    buffer, kind = first.access.buffer, _CONCURRENT[loop.kind]
    point = dict.fromkeys((var for index in first.indices for var in index.get_variables()), 0) | point

    def format_write_iteration(write: _Write, values: Point) -> str:
        used = {loop.var, *(var for index in write.indices for var in index.get_variables())}
        inner = write.access.path.get_loops()
        text = format_assignments((nested.var for nested in inner[inner.index(loop) :] if nested.var in used), values)
        return f"({text})" if "," in text else text

    second_point = point | {
        var: point[second_var] for var, second_var in second_variables.items() if second_var in point
    }
    first_text, second_text = format_write_iteration(first, point), format_write_iteration(second, second_point)
    loop_location = RelatedLocation(
        loop.origin, "Loop", loop.var.display_name, f"is bound to {loop.thread}" if loop.thread else f"is {kind}"
    )
    iterations_text = t"iterations {first_text} and {second_text} of {kind} {loop_location}"
    element_text = format_element(buffer, first.indices, point)
    is_update = _is_read_modify_write(first, first.value) or _is_read_modify_write(second, second.value)
    locations = [loop_location, make_buffer_location(buffer, "is the same memory in every iteration")]
    if first is not second:
        locations.append(RelatedLocation(first.access.origin, "Store", buffer.display_name, "is the other write"))
    consequence = "an update can be lost." if is_update else "the final value is nondeterministic."
    return Diagnostic(
        rules.TIR_RACE,
        second.access.origin,
        t"{iterations_text} both update {element_text}"
        if is_update
        else t"{iterations_text} write different values to {element_text}",
        t"The iterations of {loop_location} run concurrently, so {consequence}",
        locations,
        "make the loop serial, or write a different element in each iteration",
    )
