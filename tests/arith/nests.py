"""Generates random loop nests by split, fuse and reorder, some with bindings that no schedule produces."""

from dataclasses import dataclass, field

from ir_lsp.arith.analyzer import simplify_expr
from ir_lsp.arith.expr import IntImm, Range, Var, substitute_variables
from ir_lsp.arith.iter_map.detect import simplify_iter_map
from ir_lsp.arith.ops import add, ceildiv, floordiv, floormod, make_binary_op, make_conjunction, mul, to_expr
from ir_lsp.arith.printer import format_expr
from tests.arith.expressions import generate_expr


@dataclass
class LoopNest:
    loops: list  # (variable, extent)
    bindings: list
    guards: list = field(default_factory=list)

    @property
    def ranges(self):
        return {var: Range(IntImm(0), extent) for var, extent in self.loops}

    @property
    def predicate(self):
        return make_conjunction(self.guards)

    def substitute_variables(self, values):
        self.bindings = [substitute_variables(expr, values) for expr in self.bindings]
        self.guards = [substitute_variables(expr, values) for expr in self.guards]

    def __str__(self):
        loops = ", ".join(f"{var.name}={format_expr(extent)}" for var, extent in self.loops)
        return f"{loops}: {[format_expr(expr) for expr in self.bindings]} where {format_expr(self.predicate)}"


def generate_loop_nest(rng, sizes=(1, 2, 4, 6, 7, 8, 16)):
    loops = [(Var(name), to_expr(rng.choice(sizes))) for name in "ijk"[: rng.randint(1, 3)]]
    nest = LoopNest(loops, [var for var, _ in loops])
    if rng.random() < 0.3:
        ops = ("+", "+", "-", "//", "%", "scale")
        nest.bindings = [generate_expr(rng, nest.bindings, 2, ops) for _ in range(rng.randint(1, 2))]
    for _ in range(rng.randint(1, 4)):
        nest.bindings = simplify_iter_map(nest.bindings, nest.ranges, nest.predicate, simplify_trivial=False)
        rng.choice([_split_loop, _split_loop, _fuse_loops, _fuse_loops, _reorder_loops])(nest, rng)
    return nest


def _split_loop(nest, rng):
    index = rng.randrange(len(nest.loops))
    var, extent = nest.loops[index]
    factor = to_expr(rng.choice([1, 2, 3, 4, 8]))
    extents = [simplify_expr(ceildiv(extent, factor)), factor][:: rng.choice([1, 1, -1])]
    outer, inner = Var(var.name + "0"), Var(var.name + "1")
    value = add(mul(outer, extents[1]), inner)
    nest.loops[index : index + 1] = zip((outer, inner), extents, strict=True)
    nest.substitute_variables({var: value})
    if simplify_expr(floormod(extent, factor)) != IntImm(0):
        nest.guards.append(make_binary_op("<", value, extent))


def _fuse_loops(nest, rng):
    if len(nest.loops) > 1:
        index = rng.randrange(len(nest.loops) - 1)
        (outer, count), (inner, extent) = nest.loops[index : index + 2]
        fused = Var(outer.name + inner.name)
        nest.loops[index : index + 2] = [(fused, simplify_expr(mul(count, extent)))]
        nest.substitute_variables({outer: floordiv(fused, extent), inner: floormod(fused, extent)})


def _reorder_loops(nest, rng):
    rng.shuffle(nest.loops)
