"""Matches a pattern against a function's result as TVM does, and returns the reason for a mismatch.

TVM can also reassociate products and quotients, but only in nested calls, which a normalized function does not have.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.diagnostics.limit_notices import notify_limit
from ir_lsp.ir import dataflow_pattern as p
from ir_lsp.ir import relax
from ir_lsp.passes.codegen.constraints import matches_constraint, matches_shape

type Subject = relax.Node | str  # a string is an operator

_COMMUTATIVE_OPERATORS = ("relax.add", "relax.multiply")
_MAX_STEPS = 20_000


class UseSite(NamedTuple):
    user: relax.Node
    position: int | None  # the operand index, or None if `user` has only one operand


class Mismatch(NamedTuple):
    expected: tuple[p.Pattern, ...]  # alternatives
    actual: Subject
    use_site: UseSite | None  # None for the function's result
    matched_operator_count: int  # before the mismatch
    previous_match: Subject | None = None  # the different value that the same pattern node matched first


class Matcher:
    """Matches patterns against one function. It raises `UnknownResultError` if a result depends on an unknown value."""

    def __init__(self, function: relax.Function, constants_may_be_lifted: bool = False) -> None:
        """With `constants_may_be_lifted`, a parameter may be a constant that fusion has lifted out of `function`."""
        self._function = function
        self._constants_may_be_lifted = constants_may_be_lifted
        self._bound_values = {
            binding.variable: binding.value for binding in function.body.bindings if not binding.is_match_cast
        }
        self._matched: dict[p.Pattern, tuple[Subject, UseSite | None]] = {}
        self._step_count = 0

    @property
    def matched(self) -> Mapping[p.Pattern, tuple[Subject, UseSite | None]]:
        """The subject and the use site of each pattern node, after a successful match."""
        return self._matched

    @property
    def result(self) -> Subject:
        return self._resolve_bindings(self._function.body.result)

    def find_mismatch(self, pattern: p.Pattern) -> Mismatch | None:
        self._matched, self._step_count = {}, 0
        return self._match_memoized(pattern, self._function.body.result, None)

    def _resolve_bindings(self, subject: Subject) -> Subject:
        while isinstance(subject, relax.Variable) and subject in self._bound_values:
            subject = self._bound_values[subject]
        return subject

    def _match_memoized(self, pattern: p.Pattern, subject: Subject, use_site: UseSite | None) -> Mismatch | None:
        self._step_count += 1
        subject = self._resolve_bindings(subject)
        if self._step_count > _MAX_STEPS:
            notify_limit(f"matching a pattern takes more than {_MAX_STEPS:,} steps")
            raise UnknownResultError
        if pattern in self._matched:
            previous_match = self._matched[pattern][0]
            if previous_match == subject:
                return None
            self._require_known(previous_match, subject)
            return self._make_mismatch(pattern, subject, use_site)._replace(previous_match=previous_match)
        checkpoint = len(self._matched)
        mismatch = None if isinstance(pattern, p.Wildcard) else self._match_node(pattern, subject, use_site)
        if mismatch is None:
            self._matched[pattern] = subject, use_site
        else:
            self._restore_checkpoint(checkpoint)
        return mismatch

    def _restore_checkpoint(self, checkpoint: int) -> None:
        while len(self._matched) > checkpoint:
            self._matched.popitem()

    def _require_known(self, *subjects: Subject) -> None:
        if any(isinstance(subject, relax.UnknownExpr) for subject in subjects):
            raise UnknownResultError

    def _make_mismatch(self, pattern: p.Pattern, subject: Subject, use_site: UseSite | None) -> Mismatch:
        return Mismatch((pattern,), subject, use_site, sum(isinstance(part, p.Operator) for part in self._matched))

    def _match_node(self, pattern: p.Pattern, subject: Subject, use_site: UseSite | None) -> Mismatch | None:
        self._require_known(subject)
        match pattern, subject:
            case p.Or(), _:
                first = self._match_memoized(pattern.left, subject, use_site)
                return first and select_best_mismatch(first, self._match_memoized(pattern.right, subject, use_site))
            case p.And(), _:
                return self._match_memoized(pattern.left, subject, use_site) or self._match_memoized(
                    pattern.right, subject, use_site
                )
            case p.Not(), _:
                is_match = self._match_memoized(pattern.inner, subject, use_site) is not None
            case p.Constraint(), _:
                if mismatch := self._match_memoized(pattern.inner, subject, use_site):
                    return mismatch
                is_match = matches_constraint(subject, pattern)
            case p.Call(), relax.Call() as call:
                return self._match_call(pattern, call, use_site)
            case p.Tuple(), relax.Tuple(fields=fields) as tuple_node if len(fields) == len(pattern.fields):
                operands = [(field, UseSite(tuple_node, index)) for index, field in enumerate(fields)]
                if pattern.is_ordered:
                    return self._match_in_order(pattern.fields, operands)
                is_match = self._matches_unordered(pattern.fields, operands)
            case p.TupleItem(), relax.TupleItem() as item if pattern.index in (None, item.index):
                return self._match_memoized(pattern.inner, item.tuple, UseSite(item, None))
            case _:
                is_match = self._matches_leaf(pattern, subject)
        return None if is_match else self._make_mismatch(pattern, subject, use_site)

    def _matches_leaf(self, pattern: p.Pattern, subject: Subject) -> bool:
        match pattern, subject:
            case p.Operator(), str():
                return pattern.name == subject
            case p.Constant(), relax.Constant():
                return True
            case p.Constant() | p.ShapeValue(), relax.Variable() if self._constants_may_be_lifted:
                raise UnknownResultError
            case p.Variable(), relax.Variable() as variable:
                return pattern.name in ("", variable.name) and (variable.is_dataflow or not pattern.is_dataflow)
            case p.GlobalFunction(), relax.GlobalVariable(name=name):
                return pattern.name in name
            case p.ExternFunction(), relax.ExternFunction(name=name):
                return pattern.name in ("", name)
            case p.ShapeValue(), relax.ShapeValue(values=values):
                return matches_shape(values, pattern.sizes)
        return False

    def _match_call(self, pattern: p.Call, call: relax.Call, use_site: UseSite | None) -> Mismatch | None:
        if self._match_memoized(pattern.callee, call.callee, UseSite(call, None)) or not accepts_argument_count(
            pattern, len(call.args)
        ):
            return self._make_mismatch(pattern, call, use_site)
        operands = [(arg, UseSite(call, index if len(call.args) > 1 else None)) for index, arg in enumerate(call.args)]
        mismatch = self._match_in_order(pattern.args, operands)
        if mismatch and call.callee in _COMMUTATIVE_OPERATORS:
            return select_best_mismatch(mismatch, self._match_in_order(pattern.args, operands[::-1]))
        return mismatch

    def _match_in_order(
        self, patterns: Sequence[p.Pattern], operands: Sequence[tuple[relax.Node, UseSite]]
    ) -> Mismatch | None:
        checkpoint = len(self._matched)
        for pattern, operand in zip(patterns, operands, strict=False):
            if mismatch := self._match_memoized(pattern, *operand):
                self._restore_checkpoint(checkpoint)
                return mismatch
        return None

    def _matches_unordered(self, patterns: Sequence[p.Pattern], operands: list[tuple[relax.Node, UseSite]]) -> bool:
        """As in TVM, backtracking does not undo the matches of the abandoned assignment."""
        return not patterns or any(
            self._match_memoized(patterns[0], *operand) is None
            and self._matches_unordered(patterns[1:], operands[:index] + operands[index + 1 :])
            for index, operand in enumerate(operands)
        )


def accepts_argument_count(pattern: p.Call, count: int) -> bool:
    return count >= len(pattern.args) if pattern.allows_extra_args else count == len(pattern.args)


def is_computed(subject: Subject) -> bool:
    return isinstance(subject, relax.Call | relax.TupleItem | relax.If)


def select_best_mismatch(first: Mismatch, second: Mismatch | None) -> Mismatch | None:
    """Return the mismatch that matched more operators, or both merged on a tie. Return None if `second` is None."""
    if second is None:
        return None
    ranks = [(mismatch.matched_operator_count, is_computed(mismatch.actual)) for mismatch in (first, second)]
    if ranks[0] == ranks[1] and first.actual == second.actual and first.previous_match is second.previous_match is None:
        return first._replace(expected=tuple(dict.fromkeys(first.expected + second.expected)))
    return second if ranks[1] > ranks[0] else first
