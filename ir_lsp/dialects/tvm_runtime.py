"""Values of TVM's runtime from which host code reads sizes: data types and tensors."""

from ir_lsp.arith.dtypes import DType, parse_dtype
from ir_lsp.evaluate.dialect import Dialect
from ir_lsp.evaluate.fingerprint import GetFingerprint
from ir_lsp.evaluate.numpy_values import Array
from ir_lsp.evaluate.protocols import UNKNOWN, CallContext, Evaluator, Unknown, Value
from ir_lsp.source.span import Span


class _DataType(Unknown):
    __slots__ = ("dtype",)

    def __init__(self, dtype: DType) -> None:
        super().__init__()
        self.dtype = dtype

    def get_attribute(self, ev: Evaluator, name: str, span: Span) -> Value:
        return {"bits": self.dtype.bits, "lanes": self.dtype.lanes}.get(name, UNKNOWN)

    def get_fingerprint(self, fingerprint_part: GetFingerprint) -> object:
        return self.dtype


def _create_data_type(call: CallContext) -> Value:
    dtype = parse_dtype(call.args[0]) if call.args and isinstance(call.args[0], str) else None
    is_release_independent = (
        dtype is not None and dtype.kind != "bool" and not dtype.scalable
    )  # `bits` and `lanes` of those differ between releases
    return _DataType(dtype) if dtype and is_release_independent else UNKNOWN


def _create_tensor(call: CallContext) -> Value:
    array = call["arr"]
    if not isinstance(array, Array):
        return UNKNOWN
    is_wide = array.dtype in ("float64", "int64")  # `R.const` narrows these only in NumPy's own arrays
    return Array(array.shape, None if is_wide else array.dtype, is_tensor=True)


DIALECT = Dialect({"tvm.DataType": _create_data_type, "tvm.runtime.tensor": _create_tensor})
