"""Valid programs of any size, in the syntax of TVM 0.27. No two layers have the same text."""

HEADER = """\
from __future__ import annotations

from typing import TypeVar

import tvm
from tvm.script import ir as I
from tvm.script import relax as R
from tvm.script import tirx as T

n = TypeVar("n")


@I.ir_module
class Model:
"""
DENSE = """\
    @T.prim_func(s_tir=True)
    def dense_{k}(X{k}: T.Buffer(({rows}, {a}), "float32"), W{k}: T.Buffer(({a}, {b}), "float32"), \
Y{k}: T.Buffer(({rows}, {b}), "float32")):
        P{k} = T.sblock_alloc_buffer(({rows}, {b}), "float32")
        for i, j, r in T.grid({rows}, {b}, {a}):
            with T.sblock("product_{k}"):
                vi, vj, vr = T.axis.remap("SSR", [i, j, r])
                T.reads(X{k}[vi, vr], W{k}[vr, vj])
                T.writes(P{k}[vi, vj])
                with T.init():
                    P{k}[vi, vj] = T.float32(0)
                P{k}[vi, vj] = P{k}[vi, vj] + X{k}[vi, vr] * W{k}[vr, vj]
        for i, j in T.grid({rows}, {b}):
            with T.sblock("clip_{k}"):
                vi, vj = T.axis.remap("SS", [i, j])
                Y{k}[vi, vj] = T.max(P{k}[vi, vj], T.float32(0.{k}))

"""
LAYER = """\
            w{k} = R.zeros(({a}, {b}), "float32")
            d{k} = R.call_tir(cls.dense_{k}, (h{k}, w{k}), out_ty=R.Tensor(({rows}, {b}), dtype="float32"))
            m{k} = R.matmul(h{k}, w{k})
            s{k} = R.add(d{k}, m{k})
            t{k} = R.permute_dims(s{k}, axes=[1, 0])
            a{k} = R.nn.softmax(R.matmul(s{k}, t{k}), axis=-1)
            g{k} = R.nn.gelu(R.matmul(a{k}, s{k}))
            u{k} = R.mean(g{k}, axis=[1], keepdims=True)
            h{next} = R.multiply(R.subtract(g{k}, u{k}), R.const(0.{k}, "float32"))
"""
STEPS = """\
block = sch.get_sblock("product_{k}", func_name="dense_{k}")
i, j, r = sch.get_loops(block)
i_block, i_thread, i_tile = sch.split(i, factors=[None, 8, 4])
j_block, j_thread, j_tile = sch.split(j, factors=[None, 8, 4])
r_outer, r_inner = sch.split(r, factors=[None, 8])
sch.reorder(i_block, j_block, i_thread, j_thread, r_outer, r_inner, i_tile, j_tile)
sch.bind(i_block, "blockIdx.y")
sch.bind(j_block, "blockIdx.x")
thread = sch.fuse(i_thread, j_thread)
sch.bind(thread, "threadIdx.x")
shared = sch.cache_read(block, 0, "shared")
sch.compute_at(shared, r_outer)
sch.decompose_reduction(block, r_outer)
"""
STAGE = """\
    for i in range(64):
        with T.sblock("stage_{k}"):
            v = T.axis.spatial(64, i)
            B{next}[v] = B{k}[v] + {k}.0
"""
# A step for each pair of stages `producer` and `consumer`. An inlined expression does not grow from pair to pair.
BLOCK_STEPS = {
    "cache_read": 'sch.cache_read({producer}, 0, "local")\nsch.cache_read({consumer}, 0, "local")',
    "cache_write": 'sch.cache_write({producer}, 0, "local")\nsch.cache_write({consumer}, 0, "local")',
    "compute_at": "sch.compute_at({producer}, sch.get_loops({consumer})[0])",
    "reverse_compute_at": "sch.reverse_compute_at({consumer}, sch.get_loops({producer})[0])",
    "compute_inline": "sch.compute_inline({producer})",
    "reverse_compute_inline": "sch.reverse_compute_inline({consumer})",
}
LINES_PER_LAYER = DENSE.count("\n") + LAYER.count("\n")


def generate_model(lines, layers_per_function=200, rows="n"):
    """A kernel for each layer, and Relax functions that call them."""
    layers = range(max(lines // LINES_PER_LAYER, 1))
    kernels = "".join(DENSE.format(rows=rows, **_get_sizes(k)) for k in layers)
    groups = (layers[start : start + layers_per_function] for start in layers[::layers_per_function])
    return HEADER + kernels + "".join(_generate_graph(group, rows) for group in groups)


def generate_kernel():
    """About 50 lines: one layer with a GPU schedule."""
    return generate_model(1, rows="128") + "\nsch = tvm.s_tir.Schedule(Model)\n" + STEPS.format(k=0)


def generate_long_function(lines):
    """One Relax function of operator calls."""
    graph = _generate_graph(range(lines // LAYER.count("\n")), "n").splitlines(keepends=True)
    return HEADER + "".join(_remove_kernel_call(line) for line in graph)


def generate_long_schedule(lines):
    """One schedule that tiles the same loop, and fuses it again, over and over."""
    start = 'sch = tvm.s_tir.Schedule(Model)\ni, j, r = sch.get_loops(sch.get_sblock("product_0", "dense_0"))\n'
    rounds = (
        f"a, b = sch.split(j, factors=[None, {2 ** (k % 4 + 1)}])\nj = sch.fuse(a, b)\n" for k in range(lines // 2)
    )
    return generate_model(1, rows="128") + start + "".join(rounds)


def generate_many_schedules(lines):
    """One schedule that takes each kernel of a module through the GPU steps."""
    layers = lines // (LINES_PER_LAYER + STEPS.count("\n"))
    steps = "".join(STEPS.format(k=k) for k in range(layers))
    return generate_model(layers * LINES_PER_LAYER, rows="128") + "sch = tvm.s_tir.Schedule(Model)\n" + steps


def generate_many_blocks(block_count, primitive):
    """One kernel that is a chain of blocks, and a schedule that applies `primitive` all along it."""
    buffer = 'T.Buffer((64,), "float32")'
    signature = f"@T.prim_func(s_tir=True)\ndef main(B0: {buffer}, B{block_count}: {buffer}):\n"
    allocations = "".join(f"    B{k} = T.sblock_alloc_buffer((64,))\n" for k in range(1, block_count))
    stages = "".join(STAGE.format(k=k, next=k + 1) for k in range(block_count))
    steps = "".join(
        BLOCK_STEPS[primitive].format(producer=f'"stage_{k}"', consumer=f'"stage_{k + 1}"') + "\n"
        for k in range(0, block_count - 1, 2)
    )
    imports = "import tvm\nfrom tvm.script import tirx as T\n"
    return imports + signature + allocations + stages + "sch = tvm.s_tir.Schedule(main)\n" + steps


def _get_sizes(k):
    return {"k": k, "next": k + 1, "a": 64 + 32 * (k % 29), "b": 64 + 32 * ((k + 1) % 29)}


def _generate_graph(layers, rows):
    first, last = layers[0], layers[-1] + 1
    return f"""\
    @R.function
    def forward_{first}(h{first}: R.Tensor(({rows}, {_get_sizes(first)["a"]}), "float32")):
        cls = Model
        with R.dataflow():
{"".join(LAYER.format(rows=rows, **_get_sizes(k)) for k in layers)}\
            R.output(h{last})
        return h{last}

"""


def _remove_kernel_call(line):
    if "call_tir" not in line:
        return line
    k = line.split()[0][1:]
    return f"            d{k} = R.linear(h{k}, R.permute_dims(w{k}))\n"
