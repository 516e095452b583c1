"""Valid programs that the tests truncate and edit."""

KERNEL = '''\
"""A module."""
import tvm
from tvm.script import ir as I, relax as R, tirx as T


@I.ir_module
class Module:
    @T.prim_func(private=True)
    def add(A: T.Buffer((8, 8), "float32"), B: T.Buffer((8, 8), "float32")):
        T.func_attr({"tirx.noalias": True})
        for i, j in T.grid(8, 8):
            with T.sblock("B"):
                vi, vj = T.axis.remap("SS", [i, j])
                B[vi, vj] = T.if_then_else(vi < 4, A[vi, vj] * 2.0, T.float32(0))

    @R.function
    def main(x: R.Tensor(("n", 8), "float32")) -> R.Tensor:
        """The entry point.

        It doesn't do much.
        """
        with R.dataflow():
            y: R.Tensor = R.matmul(x, x, out_dtype="float32")
            R.output(y)
        return y


def schedule(sch, factors=(4, 2)):
    """Splits a loop."""
    block = sch.get_sblock(f"B{len(factors):>{2}}")  # a comment
    if len(factors) > 1 and not sch.done:
        loops = [loop for loop in sch.get_loops(block) if loop]
    elif factors is not None:
        loops = lambda a, b=1: a if b else -a
    else:
        raise ValueError("no factors") from None
    try:
        sch.split(loops[0], factors=[*factors])
    except (KeyError, ValueError) as error:
        print(error)
    finally:
        del loops
    match factors:
        case [a, *rest] if a:
            pass
        case {"k": Point(x=1) | None}:
            assert rest, "empty"
    while block:
        block -= 1
    return sch
'''

CONTINUED = '''\
def f(
    a: T.Buffer((8,), "float32"),
    b: int = 3,
):
    x = call(
        first(a, 1),
        {"key": b},
    )
    y = 1 + \\
        2
    z = [
1,
  2]; w = """
text:
"""
    return x
'''
