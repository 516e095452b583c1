"""Snapshots of values, which decide whether a cached result that read them is still valid."""

from collections.abc import Callable

from ir_lsp.arith.expr import Expr, Var, walk_expr

type GetFingerprint = Callable[[object], object]


class Fingerprinted:
    __slots__ = ()

    def get_fingerprint(self, fingerprint_part: GetFingerprint) -> object:
        """Return something that is equal in two runs only if a result computed from this value may be reused."""
        return self


def compute_fingerprint(value: object, enclosing: tuple[int, ...] = ()) -> object:
    """Return a snapshot of `value` that includes types, contents and origins. `enclosing` detects cycles."""
    if isinstance(value, Var):
        return value
    if isinstance(value, Expr):
        return value, [node.origin for node in walk_expr(value)]
    if isinstance(value, int | float):
        return type(value), value
    if not isinstance(value, Fingerprinted | tuple | list | dict | slice):
        return value
    if id(value) in enclosing:
        return Ellipsis, enclosing.index(id(value))
    inner = (*enclosing, id(value))
    fingerprint_part: GetFingerprint = lambda part: compute_fingerprint(part, inner)  # noqa: E731
    if isinstance(value, Fingerprinted):
        return type(value), value.get_fingerprint(fingerprint_part)
    if isinstance(value, slice):
        return slice, fingerprint_part(value.start), fingerprint_part(value.stop), fingerprint_part(value.step)
    return type(value), [fingerprint_part(part) for part in (value.items() if isinstance(value, dict) else value)]
