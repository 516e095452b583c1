"""Programs that the tests of the command line, the server and the editors share."""

import json

# The error is on line 14 (1-based); its operands are defined on lines 10 and 11.
ATTENTION = """\
from tvm.script import ir as I
from tvm.script import relax as R


@I.ir_module
class Attention:
    @R.function
    def main(
        # batch, tokens, features
        q: R.Tensor((2, 10, 32), "float32"),
        k: R.Tensor((2, 10, 32), "float32"),
        v: R.Tensor((2, 10, 32), "float32"),
    ):
        scores = R.matmul(q, k)
        weights = R.nn.softmax(scores, axis=-1)
        out = R.matmul(weights, v)
        return out
"""
MATMUL_CODE = "relax-matmul-reduction"
TRANSPOSED = "R.permute_dims(k, axes=[0, 2, 1])"
ATTENTION_FIXED = ATTENTION.replace("R.matmul(q, k)", f"R.matmul(q, {TRANSPOSED})")

IMPORT = "from tvm.script import relax as R\n"
NAME_CODE = "name-undefined"


def make_function(name="main", operand="missing"):
    """Return a four-line function whose third line has an undefined name, unless `operand` is `x`."""
    return f'@R.function\ndef {name}(x: R.Tensor((4,), "float32")):\n    y = R.add(x, {operand})\n    return y\n'


INVALID = IMPORT + make_function()  # `missing` is at line 4, columns 18 to 25, counted from 1
VALID = IMPORT + make_function(operand="x")


def make_large_module(function_count=2000):
    """Return a module that the server treats as a large file. Only its first function has an error."""
    return INVALID + "".join(make_function(f"layer_{index}", "x") for index in range(function_count))


def make_notebook(*cells):
    """Return the JSON of a notebook with `cells`. A cell that starts with `# ` is Markdown."""
    records = [
        {"cell_type": "markdown", "metadata": {}, "source": cell}
        if cell.startswith("# ")
        else {"cell_type": "code", "metadata": {}, "source": cell.splitlines(True), "outputs": [], "execution_count": 1}
        for cell in cells
    ]
    metadata = {"language_info": {"name": "python"}}
    return json.dumps({"cells": records, "metadata": metadata, "nbformat": 4, "nbformat_minor": 4})
