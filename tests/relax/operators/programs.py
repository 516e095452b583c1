"""Operator calls in a short notation, and the programs generated from them.

`f32[2,n]` is a parameter of that dtype and shape. Its shape may also be `?,?` (only the rank), `...` (unknown) or
`@2,n` (a shape variable). `any` omits the dtype; `shape[2,3]`, `prim[]`, `pair[]` and `object[]` are not tensors.
"""

import re
from pathlib import Path
from types import SimpleNamespace

from ir_lsp.diagnostics.rule import Severity
from ir_lsp.ide.inlay_hints import compute_inlay_hints
from tests.documents import analyze_text

DTYPES = {
    "f32": "float32", "f16": "float16", "f64": "float64", "bf16": "bfloat16", "i8": "int8", "i32": "int32",
    "i64": "int64", "u8": "uint8", "bool": "bool", "any": None,
}  # fmt: skip
NON_TENSOR_TYPES = {"prim": 'R.Prim("int64")', "pair": "R.Tuple(R.Tensor, R.Tensor)", "object": "R.Object"}
OPERAND = re.compile(rf"\b({'|'.join([*DTYPES, *NON_TENSOR_TYPES, 'shape'])})\[([^\]]*)\]")
VARIABLE_ASSIGNMENTS = [{"n": 101, "m": 37}, {"n": 64, "m": 128}]


def load_samples():
    """Return valid calls, each with the type that TVM 0.27 infers for it."""
    lines = Path(__file__).with_name("samples.txt").read_text(encoding="utf-8").splitlines()
    return [tuple(line.split("  ->  ")) for line in lines]


def _format_shape(sizes):
    if sizes == "..." or "?" in sizes:
        return f"ndim={sizes.count('?') or -1}"
    return "[" + ", ".join(size if size.isdigit() else f'"{size}"' for size in sizes.split(",") if size) + "]"


def make_program(calls, version="0.27"):
    """Return the source of a Relax function that binds `calls` to v0, v1 and so on."""
    parameters = ['sizes: R.Shape(["n", "m"])']

    def declare_parameter(match):
        kind, sizes = match.groups()
        if kind in NON_TENSOR_TYPES:
            annotation = NON_TENSOR_TYPES[kind]
        elif kind == "shape":
            annotation = f"R.Shape({_format_shape(sizes.lstrip('@'))})"
        else:
            shape = _format_shape(sizes.lstrip("@"))
            if sizes.startswith("@"):
                parameters.append(f"s{len(parameters)}: R.Shape({shape})")
                shape = f"s{len(parameters) - 1}"
            annotation = f"R.Tensor({shape}, dtype={DTYPES[kind]!r})"
        parameters.append(f"p{len(parameters)}: {annotation}")
        return f"p{len(parameters) - 1}"

    body = "".join(f"    v{index} = {OPERAND.sub(declare_parameter, call)}\n" for index, call in enumerate(calls))
    return (
        "from __future__ import annotations; "
        f"from tvm.script import relax as R, {'tir' if version < '0.24' else 'tirx'} as T\n"
        f"@R.function(pure=False)\ndef main({', '.join(parameters)}):\n"
        f"    n = T.int64()\n    m = T.int64()\n{body}    return sizes\n"
    )


def check_calls(calls, version="0.27"):
    """Analyze `calls`. Return the diagnostics other than warnings, and the type of the last call."""
    text = make_program(calls, version)
    analysis = analyze_text(text, version)
    offset = text.rindex(f"v{len(calls) - 1} =")
    labels = [hint.label.removeprefix(": ") for hint in compute_inlay_hints(analysis, offset, text.index("=", offset))]
    return [d for d in analysis.diagnostics if d.severity is not Severity.WARNING], labels[0] if labels else "?"


class _TypeNamespace(dict):
    def __missing__(self, name):
        return "a shape variable"


def evaluate_type(type_text):
    """Convert `type_text`, printed by TVM or ir-lsp, to a form that compares dimensions by value."""

    def make_tensor(shape=None, dtype=None, ndim=-1):
        return "tensor", shape, None if dtype == "void" else dtype, ndim

    def make_shape(values=None, ndim=-1):
        return "shape", values, ndim

    def make_tuple(*types):
        return tuple(field() if callable(field) else field for field in types)

    relax = SimpleNamespace(
        Tensor=make_tensor,
        Shape=make_shape,
        Tuple=make_tuple,
        Object="object",
        Any="object",
        Prim=lambda *_, **__: "prim",
    )
    tir = SimpleNamespace(
        Tuple=make_tuple, min=min, max=max, Div=lambda a, b: int(a / b), int32=int, int64=int,
        float32=float, float64=float,
        Cast=lambda dtype, value: int(value) if "int" in dtype else float(value), ceil=lambda value: -(-value // 1),
        if_then_else=lambda test, a, b: a if test else b, Select=lambda test, a, b: a if test else b,
    )  # fmt: skip
    if type_text in DTYPES.values() or type_text.removeprefix("T.") in DTYPES.values():
        type_text = "R.Prim()"
    type_text = "R.Tuple()" if type_text == "None" else type_text
    return [make_tuple(eval(type_text, {}, _TypeNamespace(values, R=relax, T=tir))) for values in VARIABLE_ASSIGNMENTS]
