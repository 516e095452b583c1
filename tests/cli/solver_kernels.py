"""Kernels whose bounds check reaches z3."""

_KERNEL = """\
@T.prim_func(s_tir=True)
def kernel_{index}(A: T.Buffer(({row_count}, 64), "float32"), B: T.Buffer(({row_count}, 64), "float32")):
    for bx in T.thread_binding({block_count}, thread="blockIdx.x"):
        for tx in T.thread_binding(96, thread="threadIdx.x"):
            B[(bx * 96 + tx) // 64, (bx * 96 + tx) % 63] = A[(bx * 96 + tx) // 64, (bx * tx) % 65]
"""


def generate_solver_kernels(count, first_index=0):
    indices = range(first_index, first_index + count)
    kernels = (_KERNEL.format(index=index, row_count=100 + 3 * index, block_count=67 + 2 * index) for index in indices)
    return "from tvm.script import tirx as T\n" + "".join(kernels)
