"""Compares the loop nests of two functions. Expressions are compared by value, at random points."""

import operator
import random

from ir_lsp.arith.expr import Binary, Call, IntImm, Var, walk_expr
from ir_lsp.arith.printer import format_expr
from ir_lsp.ir.printer import format_region
from ir_lsp.ir.tir import Block, For, If, Load, Store

OPERATIONS = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "//": operator.floordiv, "%": operator.mod,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne,
    "min": min, "max": max, "and": operator.and_, "or": operator.or_,
}  # fmt: skip
CALLS = {
    "Cast": lambda value: value,
    "Not": operator.not_,
    "Select": lambda condition, a, b: a if condition else b,
    "if_then_else": lambda condition, a, b: a if condition else b,
}
TRIAL_COUNT = 6


class DifferenceError(Exception):
    pass


def find_difference(actual, expected):
    """Return a description of the first difference between `actual` and `expected`, or None."""
    rng = random.Random(0)
    try:
        for _ in range(TRIAL_COUNT):
            comparison = _Comparison(rng)
            for actual_item, expected_item in _zip_equal_length("parameters", actual.parameters, expected.parameters):
                if not isinstance(actual_item, Var):
                    comparison.compare_buffers(actual_item, expected_item)
            comparison.compare_bodies(actual.body, expected.body)
    except DifferenceError as error:
        return str(error)
    return None


def _require_equal(label, actual, expected):
    if actual != expected:
        raise DifferenceError(f"{label}: ir-lsp has {actual}, TVM has {expected}")


def _zip_equal_length(label, actual, expected):
    _require_equal(f"number of {label}", len(actual or ()), len(expected or ()))
    return zip(actual or (), expected or (), strict=True)


class _Comparison:
    def __init__(self, rng):
        self.rng, self.values, self.counterparts = rng, {}, {}
        self.size = rng.randrange(1, 70)  # of every dynamic dimension

    def evaluate_expr(self, expr):
        if isinstance(expr, IntImm):
            return expr.value
        if isinstance(expr, Var):
            return self.values.get(expr, self.size)
        operands = [self.evaluate_expr(operand) for operand in expr.operands]
        if isinstance(expr, Binary | Call):
            return (OPERATIONS if isinstance(expr, Binary) else CALLS)[expr.op](*operands)
        return sum(operands)

    def compare_exprs(self, label, actual, expected):
        if self.evaluate_expr(actual) != self.evaluate_expr(expected):
            raise DifferenceError(f"{label}: ir-lsp has {format_expr(actual)}, TVM has {format_expr(expected)}")

    def compare_ranges(self, label, actual, expected):
        self.compare_exprs(f"start of {label}", actual.min, expected.min)
        self.compare_exprs(f"extent of {label}", actual.extent, expected.extent)

    def bind_variables(self, actual, expected):
        self.compare_ranges(actual.var.name, actual.domain, expected.domain)
        start, extent = self.evaluate_expr(actual.domain.min), max(self.evaluate_expr(actual.domain.extent), 1)
        offset = self.rng.choice((0, extent - 1, self.rng.randrange(extent), self.rng.randrange(extent)))
        self.values[actual.var] = self.values[expected.var] = start + offset

    def unbind_variables(self, *binders):
        """Some TVM primitives leave a use of a variable outside its loop or block, and print it as a free variable."""
        for binder in binders:
            del self.values[binder.var]

    def compare_buffers(self, actual, expected):
        if self.counterparts.setdefault(actual, expected) is not expected:
            raise DifferenceError(f"ir-lsp uses {actual.name} where TVM uses {expected.name}")
        _require_equal(
            f"scope and type of {actual.name}", (actual.scope, actual.dtype), (expected.scope, expected.dtype)
        )
        for actual_item, expected_item in _zip_equal_length(
            f"dimensions of {actual.name}", actual.shape, expected.shape
        ):
            self.compare_exprs(f"shape of {actual.name}", actual_item, expected_item)

    def compare_bodies(self, actual, expected):
        for actual_item, expected_item in _zip_equal_length("statements", actual, expected):
            _require_equal("statement", type(actual_item).__name__, type(expected_item).__name__)
            compare = {
                For: self.compare_loops,
                Block: self.compare_blocks,
                Store: self.compare_stores,
                If: self.compare_branches,
            }.get(type(actual_item))
            if compare:
                compare(actual_item, expected_item)

    def compare_loops(self, actual, expected):
        self.bind_variables(actual, expected)
        properties = [(loop.kind, loop.thread, sorted(loop.annotations)) for loop in (actual, expected)]
        _require_equal(f"kind of {actual.var.name}", *properties)
        self.compare_bodies(actual.body, expected.body)
        self.unbind_variables(actual, expected)

    def compare_blocks(self, actual, expected):
        name = actual.name
        _require_equal("block", (name, sorted(actual.annotations)), (expected.name, sorted(expected.annotations)))
        predicates = [block.predicate or IntImm(1, "bool") for block in (actual, expected)]
        self.compare_exprs(f"predicate of {name}", *predicates)
        for actual_item, expected_item in _zip_equal_length(f"axes of {name}", actual.axes, expected.axes):
            _require_equal(f"kind of {actual_item.var.name} in {name}", actual_item.kind, expected_item.kind)
            if self.evaluate_expr(predicates[0]):
                self.compare_exprs(
                    f"binding of {actual_item.var.name} in {name}", actual_item.binding, expected_item.binding
                )
            self.bind_variables(actual_item, expected_item)
        for actual_item, expected_item in _zip_equal_length(
            f"allocations of {name}", actual.allocations, expected.allocations
        ):
            self.compare_buffers(actual_item, expected_item)
        for label in ("reads", "writes"):
            actual_regions, expected_regions = getattr(actual, label), getattr(expected, label)
            if name.startswith("outer_"):  # blockize orders the regions of a group by their addresses
                order = {region.buffer: position for position, region in enumerate(expected_regions)}
                actual_regions = sorted(
                    actual_regions, key=lambda region: order.get(self.counterparts.get(region.buffer), 0)
                )
            for actual_item, expected_item in _zip_equal_length(f"{label} of {name}", actual_regions, expected_regions):
                self.compare_buffers(actual_item.buffer, expected_item.buffer)
                for pair in zip(actual_item.ranges, expected_item.ranges, strict=True):
                    self.compare_ranges(f"{format_region(actual_item)} in the {label} of {name}", *pair)
        self.compare_bodies(actual.init, expected.init)
        self.compare_bodies(actual.body, expected.body)
        self.unbind_variables(*actual.axes, *expected.axes)

    def compare_branches(self, actual, expected):
        self.compare_exprs("condition", actual.condition, expected.condition)
        self.compare_bodies(actual.body, expected.body)
        self.compare_bodies(actual.orelse, expected.orelse)

    def compare_stores(self, actual, expected):
        self.compare_accesses(actual.buffer, actual.indices, expected.buffer, expected.indices)
        loads = [[node for node in walk_expr(store.value) if isinstance(node, Load)] for store in (actual, expected)]
        for actual_item, expected_item in _zip_equal_length(f"loads for {actual.buffer.name}", *loads):
            self.compare_accesses(
                actual_item.buffer, actual_item.operands, expected_item.buffer, expected_item.operands
            )

    def compare_accesses(self, buffer, indices, expected_buffer, expected_indices):
        self.compare_buffers(buffer, expected_buffer)
        for pair in zip(indices, expected_indices, strict=True):
            self.compare_exprs(f"index of {buffer.name}", *pair)
