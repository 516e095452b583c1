"""TVM's data type strings, such as `float32` and `int8x4`."""

import re
from functools import lru_cache
from typing import NamedTuple

from ir_lsp.diagnostics.formatting import find_closest_name

_DEFAULT_BITS = {"int": 32, "uint": 32, "float": 32, "bfloat": 16, "bool": 8, "handle": 64}
# The bit widths of the narrow float types of all releases. Callers check whether a release supports one.
_NARROW_FLOATS = {
    **dict.fromkeys(("e4m3_float8", "e5m2_float8", "float8_e3m4", "float8_e4m3", "float8_e4m3b11fnuz"), 8),
    **dict.fromkeys(("float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu"), 8),
    **dict.fromkeys(("float6_e2m3fn", "float6_e3m2fn"), 6),
    **dict.fromkeys(("e2m1_float4", "float4_e2m1fn"), 4),
}
_LANES_PATTERN = r"(.*?)(?:x(vscalex)?([0-9]{1,5}))?"
_ELEMENT_PATTERN = r"(u?int|b?float|bool|handle|custom\[\w+\])([0-9]{0,3})"
_MAX_FLOAT_VALUES = {"float16": 65504.0, "float32": 3.4028234663852886e38}
INTEGER_DTYPES = tuple(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64))
_COMMON_DTYPES = (*INTEGER_DTYPES, "float16", "float32", "float64", "bfloat16", "bool", "handle")
_C_NAMES = {"half": "float16", "double": "float64", "long": "int64"}
_SHORT_KINDS = {"f": "float", "fp": "float", "bf": "bfloat", "i": "int", "u": "uint"}


class DType(NamedTuple):
    element: str  # the scalar type, as TVM prints it
    kind: str  # int, uint, bool, float, bfloat, float8, float6, float4, handle, void or custom
    bits: int
    lanes: int = 1  # for a scalable vector, the multiplier of `vscale`
    scalable: bool = False

    @property
    def name(self) -> str:
        """The canonical name, as TVM prints it: `float32` for `float`."""
        return self.with_element(self.element)

    @property
    def is_integer(self) -> bool:
        return self.kind in ("int", "uint")

    @property
    def is_float(self) -> bool:
        return "float" in self.kind

    @property
    def is_vector(self) -> bool:
        return self.lanes > 1

    def with_element(self, element: str) -> str:
        """Return the name of the dtype with the same lanes and the scalar type `element`."""
        return make_vector_dtype(element, self.lanes, self.scalable)


def make_vector_dtype(element: str, lanes: int, scalable: bool = False) -> str:
    return element if lanes == 1 else f"{element}x{'vscalex' if scalable else ''}{lanes}"


@lru_cache(maxsize=1024)
def parse_dtype(text: str | None) -> DType | None:
    """Return None if `text` is None (an unknown dtype) or is not a valid dtype."""
    match = None if text is None else re.fullmatch(_LANES_PATTERN, text)
    element = match and _parse_element(match[1])
    if not match or not element:
        return None
    lanes = int(match[3] or 1)
    if not 0 < lanes < 1 << 16:
        return None
    return element._replace(lanes=lanes, scalable=bool(match[2]) and lanes > 1)


def _parse_element(text: str) -> DType | None:
    if text in ("", "void"):
        return DType("void", "void", 0)
    if text in _NARROW_FLOATS:
        return DType(text, f"float{_NARROW_FLOATS[text]}", _NARROW_FLOATS[text])
    match = re.fullmatch(_ELEMENT_PATTERN, text)
    if not match or int(match[2] or 0) > 255:
        return None
    kind = match[1].partition("[")[0]
    bits = int(match[2] or 0) or _DEFAULT_BITS.get(kind, 32)
    is_bare = kind in ("bool", "handle") and bits == _DEFAULT_BITS[kind]
    return DType(kind if is_bare else f"{match[1]}{bits}", kind, bits)


@lru_cache(maxsize=1024)
def get_value_range(dtype: str | None) -> tuple[float, float] | None:
    """Return the minimum and maximum finite value of `dtype`, or None unless every release checks its literals."""
    parsed = parse_dtype(dtype)
    if parsed is None:
        return None
    if parsed.kind == "bool":
        return 0, 1
    if parsed.kind == "uint":
        return 0, (1 << parsed.bits) - 1
    if parsed.kind == "int":
        return (0, 1) if parsed.bits == 1 else (-1 << parsed.bits - 1, (1 << parsed.bits - 1) - 1)
    max_value = _MAX_FLOAT_VALUES.get(parsed.element)
    return None if max_value is None else (-max_value, max_value)


def suggest_dtype(text: str) -> str | None:
    """Return the dtype that `text` probably means, if it is a typo or another library's name such as `fp16`."""
    kind = text.rstrip("0123456789")
    expanded = _C_NAMES.get(text) or _SHORT_KINDS.get(kind, "") + text[len(kind) :]
    return expanded if expanded in _COMMON_DTYPES else find_closest_name(text, _COMMON_DTYPES)
