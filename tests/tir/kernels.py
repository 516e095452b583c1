"""Valid kernels for TVM 0.27, and a generator of mutations."""

import random
import re

HEADER = "from tvm.script import tirx as T\n"
KERNELS = [
    """
@T.prim_func(s_tir=True)
def matmul(a: T.handle, B: T.Buffer((16, 8), "float16"), c: T.handle):
    T.func_attr({"tirx.noalias": True})
    n = T.int32()
    A = T.match_buffer(a, (n, 16), "float16")
    C = T.match_buffer(c, (n, 8), "float32")
    S = T.sblock_alloc_buffer((n, 8), "float32", scope="local")
    for i, j, k in T.grid(n, 8, 16):
        with T.sblock("product"):
            vi, vj, vk = T.axis.remap("SSR", [i, j, k])
            T.reads(A[vi, vk], B[vk, vj])
            T.writes(S[vi, vj])
            with T.init():
                S[vi, vj] = T.float32(0)
            S[vi, vj] = S[vi, vj] + T.Cast("float32", A[vi, vk] * B[vk, vj])
    for f in T.parallel(n * 8):
        with T.sblock("relu"):
            vi = T.axis.spatial(n, f // 8)
            vj = T.axis.spatial(8, f % 8)
            T.where(f != 3)
            C[vi, vj] = T.max(S[vi, vj], 0.0)
""",
    """
@T.prim_func(s_tir=True)
def tiles(X: T.Buffer((16, 16), "int8"), Y: T.Buffer((4,), "int32"), scale: T.int32):
    for t in T.thread_binding(4, thread="blockIdx.x"):
        with T.sblock("tile"):
            vt = T.axis.spatial(4, t)
            T.reads(X[vt, 0:16])
            T.writes(Y[vt])
            T.sblock_attr({"unroll": 1})
            Row = T.match_buffer(X[vt, 0:16], (16,), "int8", offset_factor=1)
            Y[vt] = 0
            for e in T.serial(0, 16, annotations={"pragma_unroll": 1}):
                Y[vt] += T.if_then_else(e == 2 or scale != 0, Row[e] << 1, Row[e] & 3)
""",
    """
@T.prim_func
def scan(data: T.handle, Out: T.Buffer((8,), "float32"), limit: T.int32):
    m = T.int32()
    In = T.match_buffer(data, (m, 4), "float32")
    assert m != 0, "empty"
    tx = T.launch_thread("threadIdx.x", 8)
    Tmp = T.alloc_buffer((4,), "float32", scope="local")
    Flat = T.decl_buffer((8,), "float32", data=Out.data)
    total = T.float32(0)
    row: T.let[T.int32] = tx % m
    Tmp[0:4] = In[row, T.Ramp(0, 1, 4)] * T.Broadcast(T.float32(2), 4)
    step = 0
    while step != limit:
        if step == 1:
            total = total + T.exp(Tmp[step])
        else:
            total = T.Select(step == 2, total, T.float32(1))
        step += 1
    Flat[tx] = total / T.Cast("float32", limit)
""",
]
KEYWORDS = {"T", "for", "in", "with", "if", "else", "while", "or", "assert", "True", "def"}
DTYPES = ['"float32"', '"int32"', '"int64"', '"uint8"', '"float16x4"', '"bool"', '"floot32"']


def mutate_kernel(kernel: str, rng: random.Random) -> str:
    """Return `kernel` with one name, number, dtype, operator, argument or statement changed."""
    lines = kernel.strip().split("\n")
    line_index = rng.randrange(2, len(lines))
    line = lines[line_index]
    names = sorted(set(re.findall(r'(?<![\w."])[A-Za-z]\w*\b(?![("=.])', "\n".join(lines[1:]))) - KEYWORDS)
    pattern, choices = rng.choice(
        [
            (rf'(?<![\w."])({"|".join(names)})\b(?![("=])', [*names, "missing"]),
            (r"(?<![\w.])\d+(?![\w.])", ["0", "1", "5", "-1", "0.5"]),
            (r'"(float|int)\d+"', DTYPES),
            (r" (\+|\*|//|%|/|<<|&|==|!=|or) ", [f" {op} " for op in ("+", "/", "//", "%", "&", "==", "and", "**")]),
            (r", [\w.]+(?=[,)\]])", [""]),
            (r"(?<=\w)\]", [", 0]"]),
            (r"(?<=\w)\[[^\[\]]*\]", [""]),
            (r"\S.*[^:]$", ["pass", f"{line.strip()}; {line.strip()}", lines[line_index - 1].strip().rstrip(":")]),
        ]
    )
    matches = list(re.finditer(pattern, line))
    if not matches:
        return mutate_kernel(kernel, rng)
    match = rng.choice(matches)
    lines[line_index] = line[: match.start()] + rng.choice(choices) + line[match.end() :]
    return "\n".join(lines) + "\n"
