"""Runs the function passes on IR that is constructed directly, without the evaluator or a dialect."""

import pytest

from ir_lsp.arith.expr import IntImm, Var
from ir_lsp.arith.ops import add, make_range_from_extent
from ir_lsp.diagnostics import rules
from ir_lsp.ir.tir import Axis, AxisKind, Block, Buffer, Declare, For, Load, LoopKind, PrimFunc, Store
from ir_lsp.passes.registry import FUNCTION_PASSES, run_function_passes
from ir_lsp.source.file import File
from ir_lsp.source.span import LogicalLine

ORIGIN = LogicalLine(File("generated"), "generated", 0).span
ZERO = IntImm(0)
DOMAIN = make_range_from_extent(IntImm(8))
A, B = (Buffer(name, (IntImm(8),), "int32", Var(name, "handle"), ORIGIN) for name in "AB")
i, vi = Var("i", origin=ORIGIN), Var("vi", origin=ORIGIN)


def make_copy(target_index, source_index):
    return Store(ORIGIN, B, (target_index,), Load(A, (source_index,), "int32", ORIGIN))


def make_block(store, binding=i, **regions):
    return Block(ORIGIN, "copy", (Axis(vi, AxisKind.SPATIAL, DOMAIN, binding, ORIGIN),), (store,), **regions)


def make_function(*body, kind=LoopKind.SERIAL):
    return PrimFunc("f", ORIGIN, (B,), (For(ORIGIN, i, DOMAIN, body, kind),), {}, is_complete=True)


def get_reported_rules(function, passes=FUNCTION_PASSES):
    return [diagnostic.rule for diagnostic in run_function_passes(function, passes)]


INVALID_FUNCTIONS = {
    "axis_ranges": (make_function(make_block(make_copy(vi, vi), add(i, 1))), rules.TIR_AXIS_OUT_OF_RANGE),
    "bounds": (make_function(make_copy(add(i, 1), i)), rules.TIR_OUT_OF_BOUNDS),
    "uninitialized_reads": (make_function(Declare(ORIGIN, A, True), make_copy(i, i)), rules.TIR_UNWRITTEN_READ),
    "races": (make_function(make_block(make_copy(ZERO, vi)), kind=LoopKind.PARALLEL), rules.TIR_RACE),
    "axis_kinds": (make_function(make_block(make_copy(ZERO, vi))), rules.TIR_AXIS_KIND),
    "declared_regions": (make_function(make_block(make_copy(vi, vi), reads=())), rules.TIR_UNDECLARED_ACCESS),
}


def test_valid_function_has_no_diagnostic():
    assert get_reported_rules(make_function(make_block(make_copy(vi, vi)), kind=LoopKind.PARALLEL)) == []


@pytest.mark.parametrize("name", FUNCTION_PASSES)
def test_error_is_reported_once_by_its_pass(name):
    function, rule = INVALID_FUNCTIONS[name]
    assert get_reported_rules(function) == [rule]
    assert get_reported_rules(function, {name: FUNCTION_PASSES[name]}) == [rule]


@pytest.mark.parametrize(("earlier", "later"), [("axis_ranges", "bounds"), ("races", "axis_kinds")])
def test_suppressed_diagnostic_is_reported_without_the_earlier_pass(earlier, later):
    function, _ = INVALID_FUNCTIONS[earlier]
    _, later_rule = INVALID_FUNCTIONS[later]
    assert get_reported_rules(function, {later: FUNCTION_PASSES[later]}) == [later_rule]


def test_added_pass_receives_the_summary_and_earlier_diagnostics():
    contexts = []

    def record_context(context):
        contexts.append((len(context.summary.accesses), [diagnostic.summary for diagnostic in context.diagnostics]))
        return ()

    run_function_passes(INVALID_FUNCTIONS["bounds"][0], FUNCTION_PASSES | {"record": record_context})
    assert contexts == [(2, ["B has 8 elements, but i + 1 reaches 8 (i = 7)"])]
