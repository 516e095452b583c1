"""Functions to schedule at random. `$a`, `$b` and `$c` are sizes, and `$a2` is `$a` plus 2."""

from string import Template

HEADER = "import tvm\nfrom tvm.script import tirx as T\n\n\n@T.prim_func(s_tir=True)\n"

WORKLOADS = {
    "chain": """
def main(A: T.Buffer(($a, $b), "float32"), D: T.Buffer(($a, $b), "float32")):
    B = T.sblock_alloc_buffer(($a, $b))
    C = T.sblock_alloc_buffer(($b, $a))
    for i, j in T.grid($a, $b):
        with T.sblock("B"):
            vi, vj = T.axis.remap("SS", [i, j])
            B[vi, vj] = A[vi, vj] * 2.0
    for i, j in T.grid($a, $b):
        with T.sblock("C"):
            vi, vj = T.axis.remap("SS", [i, j])
            C[vj, vi] = B[vi, vj] + 1.0
    for i, j in T.grid($a, $b):
        with T.sblock("D"):
            vi, vj = T.axis.remap("SS", [i, j])
            D[vi, vj] = C[vj, vi] + A[vi, vj]
""",
    "dense": """
def main(X: T.Buffer(($a, $c), "float32"), W: T.Buffer(($c, $b), "float32"), Z: T.Buffer(($a, $b), "float32")):
    Y = T.sblock_alloc_buffer(($a, $b))
    for i, j, k in T.grid($a, $b, $c):
        with T.sblock("Y"):
            vi, vj, vk = T.axis.remap("SSR", [i, j, k])
            with T.init():
                Y[vi, vj] = 0.0
            Y[vi, vj] = Y[vi, vj] + X[vi, vk] * W[vk, vj]
    for i, j in T.grid($a, $b):
        with T.sblock("Z"):
            vi, vj = T.axis.remap("SS", [i, j])
            Z[vi, vj] = T.max(Y[vi, vj], 0.0)
""",
    "softmax": """
def main(A: T.Buffer(($a, $b), "float32"), O: T.Buffer(($a, $b), "float32")):
    M = T.sblock_alloc_buffer(($a,))
    E = T.sblock_alloc_buffer(($a, $b))
    S = T.sblock_alloc_buffer(($a,))
    for i, k in T.grid($a, $b):
        with T.sblock("M"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                M[vi] = T.min_value("float32")
            M[vi] = T.max(M[vi], A[vi, vk])
    for i, j in T.grid($a, $b):
        with T.sblock("E"):
            vi, vj = T.axis.remap("SS", [i, j])
            E[vi, vj] = T.exp(A[vi, vj] - M[vi])
    for i, k in T.grid($a, $b):
        with T.sblock("S"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                S[vi] = 0.0
            S[vi] = S[vi] + E[vi, vk]
    for i, j in T.grid($a, $b):
        with T.sblock("O"):
            vi, vj = T.axis.remap("SS", [i, j])
            O[vi, vj] = E[vi, vj] / S[vi]
""",
    "convolution": """
def main(X: T.Buffer(($a, $b), "float32"), K: T.Buffer((3,), "float32"), Y: T.Buffer(($a, $b), "float32")):
    P = T.sblock_alloc_buffer(($a2, $b))
    for h, c in T.grid($a2, $b):
        with T.sblock("P"):
            vh, vc = T.axis.remap("SS", [h, c])
            P[vh, vc] = T.if_then_else(1 <= vh and vh < $a + 1, X[vh - 1, vc], T.float32(0))
    for h, c, r in T.grid($a, $b, 3):
        with T.sblock("Y"):
            vh, vc, vr = T.axis.remap("SSR", [h, c, r])
            with T.init():
                Y[vh, vc] = 0.0
            Y[vh, vc] = Y[vh, vc] + P[vh + vr, vc] * K[vr]
""",
    "stencil": """
def main(A: T.Buffer(($a2,), "float32"), D: T.Buffer(($a,), "float32"), E: T.Buffer(($a,), "float32")):
    B = T.sblock_alloc_buffer(($a2,))
    C = T.sblock_alloc_buffer(($a,))
    for i in range($a2):
        with T.sblock("B"):
            vi = T.axis.spatial($a2, i)
            B[vi] = A[vi] + 1.0
    for i in range($a):
        with T.sblock("C"):
            vi = T.axis.spatial($a, i)
            C[vi] = B[vi] + B[vi + 2]
    for i in range($a):
        with T.sblock("D"):
            vi = T.axis.spatial($a, i)
            D[vi] = C[vi] * 2.0
    for i in range($a):
        with T.sblock("E"):
            vi = T.axis.spatial($a, i)
            E[vi] = C[$a - 1 - vi]
""",
    "reshape": """
def main(A: T.Buffer(($a, $b), "float32"), D: T.Buffer(($b, $a), "float32")):
    B = T.sblock_alloc_buffer(($a, $b))
    C = T.sblock_alloc_buffer(($a * $b,))
    for i, j in T.grid($a, $b):
        with T.sblock("B"):
            vi, vj = T.axis.remap("SS", [i, j])
            B[vi, vj] = A[vi, vj] * 2.0
    for f in range($a * $b):
        with T.sblock("C"):
            vf = T.axis.spatial($a * $b, f)
            C[vf] = B[vf // $b, vf % $b]
    for i, j in T.grid($b, $a):
        with T.sblock("D"):
            vi, vj = T.axis.remap("SS", [i, j])
            D[vi, vj] = C[vi * $a + vj]
""",
    "dynamic": """
def main(x: T.handle, W: T.Buffer((T.int64($c), T.int64($b)), "float32"), z: T.handle):
    n = T.int64()
    X = T.match_buffer(x, (n, T.int64($c)))
    Z = T.match_buffer(z, (n, T.int64($b)))
    Y = T.sblock_alloc_buffer((n, T.int64($b)))
    for i, j, k in T.grid(n, T.int64($b), T.int64($c)):
        with T.sblock("Y"):
            vi, vj, vk = T.axis.remap("SSR", [i, j, k])
            with T.init():
                Y[vi, vj] = 0.0
            Y[vi, vj] = Y[vi, vj] + X[vi, vk] * W[vk, vj]
    for i, j in T.grid(n, T.int64($b)):
        with T.sblock("Z"):
            vi, vj = T.axis.remap("SS", [i, j])
            Z[vi, vj] = Y[vi, vj] + 1.0
""",
    "nested": """
def main(A: T.Buffer(($a, $b), "float32"), C: T.Buffer(($a, $b), "float32")):
    for i in range($a):
        with T.sblock("row"):
            vi = T.axis.spatial($a, i)
            B = T.sblock_alloc_buffer(($b,))
            for j in range($b):
                with T.sblock("B"):
                    vj = T.axis.spatial($b, j)
                    B[vj] = A[vi, vj] * 2.0
            for j in range($b):
                with T.sblock("C"):
                    vj = T.axis.spatial($b, j)
                    C[vi, vj] = B[vj] + 1.0
""",
    "irregular": """
def main(A: T.Buffer(($a, $a), "float32"), C: T.Buffer(($a, $a), "float32"), S: T.Buffer(($a2,), "float32")):
    B = T.sblock_alloc_buffer(($a, $a))
    for i in range($a):
        for j in range($a):
            with T.sblock("B"):
                vi, vj = T.axis.remap("SS", [i, j])
                B[vi, vj] = A[vi, vj] * 2.0
        for j in range(i + 1):
            with T.sblock("C"):
                vi = T.axis.spatial($a, i)
                vj = T.axis.spatial($a, j)
                C[vi, vj] = B[vi, vj]
    for i in range(1, $a2):
        with T.sblock("S"):
            vi = T.axis.scan((1, $a2), i)
            S[vi] = S[vi - 1] + 1.0
""",
    "overwrite": """
def main(A: T.Buffer(($a, $b), "float32"), C: T.Buffer(($a,), "float32")):
    B = T.sblock_alloc_buffer(($a, $b))
    for i, j in T.grid($a, $b):
        with T.sblock("B"):
            vi, vj = T.axis.remap("SS", [i, j])
            B[vi, vj] = A[vi, vj]
    for i, j in T.grid($a, $b):
        with T.sblock("update"):
            vi, vj = T.axis.remap("SS", [i, j])
            B[vi, vj] = B[vi, vj] + 1.0
    for i, k, l in T.grid($a, $b, 2):
        with T.sblock("C"):
            vi = T.axis.spatial($a, i)
            vk = T.axis.reduce($b, (k + l) % $b)
            with T.init():
                C[vi] = 0.0
            C[vi] = C[vi] + B[vi, vk]
""",
}


def generate_workload(rng, workloads):
    """The source of one of them, at random sizes."""
    a, b, c = rng.choice((4, 7, 8, 16, 24)), rng.choice((1, 6, 8, 16, 32)), rng.choice((4, 9, 16))
    text = Template(workloads[rng.choice(sorted(workloads))]).substitute(a=a, b=b, c=c, a2=a + 2)
    return HEADER + text.lstrip("\n")
