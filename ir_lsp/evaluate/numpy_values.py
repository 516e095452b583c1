"""NumPy arrays. Only shape and dtype are tracked, since scripts read sizes and constants from them."""

from ir_lsp.arith.dtypes import INTEGER_DTYPES
from ir_lsp.evaluate.fingerprint import GetFingerprint
from ir_lsp.evaluate.protocols import UNKNOWN, Builtin, CallContext, Evaluator, Unknown, Value
from ir_lsp.source.span import Span

DTYPES = (*INTEGER_DTYPES, "float16", "float32", "float64")


class Array(Unknown):
    __slots__ = ("dtype", "is_tensor", "shape")

    def __init__(self, shape: tuple[int, ...], dtype: str | None, is_tensor: bool = False) -> None:
        """`is_tensor` is True for a copy in a TVM tensor."""
        super().__init__()
        self.shape, self.dtype, self.is_tensor = shape, dtype, is_tensor

    def get_attribute(self, ev: Evaluator, name: str, span: Span) -> Value:
        if name == "T":
            return Array(self.shape[::-1], self.dtype)
        return self.shape if name == "shape" else _AstypeMethod(self.shape) if name == "astype" else UNKNOWN

    def get_item(self, ev: Evaluator, index: Value, span: Span) -> Value:
        if ev.heap.is_certain:
            for part in index if isinstance(index, tuple) else (index,):
                ev.get_view(part).check_python_index(ev, span)
        return UNKNOWN

    def get_fingerprint(self, fingerprint_part: GetFingerprint) -> object:
        return Array, self.shape, self.dtype, self.is_tensor


class _AstypeMethod(Unknown):
    """`array.astype`."""

    __slots__ = ("shape",)

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.shape = shape

    def handle_call(self, call: CallContext) -> Value:
        return Array(self.shape, _get_dtype_argument(call, 0, None))

    def get_fingerprint(self, fingerprint_part: GetFingerprint) -> object:
        return _AstypeMethod, self.shape


class _ScalarType(Unknown):
    """`numpy.float32`."""

    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name

    def get_fingerprint(self, fingerprint_part: GetFingerprint) -> object:
        return _ScalarType, self.name


def _get_argument(call: CallContext, position: int, name: str, default: Value) -> Value:
    return call.args[position] if position < len(call.args) else call.keywords.get(name, default)


def _get_dtype_argument(call: CallContext, position: int, default: str | None) -> str | None:
    dtype = _get_argument(call, position, "dtype", default)
    return (
        dtype.name
        if isinstance(dtype, _ScalarType)
        else next((candidate for candidate in DTYPES if candidate == dtype), None)
    )


def _create_array(shape: Value, dtype: str | None) -> Value:
    sizes = tuple(shape) if isinstance(shape, tuple | list) else (shape,)
    return Array(sizes, dtype) if sizes and all(type(size) is int for size in sizes) else UNKNOWN


def _make_array_constructor(position: int, name: str, dtype: str | None) -> Builtin:
    """Return a built-in that reads the shape from argument `position` or `name`, and the dtype from the next."""
    return lambda call: _create_array(
        _get_argument(call, position, name, None), _get_dtype_argument(call, position + 1, dtype)
    )


FUNCTIONS: dict[str, Builtin] = {
    **dict.fromkeys(("numpy.empty", "numpy.ones", "numpy.zeros"), _make_array_constructor(0, "shape", "float64")),
    **dict.fromkeys(("numpy.random.normal", "numpy.random.uniform"), _make_array_constructor(2, "size", "float64")),
    **dict.fromkeys(
        ("numpy.random.rand", "numpy.random.randn"), lambda call: _create_array(tuple(call.args), "float64")
    ),
    "numpy.random.randint": _make_array_constructor(2, "size", None),
    "numpy.random.random": _make_array_constructor(0, "size", "float64"),
}
CONSTANTS: dict[str, Value] = {f"numpy.{name}": _ScalarType(name) for name in DTYPES}
