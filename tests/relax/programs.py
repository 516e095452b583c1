"""Valid programs that cover most of Relax, and seeded mutations that resemble typing errors."""

import re

HEADER = """\
from __future__ import annotations
from typing import TypeVar
import tvm
from tvm.script import ir as I, relax as R, tirx as T
"""

KERNELS = """
n = TypeVar("n")
WIDTH = 8

@I.ir_module
class Model:
    @T.prim_func(private=True, s_tir=True)
    def scale(A: T.Buffer((n, T.int64(8)), "float32"), factor: T.float32, B: T.Buffer((n, T.int64(8)), "float32")):
        for i, j in T.grid(n, 8):
            B[i, j] = A[i, j] * factor

    @R.function
    def main(
        x: R.Tensor((n, WIDTH), "float32"), weights: R.Tuple(R.Tensor((8, 4), "float32"), R.Tensor((4,), "float32"))
    ):
        R.func_attr({"num_input": 1})
        cls = Model
        with R.dataflow():
            w: R.Tensor((8, 4), "float32") = weights[0]
            bias = weights[1]
            scaled = R.call_tir(cls.scale, (x, T.float32(2)), out_ty=R.Tensor((n, 8), "float32"))
            halves = R.call_tir(cls.halve, (scaled,), out_ty=[R.Tensor((n, 4), "float32"), R.Tensor((n, 4), "float32")])
            left, right = halves
            product: R.Tensor((n, 4), "float32") = R.matmul(scaled, w)
            shifted = cls.shift(product, bias)
            total = R.add(shifted, left)
            cleared = R.call_tir_inplace(cls.clear, (right,), [0], out_ty=R.Tensor((n, 4), "float32"))
            R.output(total, cleared)
        return (total, cleared)

    @R.function(private=True)
    def shift(a: R.Tensor(("m", 4), "float32"), b: R.Tensor((4,), "float32")) -> R.Tensor(("m", 4), "float32"):
        moved = R.add(a, b)
        return moved

    @T.prim_func(private=True, s_tir=True)
    def halve(whole: T.handle, low: T.handle, high: T.handle):
        rows = T.int64()
        Whole = T.match_buffer(whole, (rows, 8), "float32")
        Low = T.match_buffer(low, (rows, 4), "float32")
        High = T.match_buffer(high, (rows, 4), "float32")
        for i, j in T.grid(rows, 4):
            Low[i, j] = Whole[i, j]
            High[i, j] = Whole[i, j + 4]

    @T.prim_func(private=True, s_tir=True)
    def clear(A: T.Buffer((n, T.int64(4)), "float32")):
        for i, j in T.grid(n, 4):
            A[i, j] = T.float32(0)
"""

CONTROL = """
@R.macro
def twice(value):
    doubled = R.add(value, value)
    return doubled

@R.function(pure=False)
def choose(flag: R.Tensor((), "bool"), x: R.Tensor(ndim=2, dtype="float32"), size: R.Shape(["k"])):
    rows, k = T.int64(), T.int64()
    known = R.match_cast(x, R.Tensor((rows, 3), "float32"))

    @R.function
    def square(y: R.Tensor(("r", 3), "float32")) -> R.Tensor(("r", 3), "float32"):
        with R.dataflow():
            z = R.multiply(y, y)
            R.output(z)
        return z

    if flag:
        squared = square(known)
        chosen = R.exp(squared)
    else:
        chosen = twice(known)
    R.print(chosen, format="{}")
    flat = R.reshape(chosen, R.shape([rows * 3]))
    looked_up = R.call_packed("table.get", flat, size, ty_args=R.Tensor((k, 2), "int32"))
    counts = R.call_dps_packed("table.count", (looked_up,), out_ty=R.Tensor((k,), "int32"))
    one = R.const(1, "int32")
    pair = (counts, one)
    more: R.Tensor((k,), "int32") = R.add(pair[0], pair[1])
    return more
"""

PROGRAMS = [HEADER + KERNELS, HEADER + CONTROL]

_TOKEN = re.compile(r'"\w+"|\b[a-z_]\w*\b(?![.(=])|\b\d+\b')


def mutate_program(text, random):
    """Return `text` with one line deleted, duplicated or moved, or with one name, number or string replaced."""
    lines = text.split("\n")
    body_indices = [i for i, line in enumerate(lines) if line.startswith("    ") and line.strip()]
    line_index = random.choice(body_indices)
    line = lines[line_index]
    tokens = list(_TOKEN.finditer(line))
    if tokens and random.random() < 0.7:
        token = random.choice(tokens)
        candidates = [other for other in _TOKEN.findall(text) if _classify_token(other) == _classify_token(token[0])]
        lines[line_index] = line[: token.start()] + random.choice(candidates) + line[token.end() :]
    else:
        lines[line_index : line_index + 2] = random.choice(
            [
                lines[line_index + 1 : line_index + 2],
                [line, *lines[line_index : line_index + 2]],
                lines[line_index : line_index + 2][::-1],
            ]
        )
    return "\n".join(lines)


def _classify_token(token):
    return token.isdigit(), token.startswith('"')
