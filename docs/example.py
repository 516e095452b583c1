"""Two errors, which TVM reports one at a time, and a bug that it accepts. Try `ir-lsp check docs/example.py`."""

import tvm
from tvm.script import relax as R
from tvm.script import tirx as T


@R.function
def attention(
    q: R.Tensor((2, 10, 32), "float32"),
    k: R.Tensor((2, 10, 32), "float32"),
):
    scores = R.matmul(q, k)
    return R.nn.softmax(scores)


@T.prim_func(s_tir=True)
def window_sum(X: T.Buffer((64,), "float32"), Y: T.Buffer((62,), "float32")):
    for i, r in T.grid(62, 4):
        with T.sblock("sum"):
            vi, vr = T.axis.remap("SR", [i, r])
            with T.init():
                Y[vi] = T.float32(0)
            Y[vi] = Y[vi] + X[vi + vr]


sch = tvm.s_tir.Schedule(window_sum)
i, r = sch.get_loops(sch.get_sblock("sum"))
sch.parallel(r)
