"""The canonical form of an integer expression: a polynomial over atoms, with integer coefficients."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ir_lsp.arith.expr import Expr, IntImm, Var, collect_variables
from ir_lsp.arith.ops import OperandError, cast, make_binary_op
from ir_lsp.arith.printer import format_expr


class NonlinearAtom(NamedTuple):
    """A `//`, `%`, `min` or `max` that could not be simplified."""

    op: str
    a: Polynomial
    b: Polynomial


type Atom = Expr | NonlinearAtom
type Monomial = tuple[Atom, ...]  # sorted by hash


class Polynomial:
    """Immutable. No coefficient in `terms` is zero."""

    __slots__ = ("_hash", "constant", "terms")

    def __init__(self, terms: dict[Monomial, int], constant: int = 0) -> None:
        self.terms, self.constant = terms, constant
        self._hash: int | None = None

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Polynomial):
            return self.constant == other.constant and self.terms == other.terms
        return not self.terms and self.constant == other

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash((frozenset(self.terms.items()), self.constant) if self.terms else self.constant)
        return self._hash

    def __repr__(self) -> str:
        return format_expr(self.to_expr(None))

    def __add__(self, other: Polynomial | int) -> Polynomial:
        if isinstance(other, int):
            return Polynomial(self.terms, self.constant + other)
        if not other.terms or not self.terms:
            return Polynomial(self.terms or other.terms, self.constant + other.constant)
        return make_linear_combination(((self, 1), (other, 1)))

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        if isinstance(other, int):
            return Polynomial(self.terms, self.constant - other)
        return (
            make_linear_combination(((self, 1), (other, -1)))
            if other.terms
            else Polynomial(self.terms, self.constant - other.constant)
        )

    def __neg__(self) -> Polynomial:
        return self * -1

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        if isinstance(other, Polynomial):
            if self.terms and other.terms:
                return make_linear_combination(
                    (other.multiply_by_monomial(monomial), factor) for monomial, factor in self.iter_terms()
                )
            self, other = (self, other.constant) if self.terms else (other, self.constant)
        if other == 1:
            return self
        terms = {monomial: factor * other for monomial, factor in self.terms.items()} if other else {}
        return Polynomial(terms, self.constant * other)

    def multiply_by_monomial(self, monomial: Monomial) -> Polynomial:
        if not monomial:
            return self
        return Polynomial({tuple(sorted(term + monomial, key=hash)): factor for term, factor in self.iter_terms()})

    def iter_terms(self) -> Iterator[tuple[Monomial, int]]:
        """Yield each monomial with its coefficient, then a nonzero constant with the empty monomial."""
        yield from self.terms.items()
        if self.constant:
            yield (), self.constant

    @property
    def value(self) -> int | None:
        return None if self.terms else self.constant

    @property
    def atom(self) -> Atom | None:
        """The atom that this polynomial equals, if it has one term with coefficient 1 and degree 1."""
        if len(self.terms) != 1 or self.constant:
            return None
        ((monomial, factor),) = self.terms.items()
        return monomial[0] if factor == 1 and len(monomial) == 1 else None

    def iter_leaves(self) -> Iterator[Expr]:
        """Yield the `Expr` atoms, including those nested in a `NonlinearAtom`, with duplicates."""
        for monomial in self.terms:
            for atom in monomial:
                if isinstance(atom, NonlinearAtom):
                    yield from atom.a.iter_leaves()
                    yield from atom.b.iter_leaves()
                else:
                    yield atom

    def get_variables(self) -> list[Var]:
        return collect_variables(*self.iter_leaves())

    def divide_terms(self, divisor: Polynomial) -> tuple[Polynomial, Polynomial]:
        """Return the quotient of the terms that `divisor` divides syntactically, and the remaining terms."""
        if not divisor.terms:
            constant_divisor = divisor.constant
            whole = {
                monomial: factor // constant_divisor
                for monomial, factor in self.terms.items()
                if factor % constant_divisor == 0
            }
            rest = (
                {monomial: factor for monomial, factor in self.terms.items() if factor % constant_divisor}
                if whole
                else self.terms
            )
            return Polynomial(whole, self.constant // constant_divisor), Polynomial(
                rest, self.constant % constant_divisor
            )
        lead = max(divisor.terms, key=len)
        quotient, remainder = ZERO, self
        for monomial in sorted(self.terms, key=len, reverse=True):
            factor, residue = divmod(remainder.terms.get(monomial, 0), divisor.terms[lead])
            cofactor = divide_monomial(monomial, lead)
            if factor and not residue and cofactor is not None:
                step = make_constant(factor).multiply_by_monomial(cofactor)
                quotient, remainder = quotient + step, remainder - step * divisor
        return (quotient, remainder) if len(remainder.terms) < len(self.terms) else (ZERO, self)

    def divide_exactly(self, divisor: Polynomial) -> Polynomial | None:
        if divisor == 0:
            return None
        quotient, remainder = self.divide_terms(divisor)
        return quotient if remainder == 0 else None

    def to_expr(self, dtype: str | None) -> Expr:
        """Order the terms as TVM does: positive terms by descending coefficient, the constant, then negative terms."""
        if not self.terms:
            return _make_int_imm(self.constant, dtype)
        ordered = sorted(self.terms.items(), key=lambda term: (-abs(term[1]), -len(term[0])))
        ordered.append(((), self.constant))
        result: Expr | None = None
        for monomial, factor in ordered:
            if factor > 0:
                term = _convert_term_to_expr(monomial, factor, dtype)
                result = term if result is None else make_binary_op("+", result, term)
        for monomial, factor in ordered:
            if factor < 0:
                result = make_binary_op(
                    "-", result or IntImm(0, dtype), _convert_term_to_expr(monomial, -factor, dtype)
                )
        assert result is not None
        return result


def make_constant(value: int) -> Polynomial:
    return Polynomial({}, value)


def make_atom_polynomial(atom: Atom) -> Polynomial:
    return Polynomial({(atom,): 1})


ZERO, ONE = make_constant(0), make_constant(1)


def make_linear_combination(parts: Iterable[tuple[Polynomial, int]]) -> Polynomial:
    """Return the sum of `polynomial * scale` over the pairs in `parts`."""
    terms: dict[Monomial, int] = {}
    constant = 0
    for polynomial, scale in parts:
        constant += polynomial.constant * scale
        for monomial, factor in polynomial.terms.items():
            total = terms.get(monomial, 0) + factor * scale
            if total:
                terms[monomial] = total
            else:
                terms.pop(monomial, None)
    return Polynomial(terms, constant)


def divide_monomial(monomial: Monomial, factors: Monomial) -> Monomial | None:
    """Return `monomial` without `factors`, or None if it lacks one of them."""
    rest = list(monomial)
    for atom in factors:
        if atom not in rest:
            return None
        rest.remove(atom)
    return tuple(rest)


def _make_int_imm(value: int, dtype: str | None) -> Expr:
    return IntImm(value, dtype if -(1 << 31) <= value < 1 << 31 or dtype != "int32" else "int64")


def _convert_term_to_expr(monomial: Monomial, factor: int, dtype: str | None) -> Expr:
    if not monomial:
        return _make_int_imm(factor, dtype)
    atoms = [_convert_atom_to_expr(atom, dtype) for atom in monomial]
    if len(atoms) > 1:
        atoms.sort(key=format_expr)
    result = atoms[0]
    for atom in atoms[1:]:
        result = make_binary_op("*", result, atom)
    return result if factor == 1 else make_binary_op("*", result, _make_int_imm(factor, dtype))


def _convert_atom_to_expr(atom: Atom, dtype: str | None) -> Expr:
    if not isinstance(atom, NonlinearAtom):
        try:
            return atom if dtype is None or atom.dtype is None else cast(dtype, atom)
        except OperandError:  # TVM allows a vector or a float in an index
            return atom
    inner = atom.a.atom
    if atom.op == "%" and isinstance(inner, NonlinearAtom) and inner.op == "//" and _are_positive(inner.b, atom.b):
        wrapped = make_binary_op("%", inner.a.to_expr(dtype), (inner.b * atom.b).to_expr(dtype))
        return make_binary_op("//", wrapped, inner.b.to_expr(dtype))
    return make_binary_op(atom.op, atom.a.to_expr(dtype), atom.b.to_expr(dtype))


def _are_positive(*polynomials: Polynomial) -> bool:
    return all((polynomial.value or 0) > 0 for polynomial in polynomials)
