"""Builds the LALR table of grammar.lark with lark, and writes it to table.json.

Run `python -m ir_lsp.syntax.generate`. The table is shipped because building it takes about a second.
"""

import json
from collections import defaultdict
from pathlib import Path

from lark.common import ParserConf
from lark.grammar import Rule, Terminal
from lark.load_grammar import load_grammar
from lark.parsers.lalr_analysis import LALR_Analyzer, Shift

GRAMMAR_DIRECTORY = Path(__file__).parent
START_SYMBOLS = ["line", "lone_expression"]


def _describe_rule(rule: Rule) -> tuple[str, str, int, tuple[int, ...]]:
    """Return the symbol, action and length of `rule`, and the stack index of each argument; index 0 passes None."""
    size = len(rule.expansion)
    symbols = enumerate(rule.expansion, -size)
    argument_indices = []
    for is_absent in rule.options.empty_indices or [False] * size:
        if is_absent:
            argument_indices.append(0)
            continue
        index, symbol = next(symbols)
        if rule.options.keep_all_tokens or not (isinstance(symbol, Terminal) and symbol.filter_out):
            argument_indices.append(index)
    return str(rule.origin.name), str(rule.alias or ""), size, tuple(argument_indices)


def generate_table(source: str) -> str:
    """Return the table of the grammar `source` as JSON, numbered deterministically. A conflict raises."""
    grammar, _ = load_grammar(source, "grammar.lark", [], False)  # type: ignore[no-untyped-call]
    terminals, rules, _ = grammar.compile(START_SYMBOLS, set())
    analyzer = LALR_Analyzer(ParserConf(rules, {}, START_SYMBOLS), strict=True)
    analyzer.compute_lalr()  # type: ignore[no-untyped-call]
    table = analyzer.parse_table
    terminal_texts = {terminal.name: terminal.pattern.value for terminal in terminals if terminal.pattern}

    order = [table.start_states[start] for start in START_SYMBOLS]
    descriptions = sorted({_describe_rule(rule) for rule in rules})
    groups: dict[str, int] = {}  # symbol sets recur, so each is stored once and referenced by index
    states = []
    for state in order:  # a worklist: states are appended as they are discovered
        moves = defaultdict(list)
        for symbol, (action, target) in sorted(table.states[state].items()):
            if action is Shift and target not in order:
                order.append(target)
            move = order.index(target) if action is Shift else ~descriptions.index(_describe_rule(target))
            moves[move].append(terminal_texts.get(symbol, symbol.lstrip("_")))
        numbered = ((groups.setdefault(" ".join(symbols), len(groups)), move) for move, symbols in moves.items())
        states.append(" ".join(f"{group} {move}" for group, move in numbered))
    content = {
        "grammar": source,
        "starts": START_SYMBOLS,
        "rules": descriptions,
        "groups": list(groups),
        "states": states,
    }
    return json.dumps(content, separators=(",", ":")) + "\n"


if __name__ == "__main__":
    (GRAMMAR_DIRECTORY / "table.json").write_text(
        generate_table((GRAMMAR_DIRECTORY / "grammar.lark").read_text("utf-8")), "utf-8"
    )
