"""Programs for the editor features. In a marked text, `$` is the cursor."""

from ir_lsp.ide.cursor import Cursor
from tests.documents import analyze_text

GEMM = """\
import tvm
from tvm.script import ir as I, relax as R, tirx as T

SIZE = 64


@I.ir_module
class Net:
    @T.prim_func(s_tir=True)
    def gemm(X: T.Buffer((SIZE, 32), "float32"), W: T.Buffer((32, 16), "float32"), Y: T.Buffer((SIZE, 16), "float32")):
        for i, j, k in T.grid(SIZE, 16, 32):
            with T.sblock("product"):
                vi, vj, vk = T.axis.remap("SSR", [i, j, k])
                with T.init():
                    Y[vi, vj] = T.float32(0)
                Y[vi, vj] = Y[vi, vj] + X[vi, vk] * W[vk, vj]
        for i in range(SIZE):
            with T.sblock("bias"):
                row = T.axis.spatial(SIZE, i)
                Y[row, 0] = Y[row, 0] + T.float32(1)

    @R.function
    def main(x: R.Tensor((64, 32), "float32"), w: R.Tensor((32, 16), "float32"), z: R.Tensor(("n", "n * 2"), "int8")):
        cls = Net
        n = T.int64()
        with R.dataflow():
            hidden = R.call_tir(cls.gemm, (x, w), out_ty=R.Tensor((64, 16), "float32"))
            y = R.nn.relu(hidden)
            R.output(y)
        flat = R.reshape(z, (n * n * 2,))
        return y, flat


sch = tvm.s_tir.Schedule(Net)
sch.work_on("gemm")
block = sch.get_sblock("product")
rows, columns, depth = sch.get_loops(block)
outer, inner = sch.split(rows, factors=[None, 8])
local = sch.cache_read("product", 0, "shared")
sch.bind(outer, "blockIdx.x")
total = len(str(SIZE))
"""


def create_marked_cursor(marked, version="0.27"):
    return Cursor(analyze_text(marked.replace("$", ""), version), marked.index("$"))


def create_cursor_at(marked, text=GEMM):
    """Return the cursor at the first occurrence of `marked`, without its `$`, in `text`."""
    assert marked.replace("$", "") in text
    return create_marked_cursor(text.replace(marked.replace("$", ""), marked, 1))


def create_cursor_after_edit(old, marked, text=GEMM):
    """Replace the first `old` in `text` with `marked`, and return the cursor at its `$`."""
    assert old in text
    return create_marked_cursor(text.replace(old, marked, 1))


def get_line_numbers(cursor, spans):
    """Return the 1-based line number of each of `spans`."""
    return [cursor.analysis.text.count("\n", 0, span.range.start) + 1 for span in spans]
