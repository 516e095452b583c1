"""Rewrite rules that canonicalize floor division and remainder."""

from math import gcd, inf
from typing import Protocol

from ir_lsp.arith.interval import Interval
from ir_lsp.arith.polynomial import ONE, ZERO, NonlinearAtom, Polynomial, make_atom_polynomial, make_constant


class BoundsProvider(Protocol):
    def compute_interval(self, polynomial: Polynomial) -> Interval: ...

    def can_prove_nonnegative(self, polynomial: Polynomial) -> bool: ...


def divide_with_remainder(
    dividend: Polynomial, divisor: Polynomial, context: BoundsProvider
) -> tuple[Polynomial, Polynomial]:
    """Return `dividend // divisor` and `dividend % divisor` in canonical form."""
    if divisor == 0:
        return make_atom_polynomial(NonlinearAtom("//", dividend, divisor)), make_atom_polynomial(
            NonlinearAtom("%", dividend, divisor)
        )
    whole, rest = dividend.divide_terms(divisor)
    if not rest.terms and not (divisor.terms and rest.constant):
        return whole, rest
    parts = None
    if context.compute_interval(divisor).low >= 0:
        parts = (
            _divide_by_symbolic(rest, divisor, context)
            if divisor.terms
            else _divide_by_constant(rest, divisor.constant, context)
        )
        parts = parts or _divide_nested(rest, divisor, context)
    quotient, remainder = parts or (
        make_atom_polynomial(NonlinearAtom("//", rest, divisor)),
        make_atom_polynomial(NonlinearAtom("%", rest, divisor)),
    )
    return whole + quotient, remainder


def _find_constant_quotient(polynomial: Polynomial, size: int, context: BoundsProvider) -> int | None:
    """Return `polynomial // size` if it is constant over the bounds of `polynomial`, otherwise None."""
    low, high = context.compute_interval(polynomial)
    return int(low // size) if low > -inf and high < inf and low // size == high // size else None


def _divide_by_constant(
    rest: Polynomial, divisor: int, context: BoundsProvider
) -> tuple[Polynomial, Polynomial] | None:
    constant_quotient = _find_constant_quotient(rest, divisor, context)
    if constant_quotient is not None:
        return make_constant(constant_quotient), rest - constant_quotient * divisor
    # (4 * a + b) // 8 is a // 2 if 0 <= b < 4.
    common = divisor
    for factor in sorted(map(abs, rest.terms.values()), reverse=True):
        common = gcd(common, factor)
        if common == 1:
            break
        high, low = rest.divide_terms(make_constant(common))
        constant_quotient = _find_constant_quotient(low, common, context)
        if constant_quotient is not None:
            quotient, remainder = divide_with_remainder(
                high + constant_quotient, make_constant(divisor // common), context
            )
            return quotient, remainder * common + low - constant_quotient * common
    return None


def _divide_by_symbolic(
    rest: Polynomial, divisor: Polynomial, context: BoundsProvider
) -> tuple[Polynomial, Polynomial] | None:
    if rest == -1:
        return -ONE, divisor - 1
    if context.compute_interval(rest).low >= 0 and context.can_prove_nonnegative(divisor - rest - 1):
        return ZERO, rest
    return None


def _divide_nested(
    rest: Polynomial, divisor: Polynomial, context: BoundsProvider
) -> tuple[Polynomial, Polynomial] | None:
    inner = (rest - rest.constant).atom
    if not isinstance(inner, NonlinearAtom) or context.compute_interval(inner.b).low < 0:
        return None
    if inner.op == "//":
        quotient, _ = divide_with_remainder(inner.a + inner.b * rest.constant, inner.b * divisor, context)
        return quotient, make_atom_polynomial(NonlinearAtom("%", rest, divisor))
    modulus_ratio = inner.b.divide_exactly(divisor) if inner.op == "%" and not rest.constant else None
    if modulus_ratio is None:
        return None
    quotient, remainder = divide_with_remainder(inner.a, divisor, context)
    return divide_with_remainder(quotient, modulus_ratio, context)[1], remainder


def merge_div_mod_terms(polynomial: Polynomial, context: BoundsProvider) -> Polynomial:
    """Merge complementary terms: `x // 4 * 4 + x % 4` becomes `x`, and `x // 4 % 2 * 4 + x % 4` becomes `x % 8`."""
    if len(polynomial.terms) < 2:
        return polynomial
    for monomial, factor in polynomial.terms.items():
        for index, atom in enumerate(monomial):
            if isinstance(atom, NonlinearAtom) and atom.op == "%":
                scale = make_constant(factor).multiply_by_monomial(monomial[:index] + monomial[index + 1 :])
                merged = _merge_remainder_term(polynomial, atom, scale, context)
                if merged is not None:
                    return merge_div_mod_terms(merged, context)
    return polynomial


def _merge_remainder_term(
    polynomial: Polynomial, low: NonlinearAtom, scale: Polynomial, context: BoundsProvider
) -> Polynomial | None:
    quotient, _ = divide_with_remainder(low.a, low.b, context)
    candidates = [(quotient, low.a)]
    for high in (atom for monomial in polynomial.terms for atom in monomial if isinstance(atom, NonlinearAtom)):
        if (
            high.op == "%"
            and high.a == quotient
            and min(context.compute_interval(divisor).low for divisor in (low.b, high.b)) >= 0
        ):
            candidates.append((make_atom_polynomial(high), divide_with_remainder(low.a, low.b * high.b, context)[1]))
    for upper, whole in candidates:
        terms = (upper * low.b + make_atom_polynomial(low)) * scale
        if whole.atom != low and all(
            polynomial.terms.get(monomial) == factor for monomial, factor in terms.terms.items()
        ):
            return polynomial - terms + whole * scale
    return None
