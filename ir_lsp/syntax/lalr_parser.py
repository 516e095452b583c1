"""Drives the LALR table that lark built (see generate.py).

Table rows are unpacked on first use. A chain of unit productions, such as the fifteen between an atom and an
expression, is followed once and then cached as a single goto.
"""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from operator import itemgetter
from typing import Any, NamedTuple

from ir_lsp.syntax.actions import expressions, lists, literals, parameters, patterns, statements
from ir_lsp.syntax.errors import MAX_PENDING, ParseError, SemanticActionError
from ir_lsp.syntax.lexer import Token
lazy from ir_lsp.syntax.generate import generate_table

_ACTIONS: dict[str, Callable[..., object]] = {}
for _module in (lists, literals, expressions, parameters, patterns, statements):
    _ACTIONS.update(vars(_module))


class State:
    __slots__ = ("moves", "number")

    def __init__(self, number: int) -> None:
        self.number = number
        self.moves: dict[str, State | Production] = {}  # the entries of its table row that have been used


class Production:
    __slots__ = ("action", "base", "get_arguments", "gotos", "is_unit", "size", "symbol", "takes_top")

    def __init__(self, symbol: str, action: str, size: int, argument_indices: Sequence[int]) -> None:
        self.symbol = symbol
        self.size = size
        self.is_unit = size == 1 and not action
        self.action = _ACTIONS[action or "forward_value"]
        # For `parse_tokens`, whose stack has three slots for each symbol.
        self.base = -3 * size
        self.takes_top = size == 1 and list(argument_indices) == [-1]
        argument_indices = [3 * index + 1 if index else 0 for index in argument_indices]
        self.get_arguments: Callable[[list[object]], Iterable[object]]
        if len(argument_indices) > 1:
            self.get_arguments = itemgetter(*argument_indices)
        else:
            self.get_arguments = itemgetter(
                slice(argument_indices[0], argument_indices[0] + 1) if argument_indices else slice(0)
            )
        self.gotos: dict[State, dict[str, State]] = {}  # keyed by the exposed state, then the lookahead's kind


class ParseResult(NamedTuple):
    value: Any  # the value of the start symbol; None if the grammar rejects the tokens
    error: ParseError | None  # the first error that a semantic action raised


def load_table(directory: str) -> Any:
    """Return the table.json of `directory`, or a table that lark rebuilds if grammar.lark has changed since."""
    with open(os.path.join(directory, "table.json"), encoding="utf-8") as file:
        table = json.load(file)
    with open(os.path.join(directory, "grammar.lark"), encoding="utf-8") as file:
        grammar = file.read()
    return table if table["grammar"] == grammar else json.loads(generate_table(grammar))


class LalrParser:
    def __init__(self, directory: str = os.path.dirname(__file__)) -> None:
        table = load_table(directory)
        self._groups: list[str] = table["groups"]
        self._packed_rows: list[str] = table["states"]
        self._rows: dict[State, dict[str, State | Production]] = {}
        self._productions = [Production(*description) for description in table["rules"]]
        self._states = [State(number) for number in range(len(self._packed_rows))]
        self.start_states: dict[str, State] = dict(zip(table["starts"], self._states, strict=False))

    def parse_tokens(self, start_symbol: str, tokens: Iterable[Token]) -> ParseResult:
        """Parse `tokens`, which must end with `END`. This loop dominates the time of a full parse."""
        state = self.start_states[start_symbol]
        stack: list[Any] = [None, state]  # followed by the start offset, value and state of each symbol
        error = None
        previous_end = 0
        limit = 3 * MAX_PENDING
        for kind, text, start, end in tokens:
            while True:
                try:
                    move = state.moves[kind]
                except KeyError:
                    if (table_move := self._get_row(state).get(kind)) is None:
                        return ParseResult(None, error)
                    move = state.moves[kind] = table_move
                if type(move) is State:
                    break
                assert type(move) is Production
                base = move.base
                try:
                    if move.takes_top:
                        value = move.action(stack[-3], previous_end, stack[-2])
                    else:
                        value = move.action(stack[base], previous_end, *move.get_arguments(stack))
                except SemanticActionError as action_error:
                    value, error = action_error.recovery_value, error or action_error.error
                if base != -3:
                    del stack[base + 3 :]
                try:
                    state = move.gotos[stack[-4]][kind]
                except KeyError:
                    state = self._compute_goto(move, stack[-4], kind)
                stack[-2] = value
                stack[-1] = state
            if len(stack) > limit:
                return ParseResult(None, error)
            state = move
            previous_end = end
            stack += start, text, state
        return ParseResult(stack[3], error)

    def shift_token(self, stack: Sequence[State], kind: str) -> list[State] | None:
        """Return `stack` after shifting a token of `kind`, or None if that is an error. No action is run."""
        states = list(stack)
        while isinstance(move := self._get_row(states[-1]).get(kind), Production):
            del states[-move.size :]
            states.append(move.gotos.get(states[-1], {}).get(kind) or self._compute_goto(move, states[-1], kind))
        return None if move is None else [*states, move]

    def _compute_goto(self, production: Production, exposed_state: State, kind: str) -> State:
        symbol = production.symbol
        while True:
            state = self._get_row(exposed_state)[symbol]
            assert isinstance(state, State)
            move = self._get_row(state).get(kind)
            if not (isinstance(move, Production) and move.is_unit):
                break
            symbol = move.symbol
        production.gotos.setdefault(exposed_state, {})[kind] = state
        return state

    def _get_row(self, state: State) -> dict[str, State | Production]:
        row = self._rows.get(state)
        if row is None:
            row = {}
            numbers = map(int, self._packed_rows[state.number].split())
            for group, move in zip(numbers, numbers, strict=True):
                target = self._states[move] if move >= 0 else self._productions[~move]
                row.update(dict.fromkeys(self._groups[group].split(), target))
            self._rows[state] = row
        return row


@cache
def get_lalr_parser() -> LalrParser:
    return LalrParser()
